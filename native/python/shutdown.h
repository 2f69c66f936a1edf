// Keeps a daemon thread that is in a native call from aborting Python's exit.
//
// Before 3.14, Python ends such a thread with pthread_exit when it next asks for the GIL: after a
// kernel, or inside NumPy or a generator that a binding called. glibc then unwinds the thread's stack,
// and the first noexcept frame calls std::terminate. We put the thread to sleep instead, as 3.14 does.
#pragma once

#include <nanobind/nanobind.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <thread>

namespace chaintag {

// The thread that runs Python's exit handlers, once they have begun.
inline std::atomic<std::thread::id> exiting_thread;

// Never returns if Python is finalising on another thread.
inline void sleep_if_abandoned() {
  const std::thread::id exiting = exiting_thread;
  if (exiting == std::thread::id() || exiting == std::this_thread::get_id() || Py_IsInitialized()) return;
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

// Stops the unwinding in a binding that runs Python code, before nanobind takes it for an exception.
struct ExitGuard {
  ~ExitGuard() { sleep_if_abandoned(); }
};

// The process's terminate handler is replaced only at exit, and passes on all other cases.
inline void protect_exit() {
  namespace nb = nanobind;
  // A sleeping thread's objects are never freed, which is no leak to report.
  nb::set_leak_warnings(false);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] {
    exiting_thread = std::this_thread::get_id();
    static const std::terminate_handler previous = std::set_terminate([] {
      sleep_if_abandoned();
      if (previous) previous();
      std::abort();
    });
  }));
}

}  // namespace chaintag
