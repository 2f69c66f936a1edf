// The passes of L-BFGS over its long vectors. Memory bounds them, so each does all that it can with what it reads.
#pragma once

#include <array>
#include <vector>

#include "matrix.h"
#include "pool.h"

namespace chaintag {

// Calls visit(i, n, sums) for the n values from each i, at most a vector of them, and totals its N sums.
// Runs are short, so that float loses few digits, and are cut by the size alone.
template <size_t N, class Visit>
std::array<double, N> sum_over(Index size, int threads, const Visit& visit) {
  constexpr Index kRun = 512, kTask = 32 * kRun, kStep = kLanes<float>;
  std::vector<std::array<double, N>> parts((size + kTask - 1) / kTask);
  parallel_for(parts.size(), threads, [&](Index task) {
    const Visit local = visit;  // which no store can then be taken to change
    std::array<double, N> part{};
    for (Index i = task * kTask, last = std::min(size, i + kTask); i < last;) {
      Vec<float> sums[N] = {};
      const Index end = std::min(last, i + kRun);
      for (; i + kStep <= end; i += kStep) local(i, kStep, sums);
      if (i < end) local(i, end - i, sums), i = end;
      for (size_t k = 0; k < N; ++k) part[k] += sum_of(sums[k]);
    }
    parts[task] = part;
  });
  std::array<double, N> totals{};
  for (const auto& part : parts)
    for (size_t k = 0; k < N; ++k) totals[k] += part[k];
  return totals;
}

struct LbfgsPasses {
  using V = Vec<float>;
  Index size;
  int threads;

  // Adds the L2 penalty's gradient, and gives the steepest descent, in which at 0 the L1 penalty cancels a slope of
  // up to c1. Returns sum |x|, sum x^2, the number of x that are not 0, and sum steepest^2.
  std::array<double, 4> penalise(const float* x, float c1, float c2, float* gradient, float* steepest) const {
    return sum_over<4>(size, threads, [=](Index i, Index n, V* sums) __attribute__((always_inline)) {
      const V at = load_first(x + i, n, 0.0f), slope = load_first(gradient + i, n, 0.0f) + 2 * c2 * at;
      const V cancelled = larger(smaller(slope, splat(c1)), splat(-c1));
      const V down = (at > 0 ? splat(-c1) : at < 0 ? splat(c1) : cancelled) - slope;
      store_first(gradient + i, n, slope), store_first(steepest + i, n, down);
      sums[0] += larger(at, -at), sums[1] += at * at, sums[2] += at != 0 ? splat(1.0f) : V{}, sums[3] += down * down;
    });
  }

  // out = scale * (a + share * b). Returns out . other. `out` may be `a`, and `other` may be `out`.
  double combine(float scale, const float* a, float share, const float* b, const float* other, float* out) const {
    return sum_over<1>(size, threads, [=](Index i, Index n, V* sums) __attribute__((always_inline)) {
      const V sum = scale * (load_first(a + i, n, 0.0f) + share * load_first(b + i, n, 0.0f));
      store_first(out + i, n, sum);
      sums[0] += sum * load_first(other + i, n, 0.0f);
    })[0];
  }

  // out = x + step * direction, but no weight goes against the steepest descent or across 0.
  // Returns steepest . (out - x).
  double step_in_orthant(const float* x, float step, const float* direction, const float* steepest, float* out) const {
    return sum_over<1>(size, threads, [=](Index i, Index n, V* sums) __attribute__((always_inline)) {
      const V at = load_first(x + i, n, 0.0f), way = load_first(direction + i, n, 0.0f), down = load_first(steepest + i, n, 0.0f);
      const V moved = way * down > 0 ? at + step * way : at, kept = moved * at < 0 ? V{} : moved;
      store_first(out + i, n, kept);
      sums[0] += down * (kept - at);
    })[0];
  }
};

}  // namespace chaintag
