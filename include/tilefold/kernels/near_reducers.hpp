// How a lane keeps its target's state while sources come in the order of a tree.
//
// A near reducer has a type `storage`, for what need not stay in registers, and
//   start(fold, storage)
//   add_tile(fold, cells, count, term_of)   the whole warp must call it. `term_of(cell)` is a term
//   bar<T>(fold, share)                     see core/goals.hpp
//   result(fold)
#pragma once

#include "../block/bitonic.hpp"
#include "../core/goals.hpp"
#include "../core/order_keys.hpp"
#include "reducers.hpp"

namespace tilefold::detail {

/// Adds every term. If the fold `RecordsIndices`, it merges them, since they do not rise.
template <class Fold, goal Aim, bool RecordsIndices>
struct near_adder {
  using storage = accumulator<Fold>;
  adding_reducer<Fold> sums;
  int in_run;

  TILEFOLD_DEVICE TILEFOLD_INLINE void start(const Fold& fold, storage& own) {
    sums.start(fold, own, 0);
    in_run = 0;
  }
  template <class Term>
  TILEFOLD_DEVICE TILEFOLD_INLINE void add(const Fold& fold, const Term& term, unsigned index) {
    if constexpr (RecordsIndices) {
      merge_term(fold, sums.run, term, index);
    } else {
      add_term(fold, sums.run, term, index);
    }
  }
  /// After so many terms.
  TILEFOLD_DEVICE TILEFOLD_INLINE void count(const Fold& fold, int terms) {
    constexpr int run = 512;
    in_run += terms;
    if (in_run < run) return;
    sums.end_tile(fold, 0, true);
    in_run = 0;
  }
  template <int Batch, class Cell, class TermOf>
  TILEFOLD_DEVICE TILEFOLD_INLINE void add_tile(const Fold& fold, const Cell* cells, int size,
                                                TermOf term_of) {
    int k = 0;
    if constexpr (!RecordsIndices && Batch > 1) {
      TILEFOLD_ROLLED
      for (; k + Batch <= size; k += Batch) {
        decltype(term_of(*cells)) terms[Batch];
        repeat<Batch>([&](int n) { terms[n] = term_of(cells[k + n]); });
        add_terms(fold, sums.run, terms, 0);
      }
    }
    TILEFOLD_ROLLED
    for (; k < size; ++k) add(fold, term_of(cells[k]), cells[k].index);
    count(fold, size);
  }
  template <class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE T bar(const Fold& fold, double share) const {
    if constexpr (Aim == goal::sum) {
      return bar_of_sum(result(fold), static_cast<scalar_of<state_of<Fold>>>(share));
    } else {
      using exponent = decltype(sums.run.shift);
      return bar_of_exponentials(result(fold), scalar::log(static_cast<exponent>(share)));
    }
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE state_of<Fold> result(const Fold& fold) const {
    if constexpr (exact_fold<Fold>) return sums.run;
    return fold.merge(sums.result(fold, 0), sums.run);
  }
};

/// Keeps the best terms in order, ties by index. A tile is first screened against the worst of
/// them, and lanes then insert what is left together.
template <class Fold, goal Aim>
struct near_keeper {
  using value = value_of<Fold>;
  using order = choose<Aim == goal::least, ascending<value>, descending<value>>;
  using keys = order_keys<value, order>;
  using entry = sort_entry<typename keys::key>;
  struct storage {};

  TILEFOLD_HOST_DEVICE static constexpr int places() {
    if constexpr (keeping_fold<Fold>) return decltype(state_of<Fold>::values)::size();
    return 1;
  }
  entry best[places()];

  TILEFOLD_DEVICE TILEFOLD_INLINE void start(const Fold&, storage&) {
    repeat<places()>([&](int k) { best[k] = entry::vacant(); });
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE value value_at(int k) const {
    return best[k].is_vacant() ? order::unit() : keys::value(best[k].key);
  }
  template <int Batch, class Cell, class TermOf>
  TILEFOLD_DEVICE TILEFOLD_INLINE void add_tile(const Fold&, const Cell* cells, int size,
                                                TermOf term_of) {
    const value worst = value_at(places() - 1);
    unsigned wanted = 0;
    TILEFOLD_ROLLED
    for (int first = 0; first < size; first += Batch) {
      unsigned own = 0;
      repeat<Batch>([&](int n) {
        const auto term = term_of(cells[first + n]);
        if (is_present(term) && !order::behind(value_in(term), worst)) own |= 1U << n;
      });
      wanted |= own << first;
    }
    for (wanted &= whole_warp >> (warp_lanes - size); wanted != 0; wanted &= wanted - 1) {
      const Cell& cell = cells[lowest_lane(wanted)];
      insert({keys::of(value_in(term_of(cell))), cell.index});
    }
  }
  template <class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE T bar(const Fold&, double) const {
    if (best[places() - 1].is_vacant()) return open_bar<T>;
    return bar_of_worst(static_cast<T>(value_at(places() - 1)), Aim == goal::least);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE state_of<Fold> result(const Fold& fold) const {
    state_of<Fold> state = fold.identity();
    if constexpr (keeping_fold<Fold>) {
      const index_t first_index = fold.add(state, value{}, 0).indices[0];  // of a piece
      repeat<places()>([&](int k) {
        state.values[k] = value_at(k);
        if (!best[k].is_vacant()) state.indices[k] = first_index + best[k].offset;
      });
      return state;
    } else {
      return best[0].is_vacant() ? state : fold.add(state, value_at(0), best[0].offset);
    }
  }

 private:
  TILEFOLD_DEVICE TILEFOLD_INLINE void insert(entry next) {
    bool moves = next.precedes(best[places() - 1]);
    repeat<places()>([&](int step) {
      const int k = places() - 1 - step;
      const entry above = best[greater(k - 1, 0)];
      const bool above_moves = k > 0 && next.precedes(above);
      if (moves) best[k] = above_moves ? above : next;
      moves = above_moves;
    });
  }
};

template <class Space, class Fold>
using near_reducer =
    choose<Space::aim == goal::least || Space::aim == goal::greatest, near_keeper<Fold, Space::aim>,
           near_adder<Fold, Space::aim, Space::records_indices>>;

}  // namespace tilefold::detail
