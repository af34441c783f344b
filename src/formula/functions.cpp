// The table of functions and operators. A row's expression is compiled into the interpreter's
// steps, and its text goes into the generated source. Gradients come from its derivatives. So a new
// function needs only a row.
#include "functions.hpp"

#include <algorithm>

#include "cpu/steps.hpp"

namespace tilefold::detail::engine {
namespace {

// NOLINTBEGIN(bugprone-macro-parentheses)
#define ROW(name, arity, arguments, traits, cost, derivatives, ...)                              \
  compiled<arity, takes::arguments, traits>(name, cost, #__VA_ARGS__, derivatives,               \
                                            []([[maybe_unused]] auto x, [[maybe_unused]] auto y, \
                                               [[maybe_unused]] auto z) { return __VA_ARGS__; })
#define SMOOTH(name, cost, derivative) \
  ROW(#name, 1, reals, smooth, cost, derivative, scalar::name(x))
#define ANGLE(name, derivative)                                \
  with_near<scalar::near_##name>(SMOOTH(name, 15, derivative), \
                                 [](float x, float, float) { return scalar::name(x); })
#define FORMULA(name, arity, formula) \
  function { name, arity, takes::reals, smooth, 0, formula }
// NOLINTEND(bugprone-macro-parentheses)

// `/`, `*` and `sqrt` are correctly rounded here. rewrite.cpp chooses among their forms.
constexpr function table[] = {
    ROW("+", 2, numbers, smooth, 1, "1; 1", add(x, y)),
    ROW("-", 2, numbers, smooth, 1, "1; -1", subtract(x, y)),
    ROW("*", 2, numbers, smooth, 1, "y; x", multiply(x, y)),
    ROW("/", 2, reals, smooth, 8, "(1/y); -1 * f * (1/y)", x / y),
    ROW("//", 2, numbers, jumps, 40, "", floor_divide(x, y)),
    ROW("%", 2, numbers, jumps, 30, "1; -1 * (x//y)", modulo(x, y)),
    ROW("**", 2, numbers, smooth, 60, "y * x**(y-1) if y != 0; f * log(x) if x != 0 or y < 0",
        power(x, y)),
    ROW("(negative)", 1, numbers, smooth, 0, "-1", negate(x)),
    ROW("(positive)", 1, numbers, keeps_integers, 0, "1", x),
    ROW("<", 2, numbers, jumps, 1, "", x < y),
    ROW("<=", 2, numbers, jumps, 1, "", x <= y),
    ROW(">", 2, numbers, jumps, 1, "", x > y),
    ROW(">=", 2, numbers, jumps, 1, "", x >= y),
    ROW("==", 2, numbers, jumps, 1, "", x == y),
    ROW("!=", 2, numbers, jumps, 1, "", x != y),
    ROW("and", 2, flags, smooth, 1, "", x& y),
    ROW("or", 2, flags, smooth, 1, "", x | y),
    ROW("not", 1, flags, smooth, 1, "", x ^ 1),
    SMOOTH(exp, 5, "f"),
    SMOOTH(expm1, 20, "exp(x)"),
    SMOOTH(log, 20, "(1/x)"),
    SMOOTH(log1p, 25, "(1/(1+x))"),
    ROW("sqrt", 1, reals, smooth, 8, "0.5 * (1/f)", scalar::exact_sqrt(x)),
    SMOOTH(rsqrt, 4, "-0.5 * f * f * f"),
    ANGLE(sin, "cos(x)"),
    ANGLE(cos, "-1 * sin(x)"),
    SMOOTH(tan, 40, "(1+f*f)"),
    SMOOTH(sinpi, 20, "pi * cospi(x)"),
    SMOOTH(cospi, 20, "-pi * sinpi(x)"),
    SMOOTH(sinc, 30,  // a series near 0, where the difference cancels
           "where(abs(x) < 0.1, -pi*pi/3*x*(1-(pi*x)**2/10*(1-(pi*x)**2/28*(1-(pi*x)**2/54*"
           "(1-(pi*x)**2/88)))), (cospi(x)-f)/x)"),
    SMOOTH(asin, 25, "rsqrt((1-x)*(1+x))"),
    SMOOTH(acos, 25, "-1 * rsqrt((1-x)*(1+x))"),
    SMOOTH(atan, 25, "(1/(1+x*x))"),
    ROW("atan2", 2, reals, smooth, 40, "y * (1/(x*x+y*y)); -1 * x * (1/(x*x+y*y))",
        scalar::atan2(x, y)),
    SMOOTH(sinh, 25, "cosh(x)"),
    SMOOTH(cosh, 15, "sinh(x)"),
    SMOOTH(tanh, 20, "(1-f*f)"),
    SMOOTH(erf, 25, "(2/sqrt(pi)) * exp(-(x*x))"),
    ROW("abs", 1, numbers, smooth, 0, "sign(x)", scalar::abs(x)),
    ROW("floor", 1, reals, jumps | keeps_integers, 2, "", scalar::floor(x)),
    ROW("ceil", 1, reals, jumps | keeps_integers, 2, "", scalar::ceil(x)),
    ROW("round", 1, reals, jumps | keeps_integers, 2, "", scalar::round(x)),
    ROW("sign", 1, numbers, jumps, 3, "", scalar::sign(x)),
    ROW("min", 2, numbers, repeats, 1,
        "where(x == y, real(0.5), 1) if not x > y; where(x == y, real(0.5), 1) if not x < y",
        scalar::minimum(x, y)),
    ROW("max", 2, numbers, repeats, 1,
        "where(x == y, real(0.5), 1) if not x < y; where(x == y, real(0.5), 1) if not x > y",
        scalar::maximum(x, y)),
    ROW("clip", 3, numbers, smooth, 2, "1 if y <= x <= z; 1 if x < y <= z; 1 if max(x, y) > z",
        scalar::minimum(scalar::maximum(x, y), z)),
    ROW("where", 3, choice, smooth, 1, "; 1 if x; 1 if not x", x != 0 ? y : z),
    ROW("isnan", 1, numbers, jumps, 1, "", scalar::isnan(x)),
    ROW("sum", 1, numbers, summed, 1, "1", x),
    ROW("dot", 2, numbers, summed, 1, "y; x", multiply(x, y)),
    ROW("sqdist", 2, numbers, summed, 2, "2 * (x-y); -2 * (x-y)", square(subtract(x, y))),
    FORMULA("norm", 1, "sqrt(dot(x, x))"),
    FORMULA("dist", 2, "sqrt(sqdist(x, y))"),
    ROW("float32", 1, any, smooth, 2, "1", static_cast<float>(x)),
    ROW("float64", 1, any, smooth, 2, "1", static_cast<double>(x)),
    ROW("int64", 1, any, jumps, 3, "", truncate(x)),
    ROW("(boolean)", 1, any, jumps, 1, "", x != 0),
    ROW("(unfused *)", 2, reals, smooth, 1, "", multiply_unfused(x, y)),
    ROW("(quick /)", 2, reals, smooth, 5, "", divide_quickly(x, y)),
    ROW("(quick sqrt)", 1, reals, smooth, 4, "", scalar::sqrt(x)),
    ROW("(scaled exp2)", 2, reals, smooth, 5, "", scalar::exp2(static_cast<float>(x* y))),
};

#undef FORMULA
#undef ANGLE
#undef SMOOTH
#undef ROW

}  // namespace

std::span<const function> all_functions() { return table; }

const function* find_function(std::string_view name) {
  const function* const found = std::ranges::find(table, name, &function::name);
  return found == std::end(table) ? nullptr : found;
}

}  // namespace tilefold::detail::engine
