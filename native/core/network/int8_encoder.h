// The encoder for tagging, with products of 8-bit integers.
//
// A state lies between -1 and 1, so it has a fixed step. A word's input is scaled by its own largest
// value. Every gate is a tanh, since sigmoid(z) = (1 + tanh(z / 2)) / 2, and the halving is in the weights.
#pragma once

#include "network/encoder.h"
#include "network/int8.h"

namespace chaintag::int8 {

// tanh to within 0.0007, which is far below the rounding of a state. It reaches 1 at 4.
CHAINTAG_INLINE Floats quick_tanh(Floats x) {
  x = smaller(larger(x, splat(-4.0f)), splat(4.0f));
  const Floats square = x * x;
  return x * (square + 12.83924f) / ((square * 0.0739244f + 5.222811f) * square + 12.867342f);
}

class Encoder : public chaintag::Encoder {
 public:
  // head: [outputs, 2 * hidden].
  Encoder(const Cell (&both)[2], const float* head, Index outputs)
      : gates_(both[0].gates), hidden_(both[0].hidden), inputs_(both[0].inputs), outputs_(outputs),
        state_size_(round_up(hidden_, kBlock)), width_(round_up(gates_ * state_size_, Weights::kPanel * kWidth)),
        bias_(1, 2 * width_, 0) {
    input_weights_ = Weights(2 * width_, inputs_, [&](Index j, float* values) {
      copy_gate(both[j / width_].input_weights, inputs_, j % width_, kProjectionSteps, values);
    });
    for (int d : {0, 1}) {
      hidden_weights_[d] = Weights(width_, hidden_, [&](Index j, float* values) {
        copy_gate(both[d].hidden_weights, hidden_, j, 1.0f / kLargest, values);
      });
      for (Index j = 0; j < width_; ++j) copy_gate(both[d].bias, 1, j, kProjectionSteps, bias_[0] + d * width_ + j);
    }
    head_weights_ = Weights(outputs, 2 * state_size_, [&](Index j, float* values) {
      for (Index k = 0; k < 2 * hidden_; ++k) values[k / hidden_ * state_size_ + k % hidden_] = head[2 * j * hidden_ + k] / kLargest;
    });
  }

  // A projection has 16 bits for each gate. A cell holds those of one lane in two neighbouring vectors.
  Index projection_size() const override { return width_; }
  Index group_size() const override { return kRows; }

  void project(const Matrix<float>& inputs, Index count, float* projections) const override {
    const Index depth = input_weights_.depth(), vectors = 2 * width_ / kWidth;
    const auto bytes = allocate<uint8_t>(kRows * depth);
    const auto sums = allocate<Ints>(kRows * vectors);
    for (Index first = 0; first < count; first += kRows) {
      const Index rows = std::min(kRows, count - first);
      float steps[kRows];
      for (Index r = 0; r < rows; ++r) steps[r] = quantise(inputs[first + r], &bytes[r * depth]);
      input_weights_.multiply(bytes.get(), depth, rows, sums.get());
      for (Index r = 0; r < rows; ++r) {
        auto gate = [&, step = steps[r]](Index v) {
          const Floats sum = to_floats(sums[r * vectors + v]) * load(input_weights_.scales() + v * kWidth);
          return rounded(smaller(larger(sum * step + load(bias_[0] + v * kWidth), splat(-32767.0f)), splat(32767.0f)));
        };
        for (Index v = 0; v < vectors; v += 2)
          store(projections + (first + r) * width_ + v / 2 * kWidth, (Floats)((gate(v) & 0xFFFF) | gate(v + 1) << 16));
      }
    }
  }

  void score(const EncoderSentence* sentences, Index count) const override {
    Index firsts[kRows + 1] = {};
    for (Index r = 0; r < count; ++r) firsts[r + 1] = firsts[r] + sentences[r].length;
    const auto states = allocate<uint8_t>(firsts[count] * 2 * state_size_);
    const auto sums = allocate<Ints>(kRows * std::max(width_, head_weights_.outputs()) / kWidth);
    for (int d : {0, 1}) recur(sentences, count, d, firsts, states.get(), sums.get());
    for (Index first = 0, r = 0; first < firsts[count]; first += kRows) {
      const Index rows = std::min(kRows, firsts[count] - first);
      head_weights_.multiply(&states[first * 2 * state_size_], 2 * state_size_, rows, sums.get());
      for (Index i = 0; i < rows; ++i) {
        if (first + i == firsts[r + 1]) ++r;
        float* to = sentences[r].scores + (first + i - firsts[r]) * outputs_;
        const Ints* from = &sums[i * head_weights_.outputs() / kWidth];
        for (Index j = 0; j < outputs_; j += kWidth)
          store_first(to + j, outputs_ - j, to_floats(*from++) * load(head_weights_.scales() + j));
      }
    }
  }

 private:
  static constexpr Index kRows = 8;               // their gates' sums fill half of the first-level cache
  static constexpr float kProjectionSteps = 1024;  // in one unit of a tanh's argument

  // Output j's row of PyTorch's weights, times a factor. The outputs go by vectors of units, and
  // within those by gate. One in the padding is left as it is.
  void copy_gate(const float* weights, Index columns, Index j, float factor, float* values) const {
    const Index gate = j / kWidth % gates_, unit = j / kWidth / gates_ * kWidth + j % kWidth;
    if (unit >= hidden_) return;
    if (gates_ == 4 && gate != 2) factor /= 2;
    for (Index k = 0; k < columns; ++k) values[k] = factor * weights[(gate * hidden_ + unit) * columns + k];
  }

  // Stores a word's input as bytes, and returns their step.
  float quantise(const float* input, uint8_t* bytes) const {
    Floats sizes = splat(1e-20f);
    for (Index j = 0; j < inputs_; j += kWidth) {
      const Floats x = load_or_zero(input, j, inputs_);
      sizes = larger(sizes, larger(x, -x));
    }
    const float step = max_of(sizes) / kLargest;
    for (Index j = 0; j < input_weights_.depth(); j += kWidth) store_inputs(bytes + j, load_or_zero(input, j, inputs_) * (1 / step));
    return step;
  }

  // One direction, which fills its half of each token's row of `states`.
  void recur(const EncoderSentence* sentences, Index count, int d, const Index* firsts, uint8_t* states, Ints* sums) const {
    const Index vectors = width_ / kWidth;
    const auto h = allocate<uint8_t>(count * state_size_);
    Matrix<float> c(count, state_size_, 0), output_gates(1, state_size_);
    std::fill_n(sums, count * vectors, Ints{});
    auto projection = [&](Index r, Index s) { return sentences[r].projections[sentences[r].token(d, s)] + d * width_ / 2; };
    for (Index s = 0, alive = count; s < sentences[0].length; ++s) {
      while (sentences[alive - 1].length <= s) --alive;
      if (s) hidden_weights_[d].multiply(h.get(), state_size_, alive, sums);
      for (Index r = 0; r < alive; ++r) {
        const float* next = projection(r, std::min(s + 1, sentences[r].length - 1));
        step(sums + r * vectors, hidden_weights_[d].scales(), projection(r, s), next, c[r], output_gates[0], &h[r * state_size_]);
        std::copy_n(&h[r * state_size_], state_size_, states + (2 * (firsts[r] + sentences[r].token(d, s)) + d) * state_size_);
      }
    }
  }

  //   c = f * c + i * g,  h = o * tanh(c).  On the way it fetches the `next` projection.
  CHAINTAG_INLINE void step(const Ints* sums, const float* scales, const float* projection, const float* next, float* c,
                            float* output_gates, uint8_t* h) const {
    const Index units = state_size_;
    auto gate = [&](Index v) {
      // An odd vector is in the upper halves. The lower ones add less than a step to it.
      const Cells pairs = (Cells)load(projection + v / 2 * kWidth);
      const Floats from_input = to_floats((Ints)(v % 2 ? pairs : pairs << 16)) * (1 / (65536 * kProjectionSteps));
      return quick_tanh(to_floats(sums[v]) * load(scales + v * kWidth) + from_input);
    };
    if (gates_ == 1) {
      for (Index v = 0; v < units / kWidth; ++v) store_inputs(h + v * kWidth, gate(v) * float(kLargest));
      return;
    }
    for (Index v = 0; v < units / kWidth; ++v) {
      prefetch(next + 2 * v * kWidth, 2 * kWidth);
      const Floats i = gate(4 * v), f = gate(4 * v + 1), g = gate(4 * v + 2), o = gate(4 * v + 3), before = load(c + v * kWidth);
      store(c + v * kWidth, 0.5f * ((f * before + before) + (i * g + g)));
      store(output_gates + v * kWidth, o * (kLargest / 2.0f) + kLargest / 2.0f);
    }
    // A separate loop: in one loop, an iteration is too long for the processor to overlap with the next.
    for (Index j = 0; j < units; j += kWidth) store_inputs(h + j, load(output_gates + j) * quick_tanh(load(c + j)));
  }

  Index gates_, hidden_, inputs_, outputs_;
  Index state_size_, width_;  // one direction's units and gates, with their padding
  Matrix<float> bias_;
  Weights input_weights_, hidden_weights_[2], head_weights_;
};

}  // namespace chaintag::int8
