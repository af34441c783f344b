#include "estimates.hpp"

namespace tilefold::detail::engine {

estimate_bounds::estimate_bounds(graph& into, id estimated)
    : interval_arithmetic(into),
      low(into.add({op::given, into[estimated].type, 0, {estimated}, 0, 0})),
      high(into.add({op::given, into[estimated].type, 0, {estimated}, 0, 1})),
      estimated_(estimated),
      varies_(into.size()) {
  for (id n = estimated; n < into.size(); ++n) {
    varies_[n] =
        n == estimated || std::ranges::any_of(into[n].operands, [&](id m) { return varies_[m]; });
  }
}

interval estimate_bounds::of(id n) {
  if (const auto found = known_.find(n); found != known_.end()) return found->second;
  return known_[n] = computed(n);
}

interval estimate_bounds::computed(id n) {
  const node step = nodes[n];
  if (n == estimated_) return between(low, high, make(op::isnan, low));
  if (n >= std::ssize(varies_) || !varies_[n])
    return is_real(step.type) && step.is(op::multiply) ? unrounded(point(n)) : point(n);
  if (step.has(rescales) && step.operands[0] == estimated_) {
    const interval root = length(of(estimated_));
    if (!step.is(op::inverse_length)) return root;
    return widened(quotient(op::divide, point(real(n, 1)), root), rounding_of(step.type));
  }
  const auto is_vector = [&](id m) { return nodes[m].width > 0; };
  if (!step.is_function() || std::ranges::any_of(step.operands, is_vector))
    return anything(step.type);
  std::vector<interval> operands;
  operands.reserve(step.operands.size());
  for (const id operand : step.operands) operands.push_back(of(operand));
  return applied(step.code, step.type, nodes[step.operands.back()].type, operands);
}

id estimate_bounds::is_doubtful(std::span<const id> roots) {
  id any = truth(false);
  for (const id n : nodes.needed_by(roots)) {
    const node step = nodes[n];
    if (!varies_[n] || !step.has(jumps)) continue;
    if (step.width > 0) return truth(true);
    const interval own = of(n);
    any = either(any, step.type == kind::boolean ? both(own.high, negated(own.low))
                                                 : make(op::not_equal, own.low, own.high));
  }
  return any;
}

}  // namespace tilefold::detail::engine
