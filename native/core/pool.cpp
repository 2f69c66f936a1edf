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

class Pool {
 public:
  // The caller starts at once and waits only for helpers that came, so a busy machine costs little.
  void run(Job& job, int helpers) {
    bool offered = offer(job, helpers);
    job.work();
    if (!offered) return;
    {
      std::lock_guard lock(mutex_);
      job_ = nullptr;
    }
    while (job.helping) std::this_thread::yield();
  }

 private:
  bool offer(Job& job, int helpers) {
    {
      std::lock_guard lock(mutex_);
      if (job_) return false;  // another caller has the pool
      for (; workers_ < helpers; ++workers_) std::thread([this] { serve(); }).detach();
      job_ = &job;
      seats_ = helpers;
    }
    ++offers_;
    // Taking the lock again keeps the notice from falling between a worker's check and its sleep.
    std::lock_guard lock(mutex_);
    wake_.notify_all();
    return true;
  }

  void serve() {
    using Clock = std::chrono::steady_clock;
    for (unsigned seen = 0;;) {
      // A backward pass follows its forward pass sooner than a sleeping thread wakes.
      auto patience = Clock::now() + std::chrono::microseconds(200);
      while (offers_ == seen && Clock::now() < patience) std::this_thread::yield();
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return offers_ != seen; });
      seen = offers_;
      Job* job = job_;
      if (!job || seats_ == 0) continue;
      --seats_;
      ++job->helping;
      lock.unlock();
      job->work();
      --job->helping;
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<unsigned> offers_{0};
  Job* job_ = nullptr;
  int workers_ = 0, seats_ = 0;
};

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
  int helpers = int(std::min<Index>(count, threads)) - 1;
  if (helpers > 0) pool->run(job, helpers);
  else job.work();
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace chaintag
