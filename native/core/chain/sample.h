// Exact samples, drawn from the last step back: P(y[s-1] = i | y[s] = j) is proportional to
// alpha[s-1][i] * exp(transitions[i][j]).
#pragma once

#include "chain/state.h"
#include "chain/tables.h"

namespace chaintag {

// uniforms, paths: [batch, count, time]. The paths are all -1 at first, and stay so if none exists.
template <class R>
void sample(const Chain<R>& chain, const State<const R>& state, Index count, const R* uniforms, int64_t* paths) {
  const Tables<R> tables(chain);
  const Matrix<R> columns = chain.transitions.pairwise ? Matrix<R>() : tables.columns();
  chain.for_each_sequence([&](Index b) {
    const Matrix<R> logs = log_alphas(chain, state, b);
    Matrix<R> rows(2, chain.tags);
    R *column = rows[0], *chances = rows[1];
    for (Index first = b * count * chain.time, n = 0; n < count; ++n, first += chain.time) {
      const R* onward = tables.end();
      for (Index s = chain.steps.length(b) - 1; s >= 0; --s) {
        const Index t = chain.steps.at(b, s);
        softmax_of_sum(logs[s], onward, chain.tags, chances);
        // If rounding leaves the probabilities' sum below the uniform number, the last possible tag is drawn.
        Index tag = -1;
        R left = uniforms[first + t];
        for (Index j = 0; j < chain.tags && left >= 0; ++j)
          if (chances[j] > 0) tag = j, left -= chances[j];
        if (tag < 0) break;
        paths[first + t] = tag;
        if (s > 0 && chain.transitions.pairwise) tables.column(b, t, tag, column);
        onward = chain.transitions.pairwise ? column : columns[tag];
      }
    }
  });
}

}  // namespace chaintag
