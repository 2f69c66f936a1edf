// Work on many strings, for Python. chaintag/kernels/strings.py describes it.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "network/subwords.h"
#include "objects.h"
#include "string_tables.h"

namespace chaintag {
namespace {

// Strings as slices of one array of code points: string i is from starts[i] up to ends[i].
struct Slices {
  Index count;
  const char32_t* codes;
  const int64_t *starts, *ends;

  std::u32string_view operator[](Index i) const { return {codes + starts[i], size_t(ends[i] - starts[i])}; }
};

StringList read_strings(const Items& strings) {
  Index codes = 0;
  for (nb::handle text : strings) codes += CodePoints(text).size();
  StringList list;
  list.reserve(strings.size(), codes);
  std::u32string scratch;
  for (nb::handle text : strings) list.add(CodePoints(text).copy(scratch));
  return list;
}

Slices read_slices(const In<uint32_t>& codes, const In<int64_t>& starts, const In<int64_t>& ends) {
  const Slices slices{Index(starts.size()), reinterpret_cast<const char32_t*>(codes.data()), starts.data(), ends.data()};
  expect_shape(ends, {slices.count}, "ends");
  for (Index i = 0; i < slices.count; ++i)
    if (slices.starts[i] < 0 || slices.starts[i] > slices.ends[i] || slices.ends[i] > Index(codes.size()))
      throw std::invalid_argument("a slice is out of range");
  return slices;
}

class BoundStringTable {
 public:
  explicit BoundStringTable(nb::handle strings) : table_(read_strings(Items(strings))) {}

  Out<int64_t> find(In<uint32_t> codes, In<int64_t> starts, In<int64_t> ends) const {
    const Slices texts = read_slices(codes, starts, ends);
    Out<int64_t> found = empty<int64_t>({texts.count});
    for (Index i = 0; i < texts.count; ++i) found.data()[i] = table_.find(texts[i]);
    return found;
  }

  std::pair<Out<int64_t>, Out<int64_t>> cut(In<uint32_t> codes, In<int64_t> starts, In<int64_t> ends) const {
    const Slices words = read_slices(codes, starts, ends);
    Out<int64_t> bounds = full<int64_t>({words.count + 1}, 0);
    std::vector<int64_t> found;
    for (Index i = 0; i < words.count; ++i) {
      for (Index row : Subwords(table_, words[i])) found.push_back(row);
      bounds.data()[i + 1] = found.size();
    }
    Out<int64_t> rows = empty<int64_t>({Index(found.size())});
    std::copy(found.begin(), found.end(), rows.data());
    return {rows, bounds};
  }

  nb::capsule capsule() const { return nb::capsule(&table_, kStringTableCapsule); }

 private:
  StringTable table_;
};

std::vector<Index> rows_beyond(nb::handle rows, In<bool> is_plain) {
  const Items all(rows);
  const bool* const table = is_plain.data();
  const size_t size = is_plain.size();
  std::vector<Index> found;
  for (Index row = 0; row < all.size(); ++row) {
    bool are_plain = true;
    for (nb::handle text : Items(all[row])) {
      const CodePoints codes(text);
      for (Index i = 0; i < codes.size(); ++i) are_plain &= codes[i] < size && table[codes[i]];
    }
    if (!are_plain) found.push_back(row);
  }
  return found;
}

}  // namespace

void bind_strings(nb::module_& module) {
  module.def("rows_beyond", &rows_beyond);
  nb::class_<BoundStringTable>(module, "StringTable")
      .def(nb::init<nb::handle>())
      .def("find", &BoundStringTable::find)
      .def("cut", &BoundStringTable::cut)
      .def_prop_ro("capsule", &BoundStringTable::capsule);
}

}  // namespace chaintag
