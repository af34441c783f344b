// What launch sequences share. Each sequence is written once, for any launcher, which has
//   device()                     the device's facts
//   sizes(job)                   the job's sizes
//   sizes_vary                   whether the job's type leaves them open
//   describe(plan, kernel, job)  fills in the kernel's registers and occupancy, and adds its own
//                                shared memory to the dynamic bytes that the plan holds
//   arena()                      where scratch comes from: see `take_scratch`
//   run(kernel, job, grid, threads, shared_bytes = 0)
//   behind(gate, passes)         lets the device choose whether those passes run
//   dry()                        whether `run` does nothing
//
// A launcher calls a sequence twice: dry, to measure its scratch, and then to launch its kernels.
// So a sequence must make the same choices both times, and leave all its effects to the launcher.
#pragma once

#include <cmath>

#include "../core/plan.hpp"
#include "../core/sizes.hpp"
#include "../core/view.hpp"
#include "../kernels/each.hpp"
#include "../kernels/fold_each.hpp"
#include "arena.hpp"
#include "planners.hpp"

namespace tilefold::detail {

/// An array of scratch for each batch, which lasts until the sequence or a `scratch_scope` ends. It
/// is null if `count` is 0. Where the host does not know the type, `T` is void.
template <class T, class Launcher>
batch_ptr<T> take_scratch(Launcher& launcher, index_t count, int bytes_each = bytes_of<T>) {
  return launcher.arena().take(count * bytes_each, launcher.device().batches).template as<T>();
}

/// The same for states of a job's fold.
template <class Launcher, class Job>
batch_ptr<void> take_states(Launcher& launcher, const Job& job, index_t count) {
  return take_scratch<void>(launcher, count, launcher.sizes(job).state_bytes);
}

/// `holds ? yes(launcher) : no(launcher)`, for a condition on a job's sizes. Where its type settles
/// that as `Known`, the other branch compiles no kernel.
template <bool Known, class Launcher, class Yes, class No>
auto branch(Launcher& launcher, [[maybe_unused]] bool holds, [[maybe_unused]] Yes yes,
            [[maybe_unused]] No no) {
  if constexpr (Launcher::sizes_vary) {
    return holds ? yes(launcher) : no(launcher);
  } else if constexpr (Known) {
    return yes(launcher);
  } else {
    return no(launcher);
  }
}

/// The same for `start.operator()<count>()`, where `count` is 1, 2 or 4.
template <int Known, class Launcher, class Start>
plan with_count(const Launcher&, [[maybe_unused]] int count, Start start) {
  if constexpr (Launcher::sizes_vary) {
    return count == 4   ? start.template operator()<4>()
           : count == 2 ? start.template operator()<2>()
                        : start.template operator()<1>();
  } else {
    return start.template operator()<Known>();
  }
}

/// How many threads of a kernel the device holds at once, in the blocks that `probe` describes.
template <class Launcher, class Kernel, class Job>
index_t wave_of(Launcher& launcher, const Kernel& kernel, const Job& job, plan probe) {
  launcher.describe(probe, kernel, job);
  const auto most = static_cast<double>(launcher.device().resident_threads());
  return greater<index_t>(std::lround(probe.occupancy * most), probe.threads);
}

/// Calls `step(i)` on the device for each i below `count`.
template <class Launcher, class Step>
void run_each(Launcher& launcher, const Step& step, index_t count) {
  constexpr int threads = each_kernel::most_threads;
  if (count > 0) launcher.run(each_kernel{count}, step, ceil_div(count, threads), threads);
}

/// Leaves the fold of `term(k)` for each k below `count` in scratch.
template <class Fold, class Launcher, class Term>
batch_ptr<state_of<Fold>> fold_each(Launcher& launcher, const Term& term, index_t count) {
  using kernel = fold_each_kernel<Fold>;
  using state = state_of<Fold>;
  constexpr int threads = kernel::most_threads;
  const index_t blocks =
      greater<index_t>(lesser(count / 4, launcher.device().resident_threads()) / threads, 1);
  const batch_ptr<state> total = take_scratch<state>(launcher, 1);
  const batch_ptr<state> of_blocks = blocks > 1 ? take_scratch<state>(launcher, blocks) : total;
  launcher.run(kernel{count, of_blocks}, term, blocks, threads);
  if (blocks > 1) launcher.run(kernel{blocks, total}, stored_terms<state>{of_blocks}, 1, threads);
  return total;
}

/// Scratch that starts as zeros.
template <class T, class Launcher>
batch_ptr<T> take_zeros(Launcher& launcher, index_t count) {
  const batch_ptr<T> words = take_scratch<T>(launcher, count);
  run_each(launcher, clear_words<T>{{words, count}}, count);
  return words;
}

}  // namespace tilefold::detail
