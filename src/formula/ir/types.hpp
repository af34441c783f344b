// The table of the types that arrays can hold, and the four that a formula computes in.
#pragma once

#include <tilefold/formula/arrays.hpp>
#include <tilefold/refuse.hpp>

namespace tilefold::detail::engine {

using formula::array;
using formula::type;

/// The type of a node, in the order in which types widen.
enum class kind : unsigned char { boolean, int64, float32, float64 };

/// A boolean on the host: 0 or 1, and as wide as a float.
using flag = int;

struct type_facts {
  const char* name;      // NumPy's
  const char* spelling;  // in generated C++
  int bytes;
  kind computes_in;
  unsigned char dlpack_code;
  double most = 0;  // the largest magnitude of an integer
};

/// In the order of `formula::type`.
inline constexpr type_facts all_types[] = {{"bool", "unsigned char", 1, kind::boolean, 6, 1},
                                           {"int8", "signed char", 1, kind::int64, 0, 0x1p7},
                                           {"int16", "short", 2, kind::int64, 0, 0x1p15},
                                           {"int32", "int", 4, kind::int64, 0, 0x1p31},
                                           {"int64", "index_t", 8, kind::int64, 0, 0x1p63},
                                           {"uint8", "unsigned char", 1, kind::int64, 1, 0x1p8},
                                           {"uint16", "unsigned short", 2, kind::int64, 1, 0x1p16},
                                           {"uint32", "unsigned", 4, kind::int64, 1, 0x1p32},
                                           {"uint64", "index_t", 8, kind::int64, 1, 0x1p64},
                                           {"float16", "float16", 2, kind::float32, 2},
                                           {"bfloat16", "bfloat16", 2, kind::float32, 4},
                                           {"float32", "float", 4, kind::float32, 2},
                                           {"float64", "double", 8, kind::float64, 2},
                                           {"complex64", "", 8, kind::float32, 5},
                                           {"complex128", "", 16, kind::float64, 5}};

inline const type_facts& facts_of(type dtype) {
  const auto number = static_cast<std::size_t>(dtype);
  if (number >= std::size(all_types)) refuse("there is no dtype with the number ", number);
  return all_types[number];
}

inline type type_named(std::string_view name) {
  for (const type_facts& row : all_types) {
    if (row.name == name) return static_cast<type>(&row - all_types);
  }
  refuse("there is no dtype ", name);
}

constexpr bool is_complex(type dtype) { return dtype >= type::complex64; }
constexpr bool is_half(type dtype) { return dtype == type::float16 || dtype == type::bfloat16; }
/// float32 for those two.
constexpr type widened(type dtype) { return is_half(dtype) ? type::float32 : dtype; }
constexpr bool is_unsigned(type dtype) { return dtype >= type::uint8 && dtype <= type::uint64; }
constexpr bool is_real(kind computed) { return computed >= kind::float32; }
constexpr int lane_bytes(kind of) { return of == kind::int64 || of == kind::float64 ? 8 : 4; }

constexpr type type_of(kind computed) {
  constexpr type stored[] = {type::boolean, type::int64, type::float32, type::float64};
  return stored[static_cast<int>(computed)];
}
constexpr type complex_of(type parts) {
  return parts == type::float32 ? type::complex64 : type::complex128;
}
template <class T>
inline constexpr kind kind_of = same<T, double>    ? kind::float64
                                : same<T, float>   ? kind::float32
                                : same<T, index_t> ? kind::int64
                                                   : kind::boolean;

/// Calls `f(T{})` with the C++ type of a number.
template <class F>
decltype(auto) with_number(kind computed, const F& f) {
  if (computed == kind::float32) return f(float{});
  if (computed == kind::float64) return f(double{});
  return f(index_t{});
}
/// The same, booleans included.
template <class F>
decltype(auto) with_kind(kind computed, const F& f) {
  return computed == kind::boolean ? f(flag{}) : with_number(computed, f);
}

/// A scalar of any kind, as a node holds it.
template <class T>
index_t bits_of(T value) {
  return static_cast<index_t>(bit_cast<unsigned_like<T>>(value));
}
template <class T>
T from_bits(index_t bits) {
  return bit_cast<T>(static_cast<unsigned_like<T>>(bits));
}
inline double as_double(kind computed, index_t bits) {
  return with_kind(computed, [&]<class T>(T) { return static_cast<double>(from_bits<T>(bits)); });
}

}  // namespace tilefold::detail::engine
