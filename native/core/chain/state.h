// What the forward pass keeps of each step, for the other passes to read.
#pragma once

#include "chain/rows.h"

namespace chaintag {

// An inflow is trusted from 2^-kSafeBits up. It is a sum of products in probability space, which underflow
// moves by less than tags^2 * 1e-37 (1e-307 in double): nothing beside this limit.
template <class R>
constexpr int kSafeBits = sizeof(R) == 4 ? 70 : 830;
template <class R>
constexpr R kSafeInflow = sizeof(R) == 4 ? R(0x1p-70) : R(0x1p-830);

// Two rows for each step: [batch, time, 2, row].
template <class T>
struct State {
  T* data;
  Index time, row;
  // Room for a padded row. It is the same on every instruction set, so that torch.compile can know the shape.
  static Index row_for(Index tags) { return round_up(tags, 16); }
  // alpha, scaled so that the largest is from 1 up to 2; only where transitions are shared. It may underflow.
  T* alpha(Index b, Index s) const { return data + (b * time + s) * 2 * row; }
  // sum_i alpha[s - 1][i] * exp(transitions[i][j]), or its log where the sum is too small to trust, which
  // the sign tells. It is all logs at the first step, and where transitions are pairwise.
  T* inflow(Index b, Index s) const { return alpha(b, s) + row; }
};

// out = log alpha, less its maximum, which is returned. It is made from the inflow, so nothing has underflowed.
template <class R, class T>
double log_alpha(const Chain<R>& chain, const State<T>& state, Index b, Index s, R* out) {
  const R* incoming = state.inflow(b, s);
  if (s > 0 && !chain.transitions.pairwise) {
    for (Index j = 0; j < chain.tags; j += kLanes<R>) {
      const Vec<R> inflow = load(incoming + j);
      store(out + j, inflow > 0 ? vlog(inflow) : inflow);
    }
    incoming = out;
  }
  return absorb(incoming, chain.emissions(b, chain.steps.at(b, s)), chain.tags, out);
}

// The same for every step of a sequence.
template <class R>
Matrix<R> log_alphas(const Chain<R>& chain, const State<const R>& state, Index b) {
  Matrix<R> rows(chain.steps.length(b), chain.tags);
  for (Index s = 0; s < chain.steps.length(b); ++s) log_alpha(chain, state, b, s, rows[s]);
  return rows;
}

}  // namespace chaintag
