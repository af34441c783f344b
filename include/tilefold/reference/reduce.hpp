// The definition of the reductions: one plain loop, on one thread.
#pragma once

#include "../core/jobs.hpp"
#include "folds.hpp"

namespace tilefold::detail {

template <class Table, class Output, class F, class Fold>
void run_reference(const rows_job<Table, Output, F, Fold>& job) {
  for (index_t i = 0; i < job.input.rows(); ++i) {
    const auto row = job.input.row(i);
    const range columns = columns_of(job.input, i);
    const auto each_value = [&](auto take) {
      for (index_t j = columns.begin; j < columns.end; ++j) {
        const auto term = job.template term<on_host>(row[j]);
        if (is_present(term)) take(value_in(term), j);
      }
    };
    store(job.output, i, defined::result(job.fold, each_value));
  }
}

template <class Targets, class Sources, class Output, class F, class Fold>
void run_reference(const pairs_job<Targets, Sources, Output, F, Fold>& job) {
  run_reference(job.as_rows());
}

}  // namespace tilefold::detail
