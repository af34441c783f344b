#include "complex.hpp"

#include <cmath>

namespace tilefold::detail::engine {
namespace {

bool is_zero(const value& part) { return part.at == no_node; }

/// Functions whose two parts are formulas in those of the argument, x and y.
struct complex_rule {
  op code;
  const char *real, *imag;
};
constexpr complex_rule complex_rules[] = {{op::sin, "sin(x) * cosh(y)", "cos(x) * sinh(y)"},
                                          {op::cos, "cos(x) * cosh(y)", "-sin(x) * sinh(y)"},
                                          {op::sinh, "sinh(x) * cos(y)", "cosh(x) * sin(y)"},
                                          {op::cosh, "cosh(x) * cos(y)", "sinh(x) * sin(y)"}};

}  // namespace

template <class F>
complex_value complex_builder::each_part(const complex_value& z, const F& f) {
  return {is_zero(z.real) ? z.real : f(z.real), is_zero(z.imag) ? z.imag : f(z.imag), z.is_complex};
}

complex_value complex_builder::compute(op code, complex_values arguments) {
  if (std::ranges::none_of(arguments, &complex_value::is_complex)) {
    values reals;
    for (const complex_value& one : arguments) reals.push_back(one.real);
    return {apply(code, std::move(reals))};
  }
  const complex_value x = arguments.front();
  const complex_value y = arguments.back();
  const auto of_parts = [&](std::string_view formula) {
    return instantiate(formula, [&](std::string_view name) {
      return name == "x" ? real_part(x) : imaginary_part(x);
    });
  };
  switch (code) {
    case op::add:
      return made_of(plus(x.real, y.real), plus(x.imag, y.imag));
    case op::subtract:
      return made_of(minus(x.real, y.real), minus(x.imag, y.imag));
    case op::multiply:
      return product(x, y);
    case op::divide:
      return quotient(x, y);
    case op::power:
      return power(x, y);
    case op::exp:
      return exponential(x);
    case op::log:
      return logarithm(x);
    case op::sqrt:
      return root(x);
    case op::abs:
      return {magnitude(x)};
    case op::negate:
    case op::sum:
    case op::to_float32:
    case op::to_float64:
      return each_part(x, [&](const value& part) { return apply(code, {part}); });
    case op::dot:
      return compute(op::sum, {product(x, y)});
    case op::norm:
      return {apply(code, {interleaved(components_of(x), true)})};
    case op::dist:
      return compute(op::norm, {compute(op::subtract, {x, y})});
    case op::sqdist:
      return {formula_of("length ** 2", {compute(op::dist, {x, y}).real})};
    case op::where: {
      const value condition = as_real(x, "a condition");
      return made_of(apply(code, {condition, real_part(arguments[1]), real_part(y)}),
                     apply(code, {condition, imaginary_part(arguments[1]), imaginary_part(y)}));
    }
    case op::equal:
    case op::not_equal:
      return {apply(code == op::equal ? op::logical_and : op::logical_or,
                    {apply(code, {real_part(x), real_part(y)}),
                     apply(code, {imaginary_part(x), imaginary_part(y)})})};
    case op::isnan:
      return {of_parts("isnan(x) or isnan(y)")};
    case op::isfinite:
      return {of_parts("isfinite(x) and isfinite(y)")};
    default:
      for (const complex_rule& rule : complex_rules) {
        if (rule.code == code) return made_of(of_parts(rule.real), of_parts(rule.imag));
      }
      fail(quoted(facts_of(code).name) +
           " takes no complex numbers. Give it their real(), imag() or abs()");
  }
}

const value& complex_builder::as_real(const complex_value& z, const std::string& role) const {
  if (z.is_complex) fail(role + " cannot be complex. Take its real(), imag() or abs()");
  return z.real;
}

/// The parts get one real type and one width.
complex_value complex_builder::made_of(value real, value imag) {
  std::array parts{real, imag};
  const std::span present =
      std::span(parts).subspan(is_zero(real) ? 1 : 0, is_zero(real) || is_zero(imag) ? 1 : 2);
  unify(present, true, true);
  const int width = greater(nodes[present.front().at].width, nodes[present.back().at].width);
  for (value& part : present) {
    if (nodes[part.at].width < width) part = pack(values(width, part));
  }
  return {parts[0], parts[1], true};
}

value complex_builder::filled_in(const value& part, const complex_value& whole) {
  if (!is_zero(part)) return part;
  const value& other = whole.either();
  const id zero = nodes.constant(nodes[other.at].type, 0);
  return {.at = width_of(whole) == 0 ? zero : nodes.pack(std::vector(width_of(whole), zero)),
          .is_loose = other.is_loose,
          .is_widened = other.is_widened,
          .most = 0,
          .fault = other.fault};
}

complex_value complex_builder::vector_of(const complex_values& scalars) {
  const auto all = [&](value complex_value::* part) {
    if (std::ranges::all_of(scalars, is_zero, part)) return value{};
    values own;
    for (const complex_value& z : scalars) own.push_back(filled_in(z.*part, z));
    return pack(std::move(own));
  };
  if (std::ranges::none_of(scalars, &complex_value::is_complex)) return {all(&complex_value::real)};
  return made_of(all(&complex_value::real), all(&complex_value::imag));
}

complex_value complex_builder::component_of(const complex_value& vector, const value& place) {
  return each_part(vector, [&](const value& part) { return component(part, place); });
}
complex_value complex_builder::component_of(const complex_value& vector, int place) {
  return component_of(vector, value{nodes.integer(place)});
}
complex_values complex_builder::components_of(const complex_value& vector) {
  complex_values all;
  for (int c = 0; c < greater(width_of(vector), 1); ++c) all.push_back(component_of(vector, c));
  return all;
}

value complex_builder::interleaved(const complex_values& scalars, bool is_complex) {
  const std::size_t count = scalars.size() * (is_complex ? 2 : 1);
  if (count > most_components)
    fail("this has " + std::to_string(count) + " real numbers, but the limit is " +
         std::to_string(most_components));
  values parts;
  for (const complex_value& z : scalars) {
    parts.push_back(real_part(z));
    if (is_complex) parts.push_back(imaginary_part(z));
  }
  return pack(std::move(parts));
}

value complex_builder::plus(const value& x, const value& y) {
  return is_zero(x) ? y : is_zero(y) ? x : apply(op::add, {x, y});
}
value complex_builder::minus(const value& x, const value& y) {
  return is_zero(y) ? x : is_zero(x) ? apply(op::negate, {y}) : apply(op::subtract, {x, y});
}
value complex_builder::times(const value& x, const value& y) {
  return is_zero(x) || is_zero(y) ? value{} : apply(op::multiply, {x, y});
}

complex_value complex_builder::conjugate(const complex_value& z) {
  return {z.real, minus({}, z.imag), z.is_complex};
}

value complex_builder::angle(const complex_value& z) {
  return apply(op::atan2, {imaginary_part(z), real_part(z)});
}

/// A length holds where its square overflows or underflows.
value complex_builder::magnitude(const complex_value& z) {
  if (is_zero(z.real) || is_zero(z.imag)) return apply(op::abs, {z.either()});
  if (width_of(z) == 0) return apply(op::norm, {pack({z.real, z.imag})});
  return apply(op::hypot, {z.real, z.imag});
}

complex_value complex_builder::product(const complex_value& x, const complex_value& y) {
  return made_of(minus(times(x.real, y.real), times(x.imag, y.imag)),
                 plus(times(x.real, y.imag), times(x.imag, y.real)));
}

/// Both sides are scaled by a power of two, so that the square of y stays in range.
complex_value complex_builder::quotient(const complex_value& x, const complex_value& y) {
  if (is_zero(y.real) || is_zero(y.imag)) {
    const complex_value own =
        each_part(x, [&](const value& part) { return apply(op::divide, {part, y.either()}); });
    return is_zero(y.imag) ? made_of(own.real, own.imag) : made_of(own.imag, minus({}, own.real));
  }
  const complex_value scale{formula_of("unit_scale(max(abs(x), abs(y)))", {y.real, y.imag})};
  const complex_value near_one = product(y, scale);
  const value square = formula_of("x * x + y * y", {near_one.real, near_one.imag});
  return each_part(product(product(x, scale), conjugate(near_one)),
                   [&](const value& part) { return apply(op::divide, {part, square}); });
}

/// A literal whole power is a chain of products.
complex_value complex_builder::power(const complex_value& x, const complex_value& y) {
  const bool is_literal = !y.is_complex && nodes[y.real.at].is(op::constant);
  const double n = is_literal ? nodes.value_of(y.real.at) : 0;
  const complex_value one{{nodes.integer(1)}};
  if (n == 0.5) return root(x);
  if (n == 0 || n != std::floor(n) || std::abs(n) > 64) {
    // At 0 the logarithm fails, and only these powers have a value or a first or second derivative.
    const auto is = [&](const complex_value& z, index_t whole) {
      return compute(op::equal, {z, {{nodes.integer(whole)}}});
    };
    complex_value at_zero{{nodes.integer(0)}};
    for (const auto& [whole, own] : {std::pair(2, product(x, x)), {1, x}, {0, one}})
      at_zero = compute(op::where, {is(y, whole), own, at_zero});
    const value is_plain = formula_of("is_zero and y >= 0", {is(x, 0).real, real_part(y)});
    return compute(op::where, {{is_plain}, at_zero, exponential(product(y, logarithm(x)))});
  }
  complex_value base = n < 0 ? quotient(one, x) : x;
  std::optional<complex_value> all;
  for (auto left = static_cast<int>(std::abs(n)); left > 0; left /= 2) {
    if (left % 2 != 0) all = all ? product(*all, base) : base;
    if (left > 1) base = product(base, base);
  }
  return all.value();
}

complex_value complex_builder::exponential(const complex_value& z) {
  if (is_zero(z.imag)) return made_of(apply(op::exp, {z.real}), {});
  const complex_value turn = made_of(apply(op::cos, {z.imag}), apply(op::sin, {z.imag}));
  return is_zero(z.real) ? turn : product({apply(op::exp, {z.real})}, turn);
}

complex_value complex_builder::logarithm(const complex_value& z) {
  return made_of(apply(op::log, {magnitude(z)}), angle(z));
}

/// The larger part comes from a sum that cannot cancel, and the other from it.
complex_value complex_builder::root(const complex_value& z) {
  const value x = real_part(z);
  const value y = imaginary_part(z);
  const value larger = formula_of("sqrt(length / 2 + abs(x) / 2)", {magnitude(z), x});
  return made_of(apply(op::real_root, {x, y, larger}), apply(op::imag_root, {x, y, larger}));
}

}  // namespace tilefold::detail::engine
