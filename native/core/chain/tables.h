// A chain's start, end and shared transition scores, laid out once for a call.
#pragma once

#include "chain/rows.h"

namespace chaintag {

template <class R>
class Tables {
 public:
  explicit Tables(const Chain<R>& chain) : chain_(chain), edges_(3, chain.tags) {
    const Index tags = chain.tags;
    start_shift = pad_shifted(chain.start, tags, edges_[0]);
    end_shift = pad_shifted(chain.end, tags, edges_[1]);
    for (Index j = 0; j < tags; j += kLanes<R>) store(edges_[2] + j, vexp(load(edges_[1] + j)));
    if (!chain.transitions.pairwise) shift = shift_of(chain.transitions.data, tags * tags);
  }

  const R* start() const { return edges_[0]; }
  const R* end() const { return edges_[1]; }
  const R* end_weights() const { return edges_[2]; }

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
  Matrix<R> columns() const { return transposed(rows(), chain_.tags, kForbidden<R>); }

  // exp of rows(). The padding is 1, so that an inflow there never looks unsafe.
  Matrix<R> weights() const {
    const Index tags = chain_.tags;
    Matrix<R> weights(tags, tags);
    in_lockstep(tags, [&](Index first, auto count) {
      for (Index j = 0; j < tags; j += kLanes<R>) {
        Vec<R> x[count];
        for (int i = 0; i < count; ++i) x[i] = load_first(chain_.transitions.data + (first + i) * tags + j, tags - j, shift) - shift;
        lifted_exp<0>(x);
        for (int i = 0; i < count; ++i) store(weights[first + i] + j, x[i]);
      }
    });
    return weights;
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
