// Cuts a word into subwords, by taking the longest that fits at each place.
//
// That is not always the cut of the tokenizer that the subwords came from. But it needs no rules
// beside the list, and the subwords' embeddings are tuned to it.
#pragma once

#include <algorithm>

#include "text/string_table.h"

namespace chaintag {

// The rows of a word's subwords in their table of embeddings. Row 0 is for a character that none has.
// A subword that starts a word is listed with a space before it.
class Subwords {
 public:
  static constexpr size_t kLongest = 24, kMost = 16;  // the rest of a word is left out

  Subwords(const StringTable& known, std::u32string_view word) {
    char32_t spaced[kLongest * kMost] = {' '};
    std::u32string_view rest(spaced, 1 + word.copy(spaced + 1, std::size(spaced) - 1));
    while (!rest.empty() && count_ < kMost) {
      size_t length = std::min(rest.size(), kLongest);
      Index found;
      while ((found = known.find(rest.substr(0, length))) < 0 && length > 1) --length;
      rows_[count_++] = found + 1;
      rest.remove_prefix(length);
    }
  }

  // There is at least one.
  size_t size() const { return count_; }
  const Index* begin() const { return rows_; }
  const Index* end() const { return rows_ + count_; }

 private:
  Index rows_[kMost];
  size_t count_ = 0;
};

}  // namespace chaintag
