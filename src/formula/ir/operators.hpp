// What the engine knows of each operator and function. operators.def is the table.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "types.hpp"

namespace tilefold::detail::engine {

enum class op : unsigned char {
#define OP(id, ...) id,
#define ALIAS(id, ...) id,
#define NODE(id, ...) id,
#include "operators.def"
};

/// What a function's arguments are converted to.
enum class takes : unsigned char {
  reals,    // their common type, and float64 for integers
  numbers,  // their common type, and int64 for booleans
  flags,    // booleans
  choice,   // a boolean, then numbers
  any,      // nothing: it is a cast
};

enum trait : unsigned short {
  smooth = 0,
  jumps = 1 << 0,           // so its arguments must be correctly rounded
  keeps_integers = 1 << 1,  // as they are
  repeats = 1 << 2,         // over any number of arguments, from the left
  summed = 1 << 3,          // over a vector's components
  commutes = 1 << 4,
  keeps_digits = 1 << 5,  // where integer data meets float32, it is computed in float64
  wraps = 1 << 6,         // of integers it is the real function, but for overflow
  overflows = 1 << 7,     // at arguments of an ordinary size
  levels_off = 1 << 8,    // its derivative goes to 0 as an argument grows,
  vanishes = 1 << 9,      // or does so faster than any power
  rescales = 1 << 10,     // it starts again from y - z if x has overflowed or underflowed
  rises = 1 << 11,        // with its one argument, on a domain that has no gaps,
  falls = 1 << 12,        // or falls
  never_negative = 1 << 13,
};

/// An operator on scalars of one kind, which go in and come out as `bits_of` gives them.
struct scalar_form {
  kind result = kind::boolean;
  index_t (*evaluate)(index_t x, index_t y, index_t z) = nullptr;
};

struct op_facts {
  op code;
  std::string_view spelling, name;  // in C++, and in a formula
  int arity = 0;                    // 0 for a NODE
  takes arguments = takes::numbers;
  int traits = smooth;
  int cost = 0;
  std::string_view derivatives = {};
  std::string_view definition = {};
  bool is_alias = false;
  /// By the kind of the last argument.
  std::array<scalar_form, 4> forms = {};

  bool has(trait wanted) const { return (traits & wanted) != 0; }
};

std::span<const op_facts> all_ops();
inline const op_facts& facts_of(op code) { return all_ops()[static_cast<std::size_t>(code)]; }
/// Null for an unknown name.
const op_facts* find_op(std::string_view name);
/// For the engine's own formulas, which may also call a row in brackets by its id.
op op_in_rule(std::string_view name);

/// Calls `use(X{}, T{}, Result{})` for each kind that a row's function `F` takes. `X` is the type
/// of its first argument, and `T` that of the others.
template <takes Arguments, class F, class Use>
constexpr void for_each_form(const Use& use) {
  const auto one = [&]<class T>(T) {
    using first = choose<Arguments == takes::choice, flag, T>;
    using given = decltype(F{}(first{}, T{}, T{}));
    use(first{}, T{}, choose<same<given, bool>, flag, given>{});
  };
  if constexpr (Arguments == takes::flags || Arguments == takes::any) one(flag{});
  if constexpr (Arguments != takes::flags) {
    if constexpr (Arguments != takes::reals) one(index_t{});
    one(float{});
    one(double{});
  }
}

}  // namespace tilefold::detail::engine

/// A row's C++, as a function object.
#define TILEFOLD_ROW_FUNCTION(...)                                                \
  []([[maybe_unused]] auto x, [[maybe_unused]] auto y, [[maybe_unused]] auto z) { \
    return __VA_ARGS__;                                                           \
  }
