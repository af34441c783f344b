// Gives arrays in host memory a copy on the GPU for the length of a call.
#pragma once

#include <cstring>
#include <tilefold/gpu/runtime.hpp>

#include "../arrays.hpp"
#include "../caller.hpp"

namespace tilefold::detail::engine {

inline bool is_on_host(const named_array& items) {
  return items.size() > 0 && memory_type(items.data) == cudaMemoryTypeUnregistered;
}

/// The caller, if the call is to block.
inline const caller* waiting_caller(const formula::executor& on) {
  return on.caller != nullptr && on.caller->waits && !on.plans_only ? on.caller : nullptr;
}

inline void wait_for(cudaStream_t stream) {
  check_cuda(cudaStreamSynchronize(stream), "a formula's kernel failed");
}

inline view<char> scratch_of(const gpu& on) {
  return {static_cast<char*>(on.scratch), static_cast<index_t>(on.scratch_bytes)};
}

inline named_array checked_scratch(const gpu& on) {
  named_array scratch("scratch", scratch_of(on));
  if (is_on_host(scratch)) refuse("scratch is in host memory, which tf::gpu cannot reach");
  return scratch;
}

class mirror {
 public:
  explicit mirror(cudaStream_t stream) : stream_(stream) {}
  mirror(const mirror&) = delete;
  mirror& operator=(const mirror&) = delete;
  ~mirror() {
    for (void* const memory : taken_) cudaFreeAsync(memory, stream_);
  }

  /// The pool of scratch is quick, but keeps what it takes. So large copies use CUDA's own.
  char* allocate(index_t bytes) {
    constexpr index_t most_kept = 16 << 20;
    taken_.reserve(taken_.size() + 1);
    void* memory = nullptr;
    if (bytes <= most_kept) {
      memory = allocate_scratch(greater<index_t>(bytes, 1), current_device(), stream_);
    } else {
      check_allocation(cudaMallocAsync(&memory, bytes, stream_), bytes, "a host array's copy");
    }
    return static_cast<char*>(taken_.emplace_back(memory));
  }

  void add_input(named_array& items) {
    if (is_on_host(items)) move_over(items, true);
  }
  /// `is_read` where some of what it holds must be kept or added to.
  void add_output(named_array& items, bool is_read) {
    if (!is_on_host(items)) return;
    const named_array on_host = items.whole();
    move_over(items, is_read);
    outputs_.emplace_back(on_host, items.first<char>());
  }

  /// Waits for the stream, if an output is in host memory.
  void copy_back() const {
    for (const auto& [items, on_device] : outputs_) {
      const auto [before, bytes] = span_of(items);
      // Another thread may own what lies in the gaps.
      std::vector<char> whole(items.is_dense() ? 0 : bytes);
      copy(whole.empty() ? items.first<char>() : whole.data(), on_device - before, bytes);
      wait_for(stream_);
      if (!whole.empty()) copy_elements(items, items.first<char>(), whole.data() + before, 0);
    }
  }

 private:
  /// The bytes before its first element, and in all.
  static std::pair<index_t, index_t> span_of(const named_array& items) {
    const footprint touched = items.touched();
    return {bit_cast<index_t>(items.data) - touched.lowest, touched.end() - touched.lowest};
  }

  static void copy_elements(const named_array& items, char* to, const char* from,
                            std::size_t axis) {
    if (axis == items.shape.size()) {
      std::memcpy(to, from, items.bytes());
      return;
    }
    const index_t step = items.strides[axis] * items.bytes();
    for (index_t k = 0; k < items.shape[axis]; ++k)
      copy_elements(items, to + k * step, from + k * step, axis + 1);
  }

  /// It returns once it has read plain host memory, so an input may change after the call.
  void copy(void* to, const void* from, index_t bytes) const {
    check_cuda(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_),
               "cannot copy an array");
  }

  void move_over(named_array& items, bool is_read) {
    const auto [before, bytes] = span_of(items);
    char* const memory = allocate(bytes);
    if (is_read) copy(memory, items.first<char>() - before, bytes);
    items.data = memory + before;
  }

  cudaStream_t stream_;
  std::vector<void*> taken_;
  std::vector<std::pair<named_array, char*>> outputs_;
};

}  // namespace tilefold::detail::engine
