// Bob Jenkins's hash lookup3 (2006, public domain), by which CRFsuite's model files find a name.
#pragma once

#include <cstdint>
#include <string_view>

namespace chaintag {

// Its little-endian form, with the seed 0. The state is three words, and takes in 12 bytes at a time.
inline uint32_t lookup3(std::string_view key) {
  auto rotated = [](uint32_t word, int by) { return word << by | word >> (32 - by); };
  const uint32_t first = 0xDEADBEEF + uint32_t(key.size());
  uint32_t state[3] = {first, first, first};
  if (key.empty()) return first;
  for (;; key.remove_prefix(12)) {
    for (size_t i = 0; i < 12 && i < key.size(); ++i) state[i / 4] += uint32_t(uint8_t(key[i])) << 8 * (i % 4);
    if (key.size() <= 12) break;
    constexpr int kMixing[] = {4, 6, 8, 16, 19, 4};
    for (int round = 0; round < 6; ++round) {
      uint32_t &changed = state[round % 3], &last = state[(round + 2) % 3];
      changed = (changed - last) ^ rotated(last, kMixing[round]);
      last += state[(round + 1) % 3];
    }
  }
  constexpr int kFinal[] = {14, 11, 25, 16, 4, 14, 24};
  for (int round = 0; round < 7; ++round) {
    uint32_t &changed = state[(round + 2) % 3], &last = state[(round + 1) % 3];
    changed = (changed ^ last) - rotated(last, kFinal[round]);
  }
  return state[2];
}

}  // namespace chaintag
