// The kernels that train a network, as Python classes. chaintag/kernels/network.py describes them.
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "cells.h"
#include "network/layers.h"
#include "network/training.h"
#include "pool.h"

namespace chaintag {
namespace {

using Unlocked = nb::gil_scoped_release;

// Both directions of the encoder over one batch: a forward pass, and then its backward pass.
class EncoderPass {
 public:
  EncoderPass(In<float> inputs, In<int64_t> lengths, CellArrays weights, bool bfloat16, int threads)
      : inputs_(inputs), weights_(weights), batch_(size_of(inputs, 0)), time_(size_of(inputs, 1)),
        cell_(read_cell(weights, 0, size_of(inputs, 2))), bfloat16_(bfloat16), threads_(threads) {
    expect_shape(inputs, {batch_, time_, cell_.inputs}, "inputs");
    expect_shape(lengths, {batch_}, "lengths");
    expect_range(lengths, 0, time_, "a length");
    for (int d : {0, 1})
      passes_.emplace_back(read_cell(weights, d, cell_.inputs), inputs.data(), Packing(lengths.data(), batch_, time_, d));
  }
  EncoderPass(const EncoderPass&) = delete;

  Out<float> forward() {
    Out<float> states = full<float>({batch_, time_, 2 * cell_.hidden}, 0);
    Unlocked unlocked;
    parallel_for(2, threads_, [&](Index d) {
      float* out = states.data() + d * cell_.hidden;
      bfloat16_ ? passes_[d].forward<BFloat16IfSupported>(out, 2 * cell_.hidden)
                : passes_[d].forward<Float32>(out, 2 * cell_.hidden);
    });
    ready_ = true;
    return states;
  }

  std::vector<Out<float>> backward(In<float> upstream) {
    expect_shape(upstream, {batch_, time_, 2 * cell_.hidden}, "upstream");
    if (!std::exchange(ready_, false)) throw std::logic_error("each backward pass needs a forward pass of its own");
    const Index rows = cell_.gates * cell_.hidden;
    std::vector<Out<float>> out{full<float>({batch_, time_, cell_.inputs}, 0)};
    for (int d = 0; d < 2; ++d)
      for (const Shape& shape : {Shape{rows, cell_.inputs}, Shape{rows, cell_.hidden}, Shape{rows}})
        out.push_back(empty<float>(shape));
    Unlocked unlocked;
    parallel_for(2, threads_, [&](Index d) {
      const CellGradients gradients{out[3 * d + 1].data(), out[3 * d + 2].data(), out[3 * d + 3].data()};
      const float* above = upstream.data() + d * cell_.hidden;
      bfloat16_ ? passes_[d].backward<BFloat16IfSupported>(above, 2 * cell_.hidden, gradients)
                : passes_[d].backward<Float32>(above, 2 * cell_.hidden, gradients);
    });
    for (const DirectionPass& pass : passes_) pass.add_input_gradients(out[0].data());
    return out;
  }

 private:
  In<float> inputs_;
  CellArrays weights_;
  Index batch_, time_;
  Cell cell_;
  bool bfloat16_, ready_ = false;
  int threads_;
  std::vector<DirectionPass> passes_;
};

// A contiguous matrix, or the transpose of one.
using AnyMatrix = Input<float, nb::ndim<2>, nb::any_contig>;

Factor read_factor(const AnyMatrix& matrix) {
  const Index rows = matrix.shape(0), columns = matrix.shape(1);
  const bool transposed = columns > 1 && matrix.stride(1) != 1;
  return {matrix.data(), transposed ? columns : rows, transposed ? rows : columns, transposed};
}

Out<float> product(AnyMatrix left, AnyMatrix right, bool bfloat16, int threads) {
  if (left.shape(1) != right.shape(0)) throw std::invalid_argument("the factors' shapes do not match");
  Out<float> out = empty<float>({Index(left.shape(0)), Index(right.shape(1))});
  Unlocked unlocked;
  const auto kernel = bfloat16 ? multiply_factors<BFloat16IfSupported> : multiply_factors<Float32>;
  kernel(read_factor(left), read_factor(right), out.data(), threads);
  return out;
}

Out<int64_t> argmax_rows(In<float> values, In<int64_t> bounds) {
  const Index runs = Index(bounds.size()) - 1, columns = size_of(values, 1);
  expect_shape(values, {size_of(values, 0), columns}, "values");
  expect_range(bounds, 0, size_of(values, 0), "a bound");
  const int64_t* end = bounds.data() + bounds.size();
  if (runs < 0 || std::adjacent_find(bounds.data(), end, std::greater_equal<>()) != end)
    throw std::invalid_argument("the bounds must rise");
  Out<int64_t> out = empty<int64_t>({runs, columns});
  argmax_by_run(values.data(), columns, bounds.data(), runs, out.data());
  return out;
}

}  // namespace

void bind_network(nb::module_& module) {
  nb::class_<EncoderPass>(module, "EncoderPass")
      .def(nb::init<In<float>, In<int64_t>, CellArrays, bool, int>())
      .def("forward", &EncoderPass::forward)
      .def("backward", &EncoderPass::backward);
  module.def("product", &product);
  module.def("argmax_rows", &argmax_rows);
}

}  // namespace chaintag
