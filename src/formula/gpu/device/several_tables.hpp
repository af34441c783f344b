// The kernel for several tables, whose formulas are the parts of one term.
#pragma once

#include "parts.hpp"
#include "tilefold/kernels/table.hpp"

namespace tilefold::detail::engine {

template <class Code>
struct table_outputs {
  outputs<Code> rows;
  index_t column_strides[outputs<Code>::most];

  struct column {
    const table_outputs& all;
    index_t j;

    template <class T>
    TILEFOLD_DEVICE TILEFOLD_INLINE void put(int k, index_t i, const T& result,
                                             index_t batch = 0) const {
      detail::assign(all.rows.template row<T>(k, i, batch)[j * all.column_strides[k]], result);
    }
  };
  template <class Value>
  TILEFOLD_DEVICE TILEFOLD_INLINE void put(index_t i, index_t j, const Value& term) const {
    Code::finish(column{*this, j}, i, term);
  }
};

/// A thread keeps one column's element, and the rows' pass through shared memory if they fit.
struct tables_kernel {
  static constexpr const char* header = "several_tables.hpp";
  static constexpr const char* name = "several tables";
  static constexpr int most_threads = 256;
  int lanes;  // that share a row: a power of two
  int tile_rows;
  unsigned column_tiles;

  template <class Job>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const Job& job) const {
    const index_t top = index_t{blockIdx.x / column_tiles} * tile_rows;
    const index_t end = lesser(top + tile_rows, job.rows.size());
    const index_t j = index_t{blockIdx.x % column_tiles} * lanes + thread_in_block() % lanes;
    const int slice = thread_in_block() / lanes;
    const int down = most_threads / lanes;
    const auto own = job.columns[lesser(j, job.columns.size() - 1)];
    const auto write_rows = [&](index_t first, int count, const auto& row) {
      if (j >= job.columns.size()) return;
      for (int i = slice; i < count; i += down)
        job.output.put(first + i, j, job.template term<on_device>(row(i), own));
    };
    constexpr int row_bytes = bytes_of<typename Job::row_element>;
    if constexpr (row_bytes > 16384) {
      write_rows(top, static_cast<int>(end - top), [&](int i) { return job.rows[top + i]; });
    } else {
      for_each_padded_tile<lesser(table_side(row_bytes), most_threads)>(
          job.rows, top, end, [&](const auto* rows, int count, index_t first) {
            write_rows(first, count, [&](int i) -> decltype(auto) { return read_cell(rows[i]); });
          });
    }
  }
};

}  // namespace tilefold::detail::engine
