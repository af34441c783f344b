// Computes a walker's contractions as matrix products, a panel of pairs at a time. Each sum has the
// interpreter's own order and roundings, and so its bits.
#pragma once

#include <tilefold/cpu/masks.hpp>

#include "../passes/contractions.hpp"
#include "stage.hpp"

namespace tilefold::detail::engine {

/// The outer values in a panel.
inline constexpr int panel_rows = 48;

class panels {
 public:
  /// `filled` are the nodes that `inner` is given for each pair: contractions, and their lengths.
  panels(const graph& nodes, std::span<const contraction> all, std::vector<id> filled, id own_index,
         int window);

  /// For `count` lanes of `outer` from `top` on, and the first `width` of `own`.
  void compute(const stage& outer, int top, int count, const stage& own, int width);
  /// Gives `inner` the strips of a tile that lies in the last panel.
  void fill(stage& inner, strips layout, const stage& outer, const stage& own);

 private:
  template <class T>
  T* sums_of(std::size_t number) const {
    return reinterpret_cast<T*>(sums_.data() + number * panel_rows * pitch_);
  }
  template <class T>
  const T* roots_of(id length, const contraction& sum, const T* squares, const strip& run,
                    const stage& outer, const stage& own);

  const graph& nodes_;
  std::vector<contraction> all_;
  std::vector<id> filled_;
  int own_indices_;
  int pitch_, top_ = 0;
  step_array<double> sums_, roots_, points_;  // which hold floats as well
};

}  // namespace tilefold::detail::engine
