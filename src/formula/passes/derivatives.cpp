#include "derivatives.hpp"

#include <bit>
#include <cmath>
#include <tuple>

namespace tilefold::detail::engine {
namespace {

/// Takes the text before the first `separator` off `text`.
std::string_view next_field(std::string_view& text, std::string_view separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(lesser(field.size() + separator.size(), text.size()));
  return field;
}

/// Walks down through sums, differences and conversions.
class exponent_splitter {
 public:
  exponent_splitter(graph& nodes, const std::function<bool(id)>& varies)
      : nodes_(nodes), varies_(varies) {}

  exponent_parts split(id n, bool is_added) {
    const node step = nodes_[n];
    exponent_parts whole{n, {{n, is_added}}};
    if (!is_real(step.type) || !varies_(n)) return whole;
    if (step.is(op::log) && is_added) {
      const id zero = nodes_.constant(step.type, 0);
      return {zero, {}, {{step.operands[0], zero}}};
    }
    constexpr op linear[] = {op::add, op::subtract, op::negate, op::to_float32, op::to_float64};
    if (std::ranges::count(linear, step.code) == 0 || --steps_left_ < 0) return whole;
    exponent_parts all{no_node, {}};
    std::vector<id> rests;
    for (std::size_t k = 0; k < step.operands.size(); ++k) {
      const bool negates = step.is(op::negate) || (step.is(op::subtract) && k == 1);
      const exponent_parts own = split(step.operands[k], is_added != negates);
      rests.push_back(own.rest);
      std::ranges::copy(own.addends, std::back_inserter(all.addends));
      for (const auto& [argument, others] : own.logs) {
        std::vector<id> operands = step.operands;
        operands[k] = others;
        all.logs.push_back({argument, rebuilt(step.code, std::move(operands))});
      }
    }
    if (all.logs.empty()) return whole;
    all.rest = rebuilt(step.code, std::move(rests));
    return all;
  }

 private:
  id rebuilt(op code, std::vector<id> operands) {
    for (const int side : {0, 1}) {
      if (code == op::add && nodes_.is_constant(operands[side], 0)) return operands[1 - side];
    }
    return nodes_.apply(code, std::move(operands));
  }

  graph& nodes_;
  const std::function<bool(id)>& varies_;
  int steps_left_ = 256;  // since shared parts can make a sum exponentially long
};

/// Whether it is a sum of multiples of squares. It looks only so deep, as sums may share their
/// terms.
bool is_quadratic(const graph& nodes, id n, int depth = 10) {
  const node& step = nodes[n];
  const auto is_own = [&](id operand) {
    return depth > 0 && is_quadratic(nodes, operand, depth - 1);
  };
  switch (step.code) {
    case op::sqdist:
      return true;
    case op::multiply:
    case op::dot:
      return step.operands[0] == step.operands[1] || std::ranges::any_of(step.operands, is_own);
    case op::divide:
      return is_own(step.operands[0]);
    case op::add:
    case op::sum:
    case op::variable:
    case op::to_float32:
    case op::to_float64:
      return std::ranges::all_of(step.operands, is_own);
    default:
      return false;
  }
}

}  // namespace

exponent_parts exponent_parts::of(graph& nodes, id exponent,
                                  const std::function<bool(id)>& varies) {
  return exponent_splitter(nodes, varies).split(exponent, true);
}

std::vector<weighted_root> exponent_parts::weights(
    builder& build, const adjoint& slope, const std::function<adjoint(id)>& slope_at) const {
  std::vector<weighted_root> roots;
  const auto constant = [&](id like, double value) {
    return build.nodes.constant(build.nodes[like].type, value);
  };
  for (const auto& [value, is_added] : addends) {
    roots.push_back({value, slope});
    if (!is_added) roots.back().weight.factors.push_back(build.nodes.constant(kind::float32, -1));
  }
  for (const auto& [argument, others] : logs) {
    roots.push_back({argument, slope_at(others)});
    roots.back().weight.factors.push_back(
        build.formula("where(w >= 0, one, undefined)",
                      {argument, constant(argument, 1), constant(argument, NAN)}));
  }
  return roots;
}

std::map<id, id> differentiator::backward(const std::vector<weighted_root>& roots,
                                          const wanted_nodes& is_wanted) {
  std::map<id, adjoints> whole;
  std::map<id, std::map<index_t, adjoints>> picked;  // for single components
  std::vector<id> starts;
  for (const auto& [root, weight] : roots) {
    starts.push_back(root);
    whole[root].push_back(weight);
  }
  const std::vector<id> order = nodes_.needed_by(starts);
  varies_.assign(nodes_.size(), false);
  infinities_.assign(nodes_.size(), 0);
  for (const id n : order) {
    const node step = nodes_[n];
    const bool is_flat = step.is_read() || step.is(op::reduced_cell) ||
                         (step.is_function() && facts_of(step.code).derivatives.empty());
    const bool passes =
        !is_flat && std::ranges::any_of(step.operands, [&](id m) { return varies_[m]; });
    varies_[n] = is_real(step.type) && (passes || is_wanted(n));
    const bool is_log =
        step.is(op::log) || step.is(op::log1p) || step.is(op::log2) || step.is(op::log10);
    if (is_flat || is_log) continue;  // `exp` undoes a log's pole
    for (const id operand : step.operands) infinities_[n] |= infinities_[operand];
    if (step.has(overflows)) infinities_[n] |= by_overflow;
    if (step.has(levels_off) && nodes_[step.operands[step.is(op::divide) ? 1 : 0]].indices() != 0)
      infinities_[n] |= at_pole;
  }

  std::map<id, id> found;
  const receiver give = [&](id operand, adjoint share) {
    whole[operand].push_back(std::move(share));
  };
  for (auto next = order.rbegin(); next != order.rend(); ++next) {
    const id n = *next;
    const node step = nodes_[n];
    if (picked.contains(n)) give(n, packed(picked[n], step.width));
    if (!varies_[n] || !whole.contains(n)) continue;
    const adjoint own = total(whole[n]);
    if (is_wanted(n)) {
      found[n] = spread(value_of(own), step.width);
    } else if (step.is(op::pack)) {
      const id all = product(own);
      for (int c = 0; c < step.width; ++c) {
        const id at = nodes_.integer(c);
        give(
            step.operands[c],
            {{nodes_.component(all, at)},
             own.mask == no_node ? no_node : nodes_.both(no_node, nodes_.component(own.mask, at))});
      }
    } else if (!step.is(op::component)) {
      if (!through_length(n, own, give)) through_function(n, own, give);
    } else if (const id vector = step.operands[0], at = step.operands[1];
               nodes_[at].is(op::constant)) {
      picked[vector][nodes_[at].bits].push_back(own);
    } else {
      give(vector,
           times(own, {{}, build_.formula("each == at", {counting(nodes_[vector].width), at})}));
    }
  }
  return found;
}

/// The tangent is linear in the weights, so it is the adjoint of a factor that stands for them.
/// That leaves one set of rules for both modes.
id differentiator::forward(const std::vector<weighted_root>& roots, int width,
                           const std::function<id(id)>& tangent_of) {
  std::vector<weighted_root> seeded;
  // It is no plain `vec`, whose components would be taken from under it.
  const id seed =
      nodes_.apply(op::abs, {spread(nodes_.number({"1", kind::float32, bits_of(1.0F)}), width)});
  for (const auto& [root, weight] : roots) {
    const adjoint own = width > 0 ? times(weight, {{seed}}) : weight;
    seeded.push_back({root, width > nodes_[root].width ? summed(own, width) : own});
  }
  std::vector<id> terms;
  const auto is_wanted = [&](id n) { return nodes_[n].is_read() && tangent_of(n) != no_node; };
  for (const auto& [read, share] : backward(seeded, is_wanted))
    terms.push_back(build_.formula("dot(share, tangent)", {share, tangent_of(read)}));
  if (terms.empty()) return no_node;
  const id tangent = joined(op::add, terms);
  return width > 0 ? slope_of(tangent, seed) : tangent;
}

void differentiator::through_function(id n, const adjoint& own, const receiver& give) {
  const node step = nodes_[n];
  int width = 0;
  for (const id operand : step.operands) width = greater(width, nodes_[operand].width);
  std::string_view rules = facts_of(step.code).derivatives;
  for (std::size_t k = 0; k < step.operands.size(); ++k) {
    const id operand = step.operands[k];
    const std::string_view rule = next_field(rules, "; ");
    if (!varies_[operand] || rule.empty()) continue;
    adjoint slope = partial(n, rule);
    if (step.is(op::real_root) || step.is(op::imag_root))
      slope.mask = unless_unweighted_at_zero(step.operands[2], own);
    const exponent_parts parts =
        step.is(op::exp)
            ? exponent_parts::of(nodes_, operand, [&](id m) -> bool { return varies_[m]; })
            : exponent_parts{operand};
    // Where the function has levelled off, its 0 must not meet the infinity of what lies below.
    const int absorbs = step.has(vanishes) || (step.is(op::power) && k == 1) ? by_overflow | at_pole
                        : step.has(levels_off) && (!step.is(op::divide) || k == 1) ? by_overflow
                                                                                   : 0;
    if ((infinities_[operand] & absorbs) != 0) {
      // A huge adjoint may undo a tiny slope, as in log(1 / (1 + exp(x))).
      const id is_level = build_.formula("is_huge(x) and is_tiny(slope) and not is_normal(both)",
                                         {parts.rest, product(slope), product(times(own, slope))});
      slope.mask = nodes_.both(slope.mask, nodes_.apply(op::logical_not, {is_level}));
    }
    const bool is_steep = (step.is(op::sqrt) && nodes_[operand].least != sign::positive) ||
                          step.is(op::asin) || step.is(op::acos) || step.is(op::acosh);
    const auto slope_at = [&](id others) {
      return times(own, {{nodes_.apply(op::exp, {others})}});
    };
    for (const auto& [part, share] : parts.weights(
             build_, is_steep && takes_limits_ ? at_steep_root(n, own, slope) : times(own, slope),
             slope_at))
      give(part, width > nodes_[part].width ? summed(share, width) : share);
  }
}

/// False for a node that is no length.
bool differentiator::through_length(id n, const adjoint& own, const receiver& give) {
  const node step = nodes_[n];
  const auto give_fitted = [&](id operand, const adjoint& share, int width) {
    give(operand, width > nodes_[operand].width ? summed(share, width) : share);
  };
  if (step.is(op::hypot) || (step.is(op::abs) && keeps_curvature_)) {
    for (const id side : step.operands) {
      if (varies_[side]) give_fitted(side, along(n, own, side), step.width);
    }
    return true;
  }
  if (!step.is(op::distance)) return false;
  const id difference = nodes_.apply(op::subtract, step.operands);
  const adjoint share = along(n, own, difference);
  give_fitted(step.operands[0], share, nodes_[difference].width);
  give_fitted(step.operands[1], times(share, {{nodes_.constant(step.type, -1)}}),
              nodes_[difference].width);
  return true;
}

/// The gradient of f(r) is f'(r) / r times the difference, and so 0 at r = 0. The limit of that
/// factor is f''(0), which only a second derivative sees.
adjoint differentiator::along(id n, const adjoint& own, id difference) {
  if (nodes_[n].is(op::distance) && !keeps_curvature_) {  // then one scalar takes the mask
    const id inverse = build_.formula("1 / r", {n});
    const id scale =
        masked(product(times(own, {{inverse}})), nodes_.apply(op::is_bounded, {inverse}));
    return {{scale, difference}, own.mask};
  }
  const id is_zero = nodes_.apply(op::is_tiny, {n});
  const id is_apart = nodes_.apply(op::logical_not, {is_zero});
  adjoints shares{times(own, nodes_[n].is(op::abs)
                                 ? adjoint{{nodes_.apply(op::sign, {difference})}}
                                 : adjoint{{build_.formula("1 / r", {n}), difference}, is_apart})};
  if (const id curvature = keeps_curvature_ ? slope_of(product(own), n) : no_node;
      curvature != no_node) {
    const id has_limit = build_.formula("is_zero and abs(curvature) < inf", {is_zero, curvature});
    shares.push_back({{curvature, difference}, nodes_.both(own.mask, has_limit)});
  }
  return total(shares);
}

/// Where sqrt, asin, acos or acosh rises vertically and its adjoint is 0, l'Hôpital's rule has
/// their product. The root of a sum of squares is a length, whose slope at 0 is taken to be 0.
adjoint differentiator::at_steep_root(id n, const adjoint& own, const adjoint& slope) {
  const id outer = product(own);
  const id is_undefined =
      nodes_[n].is(op::sqrt) && is_quadratic(nodes_, nodes_[n].operands[0])
          ? nodes_.apply(op::is_tiny, {n})
          : build_.formula("is_tiny(outer) and is_huge(slope)", {outer, product(slope)});
  adjoints shares{times(times(own, slope), {{}, nodes_.apply(op::logical_not, {is_undefined})})};
  // With limits inside the limit, each nested root would multiply the size of the graph.
  if (const id curvature = slope_of(outer, n, false); curvature != no_node) {
    const id scale = nodes_[n].is(op::sqrt)    ? nodes_.constant(nodes_[n].type, 0.5)
                     : nodes_[n].is(op::acosh) ? nodes_[n].operands[0]
                                               : nodes_.apply(op::negate, {nodes_[n].operands[0]});
    shares.push_back({{curvature, scale}, nodes_.both(own.mask, is_undefined)});
  }
  return total(shares);
}

/// A complex root takes no limit at 0, where its slope is NaN. But a weight of 0 that does not
/// depend on the root outweighs it.
id differentiator::unless_unweighted_at_zero(id size, const adjoint& own) {
  adjoint weight;
  std::ranges::copy_if(own.factors, std::back_inserter(weight.factors), [&](id factor) {
    return !std::ranges::binary_search(nodes_.needed_by(factor), size);
  });
  if (weight.factors.empty()) return no_node;
  return build_.formula("not (is_tiny(size) and is_tiny(weight))", {size, product(weight)});
}

/// The derivative of a term's sum by one node, or `no_node` for 0.
id differentiator::slope_of(id term, id by, bool takes_limits) {
  differentiator inner(build_, false);
  inner.takes_limits_ = takes_limits;
  const std::map<id, id> found = inner.backward({{term, {}}}, [&](id n) { return n == by; });
  return found.empty() ? no_node : found.begin()->second;
}

adjoint differentiator::partial(id n, std::string_view rule) {
  const node step = nodes_[n];
  const auto named = [&](std::string_view name) {
    if (name == "one") return value{nodes_.constant(step.type, 1)};
    if (name == "f") return value{n};
    return value{step.operands[name[0] - 'x']};
  };
  adjoint slope;
  for (std::string_view factors = next_field(rule, " if "); !factors.empty();) {
    const id factor =
        nodes_.cast(build_.instantiate(next_field(factors, " * "), named).at, step.type);
    if (!nodes_.is_constant(factor, 1)) slope.factors.push_back(factor);
  }
  if (!rule.empty())
    slope.mask =
        nodes_.both(no_node, nodes_.cast(build_.instantiate(rule, named).at, kind::boolean));
  return slope;
}

adjoint differentiator::times(adjoint own, const adjoint& more) {
  constexpr std::size_t most_factors =
      12;  // or a chain of products would be multiplied out for each link
  if (own.factors.size() > most_factors) own.factors = grouped(own.factors);
  own.factors.insert(own.factors.end(), more.factors.begin(), more.factors.end());
  own.mask = nodes_.both(own.mask, more.mask);
  return own;
}

/// The products of the factors along i, along j and along both, with scalars first.
std::vector<id> differentiator::grouped(std::vector<id> factors) {
  const auto group_of = [&](id n) {
    const int axes = nodes_[n].depends & ~(on_b | on_memory);
    return (axes & ~on_i) == 0 ? 0 : axes == on_j ? 1 : nodes_[n].width == 0 ? 2 : 3;
  };
  std::ranges::sort(factors, {}, [&](id n) {
    return std::tuple(group_of(n), nodes_[n].width, nodes_[n].depends != 0,
                      std::popcount(unsigned{0} + nodes_[n].indices()), n);
  });
  std::vector<id> products;
  for (auto first = factors.begin(); first != factors.end();) {
    const auto end =
        std::find_if(first, factors.end(), [&](id n) { return group_of(n) != group_of(*first); });
    products.push_back(joined(op::multiply, {std::exchange(first, end), end}));
  }
  std::ranges::sort(products, {},
                    [&](id n) { return std::pair(nodes_[n].width > 0, group_of(n)); });
  return products;
}

adjoint differentiator::total(const adjoints& shares) {
  if (shares.size() == 1) return shares[0];
  const bool share_mask =
      std::ranges::count(shares, shares[0].mask, &adjoint::mask) == std::ssize(shares);
  std::vector<id> terms;
  id mask = no_node;
  for (const adjoint& share : shares) {
    terms.push_back(share_mask ? product(share) : value_of(share));
    mask = nodes_.either(mask, share.mask);
  }
  if (mask == no_node) mask = nodes_.constant(kind::boolean, 0);  // as none is ever true
  return {{joined(op::add, terms)},
          std::ranges::count(shares, no_node, &adjoint::mask) > 0 ? no_node : mask};
}

/// The other components are masked, so their NaN stays out.
adjoint differentiator::packed(const std::map<index_t, adjoints>& components, int width) {
  values terms;
  std::vector<id> masks;
  for (int c = 0; c < width; ++c) {
    const adjoint own = components.contains(c)
                            ? total(components.at(c))
                            : adjoint{{nodes_.integer(0)}, nodes_.constant(kind::boolean, 0)};
    terms.push_back({product(own)});
    masks.push_back(own.mask == no_node ? nodes_.constant(kind::boolean, 1) : own.mask);
  }
  const bool are_all =
      std::ranges::all_of(masks, [&](id mask) { return nodes_.is_constant(mask, 1); });
  return {{build_.pack(std::move(terms)).at}, are_all ? no_node : nodes_.pack(std::move(masks))};
}

adjoint differentiator::summed(const adjoint& weight, int width) {
  if (weight.mask != no_node && nodes_[weight.mask].width > 0)
    return {{build_.formula("sum(each)", {value_of(weight)})},
            build_.formula("sum(each) != 0", {weight.mask})};
  adjoint scalars{{}, weight.mask};
  std::vector<id> vectors;
  for (const id factor : weight.factors)
    (nodes_[factor].width > 0 ? vectors : scalars.factors).push_back(factor);
  scalars.factors.push_back(vectors.empty()
                                ? nodes_.constant(kind::float32, width)
                                : build_.formula("sum(each)", {joined(op::multiply, vectors)}));
  return scalars;
}

id differentiator::masked(id term, id mask) {
  return mask == no_node ? term : build_.formula("where(mask, term, 0)", {mask, term});
}

/// An empty product is 1, in the type that widens to any other.
id differentiator::joined(op code, const std::vector<id>& terms) {
  id all = terms.empty() ? nodes_.constant(kind::float32, 1) : terms[0];
  for (std::size_t k = 1; k < terms.size(); ++k) all = build_.apply(code, {{all}, {terms[k]}}).at;
  return all;
}

id differentiator::spread(id term, int width) {
  return nodes_[term].width == width ? term : nodes_.pack(std::vector(width, term));
}

id differentiator::counting(int width) {
  std::vector<id> places(width);
  for (int c = 0; c < width; ++c) places[c] = nodes_.integer(c);
  return nodes_.pack(std::move(places));
}

}  // namespace tilefold::detail::engine
