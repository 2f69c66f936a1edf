// A token's input as rows of tables, side by side, and the way back to those rows' gradients.
#pragma once

#include <vector>

#include "pool.h"
#include "training/dropout.h"

namespace chaintag {

// The rows that the tokens take from one table. Parts that have the same columns are added.
template <class T>
struct EmbeddingPart {
  T* table;
  Index width, column;  // the table's, and where it goes in the input
  const int64_t* rows;  // [tokens]; -1 gives zeros
};

// inputs: [tokens, width].
inline void embed(const std::vector<EmbeddingPart<const float>>& parts, const Dropout& dropout, Index tokens, Index width,
                  float* inputs, int threads) {
  constexpr Index kTokens = 64;
  parallel_for((tokens + kTokens - 1) / kTokens, threads, [&](Index task) {
    for (Index t = task * kTokens; t < std::min(tokens, (task + 1) * kTokens); ++t) {
      std::fill_n(inputs + t * width, width, 0.0f);
      for (const auto& part : parts)
        if (part.rows[t] >= 0) add_to(inputs + t * width + part.column, part.table + part.rows[t] * part.width, part.width);
      dropout.apply(inputs + t * width, width, t);
    }
  });
}

// Adds to the parts' tables of gradients. upstream: [tokens, width], for the inputs' columns from `fixed` on.
inline void embed_back(const std::vector<EmbeddingPart<float>>& parts, const Dropout& dropout, Index tokens, Index width,
                       Index fixed, const float* upstream, int threads) {
  parallel_for(parts.size(), threads, [&](Index number) {
    const EmbeddingPart<float>& part = parts[parts.size() - 1 - number];  // the characters' is last, and the widest
    for (Index t = 0; t < tokens; ++t) {
      if (part.rows[t] < 0) continue;
      const float* from = upstream + t * width + part.column - fixed;
      float* to = part.table + part.rows[t] * part.width;
      for (Index j = 0; j < part.width; j += kWidth)
        store_first(to + j, part.width - j, load_or_zero(to, j, part.width) + dropout(load_or_zero(from, j, part.width), t, part.column + j));
    }
  });
}

}  // namespace chaintag
