// The sizes of a matrix product over pairs, which its kernels and its launch sequence both need.
//
// *Products* describe a formula whose targets and sources meet through *sums* over the components
// of long vectors. Their type has a `shape`, and
//   target_type, source_type     what the formula holds of each, apart from its long vectors
//   known_source                 a source, and then its `sums` with one target
//   width(n)                     the components of sum n, where n is a `sum_number`
//   part(n, target or source, c) the numbers that it takes from one side, for component c
//   added(n, sum, x, y)          `sum`, plus the term of two such parts
//   exact_sum(target, source)    sum 0, as a visit to one pair computes it
// block/product_tiles.hpp and the kernels name what else they ask for.
#pragma once

#include "traits.hpp"

namespace tilefold::detail {

/// A long vector is summed in runs of this many components, not in one chain.
inline constexpr int summed_run = 64;

template <int N>
struct sum_number {};

/// What tensor cores can give a call.
enum class tensor_use : unsigned char {
  none,
  screen,  // one product of float16 numbers, which only rules pairs out
  split,   // three products of each number's two float16 terms, which keep float32's accuracy
};

struct product_shape {
  int scalar_bytes = 4;
  int sums = 0;
  int parts = 1;  // the most numbers in one
  int target_bytes = 0, source_bytes = 0;
  /// Tensor cores take one sum of float32, which is an inner product or a squared distance.
  tensor_use tensors = tensor_use::none;
  int width = 0;
  bool has_squares = false;
  int kept = 1;          // by a search
  int vector_width = 0;  // of the weighted vectors, if the call sums those
};

/// Tensor cores take the vectors of 64 points in *slabs* of 32 components.
inline constexpr int slab_vectors = 64, slab_components = 32;
inline constexpr int slab_bytes = slab_vectors * slab_components * 2;

/// In a block, unless it has few targets. Each takes 32.
inline constexpr int product_warps = 4;

/// A block's tile of pairs, and where it keeps what in shared memory.
struct product_layout {
  int rows, columns;  // targets and sources
  int pitch;          // bytes in a row of sums. The last 16 spread the rows over the banks
  int steps;          // components that general cores stage at a time
  int planes = 0, chunks = 0, stages = 0;  // float16 terms; slabs for each; slabs in flight
  bool targets_stay = false;               // whether their slabs are fetched only once
  int operands = 0, targets = 0, sources = 0, sizes = 0, slabs = 0, bytes = 0;  // the sums lie at 0

  TILEFOLD_HOST_DEVICE constexpr product_layout(const product_shape& shape, int warps,
                                                bool on_tensor_cores)
      : rows(32 * warps),
        columns(256 / shape.scalar_bytes),
        pitch(256 + 16),
        steps(greater(power_of_two_below(64 / (shape.scalar_bytes * shape.parts), 16), 4)) {
    const auto take = [&](int more) {
      const int first = bytes;
      bytes += static_cast<int>(round_up(more, 16));
      return first;
    };
    take(greater(shape.sums, 1) * rows * pitch);
    operands = take(greater(steps * (rows + columns + 8) * shape.parts * shape.scalar_bytes,
                            shape.vector_width > 0 ? columns * 256 : 0));
    targets = take(rows * shape.target_bytes);
    sources = take(columns * shape.source_bytes);
    if (!on_tensor_cores) return;
    planes = shape.tensors == tensor_use::split ? 2 : 1;
    chunks = static_cast<int>(ceil_div(shape.width, slab_components));
    targets_stay = chunks * planes <= 4;
    stages = planes == 1 || targets_stay ? 3 : 2;
    sizes = take((rows + columns) * 8);
    slabs = take((stages + (targets_stay ? chunks : stages) * (rows / slab_vectors)) * planes *
                 slab_bytes);
  }
};

}  // namespace tilefold::detail
