#include "bins.hpp"

namespace tilefold::detail::engine {
namespace {

/// x <= y, with neither rounded.
id at_most(builder& build, id x, id y) {
  const bool is_x_real = is_real(build.nodes[x].type);
  if (is_x_real == is_real(build.nodes[y].type)) return build.formula("x <= y", {x, y});
  if (is_x_real)
    return build.formula("x < -2.0**63 or (x < 2.0**63 and int64(ceil(x)) <= y)", {x, y});
  return build.formula("y >= 2.0**63 or (y >= -2.0**63 and x <= int64(floor(y)))", {y, x});
}

/// The bin is a float64.
std::pair<id, id> bin_of_even(builder& build, id key, const histogram_bins& axis) {
  const auto number = [&]<class T>(T value) {
    return build.nodes.number({"an edge", kind_of<T>, bits_of(value)});
  };
  const auto bins = static_cast<double>(axis.count.value());
  const double low = axis.even.low;
  const double high = axis.even.high;
  if (!((high - low) / bins > greater(-low, high) * 0x1p-50))
    refuse("a histogram with several axes has float64 edges, which cannot part (", low, ", ", high,
           ") into ", bins, " bins. Subtract an origin from the values");
  const id x = build.nodes.cast(key, kind::float64);
  // A bin k starts at the edge k * step + low, as that rounds.
  const double step = (high - low) / bins;
  const id first = number(low);
  const id k = build.formula("nearest_edge(x, low, inverse)", {x, first, number(1 / step)});
  const id bin = build.formula("at_most(bin_beside(x, edge_at(k, low, step), k), last)",
                               {x, k, first, number(step), number(bins - 1)});
  if (build.nodes[key].type != kind::float32)
    return {bin, build.formula("is_between(x, low, high)", {x, first, number(high)})};
  const auto inward = [&](double end, float way) {
    const auto own = static_cast<float>(end);
    return number((own - end) * way < 0 ? std::nextafter(own, way) : own);
  };
  return {bin, build.formula("is_between(x, low, high)",
                             {key, inward(low, HUGE_VALF), inward(high, -HUGE_VALF)})};
}

}  // namespace

void histogram_bins::settle(index_t bins) {
  if (edges) {
    if (!range.empty()) refuse("histogram takes a range or edges, but has both");
    if (is_complex(edges->dtype) || edges->shape.size() != 1 || edges->shape[0] < 2) {
      refuse(edges->name, " must be two or more real numbers along one axis, but are ",
             facts_of(edges->dtype).name, " of the shape ", shape_text(edges->shape));
    }
    if (count && *count != edges->shape[0] - 1)
      refuse(edges->name, " has ", edges->shape[0], " elements, but bins is ", *count);
    count = edges->shape[0] - 1;
    return;
  }
  if (range.empty()) range = {0, 1};
  if (range.size() != 2) refuse("range must be two numbers, but has ", range.size());
  if (bins == 0) refuse("histogram needs at least one bin, but has 0");
  even = rule_for(even_edges(range[0], range[1]), *(count = bins));
}

std::vector<histogram_bins> axes_of_histogram(const call& given) {
  constexpr std::size_t most_axes = 3;
  const call_options& options = given.options;
  const std::size_t count = options.formulas.size();
  if (count > most_axes)
    refuse("a histogram has at most ", most_axes, " axes, but has ", count, " formulas");
  if (options.axes.empty() && count == 1) {
    const auto bins = options.bins.empty() ? std::nullopt : std::optional(options.bins[0]);
    return {{bins, options.range, given.option("edges")}};
  }
  if (options.axes.size() != count || !options.bins.empty() || !options.range.empty() ||
      given.option("edges"))
    refuse("a histogram of ", count,
           " formulas needs as many axes, and no other bins, range or edges");
  std::vector<histogram_bins> all;
  for (const auto& [bins, range] : options.axes)
    all.push_back({bins, range, given.option(edges_name(all.size()))});
  return all;
}

bool lacks_range(const call& given) {
  return given.options.operation == call_kind::histogram && !given.options.finds_range &&
         std::ranges::any_of(axes_of_histogram(given), [](const histogram_bins& axis) {
           return !axis.edges && axis.range.empty();
         });
}

void check_edges_in(const named_array& edges) {
  const typed_call own{
      .operation = call_kind::histogram, .bins = edges.shape[0] - 1, .edges = edges};
  with_number(own.edge_kind(), [&]<class Edge>(Edge) { own.host_edges<Edge>(); });
}

std::pair<id, id> searched_bin(builder& build, id key, index_t bins,
                               const std::function<id(id)>& edge) {
  id k = build.nodes.integer(0);
  const id inside =
      build.nodes.both(at_most(build, edge(k), key), at_most(build, key, edge(no_node)));
  for (index_t count = bins; count > 1; count -= count / 2) {
    const id middle = build.formula("k + half", {k, build.count(count / 2)});
    k = build.formula("where(reaches, middle, k)", {at_most(build, edge(middle), key), middle, k});
  }
  return {k, inside};
}

std::pair<id, id> flat_bin(builder& build, std::span<const histogram_bins> axes,
                           std::span<const id> keys) {
  graph& nodes = build.nodes;
  id flat = no_node;
  id inside = no_node;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::optional<named_array>& edges = axes[axis].edges;
    const id bins = build.count(axes[axis].count.value());
    const auto edge = [&](id k) {
      const kind type = facts_of(edges->dtype).computes_in;
      const id own =
          nodes.add({op::look_up, type, 0, {k == no_node ? bins : k}, nodes.source_of(*edges)});
      return edges->dtype == type::uint64 ? build.formula("where(x < 0, x + 2.0 ** 64, x)", {own})
                                          : own;
    };
    const auto [bin, has_bin] =
        edges ? searched_bin(build, keys[axis], axes[axis].count.value(), edge)
              : bin_of_even(build, keys[axis], axes[axis]);
    flat = axis == 0 ? bin : build.formula("flat * bins + bin", {flat, bins, bin});
    inside = nodes.both(inside, has_bin);
  }
  return {flat, inside};
}

}  // namespace tilefold::detail::engine
