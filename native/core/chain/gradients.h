// The gradients that the backward passes write.
#pragma once

#include "chain/chain.h"

namespace chaintag {

// Shaped like the potentials, and zero at first. The transitions may be pairwise when the chain's are
// not, which gives pair marginals, or null when they are not wanted.
template <class R>
struct Gradients {
  TagArray<R> emissions;
  PairArray<R> transitions;
  R *start, *end;

  bool sums_transitions() const { return transitions.data && !transitions.pairwise; }

  // Adds the shares' sums in a fixed order.
  void add_transitions(const std::vector<Matrix<R>>& sums, R scale) const {
    const Index tags = transitions.tags;
    for (const Matrix<R>& sum : sums)
      for (Index i = 0; i < tags; ++i)
        for (Index j = 0; j < tags; ++j) transitions.data[i * tags + j] += scale * sum[i][j];
  }

  // Fills in the start and end gradients, which are the emissions' at the first and the last step.
  void copy_edges(const Chain<R>& chain) const {
    for (Index b = 0; b < chain.batch; ++b) {
      const Index length = chain.steps.length(b);
      if (length == 0) continue;
      const R *first = emissions(b, chain.steps.at(b, 0)), *last = emissions(b, chain.steps.at(b, length - 1));
      for (Index j = 0; j < chain.tags; ++j) start[j] += first[j], end[j] += last[j];
    }
  }

  // Adds the gradient of sum_b weights[b] * score(paths[b]), except for the start and end scores.
  void add_paths(const Chain<R>& chain, const int64_t* paths, const R* weights) const {
    // Thousands of equal weights added in float would lose digits.
    std::vector<double> counts(sums_transitions() ? chain.tags * chain.tags : 0);
    for (Index b = 0; b < chain.batch; ++b)
      for (Index s = 0, previous = 0; s < chain.steps.length(b); ++s) {
        const Index t = chain.steps.at(b, s), tag = paths[b * chain.time + t];
        emissions(b, t)[tag] += weights[b];
        if (s > 0 && sums_transitions()) counts[previous * chain.tags + tag] += weights[b];
        else if (s > 0 && transitions.data) transitions(b, t)[previous * chain.tags + tag] += weights[b];
        previous = tag;
      }
    for (size_t i = 0; i < counts.size(); ++i) transitions.data[i] += R(counts[i]);
  }
};

}  // namespace chaintag
