// The memory in which an executor keeps what passes between pieces: the host's, or a GPU's.
#pragma once

#include <cstring>
#include <functional>
#include <memory>

#include "../core/traits.hpp"

namespace tilefold::detail {

using buffer = std::unique_ptr<char, std::function<void(char*)>>;

/// This is the host's.
class local_memory {
 public:
  local_memory() = default;
  local_memory(const local_memory&) = delete;
  local_memory& operator=(const local_memory&) = delete;
  virtual ~local_memory() = default;

  virtual bool is_gpu() const { return false; }
  virtual buffer allocate(index_t bytes) {
    static constexpr std::align_val_t alignment{256};
    return {static_cast<char*>(operator new(bytes, alignment)),
            [](char* first) { operator delete(first, alignment); }};
  }
  /// Between this memory and the host's, either way. It follows all queued work, and blocks.
  virtual void copy(void* to, const void* from, index_t bytes) { std::memcpy(to, from, bytes); }
  /// Waits for all queued work.
  virtual void finish() {}
};

}  // namespace tilefold::detail
