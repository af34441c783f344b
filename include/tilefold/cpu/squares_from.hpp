// Squared Euclidean distances to the nearest image, a SIMD step at a time.
#pragma once

#include <span>

#include "step_registers.hpp"

namespace tilefold::detail {

/// The squares from a target's box, or from its point, to a step of boxes or of points. With
/// `IsPlain`, there are three axes and all are open, which spares the loop over them.
template <real T, class Masks, bool IsPlain = false>
class squares_from {
  using registers = step_registers<T, Masks::register_bytes>;

 public:
  using step = tile<T, simd_step>;

  squares_from(std::span<const T> periods, const T* low, const T* high)
      : periods_(periods), low_(low), high_(high) {}

  /// For a block of `boxes_around`.
  step to_boxes(const T* ends) const {
    const registers zero(T{0});
    return sum_of_squares([&](int axis, T period) {
      const registers up = zero - registers(high_[axis]) - registers(ends + 2 * axis * simd_step);
      const registers down = registers(low_[axis]) - registers(ends + (2 * axis + 1) * simd_step);
      const registers gap = up.max(down);
      return (period == highest<T>() ? gap : gap.min(registers(period) + up.min(down))).max(zero);
    });
  }
  /// Whose axes lie `pitch` apart.
  step to_points(const T* places, index_t pitch) const {
    const registers zero(T{0});
    return sum_of_squares([&](int axis, T period) {
      const registers apart = registers(places + axis * pitch) - registers(low_[axis]);
      if (period == highest<T>()) return apart;
      const registers size = apart.max(zero - apart);
      return size.min(registers(period) - size).max(zero);
    });
  }

 private:
  template <class Gap>
  step sum_of_squares(const Gap& gap) const {
    registers sum(T{0});
    const auto add = [&](int axis) {
      const registers own = gap(axis, IsPlain ? highest<T>() : periods_[axis]);
      sum = sum + own * own;
    };
    if constexpr (IsPlain) {
      repeat<3>(add);
    } else {
      for (int axis = 0; axis < std::ssize(periods_); ++axis) add(axis);
    }
    step squares;
    sum.store(squares.items);
    return squares;
  }

  std::span<const T> periods_;
  const T *low_, *high_;
};

}  // namespace tilefold::detail
