// The two reductions: over rows, and over all pairs. Each returns a `plan`.
#pragma once

#include "calls.hpp"

namespace tilefold {
namespace detail {

/// Stands for a sum of the output's type.
struct default_fold {};

template <class Output, class Fold>
auto fold_for([[maybe_unused]] const Fold& fold) {
  if constexpr (same<Fold, default_fold>) {
    static_assert(numeric<element_of<Output>>, "tilefold: this output needs a fold to be named");
    return sum<element_of<Output>>{};
  } else {
    static_assert(a_fold<Fold>,
                  "tilefold: a fold needs value_type, state_type, and const identity(), "
                  "add(state, value, index), merge(left, right) and finish(state)");
    return fold;
  }
}

template <class Executor, class Input>
concept takes_rows = is_executor<Executor> && table<decltype(adapt(std::declval<Input&>()))>;

/// The fold to use, where `Output` is the sequence that takes its results.
template <class Output, class F, class Fold>
auto checked_fold(const Fold& given) {
  auto fold = fold_for<Output>(given);
  check_storable<value_of<decltype(fold)>, state_of<decltype(fold)>>();
  static_assert(!a_fold<F>, "tilefold: the callable comes before the fold");
  static_assert(stores<decltype(fold.finish(fold.identity())), Output>,
                "tilefold: the output cannot hold the fold's result. It must be writable; an "
                "index needs std::int64_t; several results need a zip with a member for each");
  return fold;
}

template <class Output, class F, class Fold>
auto make_reduction(const Output& output, const F& f, const Fold& given) {
  static_assert(!ordered_fold<Fold>,
                "tilefold: this fold needs its order, which only scan_rows keeps");
  auto fold = checked_fold<Output, F>(given);
  return reduction<Output, F, decltype(fold)>{output, f, fold};
}

template <class Targets, class Sources, class Output, class F, class Fold>
auto make_pairs_job(const char* call, Targets& targets, Sources& sources, Output&& output,
                    const F& f, const Fold& fold) {
  check_outlives<Output>();
  auto rows = as_sequence("targets", targets);
  auto columns = as_sequence("sources", sources);
  auto results = as_sequence("output", output);
  check_storable<element_of<decltype(rows)>, element_of<decltype(columns)>>();
  if (results.size() != rows.size())
    refuse(call, ": output has ", results.size(), " elements, but targets has ", rows.size());
  const auto reduction = make_reduction(results, f, fold);
  return pairs_job<decltype(rows), decltype(columns), decltype(results), F,
                   decltype(reduction.fold)>{reduction, rows, columns};
}

template <class Table>
void check_has_shape(const char* call, const Table& rows) {
  if (rows.rows() != any_extent && rows.columns() != any_extent) return;
  refuse(call, ": input has no number of ", rows.rows() == any_extent ? "rows" : "columns",
         "; zip per_row and per_column with a matrix, or with each other");
}

}  // namespace detail

inline namespace TILEFOLD_MODE {

/// `output[i]` becomes the fold, over the elements x of row i of `input`, of `f(x)`. The fold is a
/// sum by default. With no callable, the elements themselves are folded.
template <detail::of_one_rank Executor, class Input, class Output, class F = detail::unchanged,
          class Fold = detail::default_fold>
auto reduce_rows(const Executor& executor, Input&& input, Output&& output, F f = {},
                 Fold fold = {}) {
  if constexpr (!detail::takes_rows<Executor, Input>) {
    detail::check_executor<Executor>();
    static_assert(!detail::is_executor<Executor>,
                  "tilefold: reduce_rows takes rows, from tf::matrix or tf::ragged");
    return plan{};
  } else if constexpr (requires { typename F::state_type; } &&
                       detail::same<Fold, detail::default_fold>) {
    return reduce_rows(executor, input, std::forward<Output>(output), detail::unchanged{}, f);
  } else {
    detail::check_executor<Executor, Input, Output>();
    detail::check_outlives<Output>();
    auto rows = detail::adapt(input);
    auto results = detail::as_sequence("output", output);
    detail::check_storable<detail::element_of<detail::row_of<decltype(rows)>>>();
    detail::check_has_shape("reduce_rows", rows);
    if (results.size() != rows.rows()) {
      detail::refuse("reduce_rows: output has ", results.size(), " elements, but input has ",
                     rows.rows(), " rows");
    }
    const auto reduction = detail::make_reduction(results, f, fold);
    const detail::rows_job<decltype(rows), decltype(results), F, decltype(reduction.fold)> job{
        reduction, rows};
    return detail::check_and_execute(executor, "reduce_rows", job, detail::named{"input", rows});
  }
}

/// `output[i]` becomes the fold, over all j, of `f(targets[i], sources[j])`: a sum by default.
template <detail::of_one_rank Executor, class Targets, class Sources, class Output, class F,
          class Fold = detail::default_fold>
auto reduce_pairs(const Executor& executor, Targets&& targets, Sources&& sources, Output&& output,
                  F f, Fold fold = {}) {
  detail::check_executor<Executor, Targets, Sources, Output>();
  const auto job = detail::make_pairs_job("reduce_pairs", targets, sources,
                                          std::forward<Output>(output), f, fold);
  return detail::check_and_execute(executor, "reduce_pairs", job,
                                   detail::named{"targets", job.targets},
                                   detail::named{"sources", job.sources});
}

}  // namespace TILEFOLD_MODE
}  // namespace tilefold
