// The step that copies between a dense float32 array and one of 16-bit reals with any strides.
#pragma once

#include "tilefold/core/half_floats.hpp"

namespace tilefold::detail::engine {

struct half_copy {
  static constexpr const char* header = "half_copy.hpp";
  static constexpr int most_axes = 16;
  float* whole;
  unsigned short* halves;
  bool is_bfloat16;
  bool widens;  // or else it rounds
  /// Of `halves`, the last axis first. The first axis has a stride, but is not among the `axes`.
  int axes = 0;
  index_t extents[most_axes] = {}, strides[most_axes] = {1};

  TILEFOLD_HOST_DEVICE void operator()(index_t k) const {
    index_t rest = k;
    index_t place = 0;
    for (int axis = 0; axis < axes; rest /= extents[axis++])
      place += rest % extents[axis] * strides[axis];
    unsigned short& bits = halves[place + rest * strides[axes]];
    if (widens) {
      whole[k] = is_bfloat16 ? float{bfloat16{bits}} : float{float16{bits}};
    } else {
      bits = is_bfloat16 ? bfloat16::nearest(whole[k]).bits : float16::nearest(whole[k]).bits;
    }
  }
};

}  // namespace tilefold::detail::engine
