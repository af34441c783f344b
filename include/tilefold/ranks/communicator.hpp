// All that a call needs of MPI. mpi.hpp has it from the C library, and Python from mpi4py.
#pragma once

#include <exception>
#include <vector>

#include "../inputs.hpp"

#pragma GCC visibility push(default)
namespace tilefold::detail {

class communicator {
 public:
  int rank = 0, size = 1;
  bool takes_gpu_memory = false;
  /// MPI counts in `int`, so a block goes as messages of this size.
  index_t most_bytes = 1 << 30;

  communicator() = default;
  communicator(const communicator&) = delete;
  communicator& operator=(const communicator&) = delete;
  virtual ~communicator() = default;

  /// Every rank's `own`. If any rank calls `fail` in its place, this throws that rank's error.
  virtual std::vector<index_t> gather(index_t own) = 0;
  /// Does nothing for an error that `gather` threw, which every rank has already.
  virtual void fail(const std::exception_ptr& error) = 0;

  // These two only start a message, and `wait` ends all that were started.
  virtual void send(const char* from, int bytes, int to_rank) = 0;
  virtual void receive(char* to, int bytes, int from_rank) = 0;
  virtual void wait() = 0;
};

}  // namespace tilefold::detail
#pragma GCC visibility pop

namespace tilefold::detail {

/// Returns `body()` once it has returned on every rank; otherwise every rank throws. Ranks that go
/// on must come to a `gather` before they send or receive, so that none waits for one that failed.
template <class Body>
auto together(communicator& ranks, const Body& body) {
  try {
    const auto result = body();
    ranks.gather(0);
    return result;
  } catch (...) {
    ranks.fail(std::current_exception());
    throw;
  }
}

/// Where each rank's share of an index starts, and then where the last one ends.
inline std::vector<index_t> starts_of(communicator& ranks, index_t own_count) {
  std::vector<index_t> starts{0};
  for (const index_t count : ranks.gather(own_count)) starts.push_back(starts.back() + count);
  return starts;
}

inline range share_of(const std::vector<index_t>& starts, int rank) {
  return {starts[rank], starts[rank + 1]};
}

/// `digest` stands for whatever must be alike on all ranks, which `alike` names.
inline void check_alike(communicator& ranks, std::size_t digest, const char* alike) {
  const std::vector<index_t> all = ranks.gather(static_cast<index_t>(digest));
  for (int other = 1; other < ranks.size; ++other) {
    if (all[other] != all[0])
      refuse("ranks 0 and ", other, " make different calls. They must agree in ", alike);
  }
}

}  // namespace tilefold::detail
