#include "item_space.hpp"

#include <numeric>

#include "blocks.hpp"

namespace tilefold::detail::engine {
namespace {

/// The most components that share a pass. More would leave a thread room for fewer targets.
constexpr int most_fused = 16;

bool contains(const axes& all, id axis) { return std::ranges::count(all, axis) > 0; }

/// The last axis, and those before it.
std::pair<axes, axes> split_last(axes all) {
  if (all.empty()) return {};
  const id last = all.back();
  all.pop_back();
  return {std::move(all), axes{last}};
}

}  // namespace

statement_builder::statement_builder(program& into, graph first) : made_(into) {
  nodes = std::move(first);
  t = nodes.index(source_of_t);
  b = nodes.index(source_of_b);
}

id statement_builder::read(named_array items, bool has_batch, std::vector<id> subscripts) {
  if (has_batch) items.take_batch();
  const int source = nodes.source_of(items);
  const int width =
      subscripts.size() < items.shape.size() ? static_cast<int>(items.shape.back()) : 0;
  return nodes.add(
      {op::look_up, facts_of(items.dtype).computes_in, width, std::move(subscripts), source});
}

id statement_builder::substituted(id root, const std::map<id, id>& meanings) {
  std::map<id, id> moved = meanings;
  for (const id n : nodes.needed_by(root)) {
    if (meanings.contains(n)) continue;
    node copy = nodes[n];
    for (id& operand : copy.operands) operand = moved.at(operand);
    if (copy.is_read() && meanings.contains(b) && nodes.arrays[copy.source].batch) {
      copy.operands.insert(copy.operands.begin(), meanings.at(b));
      moved[n] = read(array_of(n), false, copy.operands);
    } else {
      moved[n] = nodes.add(std::move(copy));
    }
  }
  return root == no_node ? root : moved.at(root);
}

named_array statement_builder::emit(typed_call job, const std::map<id, index_t>& extents,
                                    const axes& rows, const axes& columns, bool is_constant) {
  std::map<id, id> meanings;
  const auto spread = [&](id rest, const axes& all) {
    index_t size = 1;
    for (auto axis = all.rbegin(); axis != all.rend(); ++axis) {
      const id extent = count(extents.at(*axis));
      meanings[*axis] = *axis == all[0] ? rest : formula("rest % extent", {rest, extent});
      rest = formula("rest // extent", {rest, extent});
      size *= extents.at(*axis);
    }
    return size;
  };
  job.rows = spread(index_i, rows);
  job.columns = spread(index_j, columns);
  job.has_i = !rows.empty();
  job.has_j = !columns.empty();
  job.rewrite([&](std::span<id> roots) {
    for (id& root : roots) root = substituted(root, meanings);
    return rewritten(nodes, roots, [&](graph& made, node step, id) {
      const auto spans = [&](std::size_t axis) {
        return made.arrays[step.source].shape[axis] ==
               std::array{job.rows, job.columns, job.bins}[step.operands[axis]];
      };
      const std::size_t count = step.operands.size();
      if (step.is_read())
        step.code = are_indices(step.operands) && (count < 1 || spans(0)) && (count < 2 || spans(1))
                        ? op::element
                        : op::look_up;
      return made.add(std::move(step));
    });
  });
  return made_.statements.emplace_back(made_.with_slots(std::move(job), is_constant))
      .results[0]
      .to.whole();
}

axes item_space::free() const {
  axes all;
  for (const auto& [axis, extent] : extents) {
    if (axis != build->b) all.push_back(axis);
  }
  return all;
}

named_array item_space::emit(typed_call job, const axes& rows, const axes& columns,
                             bool by_batch) const {
  for (id* root : {&job.term, &job.where, &job.key}) *root = build->substituted(*root, fixed);
  job.has_batch = by_batch;
  job.batches = by_batch ? extents.at(build->b) : 1;
  job.results = {{}};
  return build->emit(std::move(job), extents, rows, columns);
}

named_array item_space::total(id term, const axes& kept, bool by_batch) const {
  axes others = free();
  if (has_batch() && !by_batch) others.insert(others.begin(), build->b);
  std::erase_if(others, [&](id axis) { return contains(kept, axis); });
  std::vector<index_t> shape;
  if (by_batch) shape.push_back(extents.at(build->b));
  for (const id axis : kept) shape.push_back(extents.at(axis));
  if (const int width = build->nodes[term].width; width > 0) shape.push_back(width);
  if (others.empty()) {
    const auto [rows, columns] = split_last(kept);
    const id own = differentiator(*build, false).masked(term, mask);
    return emit({.operation = call_kind::tabulate, .term = own}, rows, columns, by_batch)
        .reshaped(shape);
  }
  typed_call job{.operation = call_kind::reduce, .term = term, .where = mask};
  if (offsets.size() == 1) job.offsets = offsets[0];
  if (offsets.size() == 2) job.segments = offsets;
  job.mask = blocks;
  if (kept != axes{index_i}) transpose_blocks(job);
  return emit(std::move(job), kept, others, by_batch).reshaped(shape);
}

void item_space::gradients(const std::vector<read_adjoint>& reads, const taker& take) const {
  std::vector<read_adjoint> summable;
  std::vector<read_adjoint> tied;
  std::vector<axes> ways;
  for (const read_adjoint& own : reads) {
    const axes kept = kept_for(own.read);
    const bool is_wide = kept.size() > 1;
    if (is_wide && is_small_table(own.read)) {
      by_entry(own, take);
    } else if (!offsets.empty() && (is_wide || (kept == axes{index_j} && offsets.size() == 1))) {
      tied.push_back(own);
    } else if (is_wide && !is_element(own.read)) {
      take(own.read, scattered(own.read, own.term));
    } else {
      summable.push_back(own);
      if (kept.size() == 1) ways.push_back(kept);
    }
  }
  if (!tied.empty()) untied().gradients(tied, take);

  // A total over all items is first summed along an axis, if possible in another read's pass.
  if (free().size() > 1) ways.push_back({free()[0]});
  const auto fitting = std::ranges::find_if(
      ways, [&](const axes& way) { return !offsets.empty() || size_of(way) <= room; });
  const axes by_way_of = free().size() > 1 && fitting != ways.end() ? *fitting : axes{};
  std::map<std::pair<axes, bool>, std::vector<read_adjoint>> passes;
  for (const read_adjoint& own : summable) {
    const axes first = kept_for(own.read).empty() ? by_way_of : kept_for(own.read);
    const auto is_small = [&] {
      return size_of(first) * extents.at(build->b) * build->nodes[own.read].components() <= room;
    };
    passes[{first, has_batch() && (differs_by_batch(own.read) || !offsets.empty() || is_small())}]
        .push_back(own);
  }
  for (const auto& [pass, members] : passes) {
    const auto& [first, by_batch] = pass;
    std::vector<id> terms;
    for (const read_adjoint& own : members) terms.push_back(own.term);
    std::vector<named_array> sums = totals(terms, first, by_batch);
    for (std::size_t k = 0; k < members.size(); ++k) {
      const id read = members[k].read;
      if (by_batch && !differs_by_batch(read)) sums[k] = summed(sums[k], 0);
      if (first != kept_for(read)) sums[k] = summed(sums[k], int{differs_by_batch(read)});
      take(read, is_element(read) ? sums[k] : placed(read, sums[k], kept_for(read)));
    }
  }
}

/// Terms that are narrow enough share a pass, as one vector.
std::vector<named_array> item_space::totals(std::span<const id> terms, const axes& kept,
                                            bool by_batch) const {
  graph& nodes = build->nodes;
  if (terms.size() == 1) return {total(terms[0], kept, by_batch)};
  if (std::accumulate(terms.begin(), terms.end(), 0, [&](int sum, id term) {
        return sum + nodes[term].components();
      }) > most_fused) {
    std::vector<named_array> all = totals(terms.first(terms.size() / 2), kept, by_batch);
    std::ranges::copy(totals(terms.subspan(terms.size() / 2), kept, by_batch),
                      std::back_inserter(all));
    return all;
  }
  values scalars;
  for (const id term : terms) {
    for (int c = 0; c < nodes[term].components(); ++c)
      scalars.push_back({nodes.component(term, nodes.integer(c))});
  }
  const id fused = build->read(total(build->pack(scalars).at, kept, by_batch), by_batch, kept);
  item_space sums = over({});
  for (const auto& [axis, extent] : extents) {
    if (contains(kept, axis) || (by_batch && axis == build->b)) sums.extents[axis] = extent;
  }
  std::vector<named_array> all;
  int next = 0;
  for (const id term : terms) {
    std::vector<id> own(nodes[term].components());
    for (id& scalar : own) scalar = nodes.component(fused, nodes.integer(next++));
    all.push_back(sums.total(nodes[term].width > 0 ? nodes.pack(own) : own[0], kept, by_batch));
  }
  return all;
}

/// Along axis 0 or 1.
named_array item_space::summed(const named_array& items, int axis) const {
  std::vector<index_t> shape = items.shape;
  std::vector<index_t> flat(shape.begin(), shape.begin() + axis + 1);
  flat.push_back(size_of_shape({shape.begin() + axis + 1, shape.end()}));
  item_space cells{build, room, {{index_i, flat.back()}, {index_j, shape[axis]}}};
  if (axis == 1) cells.extents[build->b] = shape[0];
  shape.erase(shape.begin() + axis);
  return cells
      .total(build->read(items.reshaped(flat), axis == 1, {index_j, index_i}), {index_i}, axis == 1)
      .reshaped(shape);
}

/// Adds the totals for each value of `kept` to the elements that it looks up.
named_array item_space::placed(id read, const named_array& totals, const axes& kept) const {
  item_space places = over({});
  for (const id axis : kept) places.extents[axis] = extents.at(axis);
  if (differs_by_batch(read)) places.extents[build->b] = extents.at(build->b);
  return places.scattered(read, build->read(totals, differs_by_batch(read), kept));
}

named_array item_space::scattered(id read, id term) const {
  const std::vector<index_t> shape = build->array_of(read).shape;
  std::vector<id> subscripts = build->nodes[read].operands;
  if (is_batched(read)) subscripts.insert(subscripts.begin(), build->b);
  axes all = free();
  if (has_batch()) all.insert(all.begin(), build->b);
  const auto [place, inside] = flattened(subscripts, shape);
  const auto [rows, columns] = split_last(all);
  const index_t bins = size_of_shape({shape.begin(), shape.begin() + std::ssize(subscripts)});
  return emit({.operation = call_kind::scatter,
               .term = term,
               .where = inside,
               .key = place,
               .bins = bins},
              rows, columns, false)
      .reshaped(shape);
}

/// Shares of a look-up's gradient, from sums that have components for each entry of its table.
void item_space::by_entry(const read_adjoint& own, const taker& take) const {
  graph& nodes = build->nodes;
  const std::vector<index_t> shape = nodes.arrays[nodes[own.read].source].shape;
  const int width = nodes[own.read].components();
  const bool batched = is_batched(own.read);
  item_space inside = *this;
  id place = no_node;
  std::tie(place, inside.mask) = flattened(std::vector(nodes[own.read].operands), shape);
  item_space table{build, room, {{index_j, size_of_shape(shape)}}};
  if (batched) table.extents[build->b] = extents.at(build->b);
  const int entries = greater(most_fused / width, 1);
  for (index_t first = 0; first < size_of_shape(shape) / width; first += entries) {
    const id entry = build->formula("place - first", {place, build->count(first)});
    std::vector<id> scalars;
    for (int k = 0; k < entries * width; ++k) {
      const id scalar = nodes.component(own.term, nodes.integer(k % width));
      scalars.push_back(build->formula("where(entry == k, scalar, 0)",
                                       {entry, nodes.integer(k / width), scalar}));
    }
    named_array sums =
        summed(inside.total(nodes.pack(scalars), {index_i}, has_batch()), int{has_batch()});
    if (has_batch() && !batched) sums = summed(sums, 0);
    const id moved = build->read(
        sums, batched, {build->formula("j - first", {index_j, build->count(first * width)})});
    take(own.read,
         table.total(moved, {index_j}, batched).reshaped(build->array_of(own.read).shape));
  }
}

/// The same items with no offsets, which for segments visits all pairs.
item_space item_space::untied() const {
  graph& nodes = build->nodes;
  item_space all = *this;
  all.offsets.clear();
  all.blocks.reset();
  // The row or segment that each value of an axis is in. Those in none are masked.
  const auto owners = [&](const named_array& ends, id axis) {
    const index_t count = ends.shape[0] - 1;
    const typed_call scan{.operation = call_kind::scan,
                          .term = index_i,
                          .offsets = ends,
                          .results = {{fold_kind::max}}};
    const named_array rows =
        build->emit(scan, {{index_i, count}, {index_j, extents.at(axis)}}, {index_i}, {index_j});
    const id low = build->read(ends, false, {nodes.integer(0)});
    const id high = build->read(ends, false, {build->count(count)});
    all.mask = nodes.both(all.mask, build->formula("low <= at < high", {low, axis, high}));
    return build->read(rows, false, {axis});
  };
  const id of_j = owners(offsets.back(), index_j);
  if (offsets.size() == 1) {
    all.extents.erase(index_i);
    all.fixed = {{index_i, of_j}};
  } else {
    const id of_i = owners(offsets[0], index_i);
    all.mask = nodes.both(all.mask, blocks ? build->read(*blocks, false, {of_i, of_j})
                                           : nodes.apply(op::equal, {of_i, of_j}));
  }
  return all;
}

index_t item_space::size_of(const axes& some) const {
  return std::accumulate(some.begin(), some.end(), index_t{1},
                         [&](index_t size, id axis) { return size * extents.at(axis); });
}

bool item_space::is_batched(id read) const {
  return build->nodes.arrays[build->nodes[read].source].batch.has_value();
}

/// Whether each batch reads other elements: its own array's, or those at its own subscripts.
bool item_space::differs_by_batch(id read) const {
  return has_batch() && (is_batched(read) || (depends_of_subscripts(read) & on_b) != 0);
}

/// Whether its subscripts are different free axes, each as long as the array.
bool item_space::is_element(id read) const {
  const std::vector<id>& at = build->nodes[read].operands;
  const std::vector<index_t>& shape = build->nodes.arrays[build->nodes[read].source].shape;
  for (std::size_t k = 0; k < at.size(); ++k) {
    if (!has(at[k]) || at[k] == build->b || extents.at(at[k]) != shape[k] ||
        std::ranges::count(at, at[k]) > 1)
      return false;
  }
  return true;
}

/// Whether passes over the segments, some entries each, beat one over all pairs.
bool item_space::is_small_table(id read) const {
  const index_t size = size_of_shape(build->nodes.arrays[build->nodes[read].source].shape);
  return offsets.size() == 2 && !is_element(read) && size > 0 &&
         size <= most_fused * lesser<index_t>(offsets[0].shape[0] - 1, 256);
}

int item_space::depends_of_subscripts(id read) const {
  const graph& nodes = build->nodes;
  int depends = 0;
  for (const id subscript : nodes[read].operands) depends |= nodes[subscript].depends;
  for (const auto& [axis, meaning] : fixed) {
    if ((depends & nodes[axis].depends) != 0) depends |= nodes[meaning].depends;
  }
  return depends;
}

/// The free axes on which its subscripts depend.
axes item_space::kept_for(id read) const {
  if (is_element(read)) return build->nodes[read].operands;
  const int depends = depends_of_subscripts(read);
  axes kept = free();
  std::erase_if(kept, [&](id axis) { return (depends & build->nodes[axis].depends) == 0; });
  return kept;
}

std::pair<id, id> item_space::flattened(const std::vector<id>& subscripts,
                                        const std::vector<index_t>& shape) const {
  id place = build->nodes.integer(0);
  id inside = mask;
  for (std::size_t k = 0; k < subscripts.size(); ++k) {
    const id extent = build->count(shape[k]);
    place = k == 0 ? subscripts[k]
                   : build->formula("place * extent + at", {place, extent, subscripts[k]});
    inside = build->nodes.both(inside, build->formula("0 <= at < extent", {subscripts[k], extent}));
  }
  return {place, inside};
}

}  // namespace tilefold::detail::engine
