// The confidences of a legal path, in a chain whose only padding is at the end.
//
// A token's is the probability of its tag as the user writes it. A span's is a product of factors:
// the marginal of its last tag, and for each earlier token P(its tag | the following tag).
#pragma once

#include "chain/notation.h"
#include "chain/state.h"
#include "chain/tables.h"

namespace chaintag {

template <class R>
class Confidences {
 public:
  Confidences(const Chain<R>& chain, const State<const R>& state, const TagArray<const R>& marginals, const Notation& notation)
      : chain_(chain), tables_(chain), state_(state), marginals_(marginals), notation_(notation), rows_(2, chain.tags) {}

  // Writes both for each token of sequence b. Between spans, a factor is 1.
  void of(Index b, const int64_t* path, float* tokens, float* factors) {
    const Index length = chain_.steps.length(b);
    for (Index t = 0; t < length; ++t) {
      const TagRole& role = notation_[path[t]];
      const R marginal = marginals_(b, t)[path[t]];
      const bool is_inner = role.kind >= 0 && !role.closes && t + 1 < length;
      tokens[t] = float(std::clamp<R>(role.kind < 0 ? marginal : of_written_tag(b, path, length, t), 0, 1));
      factors[t] = float(role.kind < 0 ? 1 : is_inner ? given(b, t + 1, path[t], path[t + 1]) : marginal);
    }
  }

 private:
  // P(the previous tag | this tag at t).
  R given(Index b, Index t, Index previous, Index tag) {
    const R inflow = state_.inflow(b, t)[tag];
    if (inflow > 0 && !chain_.transitions.pairwise) {
      const R weight = std::exp(chain_.transitions.data[previous * chain_.tags + tag] - tables_.shift);
      return std::min(R(1), state_.alpha(b, t - 1)[previous] * weight / inflow);
    }
    log_alpha(chain_, state_, b, t - 1, rows_[0]);
    tables_.column(b, t, tag, rows_[1]);
    softmax_of_sum(rows_[0], rows_[1], chain_.tags, rows_[1]);
    return rows_[1][previous];
  }

  // A mark takes its probability from the tag that the token would otherwise have.
  R of_written_tag(Index b, const int64_t* path, Index length, Index t) {
    const int64_t written = notation_.write(path, length, t);
    R total = 0;
    for (Index tag = 0; tag < chain_.tags; ++tag)
      if (notation_[tag].spelling == written) total += marginals_(b, t)[tag];
    const Index later = t + (notation_.mark_side > 0);
    if (!notation_.mark_side || later == 0 || later == length) return total;
    const R marked = touching(b, later, notation_[path[t]].kind);
    return notation_.is_marked(path, length, t) ? total + marked : total - marked;
  }

  // The probability that a span of this type starts at t, just as another of it ends.
  R touching(Index b, Index t, int64_t kind) {
    R total = 0;
    for (Index tag = 0; tag < chain_.tags; ++tag) {
      if (notation_[tag].kind != kind || !notation_[tag].opens) continue;
      for (Index i = 0; i < chain_.tags; ++i)
        if (notation_[i].kind == kind && notation_[i].closes) total += marginals_(b, t)[tag] * given(b, t, i, tag);
    }
    return total;
  }

  const Chain<R>& chain_;
  const Tables<R> tables_;
  const State<const R> state_;
  const TagArray<const R> marginals_;
  const Notation notation_;
  Matrix<R> rows_;
};

}  // namespace chaintag
