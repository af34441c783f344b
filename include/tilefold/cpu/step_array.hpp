// The CPU's large arrays of scratch.
#pragma once

#include <sys/mman.h>

#include <memory>

#include "tile.hpp"

namespace tilefold::detail {

/// Whole SIMD steps of numbers, which start with no value.
template <class T>
class step_array {
 public:
  explicit step_array(index_t count)
      : steps_(std::make_unique_for_overwrite<tile<T, simd_step>[]>(ceil_div(count, simd_step))) {
    // A long array is read all over, and small pages would take long to map and to find.
    constexpr index_t huge_page = 2 << 20;
    const index_t skipped = -bit_cast<index_t>(data()) & (huge_page - 1);
    if (const index_t bytes = (count * bytes_of<T> - skipped) & -huge_page; bytes > 0)
      madvise(reinterpret_cast<char*>(data()) + skipped, bytes, MADV_HUGEPAGE);
  }

  T* data() const { return reinterpret_cast<T*>(steps_.get()); }
  T& operator[](index_t k) const { return data()[k]; }

 private:
  std::unique_ptr<tile<T, simd_step>[]> steps_;
};

}  // namespace tilefold::detail
