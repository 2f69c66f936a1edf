// The k best paths. Each tag at each step keeps its k best prefixes in order; the next step's are a
// merge of those lists, each raised by its transition.
#pragma once

#include "chain/chain.h"

namespace chaintag {

// Takes the k best of lists[i][rank] + bonus(i), the lowest i first among equals. `lists` is [tags, k].
// An entry's origin is its index there; scores that are left over are -inf.
class Merger {
 public:
  Merger(Index tags, Index k) : tags_(tags), k_(k) {}

  template <class Bonus>
  void merge(const double* lists, const Bonus& bonus, double* scores, int32_t* origins) {
    heads_.clear();
    for (Index i = 0; i < tags_; ++i) offer(lists[i * k_] + bonus(i), i * k_);
    std::make_heap(heads_.begin(), heads_.end());
    std::fill_n(scores, k_, kForbidden<double>);
    for (Index rank = 0; rank < k_ && !heads_.empty(); ++rank) {
      std::pop_heap(heads_.begin(), heads_.end());
      const Head head = heads_.back();
      heads_.pop_back();
      scores[rank] = head.score;
      origins[rank] = int32_t(head.origin);
      const Index next = head.origin + 1;
      if (next % k_ != 0 && offer(lists[next] + bonus(next / k_), next)) std::push_heap(heads_.begin(), heads_.end());
    }
  }

 private:
  struct Head {
    double score;
    Index origin;
    bool operator<(const Head& other) const { return score != other.score ? score < other.score : origin > other.origin; }
  };

  bool offer(double score, Index origin) {
    if (score > kForbidden<double>) heads_.push_back({score, origin});
    return score > kForbidden<double>;
  }

  Index tags_, k_;
  std::vector<Head> heads_;
};

// paths: [batch, k, time], all -1 at first. scores: [batch, k], all -inf.
template <class R>
void top_k(const Chain<R>& chain, Index k, int64_t* paths, R* scores) {
  const Index tags = chain.tags, cells = tags * k;
  for (Index b = 0; b < chain.batch; ++b)
    if (chain.steps.length(b) == 0) scores[b * k] = 0;
  chain.for_each_sequence([&](Index b) {
    const Index length = chain.steps.length(b);
    Merger merger(tags, k);
    std::vector<double> lists(cells, kForbidden<double>), next(cells);
    std::vector<int32_t> origins(length * cells), ends(k);
    for (Index j = 0; j < tags; ++j)
      lists[j * k] = double(chain.emissions(b, chain.steps.at(b, 0))[j]) + (chain.start ? chain.start[j] : 0);
    for (Index s = 1; s < length; ++s, lists.swap(next)) {
      const R *emissions = chain.emissions(b, chain.steps.at(b, s)), *transitions = chain.transitions(b, chain.steps.at(b, s));
      for (Index j = 0; j < tags; ++j)
        merger.merge(lists.data(), [&](Index i) { return double(transitions[i * tags + j]) + emissions[j]; },
                     &next[j * k], &origins[s * cells + j * k]);
    }
    merger.merge(lists.data(), [&](Index i) { return chain.end ? chain.end[i] : 0; }, next.data(), ends.data());
    for (Index rank = 0; rank < k && next[rank] != kForbidden<double>; ++rank) {
      scores[b * k + rank] = R(next[rank]);
      for (Index s = length - 1, cell = ends[rank]; s >= 0; cell = origins[s-- * cells + cell])
        paths[(b * k + rank) * chain.time + chain.steps.at(b, s)] = cell / k;
    }
  });
}

}  // namespace chaintag
