// A Fourier sum with up to three axes, whose operands lie in memory. It is plain data, so that the
// paths through a grid are compiled once for each precision and count of axes.
#pragma once

#include "fourier_job.hpp"

namespace tilefold::detail {

/// Real or complex numbers for each batch. Strides count scalars.
template <class T>
struct signals {
  using number = complex<plain<T>>;
  T* first;
  index_t stride, batch_stride;
  bool is_complex;
  bool adds = false;

  template <class Element>
  static signals of(const view<Element>& items, index_t batch_stride = 0) {
    constexpr int parts = components_of<plain<Element>>;
    return {reinterpret_cast<T*>(items.data()), items.stride() * parts, batch_stride * parts,
            parts == 2};
  }

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T* place(index_t batch, index_t k) const {
    return first + (batch * batch_stride + k * stride);
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE number at(index_t batch, index_t k) const {
    return {place(batch, k)[0], is_complex ? place(batch, k)[1] : 0};
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void put(index_t batch, index_t k, number result) const {
    if (adds) result += at(batch, k);
    place(batch, k)[0] = result[0];
    if (is_complex) place(batch, k)[1] = result[1];
  }
};

/// The times or the frequencies: an even grid, or points that each batch may have its own of.
template <int Axes>
struct point_set {
  index_t count;
  bool is_even;
  even_points<Axes> even = {};
  stored_axis given = {};  // the first axis of the first batch
  index_t axis_stride = 0, batch_stride = 0;

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE const double* words(index_t batch, index_t k) const {
    return given.words.data() + (batch * batch_stride + k * given.words.stride());
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE vec<twofold, Axes> at(index_t batch, index_t k) const {
    if (is_even) return even[k];
    vec<twofold, Axes> point;
    repeat<Axes>([&](int a) { point[a] = given.number_in(words(batch, k)[a * axis_stride]); });
    return point;
  }
  void skip(index_t batches) { given.words = {words(batches, 0), count, given.words.stride()}; }
};

template <real T, int Axes>
struct fourier_arrays {
  signals<const T> values;
  point_set<Axes> times, frequencies;
  signals<T> output;
  index_t batches = 1;
  fourier_options options = {};
  /// For each axis. Only where all have a length is the sum a DFT.
  vec<dft_bins, Axes> dft = {};
  /// Where both sides are uneven: for each axis, the span of the times by that of the frequencies.
  /// The first is negative while nobody has looked.
  vec<double, Axes> cycles = {-1};
  double most_cells = 0x1p50;  // of one signal's grid

  bool has_even_side() const { return times.is_even || frequencies.is_even; }
  bool has_known_grid() const { return has_even_side() || cycles[0] >= 0; }
  /// So many of its batches, from `first` on.
  fourier_arrays some(index_t first, index_t count) const {
    fourier_arrays part = *this;
    part.batches = count;
    part.values.first = values.place(first, 0);
    part.output.first = output.place(first, 0);
    part.times.skip(first);
    part.frequencies.skip(first);
    return part;
  }
};

}  // namespace tilefold::detail
