// Runs a formula's stages over the pairs of i and j, each stage as seldom as it can.
#pragma once

#include <functional>

#include "../request.hpp"
#include "stage.hpp"

namespace tilefold::detail::engine {

/// One thread's interpreter.
class walker {
 public:
  /// Gets each tile once its roots are computed. A row's segments come in the order of j.
  using taker = std::function<void(segments layout, int count)>;

  /// `offsets` are those of ragged rows, or empty.
  walker(const request& job, std::vector<id> roots, std::span<const index_t> offsets);

  /// The most lanes in a tile.
  int length() const { return length_; }
  void walk(range rows, range columns, const taker& take);
  /// A root, in the tile that is being taken.
  lanes operator()(id root) { return inner_.whole(root); }
  const stage& inner() const { return inner_; }

 private:
  std::vector<id> given_that_depend_on(std::initializer_list<const stage*> stages,
                                       int indices) const;
  void walk_dense(range rows, range columns, const taker& take);
  void walk_ragged(range rows, range columns, const taker& take);
  void flush(const taker& take);
  void count_done(index_t items) const;

  const request& job_;
  std::span<const index_t> offsets_;
  stage inner_;
  std::vector<id> of_i_, of_j_;
  stage along_i_, along_j_, once_;
  int length_, count_ = 0;
  int window_;  // columns that a tile's rows take before any takes more
  std::vector<segment> layout_;
};

/// A walker for each thread that may run, since a task must not throw.
std::vector<walker> walkers_for(const request& job, const std::vector<id>& roots,
                                std::span<const index_t> offsets, int threads);

inline constexpr int most_lanes = 1024;
/// The lanes in a tile whose values take `bytes` each.
int tile_lanes(index_t bytes);

}  // namespace tilefold::detail::engine
