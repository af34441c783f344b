// Runs numbered tasks on OpenMP's threads.
#pragma once

#include <sched.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include <atomic>
#include <exception>
#include <thread>

#include "../core/traits.hpp"
#include "float_mode.hpp"
#include "forks.hpp"

namespace tilefold::detail {

struct cpu_options {
  int threads;
  bool dry;                                      // plan, and do nothing more
  const std::atomic<bool>* abandoned = nullptr;  // set once nobody wants the results

  bool is_abandoned() const {
    return abandoned != nullptr && abandoned->load(std::memory_order_relaxed);
  }
};

/// Terms in a task: some tens of microseconds, against about one to hand it out.
inline constexpr index_t task_terms = 1 << 16;
/// Work is split until there are this many tasks.
inline constexpr index_t enough_tasks = 256;

/// How many threads run `tasks` when the caller asks for `wanted`, where 0 is OpenMP's default.
inline int threads_for([[maybe_unused]] index_t tasks, [[maybe_unused]] int wanted) {
#ifdef _OPENMP
  if (tasks <= 1 || has_forked_since_loading()) return 1;
  return static_cast<int>(lesser<index_t>(tasks, wanted > 0 ? wanted : omp_get_max_threads()));
#else
  return 1;
#endif
}

/// That this process may run on.
inline int processors() {
#ifdef _OPENMP
  return omp_get_num_procs();
#else
  return 1;
#endif
}

/// Calls `start(team)`, on a new thread where this one's pool of workers may date from before a
/// fork.
inline void start_team(void (*start)(const void*), const void* team) {
  has_forked_before_loading() ? std::thread(start, team).join() : start(team);
}

/// `threads` comes from `threads_for`. Every task runs in the default floating-point mode.
template <class Task>
void run_tasks(index_t count, int threads, const Task& task) {
  if (threads == 1) {
    const default_float_mode mode;
    for (index_t t = 0; t < count; ++t) task(t);
    return;
  }
#ifdef _OPENMP
  const auto run_team = [&] {
#pragma omp parallel num_threads(threads)
    {
      const default_float_mode mode;
#pragma omp for schedule(dynamic) nowait
      for (index_t t = 0; t < count; ++t) task(t);
    }
  };
  start_team([](const void* team) { (*static_cast<decltype(&run_team)>(team))(); }, &run_team);
#endif
}

/// Takes an exception out of `run_tasks`, whose tasks may not throw.
class first_error {
 public:
  template <class Step>
  void guard(const Step& step) {
    try {
      step();
    } catch (...) {
      if (!has_failed_.exchange(true)) error_ = std::current_exception();
    }
  }
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::atomic<bool> has_failed_ = false;
  std::exception_ptr error_;
};

/// Inside a task, which of the `threads` that `run_tasks` was given runs it.
inline int thread_number([[maybe_unused]] int threads) {
#ifdef _OPENMP
  return threads > 1 ? omp_get_thread_num() : 0;
#else
  return 0;
#endif
}

/// Calls `task(t, thread, in_turn)` for each t. Either none calls `in_turn(step)` or each does,
/// once, which runs `step()` after that of every earlier task.
template <class Task>
void run_in_turn(index_t count, int threads, const cpu_options& options, const Task& task) {
  std::atomic<index_t> taken = 0;
  std::atomic<index_t> turn = 0;
  run_tasks(threads, threads, [&](index_t thread) {
    while (!options.is_abandoned()) {
      const index_t t = taken++;
      if (t >= count) return;
      task(t, static_cast<int>(thread), [&](const auto& step) {
        while (turn.load(std::memory_order_acquire) != t) sched_yield();
        step();
        turn.store(t + 1, std::memory_order_release);
      });
    }
  });
}

/// Calls `step(i)` for each i below `count`.
template <class Step>
void run_each(const cpu_options& options, const Step& step, index_t count) {
  const index_t tasks = ceil_div(count, task_terms);
  run_tasks(tasks, threads_for(tasks, options.threads), [&](index_t task) {
    for (index_t i = task * task_terms; i < lesser((task + 1) * task_terms, count); ++i) step(i);
  });
}

}  // namespace tilefold::detail
