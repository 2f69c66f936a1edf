// A small thread pool. OpenMP would bring a second runtime that fights PyTorch's.
#pragma once

#include <cstddef>
#include <functional>

namespace chaintag {

// Runs task(0) ... task(count - 1) on up to `threads` threads, the caller's among them, and rethrows
// a task's exception. Tasks must write to separate places: then no result depends on `threads`.
// Any thread may call it, in a forked child too. It uses fewer threads if the machine has fewer
// processors, or if no more can be started.
void parallel_for(std::ptrdiff_t count, int threads, const std::function<void(std::ptrdiff_t)>& task);

}  // namespace chaintag
