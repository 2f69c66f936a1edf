// One pass of the algorithms that update the weights after each sequence.
#pragma once

#include "chain/backward.h"
#include "chain/viterbi.h"
#include "features/sparse.h"

namespace chaintag {

// A linear CRF with its training data. Weights are [attributes + tags, tags]: a row for each attribute, then the transitions.
struct OnlineModel {
  Sparse items;
  const int64_t *bounds, *gold;  // sequence n is the items from bounds[n] up to bounds[n + 1]
  Index tags;
  const float* active;     // 1 for each weight that exists, else 0
  const float* penalties;  // [tags + 2, tags]: added to the transitions, start and end
  float* weights;

  Index transition_row(Index tag) const { return items.width + tag; }
};

// The chain of one sequence under `scale` times the weights.
class OnlineChain {
 public:
  OnlineChain(const OnlineModel& m, Index n, float scale)
      : first(m.bounds[n]), length(m.bounds[n + 1] - first), gold(m.gold + first), emissions_(length * m.tags),
        transitions_(m.tags * m.tags),
        chain{1, length, m.tags, {emissions_.data(), 0, m.tags}, {transitions_.data(), false, length, m.tags},
              m.penalties + m.tags * m.tags, m.penalties + (m.tags + 1) * m.tags, Steps(1, length, nullptr, nullptr), 1} {
    m.items.rows_times(first, first + length, m.weights, m.tags, emissions_.data());
    for (float& score : emissions_) score *= scale;
    for (size_t k = 0; k < transitions_.size(); ++k)
      transitions_[k] = scale * m.weights[m.transition_row(0) * m.tags + k] + m.penalties[k];
  }

  const Index first, length;
  const int64_t* gold;

 private:
  std::vector<float> emissions_, transitions_;

 public:
  const Chain<float> chain;
};

// Stochastic gradient descent on -log P(gold) + lambda / 2 * |w|^2, at the rate 1 / (lambda * step).
// The penalty shrinks every weight at every step, so the shrinking is kept aside as one number.
inline double descend(const OnlineModel& m, const int64_t* order, Index count, double lambda, double step) {
  const Index tags = m.tags, size = m.transition_row(tags) * tags;
  double loss = 0, scale = 1;
  auto fold_scale = [&] {
    for (Index k = 0; k < size; ++k) m.weights[k] *= float(scale);
    scale = 1;
  };
  for (Index i = 0; i < count; ++i, ++step) {
    scale *= std::max(1 - 1 / step, 0.0);
    if (scale < 1e-6) fold_scale();
    const OnlineChain sequence(m, order[i], float(scale));
    const Index row = State<float>::row_for(tags);
    std::vector<float> state(sequence.length * 2 * row), by_item(sequence.length * tags), by_pair(tags * tags);
    loss += forward(sequence.chain, State<float>{state.data(), sequence.length, row})[0] - path_score(sequence.chain, 0, sequence.gold);
    const Gradients<float> out{{by_item.data(), 0, tags}, {by_pair.data(), false, sequence.length, tags}, nullptr, nullptr};
    const float gain = float(1 / (lambda * step * scale)), against = -gain;
    backward_shared(sequence.chain, State<const float>{state.data(), sequence.length, row}, &against, out);
    out.add_paths(sequence.chain, sequence.gold, &gain);
    auto add = [&](Index to, float value, const float* gradient) {
      for (Index j = 0; j < tags; ++j) m.weights[to * tags + j] += value * gradient[j] * m.active[to * tags + j];
    };
    for (Index t = 0; t < sequence.length; ++t)
      for (Index k = m.items.starts[sequence.first + t]; k < m.items.starts[sequence.first + t + 1]; ++k)
        add(m.items.columns[k], m.items.value(k), &by_item[t * tags]);
    for (Index tag = 0; tag < tags; ++tag) add(m.transition_row(tag), 1, &by_pair[tag * tags]);
  }
  fold_scale();
  return loss;
}

// The rules that learn from a wrong best path. With d = the gold path's features less that path's,
// each adds rate * d, and AROW scales each weight's share by its variance.
struct Correction {
  enum Rule { kPerceptron, kPassive, kPassiveI, kPassiveII, kArow } rule;
  double strength;  // C for the passive-aggressive rules, gamma for AROW
  bool error_sensitive;
  // For AROW the variances; otherwise the sum of step * change, from which the average follows.
  double* extra;

  double cost(double margin, Index wrong, Index length) const {
    if (rule == kPerceptron) return double(wrong) / length;
    return margin + (rule == kArow ? wrong : error_sensitive ? std::sqrt(wrong) : 1);
  }

  double rate(double cost, double norm) const {
    switch (rule) {
      case kPerceptron: return 1;
      case kPassive: return cost / norm;
      case kPassiveI: return std::min(strength, cost / norm);
      case kPassiveII: return cost / (norm + 0.5 / strength);
      default: return cost / (norm + strength);
    }
  }
};

using Changes = std::vector<std::pair<Index, double>>;

// The gold path's features less this path's: one entry for each active weight that they touch.
inline Changes difference(const OnlineModel& m, const OnlineChain& sequence, const int64_t* path) {
  Changes raw, merged;
  for (Index t = 0; t < sequence.length; ++t)
    for (auto [tags, sign] : {std::pair{sequence.gold, 1}, std::pair{path, -1}}) {
      if (t > 0) raw.emplace_back(m.transition_row(tags[t - 1]) * m.tags + tags[t], sign);
      if (path[t] == sequence.gold[t]) continue;
      for (Index k = m.items.starts[sequence.first + t]; k < m.items.starts[sequence.first + t + 1]; ++k)
        raw.emplace_back(m.items.columns[k] * m.tags + tags[t], sign * m.items.value(k));
    }
  std::sort(raw.begin(), raw.end());
  for (auto [place, change] : raw) {
    if (!m.active[place]) continue;
    if (merged.empty() || merged.back().first != place) merged.emplace_back(place, 0);
    merged.back().second += change;
  }
  return merged;
}

// One pass of a Correction over the sequences in `order`. Returns the loss.
inline double correct(const OnlineModel& m, const int64_t* order, Index count, const Correction& how, double step) {
  const bool arow = how.rule == Correction::kArow;
  double loss = 0;
  for (Index i = 0; i < count; ++i, ++step) {
    const OnlineChain sequence(m, order[i], 1);
    std::vector<int64_t> path(sequence.length);
    float best = 0;
    Viterbi<float>(sequence.chain, path.data(), &best).run();
    if (!std::isfinite(best)) return best;
    Index wrong = 0;
    for (Index t = 0; t < sequence.length; ++t) wrong += path[t] != sequence.gold[t];
    if (wrong == 0) continue;
    const double cost = how.cost(best - path_score(sequence.chain, 0, sequence.gold), wrong, sequence.length);
    loss += cost;
    const Changes changes = difference(m, sequence, path.data());
    double norm = 0;
    for (auto [place, change] : changes) norm += change * change * (arow ? how.extra[place] : 1);
    if (norm == 0) continue;
    const double rate = how.rate(cost, norm);
    for (auto [place, change] : changes) {
      double& extra = how.extra[place];
      m.weights[place] += float(rate * change * (arow ? extra : 1));
      extra = arow ? 1 / (1 / extra + change * change / how.strength) : extra + step * rate * change;
    }
  }
  return loss;
}

}  // namespace chaintag
