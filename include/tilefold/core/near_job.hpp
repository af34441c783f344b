// The job of `reduce_near`, and the jobs of all pairs that define it.
#pragma once

#include "jobs.hpp"
#include "near_metric.hpp"
#include "plan.hpp"
#include "ranking.hpp"
#include "several.hpp"

namespace tilefold::detail {

/// A callable that gives no value for the pairs that are not near.
template <class Metric, class F>
struct if_near {
  Metric metric;
  F f;
};

template <class Wanted, class Side, class Metric, class F, class Target, class Source>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto call(const if_near<Metric, F>& masked,
                                               const Target& target, const Source& source) {
  auto term = call<Wanted, Side>(masked.f, target, source);
  const bool is_near =
      masked.metric.is_near(masked.metric.square(position_of(target), position_of(source)));
  return maybe<Wanted>(value_in(term), is_near && is_present(term));
}
/// For an element of `as_rows`.
template <class Wanted, class Side, class Metric, class F, class Pair>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto call(const if_near<Metric, F>& masked, const Pair& pair) {
  return call<Wanted, Side>(masked, get<0>(pair), get<1>(pair));
}

/// `Pairs` is a `pairs_job` with an `if_near`. It is the whole job if `Nearest` is 0. Otherwise
/// each target takes only so many sources.
template <class Pairs, int Nearest>
struct near_job : Pairs {};

/// Any other fold may record indices, and so may be given only rising ones.
template <class Fold>
inline constexpr bool ignores_indices = false;
template <template <class> class Fold, class T>
inline constexpr bool ignores_indices<Fold<T>> =
    one_of<Fold<T>, sum<T>, prod<T>, min<T>, max<T>, mean<T>, var<T>, stddev<T>, logsumexp<T>>;
template <class Positions, class... Fold>
inline constexpr bool ignores_indices<several<Positions, Fold...>> = (ignores_indices<Fold> && ...);

template <class Metric>
struct near_square {
  Metric metric;

  template <class Point>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE auto operator()(const Point& a, const Point& b) const {
    const auto square = metric.square(a, b);
    return maybe<typename Metric::T>(square, metric.is_near(square));
  }
};

/// The output of a search. It folds a job's terms over the sources that were found.
template <class Pairs, class Side>
struct found_sources {
  Pairs job;

  /// Calls `take(value, j)` for target i and each j of `found` but -1, from the lowest up.
  TILEFOLD_EITHER_SIDE
  template <int K, class Take>
  TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void for_each_value(index_t i, const vec<index_t, K>& found,
                                                           Take take) const {
    const auto target = job.targets[i];
    index_t j = -1;
    TILEFOLD_ROLLED
    for (int taken = 0; taken < K; ++taken) {
      index_t next = highest<index_t>();
      repeat<K>([&](int k) { next = found[k] > j ? lesser(next, found[k]) : next; });
      if (next == highest<index_t>()) return;
      j = next;
      const auto term = call<value_of<fold_of<Pairs>>, Side>(job.f.f, target, job.sources[j]);
      if (is_present(term)) take(value_in(term), j);
    }
  }
};

template <class Pairs, class Side, class Found>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE void store(const found_sources<Pairs, Side>& output, index_t i,
                                                const Found& found) {
  const Pairs& job = output.job;
  job.visit(side_check<Side>{});
  check_side<Side>(job.fold);
  job_state<Pairs> state = job.fold.identity();
  output.for_each_value(i, get<1>(found), [&](const value_of<fold_of<Pairs>>& value, index_t j) {
    state = job.fold.add(state, value, j);
  });
  job.finish(i, state);
}

/// The `pairs_job` that gives a job's results. For the nearest it is a search, whose output runs
/// the job's code on that `Side`.
template <class Side, class Pairs, int Nearest>
auto as_pairs(const near_job<Pairs, Nearest>& job) {
  const Pairs& all = job;
  if constexpr (Nearest == 0) {
    return all;
  } else {
    using metric = decltype(all.f.metric);
    using output = found_sources<Pairs, Side>;
    const auto targets = positions_in(all.targets);
    const auto sources = positions_in(all.sources);
    return pairs_job<plain<decltype(targets)>, plain<decltype(sources)>, output,
                     near_square<metric>, smallest<typename metric::T, Nearest>>{
        {{all}, {all.f.metric}, {}}, targets, sources};
  }
}

/// Whether the targets and the sources are known to have the same positions.
template <class Job>
bool shares_points(const Job& job) {
  const auto targets = positions_in(job.targets);
  const auto sources = positions_in(job.sources);
  if constexpr (requires { targets.data() == sources.data(); }) {
    return targets.data() == sources.data() && targets.size() == sources.size() &&
           targets.stride() == sources.stride();
  }
  return false;
}

inline plan because(const char* reason, plan chosen) {
  chosen.reason = reason;
  return chosen;
}

}  // namespace tilefold::detail
