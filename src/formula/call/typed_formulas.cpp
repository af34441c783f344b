#include "program.hpp"

namespace tilefold::detail::engine {

void typed_formulas::substitute(const std::function<std::map<id, id>(builder&)>& replacements) {
  builder build;
  graph& nodes = build.nodes = std::move(job.nodes);
  std::vector<id> moved(nodes.size());
  const std::map<id, id> replaced = replacements(build);
  for (id n = 0; n < std::ssize(moved); ++n) {
    node copy = nodes[n];
    for (id& operand : copy.operands) operand = moved[operand];
    if (copy.is(op::element) && !are_indices(copy.operands)) copy.code = op::look_up;
    moved[n] = replaced.contains(n)                 ? replaced.at(n)
               : copy.operands == nodes[n].operands ? n
                                                    : nodes.add(std::move(copy));
  }
  const auto move = [&](id& root) { root = root == no_node ? root : moved[root]; };
  for (id* root : {&faults.of_where, &faults.of_key, &faults.of_term}) move(*root);
  for (auto& formula : terms) {
    for (term& own : formula) move(own.at);
  }
  job.rewrite([&](std::span<id> roots) {
    std::ranges::for_each(roots, move);
    return std::move(nodes);
  });
}

}  // namespace tilefold::detail::engine
