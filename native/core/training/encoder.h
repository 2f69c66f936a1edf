// The bidirectional encoder over a batch: forward, then backward through time.
//
// Tokens are packed step by step, the longest sentence first, so each step's recurrence is one matrix
// product with no padding in it. The inputs' share of the gates, and every weight's gradient, are
// products over all tokens. Where tokens share an input, its products are taken once.
#pragma once

#include <numeric>
#include <vector>

#include "network/cell.h"
#include "pool.h"

namespace chaintag {

// The order of a batch's tokens, step by step.
class Packing {
 public:
  // Sentence b has the rows from starts[b] on.
  Packing(const int64_t* starts, const int64_t* lengths, Index batch, bool leftward) {
    std::vector<Index> order(batch);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return lengths[a] > lengths[b]; });
    for (Index s = 0; batch > 0 && s < lengths[order[0]]; ++s) {
      for (Index r = 0; r < batch && s < lengths[order[r]]; ++r) {
        places.push_back(starts[order[r]] + (leftward ? lengths[order[r]] - 1 - s : s));
        earlier.push_back(s ? firsts[s - 1] + r : -1);
      }
      firsts.push_back(places.size());
    }
  }
  Index tokens() const { return places.size(); }
  Index steps() const { return firsts.size() - 1; }
  Index alive(Index s) const { return s < steps() ? firsts[s + 1] - firsts[s] : 0; }

  std::vector<Index> firsts{0};  // each step's first packed row
  std::vector<Index> places;     // each packed row's row in the batch
  std::vector<Index> earlier;    // the packed row of the step before, or -1
};

// What the tokens read.
struct EncoderInputs {
  const float* values;      // [count, the cell's inputs]
  Index count, fixed;       // the first `fixed` columns need no gradient
  const int64_t* of_token;  // each token's row of the values. If null, that is its row in the batch
};

struct CellGradients {
  float *input_weights, *hidden_weights, *bias;
};

// One direction, in stages. A stage that takes a number is one of several that may run at once.
template <class P>
class DirectionPass {
 public:
  static constexpr Index kRows = 96;  // in a block of tokens

  DirectionPass(const Cell& cell, const EncoderInputs& inputs, Packing packing)
      : cell_(cell), inputs_(inputs), packing_(std::move(packing)), tokens_(packing_.tokens()),
        sources_(is_shared() ? inputs.count : tokens_), width_(cell.width()), hidden_(cell.hidden), zeros_(1, width_, 0) {}

  Index blocks() const { return (sources_ + kRows - 1) / kRows; }

  void begin() {
    gates_ = Matrix<float>(tokens_, width_), h_ = Matrix<float>(tokens_, hidden_), c_ = Matrix<float>(tokens_, hidden_);
    if (is_shared()) shared_ = Matrix<float>(sources_, width_);
    input_weights_ = pack_transposed<P>(width_, cell_.inputs, cell_.rows_of(cell_.input_weights, cell_.inputs));
  }

  void project(Index block) {
    const Index first = block * kRows, count = std::min(kRows, sources_ - first);
    const auto inputs = pack_left<P>(count, cell_.inputs, [&](Index i) { return input(first + i); });
    multiply_packed<P>(inputs[0], inputs.stride(), input_weights_, projections()[first], projections().stride(), count, cell_.inputs, width_);
  }

  // Writes each token's state to out + its row * stride.
  void recur(float* out, Index stride) {
    const auto weights = pack_transposed<P>(width_, hidden_, cell_.rows_of(cell_.hidden_weights, hidden_));
    const auto bias = cell_.padded_bias();
    Matrix<float> states(packing_.alive(0), cells<P>(hidden_)), recurrent(packing_.alive(0), width_, 0);
    for (Index s = 0; s < packing_.steps(); ++s) {
      const Index alive = packing_.alive(s);
      if (s) multiply_packed<P>(states[0], states.stride(), weights, recurrent[0], recurrent.stride(), alive, hidden_, width_);
      for (Index r = 0, row = packing_.firsts[s]; r < alive; ++r, ++row) {
        cell_.step(projections()[source(row)], recurrent[r], bias[0], before(c_, row), c_[row], h_[row], gates_[row]);
        pack_row<P>(h_[row], hidden_, states[r]);
        std::copy_n(h_[row], hidden_, out + packing_.places[row] * stride);
      }
    }
  }

  // Turns the gates into the gradients of their sums. `upstream` is laid out as the states were.
  void recur_back(const float* upstream, Index stride, float* bias_gradient) {
    const auto weights = pack_right<P>(width_, hidden_, cell_.rows_of(cell_.hidden_weights, hidden_));
    Matrix<float> bias(1, width_, 0), dh(packing_.alive(0), hidden_, 0), dc(packing_.alive(0), hidden_, 0);
    Matrix<float> packed(packing_.alive(0), cells<P>(width_));
    if (is_shared()) std::fill(shared_[0], shared_[sources_], 0.0f);
    for (Index s = packing_.steps() - 1; s >= 0; --s) {
      const Index first = packing_.firsts[s], alive = packing_.alive(s);
      for (Index r = 0, row = first; r < alive; ++r, ++row) {
        const float* above = upstream + packing_.places[row] * stride;
        for (Index j = 0; j < hidden_; j += kWidth) store(dh[r] + j, load(dh[r] + j) + load_or_zero(above, j, hidden_));
        cell_.step_back(dh[r], h_[row], before(c_, row), c_[row], dc[r], gates_[row]);
        for (Index j = 0; j < width_; j += kWidth) store(bias[0] + j, load(bias[0] + j) + load(gates_[row] + j));
        if (is_shared()) add_to(shared_[source(row)], gates_[row], width_);
        pack_row<P>(gates_[row], width_, packed[r]);
      }
      if (s) multiply_packed<P>(packed[0], packed.stride(), weights, dh[0], dh.stride(), alive, width_, hidden_);
    }
    for (Index g = 0; g < cell_.gates; ++g) std::copy_n(bias[0] + g * cell_.padded(), hidden_, bias_gradient + g * hidden_);

    input_weights_ = pack_right<P>(width_, learnt(), cell_.rows_of(cell_.input_weights + inputs_.fixed, cell_.inputs));
    input_gradients_ = Matrix<float>(sources_, learnt());
    packed_inputs_ = pack_right<P>(sources_, cell_.inputs, [&](Index i) { return input(i); });
    packed_states_ = pack_right<P>(tokens_, hidden_, [&](Index row) { return before(h_, row); });
  }

  void input_gradient(Index block) {
    const Index first = block * kRows, count = std::min(kRows, sources_ - first);
    const auto sums = pack_left<P>(count, width_, [&](Index i) { return projections()[first + i]; });
    multiply_packed<P>(sums[0], sums.stride(), input_weights_, input_gradients_[first], input_gradients_.stride(), count, width_, learnt());
  }

  // The gradients of one gate's weights: its sums' gradients, transposed, times what they read.
  void weight_gradient(Index gate, const CellGradients& out) const {
    auto pack = [&](const Matrix<float>& sums, Index rows) {
      return pack_right<P>(rows, hidden_, [&](Index row) { return sums[row] + gate * cell_.padded(); });
    };
    auto gradient = [&](const Matrix<float>& sums, Index rows, const Matrix<float>& right, Index columns, float* weights) {
      Matrix<float> product(hidden_, columns);
      multiply_deep<P>({sums[0], 1, sums.stride(), right[0], right.stride(), product[0], product.stride(), cells<P>(rows)}, hidden_, columns);
      for (Index i = 0; i < hidden_; ++i) std::copy_n(product[i], columns, weights + (gate * hidden_ + i) * columns);
    };
    Matrix<float> sums = pack(gates_, tokens_);
    gradient(sums, tokens_, packed_states_, hidden_, out.hidden_weights);
    if (is_shared()) sums = pack(shared_, sources_);
    gradient(sums, sources_, packed_inputs_, cell_.inputs, out.input_weights);
  }

  // Adds to [the inputs' rows, their columns that are not fixed], which the other direction shares.
  void add_input_gradients(float* out) const {
    for (Index i = 0; i < sources_; ++i) add_to(out + place(i) * learnt(), input_gradients_[i], learnt());
  }

 private:
  // A source is an input that is projected: a shared one, or else a packed row's own.
  bool is_shared() const { return inputs_.of_token; }
  Index source(Index row) const { return is_shared() ? inputs_.of_token[packing_.places[row]] : row; }
  Index place(Index source) const { return is_shared() ? source : packing_.places[source]; }
  const float* input(Index source) const { return inputs_.values + place(source) * cell_.inputs; }
  // Each source's share of the gates, and later the gradient of that.
  Matrix<float>& projections() { return is_shared() ? shared_ : gates_; }

  Index learnt() const { return cell_.inputs - inputs_.fixed; }
  const float* before(const Matrix<float>& states, Index row) const {
    return packing_.earlier[row] < 0 ? zeros_[0] : states[packing_.earlier[row]];
  }

  Cell cell_;
  EncoderInputs inputs_;
  Packing packing_;
  Index tokens_, sources_, width_, hidden_;
  Matrix<float> zeros_, gates_, shared_, h_, c_, input_weights_, packed_inputs_, packed_states_, input_gradients_;
};

class EncoderPass {
 public:
  virtual ~EncoderPass() = default;
  // states: [rows, 2 * hidden]. Rows that are in no sentence are left as they are.
  virtual void forward(float* states, int threads) = 0;
  // It adds to `inputs`, and overwrites what forward() kept.
  virtual void backward(const float* upstream, float* inputs, const CellGradients (&weights)[2], int threads) = 0;
};

// Two threads take a direction each, whose data then stays in one core's cache. More share each stage.
// The sums are the same either way.
template <class P>
class BothDirections : public EncoderPass {
 public:
  BothDirections(const Cell (&cells)[2], const EncoderInputs& inputs, const int64_t* starts, const int64_t* lengths, Index batch)
      : passes_{{cells[0], inputs, Packing(starts, lengths, batch, false)}, {cells[1], inputs, Packing(starts, lengths, batch, true)}},
        gates_(cells[0].gates), hidden_(cells[0].hidden) {}

  void forward(float* states, int threads) override {
    run({{1, [&](Index d, Index) { passes_[d].begin(); }},
         {passes_[0].blocks(), [&](Index d, Index block) { passes_[d].project(block); }},
         {1, [&](Index d, Index) { passes_[d].recur(states + d * hidden_, 2 * hidden_); }}},
        threads);
  }

  void backward(const float* upstream, float* inputs, const CellGradients (&weights)[2], int threads) override {
    run({{1, [&](Index d, Index) { passes_[d].recur_back(upstream + d * hidden_, 2 * hidden_, weights[d].bias); }},
         {gates_ + passes_[0].blocks(),
          [&](Index d, Index i) { i < gates_ ? passes_[d].weight_gradient(i, weights[d]) : passes_[d].input_gradient(i - gates_); }}},
        threads);
    for (const auto& pass : passes_) pass.add_input_gradients(inputs);
  }

 private:
  struct Stage {
    Index tasks;  // in each direction
    std::function<void(Index, Index)> task;
  };

  static void run(std::initializer_list<Stage> stages, int threads) {
    if (threads > 2) {
      for (const Stage& stage : stages) parallel_for(2 * stage.tasks, threads, [&](Index i) { stage.task(i % 2, i / 2); });
      return;
    }
    parallel_for(2, threads, [&](Index d) {
      for (const Stage& stage : stages)
        for (Index i = 0; i < stage.tasks; ++i) stage.task(d, i);
    });
  }

  DirectionPass<P> passes_[2];
  Index gates_, hidden_;
};

}  // namespace chaintag
