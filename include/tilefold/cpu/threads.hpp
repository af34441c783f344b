// Runs numbered tasks on OpenMP's threads.
#pragma once

#include <unistd.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "../core/traits.hpp"

namespace tilefold::detail {

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): getpid cannot fail
inline const pid_t starting_process = getpid();

/// How many threads run `tasks` when the caller asks for `wanted`, where 0 is OpenMP's default.
inline int threads_for([[maybe_unused]] index_t tasks, [[maybe_unused]] int wanted) {
#ifdef _OPENMP
  if (tasks <= 1 || getpid() != starting_process) return 1;  // libgomp hangs in a forked child
  return static_cast<int>(lesser<index_t>(tasks, wanted > 0 ? wanted : omp_get_max_threads()));
#else
  return 1;
#endif
}

/// `threads` comes from `threads_for`.
template <class Task>
void run_tasks(index_t count, int threads, const Task& task) {
  if (threads == 1) {
    for (index_t t = 0; t < count; ++t) task(t);
    return;
  }
#ifdef _OPENMP
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (index_t t = 0; t < count; ++t) task(t);
#endif
}

}  // namespace tilefold::detail
