// A formula as typed operations. Equal ones are one node, and each knows the indices that it
// depends on, which say in what loop it is computed.
#pragma once

#include <algorithm>
#include <map>
#include <span>
#include <vector>

#include "arrays.hpp"
#include "operators.hpp"

namespace tilefold::detail::engine {

/// A node's place in its graph. Operands come before their uses.
using id = int;
inline constexpr id no_node = -1;
/// The first three nodes are the indices.
inline constexpr id index_i = 0, index_j = 1, index_k = 2;

/// Two more indices, which are nodes only where a graph needs them. Only derivatives have t.
inline constexpr int source_of_t = 3, source_of_b = 4;

/// The first of three that stand for the components of k, until a mesh is lowered.
inline constexpr int source_of_cell = 5;

enum dependence : unsigned char {
  on_i = 1,
  on_j = 2,
  on_k = 4,
  on_t = 8,
  on_b = 16,
  on_memory = 32
};
constexpr int on_index(id index) { return 1 << index; }

/// What is known of a value's sign, if it is no NaN. A positive one may still underflow to 0.
enum class sign : unsigned char { unknown, not_negative, positive };

/// The `bits` of an `op::fault`. Its second operand is the value that the message shows.
enum class fault_kind : unsigned char { subscript, negative_power, overflow };

inline constexpr int most_components = 4096;

struct node {
  op code;
  kind type;
  int width = 0;  // a vector's components; 0 for a scalar
  std::vector<id> operands = {};
  int source = 0;    // its place among the arrays, the numbers or the messages
  index_t bits = 0;  // of a constant
  sign least = sign::unknown;
  int depends = 0;

  bool is(op wanted) const { return code == wanted; }
  bool has(trait wanted) const { return facts_of(code).has(wanted); }
  bool is_read() const { return is(op::element) || is(op::look_up); }
  bool is_product() const { return is(op::multiply) || is(op::multiply_unfused); }
  /// Whether a row of the table computes it.
  bool is_function() const { return facts_of(code).arity > 0; }
  int components() const { return greater(width, 1); }
  int indices() const { return depends & (on_i | on_j | on_k); }
  auto operator<=>(const node&) const = default;
};

/// Whether a read at these subscripts is an element.
inline bool are_indices(const std::vector<id>& at) {
  return at.size() <= 1 ? at.empty() || at[0] <= index_k
                        : std::ranges::is_permutation(at, std::array{index_i, index_j});
}

/// The nodes that one loop computes, in order, and those that it is given.
struct subgraph {
  std::vector<id> computed, given;
};

/// A scalar that is no part of the generated code, so that another value compiles nothing.
struct named_number {
  std::string name;
  kind type;
  index_t bits;
  int argument = -1;  // its place among a call's numbers, if it is one of those

  sign least() const;
  /// Whether it is an integer with more digits than float32 has.
  bool is_long() const { return type == kind::int64 && (bits > 1 << 24 || bits < -(1 << 24)); }
};

/// The most nodes that formulas may become, which no 64 KiB of plain scalars reach.
inline constexpr id most_operations = 1 << 17;

/// Thrown where a graph would pass its `most_nodes`.
struct graph_is_full : std::length_error {
  graph_is_full() : length_error("a graph is full") {}
};

class graph {
 public:
  id most_nodes = highest<id>();
  std::vector<named_array> arrays;
  std::vector<named_number> numbers;
  /// Of the faults. Each has {} where the value goes.
  std::vector<std::string> messages;
  /// The value of the index b, on the CPU.
  index_t first_batch = 0;

  graph();
  const node& operator[](id n) const { return nodes_[n]; }
  id size() const { return static_cast<id>(nodes_.size()); }

  /// The node that equals `made`, with constants folded. It moves the others in memory.
  id add(node made);
  id constant(kind type, double value);
  id integer(index_t value);
  /// Takes the addresses and numbers that the graph which this one was copied from has by now.
  void follow(const graph& original);
  /// Its place among `arrays`, to which it is added if it is new.
  int source_of(const named_array& items);
  /// A new number.
  id number(named_number given);
  /// The operands already have the types that the operator takes, and widths that agree.
  id apply(op code, std::vector<id> operands);
  id cast(id value, kind to);
  id pack(std::vector<id> scalars);
  id component(id vector, id place);
  /// So many components from `first` on, or for a width of 0 that one scalar.
  id slice(id vector, int first, int width);
  id index(int source) { return add({.code = op::index, .type = kind::int64, .source = source}); }
  /// `and` and `or`, of which either side may be `no_node`: no condition at all.
  id both(id one, id other) { return joined(op::logical_and, one, other); }
  id either(id one, id other) { return joined(op::logical_or, one, other); }

  double value_of(id constant) const {
    return as_double(nodes_[constant].type, nodes_[constant].bits);
  }
  bool is_constant(id n, double value) const {
    return nodes_[n].is(op::constant) && value_of(n) == value;
  }
  /// The bits of each component of a node that depends on nothing but numbers.
  std::vector<index_t> evaluate(id root) const;
  /// Of an element, in scalars: 0 along an index that it does not have.
  index_t stride_of(id element, id index) const;
  index_t component_stride_of(id read) const;
  /// Roughly, in instructions.
  index_t cost_of(std::span<const id> computed) const;

  /// What `roots` need, stopping at each node that `is_given`, and at each that `is_whole`, which
  /// is computed without its operands. A root may be `no_node`.
  template <class IsGiven, class IsWhole>
  subgraph split(std::span<const id> roots, const IsGiven& is_given,
                 const IsWhole& is_whole) const {
    std::vector<char> needed(nodes_.size());
    for (const id root : roots) {
      if (root != no_node) needed[root] = 1;
    }
    subgraph found;
    found.computed.reserve(lesser(size(), 32));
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
  subgraph split(std::span<const id> roots, const IsGiven& is_given) const {
    return split(roots, is_given, [](id) { return false; });
  }
  std::vector<id> needed_by(std::span<const id> roots) const {
    return split(roots, [](id) { return false; }).computed;
  }
  std::vector<id> needed_by(id root) const { return needed_by({&root, 1}); }

 private:
  id joined(op code, id one, id other);
  sign sign_of(const node& made) const;

  std::vector<node> nodes_;
  std::map<node, id> known_;
  index_t requests_ = 0;  // for nodes, new or not, which take time too
};

/// The function of lattice.hpp, on the bits of each component.
std::vector<index_t> reduced_cell(kind type, std::span<const index_t> cell);

/// The frame of every pass. It returns a new graph with what `roots` need, and moves them there.
/// `rule(made, copy, n)` gives the node of `made` that stands for node n. `copy` is node n, with
/// its operands already moved. The new graph may have other `arrays`.
template <class Rule>
graph rewritten(const graph& old, std::span<id> roots, Rule rule,
                std::optional<std::vector<named_array>> arrays = {}) {
  graph made;
  made.arrays = std::move(arrays).value_or(old.arrays);
  made.numbers = old.numbers;
  made.messages = old.messages;
  std::vector<id> moved(old.size());
  for (const id n : old.needed_by(roots)) {
    node copy = old[n];
    for (id& operand : copy.operands) operand = moved[operand];
    moved[n] = rule(made, std::move(copy), n);
  }
  for (id& root : roots) root = root == no_node ? root : moved[root];
  return made;
}

}  // namespace tilefold::detail::engine
