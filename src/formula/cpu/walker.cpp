#include "walker.hpp"

#include <tilefold/cpu/tile.hpp>

namespace tilefold::detail::engine {

int tile_lanes(index_t bytes) {
  check_tile_bytes(bytes);
  return greater(power_of_two_below(131072 / greater<index_t>(bytes, 1), most_lanes),
                 int{simd_step});
}

// Ragged rows share no column, so what depends on j alone stays in their inner stage.
walker::walker(const request& job, std::vector<id> roots, std::span<const index_t> offsets)
    : job_(job),
      offsets_(offsets),
      inner_(job.nodes, std::move(roots), index_j, offsets.empty() ? on_i | on_j : on_j),
      of_i_(given_that_depend_on({&inner_}, on_i)),
      of_j_(given_that_depend_on({&inner_}, on_j)),
      along_i_(job.nodes, of_i_, index_i, on_i),
      along_j_(job.nodes, of_j_, index_j, on_j),
      once_(computed_once(job.nodes, given_that_depend_on({&inner_, &along_i_, &along_j_}, 0))),
      length_(tile_lanes(inner_.bytes() + along_i_.bytes() + along_j_.bytes())),
      // Transposed rows share cache lines, so they advance together.
      window_(job.is_transposed() ? lesser(64, length_) : length_) {
  layout_.reserve(length_);
  for (stage* one : {&inner_, &along_i_, &along_j_}) {
    one->allocate(length_);
    const segment all{0, 0, length_, 0};
    for (const id n : given_that_depend_on({one}, 0)) one->spread(n, once_[n], {&all, 1});
  }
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
  for (index_t top = rows.begin; top < rows.end && !job_.stops(); top += length_) {
    const range block{top, lesser(top + length_, rows.end)};
    const segment all{0, top, static_cast<int>(block.end - top), 0};
    along_i_.run({&all, 1});
    offsets_.empty() ? walk_dense(block, columns, take) : walk_ragged(block, columns, take);
  }
}

void walker::walk_dense(range rows, range columns, const taker& take) {
  for (index_t left = columns.begin; left < columns.end && !job_.stops(); left += window_) {
    const auto width = static_cast<int>(lesser<index_t>(window_, columns.end - left));
    const index_t top = job_.order < 0 ? greater(rows.begin, left) : rows.begin;
    const index_t bottom = job_.order > 0 ? lesser(rows.end, left + width) : rows.end;
    count_done((rows.end - rows.begin) * width);
    if (top >= bottom) continue;
    const segment all{0, left, width, 0};
    along_j_.run({&all, 1});
    const auto together = static_cast<int>(lesser<index_t>(length_ / width, bottom - top));
    for (const id n : of_j_) inner_.repeat(n, along_j_[n], width, together);
    for (index_t i = top; i < bottom; ++i) {
      layout_.emplace_back() = {i, left, width, static_cast<int>(i - rows.begin)};
      count_ += width;
      if (std::ssize(layout_) == together || i + 1 == bottom) flush(take);
    }
  }
}

void walker::walk_ragged(range rows, range columns, const taker& take) {
  for (index_t i = rows.begin; i < rows.end; ++i) {
    const index_t end = lesser(offsets_[i + 1], columns.end);
    for (index_t first = greater(offsets_[i], columns.begin); first < end;) {
      const auto count = static_cast<int>(lesser<index_t>(end - first, length_ - count_));
      layout_.emplace_back() = {i, first, count, static_cast<int>(i - rows.begin)};
      first += count;
      count_ += count;
      if (count_ == length_) flush(take);
    }
  }
  count_done(lesser(offsets_[rows.end], columns.end) -
             greater(offsets_[rows.begin], columns.begin));
  if (count_ > 0) flush(take);
}

void walker::flush(const taker& take) {
  if (!job_.stops()) {
    for (const id n : of_i_) inner_.spread(n, along_i_[n], layout_);
    inner_.run(layout_);
    take(layout_, count_);
  }
  layout_.clear();
  count_ = 0;
}

void walker::count_done(index_t items) const {
  if (job_.watched != nullptr) job_.watched->items.fetch_add(items, std::memory_order_relaxed);
}

std::vector<walker> walkers_for(const request& job, const std::vector<id>& roots,
                                std::span<const index_t> offsets, int threads) {
  std::vector<walker> walkers;
  walkers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread) walkers.emplace_back(job, roots, offsets);
  return walkers;
}

}  // namespace tilefold::detail::engine
