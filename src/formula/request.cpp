#include "request.hpp"

namespace tilefold::detail::engine {

bool request::is_transposed() const {
  index_t balance = 0;
  for (const id n : nodes.needed_by(roots())) {
    if (nodes[n].does != operation::element) continue;
    const index_t down = std::abs(nodes.stride_of(n, index_i));
    const index_t along = std::abs(nodes.stride_of(n, index_j));
    const index_t bytes = nodes.arrays[nodes[n].source].bytes() * nodes[n].components();
    if (down != 0 && along != 0) balance += down < along ? bytes : -bytes;
  }
  return balance > 0;
}

double request::items() const {
  if (segments.empty())
    return static_cast<double>(offsets ? 1 : rows) * static_cast<double>(columns);
  const std::vector<double> of_i = copy_as<double>(segments[index_i]);
  const std::vector<double> of_j = copy_as<double>(segments[index_j]);
  double pairs = 0;
  for (std::size_t s = 1; s < of_i.size(); ++s)
    pairs += (of_i[s] - of_i[s - 1]) * (of_j[s] - of_j[s - 1]);
  return pairs;
}

double request::item_cost() const {
  index_t of_folds = is_scatter() ? 16 : does == call_kind::scan ? 32 : 0;
  for (const result& out : results) of_folds += needs_reals(out.fold) ? 16 : 4;
  const index_t cost = nodes.cost_of(nodes.needed_by(roots())) + components() * of_folds;
  return static_cast<double>(cost) * static_cast<double>(is_box() ? 1 : lesser(width, bins + 1));
}

void request::take_batches(const request& all, range own) {
  batches = own.end - own.begin;
  const auto take = [&](named_array& some, const named_array& whole) {
    if (!some.batch || whole.size() == 0) return;
    some.batch->extent = batches;
    some.data = whole.first<char>() + own.begin * whole.batch_stride() * whole.bytes();
  };
  for (std::size_t k = 0; k < nodes.arrays.size(); ++k) take(nodes.arrays[k], all.nodes.arrays[k]);
  for (std::size_t k = 0; k < results.size(); ++k) take(results[k].to, all.results[k].to);
}

std::vector<index_t> request::host_segments(id index) const {
  const named_array& given = segments[index];
  std::vector<index_t> copy = copy_as<index_t>(given);
  const index_t extent = index == index_i ? rows : columns;
  for (std::size_t s = 0; s < copy.size(); ++s) {
    if (copy[s] < 0 || copy[s] > extent)
      refuse(given.name, "[", s, "] is ", copy[s], ", but ", "ij"[index], " has ", extent,
             " values");
    if (s > 0 && copy[s] < copy[s - 1])
      refuse(given.name, " must not fall, but goes from ", copy[s - 1], " to ", copy[s]);
  }
  return copy;
}

std::vector<index_t> request::host_offsets() const {
  std::vector<index_t> copy = copy_as<index_t>(offsets.value());
  if (copy.back() > columns)
    refuse("offsets ends at ", copy.back(), ", but j has only ", columns, " values");
  check_offsets(ragged(counting{columns}, copy));
  return copy;
}

}  // namespace tilefold::detail::engine
