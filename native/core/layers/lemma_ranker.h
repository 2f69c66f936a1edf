// Chooses each token's lemma among its word's candidates.
//
//   score[candidate] = the token's query . the sum of the embeddings of the candidate's features
#pragma once

#include <cmath>

#include "layers/lemma_candidates.h"
#include "matrix.h"
#include "text/string_set.h"

namespace chaintag {

constexpr Index kLemmaWidth = 16;

// The row of each feature's embedding. Many look-ups fail, which no branch could
// predict, so one compares a whole bucket at once. A full bucket goes on in the next.
class FeatureRows {
 public:
  // Feature i has the row `first` + i, which must be above 0.
  FeatureRows(const uint32_t* features, Index count, Index first) : count_(2 * count / 7 + 1), buckets_(allocate<Bucket>(count_)) {
    std::fill_n(buckets_.get(), count_, Bucket{});
    for (Index i = 0; i < count; ++i) {
      if ((*this)[features[i]]) continue;
      Index number = home(features[i]);
      while (buckets_[number].is_full()) number = (number + 1) % count_;
      Bucket& bucket = buckets_[number];
      Index place = 0;
      while (bucket.rows[place / 4][place % 4]) ++place;
      bucket.features[place / 4][place % 4] = features[i], bucket.rows[place / 4][place % 4] = uint32_t(first + i);
    }
  }

  void prefetch(uint32_t feature) const { __builtin_prefetch(&buckets_[home(feature)]); }

  // 0 for an unknown feature.
  uint32_t operator[](uint32_t feature) const {
    for (Index number = home(feature);; number = (number + 1) % count_) {
      const Bucket& bucket = buckets_[number];
      Four rows = ((Four)(bucket.features[0] == feature) & bucket.rows[0]) | ((Four)(bucket.features[1] == feature) & bucket.rows[1]);
      rows |= Four{rows[2], rows[3], rows[0], rows[1]};
      const uint32_t row = rows[0] | rows[1];
      if (__builtin_expect(uint32_t(!bucket.is_full()) | row, 1)) return row;
    }
  }

 private:
  typedef uint32_t Four __attribute__((vector_size(16)));

  struct Bucket {
    Four features[2], rows[2];

    bool is_full() const { return rows[1][3]; }
  };

  Index home(uint32_t feature) const { return Index(uint64_t(feature) * uint64_t(count_) >> 32); }

  Index count_;
  Buffer<Bucket> buckets_;
};

class LemmaRanker {
 public:
  // The embeddings have a row for each kind of feature, which serves its unknown values, and then one for each of `features`.
  // They are copied, so that each row is one cache line. Only `embed` needs them, and they may be null.
  LemmaRanker(const uint32_t* features, Index count, const float* embeddings) : rows_(features, count, kLemmaFeatures) {
    if (!embeddings) return;
    embeddings_ = allocate<float>((kLemmaFeatures + count) * kLemmaWidth);
    std::copy_n(embeddings, (kLemmaFeatures + count) * kLemmaWidth, embeddings_.get());
  }

  bool has_embeddings() const { return bool(embeddings_); }

  uint32_t row(const LemmaCandidate& candidate, uint32_t feature) const { return std::max(rows_[candidate.features[feature]], feature); }

  // Appends the sum of the embeddings of each of a word's candidates, whose features turn into their rows.
  // Each of the three passes fetches what the next will read.
  void embed(LemmaCandidates& candidates, std::vector<float>& sums) const {
    const float* embeddings = embeddings_.get();
    for (const LemmaCandidate& candidate : candidates)
      for (uint32_t feature : candidate.features) rows_.prefetch(feature);
    for (LemmaCandidate& candidate : candidates)
      for (uint32_t feature = 0; feature < kLemmaFeatures; ++feature)
        __builtin_prefetch(embeddings + (candidate.features[feature] = row(candidate, feature)) * kLemmaWidth);
    sums.resize(sums.size() + candidates.size() * kLemmaWidth);
    float* to = sums.data() + sums.size() - candidates.size() * kLemmaWidth;
    for (const LemmaCandidate& candidate : candidates) {
      Vec<float> sum[kVectors] = {};
      for (Index row : candidate.features)
        for (Index v = 0; v < kVectors; ++v) sum[v] += load(embeddings + row * kLemmaWidth + v * kLanes<float>);
      std::memcpy(std::exchange(to, to + kLemmaWidth), sum, sizeof sum);
    }
  }

  // The best candidate for a query, and its probability with all scores times `scale`.
  static std::pair<Index, float> choose(const float* sums, Index count, const float* query, float scale, std::vector<float>& scratch) {
    if (count == 1) return {0, 1};
    if (Index(scratch.size()) < count + kLanes<float>) scratch.resize(count + kLanes<float>);
    float* const scores = scratch.data();
    float highest = kForbidden<float>;
    for (Index c = 0; c < count; ++c) {
      Vec<float> products{};
      for (Index j = 0; j < kLemmaWidth; j += kLanes<float>) products += load(&sums[c * kLemmaWidth + j]) * load(query + j);
      highest = larger(scores[c] = sum_of(products), highest);
    }
    store(scores + count, splat(kForbidden<float>));
    Vec<float> total{};
    for (Index c = 0; c < count; c += kLanes<float>) total += vexp((load(&scores[c]) - highest) * scale);
    return {(std::find(scores, scores + count, highest) - scores) % count, 1 / sum_of(total)};
  }

 private:
  static constexpr Index kVectors = kLemmaWidth / kLanes<float>;

  FeatureRows rows_;
  Buffer<float> embeddings_;
};

// The candidates of the words that were met first. They depend on the word alone, and finding
// them costs ten times as much as choosing among them.
struct CandidateCache {
  static constexpr size_t kFullBytes = 28 << 20;

  // A candidate's rule, and where its stem is among the letters.
  struct Edit {
    size_t first;
    uint32_t size, rule;
  };

  StringSet words;
  std::vector<Index> bounds{0};  // of each word's candidates
  std::vector<float> sums;       // [candidates, kLemmaWidth]
  std::vector<Edit> edits;
  std::u32string letters;  // each word in its three cases

  // Makes room for all that it will hold, which takes no memory until it is used.
  void reserve() {
    sums.reserve(kFullBytes / 4), edits.reserve(kFullBytes / 4 / kLemmaWidth);
    prefer_huge_pages(sums.data(), kFullBytes), prefer_huge_pages(edits.data(), edits.capacity() * sizeof(Edit));
  }

  // Enters the next word's candidates, apart from their sums. Their stems are views of `letters`.
  void add_candidates(const LemmaCandidates& candidates) {
    for (const LemmaCandidate& each : candidates)
      edits.push_back({size_t(each.parts[1].data() - letters.data()), uint32_t(each.parts[1].size()), uint32_t(each.rule)});
    bounds.push_back(edits.size());
  }

  // Starts to fetch a word's candidates.
  void prefetch(Index word) const {
    for (Index c = bounds[word], end = bounds[word + 1]; c < end; ++c) __builtin_prefetch(&sums[c * kLemmaWidth]), __builtin_prefetch(&edits[c]);
  }

  const std::u32string& spell(Index candidate, const LemmaLexicon& lexicon, std::u32string& lemma) const {
    const Edit& edit = edits[candidate];
    return lemma.assign(lexicon.rule(edit.rule).new_prefix).append(letters, edit.first, edit.size).append(lexicon.rule(edit.rule).addition);
  }

  size_t bytes() const { return 4 * (sums.size() + letters.size()) + sizeof(Edit) * edits.size(); }
  bool is_full() const { return bytes() > kFullBytes; }
};

}  // namespace chaintag
