#include "mesh.hpp"

namespace tilefold::detail::engine {
namespace {

/// The cell of a window along one axis.
struct cell_along {
  id k;    // as the formulas see it
  id bin;  // in the mesh
  id is_there;
};

/// `step` counts the window's cells from 0, of which a mesh that is not periodic has `bins` at
/// most.
cell_along find_cell(builder& build, id start, id step, index_t width, index_t bins,
                     bool is_periodic) {
  const id count = build.count(bins);
  id has_start = no_node;
  if (is_real(build.nodes[start].type)) {
    has_start = build.formula("abs(start) < 2.0**62", {start});
    start = build.formula("where(has, floor(start), 0)", {has_start, start});
    start = build.nodes.cast(start, kind::int64);
  }
  if (is_periodic) {
    const id turn = width > bins ? build.formula("step % bins", {step, count}) : step;
    const id sum = build.formula("start % bins + turn", {start, count, turn});
    return {build.formula("start + step", {start, step}),
            build.formula("where(sum < bins, sum, sum - bins)", {sum, count}), has_start};
  }
  const id first = build.formula("min(start, bins)", {start, count});
  const id k = build.formula("max(first, 0) + step", {first, step});
  const id end = build.formula("min(first + width, bins)",
                               {first, build.count(lesser<index_t>(width, 1L << 62)), count});
  return {k, k, build.nodes.both(has_start, build.formula("k < end", {k, end}))};
}

/// Gives the call an index that counts the cells of a window. Where it uses both i and j, each
/// value of i becomes so many.
id add_steps(typed_formulas& typed, index_t cells) {
  typed_call& job = typed.job;
  const id index = job.has_i && !job.has_j && job.columns == 1 ? index_j : index_i;
  const bool is_free = index == index_j || (!job.has_i && job.rows == 1);
  (index == index_i ? job.has_i : job.has_j) = true;
  index_t& extent = index == index_i ? job.rows : job.columns;
  if (job.items() * static_cast<double>(cells) >= 0x1p61)
    refuse("scatter: ", job.rows, " x ", job.columns, " windows of ", cells,
           " bins overflow a 64-bit index");
  extent *= cells;
  if (is_free) return index;
  id step = no_node;
  typed.substitute([&](builder& build) -> std::map<id, id> {
    const id count = build.nodes.integer(greater<index_t>(cells, 1));
    step = build.formula("i % cells", {index_i, count});
    return {{index_i, build.formula("i // cells", {index_i, count})}};
  });
  return step;
}

}  // namespace

value cell_of_mesh(builder& build, int axes, bool is_periodic) {
  values along;
  for (int axis = 0; axis < axes; ++axis)
    along.push_back(
        {.at = build.nodes.index(source_of_cell + axis), .most = is_periodic ? 0x1p62 : 0x1p40});
  return axes == 1 ? along[0] : build.pack(along);
}

void lower_mesh(typed_formulas& typed, std::span<const index_t> widths, bool is_periodic) {
  typed_call& job = typed.job;
  const std::vector<index_t>& bins = typed.rows.shape;
  std::vector<index_t> steps(widths.begin(), widths.end());
  for (std::size_t axis = 0; axis < bins.size() && (!is_periodic || job.bins == 0); ++axis)
    steps[axis] = lesser(steps[axis], bins[axis]);
  const id place = add_steps(typed, size_of_shape(steps));

  id flat = no_node;
  typed.substitute([&](builder& build) {
    graph& nodes = build.nodes;
    id is_there = no_node;
    std::map<id, id> cells;
    const std::vector<index_t> pitches = dense_strides(steps);
    for (int axis = 0; axis < std::ssize(bins); ++axis) {
      const id start = bins.size() == 1 ? job.key : nodes.component(job.key, nodes.integer(axis));
      const id step = build.formula("place // pitch % steps",
                                    {place, nodes.integer(greater<index_t>(pitches[axis], 1)),
                                     nodes.integer(greater<index_t>(steps[axis], 1))});
      const cell_along own =
          find_cell(build, start, step, widths[axis], greater<index_t>(bins[axis], 1), is_periodic);
      cells[nodes.index(source_of_cell + axis)] = own.k;
      flat = axis == 0
                 ? own.bin
                 : build.formula("flat * bins + bin", {flat, build.count(bins[axis]), own.bin});
      is_there = nodes.both(is_there, own.is_there);
    }
    if (is_there != no_node) flat = build.formula("where(is_there, flat, -1)", {is_there, flat});
    return cells;
  });
  job.width = 1;
  job.key = flat;
}

}  // namespace tilefold::detail::engine
