// The recurrent cells' weights, as Python gives them.
#pragma once

#include <nanobind/stl/array.h>

#include "arrays.h"
#include "network/cell.h"

namespace chaintag {

// Input weights, hidden weights and bias, rightward and then leftward.
using CellArrays = std::array<In<float>, 6>;

inline Cell read_cell(const CellArrays& arrays, int direction, Index inputs) {
  const Index rows = size_of(arrays[1], 0), hidden = size_of(arrays[1], 1);
  if (hidden == 0 || inputs == 0 || (rows != hidden && rows != 4 * hidden))
    throw std::invalid_argument("the hidden weights have the wrong shape");
  const In<float>* weights = &arrays[3 * direction];
  return {rows / hidden, inputs, hidden, optional_data(weights[0], {rows, inputs}, "input weights"),
          optional_data(weights[1], {rows, hidden}, "hidden weights"), optional_data(weights[2], {rows}, "bias")};
}

}  // namespace chaintag
