// The network kernels as Python classes. chaintag/kernels/network.py describes them.
#include <nanobind/stl/array.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "network/context.h"
#include "network/inference.h"
#include "network/layers.h"
#include "network/training.h"
#include "pool.h"

namespace chaintag {
namespace {

using Unlocked = nb::gil_scoped_release;
// Input weights, hidden weights and bias, rightward and then leftward.
using CellArrays = std::array<In<float>, 6>;

Cell read_cell(const CellArrays& arrays, int direction, Index inputs) {
  const Index rows = size_of(arrays[1], 0), hidden = size_of(arrays[1], 1);
  if (hidden == 0 || inputs == 0 || (rows != hidden && rows != 4 * hidden))
    throw std::invalid_argument("the hidden weights have the wrong shape");
  const In<float>* weights = &arrays[3 * direction];
  return {rows / hidden, inputs, hidden, optional_data(weights[0], {rows, inputs}, "input weights"),
          optional_data(weights[1], {rows, hidden}, "hidden weights"), optional_data(weights[2], {rows}, "bias")};
}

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

class BoundNetwork {
 public:
  BoundNetwork(CellArrays weights, In<float> responses, In<float> head, bool bfloat16)
      : responses_(responses), characters_{responses.data(), size_of(responses, 0), size_of(responses, 2)},
        inputs_(size_of(weights[0], 1)), outputs_(size_of(head, 0)) {
    const Cell both[2] = {read_cell(weights, 0, inputs_), read_cell(weights, 1, inputs_)};
    expect_shape(responses, {std::max<Index>(characters_.count, 2), 3, std::min(characters_.filters, inputs_)}, "responses");
    expect_shape(head, {outputs_, 2 * both[0].hidden}, "head");
    if (bfloat16) network_ = std::make_unique<PackedNetwork<BFloat16IfSupported>>(both, characters_, head.data(), outputs_);
    else network_ = std::make_unique<PackedNetwork<Float32>>(both, characters_, head.data(), outputs_);
  }

  Out<float> run(In<float> embeddings, In<int64_t> characters, In<int64_t> bounds, In<int64_t> tokens,
                 In<int64_t> lengths, int threads) const {
    const Text text{size_of(embeddings, 0), Index(lengths.size()), embeddings.data(), characters.data(),
                    bounds.data(), tokens.data(), lengths.data()};
    expect_shape(embeddings, {text.words, inputs_ - characters_.filters}, "embeddings");
    expect_shape(bounds, {text.words + 1}, "bounds");
    expect_range(bounds, 0, characters.size(), "a bound");
    if (characters_.filters) expect_range(characters, 0, characters_.count - 1, "a character");
    expect_range(tokens, 0, text.words - 1, "a token");
    expect_range(lengths, 0, tokens.size(), "a length");
    expect_shape(tokens, {std::accumulate(text.lengths, text.lengths + text.sentences, Index(0))}, "tokens");
    Out<float> scores = empty<float>({Index(tokens.size()), outputs_});
    Unlocked unlocked;
    network_->run(text, scores.data(), threads);
    return scores;
  }

 private:
  In<float> responses_;
  CharacterTable characters_;
  Index inputs_, outputs_;
  std::unique_ptr<Network> network_;
};

DocumentContext new_context(In<float> document_weights, In<float> bias, In<float> head) {
  const Index size = bias.size(), outputs = size_of(head, 0);
  if (size == 0 || outputs == 0) throw std::invalid_argument("the context has no units or no outputs");
  expect_shape(document_weights, {size, size}, "document weights");
  expect_shape(head, {outputs, size}, "head");
  return {document_weights.data(), bias.data(), head.data(), size, outputs};
}

Out<float> run_context(const DocumentContext& context, In<float> products, In<int64_t> words, In<int64_t> bounds, int threads) {
  const Index tokens = words.size(), documents = Index(bounds.size()) - 1;
  expect_shape(products, {tokens, context.products()}, "products");
  const int64_t* edges = bounds.data();
  if (documents < 0 || edges[0] != 0 || edges[documents] != tokens || !std::is_sorted(edges, edges + documents + 1))
    throw std::invalid_argument("the bounds must rise from 0 to the number of tokens");
  Out<float> scores = empty<float>({tokens, context.outputs()});
  Unlocked unlocked;
  context.run({documents, edges, words.data(), products.data()}, scores.data(), threads);
  return scores;
}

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
  nb::class_<BoundNetwork>(module, "Network")
      .def(nb::init<CellArrays, In<float>, In<float>, bool>())
      .def("run", &BoundNetwork::run);
  nb::class_<DocumentContext>(module, "DocumentContext").def("run", &run_context);
  module.def("document_context", &new_context);
  module.def("product", &product);
  module.def("argmax_rows", &argmax_rows);
}

}  // namespace chaintag
