// Arithmetic on one row of scores. A row has `tags` values; a padded row is filled up to whole vectors.
#pragma once

#include <array>

#include "chain/chain.h"

namespace chaintag {

template <class R>
CHAINTAG_INLINE R or_zero(R maximum) {
  return maximum == kForbidden<R> ? 0 : maximum;
}

// Calls visit(j, n) for each vector of a row that is not padded: n of its values are from j on.
template <class R, class Visit>
CHAINTAG_INLINE void for_each_vector(Index tags, const Visit& visit) {
  Index j = 0;
  for (; j + kLanes<R> <= tags; j += kLanes<R>) visit(j, kLanes<R>);
  if (j < tags) visit(j, tags - j);
}

// Calls task(first, count) for rows in fours and then singly, where the count is a constant. One short row is
// a chain of operations that wait for each other, which four rows in lockstep hide.
template <class Task>
CHAINTAG_INLINE void in_lockstep(Index rows, const Task& task) {
  Index first = 0;
  for (; first + 4 <= rows; first += 4) task(first, std::integral_constant<int, 4>());
  for (; first < rows; ++first) task(first, std::integral_constant<int, 1>());
}

// x = 2^Lift * exp x, for x <= 0, or 0 where that underflows. Its error is a few roundings of x.
template <int Lift, class V, int N>
CHAINTAG_INLINE void lifted_exp(V (&x)[N]) {
  using R = Lane<V>;
  using F = Format<R>;
  constexpr double ln2 = kLn2High + kLn2Low;
  constexpr R rounder = R(3ull << (F::mantissa - 1)) + (F::bias + Lift), log2e = R(1 / ln2);
  constexpr auto series = [] {
    std::array<R, F::exp_terms> terms{};  // of 2^r
    double term = 1;
    for (int n = 0; n < F::exp_terms; term *= ln2 / ++n) terms[n] = R(term);
    return terms;
  }();
  V rounded[N], sum[N];
  for (int i = 0; i < N; ++i) x[i] = larger(splat(R(-(F::bias + Lift) * ln2)), x[i]);
  for (int i = 0; i < N; ++i) rounded[i] = x[i] * log2e + rounder;
  for (int i = 0; i < N; ++i) x[i] = x[i] * log2e - (rounded[i] - rounder), sum[i] = splat(series.back());
#pragma GCC unroll 16
  for (int n = F::exp_terms - 2; n >= 0; --n)
    for (int i = 0; i < N; ++i) sum[i] = sum[i] * x[i] + series[n];
  for (int i = 0; i < N; ++i) x[i] = sum[i] * (V)((typename F::Bits)rounded[i] << F::mantissa);
}

// What to subtract so that the largest score is 0.
template <class R>
CHAINTAG_INLINE R shift_of(const R* scores, Index count) {
  Vec<R> top = load_first(scores, count, kForbidden<R>);
  for (Index j = kLanes<R>; j < count; j += kLanes<R>) top = larger(top, load_first(scores + j, count - j, kForbidden<R>));
  return or_zero(max_of(top));
}

// padded = scores less their maximum, which is returned. Null scores are zeros.
template <class R>
R pad_shifted(const R* scores, Index tags, R* padded) {
  R shift = scores ? shift_of(scores, tags) : 0;
  for (Index j = 0; j < round_up(tags, kLanes<R>); ++j)
    padded[j] = j >= tags ? kForbidden<R> : scores ? scores[j] - shift : 0;
  return shift;
}

// out = incoming + emissions, less its maximum, which is returned. The emissions' maximum is
// subtracted first: scores near 10,000 would otherwise round away the incoming ones' last digits.
template <class R>
CHAINTAG_INLINE double absorb(const R* incoming, const R* emissions, Index tags, R* out) {
  R emission_shift = shift_of(emissions, tags);
  Vec<R> top = splat(kForbidden<R>);
  for (Index j = 0; j < tags; j += kLanes<R>) {
    Vec<R> sum = (load_first(emissions + j, tags - j, kForbidden<R>) - emission_shift) + load(incoming + j);
    store(out + j, sum);
    top = larger(top, sum);
  }
  R shift = or_zero(max_of(top));
  for (Index j = 0; j < tags; j += kLanes<R>) store(out + j, load(out + j) - shift);
  return double(emission_shift) + shift;
}

// out = softmax(a + b), or zeros if all is forbidden. Returns log sum exp(a + b).
template <class R>
double softmax_of_sum(const R* a, const R* b, Index tags, R* out) {
  Vec<R> top = splat(kForbidden<R>), sums{};
  for (Index j = 0; j < tags; j += kLanes<R>) top = larger(top, load(a + j) + load(b + j));
  R shift = or_zero(max_of(top));
  for (Index j = 0; j < tags; j += kLanes<R>) {
    Vec<R> weight = vexp(load(a + j) + load(b + j) - shift);
    store(out + j, weight);
    sums += weight;
  }
  R total = sum_of(sums), scale = total == 0 ? 0 : 1 / total;
  for (Index j = 0; j < tags; j += kLanes<R>) store(out + j, load(out + j) * scale);
  return double(shift) + std::log(total);
}

// The lowest j with the largest a[j] + b[j].
template <class R>
CHAINTAG_INLINE Index argmax_of_sum(const R* a, const R* b, Index tags) {
  Vec<R> top = load(a) + load(b);
  for (Index j = kLanes<R>; j < tags; j += kLanes<R>) top = larger(top, load(a + j) + load(b + j));
  R best = max_of(top);
  for (Index j = 0; j < tags; j += kLanes<R>) {
    unsigned hits = ~lanes_below(load(a + j) + load(b + j), best) & ((1u << kLanes<R>) - 1);
    if (hits) return std::min(j + __builtin_ctz(hits), tags - 1);
  }
  return 0;  // NaN
}

// Rescales marginals to sum to 1, which rounding would undo along the chain, and returns their sum before.
// With no path they stay 0.
template <class R>
R renormalise(R* marginals, Index tags) {
  Vec<R> sums{};
  for (Index j = 0; j < tags; j += kLanes<R>) sums += load(marginals + j);
  const R total = sum_of(sums);
  if (total > 0)
    for (Index j = 0; j < tags; j += kLanes<R>) store(marginals + j, load(marginals + j) / total);
  return total;
}

}  // namespace chaintag
