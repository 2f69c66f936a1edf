// A word's input to the encoder, for tagging: its vector, its features' embeddings, its subwords' and its characters.
// chaintag/runtime/recurrent/lexicon.py makes the same look-ups for training.
#pragma once

#include <array>

#include "network/cell.h"
#include "network/subwords.h"
#include "text/string_table.h"
#include "text/words.h"

namespace chaintag {

// The forms of some words that are looked up. In `zeroed`, which is in lower case, every digit is 0.
struct Forms {
  static constexpr Index kMost = 64;
  using Rows = std::array<Index, kMost>;  // in some table, for each word

  Index count;
  StringList written, lowered, capitalised, zeroed, shapes;

  Forms(const Text& text, const Index* words, Index count) : count(count) {
    constexpr size_t kLongestRun = 4;
    std::u32string scratch, changed;
    for (Index n = 0; n < count; ++n) {
      written.add(text.written(words[n]));
      lowered.add(text.spelt(words[n], kLowered, scratch));
      capitalised.add(text.spelt(words[n], kCapitalised, scratch));
      for (char32_t& c : changed = lowered(n)) c = ascii::is_digit(c) ? '0' : c;
      zeroed.add(changed);
      changed.clear();
      const std::u32string_view classes = text.spelt(words[n], kClasses, scratch);
      for (size_t i = 0, run = 0; i < classes.size(); ++i) {
        run = i && classes[i] == classes[i - 1] ? run + 1 : 1;
        if (run <= kLongestRun) changed.push_back(classes[i]);
      }
      shapes.add(changed);
    }
  }

  // Each word's place in a table under the first of these forms that it has, or -1.
  template <class... Form>
  Rows find(const StringTable& table, const Form&... forms) const {
    Rows found;
    found.fill(-1);
    (table.find_missing(count, forms, found.data()), ...);
    return found;
  }
};

// The embeddings of one feature's values. Row 0 is for a value that is unknown.
struct FeatureTable {
  enum Kind { kWord, kShape, kPrefix, kSuffix };
  Kind kind;
  size_t length;  // of an affix
  const StringTable* values;
  const float* rows;
  Index width;

  // Adds each word's embedding to its input, from this column on.
  void embed(const Forms& words, Matrix<float>& inputs, Index column) const {
    const Forms::Rows found = words.find(*values, [&](Index n) {
      const std::u32string_view word = kind == kShape ? words.shapes(n) : words.zeroed(n);
      const size_t affix = std::min(length, word.size());
      return kind == kPrefix ? word.substr(0, affix) : kind == kSuffix ? word.substr(word.size() - affix) : word;
    });
    for (Index n = 0; n < words.count; ++n) prefetch(rows + (found[n] + 1) * width, width);
    for (Index n = 0; n < words.count; ++n) add_to(inputs[n] + column, rows + (found[n] + 1) * width, width);
  }
};

// Some rows of vectors in float16, as they are stored. chaintag/model/packing.py describes the codes.
struct VectorBlock {
  Index rows;
  const uint16_t* halves;  // [rows, width], or with codes the centres [groups, 256, size]
  const uint8_t* codes;    // [rows, groups], or null
  Index groups, size;

  void prefetch(Index row, Index width) const {
    const char* data = codes ? reinterpret_cast<const char*>(codes + row * groups) : reinterpret_cast<const char*>(halves + row * width);
    for (Index at = 0; at < (codes ? groups : 2 * width); at += 64) __builtin_prefetch(data + at);
  }

  // Copies a row's values to `out`, which has room for whole groups.
  void read(Index row, Index width, uint16_t* out) const {
    if (!codes) std::copy_n(halves + row * width, width, out);
    else size == 1 ? look_up<1>(row, out) : size == 2 ? look_up<2>(row, out) : look_up<4>(row, out);
  }

  template <Index Size>
  void look_up(Index row, uint16_t* __restrict out) const {
    for (Index g = 0; g < groups; ++g) std::memcpy(out + g * Size, halves + (256 * g + codes[row * groups + g]) * Size, 2 * Size);
  }
};

// Pretrained vectors. Without `known`, the caller works out each word's vector.
struct VectorTable {
  const StringTable* known;
  std::vector<VectorBlock> blocks;
  Index width;
  float scale;
  bool is_tuned;  // whether the first feature's embedding is added to the vector, and not joined to it

  // Writes the scaled vector of each word as it is written, or else in lower case or capitalised.
  void embed(const Forms& words, Matrix<float>& inputs) const {
    Forms::Rows rows = words.find(*known, words.written, words.lowered, words.capitalised);
    const VectorBlock* owners[Forms::kMost];
    for (Index n = 0; n < words.count; ++n) {
      for (owners[n] = blocks.data(); rows[n] >= 0 && rows[n] >= owners[n]->rows;) rows[n] -= owners[n]++->rows;
      if (rows[n] >= 0) owners[n]->prefetch(rows[n], width);
    }
    std::vector<uint16_t> halves(words.count * width + kWidth);
    for (Index n = 0; n < words.count; ++n)
      if (rows[n] >= 0) owners[n]->read(rows[n], width, &halves[n * width]);
    for (Index n = 0; n < words.count; ++n)
      for (Index j = 0; rows[n] >= 0 && j < width; j += kWidth) store_first(inputs[n] + j, width - j, widen(&halves[n * width + j]) * scale);
  }

  static CHAINTAG_INLINE Floats widen(const uint16_t* from) {
    typedef uint16_t Halves __attribute__((vector_size(kVectorBytes / 2)));
    using Bits = Format<float>::Bits;
    Halves stored;
    std::memcpy(&stored, from, sizeof stored);
    const Bits half = __builtin_convertvector(stored, Bits), size = half & 0x7FFF, sign = (half & 0x8000) << 16;
    // A subnormal is read with the exponent 1, and the leading 1 that this gives it is subtracted.
    const Bits is_subnormal = (Bits)(size < 0x400), is_infinite = (Bits)(size >= 0x7C00);
    const Bits exponent = 112 + (is_subnormal & 1) + (is_infinite & 112);
    return (Floats)(sign | ((size << 13) + (exponent << 23))) - (Floats)(sign | (is_subnormal & 113 << 23));
  }
};

// The embeddings of subwords. A model without them has the width 0.
struct SubwordTable {
  const StringTable* known;
  const float* rows;
  Index width;

  // From this column on: the row of each word's first subword, and then the mean of all their rows.
  void embed(const Forms& words, Matrix<float>& inputs, Index column) const {
    std::vector<Subwords> cuts;
    cuts.reserve(words.count);
    for (Index n = 0; n < words.count; ++n)
      for (Index row : cuts.emplace_back(*known, words.written(n))) prefetch(rows + row * width, width);
    for (Index n = 0; n < words.count; ++n) {
      float* mean = std::copy_n(rows + *cuts[n].begin() * width, width, inputs[n] + column);
      for (Index row : cuts[n]) add_to(mean, rows + row * width, width);
      std::transform(mean, mean + width, mean, [share = 1 / float(cuts[n].size())](float sum) { return sum * share; });
    }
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
    const Index filters = this->filters;
    auto row = [&](size_t i) { return responses + (i < word.size() ? row_of_code[std::min<Index>(word[i], codes - 1)] : kBoundary) * 3 * filters; };
    for (Index j = 0; j < filters; j += kWidth) store(out + j, splat(kForbidden<float>));
    for (size_t i = 0; i < word.size(); ++i) {
      const float *left = row(i - 1), *centre = row(i) + filters, *right = row(i + 1) + 2 * filters;
      Index j = 0;
      for (; j + kWidth <= filters; j += kWidth) store(out + j, larger(load(out + j), load(left + j) + load(centre + j) + load(right + j)));
      if (j < filters)
        store(out + j, larger(load(out + j), load_or_zero(left, j, filters) + load_or_zero(centre, j, filters) + load_or_zero(right, j, filters)));
    }
    for (Index j = 0; j < filters; j += kWidth) store(out + j, vtanh(load(out + j)));
  }
};

struct Embedder {
  VectorTable vectors;
  std::vector<FeatureTable> features;
  SubwordTable subwords;
  CharacterTable characters;

  static constexpr Index kMostWords = Forms::kMost;

  Index width() const {
    Index total = (vectors.is_tuned ? 0 : vectors.width) + 2 * subwords.width + characters.filters;
    for (const FeatureTable& feature : features) total += feature.width;
    return total;
  }

  // [count, width()], for some of a text's words. `given` has all its words' vectors, if the caller works them out.
  Matrix<float> embed(const Text& text, const Index* words, Index count, const float* given) const {
    const Forms forms(text, words, count);
    Matrix<float> inputs(count, width() + kWidth, 0);
    if (vectors.known) vectors.embed(forms, inputs);
    for (Index n = 0; given && n < count; ++n)
      for (Index j = 0; j < vectors.width; ++j) inputs[n][j] = given[words[n] * vectors.width + j] * vectors.scale;
    Index column = vectors.is_tuned ? 0 : vectors.width;
    for (const FeatureTable& feature : features) feature.embed(forms, inputs, std::exchange(column, column + feature.width));
    if (subwords.width) subwords.embed(forms, inputs, column);
    for (Index n = 0; n < count; ++n) characters.filter(forms.written(n), inputs[n] + column + 2 * subwords.width);
    return inputs;
  }
};

}  // namespace chaintag
