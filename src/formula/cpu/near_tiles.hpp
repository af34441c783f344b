// Fills the tiles of one thread's walker with chosen sources, a strip for each target.
#pragma once

#include "near_points.hpp"

namespace tilefold::detail::engine {

template <class T>
class near_tiles {
 public:
  near_tiles(const typed_call& job, const near_points<T>& points, walker& tiles)
      : job_(job),
        points_(points),
        inner_(tiles.inner()),
        length_(tiles.length()),
        narrow_(std::ssize(points.narrow.scalars) * pitch()),
        wide_(std::ssize(points.wide.scalars) * pitch()) {
    std::ranges::copy_if(inner_.given(), std::back_inserter(of_targets),
                         [&](id n) { return job.nodes[n].indices() == on_i; });
    layout_.reserve(length_);
    std::fill_n(narrow_.data(), std::ssize(points.narrow.scalars) * pitch(), 0);
    std::fill_n(wide_.data(), std::ssize(points.wide.scalars) * pitch(), 0);
  }

  const int* sources() const {
    return reinterpret_cast<const int*>(narrow_.data()) +
           greater<index_t>(std::ssize(points_.narrow.scalars) - 1, 0) * pitch();
  }

  /// `values` has the rows' nodes.
  void start(const stage& values, const walker::taker& take) {
    values_ = &values;
    take_ = &take;
    share(points_.narrow, narrow_.data());
    share(points_.wide, wide_.data());
  }

  void add(int row, std::span<const masked_step> leaves) {
    while (!leaves.empty()) {
      int count = 0;
      std::size_t taken = 0;
      with_masks([&](auto masks) {
        for (const auto [leaf, lanes] : leaves) {
          if (used_ + count + std::popcount(lanes) > length_) break;
          compress(masks, points_.narrow, leaf, lanes, narrow_.data() + used_ + count);
          compress(masks, points_.wide, leaf, lanes, wide_.data() + used_ + count);
          count += std::popcount(lanes);
          ++taken;
        }
      });
      if (count > 0) layout_.push_back({row, points_.first_column, count, row});
      used_ += count;
      pairs += count;
      steps += static_cast<index_t>(
          taken * (points_.narrow.scalars.size() + 2 * points_.wide.scalars.size()));
      leaves = leaves.subspan(taken);
      if (!leaves.empty()) flush();
    }
  }

  void flush() {
    if (used_ > 0 && !job_.stops()) {
      for (const id n : of_targets) inner_.spread(n, (*values_)[n], layout_);
      inner_.run(layout_);
      (*take_)(layout_, used_);
    }
    layout_.clear();
    used_ = 0;
  }

  std::vector<id> of_targets;    // the nodes that a tile needs
  index_t pairs = 0, steps = 0;  // that it has taken, and compressed

 private:
  int pitch() const { return length_ + 3 * simd_step; }

  template <class Bits>
  void share(const source_planes<Bits>& planes, Bits* tile) {
    for (const auto& [n, c] : planes.scalars) {
      if (n != no_node && c == 0)
        inner_.share(
            n, {bit_cast<std::byte*>(tile), simd_step, job_.nodes[n].width > 0 ? pitch() : 0});
      tile += pitch();
    }
  }
  template <class Masks, class Bits>
  void compress(Masks, const source_planes<Bits>& planes, int leaf, lane_mask lanes,
                Bits* to) const {
    const Bits* from = planes.of_leaf(leaf);
    const index_t step = pitch();
    for (std::size_t left = planes.scalars.size(); left > 0; --left, from += simd_step, to += step)
      Masks::compress(lanes, from, to);
  }

  const typed_call& job_;
  const near_points<T>& points_;
  stage& inner_;
  int length_, used_ = 0;
  step_array<unsigned> narrow_;
  step_array<unsigned long> wide_;
  std::vector<strip> layout_;
  const stage* values_ = nullptr;
  const walker::taker* take_ = nullptr;
};

}  // namespace tilefold::detail::engine
