// How a string table passes from the module that made it to any other.
#pragma once

#include <nanobind/nanobind.h>

#include "text/string_table.h"

namespace chaintag {

constexpr const char* kStringTableCapsule = "chaintag.StringTable";

// The table behind a Python `StringTable`, which must outlive it.
inline const StringTable* read_string_table(nanobind::handle table) {
  const nanobind::object capsule = table.attr("capsule");
  const void* found = PyCapsule_GetPointer(capsule.ptr(), kStringTableCapsule);
  if (!found) throw nanobind::python_error();
  return static_cast<const StringTable*>(found);
}

}  // namespace chaintag
