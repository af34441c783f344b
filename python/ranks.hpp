// The engine's communicator, from the package's `Ranks`.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/vector.h>

#include <tilefold/ranks/communicator.hpp>

#include "gil.hpp"

namespace tilefold::python {

namespace nb = nanobind;

class python_ranks final : public detail::communicator {
 public:
  /// Make it while the thread has no GIL. `ranks` must outlive it.
  python_ranks(nb::handle ranks, const released_gil& gil, bool on_gpu) : ranks_(ranks), gil_(gil) {
    gil.retake_for([&] {
      rank = nb::cast<int>(ranks.attr("rank"));
      size = nb::cast<int>(ranks.attr("size"));
      takes_gpu_memory = on_gpu && nb::cast<bool>(ranks.attr("takes_gpu_memory"));
    });
  }

  std::vector<index_t> gather(index_t own) override {
    return gil_.retake_for(
        [&] { return nb::cast<std::vector<index_t>>(ranks_.attr("gather")(own)); });
  }
  /// The package tells the other ranks, once the error is Python's.
  void fail(const std::exception_ptr&) override {}

  void send(const char* from, int bytes, int to_rank) override {
    call("send", reinterpret_cast<std::uintptr_t>(from), bytes, to_rank);
  }
  void receive(char* to, int bytes, int from_rank) override {
    call("receive", reinterpret_cast<std::uintptr_t>(to), bytes, from_rank);
  }
  void wait() override { call("wait"); }

 private:
  template <class... Arguments>
  void call(const char* method, const Arguments&... arguments) const {
    gil_.retake_for([&] { ranks_.attr(method)(arguments...); });
  }

  nb::handle ranks_;
  const released_gil& gil_;
};

}  // namespace tilefold::python
