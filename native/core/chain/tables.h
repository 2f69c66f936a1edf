// A chain's start, end and shared transition scores, laid out once for a call.
#pragma once

#include "chain/rows.h"

namespace chaintag {

template <class R>
class Tables {
 public:
  explicit Tables(const Chain<R>& chain) : chain_(chain), edges_(2, chain.tags) {
    const Index tags = chain.tags;
    start_shift = pad_shifted(chain.start, tags, edges_[0]);
    end_shift = pad_shifted(chain.end, tags, edges_[1]);
    if (!chain.transitions.pairwise) shift = shift_of(chain.transitions.data, tags * tags);
  }

  const R* start() const { return edges_[0]; }
  const R* end() const { return edges_[1]; }

  // The transitions [previous][next], less `shift`.
  Matrix<R> rows() const {
    const Index tags = chain_.tags;
    Matrix<R> rows(tags, tags);
    for (Index i = 0; i < tags; ++i)
      for (Index j = 0; j < tags; j += kLanes<R>)
        store(rows[i] + j, load_first(chain_.transitions.data + i * tags + j, tags - j, kForbidden<R>) - shift);
    return rows;
  }

  // The transitions [next][previous], less `shift`.
  Matrix<R> columns() const {
    const Index tags = chain_.tags;
    Matrix<R> columns(tags, tags);
    // Sixteen at a time, so that each cache line of the source is read once.
    for (Index first = 0; first < tags; first += 16)
      for (Index i = 0; i < chain_.width(); ++i)
        for (Index j = first; j < std::min(first + 16, tags); ++j)
          columns[j][i] = i < tags ? chain_.transitions.data[i * tags + j] - shift : kForbidden<R>;
    return columns;
  }

  // exp of rows() or columns(), in place.
  Matrix<R> weights(Matrix<R> scores) const {
    for (Index i = 0; i < chain_.tags; ++i)
      for (Index j = 0; j < chain_.tags; j += kLanes<R>) store(scores[i] + j, vexp(load(scores[i] + j)));
    return scores;
  }

  // padded = the scores of each way into tag j at time t, less their maximum, which is returned.
  R column(Index b, Index t, Index j, R* padded) const {
    const R* matrix = chain_.transitions(b, t);
    for (Index i = 0; i < chain_.tags; ++i) padded[i] = matrix[i * chain_.tags + j];
    return pad_shifted(padded, chain_.tags, padded);
  }

  R start_shift, end_shift, shift = 0;

 private:
  const Chain<R>& chain_;
  Matrix<R> edges_;
};

}  // namespace chaintag
