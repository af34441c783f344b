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

template <class T>
struct panel_product {
  planes<T> own, outer, third;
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
              add(sum, Blocks::at(own.at(c, left + lane)).all, *outer.at(c, row), c, row,
                  left + lane);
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
void contract(contraction::form shape, bool own_is_first, bool third_is_own,
              const panel_product<T>& given) {
  with_registers([&]<int Bytes>(register_bytes<Bytes>) {
    using blocks = register_blocks<T, Bytes>;
    using values = typename blocks::values;
    const panel_product<T> all = given;
    const auto with_third = [&](const auto& add) {
      const auto signed_by = [&](auto is_first) {
        all.template run<4>(blocks{}, [&](values& sum, const values& x, T y, auto... at) {
          add(sum, is_first ? x - y : y - x, at...);
        });
      };
      own_is_first ? signed_by(std::true_type{}) : signed_by(std::false_type{});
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
      default:
        if (third_is_own) {
          return with_third([&](values& sum, const values& apart, index_t c, index_t, index_t k) {
            sum += apart * blocks::at(all.third.at(c, k)).all;
          });
        }
        return with_third([&](values& sum, const values& apart, index_t c, index_t row, index_t) {
          sum += apart * *all.third.at(c, row);
        });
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
      point_(index_t{std::ranges::max(all, {}, &contraction::width).width} * simd_step) {}

void panels::compute(const stage& outer, int top, int count, const stage& own, int width) {
  top_ = top;
  for (std::size_t number = 0; number < all_.size(); ++number) {
    const contraction& wanted = all_[number];
    const auto is_own = [&](id n) { return nodes_[n].indices() == own_indices_; };
    with_real(nodes_[wanted.at].type, [&]<class T>(T) {
      const auto planes_of = [&](id n) {
        return is_own(n) ? planes<T>{own[n].of<T>(), own[n].plane}
                         : planes<T>{outer[n].of<T>() + top, outer[n].plane};
      };
      const std::vector<id>& on = wanted.operands;
      const bool own_is_first = is_own(on[0]);
      contract<T>(wanted.shape, own_is_first, is_own(on.back()),
                  {planes_of(on[own_is_first ? 0 : 1]), planes_of(on[own_is_first ? 1 : 0]),
                   planes_of(on.back()), count, static_cast<int>(round_up(width, simd_step)),
                   wanted.width, sums_of<T>(number), pitch_});
    });
  }
}

/// The interpreter's step starts again from the two points where a square is not ordinary. Only
/// then is the outer point copied out for it.
template <class T>
const T* panels::roots_of(id length, const T* squares, const strip& run, const stage& outer,
                          const stage& own) {
  std::array ends{nodes_[length].operands[1], nodes_[length].operands[2]};
  if (nodes_[ends[0]].indices() != own_indices_) std::swap(ends[0], ends[1]);
  const int components = nodes_[ends[0]].width;
  const auto lanes_of = [](const void* first) {
    return lanes{bit_cast<std::byte*>(first), simd_step};
  };
  const lanes point{bit_cast<std::byte*>(point_.data()), 0, simd_step};
  const auto blocks = static_cast<int>(ceil_div(run.count, simd_step));
  widely_vectorised([&] {
    const auto is_rare = [&](int k) { return flag{!are_ordinary_squares(squares[k])}; };
    if (fold_of_lanes(sum<flag>{}, blocks * simd_step, is_rare) == 0) return;
    for (int c = 0; c < components; ++c)
      std::fill_n(point.of<T>(c), simd_step, outer[ends[1]].of<T>(c)[run.outer_lane]);
  });
  step_for(nodes_[length].code, kind_of<T>)(
      {lanes_of(roots_.data()), lanes_of(squares), own[ends[0]], point, components, blocks});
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
        if (is_length) from = roots_of(n, from, run, outer, own);
        widely_vectorised([=] { simd_for(run.count, [=](int k) { to[k] = from[k]; }); });
        to += run.count;
      }
    });
  }
}

}  // namespace tilefold::detail::engine
