// Cuts the commonest chunks into tokens: those in ASCII, and plain words of any spaced alphabet.
// chaintag/data/text/chunks.py and seams.py define the rules, have the same names, and cut all the rest.
#pragma once

#include <initializer_list>

#include "text/ascii.h"
#include "text/string_set.h"

namespace chaintag {

class ChunkCutter {
 public:
  using View = std::u32string_view;
  using Pieces = std::vector<View>;

  StringSet joins, clitics, words, rule_starts, compounds;
  std::vector<std::vector<size_t>> compound_sizes;  // of each one's parts, which add up to its own
  bool ordinals = false, seams = false;
  bool (*is_letter)(char32_t) = nullptr;  // for any character

  // Writes the chunk's tokens, or returns false if it is not of a kind that is cut here.
  bool cut(View chunk, Pieces& tokens) const {
    tokens.clear();
    if (ascii::is_all(chunk, ascii::is_alphanumeric)) return cut_word(chunk, tokens), true;
    if (cut_simple(chunk, tokens)) return true;
    if (!ascii::is_all(chunk, [](char32_t c) { return c > ' ' && c <= '~'; }) || may_hold_address(chunk)) return false;
    for (View group : join_marks(chunk)) seams ? cut_seams(group, tokens) : cut_word(group, tokens);
    join_words(tokens);
    return true;
  }

 private:
  static constexpr size_t kLongestClitic = 7, kMostPieces = 6, kNone = View::npos;

  static bool is_among(char32_t c, View marks) { return marks.find(c) != kNone; }
  static View span(View first, View last) { return {first.data(), size_t(last.data() - first.data()) + last.size()}; }
  static std::u32string lowered(View text) {
    std::u32string copy(text);
    for (char32_t& c : copy) c = ascii::to_lower(c);
    return copy;
  }

  static bool may_hold_address(View chunk) {
    for (size_t i = 3; i < chunk.size(); ++i)
      if (chunk[i] == '.' && ascii::to_lower(chunk[i - 1]) == 'w' && lowered(chunk.substr(i - 3, 3)) == U"www") return true;
    return is_among('@', chunk) || chunk.find(U"://") != kNone;
  }

  // One word, with a mark or so around it.
  bool cut_simple(View chunk, Pieces& tokens) const {
    const size_t start = is_among(chunk[0], U"(«“\"");
    size_t end = start;
    while (end < chunk.size() && (chunk[end] < 128 ? ascii::is_letter(chunk[end]) : chunk[end] < 0xE00 && is_letter(chunk[end]))) ++end;
    size_t matched = end;
    for (View marks : {View(U"»”\")"), View(U".,;:!?")}) matched += matched < chunk.size() && is_among(chunk[matched], marks);
    const View word = chunk.substr(start, end - start);
    if (word.size() < 2 || matched < chunk.size() || rule_starts.has(word)) return false;
    if (start) tokens.push_back(chunk.substr(0, 1));
    tokens.push_back(word);
    for (; end < chunk.size(); ++end) tokens.push_back(chunk.substr(end, 1));
    return true;
  }

  // The end of the word, the run of marks or the single mark that starts here.
  static size_t atom_end(View chunk, size_t at) {
    const char32_t first = chunk[at];
    auto goes_on = [&](char32_t c) {
      if (ascii::is_alphanumeric(first)) return ascii::is_alphanumeric(c);
      return is_among(first, U"!?") ? is_among(c, U"!?") : c == first && is_among(c, U".-*=_~<>");
    };
    size_t end = at + 1;
    if (is_among(first, U"'`")) return end + (end < chunk.size() && chunk[end] == first);
    while (end < chunk.size() && goes_on(chunk[end])) ++end;
    return end;
  }

  Pieces join_marks(View chunk) const {
    auto kind = [&](size_t i) -> char32_t {
      return i >= chunk.size() ? '^' : ascii::is_digit(chunk[i]) ? '9' : ascii::is_letter(chunk[i]) ? 'a' : '^';
    };
    Pieces groups;
    bool attach = false;
    for (size_t at = 0, end; at < chunk.size(); at = end) {
      end = atom_end(chunk, at);
      const View atom = chunk.substr(at, end - at);
      char32_t around[] = {kind(at - 1), atom[0], kind(end)};
      const View place(around, atom.size() == 1 && !ascii::is_alphanumeric(atom[0]) ? 3 : 0);
      if (place == U"a$9") around[2] = '^';
      const bool is_join = !place.empty() && joins.has(place);
      if (attach || (is_join && place[0] != '^') || (at && ends_short_form(groups.back(), place))) groups.back() = span(groups.back(), atom);
      else groups.push_back(atom);
      attach = is_join && place[2] != '^';
    }
    return groups;
  }

  bool ends_short_form(View group, View place) const {
    if (place != U"a.^") return place == U"9.^" && ordinals && group.size() <= 2;
    if (group.size() == 1) return seams || ascii::is_upper(group[0]);
    return ascii::is_letter(group.back()) && are_initials(group.substr(0, group.size() - 1), 2);
  }

  // Whether a text is runs of one letter, or up to `longest`, with a stop after each.
  static bool are_initials(View text, size_t longest) {
    size_t letters = 0;
    for (char32_t c : text) {
      if (c == '.' ? letters == 0 : !ascii::is_letter(c) || letters == longest) return false;
      letters = c == '.' ? 0 : letters + 1;
    }
    return letters == 0;
  }

  void cut_word(View word, Pieces& pieces) const {
    if (ascii::is_all(word, ascii::is_alphanumeric)) {
      const Index compound = compounds.size() ? compounds.find(word) : -1;
      if (compound < 0) return pieces.push_back(word);
      for (size_t size : compound_sizes[compound]) pieces.push_back(word.substr(0, size)), word.remove_prefix(size);
      return;
    }
    for (size_t size = std::min(kLongestClitic, word.size() - 1); size > 1; --size) {
      const bool at_end = word.back() != '\'' && clitics.has(lowered(word.substr(word.size() - size)));
      if (!at_end && !(word[size - 1] == '\'' && clitics.has(lowered(word.substr(0, size))))) continue;
      const size_t cut = at_end ? word.size() - size : size;
      pieces.insert(pieces.end(), {word.substr(0, cut), word.substr(cut)});
      return;
    }
    pieces.push_back(word);
  }

  void cut_seams(View word, Pieces& pieces) const {
    const size_t stop = word.rfind('.');
    if (stop == kNone || stop == 0 || stop + 1 == word.size() || is_among('/', word)) return cut_word(word, pieces);
    const View before = word.substr(0, stop), after = word.substr(stop + 1);
    Pieces rest;
    cut_word(after, rest);
    if (are_initials(word.substr(0, stop + 1), 1)) {
      if (rest[0].size() <= 2 || !opens(rest[0])) return cut_word(word, pieces);
      pieces.push_back(word.substr(0, stop + 1));
    } else {
      const bool is_footnote = after.size() <= 2 && ascii::is_all(after, ascii::is_digit) && before.size() > 3 && ascii::is_all(before, ascii::is_letter);
      const bool is_seam = is_footnote || (opens(rest[0]) && (after.size() > 1 || before.size() > 2));
      if (is_among('.', before) || !is_seam) return cut_word(word, pieces);
      cut_word(before, pieces);
      pieces.push_back(word.substr(stop, 1));
    }
    pieces.insert(pieces.end(), rest.begin(), rest.end());
  }

  static bool opens(View word) {
    for (View domain : {U"Com", U"Net", U"Org", U"Edu", U"Gov"})
      if (word == domain) return false;
    return word == U"I" || (word.size() > 1 && ascii::is_upper(word[0]) && ascii::is_lower(word[1]));
  }

  void join_words(Pieces& pieces) const {
    size_t kept = 0;
    for (size_t start = 0, size; start < pieces.size(); start += size) {
      auto run = [&] { return span(pieces[start], pieces[start + size - 1]); };
      size = std::min(kMostPieces, pieces.size() - start);
      while (size > 1 && !words.has(run()) && !(size == 2 && clitics.has(lowered(run())))) --size;
      pieces[kept++] = run();
    }
    pieces.resize(kept);
  }
};

}  // namespace chaintag
