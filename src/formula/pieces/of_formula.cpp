// A piece of a formula's call is a smaller call. Its subscripts count from the piece's corner, and
// wherever else the formula names i or j, a number is added to it.
#include "piece.hpp"

namespace tilefold::detail::engine {
namespace {

class divided_formula final : public divisible {
 public:
  explicit divided_formula(const request& job) : job_(job) {
    guided = whole.extent = {{{0, job.rows}, {0, job.columns}, {0, job.batches}}};
    shares = job.is_scatter()                ? shared_result::bins
             : job.does == call_kind::reduce ? shared_result::row
             : job.does == call_kind::scan   ? shared_result::scanned_row
                                             : shared_result::nothing;
    bins = job.bins;
    reverses = job.direction.reverse;
    accumulates = job.accumulates;
    order = job.order;
    item_budgets = budgets_of_item(job);
    guides = job.offsets ? std::vector{*job.offsets} : job.segments;

    rewrite_graph(job.nodes);
    for (const result& out : job.results) {
      operand& own = whole.operands.emplace_back(operand{out.to.whole(), {}, true});
      for (const int dimension :
           output_dimensions(job, out.to.batch.has_value(), own.items.shape.size()))
        own.axes.push_back({dimension});
    }
    if (job.edges) whole.operands.push_back({*job.edges, {{}}});
  }

  state_sizes sizes(const workplace& site) const override {
    return job_.is_scatter() ? summed_output{job_.results[0].to, false}.sizes()
                             : site.sizes_of(job_);
  }

  plan run(const piece& own, const std::optional<carried_states>& carried, const workplace& site,
           const workplace::options& how) override {
    bind(own);
    if (carried && job_.is_scatter()) {
      array bins = job_.results[0].to;
      bins.data = carried->states;
      bins.strides.clear();
      job_.results[0] = {{"a piece's bins", bins}, 1};
      job_.accumulates = false;
    } else {
      job_.carried = carried;
    }
    return site.run(job_, how);
  }

  void advance(const piece& own, const carry& step, const workplace& site) override {
    bind(own);
    job_.is_scatter() ? site.advance(summed_output{job_.results[0].to, accumulates}, step)
                      : site.advance(job_, step);
  }

  std::vector<std::vector<index_t>> checked_guides(const workplace& site) const override {
    request given{.does = job_.does,
                  .rows = guided[index_i].size(),
                  .columns = guided[index_j].size(),
                  .bins = bins};
    std::array<buffer, 2> storage;
    if (job_.edges) {
      given.edges = on_host(whole.operands.back().items, site, storage[0]);
      with_number(given.edge_kind(), [&]<class Edge>(Edge) { given.host_edges<Edge>(); });
    }
    for (const named_array& guide : guides)
      given.segments.push_back(on_host(guide, site, storage[given.segments.size()]));
    if (guides.size() == 2) return {given.host_segments(index_i), given.host_segments(index_j)};
    if (guides.empty()) return {};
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

  id counted_from(start added) {
    graph& nodes = job_.nodes;
    added.number = static_cast<int>(nodes.numbers.size());
    starts_.push_back(added);
    nodes.numbers.push_back({"a piece's start", 0});
    const id number =
        nodes.add({.does = operation::number, .type = kind::int64, .source = added.number});
    return nodes.apply("+", {added.dimension, number});
  }

  /// Each way of reading an array becomes an array of its own.
  void rewrite_graph(const graph& old) {
    graph& nodes = job_.nodes = {};
    nodes.numbers = old.numbers;
    std::vector<id> moved{counted_from({0, index_i}), counted_from({0, index_j}), index_k};
    moved.resize(old.size());
    for (const id n : old.needed_by(job_.roots())) {
      if (n <= index_k) continue;
      node copy = old[n];
      if (copy.does != operation::element) {
        for (id& used : copy.operands) used = moved[used];
      }
      if (copy.does == operation::element || copy.does == operation::look_up)
        take_read(copy, old.arrays[copy.source], axes_of(old, n));
      moved[n] = nodes.add(std::move(copy));
    }
    for (id* root : {&job_.term, &job_.where, &job_.decay, &job_.key, &job_.score}) {
      if (*root != no_node) *root = moved[*root];
    }
  }

  void take_read(node& read, const named_array& items, const std::vector<operand::axis>& axes) {
    const auto found = std::ranges::find_if(whole.operands, [&](const operand& known) {
      return known.items.name == items.name && known.axes == axes;
    });
    read.source = static_cast<int>(found - whole.operands.begin());
    if (found == whole.operands.end()) {
      whole.operands.push_back({items.whole(), axes});
      job_.nodes.arrays.push_back(items);
    }
    for (int k = 0; read.does == operation::look_up && k < std::ssize(read.operands); ++k) {
      const int axis = k + int{items.batch.has_value()};
      if (axes[axis].follows != no_dimension)
        read.operands[k] = counted_from({0, axes[axis].follows, read.source, axis});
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
    job_.source.reset();
    for (const start& one : starts_) {
      index_t& value = job_.nodes.numbers[one.number].bits = own.extent[one.dimension].begin;
      if (one.operand < 0) continue;
      const operand::axis& axis = own.operands[one.operand].axes[one.axis];
      value += axis.shift - axis.origin;
    }

    auto next = own.operands.begin();
    for (named_array& items : job_.nodes.arrays) items = next++->batched();
    const index_t scalars = greater(job_.keep, job_.components());
    for (result& out : job_.results) {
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
    if (own.guides.size() == 1) job_.offsets = own.guides[0];
    if (own.guides.size() == 2) job_.segments = own.guides;
  }

  request job_;
  std::vector<start> starts_;
};

}  // namespace

std::unique_ptr<divisible> divided(const request& job) {
  return std::make_unique<divided_formula>(job);
}

}  // namespace tilefold::detail::engine
