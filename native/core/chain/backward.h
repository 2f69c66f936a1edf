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
      for (; joined < alive; ++joined) {
        last_marginals(chain_, tables_, state_, group[joined], marginals_[joined]);
        shares_[joined] = weights_[group[joined]] / scale_;
      }
      if (s % 16 == 15)
        for (Index r = 0; r < alive; ++r) renormalise(marginals_[r], tags_);
      if (s > 0) step_back(group, s, alive);
      else in_lockstep(alive, [&](Index first, auto count) { write<count, false>(group, first, s); });
    }
  }

  // The weighted sum of this share's pair marginals. rows: Tables::weights().
  Matrix<R> finish(const Matrix<R>& rows) {
    flush();
    for (Index i = 0; i < tags_; ++i)
      for (Index j = 0; j < tags_; j += kLanes<R>) store(products_[i] + j, load(products_[i] + j) * load(rows[i] + j));
    for (size_t k = 0; k < exact_.size(); ++k) products_[k % tags_][k / tags_] += R(exact_[k]);
    return std::move(products_);
  }

 private:
  // How many steps are collected in alphas_ and ratios_, so that their product is efficient.
  static constexpr Index kRows = 64;

  void step_back(const Group& group, Index s, Index alive) {
    if (waiting_ + alive > kRows) flush();
    bool unsafe = false;
    in_lockstep(alive, [&](Index first, auto count) { unsafe |= write<count, true>(group, first, s); });
    multiply<SumProduct>(Product<R>{ratios_[waiting_], ratios_.stride(), 1, columns_[0], columns_.stride(),
                                    outflow_[0], outflow_.stride(), tags_},
                         alive, tags_);
    in_lockstep(alive, [&](Index first, auto count) { times_alpha<count>(group, first, s - 1); });
    for (Index r = 0; unsafe && r < alive; ++r) step_back_in_logs(group[r], s, marginals_[r], shares_[r], outflow_[r]);
    std::swap(marginals_, outflow_);
    waiting_ += alive;
  }

  // Writes N rows' weighted marginals, and their ratios too if they go on. An inflow that is kept as a log
  // has the ratio 0. Returns whether there was one.
  template <int N, bool GoesOn>
  __attribute__((flatten)) bool write(const Group& group, Index first, Index s) {
    const Index stride = marginals_.stride();
    const R *marginals = marginals_[first], *inflows[N];
    R *ratios = GoesOn ? ratios_[waiting_ + first] : nullptr, *to[N], weight[N];
    for (int i = 0; i < N; ++i) {
      const Index b = group[first + i];
      to[i] = out_.emissions(b, chain_.steps.at(b, s)), inflows[i] = state_.inflow(b, s), weight[i] = weights_[b];
    }
    Vec<R> least = splat(R(1));
    for_each_vector<R>(tags_, [&](Index j, Index n) {
      for (int i = 0; i < N; ++i) {
        const Vec<R> marginal = load(marginals + i * stride + j);
        store_first(to[i] + j, n, marginal * weight[i]);
        if constexpr (GoesOn) {
          const Vec<R> inflow = load(inflows[i] + j);
          store(ratios + i * stride + j, larger(Vec<R>{}, marginal / inflow));
          least = smaller(least, inflow);
        }
      }
    });
    return lanes_below(least, kSafeInflow<R>);
  }

  // Turns N rows of the outflow into the marginals of step s, and collects that step's weighted alpha.
  template <int N>
  void times_alpha(const Group& group, Index first, Index s) {
    const Index stride = outflow_.stride();
    const R* alphas[N];
    R *outflow = outflow_[first], *collected = alphas_[waiting_ + first], share[N];
    for (int i = 0; i < N; ++i) alphas[i] = state_.alpha(group[first + i], s), share[i] = shares_[first + i];
    for (Index j = 0, tags = tags_; j < tags; j += kLanes<R>)
      for (int i = 0; i < N; ++i) {
        const Vec<R> alpha = load(alphas[i] + j);
        store(outflow + i * stride + j, alpha * load(outflow + i * stride + j));
        store(collected + i * stride + j, alpha * share[i]);
      }
  }

  // The same step for the tags that the forward pass summed in log space.
  void step_back_in_logs(Index b, Index s, const R* marginals, R weight, R* earlier) {
    R *before = nullptr, *given = scratch_[1];
    for (Index j = 0; j < tags_; ++j) {
      if (state_.inflow(b, s)[j] > 0 || marginals[j] == 0) continue;
      if (!before) log_alpha(chain_, state_, b, s - 1, before = scratch_[0]);
      tables_.column(b, chain_.steps.at(b, s), j, given);
      softmax_of_sum(before, given, tags_, given);
      for (Index i = 0; i < tags_; ++i) earlier[i] += marginals[j] * given[i];
      if (!out_.sums_transitions()) continue;
      exact_.resize(tags_ * tags_);
      for (Index i = 0; i < tags_; ++i) exact_[j * tags_ + i] += weight * marginals[j] * given[i];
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
  R shares_[Group::kMost];     // the group's weights, in units of the scale
  Index waiting_ = 0;
};

// The gradient of sum_b weights[b] * log Z[b], except for the start and end scores.
template <class R>
void backward_shared(const Chain<R>& chain, const State<const R>& state, const R* weights, const Gradients<R>& out) {
  const Tables<R> tables(chain);
  const Matrix<R> rows = tables.weights(), columns = transposed(rows, chain.tags, R(0));
  R scale = 0;
  for (Index b = 0; b < chain.batch; ++b) scale = std::max(scale, std::abs(weights[b]));
  if (!std::isnormal(scale)) scale = 1;
  const Schedule schedule(chain.steps, chain.batch);
  std::vector<Matrix<R>> sums(out.sums_transitions() ? schedule.shares() : 0);
  parallel_for(schedule.shares(), chain.useful_threads(), [&](Index share) {
    BackwardShare<R> pass(chain, tables, columns, state, weights, scale, out);
    schedule.for_each_group(share, [&](const Group& group) { pass.run(group); });
    if (out.sums_transitions()) sums[share] = pass.finish(rows);
  });
  out.add_transitions(sums, scale);
}

}  // namespace chaintag
