// The Python module of one instruction set.
#include <nanobind/nanobind.h>

#include "processor.h"
#include "shutdown.h"

namespace nb = nanobind;

namespace chaintag {
void bind_chain(nb::module_& module);
void bind_columns(nb::module_& module);
void bind_cutter(nb::module_& module);
void bind_features(nb::module_& module);
void bind_lemmas(nb::module_& module);
void bind_optimiser(nb::module_& module);
void bind_set_softmax(nb::module_& module);
void bind_strings(nb::module_& module);
void bind_tagging(nb::module_& module);
void bind_training(nb::module_& module);
}  // namespace chaintag

#define DEFINE_MODULE(name, variable) NB_MODULE(name, variable)

DEFINE_MODULE(CHAINTAG_MODULE, module) {
  chaintag::protect_exit();
  chaintag::bind_chain(module);
  chaintag::bind_features(module);
  chaintag::bind_optimiser(module);
  chaintag::bind_set_softmax(module);
  chaintag::bind_tagging(module);
  chaintag::bind_training(module);
#if defined(CHAINTAG_BASELINE)  // No instruction set would make these faster.
  module.def("supported", [] {
    nb::list names;
    for (const char* name : chaintag::supported_builds()) names.append(name);
    return names;
  });
  chaintag::bind_columns(module);
  chaintag::bind_cutter(module);
  chaintag::bind_lemmas(module);
  chaintag::bind_strings(module);
#endif
}
