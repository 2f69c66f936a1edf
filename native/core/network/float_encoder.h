// The encoder for tagging, with products in float32 or bfloat16.
#pragma once

#include "network/encoder.h"

namespace chaintag {

template <class P>
class FloatEncoder : public Encoder {
 public:
  // head: [outputs, 2 * hidden].
  FloatEncoder(const Cell (&both)[2], const float* head, Index outputs) : cell_(both[0]), outputs_(outputs) {
    const Index hidden = cell_.hidden, inputs = cell_.inputs;
    for (int d : {0, 1}) {
      input_weights_[d] = pack_transposed<P>(cell_.width(), inputs, cell_.rows_of(both[d].input_weights, inputs));
      hidden_weights_[d] = pack_transposed<P>(cell_.width(), hidden, cell_.rows_of(both[d].hidden_weights, hidden));
      head_weights_[d] = pack_transposed<P>(outputs, hidden, [&](Index i) { return head + (2 * i + d) * hidden; });
      bias_[d] = both[d].padded_bias();
    }
  }

  // The extra cache line keeps the rows from falling in the same few cache sets.
  Index projection_size() const override { return 2 * cell_.width() + 16; }
  Index group_size() const override { return 32; }

  void project(const Matrix<float>& inputs, Index count, float* projections) const override {
    const auto packed = pack_left<P>(count, cell_.inputs, [&](Index i) { return inputs[i]; });
    for (int d : {0, 1})
      multiply_packed<P>(packed[0], packed.stride(), input_weights_[d], projections + d * cell_.width(), projection_size(),
                         count, cell_.inputs, cell_.width());
  }

  void score(const EncoderSentence* sentences, Index count) const override {
    for (int d : {0, 1}) recur(sentences, count, d);
  }

 private:
  // One direction. The second adds its scores to the first's.
  void recur(const EncoderSentence* sentences, Index count, int d) const {
    const Index hidden = cell_.hidden, width = cell_.width();
    Matrix<float> states(count, cells<P>(hidden)), recurrent(count, width, 0), c(count, hidden, 0), h(1, hidden), out(count, outputs_);
    for (Index s = 0, alive = count; s < sentences[0].length; ++s) {
      while (sentences[alive - 1].length <= s) --alive;
      auto projection = [&](Index r) { return sentences[r].projections[sentences[r].token(d, s)] + d * width; };
      if (s) multiply_packed<P>(states[0], states.stride(), hidden_weights_[d], recurrent[0], recurrent.stride(), alive, hidden, width);
      for (Index r = 0; r < alive; ++r) {
        if (r + 1 < alive) prefetch(projection(r + 1), width);
        cell_.step(projection(r), recurrent[r], bias_[d][0], c[r], c[r], h[0], nullptr);
        pack_row<P>(h[0], hidden, states[r]);
      }
      multiply_packed<P>(states[0], states.stride(), head_weights_[d], out[0], out.stride(), alive, hidden, outputs_);
      for (Index r = 0; r < alive; ++r) {
        float* to = sentences[r].scores + sentences[r].token(d, s) * outputs_;
        for (Index j = 0; j < outputs_; j += kWidth)
          store_first(to + j, outputs_ - j, load(out[r] + j) + load_or_zero(d ? to : nullptr, j, outputs_));
      }
    }
  }

  Cell cell_;  // for its sizes
  Index outputs_;
  Matrix<float> input_weights_[2], hidden_weights_[2], head_weights_[2], bias_[2];
};

}  // namespace chaintag
