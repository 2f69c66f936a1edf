// The backward pass for shared transitions. It carries the marginals themselves, which stay in [0, 1]:
//   pair[s][i][j]    = alpha[s-1][i] * exp(transitions[i][j]) * marginal[s][j] / inflow[s][j]
//   marginal[s-1][i] = sum_j pair[s][i][j]
// With ratio = marginal / inflow, a step is one matrix product, and the sum of pair over all steps is
// one more: exp(transitions) times, entry by entry, alpha' ratio.
#pragma once

#include "chain/forward.h"
#include "chain/gradients.h"

namespace chaintag {

template <class R>
class BackwardShare {
 public:
  // `scale` is the largest weight. Sums are kept in units of it, so no loss scale can overflow them.
  BackwardShare(const Chain<R>& chain, const Tables<R>& tables, const Matrix<R>& columns,
                const State<const R>& state, const R* weights, R scale, const Gradients<R>& out)
      : chain_(chain), tables_(tables), columns_(columns), state_(state), weights_(weights), scale_(scale), out_(out),
        tags_(chain.tags), marginals_(Group::kMost, tags_), outflow_(Group::kMost, tags_), scratch_(2, tags_),
        alphas_(kRows, tags_), ratios_(kRows, tags_) {
    if (out.sums_transitions()) products_ = Matrix<R>(tags_, tags_, 0);
  }

  void run(const Group& group) {
    for (Index s = group.length(0) - 1, joined = 0; s >= 0; --s) {
      const Index alive = group.alive(s);
      for (; joined < alive; ++joined)
        softmax_of_sum(state_.log_alpha(group[joined], s), tables_.end(), tags_, marginals_[joined]);
      for (Index r = 0; r < alive; ++r) {
        const Index b = group[r];
        if (s % 16 == 15) renormalise(marginals_[r], tags_);
        R* to = out_.emissions(b, chain_.steps.at(b, s));
        for (Index j = 0; j < tags_; j += kLanes<R>) store_first(to + j, tags_ - j, load(marginals_[r] + j) * weights_[b]);
      }
      if (s > 0) step_back(group, s, alive);
    }
  }

  // The weighted sum of this share's pair marginals.
  Matrix<R> finish() {
    flush();
    for (Index i = 0; i < tags_; ++i)
      for (Index j = 0; j < tags_; j += kLanes<R>) {
        Vec<R> scores = load_first(chain_.transitions.data + i * tags_ + j, tags_ - j, kForbidden<R>);
        store(products_[i] + j, load(products_[i] + j) * vexp(scores - tables_.shift));
      }
    for (size_t k = 0; k < exact_.size(); ++k) products_[k % tags_][k / tags_] += R(exact_[k]);
    return std::move(products_);
  }

 private:
  // How many steps are collected in alphas_ and ratios_, so that their product is efficient.
  static constexpr Index kRows = 128;

  void step_back(const Group& group, Index s, Index alive) {
    const Index tags = tags_;
    if (waiting_ + alive > kRows) flush();
    unsigned unsafe[Group::kMost] = {};
    for (Index r = 0; r < alive; ++r) {
      const R *inflow = state_.inflow(group[r], s), *log_alpha = state_.log_alpha(group[r], s - 1);
      R *ratio = ratios_[waiting_ + r], *alpha = alphas_[waiting_ + r];
      for (Index j = 0; j < tags; j += kLanes<R>) {
        Vec<R> sum = load(inflow + j);
        store(ratio + j, sum >= kSafeInflow<R> ? load(marginals_[r] + j) / sum : Vec<R>{});
        store(alpha + j, vexp(load(log_alpha + j)));
        unsafe[r] |= lanes_below(sum, kSafeInflow<R>);
      }
    }
    multiply<SumProduct>(Product<R>{ratios_[waiting_], ratios_.stride(), 1, columns_[0], columns_.stride(),
                                    outflow_[0], outflow_.stride(), tags},
                         alive, tags);
    for (Index r = 0; r < alive; ++r) {
      const R weight = weights_[group[r]] / scale_;
      R *alpha = alphas_[waiting_ + r], *outflow = outflow_[r];
      for (Index j = 0; j < tags; j += kLanes<R>) {
        Vec<R> a = load(alpha + j);
        store(outflow + j, a * load(outflow + j));
        store(alpha + j, a * weight);
      }
      if (unsafe[r]) step_back_in_logs(group[r], s, marginals_[r], weight, outflow);
    }
    std::swap(marginals_, outflow_);
    waiting_ += alive;
  }

  // The same step for the tags that the forward pass summed in log space.
  void step_back_in_logs(Index b, Index s, const R* marginals, R weight, R* earlier) {
    for (Index j = 0; j < tags_; ++j) {
      if (state_.inflow(b, s)[j] >= kSafeInflow<R> || marginals[j] == 0) continue;
      tables_.column(b, chain_.steps.at(b, s), j, scratch_[0]);
      softmax_of_sum(state_.log_alpha(b, s - 1), scratch_[0], tags_, scratch_[1]);
      for (Index i = 0; i < tags_; ++i) earlier[i] += marginals[j] * scratch_[1][i];
      if (!out_.sums_transitions()) continue;
      exact_.resize(tags_ * tags_);
      for (Index i = 0; i < tags_; ++i) exact_[j * tags_ + i] += weight * marginals[j] * scratch_[1][i];
    }
  }

  void flush() {
    if (out_.sums_transitions())
      multiply<SumProduct, true>(Product<R>{alphas_[0], 1, alphas_.stride(), ratios_[0], ratios_.stride(),
                                            products_[0], products_.stride(), waiting_},
                                 tags_, tags_);
    waiting_ = 0;
  }

  const Chain<R>& chain_;
  const Tables<R>& tables_;
  const Matrix<R>& columns_;
  const State<const R>& state_;
  const R* weights_;
  const R scale_;
  const Gradients<R>& out_;
  const Index tags_;
  Matrix<R> marginals_, outflow_, scratch_, alphas_, ratios_, products_;
  std::vector<double> exact_;  // [next][previous]
  Index waiting_ = 0;
};

// The gradient of sum_b weights[b] * log Z[b], except for the start and end scores.
template <class R>
void backward_shared(const Chain<R>& chain, const State<const R>& state, const R* weights, const Gradients<R>& out) {
  const Tables<R> tables(chain);
  const Matrix<R> columns = tables.weights(tables.columns());
  R scale = 0;
  for (Index b = 0; b < chain.batch; ++b) scale = std::max(scale, std::abs(weights[b]));
  if (!std::isnormal(scale)) scale = 1;
  const Schedule schedule(chain.steps, chain.batch);
  std::vector<Matrix<R>> sums(out.sums_transitions() ? schedule.shares() : 0);
  parallel_for(schedule.shares(), chain.useful_threads(), [&](Index share) {
    BackwardShare<R> pass(chain, tables, columns, state, weights, scale, out);
    schedule.for_each_group(share, [&](const Group& group) { pass.run(group); });
    if (out.sums_transitions()) sums[share] = pass.finish();
  });
  out.add_transitions(sums, scale);
}

}  // namespace chaintag
