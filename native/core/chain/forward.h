// The forward pass:  alpha[s][j] = exp(emissions[s][j]) * inflow[s][j]
//                   inflow[s][j] = sum_i alpha[s-1][i] * exp(transitions[i][j])
// Each step is rescaled, and the logs of the scales add up to log Z.
//
// With shared transitions, a step is a matrix product and an exp for each tag. An inflow that is too small to
// trust is taken again in log space, from the inflows before it. So a path that falls far behind is still
// there if it comes back to win, even though its alpha has underflowed.
#pragma once

#include <optional>

#include "chain/state.h"
#include "chain/tables.h"

namespace chaintag {

// The log of the largest alpha at a step, which `log_alpha` leaves out.
template <class R, class T>
double log_of_largest(const Chain<R>& chain, const State<T>& state, Index b, Index s) {
  return chain.transitions.pairwise ? 0 : std::log(double(shift_of<R>(state.alpha(b, s), chain.tags)));
}

// out = the marginals of a sequence's last step. Returns log sum_j alpha[j] * exp(end[j]).
template <class R, class T>
double last_marginals(const Chain<R>& chain, const Tables<R>& tables, const State<T>& state, Index b, R* out) {
  const Index s = chain.steps.length(b) - 1, tags = chain.tags;
  if (!chain.transitions.pairwise) {
    for (Index j = 0; j < tags; j += kLanes<R>) store(out + j, load<R>(state.alpha(b, s) + j) * load(tables.end_weights() + j));
    if (const R total = renormalise(out, tags); total >= kSafeInflow<R>) return std::log(double(total));
  }
  log_alpha(chain, state, b, s, out);
  return log_of_largest(chain, state, b, s) + softmax_of_sum(out, tables.end(), tags, out);
}

// The forward pass over one group, with shared transitions.
template <class R>
class ForwardGroup {
 public:
  ForwardGroup(const Chain<R>& chain, const Tables<R>& tables, const Group& group, const State<R>& state)
      : chain_(chain), tables_(tables), group_(group), state_(state), rows_(2 * Group::kMost + 2, chain.tags) {}

  // It writes the log of the product of each sequence's scales.
  void run(const Matrix<R>& weights, double* log_scales) {
    const Index tags = chain_.tags;
    for (Index r = 0; r < group_.size(); ++r) {
      std::copy_n(tables_.start(), chain_.width(), state_.inflow(group_[r], 0));
      emit_in_logs(r, 0);
    }
    const Product<R> product{alpha(0), rows_.stride(), 1, weights[0], weights.stride(), inflow(0), rows_.stride(), tags};
    for (Index s = 1; s < group_.length(0); ++s) {
      const Index alive = group_.alive(s);
      multiply<SumProduct>(product, alive, tags);
      in_lockstep(alive, [&](Index first, auto count) { emit<count>(first, s); });
    }
    for (Index r = 0; r < group_.size(); ++r)
      log_scales[group_[r]] = shifts_[r] + (kLn2High + kLn2Low) * halvings_[r] + double(tables_.shift) * (group_.length(r) - 1);
  }

 private:
  R* alpha(Index r) { return rows_[r]; }
  R* inflow(Index r) { return rows_[Group::kMost + r]; }
  R* scratch(Index i) { return rows_[2 * Group::kMost + i]; }

  // alpha from the inflow, for N rows. The best emission's exp is lifted to 1 / kSafeInflow, so with safe inflows
  // the largest alpha is at least 1, and rescaling never magnifies what underflow has lost.
  template <int N>
  __attribute__((flatten)) void emit(Index first, Index s) {
    using F = Format<R>;
    const Index tags = chain_.tags, stride = rows_.stride(), row = state_.row;
    R *const alphas = alpha(first), *const inflows = inflow(first), *kept[N], shift[N];
    const R* emissions[N];
    Vec<R> top[N], least[N];
    for (int i = 0; i < N; ++i) {
      const Index b = group_[first + i];
      emissions[i] = chain_.emissions(b, chain_.steps.at(b, s)), kept[i] = state_.alpha(b, s);
      top[i] = splat(kForbidden<R>), least[i] = splat(R(1));
    }
    for_each_vector<R>(tags, [&](Index j, Index n) {
      for (int i = 0; i < N; ++i) top[i] = larger(top[i], load_first(emissions[i] + j, n, kForbidden<R>));
    });
    for (int i = 0; i < N; ++i) shift[i] = max_of(top[i]), top[i] = Vec<R>{};
    for_each_vector<R>(tags, [&](Index j, Index n) {
      Vec<R> x[N];
      for (int i = 0; i < N; ++i) x[i] = load_first(emissions[i] + j, n, kForbidden<R>) - shift[i];
      lifted_exp<kSafeBits<R>>(x);
      for (int i = 0; i < N; ++i) {
        const Vec<R> sum = load(inflows + i * stride + j);
        store(kept[i] + row + j, sum);
        store(alphas + i * stride + j, x[i] *= sum);
        top[i] = larger(top[i], x[i]), least[i] = smaller(least[i], sum);
      }
    });
    Vec<R> scale[N];
    unsigned unsafe = 0;
    for (int i = 0; i < N; ++i) {
      const R largest = max_of(top[i]);
      const auto exponent = (typename F::Bits)splat(largest) >> F::mantissa;
      scale[i] = (Vec<R>)((2 * F::bias - exponent) << F::mantissa);
      if (lanes_below(least[i], kSafeInflow<R>) || !(largest >= 1)) unsafe |= 1 << i;
      else shifts_[first + i] += shift[i], halvings_[first + i] += Index(exponent[0]) - F::bias - kSafeBits<R>;
    }
    for (Index j = 0; j < tags; j += kLanes<R>)
      for (int i = 0; i < N; ++i) {
        const Vec<R> scaled = load(alphas + i * stride + j) * scale[i];
        store(alphas + i * stride + j, scaled), store(kept[i] + j, scaled);
      }
    for (; unsafe; unsafe &= unsafe - 1) {
      sum_again_in_logs(first + __builtin_ctz(unsafe), s);
      emit_in_logs(first + __builtin_ctz(unsafe), s);
    }
  }

  // Replaces each inflow that is not safe with its log.
  __attribute__((noinline)) void sum_again_in_logs(Index r, Index s) {
    const Index b = group_[r], t = chain_.steps.at(b, s);
    const R* emissions = chain_.emissions(b, t);
    R *kept = state_.inflow(b, s), *earlier = scratch(0), *column = scratch(1);
    std::optional<double> largest;
    for (Index j = 0; j < chain_.tags; ++j) {
      if (kept[j] >= kSafeInflow<R>) continue;
      kept[j] = kForbidden<R>;
      if (emissions[j] == kForbidden<R>) continue;
      if (!largest) log_alpha(chain_, state_, b, s - 1, earlier), largest = log_of_largest(chain_, state_, b, s - 1);
      const double shift = double(tables_.column(b, t, j, column)) - tables_.shift;
      kept[j] = R(shift + *largest + softmax_of_sum(earlier, column, chain_.tags, column));
    }
  }

  __attribute__((noinline)) void emit_in_logs(Index r, Index s) {
    R *row = alpha(r), *kept = state_.alpha(group_[r], s);
    shifts_[r] += log_alpha(chain_, state_, group_[r], s, row);
    for (Index j = 0, tags = chain_.tags; j < tags; j += kLanes<R>) {
      const Vec<R> weight = vexp(load(row + j));
      store(row + j, weight), store(kept + j, weight);
    }
  }

  const Chain<R>& chain_;
  const Tables<R>& tables_;
  const Group group_;
  const State<R> state_;
  Matrix<R> rows_;
  // The scales so far: exp(shifts) * 2^halvings.
  double shifts_[Group::kMost] = {};
  Index halvings_[Group::kMost] = {};
};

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
  Matrix<R> given(chain.tags, chain.tags), latest(1, chain.tags);
  std::copy_n(tables.start(), chain.width(), state.inflow(b, 0));
  double offset = 0;
  for (Index s = 0; s < chain.steps.length(b); ++s) {
    if (s > 0) offset += condition(latest[0], chain.transitions(b, chain.steps.at(b, s)), chain.tags, given, state.inflow(b, s));
    offset += log_alpha(chain, state, b, s, latest[0]);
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
    const Matrix<R> weights = tables.weights();
    const Schedule schedule(chain.steps, chain.batch);
    parallel_for(schedule.shares(), chain.useful_threads(), [&](Index share) {
      schedule.for_each_group(share, [&](const Group& group) { ForwardGroup<R>(chain, tables, group, state).run(weights, log_z.data()); });
    });
  }
  [[maybe_unused]] FlushSubnormals flush;
  Matrix<R> last(1, chain.tags);
  for (Index b = 0; b < chain.batch; ++b)
    if (chain.steps.length(b))
      log_z[b] += double(tables.start_shift) + tables.end_shift + last_marginals(chain, tables, state, b, last[0]);
  return log_z;
}

}  // namespace chaintag
