// The names of features, and their numbers.
#pragma once

#include <new>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "simd.h"

namespace chaintag {

// A hash table that numbers UTF-8 names as they come. Open addressing, at most half full.
class Names {
 public:
  Index size() const { return ends_.size() - 1; }
  std::string_view operator[](Index i) const { return {text_.data() + ends_[i], ends_[i + 1] - ends_[i]}; }

  static uint32_t hash(std::string_view name) { return uint32_t(std::hash<std::string_view>()(name)); }
  void prefetch(uint32_t code) const { __builtin_prefetch(&slots_[code & (slots_.size() - 1)]); }

  // The number of a name with this hash. An unknown name gets the next number if `add`, and otherwise -1.
  int32_t number(std::string_view name, uint32_t code, bool add) {
    size_t i = code & (slots_.size() - 1);
    for (; slots_[i].number >= 0; i = (i + 1) & (slots_.size() - 1))
      if (slots_[i].code == code && (*this)[slots_[i].number] == name) return slots_[i].number;
    if (!add) return -1;
    if (size() == INT32_MAX / 2) throw std::bad_alloc();
    slots_[i] = {int32_t(size()), code};
    ends_.push_back(text_.append(name).size());
    if (size_t(2 * size()) > slots_.size()) grow();
    return int32_t(size() - 1);
  }

 private:
  struct Slot {
    int32_t number = -1;
    uint32_t code = 0;
  };

  void grow() {
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.number < 0) continue;
      size_t i = slot.code & (slots_.size() - 1);
      while (slots_[i].number >= 0) i = (i + 1) & (slots_.size() - 1);
      slots_[i] = slot;
    }
  }

  std::string text_;
  std::vector<size_t> ends_{0};
  std::vector<Slot> slots_{16};
};

}  // namespace chaintag
