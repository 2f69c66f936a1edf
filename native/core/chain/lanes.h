// Forward and backward in one go, for few tags and shared transitions. Each sequence has one lane of the
// vectors, so no lane is spent on padding the tags, and no sum or maximum runs across a vector.
//
//   alpha[s][j]     = factor[s][j] * sum_i alpha[s-1][i] * exp(transitions[i][j])
//   outflow[s-1][i] = sum_j exp(transitions[i][j]) * ratio[s][j],  with ratio = factor * outflow
//   marginal[s][j]  = alpha[s][j] * outflow[s][j]
//
// A factor is exp(emission) times the step's scale. The bounds on underflow are those of forward.h, but there
// is no second way in log space: where a sum is too small to trust, this kernel gives up.
#pragma once

#include "chain/gradients.h"
#include "chain/state.h"
#include "chain/tables.h"

namespace chaintag {

// exp of a chain's scores, with the tags padded to a multiple of 3 for the products' tiles.
template <class R>
struct LaneTables {
  explicit LaneTables(const Chain<R>& chain)
      : scores(chain), padded(round_up(chain.tags, 3)), rows(chain.tags, padded, 1), columns(chain.tags, padded, 0), start(padded) {
    const Matrix<R> weights = scores.weights();
    for (Index i = 0; i < chain.tags; ++i) {
      for (Index j = 0; j < chain.tags; ++j) rows[i][j] = columns[j][i] = weights[i][j];
      start[i] = std::exp(scores.start()[i]);
      is_start_safe &= start[i] >= kSafeInflow<R> || scores.start()[i] == kForbidden<R>;
    }
  }

  const Tables<R> scores;
  const Index padded;
  Matrix<R> rows, columns;  // [previous][next] and [next][previous]
  std::vector<R> start;
  bool is_start_safe = true;
};

// The passes over one share's groups, each of up to kLanes sequences.
template <class R>
class LaneShare {
  using V = Vec<R>;
  static constexpr Index kSide = kLanes<R>;

 public:
  LaneShare(const Chain<R>& chain, const LaneTables<R>& tables, const TagArray<R>& marginals, double* log_z)
      : chain_(chain), tables_(tables), marginals_(marginals), log_z_(log_z), tags_(chain.tags), padded_(tables.padded),
        outflow_(allocate<V>(2 * padded_)), pairs_(allocate<V>(padded_ * padded_)) {
    std::fill_n(pairs_.get(), padded_ * padded_, V{});
  }

  // Writes the group's marginals and log Z, or returns false. No group may be longer than the first.
  bool run(const Group& group) {
    if (!steps_) steps_ = allocate<V>(group.length(0) * (2 * padded_ + 1));
    return forward(group) && backward(group);
  }

  // The sum of this share's pair marginals.
  Matrix<R> finish() const {
    Matrix<R> sums(tags_, tags_);
    for (Index i = 0; i < tags_; ++i)
      for (Index j = 0; j < tags_; ++j) sums[i][j] = sum_of(pairs_[i * padded_ + j]) * tables_.rows[i][j];
    return sums;
  }

 private:
  // How many steps' pairs are summed at once. They should still be in the first-level cache.
  static constexpr Index kStepsInSum = 16;

  V* alpha(Index s) const { return steps_.get() + s * (2 * padded_ + 1); }
  // The factors before their scale. The backward pass turns them into the ratios.
  V* factor(Index s) const { return alpha(s) + padded_; }
  V& scale(Index s) const { return alpha(s)[2 * padded_]; }

  __attribute__((flatten)) bool forward(const Group& group) {
    using F = Format<R>;
    const Index padded = padded_;
    double shifts[kSide] = {};
    typename F::Bits exponents{};
    for (Index s = 0, alive = group.size(); s < group.length(0); ++s) {
      while (group.length(alive - 1) <= s) --alive;
      V *const alphas = alpha(s), *const factors = factor(s), total{}, least = splat(R(1));
      const V shift = read_factors(group, s, alive);
      if (s == 0)
        for (Index j = 0; j < padded; ++j) total += alphas[j] = factors[j] * tables_.start[j];
      else
        multiply(alpha(s - 1), tables_.rows, [&](Index j, V inflow) {
          least = smaller(least, inflow);
          total += alphas[j] = factors[j] * inflow;
        });
      const unsigned unsafe = lanes_below(least, kSafeInflow<R>) | lanes_below(total, R(1));
      if (unsafe & ((1u << alive) - 1)) return false;
      // The scale is a power of 2, or 0 in a lane whose sequence has ended.
      const auto is_alive = lane_numbers<R>() < R(alive);
      const auto exponent = (typename F::Bits)total >> F::mantissa;
      const V by = scale(s) = is_alive ? (V)((2 * F::bias - exponent) << F::mantissa) : V{};
      for (Index j = 0; j < padded; ++j) alphas[j] *= by;
      exponents += (exponent - (F::bias + kSafeBits<R>)) & (typename F::Bits)is_alive;
      const V counted = is_alive ? shift : V{};
      for (Index r = 0; r < kSide; ++r) shifts[r] += counted[r];
    }
    const Tables<R>& scores = tables_.scores;
    for (Index r = 0; r < group.size(); ++r)
      log_z_[group[r]] = shifts[r] + (kLn2High + kLn2Low) * std::make_signed_t<Lane<typename F::Bits>>(exponents[r]) +
                         double(scores.shift) * (group.length(r) - 1) + scores.start_shift + scores.end_shift;
    return true;
  }

  __attribute__((flatten)) bool backward(const Group& group) {
    const Index padded = padded_;
    V *const outflow = outflow_.get(), *const marginals = outflow + padded;
    std::fill_n(outflow, padded, V{});
    for (Index s = group.length(0) - 1, alive = 0, unsummed = s; s >= 0; --s) {
      if (s % 16 == 15 && alive) normalise(s, lane_numbers<R>() < R(alive));
      if (const Index joined = alive; alive < group.size() && group.length(alive) > s)
        if (!join(group, s, joined, alive = group.alive(s))) return false;
      V *const ratios = factor(s), by = scale(s);
      const V* alphas = alpha(s);
      for (Index j = 0; j < padded; ++j) marginals[j] = alphas[j] * outflow[j], ratios[j] = ratios[j] * by * outflow[j];
      if (s > 0) multiply(ratios, tables_.columns, [&](Index i, V sum) { outflow[i] = sum; });
      write_marginals(group, s, alive, marginals);
      if (unsummed - s == kStepsInSum || s == 0) sum_pairs(s, std::exchange(unsummed, s));
    }
    return true;
  }

  // Starts the backward pass of the sequences from `first` up to `last`, whose last step is s.
  bool join(const Group& group, Index s, Index first, Index last) {
    const auto joins = (lane_numbers<R>() >= R(first)) & (lane_numbers<R>() < R(last));
    for (Index j = 0; j < tags_; ++j) outflow_[j] = joins ? splat(tables_.scores.end_weights()[j]) : outflow_[j];
    const V total = normalise(s, joins);
    for (Index r = first; r < last; ++r) {
      if (!(total[r] >= kSafeInflow<R>)) return false;
      log_z_[group[r]] += std::log(double(total[r]));
    }
    return true;
  }

  // Makes some lanes' marginals sum to 1, which rounding would undo along the chain. Returns their sums before.
  template <class Mask>
  V normalise(Index s, Mask lanes) {
    V total{};
    for (Index j = 0; j < tags_; ++j) total += alpha(s)[j] * outflow_[j];
    const V by = lanes ? 1 / total : splat(R(1));
    for (Index j = 0; j < tags_; ++j) outflow_[j] *= by;
    return total;
  }

  // factor(s) = exp(emissions less their maximum), lifted as in forward.h. Returns that maximum.
  V read_factors(const Group& group, Index s, Index alive) {
    const R* rows[kSide];
    find_rows(chain_.emissions, group, s, alive, rows);
    V *const factors = factor(s), top = splat(kForbidden<R>);
    const auto read_square = [&](Index first) {
      V square[kSide];
#pragma GCC unroll 16
      for (Index r = 0; r < kSide; ++r) square[r] = load(rows[r] + first);
      transpose(square);
#pragma GCC unroll 16
      for (Index j = 0; j < kSide; ++j) top = larger(top, factors[first + j] = square[j]);
    };
    for_each_square(read_square, [&](Index j) { top = larger(top, factors[j] = gather(rows, j, std::make_index_sequence<kSide>())); });
    for (Index j = tags_; j < padded_; ++j) factors[j] = splat(kForbidden<R>);
    for (Index j = 0, padded = padded_; j < padded; j += 3) {
      V x[3] = {factors[j] - top, factors[j + 1] - top, factors[j + 2] - top};
      lifted_exp<kSafeBits<R>>(x);
      for (int i = 0; i < 3; ++i) factors[j + i] = x[i];
    }
    return top;
  }

  // The first lane writes last, over what the lanes with no sequence have put in its row.
  void write_marginals(const Group& group, Index s, Index alive, const V* marginals) const {
    R* rows[kSide];
    find_rows(marginals_, group, s, alive, rows);
    const auto write_square = [&](Index first) {
      V square[kSide];
#pragma GCC unroll 16
      for (Index j = 0; j < kSide; ++j) square[j] = marginals[first + j];
      transpose(square);
#pragma GCC unroll 16
      for (Index r = kSide - 1; r >= 0; --r) store(rows[r] + first, square[r]);
    };
    for_each_square(write_square, [&](Index j) {
      for (Index r = kSide - 1; r >= 0; --r) rows[r][j] = marginals[j][r];
    });
  }

  // Each lane's row at step s. A lane with no sequence gets the first one's.
  template <class T>
  void find_rows(const TagArray<T>& array, const Group& group, Index s, Index alive, T** rows) const {
    for (Index r = 0; r < kSide; ++r) {
      const Index b = group[r < alive ? r : 0];
      rows[r] = array(b, chain_.steps.at(b, s));
    }
  }

  template <size_t... I>
  static V gather(const R* const* rows, Index j, std::index_sequence<I...>) {
    return V{rows[I][j]...};
  }

  // Covers the tags with squares, of which the last may overlap, or with single tags where few are left.
  template <class Square, class Single>
  void for_each_square(const Square& square, const Single& single) const {
    const Index tags = tags_;
    Index j = 0;
    for (; tags >= kSide && tags - j > kSide / 4; j += kSide) square(std::min(j, tags - kSide));
    for (; j < tags; ++j) single(j);
  }

  // Calls take(j, sum_i in[i] * weights[i][j]) for each padded tag.
  template <class Take>
  void multiply(const V* in, const Matrix<R>& weights, const Take& take) const {
    const Index padded = padded_;
    Index j = 0;
    for (; j + 9 <= padded; j += 9) multiply_tile<9>(in, weights, j, take);
    if (padded - j == 6) multiply_tile<6>(in, weights, j, take);
    if (padded - j == 3) multiply_tile<3>(in, weights, j, take);
  }

  template <int N, class Take>
  void multiply_tile(const V* in, const Matrix<R>& weights, Index first, const Take& take) const {
    V sums[N] = {};
    const R* row = weights[0] + first;
    for (Index i = 0; i < tags_; ++i, row += weights.stride())
#pragma GCC unroll 9
      for (int j = 0; j < N; ++j) sums[j] += in[i] * row[j];
#pragma GCC unroll 9
    for (int j = 0; j < N; ++j) take(first + j, sums[j]);
  }

  // pairs[i][j] += alpha[s][i] * ratio[s + 1][j], for s from `first` up to `last`.
  void sum_pairs(Index first, Index last) {
    const Index padded = padded_, stride = 2 * padded + 1;
    for (Index i = 0; i < padded; i += 3)
      for (Index j = 0; j < padded; j += 3) {
        V sums[9] = {};
        const V *alphas = alpha(first) + i, *ratios = factor(first) + j;
        for (Index s = first; s < last; ++s, alphas += stride) {
          ratios += stride;
          const V left[3] = {in_register(alphas[0]), in_register(alphas[1]), in_register(alphas[2])};
          const V right[3] = {in_register(ratios[0]), in_register(ratios[1]), in_register(ratios[2])};
#pragma GCC unroll 9
          for (int n = 0; n < 9; ++n) sums[n] += left[n / 3] * right[n % 3];
        }
        V* to = &pairs_[i * padded + j];
#pragma GCC unroll 9
        for (int n = 0; n < 9; ++n) to[n / 3 * padded + n % 3] += sums[n];
      }
  }

  const Chain<R>& chain_;
  const LaneTables<R>& tables_;
  const TagArray<R> marginals_;
  double* const log_z_;
  const Index tags_, padded_;
  Buffer<V> steps_, outflow_, pairs_;
};

}  // namespace chaintag
