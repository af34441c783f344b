// Takes squared distances on to the terms of a `scaled_distance`, by the interpreter's own steps.
// Most squares can be ruled out first, which spares their roots and quotients.
#pragma once

#include "../passes/distances.hpp"
#include "fold_along.hpp"
#include "steps.hpp"

namespace tilefold::detail::engine {

/// Or NaN, if one is. It compares bits, shifted so that those of a NaN wrap round to the lowest.
template <class T>
T least_square(const T* squares, int count, prefetcher* ahead = nullptr) {
  using bits = unsigned_like<T>;
  const bits shift = (~bits{0} >> 1U) - bit_cast<bits>(highest<T>());
  const auto shifted = [&](int k) {
    return static_cast<std::make_signed_t<bits>>(bit_cast<bits>(squares[k]) + shift);
  };
  return bit_cast<T>(
      static_cast<bits>(fold_of_lanes(min<decltype(shifted(0))>{}, count, shifted, ahead)) - shift);
}

template <class T>
class distance_terms {
 public:
  /// `root` is the operator that comes before the term's scalings, if any does.
  distance_terms(const graph& nodes, const scaled_distance& term, std::optional<op> root)
      : dimensions_(nodes[term.source].components()),
        root_(root ? step_for(*root, kind_of<T>) : nullptr) {
    for (const id n : std::span(term.chain).subspan(1)) {
      scalings_.push_back({step_for(nodes[n].code, kind_of<T>), {}});
      scalings_.back().by.fill(from_bits<T>(nodes.evaluate(scale_in(nodes, n))[0]));
    }
  }

  /// The terms of some blocks of squares. They end up in `squares` or in `spare`.
  T* of(T* squares, T* spare, const lanes& target, const lanes& source, int blocks) const {
    if (root_ != nullptr) {
      root_({lanes_of(spare), lanes_of(squares), target, source, dimensions_, blocks});
      std::swap(squares, spare);
    }
    for (const auto& [step, by] : scalings_) {
      step({lanes_of(spare), lanes_of(squares), lanes_of(by.data(), 0), lanes_of(by.data(), 0), 1,
            blocks});
      std::swap(squares, spare);
    }
    return squares;
  }

  /// Every square above this gives a larger term than `square` does. It allows for the steps'
  /// roundings, and keeps away from where one of them could overflow or underflow.
  T limit_after(T square) const {
    using limits = std::numeric_limits<T>;
    const T slack = 1 + static_cast<T>(32 + 4 * scalings_.size()) * limits::epsilon();
    return square > limits::max() / T{0x1p42} ? highest<T>()
                                              : square * slack + limits::min() * T{0x1p42};
  }

  static lanes lanes_of(const T* first, int step = simd_step) {
    return {bit_cast<std::byte*>(first), step};
  }

 private:
  struct scaling {
    tile_step step;
    std::array<T, simd_step> by;
  };
  int dimensions_;
  tile_step root_;
  std::vector<scaling> scalings_;
};

}  // namespace tilefold::detail::engine
