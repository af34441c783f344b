#include "near_pairs.hpp"

#include "near_bounds.hpp"
#include "near_tiles.hpp"

namespace tilefold::detail::engine {
namespace {

/// One thread's walks. Where bars move, each target first takes its nearest sources. It then takes
/// the rest of those within its reach, if any can be left.
template <class T>
class alignas(64) near_walker {
 public:
  near_walker(const typed_call& job, const near_points<T>& points, walker& own)
      : tiles(job, points, own),
        job_(job),
        points_(points),
        near_(points.near),
        values_(points.stage_of(index_i, tiles.of_targets)),
        bounds_(points),
        search_(points.sources, points.places, points.periods, first_sources()),
        visited_(near_.aim == goal::fixed ? 0 : points.places.blocks(0)) {
    visited_blocks_.reserve(visited_.size());
    if (near_.aim == goal::fixed) find_reaches(start({0, 1}));  // so all threads start alike
  }

  std::span<const double> walk(range groups, const near_fold& fold) {
    const range rows = start(groups);
    tiles.start(values_, fold.take);
    for (int row = 0; takes_nearest() && row < rows.end && is_finite(row) && !job_.stops(); ++row)
      tiles.add(row, search_.nearest(place_of(row).data(), inner_[row]));
    refresh(rows, fold);
    for (index_t first = 0; first < rows.end; first += leaf_points)
      finish({first, lesser(first + leaf_points, rows.end)}, fold);
    tiles.flush();
    if (job_.watched != nullptr) job_.watched->items += rows.end * points_.sources.count();
    return std::span(bars_).first(rows.end);
  }

  /// So far, but for the formula's own. It is in instructions on SIMD steps.
  index_t work() const {
    // A search for the nearest waits on each step, and has branches that cannot be foreseen.
    const index_t each_target = takes_nearest() ? 500 + 50 * first_sources() : 150;
    const index_t each_step = (4 + 2 * near_.metric_axes) * bytes_of<T> / 4;
    return targets_ * each_target + search_.steps() * each_step + 3 * tiles.steps + bounds_.work();
  }

  near_tiles<T> tiles;

 private:
  using place = std::array<T, most_axes>;

  /// Along only some of the axes, the nearest sources would say little of the bars.
  bool takes_nearest() const {
    return near_.aim != goal::fixed && near_.metric_axes == near_.axes();
  }
  bool picks() const { return near_.aim == goal::least || near_.aim == goal::greatest; }
  /// One more under a `where`, which often leaves out the target itself.
  int first_sources() const {
    return picks() ? greater(job_.keep, 1) + int{job_.where != no_node} : 4;
  }
  /// The leaves that a group takes before it looks at its bars again. With a reach, most are only
  /// screened.
  index_t first_leaves() const {
    if (near_.aim == goal::fixed) return highest<int>();
    return job_.keep / 4 + (!takes_nearest() ? 4 : picks() ? 64 : 1024);
  }

  range start(range groups) {
    first_ = groups.begin * leaf_points;
    const auto count =
        static_cast<int>(lesser(groups.end * leaf_points, points_.targets().count()) - first_);
    points_.run_targets(values_, first_, count);
    targets_ += count;
    bounds_.take_targets(values_, count);
    bars_.fill(HUGE_VAL);
    inner_.fill(-1);
    outer_.fill(highest<T>());
    return {0, count};
  }
  bool is_finite(index_t row) const {
    return first_ + row < points_.targets().finite_leaves() * leaf_points;
  }
  place place_of(index_t row) const {
    place own;
    for (int axis = 0; axis < near_.metric_axes; ++axis)
      own[axis] = points_.targets().places(axis)[first_ + row];
    return own;
  }

  void find_reaches(range rows) {
    if (near_.aim == goal::fixed ? near_.metric_axes == 0 : !takes_nearest()) return;
    bounds_.find_reaches(rows, bars_.data(), inner_.data(), outer_.data());
    for (index_t row = rows.end; row-- > rows.begin && !is_finite(row);)
      outer_[row] = outer_[row] < 0 ? -1 : highest<T>();
  }
  void refresh(range rows, const near_fold& fold) {
    if (near_.aim != goal::fixed) {
      tiles.flush();
      fold.lower_bars(rows, bars_.data());
    }
    find_reaches(rows);
  }

  /// Takes a group's sources in rounds, those of the least rank first.
  void finish(range rows, const near_fold& fold) {
    for (index_t most = first_leaves(); !job_.stops() && take_round(rows, most); most *= 8)
      refresh(rows, fold);
    for (const int number : visited_blocks_) visited_[number] = 0;
    visited_blocks_.clear();
  }

  /// Takes about the `most` leaves of least rank, but for those that it has. Returns whether there
  /// are more.
  bool take_round(range rows, index_t most) {
    const bool are_finite = points_.sources.finite_leaves() == points_.sources.leaves();
    const auto is_open = [&](index_t row) { return !are_finite || outer_[row] > inner_[row]; };
    place low, high;
    low.fill(highest<T>());
    high.fill(lowest<T>());
    T limit = lowest<T>();
    double bar = -HUGE_VAL;
    for (index_t row = rows.begin; row < rows.end; ++row) {
      if (!is_open(row)) continue;
      limit = greater(limit, outer_[row]);
      bar = greater(bar, bars_[row]);
      for (int axis = 0; axis < near_.metric_axes; ++axis) {
        const T own = points_.targets().places(axis)[first_ + row];
        low[axis] = lesser(low[axis], own);
        high[axis] = greater(high[axis], own);
      }
    }
    if (limit == lowest<T>()) return false;

    // A test of boxes takes as long as a group's screen of a few blocks, so a reach that leaves few
    // is spared it.
    constexpr std::size_t few_blocks = 24;
    const bool has_reach = limit < highest<T>() && are_finite && near_.axes() == near_.metric_axes;
    bool has_more = false;
    const std::span<masked_step> blocks = search_.blocks_near(
        low.data(), high.data(), limit, leaves_for(rows),
        [&](int level, std::span<masked_step> found) {
          if (found.size() > (has_reach ? few_blocks : level > 0 ? 1 : 0))
            has_more |= bounds_.filter(rows, bar, level, found, level > 0 ? 4 + most / 4 : most);
        });
    if (has_more || !visited_blocks_.empty()) drop_visited(blocks);
    for (auto row = static_cast<int>(rows.begin); row < rows.end && !job_.stops(); ++row) {
      if (is_open(row))
        tiles.add(row, search_.screen(place_of(row).data(), blocks, inner_[row], outer_[row]));
    }
    return has_more;
  }

  range leaves_for(range rows) const {
    const index_t own = (first_ + rows.begin) / leaf_points;
    return {near_.is_symmetric && job_.order > 0 ? own : 0,
            near_.is_symmetric && job_.order < 0 ? own + 1 : points_.sources.leaves()};
  }

  void drop_visited(std::span<masked_step> blocks) {
    for (auto& [number, lanes] : blocks) {
      if (visited_[number] == 0) visited_blocks_.push_back(number);
      lanes &= ~std::exchange(visited_[number], visited_[number] | lanes);
    }
  }

  const typed_call& job_;
  const near_points<T>& points_;
  const pruning& near_;
  stage values_;  // of the walk's targets
  near_bounds<T> bounds_;
  near_search<T> search_;
  index_t first_ = 0;    // of those, among the sorted
  index_t targets_ = 0;  // in all walks
  std::array<double, walk_targets> bars_ = {};
  /// Each has taken the sources up to one square, and needs none beyond the other.
  std::array<T, walk_targets> inner_ = {}, outer_ = {};
  std::vector<lane_mask> visited_;   // for each block of leaves, in a group's earlier rounds
  std::vector<int> visited_blocks_;  // that have any
};

template <class T>
class near_pairs_of final : public near_pairs {
 public:
  near_pairs_of(const typed_call& job, const execution_plan& chosen, range rows, range columns,
                const std::vector<walker*>& tiles, const cpu_options& options)
      : job_(job),
        chosen_(chosen),
        points_(job, *chosen.near, rows, columns, tiles[0]->inner(), options) {
    walkers_.reserve(tiles.size());
    for (walker* own : tiles) walkers_.emplace_back(job, points_, *own);
  }

  index_t groups() const override { return points_.targets().leaves(); }
  std::span<const int> targets(range some) const override {
    const int* const order = points_.targets().order();
    return {order + some.begin * leaf_points,
            order + lesser(some.end * leaf_points, points_.targets().count())};
  }
  const int* sources(int thread) const override { return walkers_[thread].tiles.sources(); }
  std::span<const double> walk(range some, int thread, const near_fold& fold) override {
    return walkers_[thread].walk(some, fold);
  }

  std::optional<double> survey(const walk_some& some) override {
    // At worst a group takes a few times as long as in a direct visit.
    const index_t samples = clamp<index_t>(groups() / 128, 1, 64);
    const auto group_of = [&](index_t sample) {
      return (2 * sample + 1) * groups() / (2 * samples);
    };
    const int threads = threads_for(samples, static_cast<int>(walkers_.size()));
    index_t work = 0;
    for (const near_walker<T>& own : walkers_) work -= own.work();
    run_tasks(samples, threads, [&](index_t sample) {
      some({group_of(sample), group_of(sample) + 1}, thread_number(threads));
    });
    index_t pairs = 0;
    for (const near_walker<T>& own : walkers_) {
      pairs += own.tiles.pairs;
      work += own.work();
    }
    const auto per_target = [&](index_t total) {
      return static_cast<double>(total) / static_cast<double>(samples * leaf_points);
    };
    const auto sources = static_cast<double>(points_.sources.count());
    if (job_.method != method_kind::tree &&
        is_direct_faster(job_, chosen_, sources, per_target(pairs) / sources,
                         per_target(work) * simd_step / sources))
      return {};
    return lesser(per_target(pairs), sources) * static_cast<double>(points_.targets().count());
  }

 private:
  const typed_call& job_;
  const execution_plan& chosen_;
  near_points<T> points_;
  std::vector<near_walker<T>> walkers_;
};

}  // namespace

std::unique_ptr<near_pairs> near_pairs_for(const typed_call& job, const execution_plan& chosen,
                                           range rows, range columns,
                                           const std::vector<walker*>& tiles,
                                           const cpu_options& options) {
  if (chosen.near->type == kind::float32)
    return std::make_unique<near_pairs_of<float>>(job, chosen, rows, columns, tiles, options);
  return std::make_unique<near_pairs_of<double>>(job, chosen, rows, columns, tiles, options);
}

std::unique_ptr<near_pairs> near_pairs_for(const typed_call& job, const execution_plan& chosen,
                                           range rows, range columns, std::vector<walker>& tiles,
                                           const cpu_options& options) {
  std::vector<walker*> all;
  all.reserve(tiles.size());
  for (walker& own : tiles) all.push_back(&own);
  return near_pairs_for(job, chosen, rows, columns, all, options);
}

plan describe_near(const typed_call& job, const execution_plan& chosen, range rows, range columns,
                   int task_groups, const cpu_options& options) {
  const pruning& near = *chosen.near;
  const index_t leaves = ceil_div(columns.size(), leaf_points);
  const index_t tasks = ceil_div(rows.size(), index_t{task_groups} * leaf_points);
  const int threads = threads_for(tasks, options.threads);
  constexpr index_t search_bytes = 32;  // of a thread, for each leaf
  const auto bytes = [&]<class T>(T) {
    return sorted_points<T>::bytes_for(rows.size() + columns.size(), near.axes()) +
           box_tree<T>::bytes_for(leaves,
                                  2 * index_t{near.metric_axes} + std::ssize(near.boxes[index_j])) +
           columns.size() * (source_bytes(job) + bytes_of<int>)+threads * leaves * search_bytes;
  };
  return {.executor = "cpu",
          .kernel = "tree",
          .rows_per_thread = task_groups * leaf_points,
          .tile = leaf_points,
          .grid = tasks,
          .threads = threads,
          .scratch_bytes = near.type == kind::float32 ? bytes(float{}) : bytes(double{}),
          .reason = chosen.reason};
}

}  // namespace tilefold::detail::engine
