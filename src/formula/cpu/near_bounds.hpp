// One thread's interpreter for the bounds. It finds each target's reach, and tests blocks of the
// sources' boxes where a reach says too little.
#pragma once

#include <tilefold/cpu/near_search.hpp>

#include "../ir/arithmetic.hpp"
#include "near_points.hpp"

namespace tilefold::detail::engine {

/// A stage for some bounds, whose lanes are pairs of boxes.
class bounds_stage {
 public:
  bounds_stage(const pruning& near, pair_bounds bounds)
      : nodes_(near.nodes),
        bounds_(bounds),
        stage_(with_constants(
            nodes_, {nodes_,
                     {bounds.may_matter, bounds.rank},
                     index_j,
                     [&](id n) { return nodes_[n].is(op::given) || nodes_[n].indices() == 0; }})),
        cost_(nodes_.cost_of(stage_.computed()) + std::ssize(stage_.computed())) {}

  /// Gives lane k of a `given` node `steps(k / simd_step)[k % simd_step]`, if the bounds read it.
  template <class Steps>
  void set(id given, int count, const Steps& steps, bool is_one_block = false) {
    if (!std::ranges::binary_search(stage_.given(), given)) return;
    with_reals(
        stage_.lanes_to_fill(given, is_one_block), nodes_[given].type, [&]<class Real>(Real* to) {
          widely_vectorised([&] {
            for (int first = 0; first < count; first += simd_step) {
              simd_each<simd_step>([from = steps(first / simd_step), own = to + first](int k) {
                own[k] = static_cast<Real>(from[k]);
              });
            }
          });
        });
  }
  void set_all(id given, double value) {
    double step[simd_step];
    std::ranges::fill(step, value);
    set(given, simd_step, [&](int) { return step; }, true);
  }

  /// Writes whole steps of ranks. One that cannot matter is NaN, so only `rank <= bar` passes.
  void run(int count, double* ranks) {
    const strip all{0, 0, count, 0};
    stage_.run({&all, 1});
    work_ += ceil_div(count, simd_step) * cost_;
    const flag* const may_matter = stage_.whole(bounds_.may_matter).of<flag>();
    const auto write = [&](const auto& rank) {
      widely_vectorised([=] {
        simd_for(count, [&](int k) {
          const double own = rank(k);
          ranks[k] = may_matter[k] != 0 ? own : not_a_number<double>();
        });
      });
    };
    if (bounds_.rank == no_node) return write([](int) { return lowest<double>(); });
    with_reals(stage_.whole(bounds_.rank), nodes_[bounds_.rank].type,
               [&](auto* own) { write([own](int k) { return own[k]; }); });
  }
  /// So far, in instructions on SIMD steps.
  index_t work() const { return work_; }

 private:
  const graph& nodes_;
  pair_bounds bounds_;
  stage stage_;
  index_t cost_, work_ = 0;
};

template <class T>
class near_bounds {
 public:
  explicit near_bounds(const near_points<T>& points)
      : points_(points),
        near_(points.near),
        between_(near_, near_.bounds),
        beyond_(near_, near_.bounds_beyond),
        targets_(std::ssize(near_.boxes[index_i]) * walk_targets),
        ranks_(points.sources.leaves() + simd_step),
        passing_(points.sources.leaves() + 2 * simd_step) {
    for (int number = 0; const id given : near_.boxes[index_j])
      beyond_.set_all(given, points.measures.greatest(number++, points.sources.finite_leaves()));
  }

  index_t work() const { return between_.work() + beyond_.work(); }

  /// From a stage that has their measures.
  void take_targets(const stage& values, int count) {
    for (T* to = targets_.data(); const id given : near_.boxes[index_i]) {
      const node& box = near_.nodes[given];
      with_reals(values[box_bounds::measure_of(box)], box.type, [&](auto* own) {
        widely_vectorised([=] { simd_for(count, [&](int k) { to[k] = measured<T>(own[k]); }); });
      });
      to += walk_targets;
    }
  }

  /// For some targets, from a whole step on: the squares beyond which no finite source passes their
  /// bars, or -1 where none does at all. The search ends for one that has taken all up to `inner`,
  /// if that is far enough.
  void find_reaches(range rows, const double* bars, const T* inner, T* outer) {
    const auto count = static_cast<int>(rows.size());
    for (const T* own = targets_.data() + rows.begin; const id given : near_.boxes[index_i]) {
      beyond_.set(given, count, [&](int step) { return own + step * simd_step; });
      own += walk_targets;
    }
    bisection search(*this, count, bars + rows.begin);
    if (near_.aim == goal::fixed) {
      for (const int rung : {usual_, usual_ - precision()})
        search.probe([rung](int) { return rung; });
    } else {
      search.probe([own = inner + rows.begin](int k) {
        return rung_of(std::sqrt(greater<double>(own[k], 0)) * (1 - 2 * distance_margin));
      });
      search.accept();
    }
    while (search.widest() > precision())
      search.probe([&](int k) { return search.low[k] + (search.high[k] - search.low[k]) / 2; });
    if (usual_ == 0) usual_ = search.high[0];
    widely_vectorised([&, own = outer + rows.begin] {
      simd_for(count, [&](int k) {
        const double reach = distance_of(search.high[k]) * (1 + distance_margin);
        const auto square = static_cast<T>(search.high[k] == search.top ? HUGE_VAL : reach * reach);
        own[k] = search.high[k] == search.bottom ? -1 : square;
      });
    });
  }

  /// Clears the lanes of the boxes that some targets can skip. If more than `most` are left, it
  /// keeps about so many of the least rank, and returns true.
  bool filter(range rows, double bar, int level, std::span<masked_step> blocks, index_t most) {
    for (const T* own = targets_.data(); const id given : near_.boxes[index_i]) {
      between_.set_all(given, *std::max_element(own + rows.begin, own + rows.end));
      own += walk_targets;
    }
    constexpr index_t together = walk_targets / simd_step;
    for (index_t first = 0; first < std::ssize(blocks); first += together) {
      const auto count = static_cast<int>(lesser(std::ssize(blocks) - first, together) * simd_step);
      for (int number = 0; const id given : near_.boxes[index_j]) {
        between_.set(given, count, [&](int step) {
          return points_.measures.block(level, blocks[first + step].number, number);
        });
        ++number;
      }
      between_.run(count, &ranks_[first * simd_step]);
    }
    index_t count = 0;
    with_masks([&]<class Masks>(Masks masks) {
      for (const double* ranks = ranks_.data(); masked_step& block : blocks) {
        block.lanes &= Masks::at_most(ranks, bar);
        Masks::compress(block.lanes, std::exchange(ranks, ranks + simd_step), &passing_[count]);
        count += std::popcount(block.lanes);
      }
      if (count <= most) return;
      const double last = value_at_place(masks, passing_.data(), count, most - 1);
      index_t room = most;  // for ties
      for (const double* ranks = ranks_.data(); masked_step& block : blocks) {
        const lane_mask below = Masks::below(ranks, last);
        const lane_mask ties = Masks::at_most(ranks, last) & ~below & block.lanes;
        block.lanes &= below | (room > 0 ? ties : 0);
        room -= std::popcount(ties);
        ranks += simd_step;
      }
    });
    return count > most;
  }

 private:
  // A *rung* stands for a distance: it is the high bits of a double, with 19 of its mantissa.
  static int rung_of(double distance) {
    return static_cast<int>(bit_cast<index_t>(distance) >> 33);
  }
  static double distance_of(int rung) { return bit_cast<double>(index_t{rung} << 33); }
  /// In rungs. The nearest may lie in a thin shell, where the targets are far from all sources.
  int precision() const { return near_.aim == goal::least ? 8 : 1 << 10; }

  /// Each lane's `high` rules out all sources, unless it is `top`. Its `low` was not found to.
  struct bisection {
    bisection(near_bounds& of, int lanes, const double* of_lanes)
        : bounds(of), count(lanes), bars(of_lanes) {
      std::ranges::fill(low, bottom - 1);
      std::ranges::fill(high, top);
    }

    template <class Rung>
    void probe(const Rung& rung) {
      alignas(64) int rungs[walk_targets];
      alignas(64) double values[walk_targets];
      widely_vectorised([&] {
        simd_for(count, [&](int k) {
          rungs[k] = clamp(rung(k), bottom, top - 1);
          values[k] = distance_of(rungs[k] == bottom ? 0 : rungs[k]);
        });
      });
      bounds.beyond_.set(bounds.near_.distance, count,
                         [&](int step) { return values + index_t{step} * simd_step; });
      bounds.beyond_.run(count, values);
      widely_vectorised([&] {
        simd_for(count, [&](int k) {
          const bool passes = values[k] <= bars[k];
          low[k] = greater(low[k], passes ? rungs[k] : 0);
          high[k] = lesser(high[k], passes ? top : rungs[k]);
        });
      });
    }
    /// Ends the search in the lanes that have found a reach.
    void accept() {
      for (int k = 0; k < count; ++k) low[k] = high[k] < top ? high[k] : low[k];
    }
    /// A lane near the bottom goes on to the end, since that rung rules out the sources altogether.
    int widest() const {
      int most = 0;
      for (int k = 0; k < count; ++k)
        most = greater(most, low[k] < bottom && high[k] > bottom ? top : high[k] - low[k]);
      return most;
    }

    near_bounds& bounds;
    int count;
    const double* bars;
    // Between these, squares neither underflow nor overflow.
    const bool is_wide = bounds.near_.nodes[bounds.near_.distance].type == kind::float64;
    const int bottom = rung_of(is_wide ? 0x1p-480 : 0x1p-50),
              top = rung_of(is_wide ? 0x1p500 : 0x1p60);
    alignas(64) int low[walk_targets], high[walk_targets];
  };

  const near_points<T>& points_;
  const pruning& near_;
  bounds_stage between_, beyond_;
  step_array<T> targets_;  // each one's measures
  step_array<double> ranks_, passing_;
  int usual_ = 0;  // the first reach that it found. Most formulas give all targets the same
};

}  // namespace tilefold::detail::engine
