// Builds the records of a model with layers.
#pragma once

#include "records.h"

namespace chaintag {

// Each input's answer in a layer of plain tags, as a `type`: a named tuple of the tags, their confidences and None.
// `tags` and `confidences` have an entry for each token, and the tags are places in `names`.
inline nb::list plain_answers(nb::type_object type, nb::list inputs, nb::tuple names, In<int64_t> tags, In<float> confidences) {
  const WithoutCollection paused;
  const Items all_names(names);
  PyTypeObject* const layer_type = reinterpret_cast<PyTypeObject*>(type.ptr());
  if (!PyType_IsSubtype(layer_type, &PyTuple_Type)) throw nb::type_error("expected a named tuple");
  expect_shape(confidences, {Index(tags.size())}, "confidences");
  nb::list answers;
  Index first = 0;
  for (nb::handle input : Items(inputs)) {
    const Index count = Items(Items(input)[0]).size();
    if (first + count > Index(tags.size())) throw std::invalid_argument("the inputs have more tokens than the answer");
    nb::object fields[] = {untracked(new_tuple(count, [&](Index t) { return nb::borrow(all_names[tags.data()[first + t]]); })),
                           untracked(new_tuple(count, [&](Index t) { return nb::float_(double(confidences.data()[first + t])); })), nb::none()};
    nb::object answer = result_of(PyType_GenericAlloc(layer_type, 3));
    for (Index i = 0; i < 3; ++i) PyTuple_SET_ITEM(answer.ptr(), i, fields[i].release().ptr());
    answers.append(untracked(answer));
    first += count;
  }
  return answers;
}

// Each input's record. `answers` has, for each layer, a list of the inputs' answers. With no `names`, the records have no `layers`.
// With no `multiwords` either, which are each input's, they are of the class `tagged`.
inline nb::list layer_records(nb::type_object tagged, nb::type_object in_layers, nb::list inputs, nb::tuple names, nb::list answers, nb::list multiwords) {
  const WithoutCollection paused;
  const RecordClass<8> flat(tagged, {"tokens", "tags", "confidences", "entities", "text", "offsets", "sentences", "nbest"});
  const RecordClass<10> layered(in_layers, {"tokens", "tags", "confidences", "entities", "text", "offsets", "sentences", "nbest", "layers", "multiwords"});
  const Items items(inputs), all_names(names), layers(answers), split(multiwords);
  const nb::tuple nothing;
  nb::list records;
  for (Index i = 0; i < items.size(); ++i) {
    const Items fields(items[i]), first{Items(layers[0])[i]};
    auto if_raw = [&](nb::handle pairs) { return fields[2].is_none() ? nb::none() : untracked(result_of(PySequence_Tuple(pairs.ptr()))); };
    const nb::object offsets = if_raw(fields[3]), sentences = if_raw(fields[1]);
    const nb::handle entities = first[2].is_none() ? nb::handle(nothing) : first[2];
    nb::object by_name = all_names.size() ? nb::object(nb::dict()) : nb::none();
    for (Index layer = 0; layer < all_names.size(); ++layer)
      if (PyDict_SetItem(by_name.ptr(), all_names[layer].ptr(), Items(layers[layer])[i].ptr())) throw nb::python_error();
    if (all_names.size() || Items(split[i]).size())
      records.append(layered.make({fields[0], first[0], first[1], entities, fields[2], offsets, sentences, nb::none(), by_name, split[i]}));
    else
      records.append(flat.make({fields[0], first[0], first[1], entities, fields[2], offsets, sentences, nb::none()}));
  }
  return records;
}

}  // namespace chaintag
