// A word's input to the encoder, for tagging: its vector, its features' embeddings, its subwords' and its characters.
// chaintag/runtime/recurrent/lexicon.py makes the same look-ups for training.
#pragma once

#include "network/cell.h"
#include "network/subwords.h"
#include "text/string_table.h"
#include "text/words.h"

namespace chaintag {

// The embeddings of one feature's values. Row 0 is for a value that is unknown.
struct FeatureTable {
  enum Kind { kWord, kShape, kPrefix, kSuffix };
  Kind kind;
  size_t length;  // of an affix
  const StringTable* values;
  const float* rows;
  Index width;

  const float* find(std::u32string_view zeroed, std::u32string_view shape) const {
    const size_t affix = std::min(length, zeroed.size());
    const std::u32string_view value = kind == kShape    ? shape
                                      : kind == kPrefix ? zeroed.substr(0, affix)
                                      : kind == kSuffix ? zeroed.substr(zeroed.size() - affix)
                                                        : zeroed;
    return rows + (values->find(value) + 1) * width;
  }
};

// Pretrained vectors in float16. Without `words`, the caller works out each word's vector.
struct VectorTable {
  const StringTable* words;
  const uint16_t* rows;
  Index width;
  float scale;
  bool is_tuned;  // whether the first feature's embedding is added to the vector, and not joined to it

  // The word's vector as it is written, or else in lower case or capitalised, or else zeros.
  void find(const Spelling& word, float* out) const {
    Index row = words->find(word.written);
    if (row < 0) row = words->find(word.lowered);
    if (row < 0) row = words->find(word.capitalised);
    if (row < 0) std::fill_n(out, width, 0.0f);
    else std::transform(rows + row * width, rows + (row + 1) * width, out, [](uint16_t half) { return widen(half); });
  }

  static float widen(uint32_t half) {
    // A subnormal is read with the exponent 1, and the leading 1 that this gives it is subtracted.
    const uint32_t size = half & 0x7FFF, is_subnormal = size < 0x400, is_infinite = size >= 0x7C00;
    const uint32_t sign = (half & 0x8000) << 16;
    const uint32_t bits[2] = {sign | ((size << 13) + ((112 + is_subnormal + 112 * is_infinite) << 23)),
                              sign | is_subnormal * (113 << 23)};
    float values[2];
    std::memcpy(values, bits, sizeof values);
    return values[0] - values[1];
  }
};

// The embeddings of subwords. A model without them has the width 0.
struct SubwordTable {
  const StringTable* known;
  const float* rows;
  Index width;

  // out = the row of the word's first subword, and then the mean of all their rows.
  void embed(std::u32string_view word, float* out) const {
    if (width == 0) return;
    const Subwords subwords(*known, word);
    float* mean = std::copy_n(rows + *subwords.begin() * width, width, out);
    std::fill_n(mean, width, 0.0f);
    for (Index row : subwords) add_to(mean, rows + row * width, width);
    for (Index j = 0; j < width; ++j) mean[j] /= float(subwords.size());
  }
};

// The character convolution as a table [rows, 3, filters]. A filter's response is the sum of the
// entries for three neighbouring characters.
struct CharacterTable {
  const int64_t* row_of_code;  // its last entry serves all higher code points
  Index codes;
  const float* responses;
  Index filters;
  static constexpr Index kBoundary = 1;

  // out = tanh of each filter's maximum over the word. It may write a whole vector past `filters`.
  void filter(std::u32string_view word, float* out) const {
    auto row = [&](size_t i) { return responses + (i < word.size() ? row_of_code[std::min<Index>(word[i], codes - 1)] : kBoundary) * 3 * filters; };
    for (Index j = 0; j < filters; j += kWidth) store(out + j, splat(kForbidden<float>));
    for (size_t i = 0; i < word.size(); ++i) {
      const float *left = row(i - 1), *centre = row(i) + filters, *right = row(i + 1) + 2 * filters;
      for (Index j = 0; j < filters; j += kWidth) {
        const Floats sum = load_or_zero(left, j, filters) + load_or_zero(centre, j, filters) + load_or_zero(right, j, filters);
        store(out + j, larger(load(out + j), sum));
      }
    }
    for (Index j = 0; j < filters; j += kWidth) store(out + j, vtanh(load(out + j)));
  }
};

struct Embedder {
  VectorTable vectors;
  std::vector<FeatureTable> features;
  SubwordTable subwords;
  CharacterTable characters;

  // Room to work in, which spares an allocation for each word.
  struct Scratch {
    Spelling spelling;
    std::u32string zeroed, shape;
  };

  Index width() const {
    Index total = (vectors.is_tuned ? 0 : vectors.width) + 2 * subwords.width + characters.filters;
    for (const FeatureTable& feature : features) total += feature.width;
    return total;
  }

  // Writes width() values, and perhaps a whole vector more. `vector` is the word's, if the caller has it.
  void embed(const Spelling& word, const float* vector, Scratch& scratch, float* out) const {
    if (vectors.words) vectors.find(word, out);
    else if (vector) std::copy_n(vector, vectors.width, out);
    for (Index j = 0; j < vectors.width; ++j) out[j] *= vectors.scale;
    scratch.zeroed = word.lowered;
    for (char32_t& c : scratch.zeroed) c = ascii::is_digit(c) ? '0' : c;
    shorten_runs(word.classes, scratch.shape);
    float* next = out + vectors.width;
    for (const FeatureTable& feature : features) {
      const float* row = feature.find(scratch.zeroed, scratch.shape);
      if (vectors.is_tuned && &feature == &features[0]) std::transform(row, row + feature.width, out, out, std::plus<>());
      else next = std::copy_n(row, feature.width, next);
    }
    subwords.embed(word.written, next);
    characters.filter(word.written, next + 2 * subwords.width);
  }

 private:
  static void shorten_runs(std::u32string_view classes, std::u32string& shape) {
    constexpr size_t kLongestRun = 4;
    shape.clear();
    for (size_t i = 0, run = 0; i < classes.size(); ++i) {
      run = i && classes[i] == classes[i - 1] ? run + 1 : 1;
      if (run <= kLongestRun) shape.push_back(classes[i]);
    }
  }
};

}  // namespace chaintag
