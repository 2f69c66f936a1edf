// The best paths of sentences that lie end to end, with their confidences. It runs the chain's own
// kernels on groups of like length, so its answers are exactly theirs.
#pragma once

#include <atomic>

#include "chain/backward.h"
#include "chain/confidences.h"
#include "chain/validity.h"
#include "chain/viterbi.h"

namespace chaintag {

// An entry for each token.
struct Answer {
  int64_t* paths;
  float *confidences, *factors;
};

class Decoder {
 public:
  // Every score is multiplied by `scale`, the inverse of a temperature.
  Decoder(const float* transitions, const float* start, const float* end, float scale, const Notation& notation)
      : notation_(notation), tags_(notation.tags), scale_(scale), edges_(transitions, transitions + tags_ * tags_) {
    edges_.insert(edges_.end(), start, start + tags_);
    edges_.insert(edges_.end(), end, end + tags_);
    for (float& score : edges_) score *= scale;
  }

  // emissions: [tokens, tags]. Returns false, with the answer unfinished, if a sentence has no path
  // or its best path is illegal, as in a model that decodes freely.
  bool run(const float* emissions, const std::vector<Index>& lengths, const Answer& answer, int threads) const {
    std::vector<Sentence> sentences;
    Index tokens = 0;
    for (Index length : lengths) {
      if (length) sentences.push_back({tokens, length});
      tokens += length;
    }
    std::sort(sentences.begin(), sentences.end(), [](Sentence a, Sentence b) { return a.length > b.length; });
    // Laying out the transitions costs as much as some tokens for each tag.
    const Index room = std::max<Index>(512, 8 * tags_), count = sentences.size();
    std::vector<Index> bounds{0};
    while (bounds.back() < count)
      bounds.push_back(std::min(count, bounds.back() + std::max<Index>(room / sentences[bounds.back()].length, 1)));
    std::atomic<bool> found{true};
    parallel_for(Index(bounds.size()) - 1, tokens < room ? 1 : threads, [&](Index group) {
      if (!decode(emissions, &sentences[bounds[group]], bounds[group + 1] - bounds[group], answer)) found = false;
    });
    return found;
  }

 private:
  struct Sentence {
    Index first, length;
  };

  bool decode(const float* emissions, const Sentence* sentences, Index batch, const Answer& answer) const {
    const Index time = sentences[0].length, row = State<float>::row_for(tags_);
    const auto padded = allocate<float>(batch * time * tags_), marginals = allocate<float>(batch * time * tags_);
    const auto mask = allocate<bool>(batch * time);
    for (Index b = 0; b < batch; ++b) {
      const float* from = emissions + sentences[b].first * tags_;
      std::transform(from, from + sentences[b].length * tags_, &padded[b * time * tags_], [&](float x) { return x * scale_; });
      for (Index t = 0; t < time; ++t) mask[b * time + t] = t < sentences[b].length;
    }
    const float* start = edges_.data() + tags_ * tags_;
    const Chain<float> chain{batch, time, tags_, {padded.get(), time * tags_, tags_}, {edges_.data(), false, time, tags_},
                             start, start + tags_, Steps(batch, time, mask.get(), nullptr), 1};
    check_scores(chain);
    std::vector<int64_t> paths(batch * time, -1);
    std::vector<float> scores(batch), ones(batch, 1);
    Viterbi<float>(chain, paths.data(), scores.data()).run();
    for (Index b = 0; b < batch; ++b)
      if (paths[b * time] < 0 || !notation_.is_legal(&paths[b * time], sentences[b].length)) return false;

    const auto state = allocate<float>(batch * time * 2 * row);
    forward(chain, State<float>{state.get(), time, row});
    const State<const float> saved{state.get(), time, row};
    backward_shared(chain, saved, ones.data(), {{marginals.get(), time * tags_, tags_}, {nullptr, false, time, tags_}, nullptr, nullptr});
    Confidences<float> confidences(chain, saved, {marginals.get(), time * tags_, tags_}, notation_);
    for (Index b = 0; b < batch; ++b) {
      const Index first = sentences[b].first;
      std::copy_n(&paths[b * time], sentences[b].length, answer.paths + first);
      confidences.of(b, &paths[b * time], answer.confidences + first, answer.factors + first);
    }
    return true;
  }

  Notation notation_;
  Index tags_;
  float scale_;
  std::vector<float> edges_;  // the transitions, the start and the end
};

}  // namespace chaintag
