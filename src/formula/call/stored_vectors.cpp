#include "stored_vectors.hpp"

#include "../passes/contractions.hpp"
#include "item_space.hpp"

namespace tilefold::detail::engine {
namespace {

std::vector<id> worth_storing(const typed_call& job) {
  if (!job.has_i || !job.has_j || job.offsets || job.rows == 0 || job.columns == 0) return {};
  const graph& nodes = job.nodes;
  const auto is_long = [&](id n) { return nodes[n].width > most_held_width; };
  const auto is_own_work = [&](id n) {
    const node& step = nodes[n];
    return (step.indices() == on_i || step.indices() == on_j) &&
           (step.is_function() || step.is(op::distance)) && is_real(step.type) &&
           std::ranges::any_of(step.operands, is_long);
  };
  const subgraph parts = nodes.split(job.roots(), is_own_work);
  const auto meets = [&](id n) {
    return nodes[n].indices() == (on_i | on_j) && std::ranges::any_of(nodes[n].operands, is_long);
  };
  return std::ranges::any_of(parts.computed, meets) ? parts.given : std::vector<id>{};
}

}  // namespace

std::set<int> store_long_vectors(program& made) {
  std::set<int> slots;
  for (typed_call& job : std::exchange(made.statements, {})) {
    const std::vector<id> stored = worth_storing(job);
    if (stored.empty()) {
      made.statements.push_back(std::move(job));
      continue;
    }
    statement_builder build(made, job.nodes);
    const std::map<id, index_t> extents{{index_i, job.rows}, {index_j, job.columns}};
    std::map<id, id> reads;
    for (const id n : stored) {
      const id index = job.nodes[n].indices() == on_i ? index_i : index_j;
      const bool has_batch = (job.nodes[n].depends & on_b) != 0;
      item_space points{&build, 0, {{index, extents.at(index)}}};
      if (has_batch) points.extents[build.b] = job.batches;
      const named_array values = points.total(n, {index}, has_batch);
      made.statements.back().is_exact = true;  // as conditions may read it
      slots.insert(values.slot);
      reads[n] = build.read(values, has_batch, {index});
    }
    for (id* root : {&job.term, &job.where, &job.decay, &job.key, &job.score, &job.weight})
      *root = build.substituted(*root, reads);
    build.emit(job, extents, {index_i}, {index_j});
  }
  return slots;
}

}  // namespace tilefold::detail::engine
