// One step of a recurrent cell, and its derivative. A row of gates is [gate][padded hidden size].
#pragma once

#include "network/precision.h"

namespace chaintag {

CHAINTAG_INLINE Floats sigmoid(Floats x) { return 1 / (1 + vexp(smaller(splat(80.0f), -x))); }
CHAINTAG_INLINE Floats vtanh(Floats x) { return 2 * sigmoid(2 * x) - 1; }

// The weights of one direction, as PyTorch has them. With four gates it is an LSTM, in the order
// input, forget, candidate, output; with one, a plain tanh network.
struct Cell {
  Index gates, inputs, hidden;
  const float *input_weights, *hidden_weights, *bias;  // [gates * hidden, inputs], [.., hidden], [..]

  Index padded() const { return round_up(hidden, kWidth); }
  Index width() const { return gates * padded(); }
  // PyTorch's row for a place in a row of gates, or -1 in the padding.
  Index source(Index place) const { return place % padded() < hidden ? place / padded() * hidden + place % padded() : -1; }
  auto rows_of(const float* weights, Index columns) const {
    return [=](Index place) { return source(place) < 0 ? nullptr : weights + source(place) * columns; };
  }
  Matrix<float> padded_bias() const {
    Matrix<float> row(1, width(), 0);
    for (Index g = 0; g < gates; ++g) std::copy_n(bias + g * hidden, hidden, row[0] + g * padded());
    return row;
  }

  //   c = f * c_before + i * g,  h = o * tanh(c).  With one gate, c = h.
  // The gates are squashed sums of three rows. `kept` gets them if it is not null, and may be one of the three.
  CHAINTAG_INLINE void step(const float* from_input, const float* from_hidden, const float* from_bias,
                            const float* c_before, float* c, float* h, float* kept) const {
    const Index n = padded();
    auto sum = [&](Index j) { return load(from_input + j) + load(from_hidden + j) + load(from_bias + j); };
    if (gates == 1) {
      for (Index j = 0; j < n; j += kWidth) store(c + j, vtanh(sum(j))), store(h + j, load(c + j));
      return;
    }
    for (Index j = 0; j < n; j += kWidth) {
      const Floats i = sigmoid(sum(j)), f = sigmoid(sum(n + j)), g = vtanh(sum(2 * n + j)), o = sigmoid(sum(3 * n + j));
      store(c + j, f * load(c_before + j) + i * g);
      store(h + j, o);
      if (kept) store(kept + j, i), store(kept + n + j, f), store(kept + 2 * n + j, g), store(kept + 3 * n + j, o);
    }
    // A separate loop: in one loop, an iteration is too long for the processor to overlap with the next.
    for (Index j = 0; j < n; j += kWidth) store(h + j, load(h + j) * vtanh(load(c + j)));
  }

  // Turns `kept` into the gradient of the sums, and dc into the gradient of c_before.
  CHAINTAG_INLINE void step_back(const float* dh, const float* c_before, const float* c, float* dc, float* kept) const {
    const Index n = padded();
    for (Index j = 0; j < n; j += kWidth) {
      const Floats up = load(dh + j);
      if (gates == 1) {
        store(kept + j, up * (1 - load(c + j) * load(c + j)));
        continue;
      }
      const Floats i = load(kept + j), f = load(kept + n + j), g = load(kept + 2 * n + j), o = load(kept + 3 * n + j);
      const Floats squashed = vtanh(load(c + j)), through = load(dc + j) + up * o * (1 - squashed * squashed);
      store(kept + j, through * g * i * (1 - i));
      store(kept + n + j, through * load(c_before + j) * f * (1 - f));
      store(kept + 2 * n + j, through * i * (1 - g * g));
      store(kept + 3 * n + j, up * squashed * o * (1 - o));
      store(dc + j, through * f);
    }
  }
};

}  // namespace chaintag
