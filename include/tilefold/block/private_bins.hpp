// Bins for a user's own kernel.
#pragma once

#include "../core/binning.hpp"
#include "warp_bins.hpp"

namespace tilefold::block {

/// `Bins` sums in shared memory, for blocks of at most `Threads` threads. They start at 0, and get
/// the same bits on every run. The whole block must construct this. Two that are alive together
/// must differ in a template argument, which is what `Tag` is for.
template <class T, int Bins, int Threads, class Tag = void>
class private_bins {
  static constexpr int warps = Threads / detail::warp_lanes;
  static_assert(detail::numeric<T>, "tilefold: private_bins holds numbers, or vecs of them");
  static_assert(Bins > 0 && warps > 0 && Threads % detail::warp_lanes == 0,
                "tilefold: Bins is at least 1, and Threads a multiple of 32");
  static_assert(sizeof(T) * Bins * warps <= 48 * 1024UL,
                "tilefold: each warp has a copy of the bins, and they share 48 KB. Use fewer "
                "threads, or tf::scatter_windows, which takes any number of bins");

 public:
  TILEFOLD_DEVICE private_bins() : bins_(memory(), Bins) {}
  private_bins(const private_bins&) = delete;
  private_bins& operator=(const private_bins&) = delete;

  /// Adds `value` to `bin`, if there is such a bin; a real one is rounded down. The whole warp must
  /// call this.
  template <detail::number Bin>
  TILEFOLD_DEVICE void add(Bin bin, const T& value) {
    const detail::lane_window window = window_at(bin, 1);
    const int bins[] = {window.begin < window.end ? window.begin : Bins};
    bins_.add_each(bins, [&](int) { return value; });
  }

  /// Adds `pulse(bin)` to each bin of [first, first + width) that there is. The whole warp must
  /// call this; a lane with nothing to add gives a width of 0.
  template <detail::number Bin, class Pulse>
  TILEFOLD_DEVICE void add_window(Bin first, index_t width, Pulse pulse) {
    const detail::lane_window window = window_at(first, detail::greater<index_t>(width, 0));
    const auto term = [&](int bin) {
      return detail::value_or(detail::call<T, detail::on_device>(pulse, index_t{bin}), T{});
    };
    const int length = window.end - window.begin;
    constexpr int widest = detail::short_width(detail::same<detail::scalar_of<T>, double>);
    if (detail::any_lane(length > widest)) return bins_.add_long(window, term);
    int longest = 0;
    while (detail::any_lane(length > longest)) ++longest;
    bins_.add_short({window}, longest, [&](int, int bin) { return term(bin); });
  }

  /// Calls `f(bin, total)` once for each bin, on the thread `bin % blockDim.x`, and starts again
  /// from 0. The whole block must call this.
  template <class F>
  TILEFOLD_DEVICE void flush(F f) {
    bins_.flush(f);
  }

 private:
  template <class Bin>
  TILEFOLD_DEVICE static detail::lane_window window_at(Bin first, index_t width) {
    return detail::clipped<index_t>(detail::window_rule{Bins, width}.first_bin(first),
                                    detail::lesser<index_t>(width, Bins), Bins);
  }

  TILEFOLD_DEVICE static detail::scalar_of<T>* memory() {
    if (detail::block_threads() > Threads) __trap();  // other warps would write past the bins
    __shared__ detail::shared_array<T, Bins * warps> copies;
    return reinterpret_cast<detail::scalar_of<T>*>(copies.data());
  }

  detail::warp_bins<T> bins_;
};

}  // namespace tilefold::block
