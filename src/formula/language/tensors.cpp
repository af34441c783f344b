// The shapes of values: calls on them, subscripts, slices and folds across a vector.
#include "tensors.hpp"

namespace tilefold::detail::engine {

template <class F>
tensor tensor_builder::each_row(const tensor& given, const F& f) {
  tensor own = given;
  for (complex_value& row : own.rows) row = f(row);
  return own;
}

std::span<const tensor_builder::function> tensor_builder::functions() {
// Each is an expression in `b`, the builder, and `x`, the arguments.
#define FUNCTION(name, arity, ...)                                                         \
  {                                                                                        \
    name, arity, [](tensor_builder& b, const tensors& x) -> tensor { return __VA_ARGS__; } \
  }
#define OF_ROWS(name, ...) \
  FUNCTION(name, 1,        \
           b.each_row(x[0], [&](const complex_value& z) -> complex_value { return __VA_ARGS__; }))
  static constexpr function table[] = {
      OF_ROWS("real", {b.real_part(z)}),
      OF_ROWS("imag", {b.imaginary_part(z)}),
      OF_ROWS("conj", b.conjugate(z)),
      OF_ROWS("angle", {b.angle(z)}),
      FUNCTION("vec", 0, b.joined(x)),
      FUNCTION("stack", 0, b.stacked(x)),
      FUNCTION("eye", 1, b.identity(x[0])),
      FUNCTION("prod", 1, b.across(op::multiply, x[0])),
      FUNCTION("argmin", 1, b.place_of_best(op::greater_equal, x[0])),
      FUNCTION("argmax", 1, b.place_of_best(op::less_equal, x[0])),
      FUNCTION("cross", 2, b.cross(b.as_vector(x[0]), b.as_vector(x[1]))),
      FUNCTION("@", 2, b.matrix_product(x[0], x[1])),
      FUNCTION("outer", 2, b.outer(x[0], x[1])),
      FUNCTION("transpose", 1, b.transposed(x[0])),
      FUNCTION("trace", 1, b.trace(x[0])),
      FUNCTION("det", 1,
               b.compute(op::dot, {b.cofactors(b.square_rows(x[0], 3))[0], x[0].rows[0]})),
      FUNCTION("wrap", 2,
               x[1].is_matrix ? b.shortest_image(x[0], x[1]) : b.by_table(facts_of(op::wrap), x)),
      FUNCTION("inv", 1, b.inverse(x[0]))};
#undef OF_ROWS
#undef FUNCTION
  return table;
}

std::vector<std::string_view> tensor_builder::function_names() {
  std::vector<std::string_view> known;
  for (const op_facts& row : all_ops()) {
    if (is_letter(row.name[0]) && row.arguments != takes::flags) known.push_back(row.name);
  }
  for (const function& row : functions()) {
    if (is_letter(row.name[0])) known.push_back(row.name);
  }
  return known;
}

std::optional<tensor> tensor_builder::called(std::string_view name, const tensors& arguments) {
  if (name == "(positive)") {
    return each_row(arguments[0], [&](complex_value row) {
      if (!row.is_complex) unify({&row.real, 1}, false);
      return row;
    });
  }
  const auto own = std::ranges::find(functions(), name, &function::name);
  const op_facts* const facts = own == functions().end() ? find_op(name) : nullptr;
  if (own == functions().end() && facts == nullptr) return {};
  name_ = quoted(name);
  const int arity = facts == nullptr ? own->arity : facts->has(repeats) ? 0 : facts->arity;
  if (arguments.empty() || (arity > 0 && std::ssize(arguments) != arity)) {
    fail(name_ + " takes " + (arity == 0 ? "at least 1" : std::to_string(arity)) +
         (arity > 1 ? " arguments" : " argument") + ", but has " +
         std::to_string(arguments.size()));
  }
  return facts == nullptr ? own->make(*this, arguments) : by_table(*facts, arguments);
}

tensor tensor_builder::by_table(const op_facts& facts, const tensors& arguments) {
  if (facts.has(repeats)) {
    if (arguments.size() == 1) return across(facts.code, arguments[0]);
    tensor left = arguments[0];
    for (const tensor& next : std::span(arguments).subspan(1))
      left = elementwise(facts.code, {left, next});
    return left;
  }
  const bool sums = facts.has(summed) || facts.code == op::norm || facts.code == op::dist;
  if (!sums || std::ranges::none_of(arguments, &tensor::is_matrix))
    return elementwise(facts.code, arguments);
  if (facts.arity > 1)
    fail(name_ + " takes vectors, but here is a matrix. Is a subscript missing, or @ meant?");
  return compute(facts.code, {vector_of(scalars_of(arguments[0]))});
}

/// A scalar stands for every component, and a vector for every row.
tensor tensor_builder::elementwise(op code, const tensors& arguments) {
  const tensor* widest = arguments.data();
  for (const tensor& own : arguments) {
    const std::vector<index_t> one = axes_of(*widest);
    const std::vector<index_t> other = axes_of(own);
    const auto [end_of_one, end_of_other] =
        std::mismatch(one.rbegin(), one.rend(), other.rbegin(), other.rend());
    if (end_of_one != one.rend() && end_of_other != other.rend()) {
      fail(widest->is_matrix || own.is_matrix
               ? described(*widest) + " and " + described(own) + " meet here"
               : "vectors of " + std::to_string(one[0]) + " and " + std::to_string(other[0]) +
                     " components meet here");
    }
    if (other.size() > one.size()) widest = &own;
  }
  tensor all({}, widest->is_matrix);
  for (std::size_t r = 0; r < widest->rows.size(); ++r) {
    complex_values row;
    for (const tensor& own : arguments) row.push_back(own.rows[own.is_matrix ? r : 0]);
    all.rows.push_back(compute(code, std::move(row)));
  }
  return all;
}

std::vector<index_t> tensor_builder::axes_of(const tensor& given) const {
  const index_t width = width_of(given.rows[0]);
  if (given.is_matrix) return {std::ssize(given.rows), width};
  return width == 0 ? std::vector<index_t>{} : std::vector{width};
}

std::string tensor_builder::described(const tensor& given) const {
  const std::vector<index_t> axes = axes_of(given);
  if (axes.size() < 2) return axes.empty() ? "a scalar" : "a vector of " + std::to_string(axes[0]);
  return "a matrix of " + std::to_string(axes[0]) + " x " + std::to_string(axes[1]);
}

complex_values tensor_builder::scalars_of(const tensor& given) {
  complex_values all;
  for (const complex_value& row : given.rows)
    std::ranges::copy(components_of(row), std::back_inserter(all));
  return all;
}

tensor tensor_builder::shaped(const complex_values& scalars, std::span<const index_t> axes) {
  if (axes.empty()) return scalars[0];
  if (scalars.size() > most_components)
    fail("this has " + std::to_string(scalars.size()) + " components, but the limit is " +
         std::to_string(most_components));
  tensor all({}, axes.size() == 2);
  for (auto first = scalars.begin(); first != scalars.end(); first += axes.back())
    all.rows.push_back(vector_of({first, first + axes.back()}));
  return all;
}

tensor tensor_builder::joined(const tensors& parts) {
  complex_values all;
  for (const tensor& part : parts) {
    if (part.is_matrix) fail("'vec' joins scalars and vectors, but here is " + described(part));
    if (all.size() <= most_components) std::ranges::copy(scalars_of(part), std::back_inserter(all));
  }
  return shaped(all, std::array{std::ssize(all)});
}

const complex_value& tensor_builder::as_vector(const tensor& given) const {
  if (axes_of(given).size() != 1) fail(name_ + " takes a vector, but here is " + described(given));
  return given.rows[0];
}

complex_value tensor_builder::across(op code, const tensor& given) {
  if (axes_of(given).empty())
    fail(name_ +
         " of one argument acts across a vector, but here is a scalar. To fold over j, give fold=" +
         name_);
  const complex_values all = scalars_of(given);
  complex_value left = all[0];
  for (const complex_value& next : std::span(all).subspan(1)) left = compute(code, {left, next});
  return left;
}

/// As in the folds, NaN comes first and a tie goes to the lowest place.
value tensor_builder::place_of_best(op is_behind, const tensor& given) {
  as_real(across(is_behind == op::greater_equal ? op::min : op::max, given),
          "what " + name_ + " takes");
  const complex_values all = scalars_of(given);
  const auto at = [&](index_t c) {
    return literal({.is = syntax_node::form::integer, .place = 0, .integer = c});
  };
  value best = all[0].real;
  value place = at(0);
  place.fault = best.fault;
  for (int c = 1; c < std::ssize(all); ++c) {
    const value stays =
        formula_of("is_behind or isnan(best)", {apply(is_behind, {all[c].real, best}), best});
    best = apply(op::where, {stays, best, all[c].real});
    place = apply(op::where, {stays, place, at(c)});
  }
  return place;
}

value tensor_builder::as_subscript(const tensor& given) {
  if (!axes_of(given).empty())
    fail(std::string("a subscript is a scalar, but here is a ") +
         (given.is_matrix ? "matrix" : "vector"));
  const value& own = as_real(given.rows[0], "a subscript");
  if (is_real(nodes[own.at].type))
    fail("a subscript is an integer, but here is a real. Wrap it in int64()");
  return converted(own, kind::int64);
}

value tensor_builder::within(value subscript, index_t extent, const std::string& range_text) {
  const node given = nodes[subscript.at];
  const node& stored = given.is(op::component) ? nodes[given.operands[0]] : given;
  const bool is_stored = stored.is_read();
  if (!subscript.is_literal && !is_stored) return subscript;
  const std::string cause = range_text + ", so it has no place ";
  if (given.is(op::constant)) {
    if (given.bits < -extent || given.bits >= extent) fail(cause + std::to_string(given.bits));
    if (given.bits >= 0) return subscript;
  }
  id& length = lengths_.try_emplace({subscript.at, extent}, no_node).first->second;
  if (length == no_node) length = count(extent);
  if (!is_stored) subscript.at = formula("where(at < 0, at + length, at)", {subscript.at, length});
  if (given.is(op::constant)) return subscript;
  const id outside = formula("not 0 <= at < length", {subscript.at, length});
  subscript.fault = nodes.either(
      subscript.fault,
      fault(fault_kind::subscript, outside,
            cause + "{}. Subscripts count from 0, and get() is the look-up that may miss",
            nodes.add(given)));
  return subscript;
}

std::vector<int> tensor_builder::places_of(const subscript& slice, int extent) const {
  if (slice.step == 0) fail("a slice's step cannot be 0");
  const index_t step = clamp<index_t>(slice.step, -extent, extent);
  const index_t low = step < 0 ? -1 : 0;
  const index_t high = low + extent;
  const auto bound = [&](std::optional<index_t> given, index_t otherwise) {
    return given ? clamp(*given < 0 ? *given + extent : *given, low, high) : otherwise;
  };
  const index_t end = bound(slice.end, step < 0 ? low : high);
  std::vector<int> places;
  for (index_t c = bound(slice.start, step < 0 ? high : low); (end - c) * step > 0; c += step)
    places.push_back(static_cast<int>(c));
  if (places.empty()) fail("this slice of " + std::to_string(extent) + " places is empty");
  return places;
}

tensor tensor_builder::subscripted(tensor given, std::span<const subscript> subscripts) {
  const std::vector<index_t> axes = axes_of(given);
  if (axes.empty()) fail("a scalar has no components");
  if (subscripts.empty() || subscripts.size() > axes.size())
    fail(described(given) + " takes " + (given.is_matrix ? "1 or 2 subscripts" : "1 subscript") +
         ", but has " + std::to_string(subscripts.size()));
  const auto along = [&](const complex_value& vector, const subscript& own, const char* range) {
    const int extent = width_of(vector);
    if (!own.is_slice()) {
      value at = within(own.at, extent, range + std::to_string(extent - 1));
      if (own.at.is_literal && nodes[own.at.at].is(op::constant))
        at.at = nodes.integer((nodes[own.at.at].bits + extent) % extent);
      return component_of(vector, at);
    }
    complex_values some;
    for (const int c : places_of(own, extent)) some.push_back(component_of(vector, c));
    return vector_of(some);
  };
  if (!given.is_matrix)
    return along(given.rows[0], subscripts[0], "this vector has the components 0 to ");
  if (subscripts.size() == 2) {
    for (complex_value& row : given.rows)
      row = along(row, subscripts[1], "this matrix has the columns 0 to ");
  }
  if (subscripts[0].is_slice()) {
    complex_values some;
    for (const int r : places_of(subscripts[0], static_cast<int>(axes[0])))
      some.push_back(given.rows[r]);
    return width_of(some[0]) == 0 ? tensor(vector_of(some)) : tensor(some, true);
  }
  complex_values row;
  for (int c = 0; c < greater(width_of(given.rows[0]), 1); ++c) {
    complex_values column;
    for (const complex_value& own : given.rows) column.push_back(component_of(own, c));
    row.push_back(along(vector_of(column), subscripts[0], "this matrix has the rows 0 to "));
  }
  return width_of(given.rows[0]) == 0 ? row[0] : vector_of(row);
}

}  // namespace tilefold::detail::engine
