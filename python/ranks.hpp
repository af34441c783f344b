// The engine's communicator, from the package's `Ranks`. It calls mpi4py with no Python code in
// between, where a signal's handler could raise and leave the other ranks waiting for a message.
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
    return gil_.retake_for([&] {
      const nb::object reports = ranks_.attr("comm").attr("allgather")(own);
      for (const nb::handle report : reports) {
        if (!PyExceptionInstance_Check(report.ptr())) continue;
        ranks_.attr("all_know") = report;
        PyErr_SetObject(report.type().ptr(), report.ptr());
        throw nb::python_error();
      }
      return nb::cast<std::vector<index_t>>(reports);
    });
  }
  /// The package tells the other ranks, once the error is Python's.
  void fail(const std::exception_ptr&) override {}

  void send(const char* from, int bytes, int to_rank) override {
    start("Isend", from, bytes, to_rank);
  }
  void receive(char* to, int bytes, int from_rank) override {
    start("Irecv", to, bytes, from_rank);
  }
  void wait() override {
    gil_.retake_for([&] {
      ranks_.attr("wait_for_all")(ranks_.attr("started"));
      ranks_.attr("started") = nb::list();
    });
  }

 private:
  void start(const char* method, const char* data, int bytes, int other) const {
    gil_.retake_for([&] {
      const nb::object block =
          ranks_.attr("bytes_at")(reinterpret_cast<std::uintptr_t>(data), bytes);
      ranks_.attr("started").attr("append")(ranks_.attr("comm").attr(method)(block, other));
    });
  }

  nb::handle ranks_;
  const released_gil& gil_;
};

}  // namespace tilefold::python
