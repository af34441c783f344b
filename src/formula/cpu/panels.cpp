#include "panels.hpp"

#include "../ir/arithmetic.hpp"
#include "fold_along.hpp"
#include "register_blocks.hpp"
#include "steps.hpp"

namespace tilefold::detail::engine {
namespace {

/// The components of some vectors, with a lane for each vector.
template <class T>
struct planes {
  const T* first;
  index_t plane;

  const T* at(index_t c, index_t lane) const { return first + (c * plane + lane); }
};

/// A contraction's operands, from the outer stage's lane `top` on.
template <class T>
struct operand_planes {
  planes<T> own, outer, third;
  index_t third_step;  // 0 where all rows have the same
  bool own_is_first, third_is_own;

  operand_planes(const graph& nodes, const contraction& sum, const stage& of_outer, int top,
                 const stage& of_own, int own_indices) {
    const auto is_own = [&](id n) { return nodes[n].indices() == own_indices; };
    const auto step_of = [&](id n) { return index_t{nodes[n].indices() != 0}; };
    const auto planes_of = [&](id n) {
      return is_own(n) ? planes<T>{of_own[n].of<T>(), of_own[n].plane}
                       : planes<T>{of_outer[n].of<T>() + top * step_of(n), of_outer[n].plane};
    };
    const std::vector<id>& on = sum.operands;
    own_is_first = is_own(on[0]);
    third_is_own = is_own(on.back());
    own = planes_of(on[own_is_first ? 0 : 1]);
    outer = planes_of(on[own_is_first ? 1 : 0]);
    third = planes_of(on.back());
    third_step = step_of(on.back());
  }
};

template <class T>
struct panel_product : operand_planes<T> {
  int rows, lanes, components;
  T* to;
  index_t pitch;

  /// `add(sum, own, outer, c, row, lane)` adds the term of a component.
  template <int Rows, class Blocks, class Add>
  void run(Blocks, const Add& add) const {
    using values = typename Blocks::values;
    constexpr int together = Blocks::abreast * Blocks::width;
    for (int left = 0; left < lanes; left += together) {
      for (int first = 0; first < components; first += summed_run) {
        Blocks::template sum<Rows>(
            rows, lesser(lanes - left, together), lesser(components - first, summed_run),
            [&, *this](values& sum, index_t step, index_t row, index_t lane) {
              const index_t c = first + step;
              add(sum, Blocks::at(this->own.at(c, left + lane)).all, *this->outer.at(c, row), c,
                  row, left + lane);
            },
            [=, sums = to + left, pitch = pitch](values& sum, index_t row, index_t lane) {
              if (first > 0) sum = Blocks::at(sums + row * pitch + lane).all + sum;
              Blocks::store(sums + row * pitch + lane, sum);
            });
      }
    }
  }
};

template <class T>
void contract(contraction::form shape, const panel_product<T>& given) {
  with_registers([&]<int Bytes>(register_bytes<Bytes>) {
    using blocks = register_blocks<T, Bytes>;
    using values = typename blocks::values;
    const panel_product<T> all = given;
    // `add(sum, own, outer, third)`
    const auto with_third = [&](const auto& add) {
      if (all.third_is_own) {
        return all.template run<4>(
            blocks{}, [&](values& sum, const values& x, T y, index_t c, index_t, index_t k) {
              add(sum, x, y, blocks::at(all.third.at(c, k)).all);
            });
      }
      all.template run<4>(blocks{},
                          [&](values& sum, const values& x, T y, index_t c, index_t row, index_t) {
                            add(sum, x, y, *all.third.at(c, row * all.third_step));
                          });
    };
    switch (shape) {
      case contraction::form::dot:
        return all.template run<6>(
            blocks{}, [](values& sum, const values& x, T y, auto...) { sum += x * y; });
      case contraction::form::squares:
        return all.template run<6>(
            blocks{}, [](values& sum, const values& x, T y, auto...) { sum += (x - y) * (x - y); });
      case contraction::form::magnitudes:
        return all.template run<4>(blocks{}, [](values& sum, const values& x, T y, auto...) {
          using bits = decltype(x < x);
          sum += reinterpret_cast<values>(reinterpret_cast<bits>(x - y) &
                                          ~reinterpret_cast<bits>(-values{}));
        });
      case contraction::form::scaled_squares:
        return with_third([](values& sum, const values& x, T y, const auto& z) {
          sum += ((x - y) * z) * ((x - y) * z);
        });
      case contraction::form::divided_squares:
        return with_third([](values& sum, const values& x, T y, const auto& z) {
          sum += ((x - y) / z) * ((x - y) / z);
        });
      case contraction::form::weighted_squares:
        return with_third(
            [](values& sum, const values& x, T y, const auto& z) { sum += (x - y) * (x - y) * z; });
      default:
        if (all.own_is_first)
          return with_third(
              [](values& sum, const values& x, T y, const auto& z) { sum += (x - y) * z; });
        return with_third(
            [](values& sum, const values& x, T y, const auto& z) { sum += (y - x) * z; });
    }
  });
}

/// The scaled difference whose squares are summed, for the first row and a block of lanes.
template <class T>
void find_difference(const contraction& sum, const operand_planes<T>& all, index_t left, T* to) {
  for (index_t c = 0; c < sum.width; ++c, to += simd_step) {
    const auto scale = [&, x = all.own.at(c, left), y = *all.outer.at(c, 0)](const auto& z) {
      sum.shape == contraction::form::scaled_squares
          ? simd_for(simd_step, [=](int k) { to[k] = (x[k] - y) * z(k); })
          : simd_for(simd_step, [=](int k) { to[k] = (x[k] - y) / z(k); });
    };
    all.third_is_own ? scale([z = all.third.at(c, left)](int k) { return z[k]; })
                     : scale([z = *all.third.at(c, 0)](int) { return z; });
  }
}

/// Only for a strip with a square that is not ordinary: the outer point for all its lanes, or their
/// scaled differences.
template <class T>
void make_points(const contraction& sum, const operand_planes<T>& all, const T* squares, int count,
                 const lanes& to) {
  widely_vectorised([&] {
    const auto has_rare = [](const T* first, int some) {
      return fold_of_lanes(tilefold::sum<flag>{}, some,
                           [&](int k) { return flag{!are_ordinary_squares(first[k])}; }) > 0;
    };
    if (!has_rare(squares, count)) return;
    if (sum.shape == contraction::form::squares) {
      for (int c = 0; c < sum.width; ++c) std::fill_n(to.of<T>(c), simd_step, *all.outer.at(c, 0));
      return;
    }
    for (index_t block = 0; block * simd_step < count; ++block) {
      if (has_rare(squares + block * simd_step, simd_step))
        find_difference(sum, all, block * simd_step, to.of<T>() + block * to.block_step);
    }
  });
}

template <class F>
void with_real(kind type, const F& f) {
  type == kind::float32 ? f(float{}) : f(double{});
}

}  // namespace

panels::panels(const graph& nodes, std::span<const contraction> all, std::vector<id> filled,
               id own_index, int window)
    : nodes_(nodes),
      all_(all.begin(), all.end()),
      filled_(std::move(filled)),
      own_indices_(on_index(own_index)),
      pitch_(static_cast<int>(round_up(window, simd_step)) + simd_step),
      sums_(std::ssize(all) * panel_rows * pitch_),
      roots_(pitch_),
      points_(index_t{std::ranges::max(all, {}, &contraction::width).width} * pitch_) {}

void panels::compute(const stage& outer, int top, int count, const stage& own, int width) {
  top_ = top;
  for (std::size_t number = 0; number < all_.size(); ++number) {
    const contraction& wanted = all_[number];
    with_real(nodes_[wanted.at].type, [&]<class T>(T) {
      contract<T>(wanted.shape, {{nodes_, wanted, outer, top, own, own_indices_},
                                 count,
                                 static_cast<int>(round_up(width, simd_step)),
                                 wanted.width,
                                 sums_of<T>(number),
                                 pitch_});
    });
  }
}

/// The interpreter's step starts again from the two points where a square is not ordinary.
template <class T>
const T* panels::roots_of(id length, const contraction& sum, const T* squares, const strip& run,
                          const stage& outer, const stage& own) {
  static constexpr T zeros[simd_step] = {};
  const auto bytes = [](const void* first) { return bit_cast<std::byte*>(first); };
  const operand_planes<T> all(nodes_, sum, outer, run.outer_lane, own, own_indices_);
  const bool is_plain = sum.shape == contraction::form::squares;
  const lanes made{bytes(points_.data()), is_plain ? 0 : sum.width * simd_step, simd_step};
  const auto blocks = static_cast<int>(ceil_div(run.count, simd_step));
  make_points(sum, all, squares, run.count, made);
  const lanes other = is_plain ? own[sum.operands[all.own_is_first ? 0 : 1]] : lanes{bytes(zeros)};
  step_for(nodes_[length].code, kind_of<T>)({{bytes(roots_.data()), simd_step},
                                             {bytes(squares), simd_step},
                                             made,
                                             other,
                                             sum.width,
                                             blocks});
  return reinterpret_cast<const T*>(roots_.data());
}

void panels::fill(stage& inner, strips layout, const stage& outer, const stage& own) {
  for (const id n : filled_) {
    const bool is_length = nodes_[n].has(rescales);
    const std::size_t number =
        std::ranges::find(all_, is_length ? nodes_[n].operands[0] : n, &contraction::at) -
        all_.begin();
    with_real(nodes_[n].type, [&]<class T>(T) {
      T* to = inner.lanes_to_fill(n).of<T>();
      for (const strip& run : layout) {
        const T* from = sums_of<T>(number) + index_t{run.outer_lane - top_} * pitch_;
        if (is_length) from = roots_of(n, all_[number], from, run, outer, own);
        widely_vectorised([=] { simd_for(run.count, [=](int k) { to[k] = from[k]; }); });
        to += run.count;
      }
    });
  }
}

}  // namespace tilefold::detail::engine
