// A job is one checked call, ready for an executor: inputs, callable, fold and output.
#pragma once

#include "accumulate.hpp"
#include "tables.hpp"

namespace tilefold::detail {

/// The callable of a call that names none.
struct unchanged {
  template <class T>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE T operator()(const T& value) const {
    return value;
  }
};

template <class Output, class F, class Fold>
struct reduction {
  using fold_type = Fold;
  Output output;
  F f;
  Fold fold;

  template <class Side, class... Elements>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto term(const Elements&... elements) const {
    return call<value_of<Fold>, Side>(f, elements...);
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void finish(index_t i, const state_of<Fold>& state) const {
    store(output, i, fold.finish(state));
  }
};

template <class Job>
using fold_of = typename Job::fold_type;
template <class Job>
using job_state = state_of<fold_of<Job>>;

/// output[i] is the fold over j of f(input(i, j)).
template <class Table, class Output, class F, class Fold>
struct rows_job : reduction<Output, F, Fold> {
  using table_type = Table;
  using row_type = row_of<Table>;
  Table input;

  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor& visitor) const {
    input.visit(visitor);
  }
};

/// output[i] is the fold over j of f(targets[i], sources[j]).
template <class Targets, class Sources, class Output, class F, class Fold>
struct pairs_job : reduction<Output, F, Fold> {
  using target_type = element_of<Targets>;
  using source_type = element_of<Sources>;
  Targets targets;
  Sources sources;

  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor& visitor) const {
    targets.visit(visitor);
    sources.visit(visitor);
  }

  /// The same reduction with no tiles: a row for each target, a column for each source.
  TILEFOLD_HOST_DEVICE auto as_rows() const {
    using pairs = zipped_tables<row_values<Targets>, column_values<Sources>>;
    return rows_job<pairs, Output, F, Fold>{
        *this, {{{{{targets}}}, {{{sources}}}}, targets.size(), sources.size()}};
  }
};

}  // namespace tilefold::detail
