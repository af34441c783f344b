// The tile interpreter. A stage computes the nodes of one loop, each for a whole tile of lanes
// before the next, so choosing an operation costs little beside running it.
#pragma once

#include <functional>
#include <memory>

#include "../ir/graph.hpp"
#include "lanes.hpp"

namespace tilefold::detail::engine {

/// Neighbouring lanes, which share the value of an outer index and take rising values of the
/// stage's own.
struct strip {
  index_t outer, first;
  int count;
  int outer_lane;  // where an outer stage holds what they share
};
using strips = std::span<const strip>;

class prefetcher;

class stage {
 public:
  /// Computes what `roots` need, along `index`, as far as it depends on all of `indices`.
  stage(const graph& nodes, std::vector<id> roots, id index, int indices);
  /// The same, as far as no node `is_given`.
  stage(const graph& nodes, std::vector<id> roots, id index,
        const std::function<bool(id)>& is_given);

  /// The nodes that outer stages must give it.
  const std::vector<id>& given() const { return part_.given; }
  /// And those that it computes.
  const std::vector<id>& computed() const { return part_.computed; }
  /// Of its tiles, for each lane.
  index_t bytes() const { return bytes_; }
  void allocate(int length);

  /// Gives a node the same lanes as another stage has.
  void share(id n, const lanes& from) { slots_[n] = from; }
  /// The lanes of a given node, for the caller to fill. One block may stand for all.
  const lanes& lanes_to_fill(id n, bool is_one_block = false);
  /// Gives each strip's lanes the one value that `from` has at its outer lane.
  void spread(id n, const lanes& from, strips layout);
  /// Gives a node the first `count` lanes of `from`, `times` over.
  void repeat(id n, const lanes& from, int count, int times);

  /// `ahead` hears of its work.
  void run(strips layout, prefetcher* ahead = nullptr);
  /// Whether it loads nothing at its index, so that lanes can take any values of that.
  bool only_counts() const;
  /// For a stage of one index: lane k has the index `indices[k] + shift`, which fits an int. A
  /// stage that loads reads at the indices up to the end of a SIMD step.
  void run_at(const int* indices, int shift, int count);
  const lanes& operator[](id n) const { return slots_[n]; }
  /// The same, with a value in every lane.
  lanes whole(id n);

 private:
  struct instruction {
    tile_step step;  // null for a node that `compute` makes
    id result, x, y, z;
    int components;
  };

  instruction instruction_for(id n) const;
  lanes own_lanes(id n) const;
  void compute(id n, strips layout, int count, prefetcher* ahead);
  template <class T>
  void load(id n, strips layout, int count, prefetcher* ahead);
  template <class T>
  void gather(id n, const int* indices, int shift, int count);
  template <class T>
  void look_up(id n, int count);

  const graph& nodes_;
  id index_;
  subgraph part_;
  std::vector<instruction> program_;
  std::vector<index_t> places_;  // in bytes for each lane
  std::vector<lanes> slots_;
  index_t bytes_ = 0;
  int length_ = 0;
  struct alignas(64) line {
    std::byte bytes[64];
  };
  std::unique_ptr<line[]> memory_;
};

/// The stage that has run for the parts of `roots` that depend on no index.
stage computed_once(const graph& nodes, std::vector<id> roots);

/// Refuses tiles that would take too much memory, from their bytes for each lane.
void check_tile_bytes(index_t bytes);

}  // namespace tilefold::detail::engine
