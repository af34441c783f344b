// Which way a tile's lanes run.
#pragma once

#include "../request.hpp"
#include "copy.hpp"

namespace tilefold::detail::engine {

struct course {
  /// Whether lanes take neighbouring values of i, and not of j.
  bool runs_down = false;
  /// Segments that a tile should hold. Where lanes cross an array's memory, several share its cache
  /// lines.
  int abreast = 1;
  /// The fewest lanes in a segment, where tiles are too short for all those.
  int least_window = 64;

  /// Of what lies `down` apart along i and `along` apart along j.
  tile_strides strides(index_t down, index_t along, index_t component) const {
    return runs_down ? tile_strides{along, down, component} : tile_strides{down, along, component};
  }
  tile_strides strides(const result& out, int components) const {
    return strides(out.row_stride * components, out.column_stride * components, 1);
  }
};

/// Columns below which a row takes longer to start and end than to turn.
inline constexpr index_t narrow_row = 32;
/// Rows below which lanes run down only where memory does.
inline constexpr index_t few_rows = 32;

/// Lanes follow the memory of the call's matrices, unless that axis is short. A row is short below
/// `narrow` columns; with 0, lanes never run down.
course course_for(const request& job, index_t narrow);

/// Whether anything depends on j alone, so that rows gain by going through the columns together.
bool shares_columns(const request& job);

/// Whether ragged rows' terms do not depend on i, so that they can be computed as one row.
bool ignores_rows(const request& job);

}  // namespace tilefold::detail::engine
