// A softmax over tags that are sets of parts, as a FEATS tag is a set of features.
//
//   score[tag] = bias[tag] + the sum of the token's scores for the tag's parts
//
// A vector holds one score for each of several tokens, so the sets need no order and no padding.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "matrix.h"

namespace chaintag {

// Tag k has the parts members[bounds[k]] up to members[bounds[k + 1]].
struct TagSets {
  Index tags, parts;
  const int64_t *bounds, *members;
  const float* bias;
};

class SetSoftmax {
 public:
  explicit SetSoftmax(const TagSets& sets) : sets_(sets), of_parts_(sets.parts, kTokens), of_tags_(sets.tags, kTokens) {}

  // scores: [tokens, parts]. Gives each token's best tag and its probability, with all scores times `scale`.
  void best(const float* scores, Index tokens, float scale, int64_t* tags, float* probabilities) {
    in_vectors(scores, tokens, [&](Index first, Index count, Index column, const Best& found) {
      const Vec<float> total = exponentiate(column, found.score, scale);
      for (Index t = 0; t < count; ++t) tags[first + t] = int64_t(found.tag[t]), probabilities[first + t] = 1 / total[t];
    });
  }

  // The negative log likelihood of the gold tags. Writes its gradient, times `weight`, for the scores, and adds that for the bias.
  double gradient(const float* scores, Index tokens, const int64_t* gold, float weight, float* of_scores, float* of_bias) {
    double loss = 0;
    in_vectors(scores, tokens, [&](Index first, Index count, Index column, const Best& found) {
      for (Index t = 0; t < count; ++t) loss += found.score[t] - of_tags_[gold[first + t]][column + t];
      const Vec<float> total = exponentiate(column, found.score, 1);
      for (Index t = 0; t < count; ++t) loss += std::log(total[t]), of_tags_[gold[first + t]][column + t] -= total[t];
      const Vec<float> factor = lane_numbers<float>() < float(count) ? weight / total : Vec<float>{};
      for (Index part = 0; part < sets_.parts; ++part) store(of_parts_[part], Vec<float>{});
      for (Index tag = 0; tag < sets_.tags; ++tag) {
        const Vec<float> slope = load(of_tags_[tag] + column) * factor;
        of_bias[tag] += sum_of(slope);
        for (Index i = sets_.bounds[tag]; i < sets_.bounds[tag + 1]; ++i)
          store(of_parts_[sets_.members[i]], load(of_parts_[sets_.members[i]]) + slope);
      }
      for (Index t = 0; t < count; ++t)
        for (Index part = 0; part < sets_.parts; ++part) of_scores[(first + t) * sets_.parts + part] = of_parts_[part][t];
    });
    return loss;
  }

 private:
  // Several vectors share each walk through the sets, which would otherwise cost more than the sums.
  static constexpr Index kWidth = kLanes<float>, kVectors = 4, kTokens = kVectors * kWidth;

  struct Best {
    Vec<float> score, tag;
  };

  // Calls visit(first, count, column, best) for each vector of tokens, whose tags' scores are then in that column.
  template <class Visit>
  void in_vectors(const float* scores, Index tokens, const Visit& visit) {
    for (Index first = 0; first < tokens; first += kTokens) {
      const Index count = std::min(kTokens, tokens - first);
      for (Index part = 0; part < sets_.parts; ++part)
        for (Index t = 0; t < kTokens; ++t) of_parts_[part][t] = t < count ? scores[(first + t) * sets_.parts + part] : 0;
      const std::array<Best, kVectors> found = add_up();
      for (Index column = 0; column < count; column += kWidth)
        visit(first + column, std::min(kWidth, count - column), column, found[column / kWidth]);
    }
  }

  // Fills in the tags' scores from the parts'. Ties go to the lowest tag.
  std::array<Best, kVectors> add_up() {
    const TagSets sets = sets_;
    const float* const parts = of_parts_[0];
    const Index stride = of_parts_.stride();
    std::array<Best, kVectors> best;
    best.fill({splat(kForbidden<float>), Vec<float>{}});
    for (Index tag = 0; tag < sets.tags; ++tag) {
      Vec<float> sums[kVectors];
      for (Vec<float>& sum : sums) sum = splat(sets.bias[tag]);
      for (Index i = sets.bounds[tag], end = sets.bounds[tag + 1]; i < end; ++i)
        for (Index v = 0; v < kVectors; ++v) sums[v] += load(parts + sets.members[i] * stride + v * kWidth);
      float* const row = of_tags_[tag];
      for (Index v = 0; v < kVectors; ++v) {
        store(row + v * kWidth, sums[v]);
        best[v].tag = sums[v] > best[v].score ? splat(float(tag)) : best[v].tag;
        best[v].score = larger(sums[v], best[v].score);
      }
    }
    return best;
  }

  // Turns a column of the tags' scores into exp(scale * (score - highest)), and returns their sum.
  Vec<float> exponentiate(Index column, Vec<float> highest, float scale) {
    Vec<float> total{};
    float* row = of_tags_[0] + column;
    for (Index tag = 0, tags = sets_.tags, stride = of_tags_.stride(); tag < tags; ++tag, row += stride) {
      const Vec<float> share = vexp((load(row) - highest) * scale);
      store(row, share);
      total += share;
    }
    return total;
  }

  TagSets sets_;
  Matrix<float> of_parts_, of_tags_;  // [parts or tags, tokens]
};

}  // namespace chaintag
