#include "typing.hpp"

#include <numbers>
#include <ranges>

namespace tilefold::detail::engine {
namespace {

constexpr std::string_view index_names = "ijk";

std::string counted(std::size_t count, const char* one, const char* many) {
  return std::to_string(count) + " " + (count == 1 ? one : many);
}

/// For a function that does not exist here. Other languages have some whose nearest name would
/// mislead.
std::string advice_on(std::string_view name, const std::vector<std::string_view>& known) {
  constexpr std::pair<std::string_view, const char*> habits[] = {
      {"pow", "x ** y"},           {"int", "int64(x)"},
      {"float", "float64(x)"},     {"log10", "log(x) / log(10)"},
      {"log2", "log(x) / log(2)"}, {"hypot", "norm(vec(x, y))"},
      {"fmod", "x % y"},           {"minimum", "min(x, y)"},
      {"maximum", "max(x, y)"}};
  for (const auto& [habit, ours] : habits) {
    if (habit == name) return std::string(". Write ") + ours;
  }
  return suggestion(name, known);
}

}  // namespace

std::optional<index_t> typer::set_batch(const formula::batched_names& batch) {
  batch_ = batch;
  std::optional<index_t> count;
  for (const std::string_view name : batch) {
    const auto given = names_.find(name);
    if (given == names_.end()) {
      const auto keys = std::views::keys(names_);
      refuse("batch names ", quoted(name), ", which is not in the data",
             suggestion(name, {keys.begin(), keys.end()}));
    }
    const auto* const items = std::get_if<array>(&given->second.value);
    if (items == nullptr || items->shape.empty())
      refuse("batch names ", quoted(name), ", which has no axis");
    if (count && *count != items->shape[0]) {
      refuse("batch: ", engine::quoted(batch[0]), " has ", *count, " along its first axis, but ",
             quoted(name), " has ", items->shape[0]);
    }
    count = items->shape[0];
  }
  return count;
}

typer::value typer::read(const text& formula) {
  formula_ = &formula;
  return evaluate(formula, {});
}

typer::value typer::read_one(const text& formula) {
  const value root = read(formula);
  const int width = nodes[root.at].width;
  if (width > 0)
    formula.fail(0, "it must be a scalar, but is a vector of " + std::to_string(width));
  return root;
}

id typer::read_scalar(const text& formula) {
  return formula.characters.empty() ? no_node : read_one(formula).at;
}

void typer::give_extent(id index, index_t extent, const std::string& witness) {
  index_use& use = uses_[index];
  if (!use.extent) use = {true, extent, witness};
  if (use.extent.value() == extent) return;
  throw extents_differ(std::string("tilefold: ") + index_names[index] + " runs over " +
                       std::to_string(use.extent.value()) + " values where " + use.witness +
                       ", but over " + std::to_string(extent) + " where " + witness);
}

std::vector<int> typer::sources() const {
  std::vector<int> places;
  for (const auto& [name, datum] : names_)
    places.push_back(sources_.contains(name) ? sources_.at(name) : -1);
  return places;
}

/// `parameters` are the x, y and z of a function that the table defines by a formula.
typer::value typer::evaluate(const text& formula, const values& parameters) {
  values found;
  const tree phrases = parse(formula);
  for (const phrase& word : phrases) {
    values parts;
    for (const int part : word.parts) {
      parts.push_back(found[part]);
      if (word.is != phrase::kind::subscript && parameters.empty())
        check_unambiguous(phrases[part]);
    }
    switch (word.is) {
      case phrase::kind::integer:
        found.push_back({nodes.integer(word.integer)});
        break;
      case phrase::kind::real:
        found.push_back({nodes.constant(kind::float64, word.real), true});
        break;
      case phrase::kind::name:
        found.push_back(parameters.empty() ? name(word) : parameters[word.word[0] - 'x']);
        break;
      case phrase::kind::call:
        found.push_back(call(word, std::move(parts)));
        break;
      case phrase::kind::subscript:
        found.push_back(subscript(word, parts));
        break;
      case phrase::kind::component:
        found.push_back(component(word, parts[0], parts[1]));
        break;
    }
  }
  if (parameters.empty()) check_unambiguous(phrases.back());
  return found.back();
}

std::size_t typer::index_named(std::string_view word) const {
  return word.size() == 1 ? index_names.substr(0, has_k_ ? 3 : 2).find(word)
                          : std::string_view::npos;
}

/// For what is not a whole subscript, where the name of an index can only be that index.
void typer::check_unambiguous(const phrase& word) const {
  if (word.is != phrase::kind::name || index_named(word.word) == std::string_view::npos ||
      !names_.contains(word.word))
    return;
  formula_->fail(word.place, quoted(word.word) +
                                 " is an index, but the data has that name too. Rename it there");
}

typer::value typer::name(const phrase& word) {
  const auto given = names_.find(word.word);
  if (const std::size_t index = index_named(word.word); index != std::string_view::npos) {
    if (given != names_.end() && !std::holds_alternative<array>(given->second.value))
      check_unambiguous(word);
    uses_[index].used = true;
    return {static_cast<id>(index)};
  }
  if (given == names_.end()) {
    if (word.word == "pi") return {nodes.constant(kind::float64, std::numbers::pi), true};
    if (word.word == "inf") return {nodes.constant(kind::float64, highest<double>()), true};
    if (word.word == "k")
      formula_->fail(word.place, "'k' is not in the data, and only scatter has the index k");
    unknown(word, {"pi", "inf", "i", "j"});
  }
  if (std::holds_alternative<array>(given->second.value)) return subscript(word, {});

  const bool real = std::holds_alternative<double>(given->second.value);
  const auto [source, is_new] = sources_.try_emplace(given->first, nodes.numbers.size());
  if (is_new) nodes.numbers.push_back({given->first, bits_of_number(given->second)});
  return {nodes.add({.does = operation::number,
                     .type = real ? kind::float64 : kind::int64,
                     .source = source->second}),
          real};
}

typer::value typer::subscript(const phrase& word, const values& subscripts) {
  const auto given = names_.find(word.word);
  if (given == names_.end()) unknown(word, {});
  const auto* const items = std::get_if<array>(&given->second.value);
  const std::string name = quoted(word.word);
  if (items == nullptr) formula_->fail(word.place, name + " is a number, so it takes no subscript");
  if (is_complex(items->dtype))
    formula_->fail(
        word.place,
        name + " is complex, which only fourier takes. Give its two parts as a last axis");
  const auto [source, is_new] = sources_.try_emplace(given->first, nodes.arrays.size());
  const bool is_batched = std::ranges::find(batch_, word.word) != batch_.end();
  if (is_new) {
    nodes.array_names.push_back(given->first);
    nodes.arrays.emplace_back(name, *items);
    if (is_batched) nodes.arrays.back().take_batch();
  }

  const std::vector<index_t>& shape = nodes.arrays[source->second].shape;
  const std::string has_shape =
      (is_batched ? "each batch of " : "") + name + " has the shape " + shape_text(shape);
  if (subscripts.size() > shape.size() || subscripts.size() + 1 < shape.size()) {
    const std::string fewer =
        shape.empty() ? "" : ", or " + std::to_string(shape.size() - 1) + " for a vector";
    formula_->fail(word.place, has_shape + ", so it takes " +
                                   counted(shape.size(), "subscript", "subscripts") + fewer +
                                   ", but has " + std::to_string(subscripts.size()));
  }
  const bool is_vector = subscripts.size() < shape.size();
  if (is_vector && (shape.back() < 1 || shape.back() > most_components)) {
    formula_->fail(word.place,
                   has_shape + ", so its last axis is a vector here, but a vector has 1 to " +
                       std::to_string(most_components) + " components. Is a subscript missing?");
  }
  node read{.does = operation::look_up,
            .type = facts_of(items->dtype).computes_in,
            .width = is_vector ? static_cast<int>(shape.back()) : 0,
            .source = source->second};
  for (const value subscript : subscripts) read.operands.push_back(as_integer(word, subscript));

  const std::vector<id>& at = read.operands;
  if (at.empty() || (at.size() == 1 && at[0] <= index_k) || at == std::vector{index_i, index_j} ||
      at == std::vector{index_j, index_i}) {
    read.does = operation::element;
    for (std::size_t axis = 0; axis < at.size(); ++axis)
      give_extent(at[axis], shape[axis], has_shape);
  }
  const id loaded =
      nodes.cast(nodes.add(read), facts_of(items->read_as.value_or(items->dtype)).computes_in);
  return {widens_ && nodes[loaded].type == kind::float32 ? nodes.cast(loaded, kind::float64)
                                                         : loaded};
}

typer::value typer::component(const phrase& word, value vector, value index) {
  const int width = nodes[vector.at].width;
  if (width == 0) formula_->fail(word.place, "a scalar has no components");
  const id at = as_integer(word, index);
  if (nodes[at].does == operation::constant && (nodes[at].bits < 0 || nodes[at].bits >= width)) {
    formula_->fail(word.place, "this vector has the components 0 to " + std::to_string(width - 1) +
                                   ", and so no " + std::to_string(nodes[at].bits));
  }
  return {nodes.add({operation::component, nodes[vector.at].type, 0, {vector.at, at}}),
          vector.loose};
}

id typer::as_integer(const phrase& word, value subscript) {
  if (nodes[subscript.at].width > 0)
    formula_->fail(word.place, "a subscript is a scalar, but here is a vector");
  if (is_real(nodes[subscript.at].type))
    formula_->fail(word.place, "a subscript is an integer, but here is a real. Wrap it in int64()");
  return nodes.cast(subscript.at, kind::int64);
}

typer::value typer::call(const phrase& word, values arguments) {
  if (word.word == "vec") return pack(word, std::move(arguments));
  const function* const f = find_function(word.word);
  if (f == nullptr) {
    std::vector<std::string_view> known{"vec"};
    for (const function& row : all_functions()) {
      if (row.name[0] >= 'a' && row.arguments != takes::flags) known.push_back(row.name);
    }
    const bool is_data = names_.contains(word.word);
    formula_->fail(word.place, "there is no function " + quoted(word.word) +
                                   (is_data ? ". A subscript goes in square brackets"
                                            : advice_on(word.word, known)));
  }
  if (f->has(repeats) ? std::ssize(arguments) < f->arity : std::ssize(arguments) != f->arity) {
    formula_->fail(word.place, quoted(word.word) + " takes " +
                                   (f->has(repeats) ? "at least " : "") +
                                   counted(f->arity, "argument", "arguments") + ", but has " +
                                   std::to_string(arguments.size()));
  }
  int width = 0;
  for (const value argument : arguments) {
    const int own = nodes[argument.at].width;
    if (own > 0 && width > 0 && own != width) {
      formula_->fail(word.place, "vectors of " + std::to_string(width) + " and " +
                                     std::to_string(own) + " components meet here");
    }
    width = greater(width, own);
  }
  if (word.word == "**") return power(arguments[0], arguments[1]);
  if (!f->has(repeats)) return apply(*f, std::move(arguments));
  value left = arguments[0];
  for (std::size_t k = 1; k < arguments.size(); ++k) left = apply(*f, {left, arguments[k]});
  return left;
}

typer::value typer::pack(const phrase& word, values scalars) {
  const auto is_vector = [&](value argument) { return nodes[argument.at].width > 0; };
  if (scalars.empty() || scalars.size() > most_components ||
      std::ranges::any_of(scalars, is_vector)) {
    formula_->fail(word.place, "'vec' takes 1 to " + std::to_string(most_components) + " scalars");
  }
  const bool loose = unify(scalars, false);
  node vector{operation::pack, nodes[scalars[0].at].type, static_cast<int>(scalars.size())};
  for (const value scalar : scalars) vector.operands.push_back(scalar.at);
  return {nodes.add(std::move(vector)), loose};
}

typer::value typer::apply(const function& f, values arguments) {
  if (f.arguments == takes::any) {
    return {nodes.cast(arguments[0].at, f.results[0])};
  }
  if (f.has(keeps_integers) && !is_real(nodes[arguments[0].at].type))
    return {nodes.cast(arguments[0].at, kind::int64)};
  const std::size_t flags = f.arguments == takes::flags    ? arguments.size()
                            : f.arguments == takes::choice ? 1
                                                           : 0;
  for (std::size_t k = 0; k < flags; ++k)
    arguments[k].at = nodes.cast(arguments[k].at, kind::boolean);
  const bool loose = unify(std::span(arguments).subspan(flags), f.arguments == takes::reals);
  if (f.is_formula()) return evaluate({"a function", f.definition}, arguments);
  std::vector<id> operands;
  for (const value argument : arguments) operands.push_back(argument.at);
  const id result = nodes.apply(f, std::move(operands));
  return {result, loose && is_real(nodes[result].type)};
}

/// As in Python, an integer to a power that is seen to be negative is a real.
typer::value typer::power(value base, value exponent) {
  const node& given = nodes[exponent.at];
  const index_t known =
      given.does == operation::number ? nodes.numbers[given.source].bits : given.bits;
  if (given.type == kind::int64 && (known < 0 || given.calls("(negative)"))) {
    exponent = {nodes.cast(exponent.at, kind::float64), true};
  }
  return apply(*find_function("**"), {base, exponent});
}

bool typer::unify(std::span<value> arguments, bool to_real) {
  kind firm = kind::int64;
  bool loose = to_real;
  for (const value argument : arguments) {
    loose |= argument.loose;
    if (!argument.loose) firm = greater(firm, nodes[argument.at].type);
  }
  loose &= !is_real(firm);
  for (value& argument : arguments)
    argument = {nodes.cast(argument.at, loose ? kind::float64 : firm), loose};
  return loose;
}

void typer::unknown(const phrase& word, std::vector<std::string_view> known) const {
  std::vector<std::string_view> given;
  for (const auto& [name, datum] : names_) given.emplace_back(name);
  known.insert(known.begin(), given.begin(), given.end());
  const bool is_function = find_function(word.word) != nullptr;
  formula_->fail(word.place, quoted(word.word) + " is not in the data" +
                                 (is_function ? ". A function's arguments go in round brackets"
                                              : suggestion(word.word, known)));
}

}  // namespace tilefold::detail::engine
