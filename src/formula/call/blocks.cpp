#include "blocks.hpp"

namespace tilefold::detail::engine {

void check_blocks(const typed_call& job) {
  if (job.segments.empty()) return;
  const std::vector counts{job.segments[index_i].shape[0] - 1, job.segments[index_j].shape[0] - 1};
  if (!job.mask && counts[0] != counts[1])
    refuse("segments[0] has ", counts[0] + 1, " offsets, but segments[1] has ", counts[1] + 1);
  if (!job.mask) return;
  if (job.mask->dtype != type::boolean)
    refuse("the mask of segments must be bool, but is ", facts_of(job.mask->dtype).name);
  if (job.mask->shape != counts)
    refuse("the mask of segments has the shape ", shape_text(job.mask->shape), ", but there are ",
           counts[0], " segments of i and ", counts[1], " of j");
}

void transpose_blocks(typed_call& job) {
  std::ranges::reverse(job.segments);
  if (!job.mask) return;
  std::ranges::reverse(job.mask->shape);
  std::ranges::reverse(job.mask->strides);
}

visited_blocks::visited_blocks(const typed_call& job) : of_i_{0, job.rows}, of_j_{0, job.columns} {
  if (job.segments.empty()) return;
  of_i_ = job.host_segments(index_i);
  of_j_ = job.host_segments(index_j);
  if (!job.mask) return;
  const named_array& mask = *job.mask;
  first_run_ = {0};
  for (index_t s = 0; s < count(); ++s) {
    index_t place = 0;
    for (index_t t = 0; t < mask.shape[1]; ++t) {
      if (mask.first<unsigned char>()[s * mask.strides[0] + t * mask.strides[1]] == 0 ||
          of_j_[t] == of_j_[t + 1])
        continue;
      if (place > 0 && runs_.back().end == of_j_[t]) runs_.pop_back();
      place += of_j_[t + 1] - of_j_[t];
      runs_.push_back({of_j_[t + 1], place});
    }
    first_run_.push_back(runs_.size());
  }
}

range visited_blocks::places(index_t s) const {
  if (first_run_.empty()) return {of_j_[s], of_j_[s + 1]};
  return {0, runs_of(s).empty() ? 0 : runs_of(s).back().end_place};
}

double visited_blocks::pairs() const {
  double all = 0;
  for (index_t s = 0; s < count(); ++s)
    all += static_cast<double>(rows(s).size()) * static_cast<double>(places(s).size());
  return all;
}

}  // namespace tilefold::detail::engine
