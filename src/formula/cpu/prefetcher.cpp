#include "prefetcher.hpp"

namespace tilefold::detail::engine {
namespace {

constexpr index_t line_bytes = 64;

}  // namespace

void prefetcher::watch(const named_array& items, int indices, tile_strides strides,
                       int components) {
  constexpr index_t cached_items = 1 << 18;
  if (items.size() > cached_items)
    arrays_.push_back({bit_cast<index_t>(items.data), items.bytes(), indices, components, strides});
}

void prefetcher::queue(const area& next, int indices) {
  for (tracked_array& one : arrays_) {
    if (indices == 0 || indices == one.indices) expected_ += one.cover(next);
  }
  if (expected_ > fetched_) due_ = 0;
}

void prefetcher::catch_up() {
  constexpr int few_lines = 16;
  const index_t wanted =
      static_cast<index_t>(static_cast<float>(work_) * lines_per_work_) + few_lines;
  fetch(lesser(wanted, expected_) - fetched_);
  due_ = wanted >= expected_ ? highest<index_t>()
                             : work_ + static_cast<index_t>(few_lines * work_per_line_);
}

void prefetcher::settle() {
  if (expected_ > fetched_) fetch(expected_ - fetched_);
  const auto lines = static_cast<float>(expected_);
  const auto work = static_cast<float>(work_ + 1);
  lines_per_work_ = lines / work;
  work_per_line_ = work / lines;
  expected_ = fetched_ = 0;
  due_ = highest<index_t>();
}

void prefetcher::fetch(index_t lines) {
  fetched_ += lines;
  for (tracked_array& one : arrays_) lines -= one.fetch(lines);
}

void prefetcher::tracked_array::find_lines(index_t outer, index_t own) {
  outer_extent = outer;
  own_extent = own;
  low_offset = 0;
  lines = {{{components, strides.component}, {own, strides.own}, {outer, strides.outer}}};
  for (auto& [count, stride] : lines) {
    stride *= count > 1 ? bytes : 0;
    if (stride < 0) low_offset += (count - 1) * std::exchange(stride, -stride);
  }
  std::ranges::sort(lines, {}, &axis::stride);
  // The axes that skip no line become one run.
  index_t span = bytes;
  for (int joined = 0; joined < 3 && lines[0].stride < span + line_bytes; ++joined) {
    span += (lines[0].count - 1) * lines[0].stride;
    lines = {lines[1], lines[2], {1, 0}};
  }
  if (span <= bytes) return;
  const index_t places = address | lines[0].stride | lines[1].stride | span;
  const index_t count = ceil_div(span, line_bytes) + (places % line_bytes != 0 ? 1 : 0);
  lines = {{{count, line_bytes}, lines[0], lines[1]}};
}

/// Returns the number of lines.
index_t prefetcher::tracked_array::cover(const area& all) {
  const index_t outer = all.outer.end - all.outer.begin;
  const index_t own = all.own.end - all.own.begin;
  if (outer != outer_extent || own != own_extent) find_lines(outer, own);
  next = start = address + low_offset +
                 (all.outer.begin * strides.outer + all.own.begin * strides.own) * bytes;
  left_in_run = lines[0].count;
  second = third = 0;
  return lines[0].count * lines[1].count * lines[2].count;
}

/// Returns how many it had.
index_t prefetcher::tracked_array::fetch(index_t most) {
  index_t done = 0;
  while (done < most && left_in_run > 0) {
    const index_t count = lesser(most - done, left_in_run);
    TILEFOLD_PRAGMA(GCC unroll 4)
    for (index_t k = 0; k < count; ++k)
      __builtin_prefetch(bit_cast<const char*>(next + k * lines[0].stride));
    done += count;
    next += count * lines[0].stride;
    left_in_run -= count;
    if (left_in_run > 0) break;
    if (++second == lines[1].count) {
      second = 0;
      if (++third == lines[2].count) break;
    }
    next = start + second * lines[1].stride + third * lines[2].stride;
    left_in_run = lines[0].count;
  }
  return done;
}

}  // namespace tilefold::detail::engine
