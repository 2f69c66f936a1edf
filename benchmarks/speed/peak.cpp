// Prints one core's float32 operations a second, from independent multiply-adds on the widest vectors.
#include <algorithm>
#include <chrono>
#include <cstdio>

#include "simd.h"

using namespace chaintag;

int main() {
  constexpr int kSums = 12, kSteps = 5'000'000;
  volatile float small = 1e-9f, sink;
  double rates[21];
  for (double& rate : rates) {
    Vec<float> sums[kSums], factor = splat<float>(small);
    for (int i = 0; i < kSums; ++i) sums[i] = splat<float>(small + i);
    auto began = std::chrono::steady_clock::now();
    for (int step = 0; step < kSteps; ++step)
#pragma GCC unroll 12
      for (int i = 0; i < kSums; ++i) sums[i] += sums[i] * factor;
    for (auto sum : sums) sink = sum_of(sum);
    std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
    rate = 2.0 * kLanes<float> * kSums * kSteps / taken.count();
  }
  std::printf("%g\n", *std::max_element(rates, rates + 21));
}
