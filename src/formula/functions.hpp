// What the engine knows of a function or an operator. functions.cpp holds the table.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "lanes.hpp"

namespace tilefold::detail::engine {

/// What a function's arguments are converted to.
enum class takes : unsigned char {
  reals,    // their common type, and float64 for integers
  numbers,  // their common type, and int64 for booleans
  flags,    // booleans
  choice,   // a boolean, then numbers
  any,      // nothing: it is a cast
};

enum trait : unsigned char {
  smooth = 0,
  jumps = 1,           // so its arguments must be correctly rounded
  keeps_integers = 2,  // as they are
  repeats = 4,         // over any number of arguments, from the left
  summed = 8,          // over a vector's components
};

struct function {
  std::string_view name;  // in brackets if only the engine can name it
  int arity;
  takes arguments;
  int traits;
  int cost;  // roughly, in instructions
  /// C++ in x, y and z; or, where there are no steps, a formula in them.
  std::string_view definition;
  /// For each argument, a formula in x, y, z and the result f; semicolons part them. Each is a list
  /// of factors with " * " between, and then any condition under which it is not 0, after " if ".
  /// `real` is the cast to the result's type. Empty where the function is flat.
  std::string_view derivatives = {};
  /// By the kind of the last argument.
  std::array<kind, 4> results = {};
  std::array<tile_step, 4> steps = {};

  bool has(trait wanted) const { return (traits & wanted) != 0; }
  bool is_formula() const { return steps[0] == nullptr && steps[3] == nullptr; }
};

std::span<const function> all_functions();
/// Null for an unknown name.
const function* find_function(std::string_view name);

}  // namespace tilefold::detail::engine
