// Lets go of the GIL for the length of a call, and takes it again for the call's questions.
#pragma once

#include <Python.h>
#include <cxxabi.h>
#include <unistd.h>

namespace tilefold::python {

class released_gil {
 public:
  released_gil() = default;
  released_gil(const released_gil&) = delete;
  released_gil& operator=(const released_gil&) = delete;
  ~released_gil() {
    or_sleep([this] { PyEval_RestoreThread(thread_); });
  }

  /// Returns `f()`, which runs with the GIL. Only the thread that let go of it may ask.
  template <class F>
  auto retake_for(const F& f) const {
    struct hold {
      ~hold() { PyEval_SaveThread(); }
    };
    or_sleep([this] { PyEval_RestoreThread(thread_); });
    const hold until_return;
    return or_sleep(f);
  }

 private:
  /// Before 3.14, an exiting Python ends a daemon thread that wants the GIL by unwinding its stack,
  /// which aborts the process at the first destructor that needs the GIL too.
  template <class F>
  static auto or_sleep(const F& f) -> decltype(f()) {
    try {
      return f();
    } catch (const abi::__forced_unwind&) {
      for (;;) pause();
    }
  }

  PyThreadState* thread_ = PyEval_SaveThread();
};

}  // namespace tilefold::python
