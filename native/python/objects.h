// Python's strings and tuples at the edge of the kernels. Everything here needs the GIL.
#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <string>

#include "simd.h"

namespace chaintag {

namespace nb = nanobind;

// Takes over a new reference from Python's C API, or raises the error that the call has set.
inline nb::object result_of(PyObject* result) {
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

// The code points of a `str`, which must outlive this view.
class CodePoints {
 public:
  CHAINTAG_INLINE explicit CodePoints(nb::handle text) {
    if (!PyUnicode_Check(text.ptr())) throw nb::type_error("expected a string");
#if PY_VERSION_HEX < 0x030C0000  // Later, every string is ready.
    if (PyUnicode_READY(text.ptr())) throw nb::python_error();
#endif
    size_ = PyUnicode_GET_LENGTH(text.ptr());
    kind_ = PyUnicode_KIND(text.ptr()), data_ = PyUnicode_DATA(text.ptr()), is_ascii_ = PyUnicode_IS_ASCII(text.ptr());
  }
  Index size() const { return size_; }
  bool is_ascii() const { return is_ascii_; }
  char32_t operator[](Index i) const { return PyUnicode_READ(kind_, data_, i); }

  void copy(Index start, Index end, std::u32string& to) const {
    to.resize(end - start);
    if (kind_ == PyUnicode_1BYTE_KIND) std::copy_n(static_cast<const Py_UCS1*>(data_) + start, end - start, to.data());
    else for (Index i = start; i < end; ++i) to[i - start] = (*this)[i];
  }
  std::u32string& copy(std::u32string& to) const { return copy(0, size_, to), to; }
  std::u32string copy() const {
    std::u32string all;
    return std::move(copy(all));
  }

 private:
  Index size_;
  int kind_;
  const void* data_;
  bool is_ascii_;
};

// The items of a list or a tuple, which must outlive this view and not change.
class Items {
 public:
  CHAINTAG_INLINE explicit Items(nb::handle sequence) {
    if (!PyList_Check(sequence.ptr()) && !PyTuple_Check(sequence.ptr())) throw nb::type_error("expected a list or a tuple");
    items_ = PySequence_Fast_ITEMS(sequence.ptr()), size_ = PySequence_Fast_GET_SIZE(sequence.ptr());
  }
  Index size() const { return size_; }
  PyObject* const* begin() const { return items_; }
  PyObject* const* end() const { return items_ + size_; }
  nb::handle operator[](Index i) const {
    if (i < 0 || i >= size_) throw nb::index_error();
    return items_[i];
  }
  // Item i, which is a pair of whole numbers.
  std::pair<Index, Index> pair(Index i) const {
    const Items both((*this)[i]);
    return {nb::cast<Index>(both[0]), nb::cast<Index>(both[1])};
  }

 private:
  PyObject* const* items_;
  Index size_;
};

inline nb::object new_int(Index value) { return result_of(PyLong_FromSsize_t(value)); }

// The tuple of item(0) ... item(size - 1).
template <class Item>
nb::object new_tuple(Index size, const Item& item) {
  nb::object tuple = result_of(PyTuple_New(size));
  for (Index i = 0; i < size; ++i) PyTuple_SET_ITEM(tuple.ptr(), i, nb::object(item(i)).release().ptr());
  return tuple;
}

// Spares the garbage collector an object that can be in no cycle.
inline nb::object untracked(nb::object object) {
  PyObject_GC_UnTrack(object.ptr());
  return object;
}

// A scope with no garbage collection, so that making objects runs no Python code. It must keep the GIL.
class WithoutCollection {
  const bool was_enabled_ = PyGC_Disable();

 public:
  ~WithoutCollection() {
    if (was_enabled_) PyGC_Enable();
  }
};

}  // namespace chaintag
