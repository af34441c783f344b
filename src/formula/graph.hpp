// A formula as typed operations. Equal ones are one node, and each knows the indices that it
// depends on, which say in what loop it is computed.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "arrays.hpp"
#include "functions.hpp"

namespace tilefold::detail::engine {

/// A node's place in its graph. Operands come before their uses.
using id = int;
inline constexpr id no_node = -1;
/// The first three nodes are the indices.
inline constexpr id index_i = 0, index_j = 1, index_k = 2;

enum dependence : unsigned char { on_i = 1, on_j = 2, on_k = 4, on_memory = 8 };
constexpr int on_index(id index) { return 1 << index; }

inline constexpr int most_components = 4096;

enum class operation : unsigned char {
  index,
  constant,   // `bits`
  number,     // `numbers[source]`, from the data
  element,    // of `arrays[source]`, at operands that are different indices
  look_up,    // the same at any integers, and 0 outside the array
  apply,      // `f`
  pack,       // scalars into a vector
  component,  // of a vector at an integer, and 0 outside it
};

struct node {
  operation does;
  kind type;
  int width = 0;  // a vector's components; 0 for a scalar
  std::vector<id> operands = {};
  const function* f = nullptr;
  int source = 0;
  index_t bits = 0;  // see `bits_of`
  int depends = 0;

  int components() const { return greater(width, 1); }
  int indices() const { return depends & ~on_memory; }
  bool calls(std::string_view name) const { return f != nullptr && f->name == name; }
  auto operator<=>(const node&) const = default;
};

/// The nodes that one loop computes, in order, and those that it is given.
struct part {
  std::vector<id> computed, given;
};

class graph {
 public:
  struct named_number {
    std::string name;
    index_t bits;
  };
  std::vector<named_array> arrays;
  std::vector<std::string> array_names;  // as the data has them
  std::vector<named_number> numbers;

  graph();
  const node& operator[](id n) const { return nodes_[n]; }
  id size() const { return static_cast<id>(nodes_.size()); }

  /// The node that equals `made`, with constants folded. It moves the others in memory.
  id add(node made);
  id constant(kind type, double value);
  id integer(index_t value);
  /// The operands already have the types that `f` takes, and widths that agree.
  id apply(const function& f, std::vector<id> operands);
  id apply(std::string_view name, std::vector<id> operands);
  id cast(id value, kind to);

  double value_of(id constant) const;
  /// Of an element, in scalars: 0 along an index that it does not have.
  index_t stride_of(id element, id index) const;
  index_t component_stride_of(id element_or_look_up) const;
  /// Roughly, in instructions.
  index_t cost_of(std::span<const id> computed) const;

  /// What `roots` need, stopping at each node that `is_given`, and at each that `is_whole`, which
  /// is computed without its operands. A root may be `no_node`.
  template <class IsGiven, class IsWhole>
  part split(std::span<const id> roots, const IsGiven& is_given, const IsWhole& is_whole) const {
    std::vector<char> needed(nodes_.size());
    for (const id root : roots) {
      if (root != no_node) needed[root] = 1;
    }
    part found;
    for (id n = size(); n-- > 0;) {
      if (needed[n] == 0) continue;
      const bool given = is_given(n);
      (given ? found.given : found.computed).push_back(n);
      if (given || is_whole(n)) continue;
      for (const id operand : nodes_[n].operands) needed[operand] = 1;
    }
    std::ranges::reverse(found.computed);
    std::ranges::reverse(found.given);
    return found;
  }
  template <class IsGiven>
  part split(std::span<const id> roots, const IsGiven& is_given) const {
    return split(roots, is_given, [](id) { return false; });
  }
  std::vector<id> needed_by(std::span<const id> roots) const {
    return split(roots, [](id) { return false; }).computed;
  }

 private:
  index_t folded(const node& made) const;

  std::vector<node> nodes_;
  std::map<node, id> known_;
};

/// A lane's value as a node holds it.
template <class T>
index_t bits_of(T value) {
  return static_cast<index_t>(bit_cast<unsigned_like<T>>(value));
}
inline index_t bits_of_number(const formula::datum& number) {
  const auto* const real = std::get_if<double>(&number.value);
  return real != nullptr ? bits_of(*real) : std::get<index_t>(number.value);
}
template <class T>
T from_bits(index_t bits) {
  return bit_cast<T>(static_cast<unsigned_like<T>>(bits));
}

}  // namespace tilefold::detail::engine
