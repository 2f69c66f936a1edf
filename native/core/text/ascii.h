// The classes and cases of ASCII characters. Those of all others are Python's to tell.
#pragma once

#include <algorithm>
#include <string_view>

namespace chaintag::ascii {

constexpr bool is_upper(char32_t c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_lower(char32_t c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_letter(char32_t c) { return is_upper(c) || is_lower(c); }
constexpr bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
constexpr bool is_alphanumeric(char32_t c) { return is_letter(c) || is_digit(c); }
constexpr char32_t to_lower(char32_t c) { return is_upper(c) ? c + ('a' - 'A') : c; }
constexpr char32_t to_upper(char32_t c) { return is_lower(c) ? c - ('a' - 'A') : c; }

// Whether a text has characters, and all pass the test.
template <class Test>
bool is_all(std::u32string_view text, Test test) {
  return !text.empty() && std::all_of(text.begin(), text.end(), test);
}

}  // namespace chaintag::ascii
