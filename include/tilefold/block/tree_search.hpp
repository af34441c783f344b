// A warp's search of a tree of boxes, for the sources that may matter to its leaf of targets.
//
// Its lanes test 32 children of a node at a time against the leaf's box. Where the space has a
// metric, they then test each source of a leaf by plain geometry, and queue those within reach.
// The whole warp must make every call.
#pragma once

#include "gpu_tree.hpp"

namespace tilefold::detail {

/// Each warp needs one, in shared memory.
struct alignas(16) source_queue {
  unsigned positions[2 * warp_lanes];
};

/// The box around a leaf's targets along the metric's axes, and how far from it a source can
/// matter. Offsets from its centre are float32, whatever the places are.
template <class Space>
struct neighbourhood {
  static constexpr int axes = greater(Space::metric_axes, 1);
  using offsets = vec<float, axes>;
  using T = typename Space::scalar;
  vec<T, axes> centre;
  offsets half;
  float radius;  // of a ball around the centre, which cuts off the box's corners
  float reach;
  float square_reach;  // with room for the rounding of a square distance
  float square_ball;   // the same for the reach and the radius together
  bool may_wrap;       // whether the reach passes a face of the periodic box

  TILEFOLD_DEVICE TILEFOLD_INLINE void surround(const typename Space::place_type& own) {
    offsets apart;
    repeat<axes>([&](int c) {
      const T low = -greatest_of_lanes(-own[c]);
      const T high = greatest_of_lanes(own[c]);
      centre[c] = low / 2 + high / 2;
      half[c] = static_cast<float>(greater(high - centre[c], centre[c] - low)) * (1 + 0x1p-20F);
      apart[c] = static_cast<float>(own[c] - centre[c]);
    });
    const float square = square_of(apart);
    radius = scalar::sqrt(greatest_of_lanes(scalar::isnan(square) ? highest<float>() : square) +
                          0x1p-120F);
  }
  template <class Shared>
  TILEFOLD_DEVICE TILEFOLD_INLINE void set_reach(const Space& space, const Shared& shared,
                                                 float distance) {
    reach = distance;
    const auto squared = [](float length) { return length * length * (1 + 0x1p-18F) + 0x1p-120F; };
    square_reach = squared(reach);
    square_ball = squared(reach + radius);
    may_wrap = false;
    if constexpr (Space::is_periodic) {
      repeat<axes>([&](int c) {
        may_wrap |=
            !((scalar::abs(centre[c]) + half[c] + reach) * space.axis(shared, c).inverse < 0.49F);
      });
    }
  }
  /// By the nearest image, if that is within reach.
  template <class Shared>
  TILEFOLD_DEVICE TILEFOLD_INLINE offsets offsets_of(
      const Space& space, const Shared& shared, const typename Space::place_type& place) const {
    vec<T, axes> apart;
    repeat<axes>([&](int c) { apart[c] = place[c] - centre[c]; });
    if constexpr (Space::is_periodic) {
      if (may_wrap) repeat<axes>([&](int c) { apart[c] = space.axis(shared, c).wrap(apart[c]); });
    }
    return each([](T own) { return static_cast<float>(own); }, apart);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE bool may_reach(const offsets& source) const {
    const offsets gaps =
        each([](float at, float side) { return scalar::maximum(scalar::abs(at) - side, 0.0F); },
             source, half);
    const bool reaches_box = !(square_of(gaps) > square_reach);
    const bool reaches_ball = !(square_of(source) > square_ball);
    return reaches_box & reaches_ball;
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE static float square_of(const offsets& apart) {
    float square = 0;
    repeat<axes>([&](int c) { square += apart[c] * apart[c]; });
    return square;
  }
};

template <class Space>
class tree_search {
  using T = typename Space::scalar;
  static constexpr bool has_bars = Space::aim != goal::fixed;
  static constexpr bool is_search = Space::aim == goal::least || Space::aim == goal::greatest;
  static constexpr bool has_metric = Space::metric_axes > 0;
  /// Leaves that come before the search, so that it starts with good bars.
  static constexpr int home_leaves = has_bars ? 3 : 0;

  /// A sum's bar allows for skipping every source. The first leaves of the search hold few, so they
  /// may lose as much again at a higher bar.
  static constexpr int lenient_sources = 1 << 15;

 public:
  /// It lies apart, since a subscript would take the whole search out of registers.
  using stack = T[gpu_tree::most_levels];
  /// Of this lane's target. Lanes past the last target repeat it.
  unsigned target_position, target_index;
  typename Space::place_type own_place;
  typename Space::shared_type shared;
  neighbourhood<Space> around;

  TILEFOLD_DEVICE TILEFOLD_INLINE tree_search(const Space& space, const gpu_tree& tree,
                                              source_queue& queue, stack& ranks)
      : shared(space.shared()),
        space_(space),
        tree_(tree),
        queue_(kept_in_register(queue.positions)),
        ranks_above_(ranks) {}

  /// This lane takes that `member` of the leaf. All lanes may take the same.
  TILEFOLD_DEVICE TILEFOLD_INLINE void start(unsigned leaf, unsigned member = lane_in_warp()) {
    target_position = leaf * warp_lanes + member;
    target_index = tree_.target_at(target_position);
    own_box_ = space_.box_of_target(target_index);
    if constexpr (has_metric) {
      own_place = space_.place_of_target(target_index);
      around.surround(own_place);
    }
    box_ = greatest_of_lanes(own_box_);
    if constexpr (has_bars) home_ = tree_.homes ? from_lane(tree_.homes[leaf], 0) : leaf;
    own_bar_ = bar_ = open_bar<T>;
    is_compact_ = false;
    leeway_ = Space::aim == goal::sum
                  ? greater(static_cast<T>(tree_.sources) / lenient_sources, T{1})
                  : 1;
    opened_ = pending_ = 0;
    find_leaves(leaf);
    find_reach();
    homes_taken_ = waiting_ = taken_ = head_ = 0;
    level_ = tree_.levels - 1;
    first_child_ = 0;
    rank_ = lane_in_warp() == 0 ? lowest<T>() : highest<T>();
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE bool has_target() const {
    return target_position < tree_.targets;
  }

  /// Whether this lane's target meets a source of that index at all.
  TILEFOLD_DEVICE TILEFOLD_INLINE bool meets(unsigned j) const {
    return !Space::has_segments || j - first_source_ < sources_;
  }

  /// For this lane's target. A bar never rises.
  TILEFOLD_DEVICE TILEFOLD_INLINE void lower_bar(T bar) {
    own_bar_ = lesser(own_bar_, bar);
    const T highest_bar = greatest_of_lanes(own_bar_);
    if (highest_bar == bar_) return;
    bar_ = highest_bar;
    find_reach();
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE T own_bar() const { return own_bar_; }
  TILEFOLD_DEVICE TILEFOLD_INLINE bool is_open() const { return bar_ == open_bar<T>; }

  /// Finds the next tile of sources, and returns their number: 32, or fewer at the end.
  TILEFOLD_DEVICE TILEFOLD_INLINE int next_tile() {
    const int lane = lane_in_warp();
    __syncwarp();
    waiting_ -= taken_;
    head_ ^= warp_lanes;
    for (unsigned leaf = 0; waiting_ < warp_lanes && next_leaf(leaf);) {
      const unsigned position = leaf * warp_lanes + lane;
      bool matters = position < tree_.sources;
      if constexpr (has_metric) matters &= around.may_reach(offsets_at(position));
      const unsigned lanes = lanes_where(matters);
      if (matters) queue_[(waiting_ + __popc(lanes & ((1U << lane) - 1))) ^ head_] = position;
      waiting_ += __popc(lanes);
    }
    __syncwarp();
    return taken_ = lesser(waiting_, int{warp_lanes});
  }
  /// Of the tile's sources in the sorted order. Past its end, this gives the last.
  TILEFOLD_DEVICE TILEFOLD_INLINE unsigned position(int k) const {
    return positions()[lesser(k, taken_ - 1)];
  }
  /// Of a full tile.
  TILEFOLD_DEVICE TILEFOLD_INLINE const unsigned* positions() const { return queue_ + head_; }
  TILEFOLD_DEVICE TILEFOLD_INLINE auto offsets_at(unsigned position) const {
    return around.offsets_of(space_, shared, fetched(tree_.place<Space>(position)).value);
  }

  /// Each lane names a leaf by its `share` of the way through those that the warp may meet. Returns
  /// how many of them the search would take, with its bars as they are.
  TILEFOLD_DEVICE TILEFOLD_INLINE int count_wanted(float share) const {
    const unsigned leaf =
        leaves_.first +
        static_cast<unsigned>(share * static_cast<float>(leaves_.last + 1 - leaves_.first));
    int count = 0;
    for (unsigned lanes = lanes_where(rank_of(0, leaf) <= bar_); lanes != 0; lanes &= lanes - 1)
      count += is_wanted(0, from_lane(leaf, lowest_lane(lanes))) ? 1 : 0;
    return count;
  }

 private:
  struct leaf_range {
    unsigned first, last;

    TILEFOLD_DEVICE TILEFOLD_INLINE bool reaches(int level, unsigned node) const {
      return node >= first >> leaf_bits * level && node <= last >> leaf_bits * level;
    }
  };

  TILEFOLD_DEVICE TILEFOLD_INLINE void find_leaves(unsigned leaf) {
    leaves_ = {Space::order > 0 ? leaf : 0, Space::order < 0 ? leaf : tree_.nodes_in(0) - 1};
    if constexpr (Space::has_segments) {
      const range own = tree_.segments.sources_of(target_index);
      first_source_ = static_cast<unsigned>(own.begin);
      sources_ = static_cast<unsigned>(greater<index_t>(own.size(), 0));
      own_leaves_ = {first_source_ >> leaf_bits, (first_source_ + sources_ - 1) >> leaf_bits};
      if (sources_ == 0) {
        own_leaves_ = {~0U, 0};
        own_bar_ = lowest<T>();
      }
      leaves_ = {~greatest_of_lanes(~own_leaves_.first), greatest_of_lanes(own_leaves_.last)};
    }
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE T at_level(int level, T bar) const {
    return Space::aim == goal::sum && level == 0 && bar < 0 ? bar * leeway_ : bar;
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE auto box_at(int level, unsigned node) const {
    return fetched(tree_.box<Space>(level, node)).value;
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE T rank_of(int level, unsigned node) const {
    const bool is_left_out =
        !leaves_.reaches(level, node) || (has_bars && level == 0 && node + 1 - home_ < home_leaves);
    return is_left_out ? highest<T>() : space_.rank(shared, box_, box_at(level, node));
  }

  /// The box of scattered targets holds much that is near none of them, so each has its say.
  TILEFOLD_DEVICE TILEFOLD_INLINE bool is_wanted(int level, unsigned node) const {
    if (is_compact_ && level == 0) return true;
    return any_lane(space_.rank(shared, own_box_, box_at(level, node)) <=
                        at_level(level, own_bar_) &&
                    (!Space::has_segments || own_leaves_.reaches(level, node)));
  }

  /// The child that comes next, or -1. Where that makes bars fall sooner, it is the most promising.
  TILEFOLD_DEVICE TILEFOLD_INLINE int next_child() const {
    if (is_search || (has_bars && level_ > 0)) {
      const T least = -greatest_of_lanes(-rank_);
      return least <= bar_ ? lowest_lane(lanes_where(rank_ == least)) : -1;
    }
    return lowest_lane(lanes_where(rank_ <= at_level(level_, bar_)));
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE void open(unsigned node) {
    ranks_above_[level_--] = rank_;
    first_child_ = node << leaf_bits;
    rank_ = rank_of(level_, first_child_ + lane_in_warp());
    if (level_ > 0) return;
    if (Space::aim == goal::sum && ++opened_ == lenient_sources >> 2 * leaf_bits) {
      leeway_ = 1;
      find_reach();
    }
    if (!is_compact_) return;
    pending_ = lanes_where(rank_ <= at_level(0, bar_));
    rank_ = highest<T>();
  }

  TILEFOLD_DEVICE TILEFOLD_INLINE bool next_leaf(unsigned& node) {
    while (is_search || pending_ == 0) {
      if (homes_taken_ < home_leaves) {
        node = homes_taken_ == 2 ? home_ - 1 : home_ + homes_taken_;
        ++homes_taken_;
        if (node < tree_.nodes_in(0)) return true;
      } else if (const int child = next_child(); child >= 0) {
        if (lane_in_warp() == child) rank_ = highest<T>();
        node = first_child_ + child;
        if (!is_wanted(level_, node)) continue;
        if (level_ == 0) return true;
        open(node);
      } else {
        if (level_ + 1 == tree_.levels) return false;
        rank_ = ranks_above_[++level_];
        first_child_ = first_child_ >> 2 * leaf_bits << leaf_bits;
      }
    }
    node = first_child_ + lowest_lane(pending_);
    pending_ &= pending_ - 1;
    return true;
  }

  /// The least distance that rules out every source. Lanes try 32 at a time, which settles five
  /// bits of the float in each round.
  TILEFOLD_DEVICE TILEFOLD_INLINE void find_reach() {
    if constexpr (has_metric) {
      const auto all = box_at(tree_.levels - 1, 0);
      float reach = highest<float>();
      unsigned below = 0;
      TILEFOLD_ROLLED
      for (unsigned step = 1U << 26U; step >= 1U << 16U; step /= warp_lanes) {
        const auto distance = [&](int lane) {
          return bit_cast<float>(lesser(below + (lane + 1) * step, bit_cast<unsigned>(0x1p50F)));
        };
        const int first = lowest_lane(lanes_where(
            space_.rank_beyond(shared, box_, all, distance(lane_in_warp())) > at_level(0, bar_)));
        if (first < 0) break;
        reach = distance(first);
        below += first * step;
      }
      around.set_reach(space_, shared, reach);
      is_compact_ = !is_search && around.square_of(around.half) < 4 * around.square_reach;
    }
  }

  const Space& space_;
  const gpu_tree& tree_;
  unsigned* queue_;
  typename Space::target_box own_box_, box_;
  T own_bar_, bar_;
  T leeway_;
  int opened_;        // of the nodes just above the leaves
  bool is_compact_;   // whether the targets lie so close that they want the same leaves
  unsigned pending_;  // those leaves, among the children
  unsigned home_ = 0;
  leaf_range leaves_, own_leaves_;   // that the warp may meet, and this lane
  unsigned first_source_, sources_;  // of this lane's segment
  int homes_taken_;
  // The queue is a ring of two tiles. The one at its head has been taken.
  int head_, waiting_, taken_;
  // Each lane has the rank of one child at each level on the way down, or infinity once it is
  // taken.
  int level_;
  unsigned first_child_;
  T rank_;
  T* ranks_above_;
};

}  // namespace tilefold::detail
