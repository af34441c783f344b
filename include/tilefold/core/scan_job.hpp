// The job of a scan.
#pragma once

#include "jobs.hpp"

namespace tilefold {

struct scan_options {
  bool exclusive = false;  ///< each result leaves out its own element
  bool reverse = false;    ///< the fold runs from each row's end to its start
};

namespace detail {

/// output(i, j) is the fold of f(input(i, k)) over k up to j. The output is a matrix, or a zip of
/// them; for ragged rows it has one row, which `row(i)` gives for any i.
template <class Table, class Output, class F, class Fold>
struct scan_job : rows_job<Table, Output, F, Fold> {
  scan_options options;

  /// A formula's table knows the direction, which takes a fifth off the time to compile a scan.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool reverses() const {
    if constexpr (requires { Table::reverses(); }) {
      return Table::reverses();
    } else {
      return options.reverse;
    }
  }

  /// The state of one term. Scans build on these with `merge` alone, since `add` may take its
  /// indices to rise.
  template <class Term>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_of<Fold> alone(const Term& term, index_t j) const {
    state_of<Fold> state = this->fold.identity();
    add_term(this->fold, state, term, j);
    return state;
  }
};

}  // namespace detail
}  // namespace tilefold
