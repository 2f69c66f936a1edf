// Sentences as numbers of distinct words, and the forms of a word that a model looks up.
#pragma once

#include <unordered_map>

#include "text/ascii.h"
#include "text/string_set.h"

namespace chaintag {

// A word as Python's `lower`, `capitalize` and `casefold` give it. In `classes`, capitals are X,
// other letters x and digits d.
struct Spelling {
  std::u32string written, lowered, capitalised, folded, classes;

  void set_ascii(std::u32string_view word) {
    written = word;
    lowered = classes = written;
    for (char32_t& c : lowered) c = ascii::to_lower(c);
    for (char32_t& c : classes) c = ascii::is_upper(c) ? 'X' : ascii::is_lower(c) ? 'x' : ascii::is_digit(c) ? 'd' : c;
    capitalised = folded = lowered;
    capitalised[0] = ascii::to_upper(capitalised[0]);
  }
};

// Sentences that lie end to end. Each token is the number of one of the words.
struct Text {
  StringSet words;
  std::unordered_map<Index, Spelling> beyond_ascii;  // the spellings of the words that are not ASCII
  std::vector<int32_t> tokens;
  std::vector<Index> lengths;

  // A word's spelling, which may be left in `scratch`. An empty word is spelt as a space.
  const Spelling& spelling(Index word, Spelling& scratch) const {
    if (const auto found = beyond_ascii.find(word); found != beyond_ascii.end()) return found->second;
    scratch.set_ascii(words[word].empty() ? U" " : words[word]);
    return scratch;
  }

  // Each token's number in `folded`, to which it adds the words in one case.
  std::vector<int32_t> fold_case(StringSet& folded) const {
    std::vector<int32_t> of_word(words.size()), of_token(tokens.size());
    std::u32string lowered;
    for (Index word = 0; word < words.size(); ++word) {
      lowered = words[word];
      for (char32_t& c : lowered) c = ascii::to_lower(c);
      const auto found = beyond_ascii.find(word);
      of_word[word] = folded.add(found == beyond_ascii.end() ? lowered : found->second.folded);
    }
    for (size_t t = 0; t < tokens.size(); ++t) of_token[t] = of_word[tokens[t]];
    return of_token;
  }
};

}  // namespace chaintag
