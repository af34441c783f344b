#include "walker.hpp"

#include <tilefold/cpu/tile.hpp>

namespace tilefold::detail::engine {
namespace {

bool loads_long_vectors(const graph& nodes, const stage& of) {
  return std::ranges::any_of(of.computed(), [&](id n) {
    return nodes[n].code == op::element && nodes[n].width > simd_step;
  });
}

/// Whether panels compute it, and not the inner stage.
bool is_from_panels(const graph& nodes, id n, const lane_order& way) {
  const id sum = nodes[n].has(rescales) ? nodes[n].operands[0] : n;
  return std::ranges::count(way.contractions, sum, &contraction::at) > 0;
}

/// The lanes of a stage that panels read, which take at most so many bytes unless they are few.
int panel_lanes(const stage& of, index_t most_bytes) {
  check_tile_bytes(of.bytes());
  return greater(power_of_two_below(most_bytes / greater<index_t>(of.bytes(), 1), most_lanes), 64);
}

}  // namespace

int tile_lanes(index_t bytes, bool loads_vectors) {
  constexpr index_t cached_bytes = 320 << 10;  // which a second-level cache holds
  check_tile_bytes(bytes);
  const int most = power_of_two_below(cached_bytes / greater<index_t>(bytes, 1), most_lanes);
  return greater(loads_vectors ? lesser(most, most_lanes / 4) : most, int{simd_step});
}

// Ragged rows share no column, so what depends on j alone stays in their inner stage.
walker::walker(const typed_call& job, std::vector<id> roots, std::span<const index_t> offsets,
               const lane_order& way, id outer_root, id own_root)
    : job_(job),
      offsets_(offsets),
      way_(way),
      own_(way.runs_down ? index_i : index_j),
      outer_(way.runs_down ? index_j : index_i),
      inner_(job.nodes, std::move(roots), own_,
             [&, indices = offsets.empty() ? on_i | on_j : on_j](id n) {
               return (job.nodes[n].depends & indices) != indices ||
                      is_from_panels(job.nodes, n, way);
             }),
      of_outer_(given_that_depend_on({&inner_}, on_index(outer_))),
      of_own_(given_that_depend_on({&inner_}, on_index(own_))),
      along_outer_(job.nodes, roots_of(outer_, outer_root), outer_, on_index(outer_)),
      along_own_(job.nodes, roots_of(own_, own_root), own_, on_index(own_)),
      once_(computed_once(job.nodes,
                          given_that_depend_on({&inner_, &along_outer_, &along_own_}, 0))) {
  const bool multiplies = !way.contractions.empty() || outer_root != no_node;
  length_ =
      tile_lanes(inner_.bytes() + (multiplies ? 0 : along_outer_.bytes() + along_own_.bytes()),
                 loads_long_vectors(job.nodes, inner_));
  window_ = greater(length_ / way.abreast & -simd_step, lesser(way.least_window, length_));
  const auto some = [&](index_t extent, int most) {
    return static_cast<int>(round_up(clamp<index_t>(extent, 1, most), simd_step));
  };
  const int most = some(lesser<index_t>(job.rows, length_) * lesser<index_t>(job.columns, length_),
                        length_);  // in a tile
  int outer_lanes = most;
  int own_lanes = most;
  outer_length_ = length_;
  if (multiplies) {  // The own vectors stay in a second-level cache, and the outer ones pass by.
    window_ = lesser(window_, panel_lanes(along_own_, 384 << 10));
    outer_length_ = panel_lanes(along_outer_, 4 << 20);
    own_lanes = some(way.runs_down ? job.rows : job.columns, window_);
    outer_lanes = some(way.runs_down ? job.columns : job.rows, outer_length_);
  }
  if (!way.contractions.empty()) {
    panels_.emplace(job.nodes, way.contractions, given_that_depend_on({&inner_}, on_i | on_j), own_,
                    own_lanes);
  }
  layout_ = std::make_unique_for_overwrite<strip[]>(most);
  watch_loads(inner_, on_i | on_j);
  watch_loads(along_own_, on_index(own_));
  watch_loads(along_outer_, on_index(outer_));
  for (const auto& [one, count] :
       {std::pair(&inner_, most), {&along_outer_, outer_lanes}, {&along_own_, own_lanes}}) {
    one->allocate(count);
    const strip all{0, 0, count, 0};
    for (const id n : given_that_depend_on({one}, 0)) one->spread(n, once_[n], {&all, 1});
  }
}

std::vector<id> walker::roots_of(id index, id root) const {
  std::vector<id> all = index == own_ ? of_own_ : of_outer_;
  all.push_back(root);
  for (const contraction& product : way_.contractions) {
    // What depends on no index goes with the outer one.
    std::ranges::copy_if(product.operands, std::back_inserter(all), [&](id n) {
      return (job_.nodes[n].indices() == on_index(own_)) == (index == own_);
    });
  }
  return all;
}

void walker::watch_loads(const stage& of, int indices) {
  for (const id n : of.computed()) {
    const node& read = job_.nodes[n];
    if (read.code != op::element) continue;
    ahead_.watch(job_.nodes.arrays[read.source], indices,
                 {job_.nodes.stride_of(n, outer_), job_.nodes.stride_of(n, own_),
                  job_.nodes.component_stride_of(n)},
                 read.components());
  }
}

bool walker::will_write(const result& out, index_t run_length) {
  const int components = job_.components(out);
  const tile_strides to = tile_strides::of(way_, out, components);
  const index_t bytes = out.to.bytes();
  if (out.to.size() * bytes >= 32 << 20 && components == 1 && to.own == 1 &&
      (run_length * bytes >= 1024 || to.outer == run_length))
    return true;
  ahead_.watch(out.to, on_i | on_j, to, components);
  return false;
}

std::vector<id> walker::given_that_depend_on(std::initializer_list<const stage*> stages,
                                             int indices) const {
  std::vector<id> found;
  for (const stage* one : stages) {
    std::ranges::copy_if(one->given(), std::back_inserter(found),
                         [&](id n) { return job_.nodes[n].indices() == indices; });
  }
  return found;
}

void walker::walk(range rows, range columns, const taker& take) {
  const auto [outer, own] = own_ == index_i ? std::pair(columns, rows) : std::pair(rows, columns);
  for (index_t top = outer.begin; top < outer.end && !job_.stops(); top += outer_length_) {
    const range block{top, lesser(top + outer_length_, outer.end)};
    const strip all{0, top, static_cast<int>(block.end - top), 0};
    expect({{block.end, block.end + all.count}, own}, on_index(outer_));
    along_outer_.run({&all, 1}, &ahead_);
    offsets_.empty() ? walk_dense(block, own, take) : walk_ragged(block, own, take);
  }
}

void walker::walk(range rows, range columns, const taker& take, range next_rows,
                  range next_columns) {
  rounds_are_tiles_ = false;
  ahead_.end_round();
  ahead_.expect(own_ == index_i ? area{next_columns, next_rows} : area{next_rows, next_columns});
  walk(rows, columns, take);
}

/// Follows memory through the windows of one outer value, and then of the next.
void walker::walk_in_order(range outer, range own, const taker& take) {
  const auto window_from = [&](index_t left) {
    return range{left, lesser(left + window_, own.end)};
  };
  for (index_t at = outer.begin; at < outer.end && !job_.stops(); ++at) {
    count_done(own.end - own.begin);
    for (index_t left = own.begin; left < own.end; left += window_) {
      const auto width = static_cast<int>(window_from(left).end - left);
      layout_[0] = {at, left, width, static_cast<int>(at - outer.begin)};
      flush(1, width,
            left + width < own.end ? area{{at, at + 1}, window_from(left + width)}
                                   : area{{at + 1, at + 2}, window_from(own.begin)},
            take);
    }
  }
}

void walker::walk_dense(range outer, range own, const taker& take) {
  if (of_own_.empty() && !panels_ && way_.abreast == 1 && job_.order == 0 &&
      own.end - own.begin > window_) {
    const index_t rest = (own.end - own.begin) % window_;  // short ends share tiles, below
    const index_t end = 2 * rest > window_ ? own.end : own.end - rest;
    walk_in_order(outer, {std::exchange(own.begin, end), end}, take);
  }
  const int order = own_ == index_i ? -job_.order : job_.order;
  const index_t outer_extent = own_ == index_i ? job_.columns : job_.rows;
  for (index_t left = own.begin; left < own.end && !job_.stops(); left += window_) {
    const auto width = static_cast<int>(lesser<index_t>(window_, own.end - left));
    const index_t top = order < 0 ? greater(outer.begin, left) : outer.begin;
    const index_t bottom = order > 0 ? lesser(outer.end, left + width) : outer.end;
    count_done((outer.end - outer.begin) * width);
    if (top >= bottom) continue;
    const strip all{0, left, width, 0};
    const range after{left + width, left + width + width};
    expect({outer, after}, on_index(own_));
    const range wanted{left, left + width};
    if (!panels_ || std::exchange(own_lanes_, wanted) != wanted) along_own_.run({&all, 1}, &ahead_);
    const auto together = static_cast<int>(
        std::min<index_t>({length_ / width, bottom - top, panels_ ? panel_rows : length_}));
    for (const id n : of_own_) inner_.repeat(n, along_own_[n], width, together);
    const bool moves_on = left + width < own.end || outer.end - outer.begin == outer_extent;
    for (index_t first = top; first < bottom; first += together) {
      const index_t end = lesser(first + together, bottom);
      for (index_t at = first; at < end; ++at)
        layout_[at - first] = {at, left, width, static_cast<int>(at - outer.begin)};
      const auto used = static_cast<int>(end - first);
      if (panels_ && !job_.stops()) {
        if (const int rows = panel_rows / together * together; (first - top) % rows == 0) {
          panels_->compute(along_outer_, layout_[0].outer_lane,
                           static_cast<int>(lesser<index_t>(rows, bottom - first)), along_own_,
                           width);
        }
        panels_->fill(inner_, strips(layout_.get(), used), along_outer_, along_own_);
      }
      flush(used, used * width,
            end == bottom && moves_on ? area{{top, top + together}, after}
                                      : area{{end, end + together}, {left, left + width}},
            take);
    }
  }
}

void walker::walk_ragged(range rows, range columns, const taker& take) {
  int used = 0;
  int count = 0;
  const auto flush_all = [&] {
    const index_t next = layout_[0].first + count;
    flush(used, count, {{0, 1}, {next, next + count}}, take);
    used = count = 0;
  };
  for (index_t i = rows.begin; i < rows.end; ++i) {
    const index_t end = lesser(offsets_[i + 1], columns.end);
    for (index_t first = greater(offsets_[i], columns.begin); first < end;) {
      const auto more = static_cast<int>(lesser<index_t>(end - first, length_ - count));
      layout_[used++] = {i, first, more, static_cast<int>(i - rows.begin)};
      first += more;
      count += more;
      if (count == length_) flush_all();
    }
  }
  count_done(lesser(offsets_[rows.end], columns.end) -
             greater(offsets_[rows.begin], columns.begin));
  if (count > 0) flush_all();
}

void walker::flush(int used, int count, const area& next, const taker& take) {
  if (job_.stops()) return;
  const strips layout(layout_.get(), used);
  for (const id n : of_outer_) inner_.spread(n, along_outer_[n], layout);
  expect(next, on_i | on_j);
  inner_.run(layout, &ahead_);
  take(layout, count);
  if (rounds_are_tiles_) ahead_.end_round();
}

void walker::expect(const area& next, int indices) {
  if (rounds_are_tiles_) ahead_.expect(next, indices);
}

void walker::count_done(index_t items) const {
  if (job_.watched != nullptr) job_.watched->items.fetch_add(items, std::memory_order_relaxed);
}

std::vector<walker> walkers_for(const typed_call& job, const std::vector<id>& roots,
                                std::span<const index_t> offsets, const lane_order& way,
                                int threads, id outer_root, id own_root) {
  std::vector<walker> walkers;
  walkers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread)
    walkers.emplace_back(job, roots, offsets, way, outer_root, own_root);
  return walkers;
}

}  // namespace tilefold::detail::engine
