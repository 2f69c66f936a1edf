// Arithmetic on one row of scores. A row has `tags` values; a padded row is filled up to whole vectors.
#pragma once

#include "chain/chain.h"

namespace chaintag {

template <class R>
CHAINTAG_INLINE R or_zero(R maximum) {
  return maximum == kForbidden<R> ? 0 : maximum;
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

// Rescales marginals to sum to 1, which rounding would undo along the chain. With no path they stay 0.
template <class R>
void renormalise(R* marginals, Index tags) {
  Vec<R> sums{};
  for (Index j = 0; j < tags; j += kLanes<R>) sums += load(marginals + j);
  R total = sum_of(sums);
  if (total > 0)
    for (Index j = 0; j < tags; j += kLanes<R>) store(marginals + j, load(marginals + j) / total);
}

}  // namespace chaintag
