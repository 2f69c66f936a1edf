// The kernels that train a network, as Python classes. chaintag/kernels/network.py describes them.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <optional>

#include "cells.h"
#include "training/characters.h"
#include "training/context.h"
#include "training/embeddings.h"
#include "training/encoder.h"
#include "training/layers.h"

namespace chaintag {
namespace {

using namespace nb::literals;
using Unlocked = nb::gil_scoped_release;

// A backward pass overwrites what its forward pass kept.
void use_forward_pass(bool& is_ready) {
  if (!std::exchange(is_ready, false)) throw std::logic_error("each backward pass needs a forward pass of its own");
}

class BoundEncoderPass {
 public:
  BoundEncoderPass(In<float> inputs, In<int64_t> of_token, In<int64_t> starts, In<int64_t> lengths, CellArrays weights, Index fixed, bool bfloat16,
                   int threads)
      : inputs_(inputs), of_token_(of_token), weights_(weights), rows_(of_token.is_valid() ? of_token.size() : size_of(inputs, 0)), fixed_(fixed),
        cell_(read_cell(weights, 0, size_of(inputs, 1))), threads_(threads) {
    const Index batch = lengths.size();
    const EncoderInputs read{inputs.data(), size_of(inputs, 0), fixed, optional_data(of_token, {rows_}, "the tokens' inputs")};
    expect_shape(inputs, {read.count, cell_.inputs}, "inputs");
    if (read.of_token) expect_range(of_token, 0, read.count - 1, "a token's input");
    expect_shape(starts, {batch}, "starts");
    expect_range(lengths, 0, rows_, "a length");
    for (Index b = 0, end = 0; b < batch; end = starts.data()[b] + lengths.data()[b], ++b)
      if (starts.data()[b] < end || starts.data()[b] > rows_ - lengths.data()[b]) throw std::invalid_argument("a sentence is out of place");
    if (fixed < 0 || fixed > cell_.inputs) throw std::invalid_argument("too many inputs are fixed");
    const Cell both[2] = {cell_, read_cell(weights, 1, cell_.inputs)};
    const Grouping grouping(starts.data(), lengths.data(), batch);
    is_full_ = std::accumulate(lengths.data(), lengths.data() + batch, Index(0)) == rows_;
    if (bfloat16) pass_ = std::make_unique<BothDirections<BFloat16IfSupported>>(both, read, grouping);
    else pass_ = std::make_unique<BothDirections<Float32>>(both, read, grouping);
  }

  Out<float> forward() {
    Out<float> states = new_rows({rows_, 2 * cell_.hidden});
    Unlocked unlocked;
    pass_->forward(states.data(), threads_);
    is_ready_ = true;
    return states;
  }

  Out<float> backward(In<float> upstream, std::array<Writable<float>, 6> gradients) {
    expect_shape(upstream, {rows_, 2 * cell_.hidden}, "upstream");
    for (size_t n = 0; n < gradients.size(); ++n)
      if (gradients[n].size() != weights_[n].size()) throw std::invalid_argument("a gradient has the wrong shape");
    use_forward_pass(is_ready_);
    Out<float> of_inputs = new_rows({size_of(inputs_, 0), cell_.inputs - fixed_});
    auto of = [&](int d) { return CellGradients{gradients[3 * d].data(), gradients[3 * d + 1].data(), gradients[3 * d + 2].data()}; };
    Unlocked unlocked;
    pass_->backward(upstream.data(), of_inputs.data(), {of(0), of(1)}, threads_);
    return of_inputs;
  }

 private:
  // The pass writes only the rows that are in a sentence.
  Out<float> new_rows(const Shape& shape) const { return is_full_ ? empty<float>(shape) : full<float>(shape, 0); }

  In<float> inputs_;
  In<int64_t> of_token_;
  CellArrays weights_;
  Index rows_, fixed_;
  Cell cell_;
  int threads_;
  bool is_full_, is_ready_ = false;
  std::unique_ptr<EncoderPass> pass_;
};

void expect_rising(const In<int64_t>& bounds, Index most) {
  expect_range(bounds, 0, most, "a bound");
  const int64_t* end = bounds.data() + bounds.size();
  if (bounds.size() == 0 || std::adjacent_find(bounds.data(), end, std::greater_equal<>()) != end)
    throw std::invalid_argument("the bounds must rise");
}

class BoundCharacterPass {
 public:
  // weights: the table, the filters and their bias.
  BoundCharacterPass(std::array<In<float>, 3> weights, In<int64_t> characters, In<int64_t> bounds, const Dropout& dropout, bool bfloat16, int threads)
      : weights_(weights), characters_(characters), bounds_(bounds), words_(Index(bounds.size()) - 1),
        sizes_{size_of(weights[0], 0), size_of(weights[0], 1), size_of(weights[1], 0)}, bfloat16_(bfloat16), threads_(threads) {
    expect_rising(bounds, characters.size());
    expect_range(characters, 0, sizes_.rows - 1, "a character");
    pass_.emplace(read<const float>(weights), sizes_, characters.data(), bounds.data(), words_, dropout);
  }

  Out<float> forward() {
    Out<float> out = empty<float>({words_, sizes_.filters});
    Unlocked unlocked;
    bfloat16_ ? pass_->forward<BFloat16IfSupported>(out.data(), threads_) : pass_->forward<Float32>(out.data(), threads_);
    is_ready_ = true;
    return out;
  }

  void backward(In<float> upstream, std::array<Writable<float>, 3> gradients) {
    expect_shape(upstream, {words_, sizes_.filters}, "upstream");
    use_forward_pass(is_ready_);
    const CharacterWeights<float> out = read<float>(gradients);
    Unlocked unlocked;
    pass_->backward(upstream.data(), out, threads_);
  }

 private:
  template <class T, class Arrays>
  CharacterWeights<T> read(const Arrays& arrays) const {
    expect_shape(arrays[0], {std::max<Index>(sizes_.rows, 2), sizes_.size}, "the characters' table");
    expect_shape(arrays[1], {sizes_.filters, 3 * sizes_.size}, "filters");
    expect_shape(arrays[2], {sizes_.filters}, "bias");
    return {arrays[0].data(), arrays[1].data(), arrays[2].data()};
  }

  std::array<In<float>, 3> weights_;
  In<int64_t> characters_, bounds_;
  Index words_;
  CharacterPass::Sizes sizes_;
  bool bfloat16_, is_ready_ = false;
  int threads_;
  std::optional<CharacterPass> pass_;
};

// Part i is tables[i] at columns[i]. rows: [parts, tokens]. The parts must lie from `first` up to `end`.
template <class T, class Table>
std::vector<EmbeddingPart<T>> read_parts(const std::vector<Table>& tables, const std::vector<Index>& columns, const In<int64_t>& rows,
                                         Index first, Index end) {
  const Index tokens = size_of(rows, 1);
  expect_shape(rows, {Index(tables.size()), tokens}, "rows");
  std::vector<EmbeddingPart<T>> parts;
  for (const Table& table : tables) {
    if (table.ndim() != 2) throw std::invalid_argument("a table has the wrong shape");
    const Index width = table.shape(1), column = columns.at(parts.size());
    const int64_t* own = rows.data() + parts.size() * tokens;
    if (column < first || column > end - width || std::any_of(own, own + tokens, [&](int64_t row) { return row >= Index(table.shape(0)); }))
      throw std::invalid_argument("a part is out of range");
    parts.push_back({table.data(), width, column, own});
  }
  return parts;
}

Out<float> embed_tokens(std::vector<In<float>> tables, std::vector<Index> columns, In<int64_t> rows, Index width, const Dropout& dropout, int threads) {
  const auto parts = read_parts<const float>(tables, columns, rows, 0, width);
  Out<float> inputs = empty<float>({size_of(rows, 1), width});
  Unlocked unlocked;
  embed(parts, dropout, size_of(rows, 1), width, inputs.data(), threads);
  return inputs;
}

void embed_tokens_back(std::vector<Writable<float>> gradients, std::vector<Index> columns, In<int64_t> rows, In<float> upstream, Index fixed,
                       const Dropout& dropout, int threads) {
  const Index tokens = size_of(rows, 1), width = size_of(upstream, 1);
  expect_shape(upstream, {tokens, width}, "upstream");
  const auto parts = read_parts<float>(gradients, columns, rows, fixed, fixed + width);
  Unlocked unlocked;
  embed_back(parts, dropout, tokens, width, fixed, upstream.data(), threads);
}

void drop(const Dropout& dropout, Writable<float> values, int threads) {
  constexpr Index kRows = 64;
  if (values.ndim() != 2) throw std::invalid_argument("the values have the wrong shape");
  const Index rows = values.shape(0), width = values.shape(1);
  Unlocked unlocked;
  parallel_for((rows + kRows - 1) / kRows, threads, [&](Index task) {
    for (Index row = task * kRows; row < std::min(rows, (task + 1) * kRows); ++row) dropout.apply(values.data() + row * width, width, row);
  });
}

class BoundContextPass {
 public:
  // Each row of `products` ends in a query, a message and a gate. weights: the document's, and their bias.
  BoundContextPass(In<float> products, In<int64_t> documents, In<int64_t> groups, std::array<In<float>, 2> weights)
      : products_(products), documents_(documents), groups_(groups), weights_(weights), tokens_(groups.size()), size_(weights[1].size()),
        width_(size_of(products, 1)), outputs_(width_ - 2 * size_ - 1) {
    expect_shape(products, {tokens_, width_}, "products");
    expect_shape(documents, {tokens_}, "documents");
    expect_shape(weights[0], {size_, size_}, "document weights");
    expect_range(groups, 0, tokens_ - 1, "a group");
    expect_range(documents, 0, INT32_MAX, "a document");
    if (size_ < 1 || outputs_ < 0) throw std::invalid_argument("the size is out of range");
    pass_.emplace(products.data() + outputs_, width_, size_, ContextPass::Tokens{tokens_, documents.data(), groups.data()},
                  ContextWeights<const float>{weights[0].data(), weights[1].data()});
  }

  Out<float> forward() {
    Out<float> out = empty<float>({tokens_, size_});
    pass_->forward(out.data());
    is_ready_ = true;
    return out;
  }

  Out<float> backward(In<float> of_outputs, In<float> upstream, std::array<Writable<float>, 2> gradients) {
    expect_shape(of_outputs, {tokens_, outputs_}, "the outputs' gradient");
    expect_shape(upstream, {tokens_, size_}, "upstream");
    expect_shape(gradients[0], {size_, size_}, "a gradient");
    expect_shape(gradients[1], {size_}, "a gradient");
    use_forward_pass(is_ready_);
    Out<float> out = empty<float>({tokens_, width_});
    for (Index t = 0; t < tokens_; ++t) copy_row(of_outputs.data() + t * outputs_, outputs_, out.data() + t * width_);
    pass_->backward(upstream.data(), out.data() + outputs_, {gradients[0].data(), gradients[1].data()});
    return out;
  }

 private:
  In<float> products_;
  In<int64_t> documents_, groups_;
  std::array<In<float>, 2> weights_;
  Index tokens_, size_, width_, outputs_;
  bool is_ready_ = false;
  std::optional<ContextPass> pass_;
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

std::pair<Out<int64_t>, Out<int64_t>> distinct_values(In<int64_t> values) {
  Out<int64_t> places = empty<int64_t>({Index(values.size())});
  const std::vector<int64_t> found = number_distinct(values.data(), values.size(), places.data());
  Out<int64_t> distinct = empty<int64_t>({Index(found.size())});
  std::copy(found.begin(), found.end(), distinct.data());
  return {distinct, places};
}

Out<int64_t> argmax_rows(In<float> values, In<int64_t> bounds) {
  const Index runs = Index(bounds.size()) - 1, columns = size_of(values, 1);
  expect_shape(values, {size_of(values, 0), columns}, "values");
  expect_rising(bounds, size_of(values, 0));
  Out<int64_t> out = empty<int64_t>({runs, columns});
  argmax_by_run(values.data(), columns, bounds.data(), runs, out.data());
  return out;
}

}  // namespace

void bind_training(nb::module_& module) {
  nb::class_<Dropout>(module, "Dropout").def(nb::init<float, uint64_t>()).def("apply", &drop, "values"_a.noconvert(), "threads"_a);
  nb::class_<BoundEncoderPass>(module, "EncoderPass")
      .def(nb::init<In<float>, In<int64_t>, In<int64_t>, In<int64_t>, CellArrays, Index, bool, int>(), "inputs"_a, "of_token"_a.none(),
           "starts"_a, "lengths"_a, "cells"_a, "fixed"_a, "bfloat16"_a, "threads"_a)
      .def("forward", &BoundEncoderPass::forward)
      .def("backward", &BoundEncoderPass::backward, "upstream"_a, "gradients"_a.noconvert());
  nb::class_<BoundCharacterPass>(module, "CharacterPass")
      .def(nb::init<std::array<In<float>, 3>, In<int64_t>, In<int64_t>, const Dropout&, bool, int>())
      .def("forward", &BoundCharacterPass::forward)
      .def("backward", &BoundCharacterPass::backward, "upstream"_a, "gradients"_a.noconvert());
  nb::class_<BoundContextPass>(module, "ContextPass")
      .def(nb::init<In<float>, In<int64_t>, In<int64_t>, std::array<In<float>, 2>>())
      .def("forward", &BoundContextPass::forward)
      .def("backward", &BoundContextPass::backward, "of_outputs"_a, "upstream"_a, "gradients"_a.noconvert());
  module.def("embed", &embed_tokens);
  module.def("embed_back", &embed_tokens_back, "gradients"_a.noconvert(), "columns"_a, "rows"_a, "upstream"_a, "fixed"_a, "dropout"_a, "threads"_a);
  module.def("product", &product);
  module.def("number_distinct", &distinct_values);
  module.def("argmax_rows", &argmax_rows);
}

}  // namespace chaintag
