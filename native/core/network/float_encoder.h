// The encoder for tagging, with products in float32 or bfloat16.
#pragma once

#include "network/encoder.h"

namespace chaintag {

template <class P>
class FloatEncoder final : public Encoder {
 public:
  // head: [outputs, 2 * hidden].
  FloatEncoder(const Layers& layers, const float* head, Index outputs)
      : cell_(layers[0][0]), outputs_(outputs),
        head_weights_(pack_transposed<P>(outputs, 2 * cell_.hidden, [&](Index i) { return head + 2 * i * cell_.hidden; })) {
    for (const auto& layer : layers)
      for (const Cell& cell : layer)
        directions_.push_back({pack_transposed<P>(cell.width(), cell.inputs, cell.rows_of(cell.input_weights, cell.inputs)),
                               pack_transposed<P>(cell.width(), cell.hidden, cell.rows_of(cell.hidden_weights, cell.hidden)),
                               cell.padded_bias()});
  }

  // The extra cache line keeps the rows from falling in the same few cache sets.
  Index projection_size() const override { return 2 * cell_.width() + 16; }
  Index state_size() const override { return round_up(cells<P>(2 * cell_.hidden), kWidth); }
  Index group_size() const override { return 32; }

  void project(const Matrix<float>& inputs, Index count, float* projections) const override {
    const auto packed = pack_left<P>(count, cell_.inputs, [&](Index i) { return inputs[i]; });
    for (int d : {0, 1})
      multiply_packed<P>(packed[0], packed.stride(), directions_[d].input_weights, projections + d * cell_.width(), projection_size(),
                         count, cell_.inputs, cell_.width());
  }

  void encode(const EncoderSentence* sentences, Index count) const override {
    std::vector<Index> firsts{0};
    for (Index r = 0; r < count; ++r) firsts.push_back(firsts[r] + sentences[r].length);
    Matrix<float> sums(firsts[count], 2 * cell_.hidden, 0);
    for (size_t layer = 0; 2 * layer < directions_.size(); ++layer) {
      for (int d : {0, 1}) recur(sentences, count, layer, d, firsts.data(), sums);
      for (Index r = 0; r < count; ++r)
        for (Index t = 0; t < sentences[r].length; ++t) pack_row<P>(sums[firsts[r] + t], 2 * cell_.hidden, sentences[r].states + t * state_size());
    }
  }

  void multiply_head(const float* states, Index count, float* products, Index stride) const override {
    multiply_packed<P>(states, state_size(), head_weights_, products, stride, count, 2 * cell_.hidden, outputs_);
  }

 private:
  struct Direction {
    Matrix<float> input_weights, hidden_weights, bias;
  };

  // One direction of one layer, which adds to its half of `sums`. The sentences' states are those of the earlier layers.
  void recur(const EncoderSentence* sentences, Index count, size_t layer, int d, const Index* firsts, Matrix<float>& sums) const {
    const Direction& weights = directions_[2 * layer + d];
    const Index hidden = cell_.hidden, width = cell_.width(), depth = cells<P>(2 * hidden);
    Matrix<float> before(count, cells<P>(hidden)), recurrent(count, width, 0), c(count, hidden, 0), h(1, hidden);
    Matrix<float> inputs(count, depth), projected(count, width);
    for (Index s = 0, alive = count; s < sentences[0].length; ++s) {
      while (sentences[alive - 1].length <= s) --alive;
      auto token = [&](Index r) { return sentences[r].token(d, s); };
      auto projection = [&](Index r) { return layer ? projected[r] : sentences[r].projections[token(r)] + d * width; };
      if (layer) {
        for (Index r = 0; r < alive; ++r) std::copy_n(sentences[r].states + token(r) * state_size(), depth, inputs[r]);
        multiply_packed<P>(inputs[0], inputs.stride(), weights.input_weights, projected[0], projected.stride(), alive, 2 * hidden, width);
      }
      if (s) multiply_packed<P>(before[0], before.stride(), weights.hidden_weights, recurrent[0], recurrent.stride(), alive, hidden, width);
      for (Index r = 0; r < alive; ++r) {
        if (r + 1 < alive) prefetch(projection(r + 1), width);
        cell_.step(projection(r), recurrent[r], weights.bias[0], c[r], c[r], h[0], nullptr);
        pack_row<P>(h[0], hidden, before[r]);
        add_to(sums[firsts[r] + token(r)] + d * hidden, h[0], hidden);
      }
    }
  }

  Cell cell_;  // the first, for its sizes
  Index outputs_;
  Matrix<float> head_weights_;
  std::vector<Direction> directions_;  // two for each layer
};

}  // namespace chaintag
