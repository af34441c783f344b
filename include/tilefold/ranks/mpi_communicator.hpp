// A communicator from MPI's C interface.
#pragma once

#include <dlfcn.h>
#include <mpi.h>

#include <string>

#include "../gpu/errors.hpp"
#include "communicator.hpp"

namespace tilefold::detail {

inline void check_mpi(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  throw std::runtime_error(std::string("tilefold: MPI failed: ") + text);
}

inline int local_rank_in(MPI_Comm ranks) {
  MPI_Comm machine = MPI_COMM_NULL;
  int rank = 0;
  check_mpi(MPI_Comm_split_type(ranks, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine));
  MPI_Comm_rank(machine, &rank);
  MPI_Comm_free(&machine);
  return rank;
}

/// It works on a duplicate, so that its messages never meet the program's own.
class mpi_communicator final : public communicator {
 public:
  explicit mpi_communicator(MPI_Comm given) {
    int has_started = 0;
    MPI_Initialized(&has_started);
    if (has_started == 0) refuse("distributed: call MPI_Init first");
    if (given == MPI_COMM_NULL) refuse("distributed: the communicator is MPI_COMM_NULL");
    check_mpi(MPI_Comm_dup(given, &own_));
    MPI_Comm_rank(own_, &rank);
    MPI_Comm_size(own_, &size);
  }
  ~mpi_communicator() override {
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    if (has_ended == 0) MPI_Comm_free(&own_);
  }

  /// Open MPI and MPICH say so through this extension. For others, blocks go by way of the host.
  void ask_about_gpu_memory() {
    const auto query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support"));
    takes_gpu_memory = query != nullptr && query() != 0;
  }

  std::vector<index_t> gather(index_t own) override {
    std::string message;
    std::vector<index_t> values;
    const auto [failed, kind] = meet({0, own}, message, values);
    if (kind == 0) return values;
    message.insert(0, "tilefold: rank " + std::to_string(failed) + ": ");
    all_know_ = kind == bad_argument ? std::make_exception_ptr(std::invalid_argument(message))
                : kind == no_memory  ? std::make_exception_ptr(out_of_memory(message))
                : kind == of_gpu     ? std::make_exception_ptr(gpu_error(message))
                                     : std::make_exception_ptr(std::runtime_error(message));
    std::rethrow_exception(all_know_);
  }

  void fail(const std::exception_ptr& error) override {
    if (error == all_know_) return;
    index_t kind = other;
    std::string message = "it threw an exception";
    try {
      std::rethrow_exception(error);
    } catch (const std::exception& thrown) {
      message = thrown.what();
      if (dynamic_cast<const std::invalid_argument*>(&thrown) != nullptr) kind = bad_argument;
      if (dynamic_cast<const std::bad_alloc*>(&thrown) != nullptr) kind = no_memory;
      if (dynamic_cast<const gpu_error*>(&thrown) != nullptr) kind = of_gpu;
    } catch (...) {  // NOLINT(bugprone-empty-catch): it has no text
    }
    if (constexpr std::string_view own = "tilefold: "; message.starts_with(own))
      message.erase(0, own.size());
    std::vector<index_t> unused;
    meet({kind, std::ssize(message)}, message, unused);
  }

  void send(const char* from, int bytes, int to_rank) override {
    check_mpi(MPI_Isend(from, bytes, MPI_BYTE, to_rank, 0, own_, &started_.emplace_back()));
  }
  void receive(char* to, int bytes, int from_rank) override {
    check_mpi(MPI_Irecv(to, bytes, MPI_BYTE, from_rank, 0, own_, &started_.emplace_back()));
  }
  void wait() override {
    check_mpi(MPI_Waitall(static_cast<int>(started_.size()), started_.data(), MPI_STATUSES_IGNORE));
    started_.clear();
  }

 private:
  static constexpr index_t bad_argument = 1, no_memory = 2, of_gpu = 3, other = 4;
  /// After a failure, the value is the length of its message.
  struct report {
    index_t failure, value;
  };

  /// Gives the first rank that failed and how, or else 0 for both. `message` becomes that rank's.
  std::pair<int, index_t> meet(report own, std::string& message, std::vector<index_t>& values) {
    std::vector<report> all(size);
    check_mpi(MPI_Allgather(&own, 2, MPI_INT64_T, all.data(), 2, MPI_INT64_T, own_));
    for (int from = 0; from < size; ++from) {
      values.push_back(all[from].value);
      if (all[from].failure == 0) continue;
      message.resize(all[from].value);
      check_mpi(MPI_Bcast(message.data(), static_cast<int>(message.size()), MPI_CHAR, from, own_));
      return {from, all[from].failure};
    }
    return {};
  }

  MPI_Comm own_ = MPI_COMM_NULL;
  std::vector<MPI_Request> started_;
  std::exception_ptr all_know_;
};

}  // namespace tilefold::detail
