// A fixed hash table from strings to their places in a list.
#pragma once

#include <algorithm>
#include <new>

#include "text/string_list.h"

namespace chaintag {

// Open addressing, at most half full.
class StringTable {
 public:
  explicit StringTable(StringList keys) : keys_(std::move(keys)) {
    if (size() > INT32_MAX) throw std::bad_alloc();
    size_t slots = 1;
    while (slots <= size_t(2 * size())) slots *= 2;
    slots_.resize(slots);
    for (Index first = 0; first < size(); first += kTogether) {
      const Index count = std::min(kTogether, size() - first);
      size_t codes[kTogether];
      for (Index i = 0; i < count; ++i) __builtin_prefetch(&slots_[(codes[i] = hash(keys_(first + i))) & (slots - 1)]);
      for (Index i = 0; i < count; ++i)
        if (Slot& slot = slots_[place(keys_(first + i), codes[i])]; slot.key < 0) slot = {int32_t(first + i), check(codes[i])};
    }
  }

  Index size() const { return keys_.size(); }

  // The number of the first key that equals the text, or -1.
  Index find(std::u32string_view text) const { return slots_[place(text, hash(text))].key; }

  // Looks up text(i) for each found[i] that is -1. A search in a large table waits for memory three
  // times in a row, so some texts take each step together.
  template <class Text>
  void find_missing(Index count, const Text& text, Index* found) const {
    const size_t mask = slots_.size() - 1;
    for (Index next = 0; next < count;) {
      struct {
        Index number, key;
        size_t code;
      } searches[kTogether], *end = searches;
      for (; next < count && end < searches + kTogether; ++next)
        if (found[next] < 0) *end = {next, -1, hash(text(next))}, __builtin_prefetch(&slots_[end++->code & mask]);
      for (auto* search = searches; search < end; ++search) {
        size_t i = search->code & mask;
        while (slots_[i].key >= 0 && slots_[i].check != check(search->code)) i = (i + 1) & mask;
        if ((search->key = slots_[i].key) >= 0) keys_.prefetch(search->key);
      }
      for (auto* search = searches; search < end; ++search)
        if (search->key >= 0) __builtin_prefetch(keys_(search->key).data());
      for (auto* search = searches; search < end; ++search)
        if (search->key >= 0) found[search->number] = slots_[place(text(search->number), search->code)].key;
    }
  }

 private:
  static constexpr Index kTogether = 32;

  struct Slot {
    int32_t key = -1;
    uint32_t check = 0;  // the hash's upper half, which spares comparing the text of most other keys
  };
  static size_t hash(std::u32string_view text) { return std::hash<std::u32string_view>()(text); }
  static uint32_t check(size_t code) { return uint32_t(uint64_t(code) >> 32); }

  // The slot that holds the text, or the empty slot where it would go.
  size_t place(std::u32string_view text, size_t code) const {
    for (size_t mask = slots_.size() - 1, i = code & mask;; i = (i + 1) & mask)
      if (slots_[i].key < 0 || (slots_[i].check == check(code) && keys_(slots_[i].key) == text)) return i;
  }

  StringList keys_;
  std::vector<Slot> slots_;
};

}  // namespace chaintag
