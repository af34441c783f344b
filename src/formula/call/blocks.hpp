// The blocks of pairs that a call visits, for the host.
#pragma once

#include "typed_call.hpp"

namespace tilefold::detail::engine {

/// Throws unless the two sides' segments, and any mask, have shapes that agree.
void check_blocks(const typed_call& job);
/// For a call whose i and j change places.
void transpose_blocks(typed_call& job);

/// A call with no segments has one, of all its rows and columns.
class visited_blocks {
 public:
  /// The call's segments and its mask must be in host memory.
  explicit visited_blocks(const typed_call& job);

  /// Of the segments of i.
  index_t count() const { return std::ssize(of_i_) - 1; }
  range rows(index_t s) const { return {of_i_[s], of_i_[s + 1]}; }
  /// From the first segment to the last.
  range all_rows() const { return {of_i_.front(), of_i_.back()}; }
  /// A place for each j that segment s meets. With no mask, that is j itself.
  range places(index_t s) const;
  double pairs() const;

  /// Calls `f(columns)` for each run of neighbouring j at some of the places of row i's segment.
  template <class F>
  void for_each_run(index_t i, range some, const F& f) const {
    if (first_run_.empty() || some.begin >= some.end) return f(some);
    const std::span<const run> own =
        runs_of(std::ranges::upper_bound(of_i_, i) - of_i_.begin() - 1);
    for (auto next = std::ranges::upper_bound(own, some.begin, {}, &run::end_place);
         some.begin < some.end; some.begin = next++->end_place) {
      const index_t shift = next->end - next->end_place;
      f(range{some.begin + shift, lesser(some.end, next->end_place) + shift});
    }
  }

 private:
  struct run {
    index_t end, end_place;
  };
  std::span<const run> runs_of(index_t s) const {
    return {runs_.data() + first_run_[s], runs_.data() + first_run_[s + 1]};
  }

  std::vector<index_t> of_i_, of_j_;
  std::vector<run> runs_;
  std::vector<std::size_t> first_run_;  // of each segment, if there is a mask
};

}  // namespace tilefold::detail::engine
