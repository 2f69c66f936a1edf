// NumPy arrays at the edge of the kernels.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "matrix.h"

namespace chaintag {

namespace nb = nanobind;

template <class T>
using In = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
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
