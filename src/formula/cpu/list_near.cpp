// Lists the near pairs that pass a condition. A row's sources come in any order, so they are
// gathered and sorted before they are written.
#include <tilefold/cpu/masks.hpp>

#include "near_pairs.hpp"

namespace tilefold::detail::engine {
namespace {

/// One thread's open row. Where the goal is fixed, a row's strips follow each other.
class alignas(64) row_lister {
 public:
  explicit row_lister(range columns)
      : first_column_(columns.begin), found_(columns.size() + most_counted) {}

  /// Takes a strip. `row` is its row's part of the list.
  void add(std::span<index_t> row, const flag* passes, const int* sources, int count) {
    if (row.empty()) return;
    if (row.data() != row_.data()) {
      end_row();
      row_ = row;
      for (std::size_t k = 0; k < lesser<std::size_t>(row.size(), most_counted); k += 8)
        __builtin_prefetch(&row[k], 1);
    }
    with_masks([&]<class Masks>(Masks) {
      int* next = &found_[count_];
      for (int first = 0; first < count; first += simd_step) {
        const lane_mask mask = Masks::set(passes + first) & first_lanes(count - first);
        Masks::compress(mask, sources + first, next);
        next += std::popcount(mask);
      }
      count_ = next - found_.data();
    });
  }

  /// Where the data has changed since the count, a row is cut short or ends in -1.
  void end_row() {
    const index_t count = lesser(std::exchange(count_, 0), std::ssize(row_));
    if (count <= most_counted) {
      widely_vectorised([&] { count_out(static_cast<int>(count)); });
    } else {
      std::sort(found_.data(), found_.data() + count);
      for (index_t k = 0; k < count; ++k) row_[k] = first_column_ + found_[k];
    }
    std::ranges::fill(std::exchange(row_, {}).subspan(count), -1);
  }

 private:
  static constexpr int most_counted = 1024;  // beyond which a plain sort is faster

  /// Each j counts those below it, with no branch on a value.
  void count_out(int count) const {
    constexpr int together = 4 * simd_step;
    const int* const all = found_.data();
    for (int first = 0; first < count; first += together) {
      int places[together] = {};
      for (int n = 0; n < count; ++n) {
        repeat<4>([&, own = all[n]](int step) {
          simd_each<simd_step>([&, at = step * simd_step](int k) {
            places[at + k] += int{own < all[first + at + k]};
          });
        });
      }
      for (int n = first; n < lesser(first + together, count); ++n)
        row_[places[n - first]] = first_column_ + all[n];
    }
  }

  index_t first_column_;
  step_array<int> found_;
  index_t count_ = 0;
  std::span<index_t> row_;
};

}  // namespace

std::optional<plan> list_near_on_cpu(const typed_call& job, const execution_plan& chosen,
                                     range rows, range columns, const cpu_options& options) {
  if (!takes_tree(job, chosen, rows, columns)) return {};
  plan tasks = describe_near(job, chosen, rows, columns, walk_groups, options);
  tasks.scratch_bytes += tasks.threads * columns.size() * bytes_of<int>;
  if (options.dry) return tasks;
  std::vector<walker> walkers = walkers_for(job, {job.where}, {}, {}, tasks.threads);
  const auto near = near_pairs_for(job, chosen, rows, columns, walkers, options);
  if (!near->survey()) return {};
  std::vector<row_lister> listers;
  listers.reserve(tasks.threads);
  for (int thread = 0; thread < tasks.threads; ++thread) listers.emplace_back(columns);
  const auto* const starts = job.starts.value().first<const index_t>() + rows.begin;
  auto* const listed = job.results[0].to.first<index_t>();

  run_tasks(tasks.grid, tasks.threads, [&](index_t task) {
    if (job.stops()) return;
    const int thread = thread_number(tasks.threads);
    const range groups{task * walk_groups, lesser((task + 1) * walk_groups, near->groups())};
    std::array<std::span<index_t>, walk_targets> rooms;
    std::array<bool, walk_targets> has_sources{};
    std::ranges::transform(near->targets(groups), rooms.begin(), [&](int i) {
      return std::span(listed + starts[i], listed + starts[i + 1]);
    });
    const auto take = [&](strips layout, int) {
      const flag* const passes = walkers[thread](job.where).of<flag>();
      for (int lane = 0; const strip& run : layout) {
        listers[thread].add(rooms[run.outer], passes + lane, near->sources(thread) + lane,
                            run.count);
        has_sources[run.outer] = true;
        lane += run.count;
      }
    };
    near->walk(groups, thread, {std::ref(take)});
    listers[thread].end_row();
    for (int row = 0; row < walk_targets; ++row) {
      if (!has_sources[row]) std::ranges::fill(rooms[row], -1);
    }
  });
  return tasks;
}

}  // namespace tilefold::detail::engine
