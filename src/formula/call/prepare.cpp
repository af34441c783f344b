// Checks each operation's options, and types its formulas.
#include "../passes/gradients.hpp"
#include "bins.hpp"
#include "blocks.hpp"
#include "mesh.hpp"
#include "pair_list.hpp"

namespace tilefold::detail::engine {
namespace {

constexpr index_t most_batches = 0x7fffffff;

std::vector<fold_kind> folds_of(const call_options& options) {
  std::vector<std::string_view> known;
  std::string all;
  for (const fold_facts& row : all_folds) {
    if (options.operation == call_kind::scan && (row.traits & scans) == 0) continue;
    known.push_back(row.name);
    all += (all.empty() ? "" : ", ") + std::string(row.name);
  }
  if (options.operation > call_kind::scan) return {fold_kind::sum};
  if (options.fold.empty()) refuse("fold is empty");
  std::vector<fold_kind> folds;
  for (const std::string& name : options.fold) {
    if (std::ranges::count(known, name) == 0)
      refuse("fold is ", engine::quoted(name), ", but must be one of ", all,
             suggestion(name, known));
    if (std::ranges::count(options.fold, name) > 1) refuse("fold names ", name, " twice");
    folds.push_back(
        static_cast<fold_kind>(std::ranges::find(all_folds, name, &fold_facts::name) - all_folds));
    if (options.keep && !has(folds.back(), picks))
      refuse("keep is for min, max, argmin and argmax, but fold is ", name);
  }
  if (options.softmax.empty()) return folds;
  if (folds != std::vector{fold_kind::sum})
    refuse("softmax is a fold of its own, so leave fold out");
  return {fold_kind::mean};
}

/// The type of a formula's terms: the one that was asked for, or else that of its outputs of reals.
std::optional<type> term_type_for(std::optional<type> dtype, std::span<const array> outputs,
                                  std::span<const fold_kind> folds, std::size_t formula) {
  if (dtype && *dtype != type::int64 && *dtype < type::float16)
    refuse("dtype must be a real or complex type, or int64, but is ", facts_of(*dtype).name);
  if (dtype) return widened(*dtype);
  outputs = outputs.subspan(lesser(formula * folds.size(), outputs.size()));
  std::optional<type> found;
  for (std::size_t k = 0; k < lesser(folds.size(), outputs.size()); ++k) {
    if (has(folds[k], gives_index)) continue;
    if (outputs[k].dtype == type::int64) return {};
    if (!found && outputs[k].dtype >= type::float32) found = outputs[k].dtype;
  }
  return found;
}

std::optional<kind> kind_in(std::optional<type> dtype) {
  return dtype ? std::optional(facts_of(*dtype).computes_in) : std::nullopt;
}

/// Whether all float32 data is read as float64.
bool widens(const call_options& options, std::span<const array> outputs,
            std::span<const fold_kind> folds) {
  for (std::size_t k = 0; k < options.formulas.size(); ++k) {
    if (kind_in(term_type_for(options.dtype, outputs, folds, k)) == kind::float64) return true;
  }
  return false;
}

named_array checked_offsets(named_array offsets, const char* pieces) {
  if (facts_of(offsets.dtype).computes_in != kind::int64)
    refuse(offsets.name, " must be integers, but are ", facts_of(offsets.dtype).name);
  if (offsets.shape.size() != 1 || offsets.shape[0] == 0) {
    refuse(offsets.name, " must have one axis, with an element more than there are ", pieces,
           ", but has the shape ", shape_text(offsets.shape));
  }
  return offsets;
}

class preparer : type_checker {
 public:
  preparer(const call& given, std::span<const array> outputs, std::vector<fold_kind> folds)
      : type_checker({given.data(), given.numbers, given.ignored},
                     given.options.operation == call_kind::scatter,
                     widens(given.options, outputs, folds)),
        given_(given),
        options_(given.options),
        outputs_(outputs),
        folds_(std::move(folds)),
        typed_{{options_.operation}} {}

  typed_formulas whole() && {
    if (options_.formulas.empty()) refuse("there is no formula");
    read_extents();
    if (is_mesh()) cell_ = cell_of_mesh(*this, scatter_axes(), options_.periodic);
    define(names_in(options_));
    switch (job_.operation) {
      case call_kind::reduce:
        read_reduction();
        break;
      case call_kind::scan:
        read_scan();
        break;
      case call_kind::tabulate:
        read_terms();
        break;
      case call_kind::pairs:
        read_count();
        break;
      case call_kind::scatter:
        read_scatter();
        break;
      default:
        read_histogram();
    }
    read_where();
    settle_extents();
    for (const typed_formula& term : terms_) check_axes_are_meant(term);
    if (bare_decay_) check_axes_are_meant(*bare_decay_);
    finish();
    if (typed_.list) lower_list(typed_);
    if (is_mesh()) lower_mesh(typed_, widths_, options_.periodic);
    return std::move(typed_);
  }

 private:
  std::optional<type> term_type(std::size_t formula) const {
    return term_type_for(options_.dtype, outputs_, folds_, formula);
  }
  void read_term(const text& formula) {
    const std::optional<type> wanted = term_type(terms_.size());
    terms_.push_back(read(formula, wanted && is_complex(*wanted)));
    if (terms_.back().is_complex && wanted == type::int64)
      formula.fail(0, "it is complex, but dtype is int64");
    for (const fold_kind fold : folds_) {
      if (terms_.back().is_complex && fold != fold_kind::sum && fold != fold_kind::mean)
        formula.fail(0, "it is complex, but " + std::string(name_of(fold)) +
                            " takes reals. Take its real(), imag() or abs()");
    }
  }
  void read_terms() {
    for (std::size_t k = 0; k < options_.formulas.size(); ++k) read_term(options_.formula(k));
  }

  void read_extents() {
    set_batch(options_.batch);
    typed_.batches = {batch_shape_, batch_origins_};
    job_.has_batch = !batch_shape_.empty();
    job_.batches = size_of_shape(batch_shape_);
    if (job_.batches < 0 || job_.batches > most_batches)
      refuse("batch: there are ", job_.batches, " batches, but the limit is ", most_batches);
    for (const id index : {index_i, index_j}) {
      if (const std::optional<index_t> extent = options_.shape[index]) {
        check_extent("each extent of shape", *extent);
        give_extent(index, *extent, "shape says so");
      }
    }
    typed_.list = list_in(given_);
    if (const auto offsets = given_.option(typed_.list ? "pairs[0]" : "offsets")) {
      const index_t count = job_.offsets.emplace(checked_offsets(*offsets, "rows")).shape[0];
      give_extent(index_i, count - 1, offsets->name + " has " + std::to_string(count) + " elements",
                  {offsets->slot, 0, -1});
    }
    for (const char* name : {"segments[0]", "segments[1]"}) {
      const auto offsets = given_.option(name);
      if (!offsets) continue;
      if (job_.offsets) refuse("a call takes offsets or segments, but not both");
      use(static_cast<id>(job_.segments.size()));
      job_.segments.push_back(checked_offsets(*offsets, "segments"));
      if (offsets->dtype != type::int32 && offsets->dtype != type::int64)
        refuse(name, " must be int32 or int64, but is ", facts_of(offsets->dtype).name);
    }
    job_.mask = given_.option("segments[2]");
    check_blocks(job_);
  }

  void read_reduction() {
    if (options_.keep && (*options_.keep < 1 || *options_.keep > most_kept))
      refuse("keep must be from 1 to ", most_kept, ", but is ", *options_.keep);
    job_.keep = static_cast<int>(options_.keep.value_or(0));
    read_terms();
    std::vector<std::pair<id*, value>> others;
    if (!options_.softmax.empty())
      others.emplace_back(&job_.score, read_scalar({"softmax", options_.softmax}));
    if (!options_.weight.empty()) {
      for (const fold_kind fold : folds_) {
        if (!has(fold, needs_reals))
          refuse("weight is for mean, var, std, logsumexp and softmax, but fold is ",
                 name_of(fold));
      }
      others.emplace_back(&job_.weight, read_scalar({"weight", options_.weight}));
    }
    if (!others.empty()) put_beside_terms(options_.softmax.empty() ? "weight" : "softmax", others);
  }

  void read_scan() {
    job_.direction = {.exclusive = options_.exclusive, .reverse = options_.reverse};
    read_terms();
    if (options_.decay.empty()) return;
    if (folds_[0] != fold_kind::sum) refuse("decay is for a sum, but fold is ", name_of(folds_[0]));
    const typed_formula factor = read({"decay", options_.decay});
    if (factor.is_complex)
      factor.source.fail(0, "it cannot be complex. Take its real(), imag() or abs()");
    put_beside_terms("decay", {{&job_.decay, factor}});
    if (factor.axes.empty()) return;
    typed_formula& term = terms_[0];
    if (term.is_complex) factor.source.fail(0, "it must be a scalar, since the formula is complex");
    if (term.axes.empty()) {
      term.at = nodes.pack(std::vector(nodes[factor.at].width, term.at));
      term.axes = factor.axes;
      term.bare_array = {};
      bare_decay_ = factor;
    } else if (term.axes != factor.axes) {
      factor.source.fail(0, "it has " + std::to_string(nodes[factor.at].width) +
                                " components, but the formula has " +
                                std::to_string(nodes[term.at].width));
    }
  }

  /// Gives a softmax's score, a weight or a decay the same real type as the terms.
  void put_beside_terms(const char* name, const std::vector<std::pair<id*, value>>& others) {
    if (options_.dtype == type::int64) refuse(name, " is for reals, but dtype is int64");
    values all(terms_.begin(), terms_.end());
    for (const auto& [root, own] : others) all.push_back(own);
    // Only the differences of scores matter, which float32 would lose.
    const bool keeps_digits =
        others[0].first == &job_.score && others[0].second.has_integer_data &&
        (is_real(nodes[others[0].second.at].type) || others[0].second.most > 0x1p24);
    if (!keeps_digits) unify(all, true);
    kind type = kind::float64;
    for (const value& own : all) type = keeps_digits ? type : lesser(type, kind_of_result(own));
    type = kind_in(term_type(0)).value_or(type);
    beside_type_ = type;
    for (std::size_t k = 0; k < all.size(); ++k) {
      const value own = converted(all[k], type);
      typed_.faults.of_term = nodes.either(typed_.faults.of_term, own.fault);
      k < terms_.size() ? void(static_cast<value&>(terms_[k]) = own)
                        : void(*others[k - terms_.size()].first = own.at);
    }
  }

  /// The first step of `pairs`, whose formula is read as `where`.
  void read_count() {
    job_.operation = call_kind::reduce;
    use(index_i);
    use(index_j);
    read_term({"formula", "1"});
  }

  int scatter_axes() const {
    constexpr std::size_t most_axes = 3;
    if (options_.bins.size() > most_axes)
      refuse("a scatter has at most ", most_axes, " axes, but bins has ", options_.bins.size());
    return greater(static_cast<int>(options_.bins.size()), 1);
  }
  bool is_mesh() const {
    return options_.operation == call_kind::scatter && (scatter_axes() > 1 || options_.periodic);
  }

  void read_scatter() {
    if (options_.start.empty())
      refuse("scatter needs a start: a formula for each window's first bin");
    const int axes = scatter_axes();
    widths_ = options_.width;
    if (widths_.empty()) refuse("scatter needs a width");
    if (widths_.size() == 1) widths_.assign(axes, options_.width[0]);
    if (std::ssize(widths_) != axes)
      refuse("width must be one count, or one for each of the ", axes, " axes of bins, but has ",
             widths_.size());
    for (int axis = 0; axis < axes; ++axis) {
      check_extent("width", widths_[axis]);
      typed_.rows.shape.push_back(count_of_bins(
          options_.bins.empty() ? std::nullopt : std::optional(options_.bins[axis]), 0));
      typed_.rows.origins.emplace_back();
    }
    job_.width = widths_[0];
    job_.bins = size_of_shape(typed_.rows.shape);
    give_extent(index_k, job_.bins, "bins says so");
    read_terms();
    const text start{"start", options_.start};
    job_.key = axes == 1 ? read_key(start) : as_key(read_start(start, axes));
    if ((nodes[job_.key].depends & on_k) != 0)
      start.fail(0, "a window's start cannot depend on its bin k");
  }

  void read_histogram() {
    std::vector<histogram_bins> axes = axes_of_histogram(given_);
    std::vector<id> keys;
    for (histogram_bins& axis : axes) {
      axis.settle(axis.edges             ? 0
                  : options_.finds_range ? 1
                                         : count_of_bins(axis.count, keys.size()));
      typed_.rows.shape.push_back(axis.count.value());
      typed_.rows.origins.push_back(axis.edges ? extent_origin{axis.edges->slot, 0, -1}
                                               : extent_origin{});
      keys.push_back(read_key(options_.formula(keys.size())));
    }
    job_.bins = size_of_shape(typed_.rows.shape);
    const bool counts =
        options_.weight.empty() && !is_real(kind_in(term_type(0)).value_or(kind::int64));
    read_term({"weight", options_.weight.empty() ? "1" : std::string_view(options_.weight)});
    nodes.most_nodes = highest<id>();
    if (options_.finds_range) return fold_keys(keys);
    if (options_.axes.empty()) {
      job_.key = keys[0];
      job_.edges = axes[0].edges;
      job_.even = axes[0].even;
      if (counts) terms_[0].at = no_node;
      return;
    }
    job_.operation = call_kind::scatter;
    std::tie(job_.key, job_.where) = flat_bin(*this, axes, keys);
    for (const histogram_bins& axis : axes) {
      if (axis.edges) typed_.edges.push_back(*axis.edges);
    }
  }

  /// See `call_options::finds_range`.
  void fold_keys(std::span<const id> keys) {
    job_.operation = call_kind::reduce;
    folds_ = {fold_kind::min, fold_kind::max};
    terms_.clear();
    for (const id key : keys) {
      terms_.push_back({{key}});
      if (is_real(nodes[key].type))
        job_.where = nodes.both(job_.where, nodes.apply(op::isfinite, {key}));
    }
  }

  /// From the options, or else from the output.
  index_t count_of_bins(std::optional<index_t> given, std::size_t axis) const {
    axis += batch_shape_.size();
    if (!given && (outputs_.empty() || outputs_[0].shape.size() <= axis))
      refuse("bins is missing, and no output gives it");
    const index_t count = given ? *given : outputs_[0].shape[axis];
    check_extent("bins", count);
    return count;
  }

  value read_start(const text& formula, index_t axes) {
    typed_formula start = read(formula);
    if (start.is_complex || start.axes != std::vector{axes})
      formula.fail(0, "it must be a vector of " + std::to_string(axes) +
                          " reals, since bins has so many axes");
    return start;
  }

  id read_key(const text& formula) { return as_key(read_scalar(formula)); }
  /// A key keeps float64's digits, and an integer that stands for a real is binned as that.
  id as_key(const value& key) {
    const bool is_wide = key.is_widened || key.prefers_real || has_true_value(key);
    const value own = converted(key, is_wide ? kind::float64 : kind_of_result(key));
    typed_.faults.of_key = nodes.either(typed_.faults.of_key, own.fault);
    return own.at;
  }
  bool has_true_value(const value& own) const {
    return compares_true_values_ && own.real != no_node;
  }

  void read_where() {
    const bool lists = options_.operation == call_kind::pairs;
    if (options_.where.empty() && !lists) return;
    const text source = lists ? options_.formula(0) : text{"where", options_.where};
    const value where = converted(read_scalar(source), kind::boolean);
    nodes.most_nodes = highest<id>();
    if ((nodes[where.at].depends & on_k) == 0) {
      job_.where = nodes.both(where.at, job_.where);
      typed_.faults.of_where = where.fault;
      return;
    }
    for (value& term : terms_)
      term = apply(op::where, {where, term, {.at = nodes.integer(0), .most = 0}});
  }

  void settle_extents() {
    nodes.most_nodes = highest<id>();
    const std::string_view name = call_names[static_cast<int>(options_.operation)];
    if (typed_.list && !use_of(index_j).extent) give_extent(index_j, any_listed_j, "");
    job_.has_i = use_of(index_i).used;
    job_.has_j = use_of(index_j).used;
    if (options_.operation <= call_kind::scan && !job_.has_j && !job_.offsets)
      refuse(name, " runs over j, but nothing names j", job_.has_i ? ". Write x[j], not x[i]" : "");
    for (const id index : {index_i, index_j}) {
      if (use_of(index).extent || (!use_of(index).used && !job_.offsets)) continue;
      const char letter = index == index_i ? 'i' : 'j';
      if (!use_of(index).advice.empty())
        refuse("nothing gives the extent of ", letter, ". ", use_of(index).advice);
      refuse("nothing gives the extent of ", letter, ". Give shape, or name an element such as x[",
             letter, "]; a look-up such as x[", letter, " + 1] gives none");
    }
    job_.rows = use_of(index_i).extent.value_or(1);
    job_.columns = use_of(index_j).extent.value_or(1);
    const double spanned = static_cast<double>(lesser(job_.width, job_.bins)) + 1;
    const bool is_dense = !job_.offsets && job_.segments.empty();
    const double items =
        is_dense ? job_.items() : static_cast<double>(greater(job_.rows, job_.columns));
    if (items * spanned >= 0x1p62)
      refuse(name, ": ", job_.rows, " x ", job_.columns, " items overflow a 64-bit index");
    if (!job_.is_scatter()) typed_.rows = {{job_.rows}, {use_of(index_i).origin}};
    typed_.of_columns = use_of(index_j).origin;
  }

  /// Integers become reals for the folds that need those. The folds that compare terms, or take
  /// their differences, keep all their digits.
  value term_for(std::size_t formula, fold_kind fold) {
    const value& term = terms_[formula];
    if (beside_type_ || options_.finds_range || term.at == no_node) return term;
    const std::optional<kind> wanted = kind_in(term_type(formula));
    const kind own = wanted.value_or(kind_of_result(term));
    if (has(fold, gives_index) && term.is_widened && is_real(own)) return term;
    const bool spreads = fold == fold_kind::var || fold == fold_kind::std;
    if (!wanted &&
        ((spreads && term.is_widened) || (has(fold, gives_index) && has_true_value(term))))
      return converted(term, kind::float64);
    if (!has(fold, needs_reals) || is_real(own)) return converted(term, own);
    return converted(wanted ? converted(term, own) : term, kind::float64);
  }

  void finish() {
    job_.accumulates = options_.accumulate;
    job_.method = method_of(options_);
    job_.tolerance = tolerance_of(options_);
    for (std::size_t k = 0; k < terms_.size(); ++k) {
      typed_.terms.emplace_back();
      for (const fold_kind fold : folds_) {
        const value term = term_for(k, fold);
        typed_.terms[k].push_back({fold, term.at, terms_[k].axes, terms_[k].is_complex});
        typed_.faults.of_term = nodes.either(typed_.faults.of_term, term.fault);
      }
    }
    if (options_.finds_range) typed_.faults = {};  // which the histogram itself then finds
    job_.nodes = nodes;
    typed_.fixed_axes = fixed_axes_;
    if (last_gradient_) expand_gradients();
  }

  void expand_gradients() {
    auto& [of_where, of_key, of_term] = typed_.faults;
    std::vector<id*> others{&of_where, &of_key, &of_term};
    for (auto& formula : typed_.terms) {
      for (typed_formulas::term& term : formula) others.push_back(&term.at);
    }
    job_.rewrite([&](std::span<id> own) {
      std::vector<id> roots(own.begin(), own.end());
      for (const id* root : others) roots.push_back(*root);
      try {
        graph expanded = with_gradients(nodes, roots, !options_.derivatives.empty());
        std::copy_n(roots.begin(), own.size(), own.begin());
        for (std::size_t k = 0; k < others.size(); ++k) *others[k] = roots[own.size() + k];
        return expanded;
      } catch (const graph_is_full&) {
        last_gradient_->first.fail(last_gradient_->second,
                                   "with their derivatives, the formulas become more than " +
                                       std::to_string(most_operations) + " operations");
      }
    });
  }

  const call& given_;
  const call_options& options_;
  std::span<const array> outputs_;
  std::vector<fold_kind> folds_;
  typed_formulas typed_;
  typed_call& job_ = typed_.job;
  std::vector<typed_formula> terms_;
  std::optional<kind> beside_type_;  // of all terms, where something stands beside them
  std::optional<typed_formula> bare_decay_;
  std::vector<index_t> widths_;  // of a scatter's axes
};

}  // namespace

program prepare(const call& given, const formula::output& to, bool is_bounded) {
  // A derivative's outputs say nothing of the call's own.
  const std::span outputs =
      std::span(to.arrays).first(given.options.derivatives.empty() ? to.arrays.size() : 0);
  return assembled(preparer(given, outputs, folds_of(given.options)).whole(), given, outputs,
                   is_bounded);
}

}  // namespace tilefold::detail::engine
