#include "pool.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#ifndef _WIN32
#include <pthread.h>
#endif

#include "simd.h"

namespace chaintag {
namespace {

using Clock = std::chrono::steady_clock;

// One call of parallel_for. Each thread that works on it takes the next task until none is left.
struct Job {
  Job(Index count, const std::function<void(Index)>& task) : count(count), task(task) {}

  void work() {
    [[maybe_unused]] FlushSubnormals flush;
    try {
      for (Index i; (i = next++) < count;) task(i);
    } catch (...) {
      if (!failed.exchange(true)) error = std::current_exception();
    }
  }

  const Index count;
  const std::function<void(Index)>& task;
  std::atomic<Index> next{0};
  std::atomic<int> helping{0};
  std::atomic<bool> failed{false};
  std::exception_ptr error;
};

// Worker threads that help one job at a time.
class Pool {
 public:
  // The caller starts at once and waits only for helpers that came, so a busy machine costs little.
  void run(Job& job, int helpers) {
    const bool offered = offer(job, helpers);
    job.work();
    if (!offered) return;
    std::unique_lock lock(mutex_);
    job_ = nullptr, seats_ = 0;
    lock.unlock();
    // Most helpers are about to finish. Yielding would give a busy process a whole time slice, and
    // spinning on would hold a core that a preempted helper could use.
    const auto deadline = Clock::now() + std::chrono::microseconds(100);
    while (job.helping && Clock::now() < deadline) {}
    if (!job.helping) return;
    lock.lock();
    finished_.wait(lock, [&] { return !job.helping; });
  }

 private:
  // Opens the job to up to this many workers, unless another caller has the pool.
  bool offer(Job& job, int helpers) {
    {
      std::lock_guard lock(mutex_);
      if (job_) return false;
      try {
        for (; workers_ < helpers; ++workers_) std::thread([this] { serve(); }).detach();
      } catch (const std::exception&) {
        helpers = workers_;  // the system allows no more threads
      }
      job_ = &job, seats_ = helpers;
    }
    for (int i = 0; i < helpers; ++i) offered_.notify_one();
    return true;
  }

  void serve() {
    for (;;) {
      // A backward pass follows its forward pass sooner than a sleeping thread wakes.
      const auto deadline = Clock::now() + std::chrono::microseconds(200);
      while (seats_ == 0 && Clock::now() < deadline) std::this_thread::yield();
      std::unique_lock lock(mutex_);
      offered_.wait(lock, [&] { return seats_ > 0; });
      Job& job = *job_;
      --seats_, ++job.helping;
      lock.unlock();
      job.work();
      lock.lock();
      // No task is left, so no other worker need come. Once `helping` is 0, the job may be gone.
      if (job_ == &job) seats_ = 0;
      if (--job.helping == 0) finished_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable offered_, finished_;
  Job* job_ = nullptr;
  std::atomic<int> seats_{0};  // how many more workers may join job_
  int workers_ = 0;
};

// The machine's processors. More threads than that would only take turns.
const Index kMostThreads = std::max(1u, std::thread::hardware_concurrency());

// Never freed: its workers run until the process ends. A forked child has none of them, and perhaps a
// locked mutex, so it starts afresh.
Pool* pool = [] {
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
#endif
  return new Pool;
}();

}  // namespace

void parallel_for(Index count, int threads, const std::function<void(Index)>& task) {
  Job job(count, task);
  int helpers = int(std::min<Index>({count, threads, kMostThreads})) - 1;
  if (helpers > 0) pool->run(job, helpers);
  else job.work();
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace chaintag
