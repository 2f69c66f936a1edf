// Answers in columns as Python classes. chaintag/kernels/columns.py describes them.
#include "columns.h"

#include "json.h"
#include "records.h"

namespace chaintag {

void bind_columns(nb::module_& module) {
  nb::class_<Legend>(module, "Legend");
  module.def("legend", [](nb::tuple tags, nb::str scheme) { return Legend{tags, scheme}; });
  module.def("legend", [](nb::tuple tags, nb::str scheme, In<int64_t> roles, int mark_side, nb::tuple types, bool is_nested) {
    return Legend{tags, scheme, true, roles, mark_side, types, is_nested};
  });
  nb::class_<Column>(module, "Column")
      .def(nb::init<const Legend&, In<int64_t>, In<float>, In<float>, std::vector<double>, std::vector<double>, nb::handle>(), nb::keep_alive<1, 2>());
  nb::class_<RecordBuilder>(module, "RecordBuilder").def(nb::init<nb::type_object, nb::type_object, nb::type_object>());
  module.def("json_of_records", [](nb::tuple records) {
    JsonWriter writer(records);
    return new_tuple(records.size(), [&](Index i) {
      Row row = row_of(Items(records)[i]);
      return writer.write(row);
    });
  });
  nb::class_<AnswerTable>(module, "AnswerTable")
      .def(nb::init<nb::list, nb::list, std::vector<const Column*>>(), nb::keep_alive<1, 4>())
      .def("records", [](const AnswerTable& table, const RecordBuilder& builder) { return table.each(builder); })
      .def("json", [](nb::pointer_and_handle<AnswerTable> table) {
        JsonWriter writer(table.h);
        return table.p->each([&](Row& row) { return writer.write(row); });
      });
}

}  // namespace chaintag
