// Builds a row's record, and reads a row from one. The classes are frozen, and their own
// constructors set each field through Python.
#pragma once

#include <array>
#include <numeric>

#include "columns.h"

namespace chaintag {

// A class with slots, whose instances are made without calling it.
template <size_t Count>
class RecordClass {
 public:
  RecordClass(nb::type_object type, const std::array<const char*, Count>& fields) : type_(type) {
    for (size_t i = 0; i < Count; ++i)
      if (!Py_TYPE((slots_[i] = type.attr(fields[i])).ptr())->tp_descr_set) throw nb::type_error("expected a class with slots");
  }

  // It can be in no cycle, if its values can be in none.
  nb::object make(const std::array<nb::handle, Count>& values) const {
    nb::object record = result_of(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(type_.ptr()), 0));
    for (size_t i = 0; i < Count; ++i)
      if (Py_TYPE(slots_[i].ptr())->tp_descr_set(slots_[i].ptr(), record.ptr(), values[i].ptr())) throw nb::python_error();
    return untracked(record);
  }

 private:
  nb::object type_;
  std::array<nb::object, Count> slots_;
};

// Python's floats for confidences. Most are one of the few values just below 1, whose objects are shared.
class ConfidenceObjects {
 public:
  explicit ConfidenceObjects(size_t shared) : shared_(shared) {}

  nb::object operator()(float value) const {
    uint32_t bits;
    std::memcpy(&bits, &value, sizeof bits);
    const uint32_t below_one = 0x3F800000 - bits;
    if (below_one >= shared_.size()) return nb::float_(double(value));
    if (!shared_[below_one].is_valid()) shared_[below_one] = nb::float_(double(value));
    return shared_[below_one];
  }

 private:
  mutable std::vector<nb::object> shared_;
};

class RecordBuilder {
 public:
  RecordBuilder(nb::type_object tagged, nb::type_object annotation, nb::type_object entity)
      : tagged_(tagged, {"tokens", "annotations", "text", "offsets", "sentences", "nbest", "multiwords"}),
        entity_(entity, {"type", "text", "start", "end", "confidence", "start_char", "end_char"}), annotation_(annotation) {
    if (!PyType_IsSubtype(reinterpret_cast<PyTypeObject*>(annotation.ptr()), &PyTuple_Type)) throw nb::type_error("expected a named tuple");
  }

  nb::object operator()(const Row& row) const {
    auto if_raw = [&](nb::handle pairs) { return row.is_raw() ? untracked(result_of(PySequence_Tuple(pairs.ptr()))) : nb::none(); };
    // A huge row shares more of them, since they would be much of its memory.
    const size_t tokens = row.layers[0].tags.size();
    const bool is_huge = tokens > 100'000;
    const ConfidenceObjects own(is_huge ? tokens : 0);
    nb::dict annotations;
    for (const RowLayer& layer : row.layers) annotations[layer.name] = annotation(layer, row.is_raw(), is_huge ? own : confidences_);
#if PY_VERSION_HEX < 0x030E0000  // Later, every dict must be tracked.
    PyObject_GC_UnTrack(annotations.ptr());
#endif
    return tagged_.make({row.tokens, annotations, row.text, if_raw(row.offsets), if_raw(row.sentences), nb::none(),
                         result_of(PySequence_Tuple(row.multiwords.ptr()))});
  }

 private:
  nb::object annotation(const RowLayer& layer, bool is_raw, const ConfidenceObjects& confidence) const {
    const Index tokens = layer.tags.size(), entities = layer.entities.size();
    auto span = [&](Index i) { return nb::make_tuple(layer.entities[i].start, layer.entities[i].end, layer.entities[i].type); };
    nb::object fields[] = {
        untracked(new_tuple(tokens, [&](Index t) { return nb::borrow(layer.tag(t)); })),
        untracked(new_tuple(tokens, [&](Index t) { return confidence(layer.confidences[t]); })),
        layer.legend->marks_spans ? untracked(new_tuple(entities, [&](Index i) { return entity(layer.entities[i], is_raw); })) : nb::none(),
        layer.legend->scheme,
        layer.legend->is_nested ? new_tuple(entities, span) : nb::none()};
    nb::object result = result_of(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(annotation_.ptr()), std::size(fields)));
    for (size_t i = 0; i < std::size(fields); ++i) PyTuple_SET_ITEM(result.ptr(), i, fields[i].release().ptr());
    return untracked(result);
  }

  nb::object entity(const FoundEntity& found, bool is_raw) const {
    auto if_raw = [&](Index place) { return is_raw ? new_int(place) : nb::none(); };
    return entity_.make({found.type, found.text, new_int(found.start), new_int(found.end), nb::float_(found.confidence),
                         if_raw(found.start_char), if_raw(found.end_char)});
  }

  RecordClass<7> tagged_, entity_;
  nb::object annotation_;
  ConfidenceObjects confidences_{1 << 11};  // down to 0.9999: more would miss the processor's cache
};

// The row of a record, which must outlive it.
inline Row row_of(nb::handle record) {
  auto field = [](nb::handle of, const char* name) { return nb::handle(of.attr(name).ptr()); };
  Row row{field(record, "tokens"), field(record, "sentences"), field(record, "text"), field(record, "offsets"), field(record, "multiwords"),
          field(record, "nbest"), {}};
  for (const auto [name, annotation] : nb::cast<nb::dict>(field(record, "annotations"))) {
    const Items fields(annotation);
    RowLayer& layer = row.layers.emplace_back();
    layer.name = name, layer.names = nb::cast<nb::tuple>(fields[0]), layer.marks_spans = !fields[2].is_none();
    layer.tags.resize(Items(fields[0]).size());
    std::iota(layer.tags.begin(), layer.tags.end(), 0);
    layer.own_confidences = nb::cast<std::vector<float>>(fields[1]), layer.confidences = layer.own_confidences.data();
    if (layer.tags.size() != layer.own_confidences.size()) throw std::invalid_argument("each tag needs a confidence");
    if (!layer.marks_spans) continue;
    for (nb::handle entity : Items(fields[2])) {
      auto number = [&](const char* name) { return nb::cast<Index>(field(entity, name)); };
      layer.entities.push_back({field(entity, "type"), number("start"), number("end"), nb::cast<double>(field(entity, "confidence")),
                                nb::borrow(field(entity, "text")), row.is_raw() ? number("start_char") : 0, row.is_raw() ? number("end_char") : 0});
    }
  }
  return row;
}

}  // namespace chaintag
