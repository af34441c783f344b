// The data and outputs of a formula: arrays whose type and shape are known only at run time.
#pragma once

#include <complex>
#include <functional>
#include <map>
#include <optional>
#include <ranges>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "../core/half_floats.hpp"
#include "../core/vec.hpp"
#include "../core/view.hpp"

// CUDA's reals of 16 bits.
struct __half;         // NOLINT(bugprone-reserved-identifier)
struct __nv_bfloat16;  // NOLINT(bugprone-reserved-identifier)

namespace tilefold {
namespace formula {

enum class type : unsigned char {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128
};

}  // namespace formula

namespace detail {

template <class T>
concept formula_scalar =
    number<T> || half_float<T> ||
    one_of<T, __half, __nv_bfloat16, std::complex<float>, std::complex<double>>;
template <class T>
concept formula_element = formula_scalar<scalar_of<plain<T>>>;

template <formula_scalar T>
constexpr formula::type type_of() {
  using enum formula::type;
  if constexpr (same<T, bool>) {
    return boolean;
  } else if constexpr (integer<T>) {
    constexpr formula::type by_size[2][4] = {{uint8, uint16, uint32, uint64},
                                             {int8, int16, int32, int64}};
    return by_size[std::is_signed_v<T>][sizeof(T) == 8 ? 3 : sizeof(T) / 2];
  } else if constexpr (sizeof(T) == 2) {
    return one_of<T, tilefold::float16, __half> ? float16 : bfloat16;
  } else if constexpr (real<T>) {
    return same<T, float> ? float32 : float64;
  } else {
    return sizeof(T) == 8 ? complex64 : complex128;
  }
}

}  // namespace detail

namespace formula {

/// Memory that someone else owns. Elements that are `vec`s add a last axis.
struct array {
  const void* data = nullptr;
  type dtype = type::float64;
  std::vector<index_t> shape;
  std::vector<index_t> strides;  ///< in scalars, as in DLPack
  bool writable = false;
  /// Of data: float32, float64 or int64, to convert each element to as it is read.
  std::optional<type> read_as;

  array() = default;
  /// With no strides, the last axis runs fastest and there are no gaps.
  template <detail::formula_element T>
  array(T* first, std::vector<index_t> extents, std::vector<index_t> steps = {})
      : data(first),
        dtype(detail::type_of<detail::scalar_of<detail::plain<T>>>()),
        shape(std::move(extents)),
        strides(std::move(steps)),
        writable(!std::is_const_v<T>) {
    if constexpr (detail::vector<detail::plain<T>>) {
      for (index_t& stride : strides) stride *= T::size();
      if (!strides.empty()) strides.push_back(1);
      shape.push_back(T::size());
    }
  }
  template <detail::formula_element T>
  array(const view<T>& items) : array(items.data(), {items.size()}, {items.stride()}) {}
  template <detail::formula_element T>
  array(const matrix_view<T>& items)
      : array(items.data(), {items.rows(), items.columns()},
              {items.row_stride(), items.column_stride()}) {}
  /// A container that outlives the call, or a span.
  template <class Items>
    requires(detail::dense_items<detail::plain<Items>> && std::ranges::borrowed_range<Items> &&
             detail::formula_element<std::ranges::range_value_t<Items>>)
  array(Items&& items) : array(detail::address_of(items), {static_cast<index_t>(items.size())}) {}
  /// A variable that holds one scalar or one vec.
  template <detail::formula_element T>
  array(T& single) : array(&single, {}) {}
};

/// A number, which acts as a literal, or an array.
struct datum {
  std::variant<index_t, double, std::complex<double>, array> value;

  datum() = default;
  template <detail::number T>
  datum(T number) : value(static_cast<detail::choose<detail::real<T>, double, index_t>>(number)) {}
  template <detail::real T>
  datum(std::complex<T> number) : value(std::complex<double>(number)) {}
  template <class Items>
    requires(!detail::formula_scalar<detail::plain<Items>> && std::is_convertible_v<Items, array>)
  datum(Items&& items) : value(array(std::forward<Items>(items))) {}
};

/// What the names of a formula stand for.
using data = std::map<std::string, datum, std::less<>>;

/// Where a call's results go: an array for each, or a function that makes each when the call knows
/// its type and shape. Under `plan_only` or `explain` it may be `{}`.
struct output {
  using maker = std::function<array(type dtype, const std::vector<index_t>& shape)>;
  std::vector<array> arrays;
  maker make;

  output() = default;
  output(std::initializer_list<array> several) : arrays(several) {}
  template <std::convertible_to<array> Items>
  output(Items&& items) : arrays{array(std::forward<Items>(items))} {}
  template <std::invocable<type, const std::vector<index_t>&> Make>
  output(Make function) : make(std::move(function)) {}
};

}  // namespace formula
}  // namespace tilefold
