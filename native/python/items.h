// Reads features as python-crfsuite takes them, straight from the Python objects, and numbers their names.
#pragma once

#include <nanobind/nanobind.h>

#include <cmath>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "features/names.h"
#include "objects.h"
#include "shutdown.h"

namespace chaintag {

namespace nb = nanobind;

// A `for` loop that is safe at exit if the iterable runs Python code, as a generator does.
template <class Visit>
void for_each_in(nb::handle iterable, const Visit& visit) {
  const nb::object iterator = result_of(call_python(PyObject_GetIter, iterable.ptr()));
  while (PyObject* next = call_python(PyIter_Next, iterator.ptr())) visit(nb::steal(next));
  if (PyErr_Occurred()) throw nb::python_error();
}

// Appends a string or bytes, and says whether it was one. A lone surrogate passes as its three bytes.
inline bool append_text(nb::handle text, std::string& to) {
  if (PyUnicode_Check(text.ptr())) {
    Py_ssize_t size;
    if (const char* data = PyUnicode_AsUTF8AndSize(text.ptr(), &size)) return to.append(data, size), true;
    PyErr_Clear();
    const nb::bytes bytes(text.attr("encode")("utf-8", "surrogatepass"));
    return to.append(bytes.c_str(), bytes.size()), true;
  }
  if (!PyBytes_Check(text.ptr())) return false;
  return append_text(text.attr("decode")("utf-8", "surrogateescape"), to);
}

// An item is a dict, a list of names, or an array. In a dict, a string value joins the name, a number is the
// feature's value, and whatever else is read as an item whose names get the key in front.
class ItemReader {
 public:
  ItemReader(Names& names, bool add) : names_(names), add_(add) {}

  void read(nb::handle sequence) {
    if (PyUnicode_Check(sequence.ptr()) || PyDict_Check(sequence.ptr()) || !nb::isinstance<nb::iterable>(sequence))
      throw std::invalid_argument("sequence " + std::to_string(lengths.size()) + " must be a list with the features of each token, not " + shown(sequence));
    lengths.push_back(0);
    for_each_in(sequence, [&](nb::handle item) {
      name_.clear();
      read_item(item, 0);
      starts.push_back(columns.size());
      ++lengths.back();
    });
  }

  std::vector<int64_t> lengths, starts{0};
  std::vector<int32_t> columns;
  std::vector<float> values;

 private:
  static constexpr int kDeepest = 100;

  void read_item(nb::handle item, int depth) {
    if (depth > kDeepest) refuse("the features nest too deeply", item);
    const size_t prefix = name_.size();
    if (PyDict_Check(item.ptr())) {
      for (auto [key, value] : nb::borrow<nb::dict>(item)) {
        name_.resize(prefix);
        if (!append_text(key, name_)) refuse("a feature's name must be a string", key);
        read_value(value, depth);
      }
    } else if (!PyList_Check(item.ptr()) && is_vector(item)) {
      Index place = 0;
      const nb::object flat = result_of(call_python(PyObject_CallMethod, item.ptr(), "ravel", nullptr)).attr("tolist")();
      if (depth > 0 && nb::cast<int>(item.attr("ndim")) == 0) {
        name_.pop_back();
        return read_value(flat[0], depth);
      }
      for (nb::handle value : flat) {
        name_.resize(prefix);
        name_ += std::to_string(place++);
        read_value(value, depth);
      }
    } else if (PyUnicode_Check(item.ptr()) || PyBytes_Check(item.ptr()) || !nb::isinstance<nb::iterable>(item)) {
      refuse("expected a dict of features, or a list of names", item);
    } else if (!PyList_Check(item.ptr()) && nb::hasattr(item, "keys")) {
      read_item(result_of(call_python(PyObject_CallOneArg, (PyObject*)&PyDict_Type, item.ptr())), depth + 1);
    } else {
      // A set's order changes from run to run, and with it the last digits of a sum.
      nb::object names = nb::borrow(item);
      if (PyAnySet_Check(item.ptr())) names = nb::builtins()["sorted"](item, nb::arg("key") = nb::builtins()["repr"]);
      for_each_in(names, [&](nb::handle name) {
        name_.resize(prefix);
        if (!append_text(name, name_)) refuse("a list of features must hold strings. For numbers, use a NumPy array", name);
        emit(1);
      });
    }
  }

  void read_value(nb::handle value, int depth) {
    if (value.ptr() == Py_True || value.ptr() == Py_False) return emit(value.ptr() == Py_True);
    name_ += ':';
    if (append_text(value, name_)) return emit(1);
    if (!PyFloat_Check(value.ptr()) && !PyLong_Check(value.ptr()) && nb::isinstance<nb::iterable>(value))
      return read_item(value, depth + 1);
    name_.pop_back();
    const double number = call_python(PyFloat_AsDouble, value.ptr());
    if (PyErr_Occurred() || !(std::abs(number) <= 1e15)) {
      PyErr_Clear();
      refuse("a feature's value must be a string, a finite number under 1e15, or a collection", value);
    }
    emit(float(number));
  }

  static bool is_vector(nb::handle item) {
    return nb::hasattr(item, "dtype") && nb::hasattr(item, "ravel") &&
           std::string_view("fiub").find(nb::str(nb::getattr(item.attr("dtype"), "kind", nb::none())).c_str()) != std::string_view::npos;
  }

  void emit(float value) {
    if (value == 0 && !add_) return;
    const int32_t column = names_.number(name_, add_);
    if (column >= 0) columns.push_back(column), values.push_back(value);
  }

  static std::string shown(nb::handle value) { return nb::str("{!a:.60}").format(value).c_str(); }

  [[noreturn]] void refuse(const char* cause, nb::handle found) const {
    const std::string feature = name_.empty() ? "" : ", feature " + shown(nb::bytes(name_.data(), name_.size())).substr(1);
    throw std::invalid_argument("sequence " + std::to_string(lengths.size() - 1) + ", token " + std::to_string(lengths.back()) +
                                feature + ": " + cause + "; found " + shown(found));
  }

  Names& names_;
  const bool add_;
  std::string name_;
};

}  // namespace chaintag
