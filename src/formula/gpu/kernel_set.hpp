// The kernels that this process has loaded. They stay, since a stream or a graph may hold one.
#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <tilefold/core/sizes.hpp>
#include <typeinfo>

namespace tilefold::detail::engine {

/// What the source of a kernel must hold.
struct source_needs {
  std::set<std::string> headers;
  bool formula = false;  // whether it names `formula_code`
};

/// A kernel and its job, as C++ spells them.
struct entry_point {
  std::string kernel, job;
  std::size_t call_bytes;
  source_needs needs;

  entry_point(const std::type_info& kernel_type, const std::type_info& job_type, std::size_t bytes,
              source_needs needed);
};

/// The kernels made from one generated text, for one architecture.
class kernel_set {
 public:
  static kernel_set& of(std::string text, int architecture);

  /// The kernel refuses to compile unless its job has these `sizes`, which may be null.
  const void* kernel(const entry_point& entry, const job_sizes* sizes, bool has_batches);

 private:
  const std::pair<int, std::string>* key_ = nullptr;
  struct slot {
    std::mutex compiling;
    const void* loaded = nullptr;
  };
  std::mutex mutex_;
  std::map<std::pair<const entry_point*, bool>, slot> slots_;
};

}  // namespace tilefold::detail::engine
