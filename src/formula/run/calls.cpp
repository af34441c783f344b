// formula.hpp's calls. Each only turns its arguments into a `call`.
#include "../call/bins.hpp"
#include "run.hpp"

namespace tilefold {
namespace detail::engine {
namespace {

template <class Own, class Given>
void take_option(Own& own, const Given& given) {
  own = given;
}
void take_option(option_forms::names& own, const std::string& given) { own = {given}; }
void take_option(option_forms::counts& own, const std::optional<index_t>& given) {
  if (given) own = {*given};
}
void take_option(option_forms::bin_axes& own, const std::vector<formula::histogram_axis>& given) {
  for (const formula::histogram_axis& axis : given) own.push_back({axis.bins, axis.range});
}
void take_option(option_forms::axis& own, const formula::fourier_options::axis& given) {
  const auto take = [&]<class Points>(const Points& points) {
    if constexpr (same<Points, even_axis>) own = {points};
    if constexpr (requires { points.axes; })
      own.assign(std::begin(points.axes.components), std::end(points.axes.components));
  };
  if (given) std::visit(take, *given);
}

void take_arrays(call& made, const std::string& name, const std::optional<array>& given) {
  if (given) made.arrays.push_back({name, *given});
}
void take_arrays(call& made, const std::string& name, const std::vector<array>& given) {
  if (given.empty()) return;
  const bool is_list = name == "pairs";
  if (given.size() != 2 && (is_list || given.size() != 3))
    refuse(name, " must be two arrays, ",
           is_list ? "the offsets and j" : "the offsets of i and of j, and then any mask",
           ", but are ", given.size());
  for (std::size_t k = 0; k < given.size(); ++k)
    made.arrays.push_back({name + "[" + std::to_string(k) + "]", given[k]});
}

/// The seeds are those of the results that are reals.
derivative gradient_of(call& made, const formula::executor& on) {
  derivative step{.has_seeds = !on.seeds.empty()};
  for (const std::string& name : on.gradient_by) {
    const auto found = std::ranges::find(made.data(), name, &argument::name);
    if (found == made.data().end() || !is_real(facts_of(found->items.dtype).computes_in))
      refuse("gradient names ", engine::quoted(name),
             ", which is no array of real or complex numbers in the data");
    step.inputs.push_back(static_cast<int>(found - made.data().begin()));
  }
  const std::vector<std::string>& folds = made.options.fold;
  const std::size_t formulas =
      made.options.operation == call_kind::histogram ? 1 : made.options.formulas.size();
  for (int k = 0; std::cmp_less(k, formulas * greater<std::size_t>(folds.size(), 1)); ++k) {
    const auto* const row =
        folds.empty() ? all_folds
                      : std::ranges::find(all_folds, folds[k % folds.size()], &fold_facts::name);
    if (row == std::end(all_folds) || (row->traits & gives_index) == 0) step.outputs.push_back(k);
  }
  if (step.has_seeds && on.seeds.size() != step.outputs.size())
    refuse("gradient needs a seed for each of ", step.outputs.size(), " results of reals, but has ",
           on.seeds.size());
  for (const array& seed : on.seeds) made.arrays.push_back({"a seed", seed});
  made.derivative_count = on.seeds.size();
  return step;
}

template <class Options>
plan run_as(call_kind operation, const formula::executor& on, const formula::formula_list& formulas,
            const formula::data& names, const formula::output& to, const Options& given,
            std::vector<argument> others = {}) {
  call_options options{operation, formulas};
  call made{options};
  made.arrays.reserve(names.size() + 2);
  for (const auto& [name, datum] : names) made.add_data(name, datum);
  std::ranges::move(others, std::back_inserter(made.arrays));
#define OPTION(name, ...) \
  if constexpr (requires { given.name; }) take_option(options.name, given.name);
#define ARRAYS(name, ...) \
  if constexpr (requires { given.name; }) take_arrays(made, #name, given.name);
#include "../call/options.def"
  if constexpr (requires { given.axes; }) {
    for (std::size_t k = 0; k < given.axes.size(); ++k)
      take_arrays(made, edges_name(k), given.axes[k].edges);
  }
  if (!on.gradient_by.empty()) {
    if (on.ranks || on.memory || options.accumulate)
      refuse("gradient takes no ranks, no budget of memory and no accumulate");
    options.derivatives = {gradient_of(made, on)};
  }
  return run(on, made, to);
}

}  // namespace
}  // namespace detail::engine

namespace formula {

using detail::engine::call_kind;
using detail::engine::run_as;

plan reduce(const executor& on, const formula_list& formulas, const data& names, const output& to,
            const reduce_options& options) {
  return run_as(call_kind::reduce, on, formulas, names, to, options);
}
plan scan(const executor& on, std::string_view formula, const data& names, const output& to,
          const scan_options& options) {
  return run_as(call_kind::scan, on, formula, names, to, options);
}
plan tabulate(const executor& on, const formula_list& formulas, const data& names, const output& to,
              const tabulate_options& options) {
  return run_as(call_kind::tabulate, on, formulas, names, to, options);
}
plan pairs(const executor& on, std::string_view condition, const data& names, const output& to,
           const pairs_options& options) {
  return run_as(call_kind::pairs, on, condition, names, to, options);
}
plan scatter(const executor& on, const formula_list& formulas, const data& names, const output& to,
             const scatter_options& options) {
  return run_as(call_kind::scatter, on, formulas, names, to, options);
}
plan histogram(const executor& on, const formula_list& formulas, const data& names,
               const output& to, const histogram_options& options) {
  return run_as(call_kind::histogram, on, formulas, names, to, options);
}

plan fourier(const executor& on, const array& values, const output& to,
             const fourier_options& options) {
  if (!on.gradient_by.empty())
    detail::refuse(
        "fourier takes no gradient: it is the same sum of the conjugate seed, with times and "
        "frequencies swapped");
  std::vector<detail::engine::argument> arrays{{"values", values}};
  for (const auto& [name, axis] :
       {std::pair("times", &options.times), {"frequencies", &options.frequencies}}) {
    if (*axis && std::holds_alternative<array>(**axis))
      arrays.push_back({name, std::get<array>(**axis)});
  }
  return run_as(call_kind::fourier, on, "", {}, to, options, std::move(arrays));
}

}  // namespace formula
}  // namespace tilefold
