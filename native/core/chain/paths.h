// The scores of given paths, and the checks of their tags.
#pragma once

#include <stdexcept>
#include <string>

#include "chain/chain.h"

namespace chaintag {

[[noreturn]] inline void refuse_tag(Index b, Index t, const std::string& cause) {
  throw std::invalid_argument("sequence " + std::to_string(b) + ", position " + std::to_string(t) + ": " + cause);
}

template <class R>
void check_tags(const Chain<R>& chain, const int64_t* paths) {
  for (Index b = 0; b < chain.batch; ++b)
    for (Index s = 0; s < chain.steps.length(b); ++s) {
      Index t = chain.steps.at(b, s);
      int64_t tag = paths[b * chain.time + t];
      if (tag < 0 || tag >= chain.tags)
        refuse_tag(b, t, "tag " + std::to_string(tag) + " is not between 0 and " + std::to_string(chain.tags - 1) +
                             ". To skip a position, mask it or tag it -100.");
    }
}

// A path's score, summed in double: a long path's score is far larger than its distance from log Z.
template <class R>
double path_score(const Chain<R>& chain, Index b, const int64_t* path) {
  const Index length = chain.steps.length(b);
  if (length == 0) return 0;
  Index t = chain.steps.at(b, 0), tag = path[t];
  double emitted = chain.emissions(b, t)[tag], moved = chain.start ? chain.start[tag] : 0;
  for (Index s = 1; s < length; ++s) {
    t = chain.steps.at(b, s);
    moved += chain.transitions(b, t)[tag * chain.tags + path[t]];
    tag = path[t];
    emitted += chain.emissions(b, t)[tag];
  }
  return emitted + moved + (chain.end ? chain.end[tag] : 0);
}

// Throws if a path makes a forbidden choice, and names the first.
template <class R>
void refuse_if_forbidden(const Chain<R>& chain, Index b, const int64_t* path) {
  const Index length = chain.steps.length(b);
  for (Index s = 0, previous = 0; s < length; ++s) {
    Index t = chain.steps.at(b, s), tag = path[t];
    std::string name = "tag " + std::to_string(tag);
    if (s == 0 && chain.start && chain.start[tag] == kForbidden<R>)
      refuse_tag(b, t, name + " is forbidden at the start of a sequence");
    if (s > 0 && chain.transitions(b, t)[previous * chain.tags + tag] == kForbidden<R>)
      refuse_tag(b, t, name + " is forbidden after tag " + std::to_string(previous));
    if (chain.emissions(b, t)[tag] == kForbidden<R>) refuse_tag(b, t, name + " is forbidden: its emission is -inf");
    if (s == length - 1 && chain.end && chain.end[tag] == kForbidden<R>)
      refuse_tag(b, t, name + " is forbidden at the end of a sequence");
    previous = tag;
  }
}

}  // namespace chaintag
