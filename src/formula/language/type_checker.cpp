#include "type_checker.hpp"

#include <numbers>

namespace tilefold::detail::engine {
namespace {

constexpr std::string_view index_names = "ijk";

/// For a function that does not exist here, but that other languages have.
std::string advice_on(std::string_view name, const std::vector<std::string_view>& known) {
  constexpr std::pair<std::string_view, const char*> habits[] = {
      {"pow", "x ** y"},         {"int", "int64(x)"},
      {"float", "float64(x)"},   {"fmod", "x % y"},
      {"minimum", "min(x, y)"},  {"maximum", "max(x, y)"},
      {"ln", "log(x)"},          {"complex", "x + 1j * y"},
      {"matmul", "a @ b"},       {"gamma", "exp(lgamma(x))"},
      {"isinf", "abs(x) == inf"}};
  for (const auto& [habit, ours] : habits) {
    if (habit == name) return std::string(". Write ") + ours;
  }
  for (const std::string_view fold : {"mean", "var", "std", "logsumexp"}) {
    if (fold == name) return ". To fold over j, give fold=" + quoted(name);
  }
  // These are functions in their own right, so a name near them is none of their typos.
  for (const std::string_view other :
       {"cot",  "sec",  "csc",  "coth",  "sech", "sind",  "cosd", "tand",
        "y0",   "y1",   "i0",   "i1",    "jn",   "exp10", "erfi", "erfcx",
        "expi", "expm", "logm", "sqrtm", "pinv", "mix",   "logit"}) {
    if (other == name) return "";
  }
  return suggestion(name, known);
}

}  // namespace

type_checker::type_checker(call_data data, bool has_k, bool widens)
    : data_(data), has_k_(has_k), widens_(widens) {
  nodes.most_nodes = most_operations;
  // Numbers that a file holds may be whole by chance.
  compares_true_values_ = widens || std::ranges::any_of(data.arrays, [](const argument& given) {
                            return given.items.read_as == type::int64;
                          });
}

void type_checker::define(formula_names names) {
  names_ = std::move(names);
  for (const named_part& part : names_.parts) {
    if (is_in_data(part.name))
      part.fail(quoted(part.name) + " is in the data too. Rename one of them");
    if (index_named(part.name) != std::string_view::npos)
      part.fail(quoted(part.name) + " is an index. Choose another name");
  }
  for (const named_part& part : names_.parts) {
    if (!names_.needed.contains(part.name)) continue;
    tensor own = read_tree(part.source, part.tree);
    if (names_.variables.contains(part.name) && !own.is_complex()) {
      for (complex_value& row : own.rows) row.real = as_variable(row.real, nodes.size());
    }
    parts_[part.name] = std::move(own);
  }
}

typed_formula type_checker::read(const text& formula, bool to_complex) {
  const tensor root = read_tree(formula, parse(formula));
  const bool is_complex = to_complex || root.is_complex();
  value flat = root.rows[0].either();
  if (is_complex || root.is_matrix) {
    nodes.most_nodes = highest<id>();  // as this adds few, and nothing would catch the error
    flat = interleaved(scalars_of(root), is_complex);
    flat.bare_array = root.rows[0].either().bare_array;
    nodes.most_nodes = most_operations;
  }
  return {flat, axes_of(root), is_complex, formula};
}

tensor type_checker::read_tree(const text& formula, const syntax_tree& tree) {
  using enum syntax_node::form;
  source_ = formula;
  // The first argument of `get` names an array, and is no value.
  std::vector<bool> is_label(tree.size());
  for (const syntax_node& word : tree) {
    if (word.is == call && word.word == "get" && !word.children.empty())
      is_label[word.children[0]] = tree[word.children[0]].is == name;
  }
  tensors found;
  try {
    for (const syntax_node& word : tree) {
      for (const int child : word.children) {
        if (word.is != subscript && !is_label[child]) check_unambiguous(tree[child]);
      }
      place_ = word.place;
      found.push_back(is_label[found.size()] ? tensor{} : check(tree, word, found));
    }
  } catch (const graph_is_full&) {
    fail("the formulas become more than " + std::to_string(most_operations) + " operations");
  }
  check_unambiguous(tree.back());
  return found.back();
}

tensor type_checker::check(const syntax_tree& tree, const syntax_node& word, const tensors& found) {
  using form = syntax_node::form;
  switch (word.is) {
    case form::name:
      return name(word);
    case form::slice:
    case form::omitted:
      return {};
    case form::imaginary:
      return made_of({}, {nodes.constant(kind::float64, word.real), true});
    case form::subscript:
      if (const auto part = parts_.find(word.word); part != parts_.end())
        return subscripted(part->second, subscripts_in(tree, word.children, found));
      if (cell_ && word.word == "k" && !is_in_data(word.word))
        return subscripted(*cell_, subscripts_in(tree, word.children, found));
      return read_array(word, subscripts_in(tree, word.children, found));
    case form::component:
      return subscripted(found[word.children[0]],
                         subscripts_in(tree, std::span(word.children).subspan(1), found));
    case form::call: {
      tensors arguments;
      for (const int child : word.children) arguments.push_back(found[child]);
      if (word.word != "get") return function_call(word, arguments);
      if (arguments.size() < 3 || !arguments[0].rows.empty() ||
          parts_.contains(tree[word.children[0]].word))
        fail(
            "'get' takes the name of an array, its subscripts and a default, as in get(x, j - 1, "
            "0)");
      return get(tree[word.children[0]], {arguments.begin() + 1, arguments.end()});
    }
    default:
      return literal(word);
  }
}

type_checker::subscripts type_checker::subscripts_in(const syntax_tree& tree,
                                                     std::span<const int> children,
                                                     const tensors& found) {
  const auto bound = [&](const syntax_node& slice, std::size_t k) -> std::optional<index_t> {
    if (k >= slice.children.size() || found[slice.children[k]].rows.empty()) return {};
    const value given = as_subscript(found[slice.children[k]]);
    if (!nodes[given.at].is(op::constant))
      source_.fail(tree[slice.children[k]].place,
                   "the ends and the step of a slice must be literal integers");
    return nodes[given.at].bits;
  };
  subscripts all;
  for (const int child : children) {
    const syntax_node& own = tree[child];
    all.push_back(own.is == syntax_node::form::slice
                      ? subscript{{}, bound(own, 0), bound(own, 1), bound(own, 2).value_or(1)}
                      : subscript{as_subscript(found[child])});
  }
  return all;
}

value type_checker::read_scalar(const text& formula) {
  const tensor root = read_tree(formula, parse(formula));
  place_ = 0;
  if (axes_of(root).empty()) return as_real(root.rows[0], "it");
  const std::string_view name = root.rows[0].either().bare_array;
  fail("it must be a scalar, but is " + described(root) +
       (name.empty() ? "" : ". Does " + quoted(name) + " lack a subscript?"));
}

void type_checker::check_axes_are_meant(const typed_formula& root) const {
  constexpr int most_plausible = 16;  // places along an axis that is as long as an index by chance
  if (root.bare_array.empty() || root.axes.empty() || root.axes[0] <= most_plausible) return;
  const std::string name(root.bare_array);
  const auto holds_name = [&](const text& own) {
    return std::less_equal()(own.characters.data(), root.bare_array.data()) &&
           std::less()(root.bare_array.data(), own.characters.data() + own.characters.size());
  };
  const auto part = std::ranges::find_if(names_.parts, holds_name, &named_part::source);
  const text& source = part != names_.parts.end() ? part->source : root.source;
  const bool is_vector = root.axes.size() == 1;
  for (const id index : {index_k, index_j, index_i}) {
    if (uses_[index].extent != root.axes[0]) continue;
    source.fail(holds_name(source) ? root.bare_array.data() - source.characters.data() : 0,
                engine::quoted(name) + " has no subscript, so the result would " +
                    (is_vector ? "be a vector of " : "have a matrix with rows numbering ") +
                    std::to_string(root.axes[0]) + ". Write " +
                    engine::quoted(name + "[" + index_names[index] + "]") + ", or " +
                    engine::quoted(name + "[:]") +
                    (is_vector ? " if a vector is meant" : " if a matrix is meant"));
  }
}

void type_checker::give_extent(id index, index_t extent, const std::string& witness,
                               extent_origin origin) {
  index_use& use = uses_[index];
  if (!use.extent) use = {true, extent, witness, origin, {}};
  if (use.extent.value() == extent) return;
  throw extents_differ(std::string("tilefold: ") + index_names[index] + " runs over " +
                       std::to_string(use.extent.value()) + " values where " + use.witness +
                       ", but over " + std::to_string(extent) + " where " + witness);
}

std::size_t type_checker::index_named(std::string_view word) const {
  return word.size() == 1 ? index_names.substr(0, has_k_ ? 3 : 2).find(word)
                          : std::string_view::npos;
}

const argument* type_checker::array_named(std::string_view word) const {
  const auto found = std::ranges::find(data_.arrays, word, &argument::name);
  return found == data_.arrays.end() ? nullptr : &*found;
}

const named_number* type_checker::number_named(std::string_view word) const {
  const auto found = std::ranges::find(data_.numbers, word, &named_number::name);
  return found == data_.numbers.end() ? nullptr : &*found;
}

bool type_checker::is_in_data(std::string_view word) const {
  return array_named(word) != nullptr || number_named(word) != nullptr ||
         std::ranges::count(data_.ignored, word) > 0;
}

/// For what is not a whole subscript, where the name of an index can only be that index.
void type_checker::check_unambiguous(const syntax_node& word) const {
  if (word.is != syntax_node::form::name || index_named(word.word) == std::string_view::npos ||
      !is_in_data(word.word))
    return;
  source_.fail(word.place,
               quoted(word.word) + " is an index, but the data has that name too. Rename it there");
}

tensor type_checker::name(const syntax_node& word) {
  if (const auto part = parts_.find(word.word); part != parts_.end()) return part->second;
  const named_number* const given = number_named(word.word);
  if (const std::size_t index = index_named(word.word); index != std::string_view::npos) {
    if (given != nullptr) check_unambiguous(word);
    uses_[index].used = true;
    if (index == index_k && cell_) return *cell_;
    return value{.at = static_cast<id>(index), .most = 0x1p40};  // more would take hours to count
  }
  if (given != nullptr) {
    if (given != &data_.numbers.back() && given[1].name == given->name)
      return made_of(number(*given), number(given[1]));
    return names_.variables.contains(word.word) ? as_variable(number(*given)) : number(*given);
  }
  if (array_named(word.word) != nullptr) {
    tensor whole = read_array(word, {});
    for (complex_value& row : whole.rows)
      row.real.bare_array = row.imag.bare_array = width_of(row) > 0 ? word.word : "";
    return whole;
  }
  if (word.word == "pi") return value{nodes.constant(kind::float64, std::numbers::pi), true};
  if (word.word == "inf") return value{nodes.constant(kind::float64, highest<double>()), true};
  unknown(word, {"pi", "inf", "i", "j"});
}

value type_checker::number(const named_number& given) {
  const auto [found, is_new] = numbers_.try_emplace(&given);
  if (is_new) {
    found->second = nodes.number(given);
    nodes.numbers.back().argument = static_cast<int>(&given - data_.numbers.data());
  }
  return {.at = found->second,
          .is_loose = is_real(given.type),
          .has_integer_data = given.is_long(),
          .is_literal = true};
}

tensor type_checker::function_call(const syntax_node& word, const tensors& arguments) {
  if (word.word == "grad") return gradient(arguments);
  if (std::optional<tensor> own = called(word.word, arguments)) return std::move(*own);
  std::vector<std::string_view> known = function_names();
  known.insert(known.end(), {"get", "grad"});
  fail("there is no function " + quoted(word.word) +
       (is_in_data(word.word) || parts_.contains(word.word)
            ? ". A subscript goes in square brackets"
            : advice_on(word.word, known)));
}

std::vector<std::string_view> type_checker::known_names(
    std::vector<std::string_view> others) const {
  std::vector<std::string_view> known(data_.ignored.begin(), data_.ignored.end());
  for (const argument& given : data_.arrays) known.emplace_back(given.name);
  for (const named_number& given : data_.numbers) known.emplace_back(given.name);
  for (const named_part& part : names_.parts) known.push_back(part.name);
  known.insert(known.end(), others.begin(), others.end());
  return known;
}

void type_checker::unknown(const syntax_node& word, std::vector<std::string_view> known) const {
  const std::string name = quoted(word.word);
  if (std::ranges::count(names_.parts, word.word, &named_part::name) > 0)
    source_.fail(word.place,
                 name + " is not defined yet. A definition may use only those before it");
  if (word.word == "k")
    source_.fail(word.place, "'k' is not in the data, and only scatter has the index k");
  source_.fail(word.place, name + " is not in the data" +
                               (std::ranges::count(function_names(), word.word) > 0
                                    ? ". A function's arguments go in round brackets"
                                    : suggestion(word.word, known_names(std::move(known)))));
}

}  // namespace tilefold::detail::engine
