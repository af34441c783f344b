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
        // Copies, which no store to a tile can change.
        const auto narrow = copier(points_.narrow, narrow_.data());
        const auto wide = copier(points_.wide, wide_.data());
        const int room = length_ - used_;
        int own = 0;
        const masked_step* next = leaves.data();
        for (const masked_step* const end = next + leaves.size();
             next < end && own + std::popcount(next->lanes) <= room; ++next) {
          const masked_step leaf = *next;
          narrow(masks, leaf, own);
          wide(masks, leaf, own);
          own += std::popcount(leaf.lanes);
        }
        count = own;
        taken = next - leaves.data();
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
      if (names_j_) {
        widely_vectorised([to = inner_.lanes_to_fill(index_j).template of<index_t>(),
                           from = sources(), count = used_, first = index_t{points_.first_column}] {
          simd_for(count, [=](int k) { to[k] = first + from[k]; });
        });
      }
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
  /// It appends some points of a leaf, so many lanes past those in use.
  template <class Bits>
  auto copier(const source_planes<Bits>& planes, Bits* tile) const {
    return [first = planes.of_leaf(0), count = std::ssize(planes.scalars), to = tile + used_,
            pitch = index_t{pitch()}]<class Masks>(Masks, masked_step leaf, int lane) {
      const Bits* const from = first + leaf.number * count * simd_step;
      for (index_t k = 0; k < count; ++k)
        Masks::compress(leaf.lanes, from + k * simd_step, to + k * pitch + lane);
    };
  }

  const typed_call& job_;
  const near_points<T>& points_;
  stage& inner_;
  bool names_j_ = std::ranges::count(inner_.given(), index_j) > 0;
  int length_, used_ = 0;
  step_array<unsigned> narrow_;
  step_array<unsigned long> wide_;
  std::vector<strip> layout_;
  const stage* values_ = nullptr;
  const walker::taker* take_ = nullptr;
};

}  // namespace tilefold::detail::engine
