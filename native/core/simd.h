// Vectors as wide as this build's instruction set, and the arithmetic that the kernels need on them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#endif

#define CHAINTAG_INLINE inline __attribute__((always_inline))

namespace chaintag {

using Index = std::ptrdiff_t;

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif

template <class R>
struct Format;
template <>
struct Format<float> {
  typedef float Vec __attribute__((vector_size(kVectorBytes)));
  typedef uint32_t Bits __attribute__((vector_size(kVectorBytes)));
  static constexpr int mantissa = 23, bias = 127, exp_terms = 7, log_terms = 5;
  static constexpr float exp_floor = -87.0f;
};
template <>
struct Format<double> {
  typedef double Vec __attribute__((vector_size(kVectorBytes)));
  typedef uint64_t Bits __attribute__((vector_size(kVectorBytes)));
  static constexpr int mantissa = 52, bias = 1023, exp_terms = 13, log_terms = 11;
  static constexpr double exp_floor = -708.0;
};

template <class R>
using Vec = typename Format<R>::Vec;
template <class R>
constexpr Index kLanes = kVectorBytes / sizeof(R);
template <class R>
constexpr R kForbidden = -std::numeric_limits<R>::infinity();
template <class V>
using Lane = std::decay_t<decltype(std::declval<V>()[0])>;

constexpr Index round_up(Index n, Index step) { return (n + step - 1) / step * step; }

template <class R>
CHAINTAG_INLINE Vec<R> splat(R x) {
  return x - Vec<R>{};
}

template <class R>
CHAINTAG_INLINE Vec<R> load(const R* from) {
  Vec<R> v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

template <class R>
CHAINTAG_INLINE void store(R* to, Vec<R> v) {
  std::memcpy(to, &v, sizeof v);
}

// Keeps the compiler from loading a vector again for each use, and from regrouping sums, which spills them.
template <class V>
CHAINTAG_INLINE V in_register(V value) {
#if defined(__AVX2__)
  asm("" : "+v"(value));
#endif
  return value;
}

// 0, 1, 2, ...
template <class R>
CHAINTAG_INLINE Vec<R> lane_numbers() {
  static constexpr R numbers[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load(numbers);
}

// Load and store for rows that are not padded: they touch at most n values, for n > 0.
template <class R>
CHAINTAG_INLINE Vec<R> load_first(const R* from, Index n, R fill) {
  if (n >= kLanes<R>) return load(from);
#if defined(__AVX512F__)
  if constexpr (sizeof(R) == 4) return _mm512_mask_loadu_ps(splat(fill), (1u << n) - 1, from);
  else return _mm512_mask_loadu_pd(splat(fill), (1u << n) - 1, from);
#elif defined(__AVX2__)
  auto wanted = lane_numbers<R>() < R(n);
  if constexpr (sizeof(R) == 4) return wanted ? _mm256_maskload_ps(from, (__m256i)wanted) : splat(fill);
  else return wanted ? _mm256_maskload_pd(from, (__m256i)wanted) : splat(fill);
#else
  if constexpr (sizeof(R) == 4) return Vec<R>{from[0], n > 1 ? from[1] : fill, n > 2 ? from[2] : fill, fill};
  else return Vec<R>{from[0], fill};
#endif
}

template <class R>
CHAINTAG_INLINE void store_first(R* to, Index n, Vec<R> v) {
  if (n >= kLanes<R>) return store(to, v);
#if defined(__AVX512F__)
  if constexpr (sizeof(R) == 4) _mm512_mask_storeu_ps(to, (1u << n) - 1, v);
  else _mm512_mask_storeu_pd(to, (1u << n) - 1, v);
#else
  for (Index i = 0; i < kLanes<R>; ++i)
    if (i < n) to[i] = v[i];
#endif
}

template <class V>
CHAINTAG_INLINE V larger(V a, V b) {
  return a > b ? a : b;
}

template <class V>
CHAINTAG_INLINE V smaller(V a, V b) {
  return a < b ? a : b;
}

// x, but at most `limit` from 0. With a limit that it could see, GCC would compare and blend.
template <class V>
CHAINTAG_INLINE V clamped(V x, Lane<V> limit) {
  return smaller(larger(x, in_register(splat(-limit))), in_register(splat(limit)));
}

// The compiler would take each root alone, so that it could set errno.
CHAINTAG_INLINE Vec<float> vsqrt(Vec<float> x) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xFFFF, x);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(x);
#elif defined(__SSE2__)
  return _mm_sqrt_ps(x);
#else
  for (Index i = 0; i < kLanes<float>; ++i) x[i] = __builtin_sqrtf(x[i]);
  return x;
#endif
}

// Lanes I... of a and b laid end to end.
template <size_t... I, class V>
CHAINTAG_INLINE V shuffle(V a, V b) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, I...);
#else
  return __builtin_shuffle(a, b, typename Format<Lane<V>>::Bits{I...});
#endif
}

// Combines the two halves of a vector until one lane is left.
template <class V, class Combine>
CHAINTAG_INLINE Lane<V> fold(V v, Combine combine) {
  using R = Lane<V>;
  if constexpr (sizeof v > 16) {
    typedef R Half __attribute__((vector_size(sizeof v / 2)));
    Half halves[2];
    std::memcpy(halves, &v, sizeof v);
    return fold(combine(halves[0], halves[1]), combine);
  } else if constexpr (sizeof(R) == 4) {
    v = combine(v, V{v[2], v[3], v[0], v[1]});
    return combine(v, V{v[1], v[0], v[3], v[2]})[0];
  } else {
    return combine(v, V{v[1], v[0]})[0];
  }
}

template <class V>
CHAINTAG_INLINE Lane<V> max_of(V v) {
  return fold(v, [](auto a, auto b) { return larger(a, b); });
}

template <class V>
CHAINTAG_INLINE Lane<V> sum_of(V v) {
  return fold(v, [](auto a, auto b) { return a + b; });
}

// Bit i is set unless v[i] >= limit, so a NaN counts as below.
template <class V>
CHAINTAG_INLINE unsigned lanes_below(V v, Lane<V> limit) {
#if defined(__AVX512F__)
  if constexpr (sizeof limit == 4) return _mm512_cmp_ps_mask(v, splat(limit), _CMP_NGE_UQ);
  else return _mm512_cmp_pd_mask(v, splat(limit), _CMP_NGE_UQ);
#elif defined(__AVX2__)
  if constexpr (sizeof limit == 4) return _mm256_movemask_ps((V) ~(v >= limit));
  else return _mm256_movemask_pd((V) ~(v >= limit));
#elif defined(__SSE2__)
  if constexpr (sizeof limit == 4) return _mm_movemask_ps((V) ~(v >= limit));
  else return _mm_movemask_pd((V) ~(v >= limit));
#else
  unsigned bits = 0;
  for (int i = 0; i < kLanes<Lane<V>>; ++i) bits |= unsigned(!(v[i] >= limit)) << i;
  return bits;
#endif
}

// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
constexpr double kLn2High = 0.693359375, kLn2Low = -2.121944400546905827679e-4;

constexpr double inverse_factorial(int n) { return n == 0 ? 1.0 : inverse_factorial(n - 1) / n; }

template <int Term, class V>
CHAINTAG_INLINE V exp_series(V r) {
  using R = Lane<V>;
  constexpr R coefficient = R(inverse_factorial(Term));
  if constexpr (Term == Format<R>::exp_terms) return splat(coefficient);
  else return exp_series<Term + 1>(r) * r + coefficient;
}

// exp x = 2^n exp r, with |r| <= ln 2 / 2. Gives 0 where the result would be subnormal; x must not
// be so large that it overflows.
template <class V>
CHAINTAG_INLINE V vexp(V x) {
  using R = Lane<V>;
  using F = Format<R>;
  // Adding this rounds to a whole number and leaves n + bias in the low bits.
  constexpr R rounder = R(3ull << (F::mantissa - 1)) + F::bias;
  V rounded = x * R(1.4426950408889634) + rounder;
  V n = rounded - rounder;
  V r = (x - n * R(kLn2High)) - n * R(kLn2Low);
  V power = (V)((typename F::Bits)rounded << F::mantissa);
  return x < F::exp_floor ? V{} : exp_series<0>(r) * power;
}

template <int Term, class V>
CHAINTAG_INLINE V log_series(V square) {
  using R = Lane<V>;
  constexpr R coefficient = R(2.0 / (2 * Term + 1));
  if constexpr (Term + 1 == Format<R>::log_terms) return splat(coefficient);
  else return log_series<Term + 1>(square) * square + coefficient;
}

// log x = n ln 2 + 2 atanh((m - 1) / (m + 1)), with x = 2^n m and m near 1. For normal x > 0.
template <class V>
CHAINTAG_INLINE V vlog(V x) {
  using R = Lane<V>;
  using F = Format<R>;
  using Bits = typename F::Bits;
  constexpr R whole = R(1ull << F::mantissa);
  Bits one = (Bits)splat(R(1)), root_half = (Bits)splat(R(0.7071067811865476));
  Bits exponent = ((Bits)x + (one - root_half)) >> F::mantissa;
  V m = (V)((Bits)x - (exponent << F::mantissa) + one);
  V n = (V)(exponent | (Bits)splat(whole)) - (whole + F::bias);
  V s = (m - 1) / (m + 1);
  return n * R(kLn2High + kLn2Low) + s * log_series<0>(s * s);
}

// A scope in which subnormal numbers count as zero. Many x86 cores take a hundred cycles over each.
class FlushSubnormals {
#if defined(__SSE2__)
  unsigned before_ = _mm_getcsr();

 public:
  FlushSubnormals() { _mm_setcsr(before_ | 0x8040); }
  ~FlushSubnormals() { _mm_setcsr(before_); }
#endif
};

}  // namespace chaintag
