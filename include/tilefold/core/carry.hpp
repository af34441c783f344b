// Lets a fold run in pieces, which are chunks of memory or the shares of ranks. Each piece leaves a
// state for each row, and those merge as the parts of a split row do.
#pragma once

#include "layout.hpp"
#include "scan_job.hpp"

namespace tilefold::detail {

/// The fold whose result is another fold's state. Its indices start at `first`.
template <class Fold>
struct unfinished {
  using value_type = value_of<Fold>;
  using state_type = state_of<Fold>;
  static constexpr bool exact = exact_fold<Fold>;
  Fold inner;
  index_t first = 0;

  template <picking_fold Inner = Fold>
  static decltype(Inner::picking_order()) picking_order();
  template <keeping_fold Inner = Fold>
  static decltype(Inner::keeping_order()) keeping_order();
  TILEFOLD_EITHER_SIDE
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type identity() const { return inner.identity(); }
  TILEFOLD_EITHER_SIDE
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add(const state_type& state,
                                                      const value_type& value,
                                                      index_t index) const {
    return inner.add(state, value, first + index);
  }
  TILEFOLD_EITHER_SIDE
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type merge(const state_type& left,
                                                        const state_type& right) const {
    return inner.merge(left, right);
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE partial<Fold> finish(const state_type& state) const {
    return {state};
  }
  TILEFOLD_EITHER_SIDE
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE value_type neutral() const
    requires requires(const Fold& fold) { fold.neutral(); }
  {
    return inner.neutral();
  }
  TILEFOLD_EITHER_SIDE
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool ignores(const state_type& state,
                                                    const value_type& value) const
    requires screening_fold<Fold>
  {
    return inner.ignores(state, value);
  }
  TILEFOLD_EITHER_SIDE
  template <class Term, int N>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_type add_all(const state_type& state,
                                                          const Term (&terms)[N], index_t at) const
    requires requires(const Fold& fold) { fold.add_all(state, terms, at); }
  {
    return inner.add_all(state, terms, first + at);
  }
};

/// The reduction that stops at its rows' states.
template <class Output, class F, class Fold>
auto to_states(const reduction<Output, F, Fold>& whole, void* states, index_t rows, index_t first) {
  return reduction<view<partial<Fold>>, F, unfinished<Fold>>{
      {static_cast<partial<Fold>*>(states), rows}, whole.f, {whole.fold, first}};
}

/// What happens to each row's total between two pieces.
struct carry {
  void* totals;                  // an `accumulator` for each row
  bool starts = false;           // whether they are first emptied
  const void* states = nullptr;  // that then join them, if any
  void* so_far = nullptr;        // where their own states then go, if anywhere
  bool finishes = false;         // whether those give the results

  /// Returns the state so far.
  TILEFOLD_EITHER_SIDE
  template <class Fold>
  TILEFOLD_HOST_DEVICE state_of<Fold> advance(const Fold& fold, index_t row) const {
    accumulator<Fold>& total = static_cast<accumulator<Fold>*>(totals)[row];
    if (starts) total.start(fold);
    if (states != nullptr) total.add_run(fold, static_cast<const state_of<Fold>*>(states)[row]);
    const state_of<Fold> state = total.result(fold);
    if (so_far != nullptr) static_cast<state_of<Fold>*>(so_far)[row] = state;
    return state;
  }
};

/// A scan's totals give no results.
struct no_output {};

/// The step that does so for one row.
template <class Output, class Fold>
struct carry_step {
  carry step;
  Output output;
  Fold fold;

  TILEFOLD_EITHER_SIDE
  TILEFOLD_HOST_DEVICE void operator()(index_t row) const {
    [[maybe_unused]] const state_of<Fold> state = step.advance(fold, row);
    if constexpr (!same<Output, no_output>) {
      if (step.finishes) store(output, row, fold.finish(state));
    }
  }
};

/// One row of `continued`.
template <class Row, class Fold>
struct continued_row {
  using value_type = element_of<Row>;
  static constexpr int pack = Row::pack;
  Row results;
  Fold fold;
  state_of<Fold>* carried;
  index_t last;

  TILEFOLD_EITHER_SIDE
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto result(const partial<Fold>& own) const {
    return fold.finish(fold.merge(*carried, own.state));
  }
};

template <class Row, class Fold>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void store(const continued_row<Row, Fold>& row, index_t j,
                                                const partial<Fold>& own) {
  if (row.last < 0) {
    store(row.results, j, row.result(own));
  } else if (j == row.last) {
    *row.carried = own.state;
  }
}

/// The output of a piece of a scan. Where `last` is -1, row i goes on from the state
/// `carried[i * stride]`. Otherwise it only leaves there its own state at that column.
template <class Output, class Fold>
struct continued {
  using row_type = continued_row<row_of<Output>, Fold>;
  Output results;
  Fold fold;
  void* carried;
  index_t stride, last;

  TILEFOLD_HOST_DEVICE index_t rows() const { return results.rows(); }
  TILEFOLD_HOST_DEVICE index_t columns() const { return results.columns(); }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE row_type row(index_t i) const {
    return {results.row(i), fold, static_cast<state_of<Fold>*>(carried) + i * stride, last};
  }
  template <class Visitor>
  TILEFOLD_HOST_DEVICE auto visit(const Visitor& visitor) const {
    results.visit(visitor);
  }
  friend bool is_flat(const continued& output, index_t) { return output.rows() == 1; }
  TILEFOLD_HOST_DEVICE friend index_t row_stride_of(const continued& output) {
    return row_stride_of(output.results);
  }
};

enum class scan_pass : unsigned char { totals, results };

/// One pass over a piece of dense rows, which starts at column `first`. `carried` takes each row's
/// total, or gives the state that comes before the row.
template <class Table, class Output, class F, class Fold>
auto piece_of(const scan_job<Table, Output, F, Fold>& job, scan_pass pass, void* carried,
              index_t stride, index_t first) {
  const bool totals = pass == scan_pass::totals;
  const index_t last = !totals ? -1 : job.options.reverse ? 0 : job.input.columns() - 1;
  return scan_job<Table, continued<Output, Fold>, F, unfinished<Fold>>{
      {{{job.output, job.fold, carried, stride, last}, job.f, {job.fold, first}}, job.input},
      {.exclusive = job.options.exclusive && !totals, .reverse = job.options.reverse}};
}

}  // namespace tilefold::detail
