// Builds a row's record. The classes are frozen, and their own constructors set each field through Python.
#pragma once

#include <array>

#include "columns.h"

namespace chaintag {

// A class with slots, whose instances are made without calling it.
template <size_t Count>
class RecordClass {
 public:
  RecordClass(nb::type_object type, const std::array<const char*, Count>& fields) : type_(type) {
    for (size_t i = 0; i < Count; ++i) names_[i] = result_of(PyUnicode_InternFromString(fields[i]));
  }

  nb::object make(const std::array<nb::handle, Count>& values) const {
    nb::object record = result_of(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type_.ptr()), 0));
    for (size_t i = 0; i < Count; ++i)
      if (PyObject_GenericSetAttr(record.ptr(), names_[i].ptr(), values[i].ptr())) throw nb::python_error();
    return record;
  }

 private:
  nb::object type_;
  std::array<nb::object, Count> names_;
};

class RecordBuilder {
 public:
  RecordBuilder(nb::type_object tagged, nb::type_object entity)
      : tagged_(tagged, {"tokens", "tags", "confidences", "entities", "text", "offsets", "sentences", "nbest"}),
        entity_(entity, {"type", "text", "start", "end", "confidence", "start_char", "end_char"}) {}

  nb::object operator()(const Row& row) const {
    auto if_raw = [&](nb::handle pairs) { return row.is_raw() ? untracked(result_of(PySequence_Tuple(pairs.ptr()))) : nb::none(); };
    const Index count = row.tags.size();
    return tagged_.make({row.tokens, untracked(new_tuple(count, [&](Index t) { return nb::borrow(row.tags[t]); })),
                         untracked(new_tuple(count, [&](Index t) { return nb::float_(double(row.confidences[t])); })),
                         new_tuple(row.entities.size(), [&](Index i) { return entity(row.entities[i], row.is_raw()); }), row.text,
                         if_raw(row.offsets), if_raw(row.sentences), nb::none()});
  }

 private:
  nb::object entity(const FoundEntity& found, bool is_raw) const {
    auto if_raw = [&](Index place) { return is_raw ? new_int(place) : nb::none(); };
    return entity_.make({found.type, found.text, new_int(found.start), new_int(found.end), nb::float_(found.confidence),
                         if_raw(found.start_char), if_raw(found.end_char)});
  }

  RecordClass<8> tagged_;
  RecordClass<7> entity_;
};

}  // namespace chaintag
