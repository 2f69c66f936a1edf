// NumPy arrays at the edge of the kernels.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "matrix.h"
#include "shutdown.h"

namespace chaintag {

namespace nb = nanobind;

// An array that a kernel reads. One of another type or layout is copied, by the caster below.
template <class T, class... Layout>
struct Input : nb::ndarray<const T, nb::device::cpu, Layout...> {};

template <class T>
using In = Input<T, nb::c_contig>;
// An array that a kernel changes. Bind it with `noconvert`, or the kernel might change a copy.
template <class T>
using Writable = nb::ndarray<T, nb::device::cpu, nb::c_contig>;
template <class T>
using Out = nb::ndarray<nb::numpy, T>;
using Shape = std::vector<Index>;

// The check that keeps the kernels inside their arrays. Python checks first, with better messages.
template <class Array>
void expect_shape(const Array& array, const Shape& shape, const char* name) {
  bool same = array.ndim() == shape.size();
  for (size_t i = 0; same && i < shape.size(); ++i) same = Index(array.shape(i)) == shape[i];
  if (!same) throw std::invalid_argument(std::string(name) + " has the wrong shape");
}

// The data of an argument that may be None.
template <class T>
const T* optional_data(const In<T>& array, const Shape& shape, const char* name) {
  if (!array.is_valid()) return nullptr;
  expect_shape(array, shape, name);
  return array.data();
}

template <class T>
Index size_of(const In<T>& array, size_t dimension) {
  return dimension < array.ndim() ? array.shape(dimension) : 0;
}

template <class T>
void expect_range(const In<T>& array, int64_t least, int64_t most, const char* name) {
  if (!std::all_of(array.data(), array.data() + array.size(), [=](T x) { return least <= x && x <= most; }))
    throw std::invalid_argument(std::string(name) + " is out of range");
}

// An uninitialised array, aligned to a cache line.
template <class T>
Out<T> empty(const Shape& shape, const int64_t* strides = nullptr) {
  std::vector<size_t> sizes(shape.begin(), shape.end());
  Index count = 1;
  for (Index size : shape)
    if (__builtin_mul_overflow(count, size, &count) || count > PTRDIFF_MAX / 16) throw std::bad_alloc();
  T* data = allocate<T>(count).release();
  nb::capsule owner(data, [](void* p) noexcept { AlignedDelete()(p); });
  return Out<T>(data, sizes.size(), sizes.data(), owner, strides);
}

template <class T>
Out<T> full(const Shape& shape, T value) {
  Out<T> array = empty<T>(shape);
  std::fill_n(array.data(), array.size(), value);
  return array;
}

}  // namespace chaintag

// nanobind could make the copy itself, but NumPy releases the GIL for it: see shutdown.h.
template <class T, class... Layout>
struct nanobind::detail::type_caster<chaintag::Input<T, Layout...>> {
  using Array = ndarray<const T, device::cpu, Layout...>;
  using Input = chaintag::Input<T, Layout...>;
  NB_TYPE_CASTER(Input, make_caster<Array>::Name)

  template <class Flags>
  bool from_python(handle source, Flags flags, cleanup_list* cleanup) noexcept {
    constexpr char kind = std::is_same_v<T, bool> ? 'b' : std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
    const char dtype[] = {kind, '0' + sizeof(T), 0};
    const Flags exact = flags & ~Flags(cast_flags::convert);
    make_caster<Array> caster;
    if (!caster.from_python(source, exact, cleanup)) {
      if (flags == exact) return false;
      const object copy = steal(chaintag::call_python(PyObject_CallMethod, source.ptr(), "astype", "ss", dtype, "C"));
      if (!copy.is_valid()) PyErr_Clear();
      if (!copy.is_valid() || !caster.from_python(copy, exact, cleanup)) return false;
    }
    value = {std::move(caster.value)};
    return true;
  }
};
