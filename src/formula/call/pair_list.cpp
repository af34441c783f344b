#include "pair_list.hpp"

#include "bins.hpp"

namespace tilefold::detail::engine {
namespace {

id integer_at(graph& nodes, op code, const named_array& items, std::vector<id> subscripts) {
  return nodes.add({code, kind::int64, 0, std::move(subscripts), nodes.source_of(items)});
}

id fault_of_list(builder& build, id listed, index_t extent) {
  graph& nodes = build.nodes;
  nodes.messages.push_back("tilefold: pairs lists a j outside its extent. j " +
                           (extent == any_listed_j
                                ? "counts from 0"
                                : "runs over " + std::to_string(extent) + " values") +
                           ", so it has no place {}");
  const id outside = build.formula("not 0 <= j < extent", {listed, build.count(extent)});
  return nodes.add({op::fault,
                    kind::boolean,
                    0,
                    {outside, listed},
                    static_cast<int>(nodes.messages.size()) - 1,
                    static_cast<index_t>(fault_kind::subscript)});
}

/// The row that holds place j, and whether there is one.
std::pair<id, id> row_of_place(builder& build, const named_array& offsets) {
  const index_t rows = offsets.shape[0] - 1;
  return searched_bin(build, index_j, rows, [&](id k) {
    const id own =
        integer_at(build.nodes, op::look_up, offsets, {k == no_node ? build.count(rows) : k});
    return k == no_node ? build.formula("end - 1", {own}) : own;
  });
}

/// For offsets that no back end sees as such, and so none checks.
fault_check check_of_offsets(const named_array& offsets, index_t places) {
  builder build;
  typed_call probe{.operation = call_kind::reduce,
                   .term = integer_at(build.nodes, op::element, offsets, {index_j}),
                   .has_j = true,
                   .columns = offsets.shape[0],
                   .results = {{fold_kind::max}, {fold_kind::argmax}}};
  const id before =
      integer_at(build.nodes, op::look_up, offsets, {build.formula("j - 1", {index_j})});
  probe.where =
      build.formula("not before <= own <= places", {before, probe.term, build.count(places)});
  probe.nodes = std::move(build.nodes);
  settle(probe);
  return {fault_kind::overflow,
          "tilefold: the offsets of pairs must not fall, and must lie from 0 to the " +
              std::to_string(places) + " listed j",
          {probe}};
}

}  // namespace

std::optional<named_array> list_in(const call& given) {
  std::optional<named_array> list = given.option("pairs[1]");
  if (!list) return {};
  if (given.option("offsets") || given.option("segments[0]"))
    refuse("a call with pairs takes no offsets and no segments");
  if (facts_of(list->dtype).computes_in != kind::int64)
    refuse("the j of pairs must be integers, but are ", facts_of(list->dtype).name);
  if (list->shape.size() != 1)
    refuse("the j of pairs must have one axis, but have the shape ", shape_text(list->shape));
  return list;
}

void lower_list(typed_formulas& typed) {
  typed_call& job = typed.job;
  const named_array& list = typed.list.value();
  id misses = no_node;
  id is_in_row = no_node;
  typed.substitute([&](builder& build) {
    const id listed = integer_at(build.nodes, op::element, list, {index_j});
    misses = fault_of_list(build, listed, std::exchange(job.columns, list.shape[0]));
    job.has_j = true;
    std::map<id, id> indices{{index_j, listed}};
    if (job.is_scatter()) {
      const named_array offsets = std::exchange(job.offsets, {}).value();
      std::tie(indices[index_i], is_in_row) = row_of_place(build, offsets);
      typed.checks.push_back(check_of_offsets(offsets, job.columns));
      job.has_i = false;
      job.rows = 1;
    }
    return indices;
  });

  // A j that misses is an error whatever `where` makes of it.
  job.where = job.nodes.both(is_in_row, job.where);
  id& fault = job.where == no_node ? typed.faults.of_term : typed.faults.of_where;
  fault = job.nodes.both(is_in_row, job.nodes.either(misses, fault));
}

typed_call indices_at(const named_array& places, const named_array& list, const typed_call& fold,
                      const result& out) {
  const bool has_scalars = places.shape.size() > 1;
  builder build;
  const id place = integer_at(build.nodes, op::element, places,
                              has_scalars ? std::vector{index_i, index_j} : std::vector{index_i});
  const id term = build.formula("where(place < 0, place, j)",
                                {place, integer_at(build.nodes, op::look_up, list, {place})});
  return {.operation = call_kind::tabulate,
          .nodes = std::move(build.nodes),
          .term = term,
          .has_i = true,
          .has_j = has_scalars,
          .has_batch = fold.has_batch,
          .rows = fold.rows,
          .columns = has_scalars ? places.shape[1] : 1,
          .batches = fold.batches,
          .results = {{.to = out.to}}};
}

}  // namespace tilefold::detail::engine
