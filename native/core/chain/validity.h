// The check that a chain's scores define a distribution. A maximum passes over NaN, and +inf becomes
// NaN when a row is shifted, so without it either would give a wrong path with a finite score.
#pragma once

#include <stdexcept>
#include <string>

#include "chain/chain.h"

namespace chaintag {

struct InvalidScores : std::invalid_argument {
  explicit InvalidScores(Index b) : std::invalid_argument("sequence " + std::to_string(b) + ": a score is NaN or +inf") {}
};

// Whether any of the scores is NaN or +inf. Null scores are zeros.
template <class R>
CHAINTAG_INLINE bool any_invalid(const R* scores, Index count) {
  if (!scores) return false;
  unsigned lanes = 0;
  for (Index j = 0; j < count; j += kLanes<R>)
    lanes |= lanes_below(-load_first(scores + j, count - j, R(0)), std::numeric_limits<R>::lowest());
  return lanes != 0;
}

// Throws for the first sequence with an invalid score on any of its paths. Masked positions are not read.
template <class R>
void check_scores(const Chain<R>& chain) {
  const Index tags = chain.tags;
  const bool pairwise = chain.transitions.pairwise;
  const bool invalid_edges = any_invalid(chain.start, tags) || any_invalid(chain.end, tags);
  const bool invalid_shared = !pairwise && any_invalid(chain.transitions.data, tags * tags);
  for (Index b = 0; b < chain.batch; ++b) {
    const Index length = chain.steps.length(b);
    bool invalid = (length > 0 && invalid_edges) || (length > 1 && invalid_shared);
    for (Index s = 0; s < length; ++s) {
      const Index t = chain.steps.at(b, s);
      invalid |= any_invalid(chain.emissions(b, t), tags);
      if (pairwise && s > 0) invalid |= any_invalid(chain.transitions(b, t), tags * tags);
    }
    if (invalid) throw InvalidScores(b);
  }
}

}  // namespace chaintag
