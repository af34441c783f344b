// Gives the pieces of a scan the wide stores of a whole one.
#pragma once

#include "../block/store.hpp"
#include "../core/carry.hpp"

namespace tilefold::detail {

template <class Row, class Fold>
TILEFOLD_DEVICE TILEFOLD_INLINE bool takes_packs(const continued_row<Row, Fold>& row,
                                                 index_t first) {
  return takes_packs(row.results, first);
}

template <int Pack, class Row, class Fold, int Count>
TILEFOLD_DEVICE TILEFOLD_INLINE void store_packs(const continued_row<Row, Fold>& row, index_t first,
                                                 const vec<partial<Fold>, Count>& own,
                                                 int step = 0) {
  if (row.last >= 0) {
    repeat<Count>([&](int slot) {
      if (first + (slot / Pack * step + slot % Pack) == row.last) *row.carried = own[slot].state;
    });
    return;
  }
  vec<decltype(row.result(own[0])), Count> results;
  repeat<Count>([&](int slot) { results[slot] = row.result(own[slot]); });
  store_packs<Pack>(row.results, first, results, step);
}

}  // namespace tilefold::detail
