// A softmax over tags that are sets of parts, as a FEATS tag is a set of features.
//
//   score[tag] = bias[tag] + the sum of the token's scores for the tag's parts
//
// A vector holds one score for each of several tokens, so the sets need no order and no padding.
#pragma once

#include <algorithm>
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
    for (Index first = 0; first < tokens; first += kTokens) {
      const Index count = std::min(kTokens, tokens - first);
      const Best found = add_up(scores + first * sets_.parts, count);
      const Vec<float> total = exponentiate(found.score, scale);
      for (Index t = 0; t < count; ++t) tags[first + t] = int64_t(found.tag[t]), probabilities[first + t] = 1 / total[t];
    }
  }

  // The negative log likelihood of the gold tags. Writes its gradient, times `weight`, for the scores, and adds that for the bias.
  double gradient(const float* scores, Index tokens, const int64_t* gold, float weight, float* of_scores, float* of_bias) {
    double loss = 0;
    for (Index first = 0; first < tokens; first += kTokens) {
      const Index count = std::min(kTokens, tokens - first);
      const Vec<float> highest = add_up(scores + first * sets_.parts, count).score;
      for (Index t = 0; t < count; ++t) loss += highest[t] - of_tags_[gold[first + t]][t];
      const Vec<float> total = exponentiate(highest, 1);
      for (Index t = 0; t < count; ++t) loss += std::log(total[t]), of_tags_[gold[first + t]][t] -= total[t];
      const Vec<float> factor = lane_numbers<float>() < float(count) ? weight / total : Vec<float>{};
      for (Index part = 0; part < sets_.parts; ++part) store(of_parts_[part], Vec<float>{});
      for (Index tag = 0; tag < sets_.tags; ++tag) {
        const Vec<float> slope = load(of_tags_[tag]) * factor;
        of_bias[tag] += sum_of(slope);
        for (Index i = sets_.bounds[tag]; i < sets_.bounds[tag + 1]; ++i)
          store(of_parts_[sets_.members[i]], load(of_parts_[sets_.members[i]]) + slope);
      }
      for (Index t = 0; t < count; ++t)
        for (Index part = 0; part < sets_.parts; ++part) of_scores[(first + t) * sets_.parts + part] = of_parts_[part][t];
    }
    return loss;
  }

 private:
  static constexpr Index kTokens = kLanes<float>;

  struct Best {
    Vec<float> score, tag;
  };

  // Fills in the tags' scores for some tokens. Ties go to the lowest tag.
  Best add_up(const float* scores, Index count) {
    for (Index part = 0; part < sets_.parts; ++part)
      for (Index t = 0; t < kTokens; ++t) of_parts_[part][t] = t < count ? scores[t * sets_.parts + part] : 0;
    Best best{splat(kForbidden<float>), Vec<float>{}};
    for (Index tag = 0; tag < sets_.tags; ++tag) {
      Vec<float> sum = splat(sets_.bias[tag]);
      for (Index i = sets_.bounds[tag]; i < sets_.bounds[tag + 1]; ++i) sum += load(of_parts_[sets_.members[i]]);
      store(of_tags_[tag], sum);
      best.tag = sum > best.score ? splat(float(tag)) : best.tag;
      best.score = larger(sum, best.score);
    }
    return best;
  }

  // Turns the tags' scores into exp(scale * (score - highest)), and returns their sum.
  Vec<float> exponentiate(Vec<float> highest, float scale) {
    Vec<float> total{};
    for (Index tag = 0; tag < sets_.tags; ++tag) {
      const Vec<float> share = vexp((load(of_tags_[tag]) - highest) * scale);
      store(of_tags_[tag], share);
      total += share;
    }
    return total;
  }

  TagSets sets_;
  Matrix<float> of_parts_, of_tags_;  // [parts or tags, tokens]
};

}  // namespace chaintag
