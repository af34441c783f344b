// A result for every pair of a row's element and a column's. It returns a `plan`.
#pragma once

#include "calls.hpp"
#include "cpu/table.hpp"
#include "outputs.hpp"
#include "reference/table.hpp"
#ifdef TILEFOLD_KERNELS
#include "gpu/table.hpp"
#endif

namespace tilefold {
namespace detail {

template <class Rows, class Columns, class T, class F>
auto check_host_code(const table_job<Rows, Columns, T, F>& job) {
  job.visit(side_check<on_host>{});
  static_cast<void>(sizeof(job.template term<on_host>(job.rows[0], job.columns[0])));
}

}  // namespace detail

inline namespace TILEFOLD_MODE {

/// `output(i, j)` becomes `f(rows[i], columns[j])`, or stays as it is where that is `tf::none`.
/// `output` is a matrix, or a flat array that takes one row after another. An element that `map` or
/// `generate` computes is reused for a whole tile of results.
template <detail::of_one_rank Executor, class Rows, class Columns, class Output, class F>
auto tabulate(const Executor& executor, Rows&& rows, Columns&& columns, Output&& output, F f) {
  detail::check_executor<Executor, Rows, Columns, Output>();
  detail::check_outlives<Output>();
  auto down = detail::as_sequence("rows", rows);
  auto along = detail::as_sequence("columns", columns);
  const auto given = detail::as_matrix("tabulate", output, down.size(), along.size());
  static_assert(!requires { given.parts; }, "tilefold: tabulate's output cannot be a zip");
  auto results = detail::with_complex_as_vec(given);
  using value = detail::element_of<detail::row_of<decltype(results)>>;
  static_assert(detail::same<decltype(results), matrix_view<value>>,
                "tilefold: tabulate's output must be one writable matrix or array");
  detail::check_storable<detail::element_of<decltype(down)>, detail::element_of<decltype(along)>,
                         value>();
  const detail::table_job<decltype(down), decltype(along), value, F> job{down, along, results, f};
  return detail::check_and_execute(executor, "tabulate", job, detail::named{"rows", down},
                                   detail::named{"columns", along});
}

}  // namespace TILEFOLD_MODE
}  // namespace tilefold
