// Matrix products of 8-bit integers. Every instruction set gives the same integer sums.
//
// A 32-bit lane holds four neighbouring weights of one output, as VNNI and Arm's dot product want them.
// AVX2 has only an instruction that sums pairs into 16 bits, and widening each result would cost as
// much again. So each output's weights are scaled until a block of eight pairs cannot overflow 16 bits,
// and only the blocks' sums are widened. That leaves the weights about six bits.
#pragma once

#include <cmath>
#include <vector>

#include "network/precision.h"

#if defined(__ARM_FEATURE_DOTPROD)
#include <arm_neon.h>
#endif

namespace chaintag::int8 {

typedef int32_t Ints __attribute__((vector_size(kVectorBytes)));
typedef uint32_t Cells __attribute__((vector_size(kVectorBytes)));
typedef int16_t Shorts __attribute__((vector_size(kVectorBytes)));
typedef uint16_t WrappingShorts __attribute__((vector_size(kVectorBytes)));
typedef uint8_t ByteOfEachLane __attribute__((vector_size(kVectorBytes / 4)));

constexpr int kLargest = 127;             // an input or a weight is at most this far from 0
constexpr int kLargestPair = 128;         // of two weights' sizes: 255 * 128 does not saturate
constexpr int kLargestHalfBlock = 258;    // of the 16 sizes that share 16 bits: 127 * 258 < 2^15
constexpr Index kSteps = 8, kBlock = 4 * kSteps;

// Partial: a block's sums so far. multiply_add: adds the products of a lane's four bytes in `inputs`
// and `weights`. widen: the partial sums as one for each lane. x86 multiplies unsigned inputs, so
// they have kOffset added, and each block starts from a value that cancels it.
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
constexpr int kOffset = 128;
using Partial = Ints;
CHAINTAG_INLINE Partial multiply_add(Partial sums, Cells inputs, Cells weights) {
#if defined(__AVX512VNNI__)
  return (Partial)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)inputs, (__m512i)weights);
#else
  return (Partial)_mm256_dpbusd_avx_epi32((__m256i)sums, (__m256i)inputs, (__m256i)weights);
#endif
}
CHAINTAG_INLINE Ints widen(Partial sums) { return sums; }

#elif defined(__AVX512BW__)
constexpr int kOffset = 128;
using Partial = WrappingShorts;
CHAINTAG_INLINE Partial multiply_add(Partial sums, Cells inputs, Cells weights) {
  return sums + (Partial)_mm512_maddubs_epi16((__m512i)inputs, (__m512i)weights);
}
CHAINTAG_INLINE Ints widen(Partial sums) { return (Ints)_mm512_madd_epi16((__m512i)sums, _mm512_set1_epi16(1)); }

#elif defined(__AVX2__)
constexpr int kOffset = 128;
using Partial = WrappingShorts;
CHAINTAG_INLINE Partial multiply_add(Partial sums, Cells inputs, Cells weights) {
  return sums + (Partial)_mm256_maddubs_epi16((__m256i)inputs, (__m256i)weights);
}
CHAINTAG_INLINE Ints widen(Partial sums) { return (Ints)_mm256_madd_epi16((__m256i)sums, _mm256_set1_epi16(1)); }

#elif defined(__ARM_FEATURE_DOTPROD)
constexpr int kOffset = 0;
using Partial = Ints;
CHAINTAG_INLINE Partial multiply_add(Partial sums, Cells inputs, Cells weights) {
  return (Partial)vdotq_s32((int32x4_t)sums, (int8x16_t)inputs, (int8x16_t)weights);
}
CHAINTAG_INLINE Ints widen(Partial sums) { return sums; }

#else
constexpr int kOffset = 0;
using Partial = Shorts;
CHAINTAG_INLINE Partial multiply_add(Partial sums, Cells inputs, Cells weights) {
  auto low = [](Cells bytes) { return (Shorts)((WrappingShorts)bytes << 8) >> 8; };
  auto high = [](Cells bytes) { return (Shorts)bytes >> 8; };
  return sums + low(inputs) * low(weights) + high(inputs) * high(weights);
}
CHAINTAG_INLINE Ints widen(Partial sums) { return ((Ints)((Cells)sums << 16) >> 16) + ((Ints)sums >> 16); }
#endif

CHAINTAG_INLINE Floats to_floats(Ints x) { return __builtin_convertvector(x, Floats); }

// The nearest whole numbers plus `offset`, in the low 16 bits of each lane. |x| must be under 2^21.
CHAINTAG_INLINE Cells rounded(Floats x, int offset = 0) { return (Cells)(x + float((3 << 22) + offset)); }

// Stores values that are at most kLargest from 0 as inputs.
CHAINTAG_INLINE void store_inputs(uint8_t* to, Floats x) {
#if defined(__AVX2__) && !defined(__AVX512F__)
  const __m256i lows = _mm256_shuffle_epi8((__m256i)rounded(x, kOffset), _mm256_set1_epi32(0x0C080400));
  _mm_storel_epi64((__m128i*)to, _mm_unpacklo_epi32(_mm256_castsi256_si128(lows), _mm256_extracti128_si256(lows, 1)));
#else
  const auto bytes = __builtin_convertvector(rounded(x, kOffset), ByteOfEachLane);
  std::memcpy(to, &bytes, sizeof bytes);
#endif
}

// The right factor of a product. Output j stands for scales()[j] times its integer sum.
class Weights {
 public:
  static constexpr Index kPanel = 4;  // the vectors of outputs that are summed together

  Weights() = default;

  // column(j, values) writes output j's `depth` weights over zeros. They must be finite.
  template <class Column>
  Weights(Index outputs, Index depth, const Column& column)
      : outputs_(round_up(outputs, kPanel * kWidth)), blocks_(round_up(depth, kBlock) / kBlock), scales_(1, outputs_, 0),
        data_(allocate<Cells>(outputs_ / kWidth * blocks_ * (1 + kSteps))) {
    std::vector<float> values(this->depth());
    std::vector<int8_t> whole(this->depth());
    for (Index j = 0; j < outputs_; ++j) {
      std::fill(values.begin(), values.end(), 0.0f);
      if (j < outputs) column(j, values.data());
      scales_[0][j] = quantise(values, whole);
      place(j, whole.data());
    }
  }

  // Both with their padding. The inputs' padding may hold any value that is in range.
  Index outputs() const { return outputs_; }
  Index depth() const { return blocks_ * kBlock; }
  const float* scales() const { return scales_[0]; }

  // sums[i][j] = sum_k inputs[i][k] * weight k of output j, for the first `rows` rows of the inputs.
  void multiply(const uint8_t* inputs, Index stride, Index rows, Ints* sums) const {
    for (Index vector = 0; vector < outputs_ / kWidth; vector += kPanel)
      multiply_panel<kTileRows / 2>(inputs, stride, rows, panel(vector), sums + vector);
  }

 private:
  // A panel has, for each block, kPanel vectors of starting sums and then as many of weights for each step.
  Cells* panel(Index vector) const { return data_.get() + vector * blocks_ * (1 + kSteps); }

  // The sizes of the weights over their limits, at the worst place. They fit if it is 1 at most.
  template <class T>
  static float excess(const std::vector<T>& weights) {
    float single = 0, pair = 0, half_block = 0;
    for (size_t block = 0; block < weights.size(); block += kBlock)
      for (size_t half : {0, 2}) {
        float total = 0;
        for (size_t k = block + half; k < block + kBlock; k += 4) {
          const float a = std::abs(float(weights[k])), b = std::abs(float(weights[k + 1]));
          single = std::max({single, a, b}), pair = std::max(pair, a + b), total += a + b;
        }
        half_block = std::max(half_block, total);
      }
    return std::max({single / kLargest, pair / kLargestPair, half_block / kLargestHalfBlock});
  }

  // Rounds the values to the finest step at which they fit, and returns that step.
  static float quantise(const std::vector<float>& values, std::vector<int8_t>& whole) {
    for (float step = std::max(excess(values), 1e-30f);; step *= 1.01f) {
      for (size_t k = 0; k < values.size(); ++k) {
        const float steps = std::clamp<float>(values[k] / step, -kLargest, kLargest);
        whole[k] = int8_t(steps + std::copysign(0.5f, steps));
      }
      if (excess(whole) <= 1) return step;
    }
  }

  // Unrolled, and then vectorised over the blocks, this took GCC a minute to compile.
  __attribute__((noinline)) void place(Index output, const int8_t* weights) {
    const Index vector = output / kWidth, lane = output % kWidth;
    Cells* to = panel(vector - vector % kPanel) + vector % kPanel;
    for (Index block = 0; block < blocks_; ++block, to += (1 + kSteps) * kPanel) {
      int32_t starts[2] = {};
#pragma GCC unroll 1
      for (Index step = 0; step < kSteps; ++step, weights += 4) {
        uint32_t four;
        std::memcpy(&four, weights, 4);
        to[(1 + step) * kPanel][lane] = four;
        for (Index k = 0; k < 4; ++k) starts[k / 2] -= kOffset * weights[k];
      }
      const bool is_wide = sizeof(Lane<Partial>) == 4;
      to[0][lane] = is_wide ? uint32_t(starts[0] + starts[1]) : (uint32_t(starts[0]) & 0xFFFF) | uint32_t(starts[1]) << 16;
    }
  }

  template <int Rows>
  void multiply_panel(const uint8_t* inputs, Index stride, Index rows, const Cells* weights, Ints* sums) const {
    const Index vectors = outputs_ / kWidth;
    for (; rows >= Rows; rows -= Rows, inputs += Rows * stride, sums += Rows * vectors)
      multiply_tile<Rows>(inputs, stride, weights, sums, vectors, blocks_);
    if constexpr (Rows > 1)
      if (rows) multiply_panel<Rows / 2>(inputs, stride, rows, weights, sums);
  }

  template <int Rows>
  static CHAINTAG_INLINE void multiply_tile(const uint8_t* inputs, Index stride, const Cells* weights, Ints* sums,
                                            Index vectors, Index blocks) {
    for (Index block = 0; block < blocks; ++block) {
      Partial partial[Rows][kPanel];
#pragma GCC unroll 16
      for (int n = 0; n < Rows * kPanel; ++n) partial[n / kPanel][n % kPanel] = (Partial)weights[n % kPanel];
      weights += kPanel;
#pragma GCC unroll 8
      for (Index step = 0; step < kSteps; ++step, inputs += 4, weights += kPanel) {
        Cells left[Rows];
#pragma GCC unroll 4
        for (int i = 0; i < Rows; ++i) {
          uint32_t four;
          std::memcpy(&four, inputs + i * stride, 4);
          left[i] = Cells{} + four;
        }
#pragma GCC unroll 4
        for (int j = 0; j < kPanel; ++j) {
          const Cells right = Rows > 1 ? in_register(weights[j]) : weights[j];
#pragma GCC unroll 4
          for (int i = 0; i < Rows; ++i) partial[i][j] = in_register(multiply_add(partial[i][j], left[i], right));
        }
      }
#pragma GCC unroll 16
      for (int n = 0; n < Rows * kPanel; ++n) {
        Ints& total = sums[n / kPanel * vectors + n % kPanel];
        total = widen(partial[n / kPanel][n % kPanel]) + (block ? total : Ints{});
      }
    }
  }

  Index outputs_ = 0, blocks_ = 0;
  Matrix<float> scales_;
  Buffer<Cells> data_;
};

}  // namespace chaintag::int8
