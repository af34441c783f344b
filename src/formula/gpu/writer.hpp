// Spells a graph's nodes as C++. The text holds only names that are made here or stand in the table
// of functions, and numbers that were printed from their values. All else is an argument.
#pragma once

#include <set>

#include "source.hpp"

namespace tilefold::detail::engine {

template <class... Parts>
std::string joined(const Parts&... parts) {
  std::string text;
  ((text += parts), ...);
  return text;
}

/// As C++ spells it.
std::string spelling_of(std::string_view scalar, int width);
std::string spelling_of(kind type, int width = 0);

/// A static function of a Code. Its `parameters` each start with a comma.
inline std::string function_text(const char* inlining, const std::string& type,
                                 const std::string& name, const std::string& parameters,
                                 const std::string& statements, const std::string& returned) {
  return joined("  static ", inlining, " ", type, " ", name, "(const arguments& a", parameters,
                ") {\n", statements, "    return ", returned, ";\n  }\n");
}

/// Lays out a struct as the compiler does.
struct layout {
  index_t bytes = 0, alignment = 1;

  layout& add(const layout& member) {
    bytes = round_up(bytes, member.alignment) + member.size();
    alignment = greater(alignment, member.alignment);
    return *this;
  }
  index_t size() const { return round_up(greater<index_t>(bytes, 1), alignment); }
  static layout of(index_t scalar_bytes, index_t count = 1) {
    return {scalar_bytes * count, scalar_bytes};
  }
};

class writer {
 public:
  /// What a function has been given, and how it spells each.
  using names = std::map<id, std::string>;

  explicit writer(const graph& nodes) : nodes_(nodes) {}

  /// Whether the host computes it, so that every function has it.
  bool is_argument(id n) const { return nodes_[n].depends == 0; }
  /// Adds an argument, and spells it as an integer, or as a pointer to one of the graph's arrays.
  std::string integer(index_t value);
  std::string pointer(int source);
  std::string word(index_t bits, const char* member);

  /// The statements that compute `roots` from `known`, which then has them too.
  std::string statements(std::span<const id> roots, names& known);
  /// For a sum of reals over long vectors: the expression that adds component `c` to `sum`.
  std::string added(id n, const names& known);
  /// What to mark the function that holds the last statements with.
  const char* inlining() const;

  /// Of a struct that holds these nodes.
  std::string members(std::span<const id> held) const;
  layout layout_of(std::span<const id> held) const;

  /// Those of the table that the statements call.
  std::string functions;
  argument_list arguments;
  /// Lengths between these need no test of their range.
  std::span<const id> ordinary_points;
  /// Wraps that change nothing, and lengths of plain points: see tilefold/block/plain_tiles.hpp.
  std::span<const id> plain;
  /// Whether long vectors are computed only where they are used: see `is_lazy`.
  bool has_lazy_vectors = false;

 private:
  std::string argument(id n);
  std::string function_name(const node& step);
  std::string at_component(id n, const names& known) const;
  std::string apart(id x, id y, const names& known) const;
  std::string loop_copies() const;
  std::string length(id n, const names& known);
  std::string statement(id n, const names& known);
  std::string read(const node& step, const names& known, const char* component);

  const graph& nodes_;
  names arguments_;
  std::map<std::pair<int, int>, std::string> array_facts_;
  std::set<std::string> defined_;
  index_t cost_ = 0;
};

/// For a plan with matrix products, whose graph `out` writes.
std::string products_source(const typed_call& job, const product_plan& planned, writer& out);
/// As a function knows them whose source `at_j` is a `known_j`.
void add_known_sums(const product_plan& planned, writer::names& known);

/// For a plan with a tree, whose graph `out` writes.
std::string space_source(const typed_call& job, const execution_plan& chosen, writer& out,
                         generated& into);

}  // namespace tilefold::detail::engine
