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

mirror::parity mirror::parity_of(id n) {
  if (nodes_[n].indices() == 0) return parity::identical;
  if (nodes_[n].indices() != (on_i | on_j)) return parity::unknown;
  if (const auto found = parities_.find(n); found != parities_.end()) return found->second;
  return parities_[n] = parity_from(node(nodes_[n]));
}

mirror::parity mirror::parity_from(const node& step) {
  using enum parity;
  const std::vector<id>& on = step.operands;
  if (step.is_read()) return unknown;
  if (step.has(rescales)) return parity_of(on[0]);
  if (on.size() == 2 && on[0] > index_k && image_of(on[0]) == on[1] &&
      nodes_[on[0]].indices() <= on_j)
    return step.is(op::subtract) && is_real(step.type) ? odd
           : step.has(commutes)                        ? identical
           : step.has(repeats)                         ? even
                                                       : unknown;
  parity least = identical;
  parity most = unknown;
  for (const id n : on) {
    least = lesser(least, parity_of(n));
    most = greater(most, parity_of(n));
  }
  if (least == identical || least == unknown) return least;
  const bool is_mixed = least == odd && most != odd;
  if (step.type == kind::boolean) return least == even ? identical : unknown;
  const parity second = parity_of(on[on.size() / 2]);
  switch (step.code) {
    case op::abs:
      return identical;
    case op::sqdist:
      return !is_mixed || nodes_.is_constant(on[0], 0) || nodes_.is_constant(on[1], 0) ? identical
                                                                                       : unknown;
    case op::multiply:
    case op::multiply_unfused:
    case op::dot:
      return on[0] == on[1] ? identical : is_mixed ? odd : even;
    case op::divide:
    case op::divide_quickly:
    case op::wrap_by:
    case op::component:
      return second == identical ? least : unknown;
    case op::add:
    case op::subtract:
    case op::negate:
    case op::round:
    case op::pack:
    case op::to_float32:
    case op::to_float64:
      return is_mixed ? unknown : least;
    case op::min:
    case op::max:
    case op::where:
      return least == even ? even : unknown;
    default:
      return unknown;
  }
}

}  // namespace tilefold::detail::engine
