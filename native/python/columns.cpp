// Answers in columns as Python classes. chaintag/kernels/columns.py describes them.
#include "columns.h"

#include <nanobind/stl/vector.h>

#include "json.h"
#include "layer_records.h"
#include "records.h"

namespace chaintag {

void bind_columns(nb::module_& module) {
  nb::class_<Legend>(module, "Legend");
  module.def("legend", [](In<int64_t> roles, int mark_side, nb::tuple tags, nb::tuple types, std::vector<double> knots, std::vector<double> values) {
    if (knots.empty() || knots.size() != values.size()) throw std::invalid_argument("each knot needs a value");
    return Legend{roles, mark_side, tags, types, knots, values};
  });
  nb::class_<RecordBuilder>(module, "RecordBuilder").def(nb::init<nb::type_object, nb::type_object>());
  module.def("plain_answers", &plain_answers);
  module.def("layer_records", &layer_records);
  nb::class_<Columns>(module, "Columns")
      .def(nb::init<const Legend&, nb::list, In<int64_t>, In<float>, In<float>>(), nb::keep_alive<1, 2>())
      .def("records", [](const Columns& columns, const RecordBuilder& builder) { return columns.each(builder); })
      .def("json", [](const Columns& columns) {
        JsonWriter writer;
        return columns.each([&](const Row& row) { return writer.write(row); });
      });
}

}  // namespace chaintag
