// Dropout whose mask is a hash of each value's place, so a backward pass needs no copy of it, and
// neither the threads nor the instruction set can change it.
#pragma once

#include <cmath>

#include "network/precision.h"

namespace chaintag {

class Dropout {
 public:
  // The rate is rounded to a multiple of 1/256, as in chaintag/nn/dropout.py.
  Dropout(float rate, uint64_t seed)
      : dropped_(int32_t(std::clamp<float>(std::nearbyint(rate * 256), 0, 255))), scale_(256.0f / float(256 - dropped_)), seed_(seed) {}

  // The values from `column` on of some row, each of which is dropped or scaled up.
  CHAINTAG_INLINE Floats operator()(Floats values, Index row, Index column) const {
    typedef int32_t Ints __attribute__((vector_size(kVectorBytes)));
    using Bits = Format<float>::Bits;
    uint64_t key = (seed_ + uint64_t(row)) * 0x9E3779B97F4A7C15u;
    key = (key ^ key >> 32) * 0xD6E8FEB86659FD93u;
    Bits bits = (Bits)__builtin_convertvector(lane_numbers<float>(), Ints) * 0x9E3779B9u + (uint32_t(key >> 32) + uint32_t(column) * 0x9E3779B9u);
    bits = (bits ^ bits >> 16) * 0x21F0AAADu;
    bits = (bits ^ bits >> 15) * 0x735A2D97u;
    return (Ints)(bits >> 24) >= dropped_ ? values * scale_ : Floats{};
  }

  // The same, in place, for `count` values from the start of a row.
  void apply(float* values, Index count, Index row) const {
    if (dropped_ == 0) return;
    for (Index j = 0; j < count; j += kWidth) store_first(values + j, count - j, (*this)(load_or_zero(values, j, count), row, j));
  }

 private:
  int32_t dropped_;
  float scale_;
  uint64_t seed_;
};

}  // namespace chaintag
