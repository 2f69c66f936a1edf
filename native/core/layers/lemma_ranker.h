// Chooses each token's lemma among its word's candidates.
//
//   score[candidate] = the token's query . the sum of the embeddings of the candidate's features
#pragma once

#include <cmath>

#include "layers/lemma_candidates.h"

namespace chaintag {

constexpr Index kLemmaWidth = 16;

class LemmaRanker {
 public:
  // The embeddings have a row for each kind of feature, which serves its unknown values, and then one for each of `features`.
  LemmaRanker(const uint32_t* features, Index count) : rows_(count) {
    for (Index i = 0; i < count; ++i)
      if (!rows_[features[i]]) rows_.add(features[i], int32_t(kLemmaFeatures + i));
  }

  Index row(const LemmaCandidate& candidate, Index feature) const {
    const Index found = rows_[candidate.features[feature]];
    return found ? found : feature;
  }

  // Takes up one word's candidates.
  void embed(const LemmaCandidates& candidates, const float* embeddings, std::vector<float>& sums) const {
    sums.assign(candidates.all.size() * kLemmaWidth, 0);
    for (size_t c = 0; c < candidates.all.size(); ++c)
      for (Index feature = 0; feature < kLemmaFeatures; ++feature) {
        const float* embedding = embeddings + row(candidates.all[c], feature) * kLemmaWidth;
        for (Index j = 0; j < kLemmaWidth; j += kLanes<float>) store(&sums[c * kLemmaWidth + j], load(&sums[c * kLemmaWidth + j]) + load(embedding + j));
      }
  }

  // The best candidate for a query, and its probability with all scores times `scale`.
  static std::pair<Index, float> choose(const std::vector<float>& sums, const float* query, float scale, std::vector<float>& scores) {
    const Index count = sums.size() / kLemmaWidth;
    scores.assign(round_up(count, kLanes<float>), kForbidden<float>);
    Index best = 0;
    for (Index c = 0; c < count; ++c) {
      Vec<float> products{};
      for (Index j = 0; j < kLemmaWidth; j += kLanes<float>) products += load(&sums[c * kLemmaWidth + j]) * load(query + j);
      if ((scores[c] = sum_of(products)) > scores[best]) best = c;
    }
    Vec<float> total{};
    for (Index c = 0; c < count; c += kLanes<float>) total += vexp((load(&scores[c]) - scores[best]) * scale);
    return {best, 1 / sum_of(total)};
  }

 private:
  HashMap<uint32_t> rows_;
};

}  // namespace chaintag
