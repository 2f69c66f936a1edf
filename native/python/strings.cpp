// A hash table of strings that is searched by slices of a text. chaintag/kernels/strings.py wraps it.
#include <string_view>

#include "arrays.h"

namespace chaintag {
namespace {

using Text = std::basic_string_view<char32_t>;

class Slices {
 public:
  Slices(In<uint32_t> codes, In<int64_t> starts, In<int64_t> ends) : codes_(codes), starts_(starts), ends_(ends) {
    expect_shape(ends, {size()}, "ends");
    for (Index i = 0; i < size(); ++i)
      if (starts.data()[i] < 0 || starts.data()[i] > ends.data()[i] || ends.data()[i] > Index(codes.size()))
        throw std::invalid_argument("a slice is out of range");
  }
  Index size() const { return starts_.size(); }
  Text operator[](Index i) const {
    return {reinterpret_cast<const char32_t*>(codes_.data()) + starts_.data()[i], size_t(ends_.data()[i] - starts_.data()[i])};
  }

 private:
  In<uint32_t> codes_;
  In<int64_t> starts_, ends_;
};

// Open addressing, at most half full.
class StringTable {
 public:
  StringTable(In<uint32_t> codes, In<int64_t> starts, In<int64_t> ends) : keys_(codes, starts, ends) {
    if (keys_.size() > INT32_MAX) throw std::bad_alloc();
    size_t slots = 1;
    while (slots <= size_t(2 * keys_.size())) slots *= 2;
    slots_.resize(slots);
    for (Index i = 0; i < keys_.size(); ++i) {
      const size_t code = hash(keys_[i]);
      Slot& slot = slots_[place(keys_[i], code)];
      if (slot.key < 0) slot = {int32_t(i), check(code)};
    }
  }

  Out<int64_t> find(In<uint32_t> codes, In<int64_t> starts, In<int64_t> ends) const {
    const Slices texts(codes, starts, ends);
    Out<int64_t> found = empty<int64_t>({texts.size()});
    for (Index i = 0; i < texts.size(); ++i) found.data()[i] = slots_[place(texts[i], hash(texts[i]))].key;
    return found;
  }

 private:
  struct Slot {
    int32_t key = -1;
    uint32_t check = 0;  // spares a look at the text of most other keys
  };
  static size_t hash(Text text) { return std::hash<Text>()(text); }
  static uint32_t check(size_t code) { return uint32_t(uint64_t(code) >> 32); }

  // Where the text is, or the empty slot where it would be.
  size_t place(Text text, size_t code) const {
    for (size_t mask = slots_.size() - 1, i = code & mask;; i = (i + 1) & mask)
      if (slots_[i].key < 0 || (slots_[i].check == check(code) && keys_[slots_[i].key] == text)) return i;
  }

  Slices keys_;
  std::vector<Slot> slots_;
};

}  // namespace

void bind_strings(nb::module_& module) {
  nb::class_<StringTable>(module, "StringTable")
      .def(nb::init<In<uint32_t>, In<int64_t>, In<int64_t>>())
      .def("find", &StringTable::find);
}

}  // namespace chaintag
