// The Python module of one instruction set.
#include <nanobind/nanobind.h>

#include "shutdown.h"

namespace nb = nanobind;

namespace chaintag {
void bind_chain(nb::module_& module);
void bind_columns(nb::module_& module);
void bind_cutter(nb::module_& module);
void bind_features(nb::module_& module);
void bind_optimiser(nb::module_& module);
void bind_strings(nb::module_& module);
void bind_tagging(nb::module_& module);
void bind_training(nb::module_& module);
}  // namespace chaintag

// The instruction sets that this processor can run, from the slowest to the fastest.
static nb::list supported() {
  nb::list names;
  names.append("baseline");
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) names.append("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")) {
    names.append("avx512");
    if (__builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512vnni")) names.append("avx512bf16");
  }
#endif
  return names;
}

#define DEFINE_MODULE(name, variable) NB_MODULE(name, variable)

DEFINE_MODULE(CHAINTAG_MODULE, module) {
  chaintag::protect_exit();
  module.def("supported", &supported);
  chaintag::bind_chain(module);
  chaintag::bind_features(module);
  chaintag::bind_optimiser(module);
  chaintag::bind_tagging(module);
  chaintag::bind_training(module);
#if defined(CHAINTAG_BASELINE)  // No instruction set would make these faster.
  chaintag::bind_columns(module);
  chaintag::bind_cutter(module);
  chaintag::bind_strings(module);
#endif
}
