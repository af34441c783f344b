// Runs a formula's stages over the pairs of i and j, each stage as seldom as it can.
#pragma once

#include <functional>

#include "panels.hpp"
#include "prefetcher.hpp"

namespace tilefold::detail::engine {

/// One thread's interpreter. Its own index is the one that lanes run along, and the other is outer.
class walker {
 public:
  /// Gets each tile once its roots are computed. A row's terms come in the order of j.
  using taker = std::function<void(strips layout, int count)>;

  /// `offsets` are those of ragged rows, or empty. The two last roots depend on one index.
  walker(const typed_call& job, std::vector<id> roots, std::span<const index_t> offsets,
         const lane_order& way, id outer_root = no_node, id own_root = no_node);

  /// The most lanes in a tile.
  int length() const { return length_; }
  /// And in a dense strip.
  int window() const { return window_; }
  /// A dense strip starts a whole number of SIMD steps into its range.
  void walk(range rows, range columns, const taker& take);
  /// The same for a caller whose work goes on after the walk. All of that work overlaps with
  /// fetching the next walk's rows and columns.
  void walk(range rows, range columns, const taker& take, range next_rows, range next_columns);
  /// Prepares to write a matrix, in runs of so many neighbouring lanes. Returns whether to stream
  /// it, since it will leave the cache before anything reads it.
  bool will_write(const result& out, index_t run_length);
  prefetcher* ahead() { return &ahead_; }
  /// A root, in the tile that is being taken.
  lanes operator()(id root) { return inner_.whole(root); }
  const stage& inner() const { return inner_; }
  /// For a caller that fills the tiles itself.
  stage& inner() { return inner_; }
  /// It has a strip's values at `outer_lane`.
  const stage& outer() const { return along_outer_; }
  /// It has those of a dense strip's lanes.
  const stage& own() const { return along_own_; }

 private:
  std::vector<id> given_that_depend_on(std::initializer_list<const stage*> stages,
                                       int indices) const;
  std::vector<id> roots_of(id index, id root) const;
  void watch_loads(const stage& of, int indices);
  void walk_dense(range outer, range own, const taker& take);
  void walk_in_order(range outer, range own, const taker& take);
  void walk_ragged(range rows, range columns, const taker& take);
  void flush(int used, int count, const area& next, const taker& take);
  void expect(const area& next, int indices);
  void count_done(index_t items) const;

  const typed_call& job_;
  std::span<const index_t> offsets_;
  lane_order way_;
  id own_, outer_;
  stage inner_;
  std::vector<id> of_outer_, of_own_;
  stage along_outer_, along_own_, once_;
  int length_;
  int outer_length_;                 // values that the outer stage holds
  int window_;                       // lanes that each outer value takes before any takes more
  std::unique_ptr<strip[]> layout_;  // of which a tile uses the first few
  std::optional<panels> panels_;
  range own_lanes_{};  // that the own stage holds, if panels let that last
  prefetcher ahead_;
  bool rounds_are_tiles_ = true;
};

/// A walker for each thread that may run, since a task must not throw.
std::vector<walker> walkers_for(const typed_call& job, const std::vector<id>& roots,
                                std::span<const index_t> offsets, const lane_order& way,
                                int threads, id outer_root = no_node, id own_root = no_node);

/// The lanes in a tile whose values take `bytes` each. One that loads long vectors is shorter, so
/// that they and the next tile's stay close.
int tile_lanes(index_t bytes, bool loads_vectors = false);

}  // namespace tilefold::detail::engine
