// Reads features as python-crfsuite takes them, straight from the Python objects.
#pragma once

#include <nanobind/nanobind.h>

#include <cmath>
#include <string>
#include <string_view>
#include <vector>

#include "features/items.h"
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

// A name as `append_text` wrote it.
inline nb::object text_of(std::string_view name) {
  return result_of(PyUnicode_DecodeUTF8(name.data(), name.size(), "surrogatepass"));
}

// An item is a dict, a list of names, or an array. In a dict, a string value joins the name, a number is the
// feature's value, and whatever else is read as an item whose names get the key in front.
class ItemReader {
 public:
  explicit ItemReader(NameEnd name_end) : name_end_(name_end) {}

  // The features of a sequence, until the next call. Errors give its `number`, unless that is -1.
  const NamedItems& read(nb::handle sequence, Index number) {
    number_ = number;
    if (PyList_Check(sequence.ptr())) return walk(sequence);
    // Our ItemSequence has been read already. python-crfsuite's cannot be walked, but lists its items.
    static PyObject* const kAttribute = PyUnicode_InternFromString("_named_items");
    prepared_ = nb::getattr(sequence, kAttribute, nb::none());
    if (nb::isinstance<NamedItems>(prepared_)) return nb::cast<const NamedItems&>(prepared_);
    if (PyUnicode_Check(sequence.ptr()) || PyDict_Check(sequence.ptr())) refuse_sequence(sequence);
    if (nb::isinstance<nb::iterable>(sequence)) return walk(sequence);
    if (std::string_view(nb::str(sequence.type().attr("__name__")).c_str()) != "ItemSequence") refuse_sequence(sequence);
    return walk(result_of(call_python(PyObject_CallMethod, sequence.ptr(), "items", nullptr)));
  }

 private:
  static constexpr int kDeepest = 100;

  const NamedItems& walk(nb::handle sequence) {
    items_.text.clear(), items_.features.clear(), items_.starts.resize(1);
    items_.text.reserve(1000), items_.features.reserve(40), items_.starts.reserve(32);
    for_each_in(sequence, [&](nb::handle item) {
      name_.clear();
      read_item(item, 0);
      items_.starts.push_back(items_.features.size());
    });
    if (name_end_ == NameEnd::kFirstNul) items_.cut_names_at_nul();
    return items_;
  }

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
    emit(number);
  }

  static bool is_vector(nb::handle item) {
    return nb::hasattr(item, "dtype") && nb::hasattr(item, "ravel") &&
           std::string_view("fiub").find(nb::str(nb::getattr(item.attr("dtype"), "kind", nb::none())).c_str()) != std::string_view::npos;
  }

  void emit(double value) { items_.add(name_, value); }

  static std::string shown(nb::handle value) { return nb::str("{!a:.60}").format(value).c_str(); }

  [[noreturn]] static void fail(const std::string& message) {
    PyErr_SetString(nb::module_::import_("chaintag.errors").attr("ChaintagError").ptr(), message.c_str());
    throw nb::python_error();
  }

  [[noreturn]] void refuse_sequence(nb::handle found) const {
    const std::string subject = number_ < 0 ? "a sequence" : "sequence " + std::to_string(number_);
    fail(subject + " must be a list with the features of each token, not " + shown(found));
  }

  [[noreturn]] void refuse(const char* cause, nb::handle found) const {
    const std::string sequence = number_ < 0 ? "" : "sequence " + std::to_string(number_) + ", ";
    const std::string feature = name_.empty() ? "" : ", feature " + shown(nb::bytes(name_.data(), name_.size())).substr(1);
    fail(sequence + "token " + std::to_string(items_.size()) + feature + ": " + cause + "; found " + shown(found));
  }

  const NameEnd name_end_;
  NamedItems items_;
  nb::object prepared_;
  Index number_ = -1;
  std::string name_;
};

}  // namespace chaintag
