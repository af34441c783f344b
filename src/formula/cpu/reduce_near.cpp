// A reduction over near pairs. A task folds a few groups of targets from start to end.
#include "near_pairs.hpp"
#include "reducer.hpp"

namespace tilefold::detail::engine {
namespace {

class near_reduction {
 public:
  near_reduction(const typed_call& job, range columns)
      : job_(job), folds_(reducers_for(job, true)), sources_(static_cast<double>(columns.size())) {}

  /// As many as keep their states in the cache.
  int task_groups() const {
    index_t bytes = 0;
    for (const auto& fold : folds_) bytes += fold->state_bytes();
    return power_of_two_below((256 << 10) / (bytes * simd_step), walk_groups);
  }

  /// Returns false, with nothing written, if the data defeats the tree.
  bool run(const execution_plan& chosen, range rows, range columns, const plan& tasks,
           const cpu_options& options) {
    tiles_ = walkers_for(job_, {job_.term, job_.where, job_.beside_term()}, {}, {}, tasks.threads);
    pairs_ = near_pairs_for(job_, chosen, rows, columns, tiles_, options);
    for (const auto& fold : folds_) {
      fold->is_near = true;
      fold->prepare(tasks.threads, tasks.rows_per_thread, {}, 1);
    }
    // A piece knows too little of its sums to check their error.
    first_share_ = first_share(chosen.near->aim, job_.carried ? 0 : job_.tolerance, rounding_);
    if (!pairs_->survey([&](range groups, int thread) { fold_groups(groups, thread); }))
      return false;
    const index_t each = task_groups();
    run_tasks(tasks.grid, tasks.threads, [&](index_t task) {
      if (job_.stops()) return;
      const int thread = thread_number(tasks.threads);
      const range groups{task * each, lesser((task + 1) * each, pairs_->groups())};
      fold_groups(groups, thread);
      for (const auto& fold : folds_) fold->end_at(thread, pairs_->targets(groups), rows.begin);
    });
    return true;
  }

 private:
  /// Partial sums may be far larger than sums that cancel, so what `tol` has skipped is checked.
  void fold_groups(range groups, int thread) {
    const std::span<const double> bars = fold_with(first_share_, groups, thread);
    const auto is_within = [&](const auto& fold) {
      return fold->is_within(job_.tolerance, thread, bars, sources_);
    };
    if (first_share_ > rounding_ && !std::ranges::all_of(folds_, is_within))
      fold_with(rounding_, groups, thread);
  }

  /// All that a sum skips is at most `share` of its size on the way. Returns the bars.
  std::span<const double> fold_with(double share, range groups, int thread) {
    walker& tiles = tiles_[thread];
    const auto take = [&](strips layout, int count) {
      const id partner = job_.beside_term();
      const tile_terms terms{tiles(job_.term),
                             partner == no_node ? lanes{} : tiles(partner),
                             job_.where == no_node ? nullptr : tiles(job_.where).of<flag>(),
                             count,
                             tiles.ahead(),
                             pairs_->sources(thread)};
      for (const auto& fold : folds_) fold->add(thread, 0, layout, terms);
    };
    const auto lower_bars = [&](range rows, double* bars) {
      std::array<double, walk_targets> own;
      std::fill(own.begin() + rows.begin, own.begin() + rows.end, -HUGE_VAL);
      for (const auto& fold : folds_) fold->raise_bars(thread, rows, share / sources_, own.data());
      for (index_t row = rows.begin; row < rows.end; ++row) bars[row] = lesser(bars[row], own[row]);
    };
    for (const auto& fold : folds_) fold->start(thread, {0, std::ssize(pairs_->targets(groups))});
    return pairs_->walk(groups, thread, {std::ref(take), std::ref(lower_bars)});
  }

  const typed_call& job_;
  reducer_list folds_;
  double sources_;
  double rounding_ =
      job_.term_kind() == kind::float32 ? rounding_share<float> : rounding_share<double>;
  double first_share_ = 0;
  std::vector<walker> tiles_;
  std::unique_ptr<near_pairs> pairs_;
};

}  // namespace

std::optional<plan> reduce_near_on_cpu(const typed_call& job, const execution_plan& chosen,
                                       range rows, range columns, const cpu_options& options) {
  if (!takes_tree(job, chosen, rows, columns)) return {};
  near_reduction reduction(job, columns);
  const plan tasks = describe_near(job, chosen, rows, columns, reduction.task_groups(), options);
  if (options.dry || reduction.run(chosen, rows, columns, tasks, options)) return tasks;
  return {};
}

}  // namespace tilefold::detail::engine
