// Reads a formula's text into a tree.
#pragma once

#include <string>
#include <string_view>
#include <tilefold/formula.hpp>
#include <vector>

namespace tilefold::detail::engine {

inline constexpr std::size_t most_text_bytes = 65536;
inline constexpr std::size_t most_derivative_bytes = 128 * most_text_bytes;
inline constexpr int most_nesting = 200;

/// A formula, and the argument that it came in.
struct text {
  const char* argument;
  std::string_view characters;

  /// Throws a `formula::error` with a caret under byte `place`.
  [[noreturn]] void fail(std::size_t place, const std::string& cause) const;
};

/// A user's word, short and printable enough for a message, in quotes.
std::string quoted(std::string_view word);

/// The end of a message about a wrong word, which offers the nearest known one.
std::string suggestion(std::string_view word, const std::vector<std::string_view>& known);

struct phrase {
  enum class kind : unsigned char {
    integer,
    real,
    name,
    call,       // of the function or operator `word`
    subscript,  // of the array `word`
    component,  // of its first part
  };
  kind is;
  std::size_t place;
  std::string_view word = {};
  std::vector<int> parts = {};
  index_t integer = 0;
  double real = 0;
};

/// Parts come before what holds them, so nothing that reads a tree recurses. The last is the whole.
using tree = std::vector<phrase>;

tree parse(const text& formula);

}  // namespace tilefold::detail::engine
