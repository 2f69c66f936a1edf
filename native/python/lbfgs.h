// The passes of L-BFGS over its vectors. chaintag/kernels/optimiser.py describes them.
#pragma once

#include <nanobind/stl/array.h>

#include "arrays.h"
#include "features/lbfgs.h"

namespace chaintag {

template <class... Arrays>
LbfgsPasses passes_over(int threads, const In<float>& first, const Arrays&... others) {
  const Index size = first.size();
  (expect_shape(others, {size}, "a vector"), ...);
  return {size, threads};
}

inline void bind_lbfgs(nb::module_& module) {
  using namespace nb::literals;
  module.def("penalise", [](In<float> x, float c1, float c2, Writable<float> gradient, Writable<float> steepest, int threads) {
    const LbfgsPasses passes = passes_over(threads, x, gradient, steepest);
    nb::gil_scoped_release unlocked;
    return passes.penalise(x.data(), c1, c2, gradient.data(), steepest.data());
  }, "x"_a, "c1"_a, "c2"_a, "gradient"_a.noconvert(), "steepest"_a.noconvert(), "threads"_a);
  module.def("combine", [](float scale, In<float> a, float share, In<float> b, In<float> other, Writable<float> out, int threads) {
    const LbfgsPasses passes = passes_over(threads, a, b, other, out);
    nb::gil_scoped_release unlocked;
    return passes.combine(scale, a.data(), share, b.data(), other.data(), out.data());
  }, "scale"_a, "a"_a, "share"_a, "b"_a, "other"_a, "out"_a.noconvert(), "threads"_a);
  module.def("step_in_orthant", [](In<float> x, float step, In<float> direction, In<float> steepest, Writable<float> out, int threads) {
    const LbfgsPasses passes = passes_over(threads, x, direction, steepest, out);
    nb::gil_scoped_release unlocked;
    return passes.step_in_orthant(x.data(), step, direction.data(), steepest.data(), out.data());
  }, "x"_a, "step"_a, "direction"_a, "steepest"_a, "out"_a.noconvert(), "threads"_a);
}

}  // namespace chaintag
