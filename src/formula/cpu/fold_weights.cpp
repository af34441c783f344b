#include "fold_weights.hpp"

#include "../plan/plan.hpp"
#include "fold_along.hpp"
#include "register_blocks.hpp"

namespace tilefold::detail::engine {
namespace {

/// Moves each row's shift up to its scores, which it turns into weights. `ratios` get what the
/// rows' sums must be multiplied by.
template <class T>
void weigh_down(const weighted_tile& tile, T* scores, const weighted_sums<T>& to, T* ratios) {
  for (int top = 0; top < tile.rows; top += simd_step) {
    const int count = lesser(tile.rows - top, int{simd_step});
    T shifts[simd_step], weights[simd_step] = {};
    std::copy_n(to.shifts + top, simd_step, shifts);
    for (int j = 0; j < tile.columns; ++j) {
      simd_for(simd_step, [&, own = scores + (j * tile.rows + top)](int k) {
        shifts[k] = greater(shifts[k], lesser(own[k], largest_finite<T>()));
      });
    }
    for (int j = 0; j < tile.columns; ++j) {
      simd_for(simd_step, [&, own = scores + (j * tile.rows + top)](int k) {
        const T score = own[k];
        const T weight = tilefold::exp(score - shifts[k]);
        weights[k] += weight;
        own[k] = k < count ? weight : score;  // which is the next column's
      });
    }
    simd_for(simd_step, [&](int k) {
      ratios[top + k] = tilefold::exp(to.shifts[top + k] - shifts[k]);
      to.weights[top + k] = to.weights[top + k] * ratios[top + k] + weights[k];
      to.shifts[top + k] = shifts[k];
    });
  }
}

/// `kept` is 0 for the pairs that are absent, whose vectors may be NaN. It may be null.
template <class T, int Bytes>
void add_products(const weighted_tile& tile, const T* numbers, const T* kept, const T* ratios,
                  const weighted_sums<T>& to) {
  using blocks = register_blocks<T, Bytes>;
  using values = typename blocks::values;
  const index_t rows = tile.rows;
  for (int left = 0; left < tile.columns; left += weighted_columns) {
    const auto run = [&]<int Rows>(const auto& product) {
      const auto with = [&](const auto& add) {
        blocks::template sum<Rows>(
            tile.components, tile.rows, lesser(tile.columns - left, weighted_columns), add,
            [to, scales = left == 0 ? ratios : nullptr](const values& sum, index_t c, index_t k) {
              T* const own = to.totals + (c * to.plane + k);
              const values before = blocks::at(own).all;
              blocks::store(own, scales != nullptr ? before * blocks::at(scales + k).all + sum
                                                   : before + sum);
            });
      };
      const auto add = [=, vectors = tile.vectors](values& sum, index_t j, index_t c, index_t k) {
        product(sum, blocks::at(numbers + ((left + j) * rows + k)).all,
                vectors.of<T>()[c * vectors.plane + left + j], c, k);
      };
      if (kept == nullptr) return with(add);
      with([=](values& sum, index_t j, index_t c, index_t k) {
        values added = sum;
        add(added, j, c, k);
        sum = blocks::at(kept + ((left + j) * rows + k)).all != 0 ? added : sum;
      });
    };
    if (tile.origins.data == nullptr) {
      run.template operator()<6>(
          [](values& sum, const values& x, T y, index_t, index_t) { sum += x * y; });
    } else {
      run.template operator()<3>(
          [origins = tile.origins](values& sum, const values& x, T y, index_t c, index_t k) {
            sum += x * (y - blocks::at(origins.of<T>() + (c * origins.plane + k)).all);
          });
    }
  }
}

}  // namespace

template <class T>
void add_weighted_columns(const weighted_tile& tile, const weighted_sums<T>& to) {
  alignas(64) T copy[most_lanes + simd_step], kept[most_lanes + simd_step], ratios[most_lanes];
  with_registers([&]<int Bytes>(register_bytes<Bytes>) {
    const int count = tile.rows * tile.columns;
    const int padded = count + simd_step - 1;
    const flag* const present = tile.present;
    const int absent = present == nullptr ? 0 : fold_of_lanes(sum<flag>{}, count, [&](int k) {
      return flag{present[k] == 0};
    });
    if (absent == count) return;
    const T* numbers = tile.numbers.of<T>();
    const bool is_softmax = to.shifts != nullptr;
    if (is_softmax || tile.negates) {
      simd_for(padded, [&, sign = static_cast<T>(is_softmax ? 1 : -1)](int k) {
        copy[k] = sign * numbers[k];
      });
      numbers = copy;
    }
    if (absent > 0) simd_for(padded, [&](int k) { kept[k] = present[k] != 0 ? 1 : 0; });
    if (absent > 0 && is_softmax)
      simd_for(count, [&](int k) { copy[k] = present[k] != 0 ? T{copy[k]} : lowest<T>(); });
    if (is_softmax) weigh_down(tile, copy, to, ratios);
    add_products<T, Bytes>(tile, numbers, absent > 0 ? kept : nullptr,
                           is_softmax ? ratios : nullptr, to);
  });
}

template void add_weighted_columns(const weighted_tile&, const weighted_sums<float>&);
template void add_weighted_columns(const weighted_tile&, const weighted_sums<double>&);

}  // namespace tilefold::detail::engine
