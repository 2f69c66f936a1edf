// One direction of a recurrent encoder over a batch: forward, then backward through time.
//
// Tokens are packed step by step, the longest sentence first, so each step's recurrence is one matrix
// product with no padding in it. The inputs' share of the gates, and every weight's gradient, are one
// product over all tokens.
#pragma once

#include <numeric>
#include <vector>

#include "network/cell.h"

namespace chaintag {

// The order of a batch's tokens, step by step.
class Packing {
 public:
  Packing(const int64_t* lengths, Index batch, Index time, bool leftward) {
    std::vector<Index> order(batch);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return lengths[a] > lengths[b]; });
    for (Index s = 0; batch > 0 && s < lengths[order[0]]; ++s) {
      for (Index r = 0; r < batch && s < lengths[order[r]]; ++r) {
        places.push_back(order[r] * time + (leftward ? lengths[order[r]] - 1 - s : s));
        earlier.push_back(s ? firsts[s - 1] + r : -1);
      }
      firsts.push_back(places.size());
    }
  }
  Index tokens() const { return places.size(); }
  Index steps() const { return firsts.size() - 1; }
  Index alive(Index s) const { return s < steps() ? firsts[s + 1] - firsts[s] : 0; }

  std::vector<Index> firsts{0};  // each step's first packed row
  std::vector<Index> places;     // each packed row's place in [batch * time]
  std::vector<Index> earlier;    // the packed row of the step before, or -1
};

struct CellGradients {
  float *input_weights, *hidden_weights, *bias;
};

class DirectionPass {
 public:
  // inputs: [batch * time, cell.inputs].
  DirectionPass(const Cell& cell, const float* inputs, Packing packing)
      : cell_(cell), inputs_(inputs), packing_(std::move(packing)), tokens_(packing_.tokens()), zeros_(1, cell.width(), 0) {}

  // Writes each token's state to out + place * stride.
  template <class P>
  void forward(float* out, Index stride) {
    const Index width = cell_.width(), hidden = cell_.hidden;
    gates_ = Matrix<float>(tokens_, width), h_ = Matrix<float>(tokens_, hidden), c_ = Matrix<float>(tokens_, hidden);
    {
      const auto inputs = pack_left<P>(tokens_, cell_.inputs, [&](Index row) { return input(row); });
      const auto weights = pack_transposed<P>(width, cell_.inputs, cell_.rows_of(cell_.input_weights, cell_.inputs));
      multiply_packed<P>(inputs[0], inputs.stride(), weights, gates_[0], gates_.stride(), tokens_, cell_.inputs, width);
    }
    const auto weights = pack_transposed<P>(width, hidden, cell_.rows_of(cell_.hidden_weights, hidden));
    const auto bias = cell_.padded_bias();
    Matrix<float> states(packing_.alive(0), cells<P>(hidden)), recurrent(packing_.alive(0), width, 0);
    for (Index s = 0; s < packing_.steps(); ++s) {
      const Index alive = packing_.alive(s);
      if (s) multiply_packed<P>(states[0], states.stride(), weights, recurrent[0], recurrent.stride(), alive, hidden, width);
      for (Index r = 0, row = packing_.firsts[s]; r < alive; ++r, ++row) {
        cell_.step(gates_[row], recurrent[r], bias[0], before(c_, row), c_[row], h_[row], gates_[row]);
        pack_row<P>(h_[row], hidden, states[r]);
        std::copy_n(h_[row], hidden, out + packing_.places[row] * stride);
      }
    }
  }

  // Writes the gradients, overwriting what forward() kept. `upstream` is laid out as its output was.
  template <class P>
  void backward(const float* upstream, Index stride, const CellGradients& out) {
    const Index width = cell_.width(), hidden = cell_.hidden;
    const auto weights = pack_right<P>(width, hidden, cell_.rows_of(cell_.hidden_weights, hidden));
    Matrix<float> sums(tokens_, cells<P>(width)), bias(1, width, 0);
    Matrix<float> dh(packing_.alive(0), hidden, 0), dc(packing_.alive(0), hidden, 0);
    for (Index s = packing_.steps() - 1; s >= 0; --s) {
      const Index first = packing_.firsts[s], alive = packing_.alive(s);
      for (Index r = 0, row = first; r < alive; ++r, ++row) {
        const float* above = upstream + packing_.places[row] * stride;
        for (Index j = 0; j < hidden; j += kWidth) store(dh[r] + j, load(dh[r] + j) + load_or_zero(above, j, hidden));
        cell_.step_back(dh[r], h_[row], before(c_, row), c_[row], dc[r], gates_[row]);
        for (Index j = 0; j < width; j += kWidth) store(bias[0] + j, load(bias[0] + j) + load(gates_[row] + j));
        pack_row<P>(gates_[row], width, sums[row]);
      }
      if (s) multiply_packed<P>(sums[first], sums.stride(), weights, dh[0], dh.stride(), alive, width, hidden);
    }
    for (Index g = 0; g < cell_.gates; ++g) std::copy_n(bias[0] + g * cell_.padded(), hidden, out.bias + g * hidden);

    const auto input_weights = pack_right<P>(width, cell_.inputs, cell_.rows_of(cell_.input_weights, cell_.inputs));
    input_gradients_ = Matrix<float>(tokens_, cell_.inputs);
    multiply_packed<P>(sums[0], sums.stride(), input_weights, input_gradients_[0], input_gradients_.stride(), tokens_,
                       width, cell_.inputs);
    const auto by_token = pack_right<P>(tokens_, width, [&](Index row) { return gates_[row]; });
    weight_gradient<P>(by_token, cell_.inputs, [&](Index row) { return input(row); }, out.input_weights);
    weight_gradient<P>(by_token, hidden, [&](Index row) { return before(h_, row); }, out.hidden_weights);
  }

  // Adds to [batch * time, cell.inputs], which the other direction shares.
  void add_input_gradients(float* out) const {
    for (Index row = 0; row < tokens_; ++row) {
      float* to = out + packing_.places[row] * cell_.inputs;
      for (Index j = 0; j < cell_.inputs; ++j) to[j] += input_gradients_[row][j];
    }
  }

 private:
  const float* input(Index row) const { return inputs_ + packing_.places[row] * cell_.inputs; }

  const float* before(const Matrix<float>& states, Index row) const {
    return packing_.earlier[row] < 0 ? zeros_[0] : states[packing_.earlier[row]];
  }

  // out = sums' * rows, over all tokens, a gate at a time.
  template <class P, class Row>
  void weight_gradient(const Matrix<float>& sums, Index columns, const Row& row, float* out) const {
    const auto right = pack_right<P>(tokens_, columns, row);
    Matrix<float> product(cell_.hidden, columns);
    for (Index g = 0; g < cell_.gates; ++g) {
      multiply_deep<P>({sums[0] + g * cell_.padded(), 1, sums.stride(), right[0], right.stride(), product[0],
                        product.stride(), cells<P>(tokens_)},
                       cell_.hidden, columns);
      for (Index i = 0; i < cell_.hidden; ++i) std::copy_n(product[i], columns, out + (g * cell_.hidden + i) * columns);
    }
  }

  Cell cell_;
  const float* inputs_;
  Packing packing_;
  Index tokens_;
  Matrix<float> zeros_, gates_, h_, c_, input_gradients_;
};

}  // namespace chaintag
