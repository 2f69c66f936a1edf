// What each training tag means, and how the user's scheme writes it. chaintag/decoding/notation.py
// makes the table and has the terms.
#pragma once

#include "simd.h"

namespace chaintag {

constexpr int64_t kCannotTouch = -1;  // IO has no way to write it

struct TagRole {
  int64_t spelling;       // the written tag
  int64_t kind;           // its type of span, or -1
  int64_t opens, closes;  // whether it is a span's first tag, and its last
  int64_t mark;           // the written tag where it touches a span of its type, or kCannotTouch

  bool touches(const TagRole& next) const { return closes && next.opens && kind == next.kind; }
};

struct Notation {
  const TagRole* roles;
  Index tags;
  int mark_side;  // where a marked token's touching neighbour is: -1, 1, or 0 with no marks

  const TagRole& operator[](Index tag) const { return roles[tag]; }

  // Whether token t of a legal path is written with a mark.
  bool is_marked(const int64_t* path, Index length, Index t) const {
    const Index later = t + (mark_side > 0);
    return mark_side && later > 0 && later < length && roles[path[later - 1]].touches(roles[path[later]]);
  }

  bool is_legal(const int64_t* path, Index length) const {
    int64_t open = -1;  // the type of the span that must go on
    for (Index t = 0; t < length; ++t) {
      const TagRole& role = roles[path[t]];
      if (open != (role.opens ? -1 : role.kind)) return false;
      if (t && role.mark == kCannotTouch && roles[path[t - 1]].touches(role)) return false;
      open = role.closes ? -1 : role.kind;
    }
    return open < 0;
  }

  int64_t write(const int64_t* path, Index length, Index t) const {
    return is_marked(path, length, t) ? roles[path[t]].mark : roles[path[t]].spelling;
  }
};

}  // namespace chaintag
