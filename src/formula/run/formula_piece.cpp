// A piece of a formula's call is a smaller call. Its subscripts count from the piece's corner, and
// wherever else the formula names i, j or b, a number is added to it.
#include "piece.hpp"

namespace tilefold::detail::engine {
namespace {

class splittable_formula final : public splittable {
 public:
  explicit splittable_formula(const typed_call& job) : job_(job) {
    bounded = whole.extent = {{{0, job.rows}, {0, job.columns}, {0, job.batches}}};
    shares = job.is_scatter()                     ? shared_result::bins
             : job.operation == call_kind::reduce ? shared_result::row
             : job.operation == call_kind::scan   ? shared_result::scanned_row
                                                  : shared_result::nothing;
    bins = job.bins;
    reverses = job.direction.reverse;
    accumulates = job.accumulates;
    order = job.order;
    boundaries = job.offsets ? std::vector{*job.offsets} : job.segments;
    job_.segments.clear();  // as in the pieces of a large segment
    products_ = gpu_products_of(job_);

    job_.rewrite([&](std::span<id> roots) { return with_starts(job.nodes, roots); });
    for (const result& out : job.results) {
      operand& own = whole.operands.emplace_back(operand{out.to.whole(), {}, true});
      for (const int dimension : output_dimensions(job, out, own.items.shape.size()))
        own.axes.push_back({dimension});
    }
    if (job.edges) whole.operands.push_back({*job.edges, {{}}});
  }

  double share_of_piece(bool on_gpu) const override {
    return on_gpu ? share_of_gpu_piece(job_, std::get_if<product_plan>(&products_)) : 0;
  }
  double most_items(bool on_gpu) const override {
    const bool has_tables = on_gpu && std::holds_alternative<product_tables>(products_);
    return has_tables ? product_tables::most_items : HUGE_VAL;
  }
  state_sizes sizes(const backend& device) const override {
    return job_.is_scatter() ? summed_output{job_.results[0].to, false}.sizes()
                             : device.sizes_of(job_);
  }

  plan run(const piece& own, const std::optional<carried_states>& carried, const backend& device,
           const backend::options& how) override {
    bind(own);
    if (carried && job_.is_scatter()) {
      array bins = job_.results[0].to;
      bins.data = carried->states;
      bins.strides.clear();
      job_.results[0].to = {"a piece's bins", bins};
      job_.results[0].row_stride = 1;
      job_.accumulates = false;
    } else {
      job_.carried = carried;
    }
    const execution_plan chosen = make_plan(job_, device.is_gpu());
    return chosen.tables.nodes.empty() ? run_plan(job_, chosen, device, how)
                                       : run_through_tables(job_, chosen.tables, device, how);
  }

  void advance(const piece& own, const carry& step, const backend& device) override {
    bind(own);
    job_.is_scatter() ? device.advance(summed_output{job_.results[0].to, accumulates}, step)
                      : device.advance(job_, step);
  }

  std::vector<std::vector<index_t>> checked_boundaries(const backend& device) const override {
    typed_call given{.operation = job_.operation,
                     .rows = bounded[index_i].size(),
                     .columns = bounded[index_j].size(),
                     .bins = bins};
    std::array<buffer, 2> storage;
    if (job_.edges) {
      given.edges = on_host(whole.operands.back().items, device, storage[0]);
      with_number(given.edge_kind(), [&]<class Edge>(Edge) { given.host_edges<Edge>(); });
    }
    for (const named_array& offsets : boundaries)
      given.segments.push_back(on_host(offsets, device, storage[given.segments.size()]));
    if (boundaries.size() == 2) return {given.host_segments(index_i), given.host_segments(index_j)};
    if (boundaries.empty()) return {};
    given.offsets = given.segments[0];
    return {given.host_offsets()};
  }

 private:
  /// A number that is the piece's start along a dimension. For a subscript, it is where that lies
  /// in the axis of this operand.
  struct start {
    int number, dimension;
    int operand = -1, axis = 0;
  };

  id counted_from(graph& nodes, start added) {
    added.number = static_cast<int>(nodes.numbers.size());
    starts_.push_back(added);
    const id number = nodes.number({"a piece's start", kind::int64, 0});
    return nodes.apply(
        op::add,
        {nodes.index(added.dimension == of_batches ? source_of_b : added.dimension), number});
  }

  /// Each way of reading an array becomes an array of its own.
  graph with_starts(const graph& old, std::span<id> roots) {
    const auto rule = [&](graph& made, node step, id n) {
      if (n <= index_j) return counted_from(made, {0, n});
      if (step.is(op::index) && step.source == source_of_b)
        return counted_from(made, {0, of_batches});
      if (step.is(op::element)) step.operands = old[n].operands;
      if (step.is_read()) take_read(made, step, old.arrays[step.source], axes_of(old, n));
      return made.add(std::move(step));
    };
    return rewritten(old, roots, rule, std::vector<named_array>{});
  }

  void take_read(graph& nodes, node& read, const named_array& items,
                 const std::vector<operand::axis>& axes) {
    const auto found = std::ranges::find_if(whole.operands, [&](const operand& known) {
      return known.items.slot == items.slot && known.items.shape == items.whole().shape &&
             known.axes == axes;
    });
    read.source = static_cast<int>(found - whole.operands.begin());
    if (found == whole.operands.end()) {
      whole.operands.push_back({items.whole(), axes});
      nodes.arrays.push_back(items);
    }
    for (int k = 0; read.is(op::look_up) && k < std::ssize(read.operands); ++k) {
      const int axis = k + int{items.batch.has_value()};
      if (axes[axis].follows != no_dimension)
        read.operands[k] = counted_from(nodes, {0, axes[axis].follows, read.source, axis});
    }
  }

  void bind(const piece& own) {
    const auto& [rows, columns, batches] = own.extent;
    job_.rows = rows.size();
    job_.columns = columns.size();
    job_.batches = batches.size();
    job_.first_column = columns.begin;
    // A kernel leaves out tiles by the piece's own i and j.
    job_.order = rows.begin == columns.begin ? order : 0;
    job_.accumulates = accumulates;
    job_.carried.reset();
    for (const start& one : starts_) {
      index_t& value = job_.nodes.numbers[one.number].bits = own.extent[one.dimension].begin;
      if (one.operand < 0) continue;
      const operand::axis& axis = own.operands[one.operand].axes[one.axis];
      value += axis.shift - axis.origin;
    }

    auto next = own.operands.begin();
    for (named_array& items : job_.nodes.arrays) items = next++->batched();
    for (result& out : job_.results) {
      const index_t scalars = job_.scalars(out);
      const operand& given = *next++;
      const auto stride = [&](int dimension) {
        const auto axis = std::ranges::find(given.axes, dimension, &operand::axis::follows);
        return axis == given.axes.end() ? 0
                                        : given.items.strides[axis - given.axes.begin()] / scalars;
      };
      out.to = given.batched();
      out.row_stride = job_.is_scatter() ? out.to.strides[0] / scalars : stride(index_i);
      out.column_stride = stride(index_j) == 0 ? 1 : stride(index_j);
    }
    if (job_.edges) job_.edges = next->items;
    job_.offsets.reset();
    job_.segments.clear();
    if (own.boundaries.size() == 1) job_.offsets = own.boundaries[0];
    if (own.boundaries.size() == 2) job_.segments = own.boundaries;
  }

  typed_call job_;
  gpu_products products_;
  std::vector<start> starts_;
};

}  // namespace

std::unique_ptr<splittable> splittable_of(const typed_call& job) {
  return std::make_unique<splittable_formula>(job);
}

}  // namespace tilefold::detail::engine
