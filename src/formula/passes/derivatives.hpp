// Differentiates a canonical graph, by the derivatives in the table of operators.
//
// A row has a derivative for each argument, with semicolons between. Each is a formula in the
// arguments x, y and z, the result f, and `one` in f's type. It is a
// list of factors with " * " between, and then any condition under which it is not 0, after " if ".
// An empty one is 0.
#pragma once

#include "../language/builder.hpp"

namespace tilefold::detail::engine {

/// A product, or 0 where the mask is false, whatever NaN the factors then hold. The factors stay
/// apart so that those of i alone and of j alone can be hoisted. For a vector, scalar factors and a
/// scalar mask stand for every component.
struct adjoint {
  std::vector<id> factors = {};
  id mask = no_node;
};

/// A root of the graph, and what its derivative is multiplied by.
struct weighted_root {
  id root;
  adjoint weight;
};

/// An exponent, with the logarithms that it adds taken apart. exp(s + log(w)) has the slope exp(s)
/// by w, for which the chain rule gives 0 / 0 where w is 0.
struct exponent_parts {
  struct addend {
    id value;
    bool is_added;
  };
  struct logarithm {
    id argument;
    id others;  // the exponent without it
  };
  id rest;                                       // the exponent without any of them
  std::vector<addend> addends = {{rest, true}};  // of the rest
  std::vector<logarithm> logs = {};

  /// Only the logarithms that `vary` are taken out.
  static exponent_parts of(graph& nodes, id exponent, const std::function<bool(id)>& varies);
  /// The weights of the parts. `slope` is a multiple of the exponential, and `slope_at(others)` the
  /// same multiple of exp(others).
  std::vector<weighted_root> weights(builder& build, const adjoint& slope,
                                     const std::function<adjoint(id)>& slope_at) const;
};

class differentiator {
 public:
  using wanted_nodes = std::function<bool(id)>;

  /// With `keeps_curvature`, what it gives can be differentiated again at a distance of 0.
  differentiator(builder& into, bool keeps_curvature)
      : build_(into), nodes_(into.nodes), keeps_curvature_(keeps_curvature) {}

  /// Reverse mode: the adjoint of each wanted node that the roots depend on, with that node's
  /// width.
  std::map<id, id> backward(const std::vector<weighted_root>& roots, const wanted_nodes& is_wanted);
  /// Forward mode: the weighted sum of the roots' tangents, with `width` components, or `no_node`
  /// for 0. `tangent_of` gives that of a read, or `no_node`.
  id forward(const std::vector<weighted_root>& roots, int width,
             const std::function<id(id)>& tangent_of);

  /// For a scalar, where `weight` has this width.
  adjoint summed(const adjoint& weight, int width);
  id masked(id term, id mask);
  id product(const adjoint& own) { return joined(op::multiply, grouped(own.factors)); }

 private:
  using adjoints = std::vector<adjoint>;
  using receiver = std::function<void(id operand, adjoint share)>;

  void through_function(id n, const adjoint& own, const receiver& give);
  bool through_length(id n, const adjoint& own, const receiver& give);
  adjoint along(id n, const adjoint& own, id difference);
  adjoint partial(id n, std::string_view rule);
  adjoint at_steep_root(id n, const adjoint& own, const adjoint& slope);
  id unless_unweighted_at_zero(id size, const adjoint& own);
  id slope_of(id term, id by, bool takes_limits = true);

  adjoint times(adjoint own, const adjoint& more);
  adjoint total(const adjoints& shares);
  adjoint packed(const std::map<index_t, adjoints>& components, int width);
  std::vector<id> grouped(std::vector<id> factors);
  id value_of(const adjoint& own) { return masked(product(own), own.mask); }
  id joined(op code, const std::vector<id>& terms);
  id spread(id term, int width);
  id counting(int width);

  builder& build_;
  graph& nodes_;
  bool keeps_curvature_;
  bool takes_limits_ = true;  // at steep roots
  /// How each node may become infinite, though the data is finite.
  enum infinity : unsigned char { by_overflow = 1, at_pole = 2 };
  std::vector<unsigned char> infinities_;
  std::vector<bool> varies_;
};

}  // namespace tilefold::detail::engine
