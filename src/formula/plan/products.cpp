#include "products.hpp"

#include "../passes/estimates.hpp"
#include "plan.hpp"

namespace tilefold::detail::engine {
namespace {

class product_planner {
 public:
  explicit product_planner(const typed_call& job)
      : job_(job), made_{job.nodes, contractions_in(job.nodes, job.roots()), {}} {
    const bool is_softmax = job.score != no_node;
    if (job.operation == call_kind::reduce && job.results.size() == 1 &&
        (is_softmax || job.results[0].fold == fold_kind::sum))
      made_.vectors = as_weighted_vectors(nodes_, job.term, is_softmax);
  }

  gpu_products whole() && {
    if (made_.contractions.empty() && !made_.vectors) return nullptr;
    shape_.vector_width = made_.vectors ? job_.components() : 0;
    shape_.kept = greater(job_.keep, 1);
    shape_.sums = static_cast<int>(made_.contractions.size());
    int widest = shape_.vector_width;
    for (const contraction& own : made_.contractions) widest = greater(widest, own.width);
    if (has_kernel()) shape_.tensors = tensor_use_for();
    if (widest <= most_held_width && shape_.tensors == tensor_use::none && !is_forced())
      return nullptr;
    if (const char* const why_not = obstacle()) return why_not;
    if (!has_kernel()) return tables(widest);
    if (const char* const why_not = find_parts()) return why_not;

    std::vector<id> roots{job_.term, job_.where, job_.beside_term()};
    if (made_.vectors) {
      made_.weight = job_.score != no_node ? job_.score : made_.vectors->factor;
      if (made_.vectors->negates) made_.weight = nodes_.apply(op::negate, {made_.weight});
      roots = {made_.weight, job_.where, made_.vectors->of_i, made_.vectors->of_j};
    }
    if (shape_.tensors != tensor_use::none) add_bounds(roots);
    hold(roots);
    constexpr int most_held_bytes = 96;
    if (greater(shape_.target_bytes, shape_.source_bytes) > most_held_bytes)
      return "a point has too many values beside its long vectors";
    return std::move(made_);
  }

 private:
  bool is_forced() const { return job_.method == method_kind::products; }
  double terms(int width) const {
    return static_cast<double>(job_.rows) * static_cast<double>(job_.columns) *
           static_cast<double>(job_.batches) * width;
  }

  const char* obstacle() const {
    if (job_.operation == call_kind::scan) return "a scan takes no matrix products";
    if (job_.offsets || !job_.segments.empty())
      return "on a GPU, matrix products take no list, offsets or segments";
    if (!made_.vectors && job_.components() > most_held_width)
      return "the term is a long vector, but no number times a vector of j";
    if (job_.items() == 0) return "there are no pairs";
    return nullptr;
  }

  bool has_kernel() const {
    const bool has_several_tables = job_.operation == call_kind::tabulate &&
                                    (job_.results[0].part || nodes_[job_.term].width > 0);
    return !job_.is_scatter() && !has_several_tables && !has_block_lists(job_) && shape_.sums <= 2;
  }

  /// A length is a table of its own, since it may have to read its vectors again.
  gpu_products tables(int widest) const {
    constexpr double fewest_terms = 0x1p26;
    if (terms(widest) < fewest_terms && !is_forced())
      return "there are too few pairs to repay a table of products";
    if (!job_.can_be_cut()) return "i and j meet through more than two pairs of long vectors";
    const auto is_sum = [&](id n) {
      return std::ranges::count(made_.contractions, n, &contraction::at) > 0;
    };
    const auto is_tabled = [&](id n) {
      return is_sum(n) || (nodes_[n].has(rescales) && is_sum(nodes_[n].operands[0]));
    };
    return product_tables{nodes_.split(job_.roots(), is_tabled).given};
  }

  const char* find_parts() {
    const kind type = made_.vectors ? job_.term_kind() : nodes_[made_.contractions[0].at].type;
    shape_.scalar_bytes = lane_bytes(type);
    for (const contraction& own : made_.contractions) {
      const auto is_alike = [&](id n) { return nodes_[n].type == type; };
      if (!is_alike(own.at)) return "the long vectors differ in their types";
      for (const id index : {index_i, index_j}) {
        const std::vector<id> parts = own.parts_of(nodes_, index);
        if (!std::ranges::all_of(parts, is_alike)) return "the long vectors differ in their types";
        shape_.parts = greater(shape_.parts, static_cast<int>(parts.size()));
      }
    }
    constexpr int most_parts = 4;
    return shape_.parts > most_parts ? "a sum over components takes too many vectors" : nullptr;
  }

  bool all_folds_have(fold_trait wanted) const {
    return std::ranges::all_of(job_.results,
                               [&](const result& out) { return has(out.fold, wanted); });
  }

  tensor_use tensor_use_for() const {
    using enum contraction::form;
    if (made_.contractions.size() != 1 || job_.is_exact) return tensor_use::none;
    const contraction& only = made_.contractions[0];
    if (nodes_[only.at].type != kind::float32 || (only.shape != dot && only.shape != squares))
      return tensor_use::none;
    // With less, the passes that pack the vectors take longer than they save.
    constexpr int fewest_components = 24;
    constexpr double fewest_terms = 0x1p29;
    if (!is_forced() && (only.width < fewest_components || terms(only.width) < fewest_terms ||
                         lesser(job_.rows, job_.columns) < slab_vectors))
      return tensor_use::none;
    const auto selects = [](const result& out) { return has(out.fold, picks); };
    if (job_.operation != call_kind::reduce || std::ranges::none_of(job_.results, selects))
      return tensor_use::split;
    const bool is_search = (all_folds_have(picks_least) || all_folds_have(picks_greatest)) &&
                           nodes_[job_.term].width == 0 && job_.term_kind() == kind::float32;
    // A search ends by computing what it keeps one pair at a time.
    const bool repays = is_forced() || job_.columns >= index_t{4} * slab_vectors * shape_.kept;
    return is_search && repays && job_.columns <= highest<unsigned>() ? tensor_use::screen
                                                                      : tensor_use::none;
  }

  void add_bounds(std::vector<id>& roots) {
    const contraction& only = made_.contractions[0];
    shape_.width = only.width;
    shape_.has_squares = only.shape == contraction::form::squares;
    estimate_bounds bounds(nodes_, only.at);
    made_.low = bounds.low;
    made_.high = bounds.high;
    if (shape_.tensors == tensor_use::split) {
      roots.push_back(made_.is_doubtful = bounds.is_doubtful(roots));
      return;
    }
    const interval term = bounds.of(job_.term);
    const interval where = bounds.of(job_.where == no_node ? bounds.truth(true) : job_.where);
    const bool takes_least = all_folds_have(picks_least);
    const id least = takes_least ? term.low : bounds.make(op::negate, term.high);
    const id greatest = takes_least ? term.high : bounds.make(op::negate, term.low);
    const auto real = [&](double value) { return bounds.real(least, value); };
    // NaN ranks first.
    const id is_unknown = bounds.either(term.may_be_nan, bounds.make(op::isnan, least));
    made_.ranks = nodes_.pack(
        {bounds.select(where.high, bounds.select(is_unknown, real(-HUGE_VAL), least), real(NAN)),
         bounds.select(where.low, greatest, real(HUGE_VAL))});
    roots.push_back(made_.ranks);
  }

  /// What reads memory but depends on no index goes with both.
  void hold(std::span<const id> roots) {
    auto& [of_i, of_j] = made_.held;
    for (const id n : frontier(nodes_, roots, [&](id n) {
           return nodes_[n].indices() <= on_j && !is_lazy(nodes_[n]);
         })) {
      if (nodes_[n].indices() != on_j) of_i.push_back(n);
      if (nodes_[n].indices() != on_i) of_j.push_back(n);
    }
    shape_.target_bytes = struct_bytes(nodes_, of_i);
    shape_.source_bytes = struct_bytes(nodes_, of_j);
  }

  const typed_call& job_;
  product_plan made_;
  graph& nodes_ = made_.nodes;
  product_shape& shape_ = made_.shape;
};

}  // namespace

gpu_products gpu_products_of(const typed_call& job) {
  if (job.method == method_kind::direct || !job.has_i) return nullptr;
  return product_planner(job).whole();
}

}  // namespace tilefold::detail::engine
