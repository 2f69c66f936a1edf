// The encoder and the head's linear map for tagging, in any arithmetic.
//
// Each layer after the first reads the states so far, and adds its own to them.
//
// A word's share of the first layer's gates, its projection, depends on the word alone, so it is computed
// once for each distinct word. Sentences of like length then step together, which makes the recurrence a
// matrix product. Every row is summed in the same order, so a sentence's states never depend on the others.
#pragma once

#include <array>
#include <vector>

#include "network/cell.h"

namespace chaintag {

// Each layer's rightward and leftward cell. All have the same gates and hidden size.
using Layers = std::vector<std::array<Cell, 2>>;

// A sentence that is not empty: each token's projection, and where its states [length, state_size] go.
struct EncoderSentence {
  const float* const* projections;
  Index length;
  float* states;

  // The token that a direction reads at a step. Direction 0 is rightward.
  Index token(int direction, Index step) const { return direction ? length - 1 - step : step; }
};

class Encoder {
 public:
  virtual ~Encoder() = default;

  // The 32-bit cells in a projection, and in a token's states. Only the encoder that wrote them can read them.
  virtual Index projection_size() const = 0;
  virtual Index state_size() const = 0;
  // How many sentences should step together.
  virtual Index group_size() const = 0;

  // Writes the projections of the first `count` inputs, end to end.
  virtual void project(const Matrix<float>& inputs, Index count, float* projections) const = 0;
  // Writes the states of some sentences, of which the longest is first.
  virtual void encode(const EncoderSentence* sentences, Index count) const = 0;
  // Writes the products of some tokens' states with the head, in rows of whole vectors.
  virtual void multiply_head(const float* states, Index count, float* products, Index stride) const = 0;
};

}  // namespace chaintag
