// The encoder for tagging, with products of 8-bit integers.
//
// A state lies between -1 and 1, so it has a fixed step. A word's input is scaled by its own largest
// value. Every gate is a tanh, since sigmoid(z) = (1 + tanh(z / 2)) / 2, and the halving is in the weights.
// The sum of n layers' states is kept as their mean, and the n is in the weights that read it.
#pragma once

#include "network/encoder.h"
#include "network/int8.h"

namespace chaintag::int8 {

// tanh(x / Unit) to within 0.0007, which is far below the rounding of a state. It reaches 1 at 4.
template <Index Unit = 1>
CHAINTAG_INLINE Floats quick_tanh(Floats x) {
  constexpr float unit = Unit;
  x = clamped(x, 4 * unit);
  const Floats square = x * x;
  return x * (square + 12.83924f * unit * unit) / ((square * (0.0739244f / unit) + 5.222811f * unit) * square + 12.867342f * unit * unit * unit);
}

class Encoder final : public chaintag::Encoder {
 public:
  // head: [outputs, 2 * hidden].
  Encoder(const Layers& layers, const float* head, Index outputs)
      : gates_(layers[0][0].gates), hidden_(layers[0][0].hidden), inputs_(layers[0][0].inputs), outputs_(outputs), depth_(layers.size()),
        units_(round_up(hidden_, kBlock)), width_(round_up(gates_ * units_, Weights::kPanel * kWidth)),
        bias_(1, 2 * width_, 0), later_biases_(2 * depth_, width_ / 2) {
    input_weights_ = Weights(2 * width_, inputs_, [&](Index j, float* values) {
      copy_gate(layers[0][j / width_].input_weights, inputs_, j % width_, kProjectionSteps, values);
    });
    for (Index layer = 0; layer < depth_; ++layer)
      for (int d : {0, 1}) add_direction(layers[layer][d], layer, d);
    head_weights_ = Weights(outputs, 2 * units_, [&](Index j, float* values) {
      for (Index k = 0; k < 2 * hidden_; ++k) values[place_of_state(k)] = head[2 * j * hidden_ + k] * float(depth_) / kLargest;
    });
  }

  // A projection has 16 bits for each gate. A cell holds those of one lane in two neighbouring vectors.
  Index projection_size() const override { return width_; }
  Index state_size() const override { return 2 * units_ / 4; }
  Index group_size() const override { return kRows; }

  void project(const Matrix<float>& inputs, Index count, float* projections) const override {
    const Index depth = input_weights_.depth(), vectors = 2 * width_ / kWidth;
    const auto bytes = allocate<uint8_t>(kRows * depth);
    const auto sums = allocate<Ints>(kRows * vectors);
    for (Index first = 0; first < count; first += kRows) {
      const Index rows = std::min(kRows, count - first);
      float steps[kRows];
      prefetch(projections + first * width_, rows * width_);
      for (Index r = 0; r < rows; ++r) steps[r] = quantise(inputs[first + r], &bytes[r * depth]);
      input_weights_.multiply(bytes.get(), depth, rows, sums.get());
      for (Index r = 0; r < rows; ++r) {
        auto gate = [&, step = steps[r]](Index v) {
          const Floats sum = to_floats(sums[r * vectors + v]) * load(input_weights_.scales() + v * kWidth);
          return sum * step + load(bias_[0] + v * kWidth);
        };
        for (Index v = 0; v < vectors; v += 2)
          store(projections + (first + r) * width_ + v / 2 * kWidth, paired(gate(v), gate(v + 1)));
      }
    }
  }

  void encode(const EncoderSentence* sentences, Index count) const override {
    Index firsts[kRows + 1] = {};  // in bytes
    for (Index r = 0; r < count; ++r) firsts[r + 1] = firsts[r] + sentences[r].length * 2 * units_;
    const auto later = allocate<uint8_t>(depth_ > 1 ? firsts[count] : 0);
    const auto sums = allocate<Ints>(count * width_ / kWidth);
    for (Index layer = 0; layer < depth_; ++layer) {
      uint8_t* own[kRows];
      for (Index r = 0; r < count; ++r) own[r] = layer ? &later[firsts[r]] : bytes_of(sentences[r]);
      for (int d : {0, 1}) recur(sentences, count, layer, d, own, sums.get());
      for (Index r = 0; layer && r < count; ++r) take_into_mean(own[r], firsts[r + 1] - firsts[r], layer + 1, bytes_of(sentences[r]));
    }
  }

  void multiply_head(const float* states, Index count, float* products, Index stride) const override {
    const Index vectors = head_weights_.outputs() / kWidth, outputs = outputs_;
    const auto sums = allocate<Ints>(kRows * vectors);
    const float* scales = head_weights_.scales();
    for (Index first = 0; first < count; first += kRows) {
      const Index rows = std::min(kRows, count - first);
      head_weights_.multiply(reinterpret_cast<const uint8_t*>(states + first * state_size()), 2 * units_, rows, sums.get());
      for (Index r = 0; r < rows; ++r, products += stride)
        for (Index j = 0; j < outputs; j += kWidth) store(products + j, to_floats(sums[r * vectors + j / kWidth]) * load(scales + j));
    }
  }

 private:
  static constexpr Index kRows = 8;               // their gates' sums fill half of the first-level cache
  static constexpr float kProjectionSteps = 1024;  // in one unit of a tanh's argument
  static constexpr Index kGateUnit = 1024 << 16;   // the same, when a projection is the upper half of 32 bits

  // Two vectors of gates, counted in steps, as one vector of a projection.
  static CHAINTAG_INLINE Floats paired(Floats even, Floats odd) {
    auto whole = [](Floats x) { return rounded(clamped(x, 32767)); };
    return (Floats)((whole(even) & 0xFFFF) | whole(odd) << 16);
  }

  // Where one of both directions' units is in a padded row of states.
  Index place_of_state(Index unit) const { return unit / hidden_ * units_ + unit % hidden_; }

  // After the first layer, one product reads a direction's last state and then the token's states so far.
  void add_direction(const Cell& cell, Index layer, int d) {
    std::vector<float> of_inputs(2 * hidden_), bias(width_);
    step_weights_.emplace_back(width_, (layer ? 3 : 1) * units_, [&](Index j, float* values) {
      copy_gate(cell.hidden_weights, hidden_, j, float(kGateUnit) / kLargest, values);
      if (layer == 0) return;
      std::fill(of_inputs.begin(), of_inputs.end(), 0.0f);
      copy_gate(cell.input_weights, 2 * hidden_, j, float(layer) * kGateUnit / kLargest, of_inputs.data());
      for (Index k = 0; k < 2 * hidden_; ++k) values[units_ + place_of_state(k)] = of_inputs[k];
    });
    for (Index j = 0; j < width_; ++j) copy_gate(cell.bias, 1, j, kProjectionSteps, layer ? &bias[j] : bias_[0] + d * width_ + j);
    for (Index j = 0; j < width_; j += 2 * kWidth) store(later_biases_[2 * layer + d] + j / 2, paired(load(&bias[j]), load(&bias[j + kWidth])));
  }

  // Turns the mean of the states of `layers` - 1 layers into that of one more.
  static void take_into_mean(const uint8_t* own, Index size, Index layers, uint8_t* mean) {
    const float share = 1.0f / float(layers);
    for (Index j = 0; j < size; j += kVectorBytes) {
      Cells before, added, after{};
      std::memcpy(&before, mean + j, sizeof before), std::memcpy(&added, own + j, sizeof added);
#pragma GCC unroll 4
      for (int shift = 0; shift < 32; shift += 8) {
        auto value = [=](Cells bytes) { return to_floats((Ints)((bytes >> shift ^ kOffset) << 24) >> 24); };
        after |= (rounded(value(before) + (value(added) - value(before)) * share, kOffset) & 0xFF) << shift;
      }
      std::memcpy(mean + j, &after, sizeof after);
    }
  }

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

  static uint8_t* bytes_of(const EncoderSentence& sentence) { return reinterpret_cast<uint8_t*>(sentence.states); }

  // A whole number of blocks, which is too few for a call to pay.
  static CHAINTAG_INLINE void copy_states(const uint8_t* from, Index count, uint8_t* to) {
    for (Index j = 0; j < count; j += kBlock) std::memcpy(to + j, from + j, kBlock);
  }

  // One direction of one layer, which fills its half of each token's row of `own`. The sentences' states are the earlier layers' mean.
  void recur(const EncoderSentence* sentences, Index count, Index layer, int d, uint8_t* const* own, Ints* sums) const {
    const Weights& weights = step_weights_[2 * layer + d];
    const Index vectors = width_ / kWidth, stride = weights.depth();
    const auto h = allocate<uint8_t>(count * stride);
    Matrix<float> c(count, units_, 0), gates(1, width_);
    std::fill_n(h.get(), count * stride, kOffset);
    std::fill_n(sums, count * vectors, Ints{});
    auto projection = [&](Index r, Index s) {
      return layer ? later_biases_[2 * layer + d] : sentences[r].projections[sentences[r].token(d, s)] + d * width_ / 2;
    };
    for (Index s = 0, alive = count; s < sentences[0].length; ++s) {
      while (sentences[alive - 1].length <= s) --alive;
      auto row = [&](Index r) { return sentences[r].token(d, s) * 2 * units_; };
      for (Index r = 0; layer && r < alive; ++r) copy_states(bytes_of(sentences[r]) + row(r), 2 * units_, &h[r * stride + units_]);
      if (s || layer) weights.multiply(h.get(), stride, alive, sums);
      for (Index r = 0; r < alive; ++r) {
        const float* next = projection(r, std::min(s + 1, sentences[r].length - 1));
        step(sums + r * vectors, weights.scales(), projection(r, s), next, gates[0], c[r], &h[r * stride]);
      }
      for (Index r = 0; r < alive; ++r) copy_states(&h[r * stride], units_, own[r] + row(r) + d * units_);
    }
  }

  //   c = f * c + i * g,  h = o * tanh(c).  On the way it fetches the `next` projection.
  // It has several loops, since the processor could not overlap the long iterations of one.
  CHAINTAG_INLINE void step(const Ints* sums, const float* scales, const float* projection, const float* next, float* gates, float* c,
                            uint8_t* h) const {
    const Index units = units_;
    for (Index j = 0, width = width_; j < width; j += 2 * kWidth, sums += 2, projection += kWidth, next += kWidth) {
      __builtin_prefetch(next);
      // An odd vector is in the upper halves. The lower ones add less than a step to it.
      const Cells pairs = (Cells)load(projection);
      for (Index v : {0, 1}) {
        // The product is rounded before the sum, as it is on a processor that cannot fuse the two.
        const Floats from_states = in_register(to_floats(sums[v]) * load(scales + j + v * kWidth));
        store(gates + j + v * kWidth, quick_tanh<kGateUnit>(from_states + to_floats((Ints)(v ? pairs : pairs << 16))));
      }
    }
    if (gates_ == 1) {
      for (Index j = 0; j < units; j += kWidth) store_inputs(h + j, load(gates + j) * float(kLargest));
      return;
    }
    for (Index j = 0; j < units; j += kWidth) {
      const float* own = gates + 4 * j;
      const Floats i = load(own), f = load(own + kWidth), g = load(own + 2 * kWidth), before = load(c + j);
      store(c + j, 0.5f * ((f * before + before) + (i * g + g)));
    }
    for (Index j = 0; j < units; j += kWidth)
      store_inputs(h + j, (load(gates + 4 * j + 3 * kWidth) * (kLargest / 2.0f) + kLargest / 2.0f) * quick_tanh(load(c + j)));
  }

  Index gates_, hidden_, inputs_, outputs_, depth_;
  Index units_, width_;  // one direction's units and gates, with their padding
  Matrix<float> bias_, later_biases_;  // a later layer's bias stands in for a word's projection
  Weights input_weights_, head_weights_;
  std::vector<Weights> step_weights_;  // two for each layer
};

}  // namespace chaintag::int8
