// `<<` for plans.
#pragma once

#include <cmath>
#include <ostream>
#include <sstream>
#include <string_view>

#include "core/plan.hpp"

namespace tilefold {

inline std::ostream& operator<<(std::ostream& out, const plan& chosen) {
  const std::string_view executor = chosen.executor;
  std::ostringstream text;
  text << executor << ' ' << chosen.kernel;
  if (*chosen.reason != '\0') text << " (" << chosen.reason << ')';
  if (chosen.memory_bytes > 0) {
    text << ", " << chosen.pieces << (chosen.pieces == 1 ? " piece" : " pieces") << " within "
         << chosen.memory_bytes << " B";
  }
  if (executor == "reference" || chosen.grid == 0) return out << text.str();
  text << ": ";
  if (executor == "gpu") text << "lanes " << chosen.lanes << ", ";
  text << "rows a thread " << chosen.rows_per_thread << ", tile " << chosen.tile << ", split "
       << chosen.split;
  if (executor == "gpu") {
    text << ", grid " << chosen.grid << " x " << chosen.threads << ", shared memory "
         << chosen.shared_bytes << " B, registers " << chosen.registers << ", occupancy "
         << std::lround(100 * chosen.occupancy) << '%';
  } else {
    text << ", tasks " << chosen.grid << ", threads " << chosen.threads;
  }
  text << ", scratch " << chosen.scratch_bytes << " B";
  return out << text.str();
}

}  // namespace tilefold
