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

double request::item_cost() const {
  index_t of_folds = is_scatter() ? 16 : does == call_kind::scan ? 32 : 0;
  for (const result& out : results) of_folds += needs_reals(out.fold) ? 16 : 4;
  const index_t cost = nodes.cost_of(nodes.needed_by(roots())) + components() * of_folds;
  return static_cast<double>(cost) * static_cast<double>(is_box() ? 1 : lesser(width, bins + 1));
}

std::vector<index_t> request::host_offsets() const {
  std::vector<index_t> copy = copy_as<index_t>(offsets.value());
  if (copy.back() > columns)
    refuse("offsets ends at ", copy.back(), ", but j has only ", columns, " values");
  check_offsets(ragged(counting{columns}, copy));
  return copy;
}

}  // namespace tilefold::detail::engine
