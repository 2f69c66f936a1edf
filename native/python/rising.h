// The check of an array that cuts entries into rows.
#pragma once

#include "arrays.h"

namespace chaintag {

template <class T>
void expect_rising(const In<T>& array, Index last, const char* name) {
  const T *first = array.data(), *end = first + array.size();
  if (first == end || *first != 0 || end[-1] != last || !std::is_sorted(first, end))
    throw std::invalid_argument(std::string(name) + " must rise from 0 to the number of entries");
}

}  // namespace chaintag
