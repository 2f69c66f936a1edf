// A growing set of strings, which are numbered in the order that they were added.
#pragma once

#include <algorithm>

#include "text/string_list.h"

namespace chaintag {

// Open addressing, at most half full. It owns its strings.
class StringSet {
 public:
  explicit StringSet(Index expected = 0) {
    size_t slots = 16;
    while (slots < size_t(2 * expected)) slots *= 2;
    slots_.resize(slots);
  }

  Index size() const { return strings_.size(); }
  std::u32string_view operator[](Index i) const { return strings_(i); }

  // The string's number, or -1.
  Index find(std::u32string_view text) const { return slots_[place(text, hash(text))].number; }
  bool has(std::u32string_view text) const { return find(text) >= 0; }

  // Calls visit(i, its number here or -1) for each string of another set. A search in a large set waits
  // for memory three times in a row, so each is fetched some strings ahead.
  template <class Visit>
  void find_each(const StringSet& others, const Visit& visit) const {
    constexpr Index kAhead = 8;
    auto slot = [&](Index i) { return &slots_[others.hashes_[std::min(i, others.size() - 1)] & (slots_.size() - 1)]; };
    for (Index i = 0; i < others.size(); ++i) {
      __builtin_prefetch(slot(i + 3 * kAhead));
      strings_.prefetch(std::max(slot(i + 2 * kAhead)->number, 0));
      if (size()) __builtin_prefetch(strings_(std::max(slot(i + kAhead)->number, 0)).data());
      visit(i, Index(slots_[place(others[i], others.hashes_[i])].number));
    }
  }

  // The string's number, which is size() - 1 if the string is new.
  Index add(std::u32string_view text) {
    const uint32_t code = hash(text);
    Slot& slot = slots_[place(text, code)];
    if (slot.number >= 0) return slot.number;
    if (size() == INT32_MAX) throw std::bad_alloc();
    hashes_.resize(size() + 1), hashes_.back() = code;
    strings_.add(text);
    slot = {int32_t(size() - 1), code};
    if (size_t(2 * size()) > slots_.size()) grow();
    return size() - 1;
  }

 private:
  struct Slot {
    int32_t number = -1;
    uint32_t code = 0;
  };

  static uint32_t hash(std::u32string_view text) {
    // The address differs between processes, so no prepared text can make all its words collide.
    static const char seed = 0;
    uint64_t code = uint64_t(reinterpret_cast<uintptr_t>(&seed)) + text.size();
    for (char32_t c : text) code = ((code << 23 | code >> 41) ^ c) * 0x9E3779B97F4A7C15u;
    return uint32_t(code >> 32);
  }

  // The slot that holds the text, or the empty slot where it would go.
  size_t place(std::u32string_view text, uint32_t code) const {
    for (size_t mask = slots_.size() - 1, i = code & mask;; i = (i + 1) & mask)
      if (slots_[i].number < 0 || (slots_[i].code == code && (*this)[slots_[i].number] == text)) return i;
  }

  void grow() {
    std::vector<Slot> larger(4 * slots_.size());
    const size_t mask = larger.size() - 1;
    for (const Slot& slot : slots_) {
      if (slot.number < 0) continue;
      size_t i = slot.code & mask;
      while (larger[i].number >= 0) i = (i + 1) & mask;
      larger[i] = slot;
    }
    slots_ = std::move(larger);
  }

  StringList strings_;
  std::vector<uint32_t> hashes_;
  std::vector<Slot> slots_;
};

}  // namespace chaintag
