// Viterbi:  best[s][j] = emissions[s][j] + max_i (best[s-1][i] + transitions[i][j]), less its maximum.
// No back pointers are kept. Finding one again costs `tags` operations on the way back, where tracking
// them all would double the tags * tags of the way forward.
#pragma once

#include "chain/paths.h"
#include "chain/tables.h"

namespace chaintag {

template <class R>
class Viterbi {
 public:
  // paths: [batch, time], all -1 at first.
  Viterbi(const Chain<R>& chain, int64_t* paths, R* scores) : chain_(chain), tables_(chain), paths_(paths), scores_(scores) {
    if (!chain.transitions.pairwise) rows_ = tables_.rows(), columns_ = transposed(rows_, chain.tags, kForbidden<R>);
  }

  void run() const {
    const Schedule schedule(chain_.steps, chain_.batch);
    parallel_for(schedule.shares(), chain_.useful_threads(), [&](Index share) {
      schedule.for_each_group(share, [&](const Group& group) { decode(group); });
    });
  }

 private:
  void decode(const Group& group) const {
    const Index tags = chain_.tags, size = group.size();
    Matrix<R> best(group.length(0) * size, tags), incoming(size, tags);
    for (Index s = 0; s < group.length(0); ++s) {
      const Index alive = group.alive(s);
      if (s > 0 && !chain_.transitions.pairwise)
        multiply<MaxSum>(Product<R>{best[(s - 1) * size], best.stride(), 1, rows_[0], rows_.stride(), incoming[0],
                                    incoming.stride(), tags},
                         alive, tags);
      for (Index r = 0; r < alive; ++r) {
        const Index b = group[r], t = chain_.steps.at(b, s);
        if (s > 0 && chain_.transitions.pairwise) step_pairwise(best[(s - 1) * size + r], chain_.transitions(b, t), incoming[r]);
        absorb(s ? incoming[r] : tables_.start(), chain_.emissions(b, t), tags, best[s * size + r]);
      }
    }
    const R* onward[Group::kMost];
    std::fill_n(onward, size, tables_.end());
    for (Index s = group.length(0) - 1; s >= 0; --s)
      for (Index r = 0, alive = group.alive(s); r < alive; ++r) {
        const Index b = group[r], t = chain_.steps.at(b, s), tag = argmax_of_sum(best[s * size + r], onward[r], tags);
        paths_[b * chain_.time + t] = tag;
        if (s > 0 && chain_.transitions.pairwise) tables_.column(b, t, tag, incoming[r]);
        onward[r] = chain_.transitions.pairwise ? incoming[r] : columns_[tag];
      }
    for (Index r = 0; r < size; ++r) {
      int64_t* path = paths_ + group[r] * chain_.time;
      const double score = path_score(chain_, group[r], path);
      scores_[group[r]] = R(score);
      if (score == kForbidden<double>) std::fill_n(path, chain_.time, -1);
    }
  }

  void step_pairwise(const R* best, const R* transitions, R* incoming) const {
    const Index tags = chain_.tags;
    const R shift = shift_of(transitions, tags * tags);
    for (Index j = 0; j < tags; j += kLanes<R>) {
      Vec<R> top = splat(kForbidden<R>);
      for (Index i = 0; i < tags; ++i)
        top = larger(top, (load_first(transitions + i * tags + j, tags - j, kForbidden<R>) - shift) + best[i]);
      store(incoming + j, top);
    }
  }

  const Chain<R>& chain_;
  const Tables<R> tables_;
  Matrix<R> rows_, columns_;
  int64_t* paths_;
  R* scores_;
};

}  // namespace chaintag
