#include "copy.hpp"

#include <cstring>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "prefetcher.hpp"
#include "wide.hpp"

namespace tilefold::detail::engine {
namespace {

/// Streams whole cache lines only: a part of one costs a trip to memory. The lines at its two ends
/// are fetched meanwhile, or each store to them would hold up all later ones.
template <class T>
void stream_run(const T* from, T* to, index_t count) {
  constexpr int line = 64 / sizeof(T);
  const index_t lead = lesser((-bit_cast<index_t>(to) & 63) / bytes_of<T>, count);
  index_t done = lead;
#ifdef __SSE2__
  if (lead > 0) __builtin_prefetch(to, 1);
  if ((count - lead) % line != 0) __builtin_prefetch(to + count - 1, 1);
  for (; done + line <= count; done += line) {
    repeat<4>([&](int k) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + done) + k,
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done) + k));
    });
  }
#endif
  std::copy(from, from + lead, to);
  std::copy(from + done, from + count, to + done);
}

template <class T>
void copy_run(const T* from, T* to, index_t count) {
  if (count < simd_step) {
    for (index_t k = 0; k < count; ++k) to[k] = from[k];
    return;
  }
  const auto copy_from = [&](index_t first) {
    simd_for(simd_step, [&](int k) { to[first + k] = from[first + k]; });
  };
  for (index_t first = 0; first < count - simd_step; first += simd_step) copy_from(first);
  copy_from(count - simd_step);
}

/// The side of a square of `T` whose rows have 16 bytes.
template <class T>
constexpr int square_side = 16 / sizeof(T);

/// Registers of `Bytes`, which hold a row of several squares. Each 16 bytes turn a square of their
/// own, since shuffles between them are slow.
template <class T, int Bytes>
struct squares {
  static constexpr int side = square_side<T>;
  static constexpr int lanes = Bytes / sizeof(T);
  using row [[gnu::vector_size(Bytes)]] = T;

  /// `lanes` rows become `side` columns.
  static void turn(const T* from, index_t from_step, T* to, index_t to_step) {
    row rows[side];
    repeat<side>([&](int k) { load(from + k * from_step, side * from_step, rows[k]); });
    repeat<side / 2>([&](int) {
      row mixed[side];
      repeat<side / 2>([&](int k) {
        interleave<0>(rows[k], rows[k + side / 2], mixed[2 * k], each_lane);
        interleave<side / 2>(rows[k], rows[k + side / 2], mixed[2 * k + 1], each_lane);
      });
      repeat<side>([&](int k) { rows[k] = mixed[k]; });
    });
    repeat<side>([&](int k) { std::memcpy(to + k * to_step, &rows[k], sizeof(row)); });
  }

  // Registers go by reference, since their calling convention depends on the instruction set.
  static constexpr auto each_lane = std::make_integer_sequence<int, lanes>{};

  static void load(const T* from, index_t square_step, row& to) {
    if constexpr (lanes == side) {
      std::memcpy(&to, from, sizeof to);
    } else {
      using half = squares<T, Bytes / 2>;
      typename half::row low, high;
      half::load(from, square_step, low);
      half::load(from + half::lanes / side * square_step, square_step, high);
      [&]<int... K>(std::integer_sequence<int, K...>) {
        to = __builtin_shufflevector(low, high, K...);
      }(each_lane);
    }
  }
  template <int First, int... K>
  static void interleave(const row& a, const row& b, row& to, std::integer_sequence<int, K...>) {
    to = __builtin_shufflevector(a, b, (K / side * side + First + K % side / 2 + K % 2 * lanes)...);
  }
};

/// Covers a plane with the widest blocks that fit. The last of each axis overlaps the one before
/// it.
template <int Bytes, class T>
void turn_plane(const T* from, T* to, copied_axis written, copied_axis read, prefetcher& ahead) {
  using block = squares<T, Bytes>;
  if constexpr (Bytes > 16) {
    if (written.count < block::lanes) return turn_plane<Bytes / 2>(from, to, written, read, ahead);
  }
  const auto strip = [&](index_t w) {
    ahead.keep_up(block::lanes * read.count);
    const T* const source = from + w * written.from;
    const auto turn = [&](index_t r) {
      block::turn(source + r, written.from, to + (w + r * read.to), read.to);
    };
    for (index_t r = 0; r < read.count - block::side; r += block::side) turn(r);
    turn(read.count - block::side);
  };
  for (index_t w = 0; w < written.count; w += block::lanes)
    strip(lesser(w, written.count - block::lanes));
}

/// For groups of `Size` that lie end to end on one side, and a plane for each member on the other.
template <int Size, class T>
void regroup(const T* from, T* to, copied_axis member, index_t groups) {
  for (index_t next = 0; next < groups; next += simd_step) {
    const index_t first = lesser(next, groups - simd_step);
    if (member.from == 1) {
      simd_for(simd_step, [&](int k) {
        repeat<Size>([&](int m) { to[m * member.to + first + k] = from[(first + k) * Size + m]; });
      });
    } else {
      simd_for(simd_step, [&](int k) {
        repeat<Size>(
            [&](int m) { to[(first + k) * Size + m] = from[m * member.from + first + k]; });
      });
    }
  }
}

/// Reads every second element. The last is read alone, since the array may end there.
template <class T>
void thin_run(const T* from, T* to, index_t count, prefetcher& ahead) {
  using row [[gnu::vector_size(32)]] = T;
  constexpr int lanes = sizeof(row) / sizeof(T);
  for (index_t next = 0; next < count - 1; next += lanes) {
    if (next % 128 == 0) ahead.keep_up(lesser<index_t>(count - next, 128));
    const index_t first = lesser(next, count - 1 - lanes);
    row low, high;
    std::memcpy(&low, from + 2 * first, sizeof low);
    std::memcpy(&high, from + 2 * first + lanes, sizeof high);
    [&]<int... K>(std::integer_sequence<int, K...>) {
      low = __builtin_shufflevector(low, high, (2 * K)...);
    }(std::make_integer_sequence<int, lanes>{});
    std::memcpy(to + first, &low, sizeof low);
  }
  to[count - 1] = from[2 * (count - 1)];
}

/// `written` and `read` are the axes along which each side lies closest.
template <int Bytes, class T>
void copy_plane(const T* from, T* to, copied_axis written, copied_axis read, prefetcher& ahead,
                bool streams) {
  if (written.from == 1 && written.to == 1) {
    for (index_t k = 0; k < read.count; ++k) {
      ahead.keep_up(written.count);
      streams ? stream_run(from + k * read.from, to + k * read.to, written.count)
              : copy_run(from + k * read.from, to + k * read.to, written.count);
    }
    return;
  }
  if (written.from == 2 && written.to == 1 && read.from != 1 && written.count >= simd_step) {
    for (index_t k = 0; k < read.count; ++k)
      thin_run(from + k * read.from, to + k * read.to, written.count, ahead);
    return;
  }
  const auto [fewer, more] =
      written.count < read.count ? std::pair(written, read) : std::pair(read, written);
  if (written.to == 1 && read.from == 1 && fewer.count >= 4)
    return turn_plane<Bytes>(from, to, written, read, ahead);
  ahead.keep_up(written.count * read.count);
  const bool are_groups = fewer.from == 1
                              ? more.from == fewer.count && more.to == 1
                              : fewer.to == 1 && more.to == fewer.count && more.from == 1;
  if (are_groups && more.count >= simd_step) {
    if (fewer.count == 2) return regroup<2>(from, to, fewer, more.count);
    if (fewer.count == 3) return regroup<3>(from, to, fewer, more.count);
  }
  for (index_t f = 0; f < fewer.count; ++f) {
    const T* const source = from + f * fewer.from;
    T* const target = to + f * fewer.to;
    TILEFOLD_PRAGMA(GCC unroll 4)
    for (index_t m = 0; m < more.count; ++m) target[m * more.to] = source[m * more.from];
  }
}

/// Puts first the axis that is written closest, and then the one of the rest that is read closest.
/// Axes that continue the first become part of it.
void arrange(copied_axes& axes) {
  const auto order = [](copied_axis& one, copied_axis& other, index_t copied_axis::* stride) {
    if (other.count > 1 && (one.count == 1 || std::abs(other.*stride) < std::abs(one.*stride)))
      std::swap(one, other);
  };
  auto& [first, second, third] = axes;
  order(first, second, &copied_axis::to);
  order(first, third, &copied_axis::to);
  for (copied_axis* next : {&second, &third}) {
    if (next->from == first.count * first.from && next->to == first.count * first.to)
      first.count *= std::exchange(next->count, 1);
  }
  order(second, third, &copied_axis::from);
}

}  // namespace

template <class T>
void copy_block(const T* from, T* to, copied_axes axes, prefetcher* ahead, bool streams) {
  arrange(axes);
  prefetcher idle;
  prefetcher* const pace = ahead == nullptr ? &idle : ahead;
  with_registers([=]<int Bytes>(register_bytes<Bytes>) {
    const auto [written, read, rest] = axes;
    for (index_t k = 0; k < rest.count; ++k)
      copy_plane<Bytes>(from + k * rest.from, to + k * rest.to, written, read, *pace, streams);
  });
}
template void copy_block(const float*, float*, copied_axes, prefetcher*, bool);
template void copy_block(const double*, double*, copied_axes, prefetcher*, bool);
template void copy_block(const index_t*, index_t*, copied_axes, prefetcher*, bool);

void end_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

}  // namespace tilefold::detail::engine
