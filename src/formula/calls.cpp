// The public calls. Each checks its options, types its formulas, and so prepares a `request`.
#include "draft.hpp"

namespace tilefold {
namespace detail::engine {
namespace {

/// The fold of this name, among the first `count`.
fold_kind fold_named(std::string_view name, std::size_t count) {
  const std::vector<std::string_view> known(fold_names, fold_names + count);
  const auto found = std::ranges::find(known, name);
  if (found != known.end()) return static_cast<fold_kind>(found - known.begin());
  std::string all;
  for (const std::string_view one : known) all += (all.empty() ? "" : ", ") + std::string(one);
  refuse("fold is ", quoted(name), ", but must be one of ", all, suggestion(name, known));
}

prepared prepare(std::string_view formula, const formula::data& names, const formula::output& to,
                 const formula::reduce_options& options) {
  std::vector<fold_kind> folds;
  for (const std::string& name : options.fold) {
    const fold_kind fold = fold_named(name, std::size(fold_names));
    if (std::ranges::find(folds, fold) != folds.end()) refuse("fold names ", name, " twice");
    const bool ranks = gives_index(fold) || fold == fold_kind::min || fold == fold_kind::max;
    if (options.keep && !ranks)
      refuse("keep is for min, max, argmin and argmax, but fold is ", name);
    folds.push_back(fold);
  }
  if (folds.empty()) refuse("fold is empty");
  if (options.keep && (*options.keep < 1 || *options.keep > most_kept)) {
    refuse("keep must be from 1 to ", most_kept, ", but is ", *options.keep);
  }
  if (!options.softmax.empty()) {
    if (folds != std::vector{fold_kind::sum})
      refuse("softmax is a fold of its own, so leave fold out");
    if (options.dtype == type::int64) refuse("softmax is for reals, but dtype is int64");
    folds = {fold_kind::mean};
  }
  draft call(call_kind::reduce, names, to, options, folds);
  call.job.keep = options.keep.value_or(0);
  call.set_offsets(options.offsets);
  call.set_segments(options.segments);
  const typer::value term = call.read({"formula", formula});
  if (options.softmax.empty()) {
    call.set_term(term.at);
  } else {
    std::array step{term, call.read_one({"softmax", options.softmax})};
    call.unify(step, true);
    call.set_term(step[0].at);
    call.job.score = call.nodes.cast(step[1].at, call.nodes[call.job.term].type);
  }
  if (options.keep && call.nodes[call.job.term].width > 0)
    refuse("keep is for scalars, but the formula is a vector. Pick a component, as in x[i][0]");
  call.set_where(options.where);
  return call.finish("reduce");
}

prepared prepare(std::string_view formula, const formula::data& names, const formula::output& to,
                 const formula::scan_options& options) {
  const fold_kind fold =
      fold_named(options.fold, static_cast<std::size_t>(fold_kind::logsumexp) + 1);
  draft call(call_kind::scan, names, to, options, {fold});
  call.job.direction = {.exclusive = options.exclusive, .reverse = options.reverse};
  call.set_offsets(options.offsets);
  const typer::value term = call.read({"formula", formula});
  if (options.decay.empty()) {
    call.set_term(term.at);
    return call.finish("scan");
  }
  if (fold != fold_kind::sum) refuse("decay is for a sum, but fold is ", options.fold);
  if (options.dtype == type::int64) refuse("decay is for reals, but dtype is int64");
  const text decay{"decay", options.decay};
  std::array step{term, call.read(decay)};
  call.unify(step, true);
  const int width = call.nodes[step[1].at].width;
  if (const node own = call.nodes[step[0].at]; width > 0 && own.width == 0) {
    step[0].at = call.nodes.add({operation::pack, own.type, width, std::vector(width, step[0].at)});
  } else if (width > 0 && width != own.width) {
    decay.fail(0, "it has " + std::to_string(width) + " components, but the formula has " +
                      std::to_string(own.width));
  }
  call.set_term(step[0].at);
  call.job.decay = call.nodes.cast(step[1].at, call.nodes[call.job.term].type);
  return call.finish("scan");
}

prepared prepare(std::string_view formula, const formula::data& names, const formula::output& to,
                 const formula::tabulate_options& options) {
  draft call(call_kind::tabulate, names, to, options);
  call.set_term(call.read({"formula", formula}).at);
  return call.finish("tabulate");
}

prepared prepare(std::string_view formula, const formula::data& names, const formula::output& to,
                 const formula::scatter_options& options) {
  if (options.start.empty()) refuse("scatter needs a start: a formula for each window's first bin");
  if (!options.width) refuse("scatter needs a width");
  check_extent("width", *options.width);
  draft call(call_kind::scatter, names, to, options);
  auto& job = call.job;
  graph& nodes = call.nodes;
  job.width = *options.width;
  job.accumulates = options.accumulate;
  call.set_bins(options.bins);
  call.give_extent(index_k, job.bins, "bins says so");
  call.set_term(call.read({"formula", formula}).at);
  const text start{"start", options.start};
  job.key = call.read_scalar(start);
  if ((nodes[job.key].depends & on_k) != 0)
    start.fail(0, "a window's start cannot depend on its bin k");
  job.key = nodes.cast(job.key, greater(nodes[job.key].type, kind::int64));
  call.set_where(options.where);
  if (job.where != no_node && (nodes[job.where].depends & on_k) != 0) {
    job.term = nodes.apply("where", {std::exchange(job.where, no_node), job.term,
                                     nodes.constant(nodes[job.term].type, 0)});
  }
  return call.finish("scatter");
}

prepared prepare(std::string_view formula, const formula::data& names, const formula::output& to,
                 const formula::histogram_options& options) {
  if (options.range.empty() != options.edges.has_value()) {
    refuse("histogram needs a range or edges, but has ", options.edges ? "both" : "neither");
  }
  const bool counts =
      options.weight.empty() &&
      !is_real(term_kind_for(options.dtype, to, std::array{fold_kind::sum}).value_or(kind::int64));
  draft call(call_kind::histogram, names, to, options);
  auto& job = call.job;
  job.accumulates = options.accumulate;
  if (options.edges) {
    const named_array& edges = job.edges.emplace("edges", *options.edges);
    if (is_complex(edges.dtype) || edges.shape.size() != 1 || edges.shape[0] < 2) {
      refuse("edges must be two or more real numbers along one axis, but are ",
             facts_of(edges.dtype).name, " of the shape ", shape_text(edges.shape));
    }
    job.bins = edges.shape[0] - 1;
    if (options.bins && *options.bins != job.bins)
      refuse("edges has ", edges.shape[0], " elements, but bins is ", *options.bins);
  } else {
    if (options.range.size() != 2)
      refuse("range must be two numbers, but has ", options.range.size());
    call.set_bins(options.bins);
    if (job.bins == 0) refuse("histogram needs at least one bin, but has 0");
    job.even = rule_for(even_edges(options.range[0], options.range[1]), job.bins);
  }
  const text value{"formula", formula};
  if (formula.empty()) value.fail(0, "it is empty");
  job.key = call.read_scalar(value);
  job.key = call.nodes.cast(job.key, greater(call.nodes[job.key].type, kind::int64));
  if (!counts)
    call.set_term(
        call.read({"weight", options.weight.empty() ? "1" : std::string_view(options.weight)}).at);
  call.set_where(options.where);
  return call.finish("histogram");
}

template <class Options>
auto preparer_of(const std::string_view& formula, const formula::output& to, const Options& given) {
  return [&](const formula::data& names, [[maybe_unused]] const std::optional<array>& offsets) {
    if constexpr (requires { given.offsets; }) {
      Options options = given;
      options.offsets = offsets;
      return prepare(formula, names, to, options);
    } else {
      return prepare(formula, names, to, given);
    }
  };
}

}  // namespace
}  // namespace detail::engine

// Each takes its options apart, so that none can be added and left out of the signature.
namespace formula {

using namespace detail::engine;

plan reduce(const executor& on, std::string_view formula, const data& names, const output& to,
            const reduce_options& options) {
  const auto& [fold, where, keep, offsets, dtype, shape, batch, segments, softmax] = options;
  return run_call(signature(call_kind::reduce, formula, names, to, fold, where, keep, offsets,
                            dtype, shape, batch, segments, softmax),
                  {on, names, to, offsets, segments}, preparer_of(formula, to, options));
}

plan scan(const executor& on, std::string_view formula, const data& names, const output& to,
          const scan_options& options) {
  const auto& [fold, decay, reverse, exclusive, offsets, dtype, shape, batch] = options;
  return run_call(signature(call_kind::scan, formula, names, to, fold, decay, reverse, exclusive,
                            offsets, dtype, shape, batch),
                  {on, names, to, offsets}, preparer_of(formula, to, options));
}

plan tabulate(const executor& on, std::string_view formula, const data& names, const output& to,
              const tabulate_options& options) {
  const auto& [dtype, shape, batch] = options;
  return run_call(signature(call_kind::tabulate, formula, names, to, dtype, shape, batch),
                  {on, names, to, {}}, preparer_of(formula, to, options));
}

plan scatter(const executor& on, std::string_view formula, const data& names, const output& to,
             const scatter_options& options) {
  const auto& [start, width, bins, where, accumulate, dtype, shape, batch] = options;
  return run_call(signature(call_kind::scatter, formula, names, to, start, width, bins, where,
                            accumulate, dtype, shape, batch),
                  {on, names, to, {}}, preparer_of(formula, to, options));
}

plan histogram(const executor& on, std::string_view formula, const data& names, const output& to,
               const histogram_options& options) {
  const auto& [bins, range, edges, weight, where, accumulate, dtype, shape, batch] = options;
  return run_call(signature(call_kind::histogram, formula, names, to, bins, range, edges, weight,
                            where, accumulate, dtype, shape, batch),
                  {on, names, to, edges}, preparer_of(formula, to, options));
}

}  // namespace formula
}  // namespace tilefold
