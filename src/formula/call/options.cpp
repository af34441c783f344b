// Reads a call's options from words, the form in which Python, PyTorch's compiler and XLA hold
// them.
#include <charconv>

#include "caller.hpp"

namespace tilefold::detail::engine {
namespace {

using words = std::span<const std::string>;

template <class T>
std::optional<T> number_in(const std::string& word) {
  T number{};
  const auto [end, fault] = std::from_chars(word.data(), word.data() + word.size(), number);
  return fault == std::errc{} && end == word.data() + word.size() ? std::optional(number)
                                                                  : std::nullopt;
}

/// Integers keep all their digits.
long double real_in(const std::string& word) {
  if (const auto whole = number_in<index_t>(word)) return *whole;
  if (const auto whole = number_in<unsigned long>(word)) return *whole;
  return number_in<double>(word).value();
}

void read(words given, std::string& text) { text = given[0]; }
void read(words given, option_forms::names& names) { names.assign(given.begin(), given.end()); }
void read(words given, option_forms::integer& whole) { whole = number_in<index_t>(given[0]); }
void read(words given, option_forms::counts& counts) {
  for (const std::string& word : given) counts.push_back(number_in<index_t>(word).value());
}
void read(words given, option_forms::real& real) { real = static_cast<double>(real_in(given[0])); }
void read(words given, bool& flag) { flag = given[0] == "1"; }
void read(words given, option_forms::dtype& dtype) { dtype = type_named(given[0]); }
void read(words given, option_forms::extents& shape) {
  shape = {number_in<index_t>(given[0]), number_in<index_t>(given[1])};
}
void read(words given, option_forms::ends& ends) {
  std::ranges::transform(given, std::back_inserter(ends), real_in);
}
void read(words given, option_forms::batches& batch) {
  for (; !given.empty(); given = given.subspan(2))
    batch.emplace_back(given[0], number_in<int>(given[1]).value_or(highest<int>()));
}
/// For each, its count and two ends.
void read(words given, option_forms::bin_axes& axes) {
  for (; !given.empty(); given = given.subspan(3)) {
    axes.push_back({number_in<index_t>(given[0])});
    read(given.subspan(1, given[1].empty() ? 0 : 2), axes.back().range);
  }
}
void read(words given, option_forms::axis& axes) {
  for (; !given.empty(); given = given.subspan(3))
    axes.push_back(
        even(real_in(given[0]), real_in(given[1]), number_in<index_t>(given[2]).value()));
}
/// The mode, whether it has the results, the count of inputs, the inputs and the outputs.
void read(words given, derivative& step) {
  std::vector<int> places;
  for (const std::string& word : given.subspan(2)) places.push_back(number_in<int>(word).value());
  const auto outputs = places.begin() + 1 + places[0];
  step = {given[0] == "1", given[1] == "1", {places.begin() + 1, outputs}, {outputs, places.end()}};
}

}  // namespace

call_options options_from(std::span<const std::string> all) {
  call_options options{static_cast<call_kind>(std::ranges::find(call_names, all[0]) - call_names)};
  for (all = all.subspan(1); !all.empty();) {
    const words given = all.subspan(2, number_in<std::size_t>(all[1]).value());
    if (all[0] == "formulas") read(given, options.formulas);
    if (all[0] == "labels") read(given, options.labels);
    if (all[0] == "derivative") read(given, options.derivatives.emplace_back());
#define OPTION(name, ...) \
  if (all[0] == #name) read(given, options.name);
#define ARRAYS(...)
#include "options.def"
    all = all.subspan(2 + given.size());
  }
  return options;
}

formula_names names_in(const call_options& options) {
  std::vector<text> all;
  all.reserve(options.formulas.size());
  for (std::size_t k = 0; k < options.formulas.size(); ++k) all.push_back(options.formula(k));
  const auto add = [&]<class Option>(const char* name, std::string_view form, const Option& given) {
    if constexpr (same<Option, std::string>) {
      if (form == "formula" && !given.empty() && &given != &options.let)
        all.push_back({name, given});
    }
  };
#define OPTION(name, form, ...) add(#name, #form, options.name);
#define ARRAYS(...)
#include "options.def"
  return names_in(options.let, all);
}

needed_names names_needed_by(const call_options& options) {
  const formula_names found = names_in(options);
  needed_names all{{found.needed.begin(), found.needed.end()}};
  for (const named_part& part : found.parts) std::erase(all.data, part.name);
  for (const formula::batched& one : options.batch) all.data.push_back(one.name);
  for (const std::string_view index : found.indices) all.indices += index;
  return all;
}

}  // namespace tilefold::detail::engine
