// The string table as a Python class. chaintag/kernels/strings.py wraps it.
#include "arrays.h"
#include "string_tables.h"

namespace chaintag {
namespace {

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
  BoundStringTable(In<uint32_t> codes, In<int64_t> starts, In<int64_t> ends)
      : codes_(codes), starts_(starts), ends_(ends), table_(read_slices(codes, starts, ends)) {}

  Out<int64_t> find(In<uint32_t> codes, In<int64_t> starts, In<int64_t> ends) const {
    const Slices texts = read_slices(codes, starts, ends);
    Out<int64_t> found = empty<int64_t>({texts.count});
    for (Index i = 0; i < texts.count; ++i) found.data()[i] = table_.find(texts[i]);
    return found;
  }

  nb::capsule capsule() const { return nb::capsule(&table_, kStringTableCapsule); }

 private:
  // These keep the keys' arrays alive.
  In<uint32_t> codes_;
  In<int64_t> starts_, ends_;

  StringTable table_;
};

}  // namespace

void bind_strings(nb::module_& module) {
  nb::class_<BoundStringTable>(module, "StringTable")
      .def(nb::init<In<uint32_t>, In<int64_t>, In<int64_t>>())
      .def("find", &BoundStringTable::find)
      .def_prop_ro("capsule", &BoundStringTable::capsule);
}

}  // namespace chaintag
