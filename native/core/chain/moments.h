// Pair marginals, expectations and covariances, for transitions of either kind.
//
// The forward pass turns a chain into a Markov chain that runs backwards, by given[s][i][j] =
// P(y[s-1] = i | y[s] = j). For a cost f that adds u[s][j] over tags and v[s][i][j] over pairs:
//   arrival[s][j] = sum_i given[s][i][j] * (prefix[s-1][i] + v[s][i][j])
//   prefix[s][j]  = arrival[s][j] + u[s][j]                       the expected cost so far, given y[s] = j
//   pair[s][i][j] = given[s][i][j] * marginal[s][j]
//   Cov(pair, f)  = given[s][i][j] * Cov(y[s] = j, f) + pair[s][i][j] * (prefix[s-1][i] + v[s][i][j] - arrival[s][j])
// Summing either of the last two over j gives step s - 1. Covariances with f are the gradient of its
// expectation, which is also the Hessian of log Z times (u, v).
#pragma once

#include "chain/forward.h"
#include "chain/gradients.h"

namespace chaintag {

template <class R>
struct Cost {
  TagArray<const R> tags;
  PairArray<const R> pairs;  // null data means zeros
};

template <class R>
class Moments {
 public:
  Moments(const Chain<R>& chain, const Tables<R>& tables, const State<const R>& state, const Cost<R>* cost, Index b)
      : chain_(chain), log_alphas_(log_alphas(chain, state, b)), cost_(cost), b_(b), tags_(chain.tags), length_(chain.steps.length(b)),
        given_(tags_, tags_), marginals_(1, tags_), covariances_(1, tags_, 0) {
    softmax_of_sum(log_alphas_[length_ - 1], tables.end(), tags_, marginals_[0]);
    if (cost) expect();
  }

  double expectation() const { return expectation_; }

  // Writes weight times the covariances, or the marginals if there is no cost. Pairs go to `out`, or
  // to `sum` if that is not null.
  void backward(R weight, const Gradients<R>& out, Matrix<R>* sum) {
    Matrix<R> earlier_marginals(1, tags_, 0), earlier_covariances(1, tags_, 0), recent;
    if (sum) recent = Matrix<R>(tags_, tags_, 0);
    for (Index s = length_ - 1;; --s) {
      const Index t = chain_.steps.at(b_, s);
      if (s % 16 == 15) undo_drift();
      const R* result = cost_ ? covariances_[0] : marginals_[0];
      for (Index j = 0; j < tags_; ++j) out.emissions(b_, t)[j] = weight * result[j];
      // Summing in two stages keeps the digits of a long sequence.
      if (sum && s % 256 == 0)
        for (Index i = 0; i < tags_; ++i)
          for (Index j = 0; j < tags_; ++j) (*sum)[i][j] += std::exchange(recent[i][j], 0);
      if (s == 0) return;
      condition<R>(log_alphas_[s - 1], chain_.transitions(b_, t), tags_, given_, nullptr);
      for (Index i = 0; i < tags_; ++i) {
        Vec<R> marginal{}, covariance{};
        for (Index j = 0; j < tags_; j += kLanes<R>) {
          Vec<R> given = load(given_[i] + j), pair = given * load(marginals_[0] + j);
          marginal += pair;
          if (cost_) {
            pair = given * load(covariances_[0] + j) + pair * (cost_through(s, i, j) - load(arrival_[s] + j));
            covariance += pair;
          }
          if (sum) store(recent[i] + j, load(recent[i] + j) + weight * pair);
          else if (out.transitions.data) store_first(out.transitions(b_, t) + i * tags_ + j, tags_ - j, weight * pair);
        }
        earlier_marginals[0][i] = sum_of(marginal);
        if (cost_) earlier_covariances[0][i] = sum_of(covariance);
      }
      std::swap(marginals_, earlier_marginals);
      std::swap(covariances_, earlier_covariances);
    }
  }

 private:
  // Undoes rounding: marginals sum to 1, and covariances to 0.
  void undo_drift() {
    renormalise(marginals_[0], tags_);
    const R excess = std::accumulate(covariances_[0], covariances_[0] + tags_, R(0));
    for (Index j = 0; j < tags_; ++j) covariances_[0][j] -= excess * marginals_[0][j];
  }

  // prefix[s-1][i] + v[s][i][j...]. The cost of an impossible choice is never looked at.
  CHAINTAG_INLINE Vec<R> cost_through(Index s, Index i, Index j) const {
    Vec<R> cost = splat(prefix_[s - 1][i]);
    if (!cost_->pairs.data) return cost;
    cost += load_first(cost_->pairs(b_, chain_.steps.at(b_, s)) + i * tags_ + j, tags_ - j, R(0));
    return load(given_[i] + j) == 0 ? Vec<R>{} : cost;
  }

  void expect() {
    prefix_ = Matrix<R>(length_, tags_, 0);
    arrival_ = Matrix<R>(length_, tags_, 0);
    const Matrix<R> zeros(1, tags_, 0);
    for (Index s = 0; s < length_; ++s) {
      const Index t = chain_.steps.at(b_, s);
      const R* log_alpha = log_alphas_[s];
      if (s > 0) {
        condition<R>(log_alphas_[s - 1], chain_.transitions(b_, t), tags_, given_, nullptr);
        for (Index j = 0; j < tags_; j += kLanes<R>) {
          Vec<R> sum{};
          for (Index i = 0; i < tags_; ++i) sum += load(given_[i] + j) * cost_through(s, i, j);
          store(arrival_[s] + j, sum);
        }
      }
      R* prefix = prefix_[s];
      for (Index j = 0; j < tags_; ++j)
        if (log_alpha[j] != kForbidden<R>) prefix[j] = arrival_[s][j] + cost_->tags(b_, t)[j];
      // Only differences between tags matter later on, so the common part moves to a double.
      const R common = prefix[argmax_of_sum(log_alpha, zeros[0], tags_)];
      for (Index j = 0; j < tags_; ++j) prefix[j] -= common;
      expectation_ += common;
    }
    const R *prefix = prefix_[length_ - 1], *marginals = marginals_[0];
    const R mean = std::inner_product(prefix, prefix + tags_, marginals, R(0));
    for (Index j = 0; j < tags_; ++j) covariances_[0][j] = marginals[j] * (prefix[j] - mean);
    const bool has_path = std::accumulate(marginals, marginals + tags_, R(0)) != 0;
    expectation_ = has_path ? expectation_ + mean : 0;
  }

  const Chain<R>& chain_;
  const Matrix<R> log_alphas_;
  const Cost<R>* cost_;
  const Index b_, tags_, length_;
  Matrix<R> given_, marginals_, covariances_, prefix_, arrival_;
  double expectation_ = 0;
};

// The gradient of sum_b weights[b] * E[cost], or of log Z if there is no cost, except for the start and end scores.
// With a cost, `expectations` gets E[cost].
template <class R>
void backward_general(const Chain<R>& chain, const State<const R>& state, const Cost<R>* cost, const R* weights,
                      const Gradients<R>& out, R* expectations) {
  const Tables<R> tables(chain);
  const Index shares = std::min<Index>(chain.batch, 16);
  std::vector<Matrix<R>> sums(out.sums_transitions() ? shares : 0);
  parallel_for(shares, chain.useful_threads(), [&](Index share) {
    Matrix<R>* sum = sums.empty() ? nullptr : &(sums[share] = Matrix<R>(chain.tags, chain.tags, 0));
    for (Index b = share; b < chain.batch; b += shares) {
      if (chain.steps.length(b) == 0) continue;
      Moments<R> moments(chain, tables, state, cost, b);
      if (cost) expectations[b] = R(moments.expectation());
      moments.backward(weights[b], out, sum);
    }
  });
  out.add_transitions(sums, 1);
}

template <class R>
void expect(const Chain<R>& chain, const State<const R>& state, const Cost<R>& cost, R* expectations) {
  const Tables<R> tables(chain);
  chain.for_each_sequence([&](Index b) { expectations[b] = R(Moments<R>(chain, tables, state, &cost, b).expectation()); });
}

}  // namespace chaintag
