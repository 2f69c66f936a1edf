// The table of the tags' roles, as Python gives it.
#pragma once

#include "arrays.h"
#include "chain/notation.h"

namespace chaintag {

// roles: [tags, 5], which must outlive the notation.
inline Notation read_notation(const In<int64_t>& roles, int mark_side) {
  expect_shape(roles, {std::max<Index>(size_of(roles, 0), 1), sizeof(TagRole) / sizeof(int64_t)}, "roles");
  return {reinterpret_cast<const TagRole*>(roles.data()), size_of(roles, 0), mark_side};
}

}  // namespace chaintag
