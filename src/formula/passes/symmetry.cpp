#include "symmetry.hpp"

namespace tilefold::detail::engine {

id mirror::image_of(id n) {
  if (n <= index_j) return index_i + index_j - n;
  if (nodes_[n].indices() == 0) return n;
  if (const auto found = images_.find(n); found != images_.end()) return found->second;
  node copy = nodes_[n];
  for (id& operand : copy.operands) operand = image_of(operand);
  return images_[n] = nodes_.add(std::move(copy));
}

int mirror::parity_of(id n) {
  if (nodes_[n].indices() != (on_i | on_j)) return nodes_[n].indices() == 0 ? 1 : 0;
  if (const auto found = parities_.find(n); found != parities_.end()) return found->second;
  return parities_[n] = parity_from(node(nodes_[n]));
}

int mirror::parity_from(const node& step) {
  const std::vector<id>& on = step.operands;
  if (step.is_read()) return 0;
  if (step.has(rescales)) return parity_of(on[0]);
  if (on.size() == 2 && on[0] > index_k && image_of(on[0]) == on[1] &&
      nodes_[on[0]].indices() <= on_j)
    return step.is(op::subtract) && is_real(step.type) ? -1
           : step.has(commutes) || step.has(repeats)   ? 1
                                                       : 0;
  const auto are_all = [&](int parity) {
    return std::ranges::all_of(on, [&](id n) { return parity_of(n) == parity; });
  };
  if (are_all(1)) return 1;
  const int x = parity_of(on.front());
  const int y = parity_of(on[on.size() / 2]);
  switch (step.code) {
    case op::abs:
      return x * x;
    case op::sqdist:
      return x == y || nodes_.is_constant(on[0], 0) || nodes_.is_constant(on[1], 0) ? x * x * y * y
                                                                                    : 0;
    case op::multiply:
    case op::multiply_unfused:
    case op::divide:
    case op::divide_quickly:
    case op::dot:
      return x * y;
    case op::wrap_by:
    case op::component:
      return y == 1 ? x : 0;
    case op::add:
    case op::subtract:
    case op::negate:
    case op::round:
    case op::pack:
    case op::to_float32:
    case op::to_float64:
      return are_all(-1) ? -1 : 0;
    default:
      return 0;
  }
}

}  // namespace tilefold::detail::engine
