// Sentences as numbers of distinct words, and the forms of a word that a model looks up.
#pragma once

#include "text/ascii.h"
#include "text/string_set.h"

namespace chaintag {

// A word as Python's `lower`, `capitalize` and `casefold` give it. In its classes, capitals are X,
// other letters x and digits d.
enum Spelling { kLowered, kCapitalised, kFolded, kClasses };

// Sentences that lie end to end. Each token is the number of one of the words.
struct Text {
  StringSet words;
  StringList spellings;                // all four, of each word that is not ASCII
  std::vector<Index> first_spellings;  // of each word, or -1 if it is ASCII
  std::vector<int32_t> tokens;
  std::vector<Index> lengths;

  // An empty word is spelt as a space.
  std::u32string_view written(Index word) const { return words[word].empty() ? U" " : words[word]; }

  // A word's spelling, which may be left in `scratch`.
  std::u32string_view spelt(Index word, Spelling spelling, std::u32string& scratch) const {
    if (first_spellings[word] >= 0) return spellings(first_spellings[word] + spelling);
    scratch = spelling == kFolded ? words[word] : written(word);
    if (spelling == kClasses)
      for (char32_t& c : scratch) c = ascii::is_upper(c) ? 'X' : ascii::is_lower(c) ? 'x' : ascii::is_digit(c) ? 'd' : c;
    else
      for (char32_t& c : scratch) c = ascii::to_lower(c);
    if (spelling == kCapitalised) scratch[0] = ascii::to_upper(scratch[0]);
    return scratch;
  }

  // Each token's number in `folded`, to which it adds the words in one case.
  std::vector<int32_t> fold_case(StringSet& folded) const {
    std::vector<int32_t> of_word(words.size()), of_token(tokens.size());
    std::u32string scratch;
    for (Index word = 0; word < words.size(); ++word) of_word[word] = folded.add(spelt(word, kFolded, scratch));
    for (size_t t = 0; t < tokens.size(); ++t) of_token[t] = of_word[tokens[t]];
    return of_token;
  }
};

}  // namespace chaintag
