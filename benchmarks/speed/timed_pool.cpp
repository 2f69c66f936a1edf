// Stands in for native/core/pool.cpp, to tell what more cores than the machine has would save.
// It runs a job's tasks one after another, and hands each one's time to the thread that would be free first.
#include <algorithm>
#include <chrono>
#include <vector>

#include "pool.h"
#include "simd.h"

namespace {
constexpr double kJobSeconds = 10e-6;  // allowed for starting and ending a job that has helpers
double saved_seconds = 0;
}  // namespace

extern "C" __attribute__((visibility("default"))) double chaintag_saved_seconds() { return saved_seconds; }

void chaintag::parallel_for(Index count, int threads, const std::function<void(Index)>& task) {
  [[maybe_unused]] FlushSubnormals flush;
  std::vector<double> busy(std::max<Index>(std::min<Index>(count, threads), 1));
  double total = 0;
  for (Index i = 0; i < count; ++i) {
    const auto began = std::chrono::steady_clock::now();
    task(i);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - began;
    *std::min_element(busy.begin(), busy.end()) += taken.count();
    total += taken.count();
  }
  if (busy.size() > 1) saved_seconds += total - *std::max_element(busy.begin(), busy.end()) - kJobSeconds;
}
