// The data and formulas that the GPU's and the CPU's benchmarks share.
#pragma once

#include <cstdint>
#include <tilefold/tilefold.hpp>

namespace tf = tilefold;
using tf::index_t;
using point = tf::vec<float, 3>;

/// Uniform in [0, 1), from a hash of the index, so that a GPU can make its own data.
struct uniform {
  std::uint64_t seed;
  TILEFOLD_HOST_DEVICE float operator()(index_t i) const {
    std::uint64_t bits = (i + (seed << 40U)) * 0x9e3779b97f4a7c15ULL;
    bits = (bits ^ bits >> 31U) * 0xd6e8feb86659fd93ULL;
    bits = (bits ^ bits >> 29U) * 0xd6e8feb86659fd93ULL;
    return static_cast<float>(bits >> 40U) * 0x1p-24F;
  }
};

struct exp_sin {
  TILEFOLD_HOST_DEVICE float operator()(float x) const { return tf::exp(tf::sin(x)); }
};
struct weighted_gaussian {
  TILEFOLD_HOST_DEVICE float operator()(point a, point b, float weight) const {
    return weight * tf::exp(-tf::sqdist(a, b));
  }
};
struct squared_distance {
  template <class Point>
  TILEFOLD_HOST_DEVICE float operator()(const Point& a, const Point& b) const {
    return tf::sqdist(a, b);
  }
};
struct log_gaussian {
  TILEFOLD_HOST_DEVICE float operator()(point a, point b) const { return -tf::sqdist(a, b); }
};
