// The forward pass:  alpha[s][j] = exp(emissions[s][j]) * sum_i alpha[s-1][i] * exp(transitions[i][j]).
// Each step is rescaled so that its largest alpha is 1, and the logs of the scales add up to log Z.
#pragma once

#include "chain/tables.h"

namespace chaintag {

// The smallest sum over i that is trusted.
// With shared transitions that sum is a matrix product in probability space. Its factors are at
// most 1, so underflow moves it by less than tags * 1e-38 (1e-308 in double), which is nothing beside a
// sum above this limit. A smaller sum is taken again in log space. The state is log alpha, which
// cannot underflow, so a path that falls far behind is still there if it comes back to win.
template <class R>
constexpr R kSafeInflow = sizeof(R) == 4 ? R(1e-24) : R(1e-250);

template <class R>
void forward_group(const Chain<R>& chain, const Tables<R>& tables, const Matrix<R>& weights, const Group& group,
                   const State<R>& state, double* log_z) {
  const Index tags = chain.tags;
  Matrix<R> alpha(group.size(), tags), inflow(group.size(), tags), incoming(group.size(), tags), column(1, tags);
  double offsets[Group::kMost] = {};
  for (Index s = 0; s < group.length(0); ++s) {
    const Index alive = group.alive(s);
    // Each stage runs over the whole group: rows are independent, so their latencies overlap.
    if (s > 0) {
      multiply<SumProduct>(alpha, weights, inflow, alive, tags, tags);
      for (Index r = 0; r < alive; ++r) {
        const Index b = group[r];
        R* kept = state.inflow(b, s);
        unsigned unsafe = 0;
        for (Index j = 0; j < tags; j += kLanes<R>) {
          Vec<R> sum = load(inflow[r] + j);
          store(kept + j, sum);
          store(incoming[r] + j, vlog(sum));
          unsafe |= lanes_below(sum, kSafeInflow<R>);
        }
        if (!unsafe) continue;
        const Index t = chain.steps.at(b, s);
        for (Index j = 0; j < tags; ++j) {
          if (inflow[r][j] >= kSafeInflow<R> || chain.emissions(b, t)[j] == kForbidden<R>) continue;
          double shift = double(tables.column(b, t, j, column[0])) - tables.shift;
          incoming[r][j] = R(shift + softmax_of_sum(state.log_alpha(b, s - 1), column[0], tags, column[0]));
        }
      }
    }
    for (Index r = 0; r < alive; ++r) {
      const R* emissions = chain.emissions(group[r], chain.steps.at(group[r], s));
      offsets[r] += absorb(s ? incoming[r] : tables.start(), emissions, tags, state.log_alpha(group[r], s));
    }
    for (Index r = 0; r < alive; ++r) {
      const R* log_alpha = state.log_alpha(group[r], s);
      for (Index j = 0; j < tags; j += kLanes<R>) store(alpha[r] + j, vexp(load(log_alpha + j)));
    }
  }
  for (Index r = 0; r < group.size(); ++r) log_z[group[r]] = offsets[r] + double(tables.shift) * (group.length(r) - 1);
}

// One step in log space, for transitions of either kind:
//   given[i][j] = P(previous tag i | tag j), which is proportional to alpha[i] * exp(transitions[i][j]).
// If `incoming` is not null it gets the log of each column's sum, less the shift that is returned.
template <class R>
R condition(const R* log_alpha, const R* transitions, Index tags, Matrix<R>& given, R* incoming) {
  const R shift = shift_of(transitions, tags * tags);
  for (Index j = 0; j < tags; j += kLanes<R>) {
    Vec<R> top = splat(kForbidden<R>), sum{};
    for (Index i = 0; i < tags; ++i) {
      Vec<R> score = (load_first(transitions + i * tags + j, tags - j, kForbidden<R>) - shift) + log_alpha[i];
      store(given[i] + j, score);
      top = larger(top, score);
    }
    Vec<R> finite = top == kForbidden<R> ? Vec<R>{} : top;
    for (Index i = 0; i < tags; ++i) {
      Vec<R> weight = vexp(load(given[i] + j) - finite);
      store(given[i] + j, weight);
      sum += weight;
    }
    if (incoming) {
      store(incoming + j, sum == sum ? top + vlog(sum) : sum);
      continue;
    }
    Vec<R> scale = sum == 0 ? Vec<R>{} : 1 / sum;
    for (Index i = 0; i < tags; ++i) store(given[i] + j, load(given[i] + j) * scale);
  }
  return shift;
}

template <class R>
double forward_pairwise(const Chain<R>& chain, const Tables<R>& tables, Index b, const State<R>& state) {
  Matrix<R> given(chain.tags, chain.tags), incoming(1, chain.tags);
  double offset = 0;
  for (Index s = 0; s < chain.steps.length(b); ++s) {
    const Index t = chain.steps.at(b, s);
    if (s > 0) offset += condition(state.log_alpha(b, s - 1), chain.transitions(b, t), chain.tags, given, incoming[0]);
    offset += absorb(s ? incoming[0] : tables.start(), chain.emissions(b, t), chain.tags, state.log_alpha(b, s));
  }
  return offset;
}

// Fills the state, and returns each sequence's log Z.
template <class R>
std::vector<double> forward(const Chain<R>& chain, const State<R>& state) {
  const Tables<R> tables(chain);
  std::vector<double> log_z(chain.batch);
  if (chain.transitions.pairwise) {
    chain.for_each_sequence([&](Index b) { log_z[b] = forward_pairwise(chain, tables, b, state); });
  } else {
    Matrix<R> weights = tables.weights(tables.rows());
    // Padding must never look unsafe.
    for (Index i = 0; i < chain.tags; ++i) std::fill(weights[i] + chain.tags, weights[i] + chain.width(), R(1));
    const Schedule schedule(chain.steps, chain.batch);
    parallel_for(schedule.shares(), chain.useful_threads(), [&](Index share) {
      schedule.for_each_group(share, [&](const Group& group) {
        forward_group(chain, tables, weights, group, state, log_z.data());
      });
    });
  }
  Matrix<R> last(1, chain.tags);
  for (Index b = 0; b < chain.batch; ++b)
    if (Index length = chain.steps.length(b))
      log_z[b] += double(tables.start_shift) + tables.end_shift +
                  softmax_of_sum(state.log_alpha(b, length - 1), tables.end(), chain.tags, last[0]);
  return log_z;
}

}  // namespace chaintag
