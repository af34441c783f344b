// A direct Fourier sum with several axes or batches, as a reduction over pairs.
#pragma once

#include "tilefold/block/batches.hpp"
#include "tilefold/core/fourier_arrays.hpp"

namespace tilefold::detail::engine {

/// Points or signals as a sequence: on the GPU those of the kernel's own batch, and else the first.
template <class Items, bool OnGpu>
struct own_batch {
  static constexpr const char* header = "fourier_pairs.hpp";
  using value_type = decltype(Items{}.at(0, 0));
  static constexpr int bytes = bytes_of<value_type>;
  static constexpr int pack = 1;
  Items items;
  index_t count;

  TILEFOLD_HOST_DEVICE index_t size() const { return count; }
  TILEFOLD_EITHER_SIDE
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE static index_t batch() {
    if constexpr (OnGpu) return batch_number();
    return 0;
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE value_type operator[](index_t k) const {
    return items.at(batch(), k);
  }
  template <class Result>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE friend void store(const own_batch& to, index_t k,
                                                         const Result& result) {
    to.items.put(batch(), k, result);
  }
  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor&) const {}
};

template <bool OnGpu, real T, int Axes>
auto as_pairs(const fourier_arrays<T, Axes>& arrays) {
  using points = own_batch<point_set<Axes>, OnGpu>;
  using samples = zipped<points, own_batch<signals<const T>, OnGpu>>;
  const index_t count = arrays.times.count;
  return pairs_job<points, samples, own_batch<signals<T>, OnGpu>, fourier_term<complex<T>>,
                   sum<complex<T>>>{{{arrays.output, arrays.frequencies.count}, {}, {}},
                                    {arrays.frequencies, arrays.frequencies.count},
                                    {{{{arrays.times, count}}, {{arrays.values, count}}}}};
}

}  // namespace tilefold::detail::engine
