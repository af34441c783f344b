// Finds the parts of a lowered graph that are matrix products, or have the shape of one.
#pragma once

#include <optional>

#include "../ir/graph.hpp"

namespace tilefold::detail::engine {

/// The fewest components of a *long* vector.
inline constexpr int long_width = 8;
/// Up to here, a GPU's visit to all pairs keeps a vector in registers.
inline constexpr int most_held_width = 64;

/// A sum over the components of long vectors of reals, some of i alone and some of j alone.
struct contraction {
  enum class form : unsigned char {
    dot,                // dot(x, y)
    squares,            // sqdist(x, y)
    magnitudes,         // sum(abs(x - y))
    dot_of_difference,  // dot(x - y, z), where z is of either index
    scaled_squares,     // sum(((x - y) * z)**2), where z is of either index or none, and may be a
                        // scalar
    divided_squares,    // the same with / z
    weighted_squares,   // sum((x - y)**2 * z)
    other,              // of any function of those vectors' components
  };
  id at;
  form shape;
  int width;
  /// x, y and z. For another form, each value of one index or none that a component is made from.
  std::vector<id> operands;

  /// The operands that come from one side. That of i also gives what depends on no index, but for
  /// plain numbers.
  std::vector<id> parts_of(const graph& nodes, id index) const;
};

std::vector<contraction> contractions_in(const graph& nodes, std::span<const id> roots);

/// A term that is a number for each pair, times a long vector of j or its difference from one of i.
/// Its sum over j is a matrix product too.
struct weighted_vectors {
  id factor = no_node;  // none in a softmax, whose weights take its place
  id of_j = no_node;
  id of_i = no_node;
  bool negates = false;  // whether `of_j` is subtracted, and not `of_i`
};

std::optional<weighted_vectors> as_weighted_vectors(const graph& nodes, id term, bool is_softmax);

/// For a sum in a canonical graph: the term in that form, if it is a product of such factors in
/// any order, and else the term itself. `where` may be `no_node`.
id regrouped_as_weighted(graph& nodes, id term, id where);

/// What is computed for each pair once the contractions are known, and what that is given.
subgraph around(const graph& nodes, std::span<const id> roots, std::span<const contraction> known);

}  // namespace tilefold::detail::engine
