// What the engine can do because it sees the whole formula.
#include <cfloat>
#include <cmath>

#include "request.hpp"

namespace tilefold::detail::engine {
namespace {

class rewriter {
 public:
  /// `sharp` are the roots that are compared or binned.
  rewriter(const graph& old, std::span<const id> roots, std::span<const id> sharp, bool i_as_j)
      : old_(old), moved_{i_as_j ? index_j : index_i, index_j, index_k}, sharp_(old.size()) {
    moved_.resize(old.size());
    const std::vector<id> needed = old.needed_by(roots);
    std::vector<id> compared(sharp.begin(), sharp.end());
    for (const id n : needed) {
      if (old[n].f != nullptr && old[n].f->has(jumps)) compared.push_back(n);
    }
    for (const id n : old.needed_by(compared)) sharp_[n] = true;
    for (const id n : needed) {
      if (n > index_k) moved_[n] = rewritten(n);
    }
  }

  id moved(id n) const { return n == no_node ? n : moved_[n]; }
  graph made;

 private:
  id rewritten(id n) {
    node copy = old_[n];
    for (id& operand : copy.operands) operand = moved_[operand];
    const std::vector<id>& on = copy.operands;
    // What the host computes once may as well be correctly rounded.
    exact_ = sharp_[n] || copy.depends == 0;
    if (copy.calls("**") && made[on[1]].does == operation::constant) {
      if (const id product = power(on[0], made.value_of(on[1])); product != no_node) return product;
    }
    if (copy.calls("*")) return times(on[0], on[1]);
    if (copy.calls("/")) return over(on[0], on[1]);
    if (copy.calls("sqrt")) return root(on[0]);
    if (copy.calls("exp") && copy.type == kind::float32 && !exact_)
      return exponential(old_[n].operands[0]);
    return made.add(std::move(copy));
  }

  id times(id x, id y) {
    return made.apply(exact_ && is_real(made[x].type) ? "(unfused *)" : "*", {x, y});
  }
  id root(id x) { return made.apply(exact_ ? "sqrt" : "(quick sqrt)", {x}); }
  id over(id x, id y) {
    if (made[y].does == operation::constant) {
      int exponent = 0;
      const double divisor = made.value_of(y);
      if (std::abs(std::frexp(divisor, &exponent)) == 0.5 && std::abs(exponent) < 100) {
        return times(x, made.constant(made[y].type, 1 / divisor));
      }
    }
    if (exact_) return made.apply("/", {x, y});
    if (!made[y].calls("(quick sqrt)")) return made.apply("(quick /)", {x, y});
    const id inverse = made.apply("rsqrt", made[y].operands);
    return made[x].does == operation::constant && made.value_of(x) == 1 ? inverse
                                                                        : times(x, inverse);
  }

  /// By multiplying, where that stays within 4 ulp; else no node.
  id power(id base, double exponent) {
    const kind type = made[base].type;
    if (exponent == 0.5) return root(base);
    const bool short_chain = !is_real(type) || (exponent >= -2 && exponent <= 4);
    if (exponent != std::floor(exponent) || exponent == 0 || std::abs(exponent) > 64 ||
        (type == kind::float64 && !short_chain) || (type == kind::int64 && exponent < 0)) {
      return no_node;
    }
    const kind wide = short_chain ? type : kind::float64;
    id product = no_node;
    id square = made.cast(base, wide);
    for (auto left = static_cast<int>(std::abs(exponent)); left > 0; left /= 2) {
      if (left % 2 != 0) product = product == no_node ? square : times(product, square);
      if (left > 1) square = times(square, square);
    }
    return made.cast(exponent < 0 ? made.apply("/", {made.constant(wide, 1), product}) : product,
                     type);
  }

  /// exp(a * x) is 2 ** (a * log2(e) * x), with one multiply in the loop. Only factors outside a
  /// sum or difference move, so coordinates are subtracted as given.
  id exponential(id argument) {
    double literal = scalar::log2_of_e;
    id factor = no_node;  // in float64
    for (bool peels = true; peels;) {
      const node& step = old_[argument];
      peels = step.calls("(negative)");
      if (peels) {
        literal = -literal;
        argument = step.operands[0];
      }
      const bool divides = step.calls("/");
      for (int side = divides ? 1 : 0; (divides || step.calls("*")) && side < 2 && !peels; ++side) {
        const id scale = step.operands[side];
        if (old_[scale].indices() != 0 || old_[scale].width > 0) continue;
        const double value = old_[scale].does == operation::constant ? old_.value_of(scale) : 0;
        const double next = divides ? literal / value : literal * value;
        if (std::abs(next) > 0x1p-20 && std::abs(next) < 0x1p20) {
          literal = next;
        } else if (factor == no_node) {  // two could overflow together, but not one after the other
          factor = made.cast(moved_[scale], kind::float64);
          if (divides) factor = made.apply("/", {made.constant(kind::float64, 1), factor});
        } else {
          continue;
        }
        peels = true;
        argument = step.operands[1 - side];
      }
    }
    id scale = made.constant(kind::float64, literal);
    if (factor != no_node) scale = kept_finite(made.apply("*", {factor, scale}));
    return made.apply("(scaled exp2)", {made.cast(scale, kind::float32), moved_[argument]});
  }

  /// So that a finite float64 narrows to a finite float32, whose product with 0 is no NaN.
  id kept_finite(id x) {
    const auto real = [&](double value) { return made.constant(kind::float64, value); };
    const id is_finite = made.apply("<", {made.apply("abs", {x}), real(highest<double>())});
    return made.apply("where",
                      {is_finite, made.apply("clip", {x, real(-FLT_MAX), real(FLT_MAX)}), x});
  }

  const graph& old_;
  std::vector<id> moved_;
  std::vector<bool> sharp_;
  bool exact_ = false;  // of the node in hand
};

int order_implied_by(const graph& nodes, id where) {
  const auto is_other = [&](id n) { return !nodes[n].calls("and"); };
  for (const id n : nodes.split({&where, 1}, is_other).given) {
    const int rises = nodes[n].calls("<") || nodes[n].calls("<=")   ? 1
                      : nodes[n].calls(">") || nodes[n].calls(">=") ? -1
                                                                    : 0;
    if (rises != 0 && nodes[n].operands == std::vector{index_i, index_j}) return rises;
    if (rises != 0 && nodes[n].operands == std::vector{index_j, index_i}) return -rises;
  }
  return 0;
}

}  // namespace

void rewrite(request& job, bool i_as_j, bool ranks) {
  rewriter better(job.nodes, job.roots(),
                  std::array{job.where, job.key, ranks ? job.term : no_node}, i_as_j);
  for (id* root : {&job.term, &job.where, &job.decay, &job.key, &job.score})
    *root = better.moved(*root);
  better.made.arrays = std::move(job.nodes.arrays);
  better.made.array_names = std::move(job.nodes.array_names);
  better.made.numbers = std::move(job.nodes.numbers);
  job.nodes = std::move(better.made);
  job.order = job.offsets ? 0 : order_implied_by(job.nodes, job.where);
}

}  // namespace tilefold::detail::engine
