// Runs a piece in two steps: matrix products fill tables in its scratch, and the rest of its
// formula reads those. So every kernel that takes a matrix takes long vectors too.
#include "piece.hpp"

namespace tilefold::detail::engine {
namespace {

named_array table_for(const typed_call& job, id n, const void* memory) {
  array items = imagined(type_of(job.nodes[n].type), {job.batches, job.rows, job.columns});
  items.data = memory;
  named_array table("a table of products", items);
  table.take_batch();
  return table;
}

typed_call filling(const typed_call& job, id n, const named_array& table) {
  return {.operation = call_kind::tabulate,
          .nodes = job.nodes,
          .term = n,
          .has_i = true,
          .has_j = true,
          .has_batch = true,
          .rows = job.rows,
          .columns = job.columns,
          .batches = job.batches,
          .results = {{.to = table, .row_stride = job.columns}},
          .method = method_kind::products,
          .is_exact = true};
}

}  // namespace

plan run_through_tables(const typed_call& job, const product_tables& tables, const backend& device,
                        const backend::options& how) {
  backend::options own = how;
  index_t taken = 0;
  index_t of_kernels = 0;
  const auto run = [&](typed_call& step) {
    const plan chosen = device.run(step, make_plan(step, true), own);
    of_kernels = greater(of_kernels, chosen.scratch_bytes);
    return chosen;
  };

  std::vector<named_array> arrays = job.nodes.arrays;
  for (const id n : tables.nodes) {
    const view<char> all = how.scratch.value();
    const named_array& table = arrays.emplace_back(
        table_for(job, n, how.dry ? bit_cast<char*>(imagined_address) : all.data() + taken));
    constexpr index_t alignment = 256;
    taken += round_up(table.size() * table.bytes(), alignment);
    if (!how.dry) own.scratch = {all.data() + taken, all.size() - taken};
    typed_call fill = filling(job, n, table);
    run(fill);
  }

  const auto read_tables = [&](graph& made, node step, id n) {
    const auto later = tables.nodes.end() - std::ranges::find(tables.nodes, n);
    if (later == 0) return made.add(std::move(step));
    const auto source = static_cast<int>(std::ssize(arrays) - later);
    return made.add({op::element, step.type, 0, {index_i, index_j}, source});
  };
  typed_call rest = job;
  rest.rewrite(
      [&](std::span<id> roots) { return rewritten(job.nodes, roots, read_tables, arrays); });
  plan chosen = run(rest);
  chosen.scratch_bytes = taken + of_kernels;
  return chosen;
}

}  // namespace tilefold::detail::engine
