// A scan's task gathers a block of terms from the interpreter, takes over from the task before it
// where rows are split, scans the block in the cache, and writes it. The shape and the formula
// fix the tasks, so the bits do not depend on the number of threads.
#include "calls.hpp"
#include "scan_along.hpp"

namespace tilefold::detail::engine {
namespace {

struct scan_task {
  range rows, columns;
  /// Whether its rows start and end in it, in the order of j.
  bool has_start = true, has_end = true;
};

/// Tasks in the order of memory, of which those that share rows are neighbours.
class scan_tasks {
 public:
  scan_tasks(const typed_call& job, std::span<const index_t> offsets, const cpu_schedule& schedule)
      : job_(job) {
    const lane_order& way = schedule.way;
    const index_t capacity = greater(task_terms / job.components(), index_t{4} * simd_step);
    if (!offsets.empty()) {
      cut_ragged(offsets, capacity);
      return;
    }
    // Splitting a row costs a pass for its totals.
    const index_t least_window = schedule.shares_columns || way.abreast > 1
                                     ? greater(capacity / 16, lesser<index_t>(capacity, most_lanes))
                                     : capacity;
    columns_ = lesser(job.columns, way.runs_down ? lesser(lane_run, capacity / simd_step)
                                                 : greater(least_window, capacity / job.rows));
    rows_ = lesser(job.rows, way.runs_down ? lesser<index_t>(capacity / columns_ & -simd_step, 4096)
                                           : capacity / columns_);
    parts_ = ceil_div(job.columns, columns_);
    // A short last part would leave its thread waiting for the whole part before it.
    columns_ =
        lesser(columns_, round_up(ceil_div(job.columns, parts_), way.runs_down ? 1 : simd_step));
    if (parts_ > 1 || job.carried || schedule.shares_columns) return;
    // Whole rows wait for no other block, so theirs can fit the first-level cache.
    const index_t fitting = index_t{2} * most_lanes / (columns_ * job.components());
    const index_t least = !way.runs_down    ? way.abreast
                          : way.abreast > 1 ? index_t{2} * simd_step
                                            : 512;
    rows_ =
        lesser(rows_, greater(way.runs_down ? fitting & -2 * index_t{simd_step} : fitting, least));
    in_a_turn_ = greater<index_t>(capacity / (rows_ * columns_), 1);
  }

  index_t size() const {
    return rows_ == 0         ? 0
           : !ragged_.empty() ? std::ssize(ragged_)
                              : ceil_div(job_.rows, rows_) * parts_;
  }
  /// The most of each in a block, where ragged rows count as one.
  index_t rows() const { return rows_; }
  index_t columns() const { return columns_; }
  index_t parts() const { return parts_; }
  /// How many a thread takes at a time.
  index_t in_a_turn() const { return in_a_turn_; }

  scan_task operator[](index_t task) const {
    if (!ragged_.empty()) return ragged_[task];
    const index_t top = task / parts_ * rows_;
    const index_t left = task % parts_ * columns_;
    return {{top, lesser(top + rows_, job_.rows)},
            {left, lesser(left + columns_, job_.columns)},
            left == 0,
            left + columns_ >= job_.columns};
  }

 private:
  /// A task has whole rows, or a part of one.
  void cut_ragged(std::span<const index_t> offsets, index_t capacity) {
    for (auto top = offsets.begin(); *top < offsets.back();) {
      const auto bottom =
          greater(std::upper_bound(top, offsets.end(), *top + capacity) - 1, top + 1);
      const range rows{top - offsets.begin(), bottom - offsets.begin()};
      for (index_t left = *top; left < *bottom; left += capacity) {
        const index_t right = lesser(left + capacity, *bottom);
        ragged_.push_back({rows, {left, right}, left == *top, right == *bottom});
        columns_ = greater(columns_, right - left);
        rows_ = 1;
      }
      parts_ = greater(parts_, ceil_div(*bottom - *top, capacity));
      top = bottom;
    }
  }

  const typed_call& job_;
  index_t rows_ = 0, columns_ = 0, parts_ = 1, in_a_turn_ = 1;
  std::vector<scan_task> ragged_;
};

/// One thread's block of terms, and the states of its rows.
template <class Fold>
class scanner {
  using T = scanned_type<Fold>;
  using state = state_of<Fold>;

 public:
  scanner(const typed_call& job, std::span<const index_t> offsets, const lane_order& way,
          bool is_flat, const scan_tasks& tasks, bool carries)
      : job_(job),
        offsets_(offsets),
        way_(way),
        is_flat_(is_flat),
        tiles_(job, {job.term, job.decay}, is_flat_ ? offsets.first(0) : offsets, way),
        // An odd step more keeps columns and components apart in the cache.
        down_(way.runs_down     ? 1
              : offsets.empty() ? tasks.columns()
                                : 0),
        along_(way.runs_down ? round_up(tasks.rows(), simd_step) | simd_step : 1),
        plane_(round_up(way.runs_down ? along_ * tasks.columns() : tasks.rows() * tasks.columns(),
                        index_t{2} * simd_step) +
               simd_step),
        terms_(plane_ * job.components()),
        decays_(job.decay == no_node ? 0 : plane_ * job.nodes[job.decay].components()),
        state_rows_(carries ? round_up(tasks.rows(), simd_step) : 0),
        states_(state_rows_ * job.components(), Fold{}.identity()),
        streams_(
            tiles_.will_write(job.results[0], way.runs_down ? tasks.rows() : tasks.columns())) {}

  index_t bytes() const { return (std::ssize(terms_) + std::ssize(decays_)) * bytes_of<T>; }
  /// Of row r in the block: its total after `sum_up`, and what comes before it for `scan`.
  state& state_at(index_t r, int c) { return states_[c * state_rows_ + r]; }

  /// This thread will likely take the `next` one after it.
  void gather(const scan_task& task, const scan_task& next) {
    task_ = task;
    const index_t origin = task.rows.begin * down_ + task.columns.begin * along_;
    const auto take = [&](strips layout, int) {
      const auto keep = [&](id root, std::vector<T>& block) {
        store_tile(layout, tiles_(root), job_.nodes[root].components(), block.data(),
                   tile_strides::of(way_, down_, along_, plane_), origin, tiles_.ahead());
      };
      keep(job_.term, terms_);
      if (job_.decay != no_node) keep(job_.decay, decays_);
    };
    tiles_.walk(is_flat_ ? range{0, 1} : task.rows, task.columns, take,
                offsets_.empty() ? next.rows : range{0, 1}, next.columns);
  }

  void sum_up() {
    for (int c = 0; c < job_.components(); ++c) {
      way_.runs_down ? total_down(block_of(c), &state_at(0, c))
                     : total_along(block_of(c), &state_at(0, c));
    }
  }

  void scan(bool continues) {
    for (int c = 0; c < job_.components(); ++c) {
      const state* const before = continues ? &state_at(0, c) : nullptr;
      way_.runs_down ? scan_down(block_of(c), before) : scan_along(block_of(c), before);
    }
  }

  void write() {
    const result& out = job_.results[0];
    const int components = job_.components();
    const tile_strides to = tile_strides::of(lane_order{}, out, components);
    copy_block(terms_.data(),
               out.to.first<T>() + to.offset_of({task_.rows.begin, task_.columns.begin, 0, 0}),
               {{{task_.columns.end - task_.columns.begin, along_, to.own},
                 {offsets_.empty() ? task_.rows.end - task_.rows.begin : 1, down_, to.outer},
                 {components, plane_, 1}}},
               tiles_.ahead(), streams_);
  }

 private:
  scan_block<Fold> block_of(int c) {
    const bool is_cut = offsets_.empty() || task_.rows.end - task_.rows.begin == 1;
    return {terms_.data() + c * plane_,
            decays_.data() + (std::ssize(decays_) > plane_ ? c * plane_ : 0),
            task_.rows.end - task_.rows.begin,
            static_cast<int>(task_.columns.end - task_.columns.begin),
            way_.runs_down ? along_ : down_,
            is_cut ? nullptr : &offsets_[task_.rows.begin],
            job_.direction,
            tiles_.ahead()};
  }

  const typed_call& job_;
  std::span<const index_t> offsets_;
  lane_order way_;
  bool is_flat_;
  walker tiles_;
  index_t down_, along_, plane_;  // the block's strides
  std::vector<T> terms_, decays_;
  index_t state_rows_;
  std::vector<state> states_;
  bool streams_;
  scan_task task_;
};

/// Returns `run(fold)`.
template <class Run>
auto with_scanned_fold(const typed_call& job, const Run& run) {
  return with_number(job.term_kind(), [&]<class T>(T) {
    if constexpr (real<T>) {
      if (job.decay != no_node) return run(recurrence<T>{});
    }
    return with_fold<T, scans>(job.results[0].fold, run);
  });
}

template <class Fold>
plan scan_with(Fold fold, const typed_call& job, const cpu_schedule& schedule,
               std::span<const index_t> offsets, const cpu_options& options) {
  const lane_order& way = schedule.way;
  const scan_tasks tasks(job, offsets, schedule);
  const bool is_chained = tasks.parts() > 1 || job.carried;
  const index_t each = is_chained ? 1 : tasks.in_a_turn();
  const index_t turns = ceil_div(tasks.size(), each);
  int threads = threads_for(turns, options.threads);
  if (is_chained) threads = lesser(threads, processors());  // or waits grow long
  std::vector<scanner<Fold>> scanners;
  scanners.reserve(threads);
  while (std::ssize(scanners) < threads)
    scanners.emplace_back(job, offsets, way, schedule.ignores_rows, tasks, is_chained);

  const int components = job.components();
  auto* const carried = job.carried ? static_cast<state_of<Fold>*>(job.carried->states) : nullptr;
  const bool only_totals = job.carried && job.carried->pass == scan_pass::totals;
  std::vector<accumulator<Fold>> passed(is_chained ? tasks.rows() * components : 0);
  const auto take_over = [&](scanner<Fold>& own, const scan_task& task) {
    const bool opens = job.direction.reverse ? task.has_end : task.has_start;
    for (index_t r = 0; r < task.rows.end - task.rows.begin; ++r) {
      for (int c = 0; c < components; ++c) {
        accumulator<Fold>& row = passed[r * components + c];
        const index_t place = (task.rows.begin + r) * components + c;
        if (opens) row.start(fold);
        if (opens && carried != nullptr && !only_totals) row.add_run(fold, carried[place]);
        row.add_run(fold, std::exchange(own.state_at(r, c), row.result(fold)));
        if (only_totals) carried[place] = row.result(fold);
      }
    }
  };
  const auto task_at = [&](index_t step) {
    step = lesser(step, tasks.size() - 1);
    return tasks[job.direction.reverse ? tasks.size() - 1 - step : step];
  };
  const auto run_turn = [&](index_t turn, int thread, const auto& in_turn) {
    scanner<Fold>& own = scanners[thread];
    const index_t end = lesser((turn + 1) * each, tasks.size());
    for (index_t step = turn * each; step < end; ++step) {
      const scan_task task = task_at(step);
      const bool continues = !task.has_start || !task.has_end || carried != nullptr;
      own.gather(task, task_at(step + 1 < end ? step + 1 : (turn + threads) * each));
      if (continues) own.sum_up();
      if (is_chained) {
        in_turn([&] {
          if (continues) take_over(own, task);
        });
      }
      if (only_totals) return;
      own.scan(continues);
      own.write();
    }
    end_streaming();
  };
  run_in_turn(options.dry ? 0 : turns, threads, options, run_turn);
  return {.executor = "cpu",
          .kernel = !offsets.empty() ? "scan ragged"
                    : way.runs_down  ? "scan across"
                                     : "scan along",
          .rows_per_thread = static_cast<int>(tasks.rows()),
          .tile = static_cast<int>(tasks.rows() * tasks.columns()),
          .split = tasks.parts(),
          .grid = turns,
          .threads = threads,
          .scratch_bytes = threads * scanners[0].bytes()};
}

}  // namespace

plan scan_on_cpu(const typed_call& job, const cpu_schedule& schedule,
                 std::span<const index_t> offsets, const cpu_options& options) {
  return with_scanned_fold(
      job, [&](auto fold) { return scan_with(fold, job, schedule, offsets, options); });
}

state_sizes scan_sizes(const typed_call& job) {
  return with_scanned_fold(job, [count = index_t{job.components()}]<class Fold>(Fold) {
    return state_sizes{count * bytes_of<state_of<Fold>>, count * bytes_of<accumulator<Fold>>};
  });
}

void advance_scan(const typed_call& job, const carry& step, const cpu_options& options) {
  with_scanned_fold(job, [&]<class Fold>(Fold fold) {
    run_each(options, carry_step<no_output, Fold>{step, {}, fold}, job.rows * job.components());
  });
}

}  // namespace tilefold::detail::engine
