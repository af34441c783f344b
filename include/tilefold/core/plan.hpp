// The record of how a call ran.
#pragma once

#include "traits.hpp"

namespace tilefold {

/// What a call chose to do. Every call returns one, and `<<` prints it.
struct plan {
  const char* executor = "";
  const char* kernel = "none";  ///< the schedule's name; "none" where there was nothing to do
  int lanes = 1;                ///< GPU threads that share a row
  int rows_per_thread = 1;      ///< rows or targets that one thread holds at a time
  int tile = 0;                 ///< elements staged together; 0 where none are
  index_t split = 1;            ///< parts of a row that are folded apart, then merged
  index_t grid = 0;             ///< GPU blocks, or CPU tasks
  int threads = 1;              ///< in a GPU block, or on the CPU
  int shared_bytes = 0;         ///< in a GPU block
  int registers = 0;            ///< of a GPU thread
  double occupancy = 0;         ///< the share of a multiprocessor's threads that can be resident
  index_t scratch_bytes = 0;    ///< temporary memory
  index_t memory_bytes = 0;     ///< the budget of a formula's call; 0 where it has none
  index_t pieces = 1;           ///< that it runs in; the fields above describe the first
  const char* reason = "";      ///< why this schedule, where another might be expected
};

}  // namespace tilefold
