// Chooses each token's lemma among its word's candidates.
//
//   score[candidate] = the token's query . the sum of the embeddings of the candidate's features
#pragma once

#include <cmath>

#include "layers/lemma_candidates.h"
#include "text/string_set.h"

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

  // Appends the sum of the embeddings of each of a word's candidates, whose features turn into their rows.
  // Each of the three passes fetches what the next will read.
  void embed(LemmaCandidates& candidates, const float* embeddings, std::vector<float>& sums) const {
    for (const LemmaCandidate& candidate : candidates)
      for (uint32_t feature : candidate.features) rows_.prefetch(feature);
    for (LemmaCandidate& candidate : candidates)
      for (Index feature = 0; feature < kLemmaFeatures; ++feature)
        __builtin_prefetch(embeddings + (candidate.features[feature] = uint32_t(row(candidate, feature))) * kLemmaWidth);
    const size_t first = sums.size();
    sums.resize(first + candidates.size() * kLemmaWidth);
    for (size_t c = 0; c < candidates.size(); ++c)
      for (Index j = 0; j < kLemmaWidth; j += kLanes<float>) {
        Vec<float> sum{};
        for (Index row : candidates[c].features) sum += load(embeddings + row * kLemmaWidth + j);
        store(&sums[first + c * kLemmaWidth + j], sum);
      }
  }

  // The best candidate for a query, and its probability with all scores times `scale`.
  static std::pair<Index, float> choose(const float* sums, Index count, const float* query, float scale, std::vector<float>& scores) {
    if (count == 1) return {0, 1};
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

// The candidates of the words that were met first. They depend on the word alone, and finding
// them costs ten times as much as choosing among them.
struct CandidateCache {
  static constexpr size_t kFullBytes = 28 << 20;

  StringSet words;
  std::vector<Index> bounds{0};  // of each word's candidates
  std::vector<float> sums;       // [candidates, kLemmaWidth]
  std::u32string letters;        // the candidates' lemmas, end to end
  std::vector<size_t> starts{0};

  // Enters the next word's candidates, apart from their sums.
  void add_candidates(const LemmaCandidates& candidates) {
    for (const LemmaCandidate& candidate : candidates) {
      for (std::u32string_view part : candidate.parts) letters.append(part);
      starts.push_back(letters.size());
    }
    bounds.push_back(starts.size() - 1);
  }

  std::u32string_view spelling(Index candidate) const { return {letters.data() + starts[candidate], starts[candidate + 1] - starts[candidate]}; }
  size_t bytes() const { return 4 * (sums.size() + letters.size()) + 8 * starts.size(); }
  bool is_full() const { return bytes() > kFullBytes; }
};

}  // namespace chaintag
