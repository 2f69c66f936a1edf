// Hashes of strings that are the same on every machine, and a map from hashes to numbers.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace chaintag {

// Stored models hold these hashes, so they must never change. `Hash{a}.then(b)` depends on a ^ b alone,
// so two small numbers are told apart only by `start.then(a).then(b)`.
struct Hash {
  uint64_t value;

  Hash then(uint64_t number) const {
    const uint64_t product = (value ^ number) * 0x9E3779B97F4A7C15u + 1;
    return {product ^ product >> 32};
  }
  // With some letters of a text that goes on, and with a text or its last letters.
  Hash with(std::u32string_view letters) const {
    Hash hash = *this;
    for (char32_t c : letters) hash = hash.then(c);
    return hash;
  }
  Hash then(std::u32string_view text) const { return with(text).then(uint64_t(1) << 32); }
};

// Open addressing, at most half full. A key that is absent has the value 0.
class HashMap {
 public:
  using Key = uint64_t;

  explicit HashMap(size_t most_keys) {
    size_t slots = 4;
    while (slots < 2 * most_keys) slots *= 2;
    slots_.resize(slots);
  }

  int32_t operator[](Key key) const { return slots_[place(key)].value; }

  // Starts to fetch the memory that a look-up of this key will read.
  void prefetch(Key key) const { __builtin_prefetch(&slots_[key & (slots_.size() - 1)]); }

  // Values must not be negative.
  void add(Key key, int32_t value) {
    Slot& slot = slots_[place(key)];
    slot = {key, value > INT32_MAX - slot.value ? INT32_MAX : slot.value + value};
  }

 private:
  struct Slot {
    Key key;
    int32_t value;
  };

  size_t place(Key key) const {
    for (size_t mask = slots_.size() - 1, i = key & mask;; i = (i + 1) & mask)
      if (slots_[i].value == 0 || slots_[i].key == key) return i;
  }

  std::vector<Slot> slots_;
};

}  // namespace chaintag
