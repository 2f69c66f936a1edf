// Strings that lie end to end.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "simd.h"

namespace chaintag {

class StringList {
 public:
  Index size() const { return Index(bounds_.size()) - 1; }
  std::u32string_view operator()(Index i) const { return {codes_.data() + bounds_[i], bounds_[i + 1] - bounds_[i]}; }

  void reserve(Index strings, Index codes) { bounds_.reserve(strings + 1), codes_.reserve(codes); }
  void add(std::u32string_view text) { bounds_.push_back(codes_.append(text).size()); }

  // Starts to fetch the place of a string.
  void prefetch(Index i) const { __builtin_prefetch(&bounds_[i]); }

 private:
  std::u32string codes_;
  std::vector<size_t> bounds_{0};
};

}  // namespace chaintag
