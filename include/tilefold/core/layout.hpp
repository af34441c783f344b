// Which way a table's memory runs.
#pragma once

#include "view.hpp"

namespace tilefold::detail {

/// Adds up the bytes of an element that lie closer down a column than along a row, less the rest.
struct layout_vote {
  int* balance;

  template <class T>
  TILEFOLD_HOST_DEVICE void memory(const matrix_view<T>& matrix) const {
    const index_t down = greater(matrix.row_stride(), -matrix.row_stride());
    const index_t along = greater(matrix.column_stride(), -matrix.column_stride());
    if (down != 0 && along != 0) *balance += down < along ? bytes_of<T> : -bytes_of<T>;
  }
  template <class T>
  TILEFOLD_HOST_DEVICE void memory(const view<T>&) const {}
  template <class Mapped>
  TILEFOLD_HOST_DEVICE void code(const Mapped&) const {}
};

template <class Table>
TILEFOLD_HOST_DEVICE bool is_transposed(const Table& table) {
  int balance = 0;
  table.visit(layout_vote{&balance});
  return balance > 0 && table.rows() > 1;
}

}  // namespace tilefold::detail
