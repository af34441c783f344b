// The least distances in few dimensions, by a tree of the sources. The interpreter's own step gives
// each distance, so the results are those of a pass over all pairs.
#include <bit>
#include <tilefold/core/order_keys.hpp>

#include "calls.hpp"
#include "fold_along.hpp"
#include "kd_tree.hpp"

namespace tilefold::detail::engine {
namespace {

constexpr int most_dimensions = 12;

/// A reduction to the nearest sources.
struct nearest_job {
  id target, source;
  int dimensions;
  int wanted;
  tile_step squares;
  bool takes_root, skips_itself;
};

std::optional<nearest_job> as_nearest(const request& job) {
  const graph& nodes = job.nodes;
  const bool are_least = std::ranges::all_of(job.results, [](const result& out) {
    return out.fold == fold_kind::min || out.fold == fold_kind::argmin;
  });
  if (!are_least || job.offsets || !job.segments.empty() || job.first_column || job.carried)
    return {};
  const bool skips_itself = job.where != no_node;
  if (skips_itself &&
      !(nodes[job.where].calls("!=") &&
        std::ranges::is_permutation(nodes[job.where].operands, std::array{index_i, index_j})))
    return {};
  const bool takes_root = nodes[job.term].calls("sqrt") || nodes[job.term].calls("(quick sqrt)");
  const node& square = nodes[takes_root ? nodes[job.term].operands[0] : job.term];
  if (!square.calls("sqdist") || !is_real(square.type)) return {};
  id target = square.operands[0];
  id source = square.operands[1];
  if (nodes[target].indices() == on_j) std::swap(target, source);
  if (nodes[target].indices() != on_i || nodes[source].indices() != on_j ||
      nodes[target].width != nodes[source].width)
    return {};
  return nearest_job{target,
                     source,
                     nodes[source].components(),
                     greater(job.keep, 1),
                     square.f->steps[static_cast<std::size_t>(square.type)],
                     takes_root,
                     skips_itself};
}

/// Enough targets to repay the building of each level, and enough sources that a search skips most.
/// Points that fill a cube suit a tree least, and break even a little below these counts.
bool tree_pays(const request& job, const nearest_job& near) {
  if (near.dimensions > most_dimensions || job.columns > highest<int>()) return false;
  const auto levels =
      static_cast<index_t>(std::bit_width(static_cast<unsigned>(job.columns / leaf_points)));
  return job.columns >= greater(2048, 8 << near.dimensions) &&
         job.rows >= (job.keep > 0 ? 64 : 128) * levels;
}

/// One target's nearest sources so far, in order.
template <class T>
class neighbours {
  using keys = order_keys<T, ascending<T>>;
  struct rank {
    typename keys::key key;
    int index;
    bool operator<(rank other) const {
      return key < other.key || (key == other.key && index < other.index);
    }
  };

 public:
  neighbours(const nearest_job& near, index_t i, const T* point)
      : near_(near), skipped_(near.skips_itself ? i : -1) {
    std::fill_n(list_.begin(), near.wanted, rank{keys::of(highest<T>()), highest<int>()});
    for (int c = 0; c < near.dimensions; ++c) std::fill_n(point_[c], simd_step, point[c]);
  }

  T distance(int k) const { return keys::value(list_[k].key); }
  int index(int k) const { return list_[k].index; }
  /// No box at a larger square distance holds a source that can enter.
  const T& limit() const { return limit_; }

  void add(const kd_leaf& leaf) {
    alignas(64) T values[leaf_points];
    near_.squares({{bit_cast<std::byte*>(&values), simd_step},
                   {bit_cast<std::byte*>(&point_), 0, simd_step},
                   leaf.points,
                   leaf.points,
                   near_.dimensions,
                   leaf_points / simd_step});
    if (near_.takes_root)
      simd_each<leaf_points>([&](int k) { values[k] = scalar::exact_sqrt(values[k]); });
    for (int first = 0; first < leaf.count; first += screened_lanes) {
      const auto rank_at = [&](int k) {
        return rank{keys::of(values[first + k]), leaf.indices[first + k]};
      };
      const auto may_enter = [&, worst = list_[near_.wanted - 1]](int k) {  // `<`, with no branch
        const auto [key, index] = rank_at(k);
        return flag{key < worst.key} | (flag{key == worst.key} & flag{index < worst.index});
      };
      screen_lanes(leaf.count - first, may_enter, [&](int k) { offer(rank_at(k)); });
    }
    // A root, and the distance to a box, round otherwise than a square does.
    using limits = std::numeric_limits<T>;
    const T worst = distance(near_.wanted - 1);
    limit_ =
        (near_.takes_root ? worst * worst : worst) * (1 + 32 * limits::epsilon()) + limits::min();
  }

 private:
  void offer(rank next) {
    int place = near_.wanted - 1;
    if (list_[place] < next || next.index == skipped_) return;
    for (; place > 0 && next < list_[place - 1]; --place) list_[place] = list_[place - 1];
    list_[place] = next;
  }

  alignas(64) T point_[most_dimensions][simd_step];
  std::array<rank, most_kept> list_;
  const nearest_job& near_;
  index_t skipped_;
  T limit_ = highest<T>();
};

/// Calls `take(index, coordinates)` for each point that `tiles` computes as the node `n`.
template <class T, class Take>
void for_each_point(walker& tiles, id n, int dimensions, range rows, range columns,
                    const Take& take) {
  tiles.walk(rows, columns, [&](segments layout, int count) {
    const lanes points = tiles(n);
    for (int k = 0; k < count; ++k) {
      T point[most_dimensions];
      for (int c = 0; c < dimensions; ++c) point[c] = points.of<T>(c)[k];
      take(layout[0].first + k, point);
    }
  });
}

/// None if a source has a NaN, which no box can hold.
template <class T>
std::optional<kd_tree<T>> tree_of_sources(const request& job, const nearest_job& near,
                                          const cpu_options& options) {
  std::vector<T> points(job.columns * near.dimensions);
  walker tiles(job, {near.source}, {}, {});
  for_each_point<T>(tiles, near.source, near.dimensions, {0, 1}, {0, job.columns},
                    [&](index_t j, const T* point) {
                      std::copy_n(point, near.dimensions, &points[j * near.dimensions]);
                    });
  if (std::ranges::any_of(points, scalar::isnan<T>)) return {};
  return kd_tree<T>(points, near.dimensions, options);
}

template <class T>
void write_results(const request& job, index_t i, const neighbours<T>& nearest, int wanted) {
  for (const result& out : job.results) {
    for (int k = 0; k < wanted; ++k) {
      const index_t place = i * out.row_stride * wanted + k;
      if (gives_index(out.fold)) {
        out.to.first<index_t>()[place] = nearest.index(k);
      } else {
        out.to.first<T>()[place] = nearest.distance(k);
      }
    }
  }
}

template <class T>
std::optional<plan> search_tree(const request& job, const nearest_job& near,
                                const cpu_options& options) {
  constexpr int task_rows = 128;
  const index_t tasks = ceil_div(job.rows, task_rows);
  const plan chosen{.executor = "cpu",
                    .kernel = "tree",
                    .rows_per_thread = task_rows,
                    .tile = leaf_points,
                    .grid = tasks,
                    .threads = threads_for(tasks, options.threads),
                    .scratch_bytes = kd_tree<T>::bytes_for(job.columns, near.dimensions),
                    .reason = "a tree skips far sources"};
  if (options.dry) return chosen;
  const std::optional<kd_tree<T>> tree = tree_of_sources<T>(job, near, options);
  if (!tree) return {};
  std::vector<walker> walkers =
      walkers_for(job, {near.target}, {}, {.runs_down = true}, chosen.threads);
  const auto search = [&](index_t i, const T* point) {
    if (job.stops()) return;
    neighbours<T> nearest(near, i, point);
    widely_vectorised([&] {
      tree->search(point, nearest.limit(), [&](const kd_leaf& leaf) { nearest.add(leaf); });
    });
    write_results(job, i, nearest, near.wanted);
  };
  run_tasks(tasks, chosen.threads, [&](index_t task) {
    const range rows{task * task_rows, lesser((task + 1) * task_rows, job.rows)};
    for_each_point<T>(walkers[thread_number(chosen.threads)], near.target, near.dimensions, rows,
                      {0, 1}, search);
    // The walker has counted one column.
    if (job.watched != nullptr) job.watched->items += (rows.end - rows.begin) * (job.columns - 1);
  });
  return chosen;
}

}  // namespace

std::optional<plan> nearest_on_cpu(const request& job, const cpu_options& options) {
  const std::optional<nearest_job> near = as_nearest(job);
  if (!near || !tree_pays(job, *near)) return {};
  return job.term_kind() == kind::float32 ? search_tree<float>(job, *near, options)
                                          : search_tree<double>(job, *near, options);
}

}  // namespace tilefold::detail::engine
