// How each job of the C++ calls runs across ranks.
#pragma once

#include <string>

#include "../core/fourier_job.hpp"
#include "../core/scatter_job.hpp"
#include "../core/sizes.hpp"
#include "../tilefold.hpp"
#include "exchange.hpp"
#ifdef TILEFOLD_KERNELS
#include "../kernels/continued.hpp"
#include "gpu_memory.hpp"
#endif

namespace tilefold::detail {

/// The executor that a `distributed` hands to a call. With `JoinsRow`, the ranks' slices of a scan
/// are one row.
template <class Local, bool JoinsRow = false>
struct among {
  communicator& ranks;
  Local local;
};
template <class Local, bool JoinsRow>
inline constexpr bool is_executor<among<Local, JoinsRow>> = true;
template <class Local, bool JoinsRow>
inline constexpr bool runs_on_host<among<Local, JoinsRow>> = runs_on_host<Local>;

inline namespace TILEFOLD_MODE {

/// A rank's own executor: its memory, and the steps that run there.
template <class Local>
struct own_side : local_memory {
  own_side(const Local&, bool) {}
  template <class... Arguments>
  void check(const char* call, const Arguments&...) const {
    if constexpr (same<Local, gpu>)
      execute(gpu{}, true, call, 0);  // which throws: there is no nvcc
  }
  template <class Step>
  void each(const Step& step, index_t count) const {
    run_each(cpu_options{1, false}, step, count);
  }
};

#ifdef TILEFOLD_KERNELS
template <>
struct own_side<gpu> : gpu_memory {
  own_side(const gpu& on, bool is_sent) : gpu_memory(with_explicit_stream(on).stream, is_sent) {}
  template <class... Arguments>
  void check(const char* call, const Arguments&... arguments) const {
    current_device();
    (check_on_device(call, arguments), ...);
  }
  template <class Step>
  void each(const Step& step, index_t count) const {
    compiled_launcher launcher(stream(), {}, false);
    run_each(launcher, step, count);
  }
};
#endif

template <class Local, bool JoinsRow>
class shared_call {
 public:
  shared_call(const among<Local, JoinsRow>& on, const char* call)
      : ranks_(on.ranks),
        local_(on.local),
        side_(on.local, on.ranks.takes_gpu_memory),
        call_(call) {}

  /// No rank writes until every rank's arguments have passed.
  template <class Job, class... Arguments>
  plan check_and_run(const Job& job, const Arguments&... arguments) {
    side_.check(call_, arguments...);
    if constexpr (runs_on_host<Local>) check_for_host(job);
    check_alike(
        ranks_, std::hash<std::string>{}(call_ + shared_facts(job)),
        "the operation, its types and fold, a scan's direction, and the bins or frequencies");
    return run(job);
  }

 private:
  template <class Fold>
  static const char* name_of(const Fold&) {
    return __PRETTY_FUNCTION__;
  }
  /// What must be the same on every rank, as far as the host can see it.
  template <class Job>
  static std::string shared_facts(const Job& job) {
    std::string all;
    const auto add = [&](auto... facts) {
      (all.append(reinterpret_cast<const char*>(&facts), sizeof facts), ...);
    };
    constexpr job_sizes sizes = sizes_of<Job>();
    add(JoinsRow, sizes.inner_bytes, sizes.value_bytes, sizes.state_bytes);
    if constexpr (requires { job.fold; }) all += name_of(job.fold);
    if constexpr (requires { job.options.reverse; })
      add(job.options.reverse, job.options.exclusive);
    if constexpr (requires { job.output.adds; }) add(job.output.size(), job.output.adds);
    if constexpr (requires { job.rule.width; }) add(index_t{job.rule.width});
    if constexpr (requires { job.rule.low; })
      add(job.rule.low + 0, job.rule.high + 0, job.rule.exact_low, job.rule.exact_high);
    if constexpr (requires { job.frequencies.step; }) add(job.frequencies);
    if constexpr (runs_on_host<Local> && requires { job.rule.edges; }) {
      for (index_t k = 0; k <= job.rule.bins; ++k) add(job.rule.edges[k] + 0);
    }
    return all;
  }

  template <class Job>
  plan run_here(const Job& job) {
    return execute(local_, false, call_, job);
  }
  template <class Job>
  plan run(const Job& job) {
    return run_here(job);
  }

  template <class Output, class Fold>
  row_totals totals_for(const Output& output, const Fold& fold, index_t rows) {
    return {side_, rows * bytes_of<state_of<Fold>>, rows * bytes_of<accumulator<Fold>>,
            [this, output, fold, rows](const carry& step) {
              side_.each(carry_step<Output, Fold>{step, output, fold}, rows);
            }};
  }

  /// Calls `visit(block, first)` for each rank's elements, and gives the plan of this rank's.
  template <class Items, class Visit>
  plan round(const Items& own, const Visit& visit) {
    using element = element_of<Items>;
    const std::vector<index_t> starts = starts_of(ranks_, own.size());
    std::vector<index_t> bytes(ranks_.size);
    for (int rank = 0; rank < ranks_.size; ++rank)
      bytes[rank] = share_of(starts, rank).size() * bytes_of<element>;
    plan chosen;
    pass_round(
        ranks_, side_, bytes,
        [&](char* block) {
          side_.each(store_elements<Items>{own, reinterpret_cast<element*>(block)}, own.size());
        },
        [&](const char* block, int owner) {
          const range share = share_of(starts, owner);
          const plan last =
              visit(view(reinterpret_cast<const element*>(block), share.size()), share.begin);
          if (owner == ranks_.rank) chosen = last;
        });
    return chosen;
  }

  template <class Targets, class Sources, class Output, class F, class Fold>
  plan run(const pairs_job<Targets, Sources, Output, F, Fold>& job) {
    const index_t rows = job.targets.size();
    row_totals totals = totals_for(job.output, job.fold, rows);
    const plan chosen = round(job.sources, [&]<class Block>(const Block& block, index_t first) {
      const plan own = run_here(pairs_job<Targets, Block, view<partial<Fold>>, F, unfinished<Fold>>{
          to_states(job, totals.states(), rows, first), job.targets, block});
      totals.add();
      return own;
    });
    totals.finish();
    return chosen;
  }

  template <class Table, class Output, class F, class Fold>
    requires JoinsRow
  plan run(const scan_job<Table, Output, F, Fold>& job) {
    const index_t first = starts_of(ranks_, job.input.columns())[ranks_.rank];
    row_totals totals = totals_for(no_output{}, job.fold, 1);
    run_here(piece_of(job, scan_pass::totals, totals.states(), 1, first));
    if (job.input.columns() > 0) totals.add();
    totals.merge_earlier(ranks_, job.options.reverse);
    return run_here(piece_of(job, scan_pass::results, totals.states(), 1, first));
  }

  /// `fill(own, totals)` adds this rank's sums to the totals, by way of the sink `own`.
  template <class T, class Fill>
  plan sum_over_ranks(const sink<T>& output, const Fill& fill) {
    row_totals totals = totals_for(output, sum<T>{}, output.size());
    const plan chosen =
        fill(sink<T>{{reinterpret_cast<T*>(totals.states()), output.size()}, false}, totals);
    totals.merge_all(ranks_);
    totals.finish();
    return chosen;
  }

  template <class Items, class Locate, class Rule, class Pulse, class T>
  plan run(const scatter_job<Items, Locate, Rule, Pulse, T>& job) {
    return sum_over_ranks(job.output, [&](const sink<T>& own, row_totals& totals) {
      const auto add = [&]<class Some>(const Some& items) {
        const plan chosen = run_here(
            scatter_job<Some, Locate, Rule, Pulse, T>{items, job.locate, job.rule, job.pulse, own});
        totals.add();
        return chosen;
      };
      if constexpr (requires { typename Items::outer_type; }) {
        return round(job.items.inner, [&]<class Block>(const Block& block, index_t) {
          return add(paired<decltype(Items::outer), Block>{job.items.outer, block});
        });
      } else {
        return add(job.items);
      }
    });
  }

  template <class Values, class Times, class Frequencies, class Out>
  plan run(fourier_job<Values, Times, Frequencies, Out> job) {
    job.options.tol = 0;  // the ranks' sums may cancel
    return sum_over_ranks(sink<Out>(job.output), [&](const sink<Out>& own, row_totals& totals) {
      job.output = own;
      const plan chosen = run_here(job);
      totals.add();
      return chosen;
    });
  }

  communicator& ranks_;
  Local local_;
  own_side<Local> side_;
  const char* call_;
};

template <class Local, bool JoinsRow, class Job, class... Arguments>
plan execute(const among<Local, JoinsRow>& on, bool, const char* call, const Job& job,
             const Arguments&... arguments) {
  return shared_call(on, call).check_and_run(job, arguments...);
}

}  // namespace TILEFOLD_MODE
}  // namespace tilefold::detail
