// What a fold is, and the ways in which every executor feeds one.
//
// A fold has the types `value_type` and `state_type`, and four const functions:
//   identity()                 the state of no values
//   add(state, value, index)   the state with one more value; one state sees rising indices
//   merge(left, right)         the state of both; associative, and for reductions commutative
//   finish(state)              the result
// It may also have
//   exact                      true where grouping cannot change the result, so that no subtotals
//                              are kept
//   ordered                    true where `merge` does not commute, so that reductions refuse it
//   neutral()                  a value that changes no state, to stand in for "no value"
//   ignores(state, value)      true only where `add` would change nothing, whatever the index
//   add_all(state, terms, first)  `add` for an array of terms whose indices start at `first`
#pragma once

#include "call.hpp"

namespace tilefold {

template <class Fold>
using state_of = typename Fold::state_type;

namespace detail {

template <class Fold>
using value_of = typename Fold::value_type;

template <class Fold>
concept a_fold = requires(const Fold& fold, state_of<Fold> state, const value_of<Fold>& value) {
  state = fold.identity();
  state = fold.add(state, value, index_t{});
  state = fold.merge(state, state);
  fold.finish(state);
};
template <class Fold>
concept exact_fold = Fold::exact;
template <class Fold>
concept ordered_fold = Fold::ordered;
template <class Fold>
concept screening_fold = requires(const Fold& fold, const state_of<Fold>& state,
                                  const value_of<Fold>& value) { fold.ignores(state, value); };

/// Of the library's own folds, those whose state only the first of the best terms can change.
template <class Fold>
concept picking_fold = requires { Fold::picking_order(); };

/// And those whose state is the best few `values` in order, with their `indices`.
template <class Fold>
concept keeping_fold = requires { Fold::keeping_order(); };

/// And those whose state and result are vecs, made by one fold for each component.
template <class Fold>
concept componentwise_fold = requires { Fold::component_fold(); };

/// And those whose values a scan keeps and adds twice, since they are smaller than their states.
/// These have `neutral` and need no index, and a value, or its member `term`, can hold a result.
template <class Fold>
concept replayed_fold = Fold::replayed;

/// Wrapped, so that no state is taken for a zip's element or a maybe. Its type names the fold,
/// since the host of a formula does not know the state's.
template <class Fold>
struct partial {
  state_of<Fold> state;
};

/// Has the compiler refuse a fold that `Side` cannot run.
TILEFOLD_EITHER_SIDE
template <class Side, class Fold>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto check_side(const Fold&) {
  static_cast<void>(&Side::template use<Fold>);
}

template <class Fold, class Term>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void add_term(const Fold& fold, state_of<Fold>& state,
                                                   const Term& term, index_t index) {
  if constexpr (screening_fold<Fold> && sizeof(state) > 32) {  // not worth copying in vain
    if (fold.ignores(state, value_in(term))) return;
  }
  if (is_present(term)) state = fold.add(state, value_in(term), index);
}

/// `add_term` for an index that may lie below some that the state has seen.
template <class Fold, class Term>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void merge_term(const Fold& fold, state_of<Fold>& state,
                                                     const Term& term, index_t index) {
  if constexpr (screening_fold<Fold>) {
    if (fold.ignores(state, value_in(term))) return;
  }
  if (is_present(term)) state = fold.merge(state, fold.add(fold.identity(), value_in(term), index));
}

/// Adds terms with the indices first, first + 1, ... A fold that selects soon ignores nearly every
/// term, and then pays one comparison for each.
template <class Fold, class Term, int N>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void add_terms(const Fold& fold, state_of<Fold>& state,
                                                    const Term (&terms)[N], index_t first) {
  if constexpr (screening_fold<Fold>) {
    bool ignored = true;
    TILEFOLD_UNROLL
    for (int k = 0; k < N; ++k) {
      const bool too_poor = fold.ignores(state, value_in(terms[k]));
      ignored &= too_poor || !is_present(terms[k]);
    }
    if (ignored) return;
  }
  if constexpr (N > 1 && requires { fold.add_all(state, terms, first); }) {
    state = fold.add_all(state, terms, first);
  } else {
    TILEFOLD_UNROLL
    for (int k = 0; k < N; ++k) add_term(fold, state, terms[k], first + k);
  }
}

/// `merge` for a short chain, which some folds can do faster.
template <class Fold>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_of<Fold> merge_few(const Fold& fold,
                                                              const state_of<Fold>& left,
                                                              const state_of<Fold>& right) {
  if constexpr (requires { fold.merge_few(left, right); }) {
    return fold.merge_few(left, right);
  } else {
    return fold.merge(left, right);
  }
}

/// Keeps a long fold accurate. Values go into `run`; `end_run` merges that into a subtotal, and
/// every 128th subtotal goes into the total, so no chain of roundings grows long.
template <class Fold>
struct accumulator {
  static constexpr int runs_per_subtotal = 128;
  state_of<Fold> run, subtotal, total;
  int runs;

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void start(const Fold& fold) {
    run = subtotal = total = fold.identity();
    runs = 0;
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void end_run(const Fold& fold) {
    add_run(fold, run);
    run = fold.identity();
  }
  /// For a run that was folded elsewhere.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void add_run(const Fold& fold, const state_of<Fold>& whole) {
    subtotal = fold.merge(subtotal, whole);
    if (++runs == runs_per_subtotal) {
      total = fold.merge(total, subtotal);
      subtotal = fold.identity();
      runs = 0;
    }
  }
  /// The state of every run that has ended.
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_of<Fold> result(const Fold& fold) const {
    return fold.merge(total, subtotal);
  }
};

template <exact_fold Fold>
struct accumulator<Fold> {
  state_of<Fold> run;

  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void start(const Fold& fold) { run = fold.identity(); }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void end_run(const Fold&) {}
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void add_run(const Fold& fold, const state_of<Fold>& whole) {
    run = fold.merge(run, whole);
  }
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE state_of<Fold> result(const Fold&) const { return run; }
};

}  // namespace detail
}  // namespace tilefold
