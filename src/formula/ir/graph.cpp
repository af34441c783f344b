#include "graph.hpp"

#include "lattice.hpp"

namespace tilefold::detail::engine {
namespace {

sign sign_of_value(double value) {
  return value > 0 ? sign::positive : value == 0 ? sign::not_negative : sign::unknown;
}

/// Component c of a function's result. `bits(operand, c)` gives those of its operands.
template <class Bits>
index_t applied(const graph& nodes, const node& step, int c, const Bits& bits) {
  const auto form = static_cast<std::size_t>(nodes[step.operands.back()].type);
  const auto& on = step.operands;
  return facts_of(step.code).forms[form].evaluate(bits(on.front(), c), bits(on[on.size() / 2], c),
                                                  bits(on.back(), c));
}

}  // namespace

std::vector<index_t> reduced_cell(kind type, std::span<const index_t> cell) {
  std::vector<index_t> bits;
  const auto reduce = [&]<class T, int Scalars>(vec<T, Scalars> own) {
    if (cell.size() != Scalars) return;
    std::ranges::transform(cell, own.components, from_bits<T>);
    for (const T scalar : reduced_cell(own).components) bits.push_back(bits_of(scalar));
  };
  const auto of_any_size = [&]<class T>(T) {
    reduce(vec<T, 1>{});
    reduce(vec<T, 4>{});
    reduce(vec<T, 9>{});
  };
  type == kind::float32 ? of_any_size(float{}) : of_any_size(double{});
  return bits;
}

sign named_number::least() const {
  const sign own = sign_of_value(as_double(type, bits));
  return is_real(type) ? (own == sign::positive ? own : sign::unknown)
                       : lesser(own, sign::not_negative);
}

graph::graph() {
  for (const int source : {index_i, index_j, index_k}) index(source);
}

id graph::add(node made) {
  const auto is_constant = [&](id n) { return nodes_[n].is(op::constant); };
  if (made.is_function() && !made.is(op::variable) &&
      std::ranges::all_of(made.operands, is_constant)) {
    const index_t bits = applied(*this, made, 0, [&](id n, int) { return nodes_[n].bits; });
    made = {.code = op::constant, .type = made.type, .bits = bits};
  }
  if (made.is(op::component) && is_constant(made.operands[1])) {
    const node& vector = nodes_[made.operands[0]];
    const index_t c = nodes_[made.operands[1]].bits;
    if (vector.is(op::pack) && is_inside(c, vector.width)) return vector.operands[c];
  }
  if (made.has(commutes)) std::ranges::sort(made.operands);
  made.depends = made.is(op::index) ? on_index(made.source < source_of_cell ? made.source : index_k)
                 : !made.is_read()  ? 0
                                    : on_memory | (arrays[made.source].batch ? on_b : 0);
  for (const id operand : made.operands) made.depends |= nodes_[operand].depends;
  made.least = sign_of(made);
  if (size() >= most_nodes || ++requests_ / 16 >= most_nodes) throw graph_is_full();
  const auto [found, is_new] = known_.try_emplace(made, size());
  if (is_new) nodes_.push_back(std::move(made));
  return found->second;
}

sign graph::sign_of(const node& made) const {
  if (made.type == kind::boolean) return sign::not_negative;
  const auto& on = made.operands;
  const sign x = on.empty() ? sign::unknown : nodes_[on.front()].least;
  const sign y = on.empty() ? sign::unknown : nodes_[on.back()].least;
  switch (made.code) {
    case op::constant:
      return sign_of_value(as_double(made.type, made.bits));
    case op::number:
      return numbers[made.source].least();
    case op::element:
    case op::look_up:
      return is_unsigned(arrays[made.source].dtype) ? sign::not_negative : sign::unknown;
    case op::add:
      return lesser(x, y) == sign::unknown ? sign::unknown : greater(x, y);
    case op::max:
      return greater(x, y);
    case op::multiply:
    case op::multiply_unfused:
      return greater(lesser(x, y), on[0] == on[1] ? sign::not_negative : sign::unknown);
    case op::divide:
    case op::min:
      return lesser(x, y);
    case op::to_float32:
    case op::to_float64:
    case op::sqrt:
    case op::variable:
      return x;
    case op::modulo:
      return lesser(y, sign::not_negative);
    case op::index:
      return made.source < source_of_cell ? sign::not_negative : sign::unknown;
    case op::abs:
    case op::sqdist:
    case op::distance:
      return sign::not_negative;
    default:
      return sign::unknown;
  }
}

id graph::constant(kind type, double value) {
  const index_t bits = with_kind(type, [&]<class T>(T) { return bits_of(static_cast<T>(value)); });
  return add({.code = op::constant, .type = type, .bits = bits});
}

id graph::integer(index_t value) {
  return add({.code = op::constant, .type = kind::int64, .bits = value});
}

void graph::follow(const graph& original) {
  for (std::size_t k = 0; k < original.numbers.size(); ++k)
    numbers[k].bits = original.numbers[k].bits;
  for (std::size_t k = 0; k < original.arrays.size(); ++k) arrays[k].data = original.arrays[k].data;
  first_batch = original.first_batch;
}

int graph::source_of(const named_array& items) {
  const auto found = std::ranges::find_if(arrays, [&](const named_array& known) {
    return known.slot == items.slot && known.shape == items.shape &&
           known.batch.has_value() == items.batch.has_value();
  });
  const auto source = static_cast<int>(found - arrays.begin());
  if (found == arrays.end()) arrays.push_back(items);
  return source;
}

id graph::number(named_number given) {
  numbers.push_back(std::move(given));
  return add({op::number, numbers.back().type, 0, {}, static_cast<int>(numbers.size()) - 1});
}

id graph::apply(op code, std::vector<id> operands) {
  const op_facts& facts = facts_of(code);
  int width = 0;
  for (const id operand : operands) width = greater(width, nodes_[operand].width);
  const kind type = facts.forms[static_cast<std::size_t>(nodes_[operands.back()].type)].result;
  return add(
      {code, type, facts.has(summed) || facts.has(rescales) ? 0 : width, std::move(operands)});
}

id graph::cast(id value, kind to) {
  constexpr op casts[] = {op::to_boolean, op::to_int64, op::to_float32, op::to_float64};
  return nodes_[value].type == to ? value : apply(casts[static_cast<int>(to)], {value});
}

/// All the components of a vector, in order, are that vector.
id graph::pack(std::vector<id> scalars) {
  const kind type = nodes_[scalars[0]].type;
  const auto width = static_cast<int>(scalars.size());
  const id whole = nodes_[scalars[0]].is(op::component) ? nodes_[scalars[0]].operands[0] : no_node;
  const auto is_in_place = [&](const id& n) {
    return nodes_[n].is(op::component) && nodes_[n].operands[0] == whole &&
           is_constant(nodes_[n].operands[1], static_cast<double>(&n - scalars.data()));
  };
  if (std::ranges::all_of(scalars, is_in_place) && nodes_[whole].width == width) return whole;
  return add({op::pack, type, width, std::move(scalars)});
}

/// A scalar stands for every component.
id graph::component(id vector, id place) {
  if (nodes_[vector].width == 0) return vector;
  return add({op::component, nodes_[vector].type, 0, {vector, place}});
}

id graph::slice(id vector, int first, int width) {
  std::vector<id> scalars(greater(width, 1));
  for (id& scalar : scalars) scalar = component(vector, integer(first++));
  return width == 0 ? scalars[0] : pack(std::move(scalars));
}

id graph::joined(op code, id one, id other) {
  const double neutral = code == op::logical_and ? 1 : 0;
  for (id* side : {&one, &other}) {
    if (*side != no_node && is_constant(*side, neutral)) *side = no_node;
  }
  return one == no_node || one == other ? other
         : other == no_node             ? one
                                        : apply(code, {one, other});
}

std::vector<index_t> graph::evaluate(id root) const {
  std::map<id, std::vector<index_t>> values;
  const auto bits = [&](id n, index_t c) { return values.at(n)[nodes_[n].width > 0 ? c : 0]; };
  for (const id n : needed_by(root)) {
    const node& step = nodes_[n];
    const auto& on = step.operands;
    std::vector<index_t>& own = values[n];
    if (step.is_function()) {
      const int count = step.has(summed)
                            ? greater(nodes_[on[0]].components(), nodes_[on.back()].width)
                            : step.components();
      for (int c = 0; c < count; ++c) own.push_back(applied(*this, step, c, bits));
      const auto plus = facts_of(op::add).forms[static_cast<std::size_t>(step.type)].evaluate;
      for (int c = 1; step.has(summed) && c < count; ++c) own[0] = plus(own[0], own[c], 0);
    } else if (step.is(op::component)) {
      const index_t c = bits(on[1], 0);
      own = {is_inside(c, nodes_[on[0]].width) ? bits(on[0], c) : 0};
    } else if (step.is(op::reduced_cell)) {
      own = reduced_cell(step.type, values.at(on[0]));
    } else if (on.empty()) {
      own = {step.is(op::number) ? numbers[step.source].bits : step.bits};
    } else {
      for (const id operand : on) own.push_back(bits(operand, 0));
    }
    own.resize(step.components());
  }
  return values.at(root);
}

index_t graph::stride_of(id element, id index) const {
  const node& read = nodes_[element];
  const auto found = std::ranges::find(read.operands, index);
  return found == read.operands.end() ? 0
                                      : arrays[read.source].strides[found - read.operands.begin()];
}

index_t graph::component_stride_of(id read) const {
  return nodes_[read].width <= 1 ? 1 : arrays[nodes_[read].source].strides.back();
}

index_t graph::cost_of(std::span<const id> computed) const {
  index_t cost = 0;
  for (const id n : computed) {
    const node& step = nodes_[n];
    int components = step.components();
    if (step.is(op::look_up)) cost += components + 4 * std::ssize(step.operands);
    for (const id operand : step.operands)
      components = greater(components, step.has(summed) ? nodes_[operand].width : 0);
    cost += index_t{components} * facts_of(step.code).cost * (step.type == kind::float64 ? 2 : 1);
  }
  return cost;
}

}  // namespace tilefold::detail::engine
