#include "writer.hpp"

#include <charconv>
#include <cmath>
#include <ranges>

#include "../ir/arithmetic.hpp"

namespace tilefold::detail::engine {
namespace {

std::string literal(const node& constant) {
  if (constant.type == kind::boolean) return constant.bits != 0 ? "true" : "false";
  const std::string type = spelling_of(constant.type);
  std::string exact = "bit_cast<" + type + ">(" +
                      std::to_string(static_cast<unsigned long long>(constant.bits)) +
                      (constant.type == kind::float32 ? "U)" : "ULL)");
  return with_number(constant.type, [&]<class T>(T) -> std::string {
    const T value = from_bits<T>(constant.bits);
    if constexpr (real<T>) {
      if (!std::isnormal(value) && value != 0) return exact;
      char digits[32];
      char* const end =
          std::to_chars(digits, std::end(digits), value, std::chars_format::scientific).ptr;
      return std::string(digits, end) + (same<T, float> ? "F" : "");
    } else {
      return value == lowest<T>() ? exact : std::to_string(value) + "L";
    }
  });
}

std::string variable(id n) { return "v" + std::to_string(n); }

/// The node among `computed` that is best computed together with `n`, or none.
id partner_of(const graph& nodes, id n, std::span<const id> computed) {
  const node& step = nodes[n];
  // Float32 sin and cos reduce differently, and each is short.
  const bool doubles = step.type == kind::float64;
  const op other = step.is(op::sinpi)            ? op::cospi
                   : step.is(op::cospi)          ? op::sinpi
                   : doubles && step.is(op::sin) ? op::cos
                   : doubles && step.is(op::cos) ? op::sin
                                                 : step.code;
  if (step.is(other) || step.width > 0) return no_node;
  const auto found = std::ranges::find_if(
      computed, [&](id m) { return nodes[m].operands == step.operands && nodes[m].is(other); });
  return found == computed.end() ? no_node : *found;
}

/// Whether `n` is a long element that memory holds just as its variable does.
bool lies_whole(const graph& nodes, id n) {
  const node& step = nodes[n];
  if (step.code != op::element || step.type == kind::boolean) return false;
  const named_array& items = nodes.arrays[step.source];
  const index_t bytes = items.bytes() * step.width;
  return items.dtype == type_of(step.type) && bytes > 16 && bytes <= 256 && bytes % 16 == 0 &&
         nodes.component_stride_of(n) == 1;
}

/// Whether it is a look-up along several axes that suits `small_entry`.
bool reads_small_table(const node& step, const named_array& items) {
  if (!step.is(op::look_up) || step.operands.size() < 2 || items.shape.size() > most_small_axes)
    return false;
  index_t span = 0;
  for (std::size_t axis = 0; axis < items.shape.size(); ++axis)
    span += (items.shape[axis] - 1) * items.strides[axis];
  return items.size() > 0 && span < small_table_span && std::ranges::min(items.strides) >= 0;
}

}  // namespace

std::string spelling_of(std::string_view scalar, int width) {
  return width == 0 ? std::string(scalar)
                    : "vec<" + std::string(scalar) + ", " + std::to_string(width) + ">";
}
std::string spelling_of(kind type, int width) {
  return spelling_of(type == kind::boolean ? "bool" : facts_of(type_of(type)).spelling, width);
}

void argument_list::update(const graph& nodes) {
  for (const auto& [place, source] : pointers)
    words[place] = bit_cast<index_t>(nodes.arrays[source].data);
  const auto bits = nodes.numbers | std::views::transform(&named_number::bits);
  if (values.empty() || (numbers && std::ranges::equal(*numbers, bits))) return;
  for (const auto& [place, n] : values) std::ranges::copy(nodes.evaluate(n), &words[place]);
  numbers.emplace(bits.begin(), bits.end());
}

std::string writer::word(index_t bits, const char* member) {
  arguments.words.push_back(bits);
  return "a[" + std::to_string(arguments.words.size() - 1) + "]." + member;
}
std::string writer::integer(index_t value) { return word(value, "integer"); }
std::string writer::pointer(int source) {
  const named_array& items = nodes_.arrays[source];
  arguments.pointers.emplace_back(arguments.words.size(), source);
  const std::string first =
      joined("static_cast<const ", facts_of(items.dtype).spelling, "*>(", word(0, "pointer"), ")");
  return items.batch
             ? joined("(", first, " + batch_number() * ", integer(items.batch_stride()), ")")
             : first;
}

std::string writer::argument(id n) {
  const node& value = nodes_[n];
  if (value.code == op::constant) return literal(value);
  std::string& spelt = arguments_[n];
  if (!spelt.empty()) return spelt;
  arguments.values.emplace_back(arguments.words.size(), n);
  for (int c = 0; c < value.components(); ++c) {
    spelt += spelt.empty() ? "" : ", ";
    spelt += word(0, is_real(value.type) ? facts_of(type_of(value.type)).name : "integer");
    spelt += value.type == kind::boolean ? " != 0" : "";
  }
  if (value.width > 0) spelt = "{{" + spelt + "}}";
  return spelt;
}

std::string writer::function_name(const node& step) {
  const kind type = nodes_[step.operands.back()].type;
  const op_facts& row = facts_of(step.code);
  std::string name = joined(row.spelling, "_", facts_of(type_of(type)).name);
  if (!defined_.insert(name).second) return name;
  functions += "TILEFOLD_INLINE " + spelling_of(step.type) + " " + name + "(";
  for (std::size_t k = 0; k < (step.has(rescales) ? 1 : step.operands.size()); ++k) {
    functions += (k > 0 ? ", " : "") + spelling_of(nodes_[step.operands[k]].type) + " " + "xyz"[k];
  }
  functions += ") { return " + std::string(row.definition) + "; }\n";
  return name;
}

/// Of an element or a look-up.
std::string writer::read(const node& step, const names& known, const char* component) {
  const named_array& items = nodes_.arrays[step.source];
  const auto fact = [&](int number, const auto& spell) {
    std::string& spelt = array_facts_[{step.source, number}];
    return spelt.empty() ? spelt = spell() : spelt;
  };
  const auto stride = [&](int axis) {
    return fact(2 * axis, [&] { return integer(items.strides[axis]); });
  };
  const auto extent = [&](int axis) {
    return fact(2 * axis + 1, [&] { return integer(items.shape[axis]); });
  };
  const bool is_small = reads_small_table(step, items);
  std::string offset;
  std::string inside;
  for (int axis = 0; axis < std::ssize(items.shape); ++axis) {
    const std::string subscript =
        axis < std::ssize(step.operands) ? known.at(step.operands[axis]) : component;
    offset += axis > 0 ? " + " : "";
    offset += is_small
                  ? joined("small_offset(", subscript, ", ", extent(axis), ", ", stride(axis), ")")
                  : joined(subscript, " * ", stride(axis));
    if (is_small || step.code == op::element || axis == std::ssize(step.operands)) continue;
    inside += joined(axis > 0 ? " && " : "", "is_inside(", subscript, ", ", extent(axis), ")");
  }
  const std::string first = fact(-1, [&] { return pointer(step.source); });
  if (is_small) return joined("small_entry(", first, ", ", offset, ")");
  std::string value = first + "[" + (offset.empty() ? "0" : offset) + "]";
  if (inside.empty()) return value;
  return joined(inside, " ? static_cast<", spelling_of(step.type), ">(", value, ") : 0");
}

std::string writer::at_component(id n, const names& known) const {
  return known.at(n) + (nodes_[n].width > 0 ? "[c]" : "");
}

std::string writer::apart(id x, id y, const names& known) const {
  if (nodes_.is_constant(y, 0)) return at_component(x, known);
  return joined("subtract_unfused(", at_component(x, known), ", ", at_component(y, known), ")");
}

std::string writer::loop_copies() const {
  return std::to_string(has_lazy_vectors ? 8 : summed_run);
}

std::string writer::added(id n, const names& known) {
  const node& step = nodes_[n];
  std::array ends{step.operands.front(), step.operands.back()};
  if (nodes_.is_constant(ends[0], 0)) std::swap(ends[0], ends[1]);
  const std::string x = at_component(ends[0], known);
  const std::string y = at_component(ends[1], known);
  if (step.is(op::sum)) return "sum + " + x;
  return step.is(op::dot) ? joined("scalar::fma(", x, ", ", y, ", sum)")
                          : joined("plus_square(sum, ", apart(ends[0], ends[1], known), ")");
}

std::string writer::length(id n, const names& known) {
  const node& step = nodes_[n];
  const auto is_ordinary = [&](id point) { return std::ranges::count(ordinary_points, point) > 0; };
  const std::string& squares = known.at(step.operands[0]);
  if (is_ordinary(step.operands[1]) && is_ordinary(step.operands[2]))
    return joined(function_name(step), "(", squares, ")");
  const char* const form = step.is(op::length)           ? "root::exact"
                           : step.is(op::inverse_length) ? "root::inverse"
                                                         : "root::quick";
  if (std::ranges::count(plain, n) > 0) return joined("plain_root<", form, ">(", squares, ")");
  const id one = step.operands[1];
  const id other = step.operands[2];
  if (const int width = greater(nodes_[one].width, nodes_[other].width); width >= long_width) {
    return joined("checked_long_root<", form, ", ", std::to_string(width), ", ", loop_copies(),
                  ">(", squares, ", [&](int c) { return ", apart(one, other, known), "; })");
  }
  return joined("checked_root<", form, ">(", squares, ", ", known.at(one), ", ", known.at(other),
                ")");
}

std::string writer::statement(id n, const names& known) {
  const node& step = nodes_[n];
  const std::string declared = spelling_of(step.type, step.width) + " " + variable(n);
  if (step.is(op::index)) return joined("const ", declared, " = batch_number();");
  if (step.has(rescales)) return joined("const ", declared, " = ", length(n, known), ";");
  if (std::ranges::count(plain, n) > 0)
    return joined("const ", declared, " = ", known.at(step.operands[0]), ";");
  if (step.is(op::reduced_cell))
    return joined("const ", declared, " = reduced_cell(", known.at(step.operands[0]), ");");
  std::vector<id> operands = step.operands;
  if (step.is(op::sqdist) && nodes_.is_constant(operands[0], 0))
    std::swap(operands[0], operands[1]);  // since x - 0 takes no instruction, but 0 - x does
  std::string list;
  int width = 0;
  for (const id operand : operands) {
    list += (list.empty() ? "" : ", ") + at_component(operand, known);
    width = greater(width, nodes_[operand].width);
  }
  if (step.code == op::pack) return "const " + declared + "{{" + list + "}};";
  if (step.code == op::component) {
    const std::string& c = known.at(step.operands[1]);
    return "const " + declared + " = is_inside(" + c + ", " + std::to_string(width) + ") ? " +
           known.at(step.operands[0]) + "[" + c + "] : 0;";
  }
  const std::string scalar = spelling_of(step.type);
  if (step.has(summed) && is_real(step.type) && width >= long_width) {
    return joined("const ", declared, " = long_sum<", scalar, ", ", std::to_string(width), ", ",
                  loop_copies(), ">([&](", scalar, " sum, int c) { return ", added(n, known),
                  "; });");
  }
  const bool is_deferred = has_lazy_vectors && is_lazy(step);
  if (!is_deferred && lies_whole(nodes_, n)) {
    return joined("const ", declared, " = vec_at<", std::to_string(step.width), ">(",
                  read(step, known, "0"), ");");
  }
  const std::string value = is_deferred && step.is(op::subtract) && is_real(step.type)
                                ? apart(operands[0], operands[1], known)
                            : step.is_function() ? function_name(step) + "(" + list + ")"
                                                 : read(step, known, "c");
  if (is_deferred) {
    return joined("const auto ", variable(n), " = lazily<", scalar, ", ",
                  std::to_string(step.width), ">([&](int c) -> ", scalar, " { return ", value,
                  "; });");
  }
  if (step.width > 0) {
    return declared + "; repeat<" + std::to_string(step.width) + ">([&](int c) { " + variable(n) +
           "[c] = " + value + "; });";
  }
  if (width == 0) return "const " + declared + " = " + value + ";";
  return "const " + declared + " = sum_over<" + std::to_string(width) + ">([&](int c) { return " +
         value + "; });";
}

std::string writer::statements(std::span<const id> roots, names& known) {
  const subgraph own =
      nodes_.split(roots, [&](id n) { return known.contains(n) || is_argument(n); });
  std::vector<id> eager = own.computed;
  std::erase_if(eager, [&](id n) { return has_lazy_vectors && is_lazy(nodes_[n]); });
  cost_ = nodes_.cost_of(eager);
  std::string text;
  for (const id n : own.given) {
    if (known.contains(n)) continue;
    const bool is_constant = nodes_[n].code == op::constant;
    known[n] = is_constant ? argument(n) : variable(n);
    if (!is_constant)
      text += "    const " + spelling_of(nodes_[n].type, nodes_[n].width) + " " + variable(n) +
              " = " + argument(n) + ";\n";
  }
  for (const id n : own.computed) {
    if (!known.try_emplace(n, variable(n)).second) continue;
    const id partner = partner_of(nodes_, n, own.computed);
    if (partner == no_node) {
      text += "    " + statement(n, known) + "\n";
      continue;
    }
    known[partner] = variable(partner);
    const auto [sine, cosine] = nodes_[n].is(op::sin) || nodes_[n].is(op::sinpi)
                                    ? std::pair(n, partner)
                                    : std::pair(partner, n);
    const std::string both = variable(sine) + ", " + variable(cosine);
    text += joined("    ", spelling_of(nodes_[n].type), " ", both, "; ",
                   facts_of(nodes_[sine].code).name, "_and_", facts_of(nodes_[cosine].code).name,
                   "(", known.at(nodes_[n].operands[0]), ", ", both, ");\n");
  }
  return text;
}

/// A kernel holds up to 32 copies of an inlined term, which for a long one only takes time to
/// compile.
const char* writer::inlining() const {
  return cost_ > 400 ? "TILEFOLD_NOINLINE" : "TILEFOLD_INLINE";
}

std::string writer::members(std::span<const id> held) const {
  std::string text;
  for (const id n : held)
    text += " " + spelling_of(nodes_[n].type, nodes_[n].width) + " " + variable(n) + ";";
  return text;
}

layout writer::layout_of(std::span<const id> held) const {
  layout all;
  for (const id n : held)
    all.add(layout::of(facts_of(type_of(nodes_[n].type)).bytes, nodes_[n].components()));
  return all;
}

}  // namespace tilefold::detail::engine
