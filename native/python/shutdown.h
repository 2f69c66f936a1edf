// Keeps a daemon thread that is in a native call from aborting Python's exit.
//
// Before 3.14, Python ends such a thread with pthread_exit when it next asks for the GIL. glibc then
// unwinds the thread's stack, which runs destructors without the GIL, up to the first noexcept frame,
// which calls std::terminate. So whatever may ask for the GIL is called straight from a noexcept
// function, and std::terminate puts the thread to sleep, as 3.14 does. The destructor of
// nb::gil_scoped_release is such a function. For calls into Python, use `call_python`.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <cstdlib>
#include <exception>
#include <thread>

namespace chaintag {

// Calls a function of Python's C API that may run Python code or release the GIL.
template <class Function, class... Arguments>
__attribute__((noinline)) auto call_python(Function function, Arguments... arguments) noexcept {
  return function(arguments...);
}

// The process's terminate handler is replaced only at exit, and passes on all other cases.
inline void protect_exit() {
  namespace nb = nanobind;
  // A sleeping thread's objects are never freed, which is no leak to report.
  nb::set_leak_warnings(false);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function([] {
    static const std::thread::id exiting = std::this_thread::get_id();
    static const std::terminate_handler previous = std::set_terminate([] {
      if (std::this_thread::get_id() != exiting && !Py_IsInitialized())
        for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
      if (previous) previous();
      std::abort();
    });
  }));
}

}  // namespace chaintag
