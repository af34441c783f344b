// The derivative of a program is another program, so it has derivatives too.
#include <set>

#include "linearised.hpp"
#include "stored_vectors.hpp"

namespace tilefold::detail::engine {
namespace {

class program_deriver {
 public:
  /// `next` are the call's arrays from those that this derivative adds on.
  program_deriver(program first, const derivative& step, std::span<const argument> next,
                  bool keeps_curvature)
      : made_(std::move(first)), step_(step), next_(next), keeps_curvature_(keeps_curvature) {
    if (!step.is_forward && !keeps_curvature) stored_ = store_long_vectors(made_);
    primal_ = made_.statements;
  }

  program whole() && {
    const std::vector<int> results = std::exchange(made_.outputs, {});
    made_.forms.clear();
    for (const int slot : step_.has_results ? results : std::vector<int>{}) {
      const named_array given = next_input(slot).as_reals();
      made_.slots[slot].items = given.reshaped(made_.slots[slot].items.shape);
      made_.inputs.push_back(made_.slots[slot].items.slot = slot);
    }
    for (const int input : step_.inputs) varies_.insert(made_.inputs.at(input));
    for (const typed_call& job : primal_) {
      const auto reads_one = [&](id n) { return is_varying(job.nodes, n); };
      if (std::ranges::none_of(job.nodes.needed_by(job.roots()), reads_one)) continue;
      for (const result& out : job.results) {
        if (out.form.dtype != type::int64 && !made_.slots[out.to.slot].is_constant)
          varies_.insert(out.to.slot);
      }
    }

    std::vector<int> of_inputs, of_outputs;
    for (const int input : step_.inputs) of_inputs.push_back(made_.inputs[input]);
    for (const int output : step_.outputs) of_outputs.push_back(results.at(output));
    for (const int slot : step_.is_forward ? of_inputs : of_outputs)
      shares_[slot] = {given_for(slot)};
    step_.is_forward ? forward() : backward();
    for (const int slot : step_.is_forward ? of_outputs : of_inputs) add_output(slot);
    drop_unneeded();
    return std::move(made_);
  }

 private:
  named_array next_input(int like) {
    const argument& given = next_.front();
    next_ = next_.subspan(1);
    const named_array items(given.name, given.items);
    const program::slot& model = made_.slots[like];
    const array_form shown = model.shown.value_or(array_form{model.items.dtype, model.items.shape});
    if (is_complex(items.dtype) != is_complex(shown.dtype))
      refuse(items.name, " must be ", is_complex(shown.dtype) ? "complex" : "real");
    if (items.size() != size_of_shape(shown.shape))
      refuse(items.name, " has the shape ", shape_text(items.shape), ", but must have ",
             shape_text(shown.shape));
    return items;
  }

  /// The seed or the tangent of a slot. By default that is 1, in the real part alone.
  named_array given_for(int slot) {
    const program::slot like = made_.slots[slot];
    if (step_.has_seeds) return made_.add_input(next_input(slot), like.batch_axes);
    if (!like.shown || !is_complex(like.shown->dtype)) return filled(slot, 1);
    return tabulated(
        slot, [](statement_builder& build) { return build.formula("1 - j % 2", {index_j}); });
  }

  /// It is copied if its strides cannot give it that shape.
  named_array in_shape(const named_array& items, const std::vector<index_t>& shape) {
    if (std::optional<named_array> same = items.viewed(shape)) return std::move(*same);
    const named_array copy = tabulated(items.slot, [&](statement_builder& build) {
      std::vector<id> at(items.shape.size());
      id rest = index_j;
      for (std::size_t axis = at.size(); axis-- > 0;) {
        const id extent = build.count(items.shape[axis]);
        at[axis] = build.formula("rest % extent", {rest, extent});
        rest = build.formula("rest // extent", {rest, extent});
      }
      return build.read(items, false, at);
    });
    return copy.reshaped(shape);
  }

  bool is_varying(const graph& nodes, id n) const {
    return nodes[n].is_read() && varies_.contains(nodes.arrays[nodes[n].source].slot);
  }

  /// A new array like a slot, whose element j, counted flat, is `term(build)`.
  template <class Term>
  named_array tabulated(int like, const Term& term) {
    const named_array model = made_.slots[like].items;
    statement_builder build(made_, {});
    const id own = build.nodes.cast(term(build), facts_of(model.dtype).computes_in);
    return item_space{&build, 0, {{index_j, model.size()}}}
        .total(own, {index_j}, false)
        .reshaped(model.shape);
  }
  named_array filled(int like, double value) {
    return tabulated(
        like, [&](statement_builder& build) { return build.nodes.constant(kind::float32, value); });
  }
  named_array sum_of(int slot) {
    if (shares_[slot].empty()) return filled(slot, 0);
    return tabulated(slot, [&](statement_builder& build) {
      id sum = no_node;
      for (const named_array& share : shares_[slot]) {
        const id own = build.read(in_shape(share, {share.size()}), false, {index_j});
        sum = sum == no_node ? own : build.formula("sum + share", {sum, own});
      }
      return sum;
    });
  }
  /// The gradient or the tangent of a slot, in the shape that `seen` gives that.
  named_array total_of(const named_array& seen) {
    std::vector<named_array>& shares = shares_[seen.slot];
    if (shares.size() > 1) shares = {sum_of(seen.slot)};
    return in_shape(shares[0], seen.whole().shape);
  }

  void backward() {
    for (auto job = primal_.rbegin(); job != primal_.rend(); ++job) {
      statement_builder build(made_, job->nodes);
      differentiator rules(build, keeps_curvature_);
      std::vector<linearised> maps;
      for (const result& out : job->results) {
        if (!varies_.contains(out.to.slot) || shares_[out.to.slot].empty() || is_empty(*job))
          continue;
        linearised map = linearise(build, made_, *job, out);
        const id seed = map.transposed(total_of(out.to));
        for (auto& [root, weight] : map.roots) {
          weight.factors.insert(weight.factors.begin(), seed);
          // A point that `where` has left out of all pairs has no share, even if it holds NaN.
          if (stored_.contains(out.to.slot)) weight.mask = build.formula("seed != 0", {seed});
          if (map.width > build.nodes[root].width) weight = rules.summed(weight, map.width);
        }
        // Folds of the same items share their passes.
        const auto same = std::ranges::find(maps, false, &linearised::has_own_items);
        if (map.has_own_items || same == maps.end()) {
          maps.push_back(std::move(map));
        } else {
          std::ranges::copy(map.roots, std::back_inserter(same->roots));
        }
      }
      for (const linearised& map : maps) {
        std::vector<read_adjoint> reads;
        for (const auto& [read, term] :
             rules.backward(map.roots, [&](id n) { return is_varying(build.nodes, n); }))
          reads.push_back({read, build.nodes.cast(term, greater(build.nodes[term].type,
                                                                build.nodes[read].type))});
        map.items.gradients(reads, [&](id read, const named_array& share) {
          shares_[build.array_of(read).slot].push_back(share);
        });
      }
    }
  }

  void forward() {
    for (const typed_call& job : primal_) {
      statement_builder build(made_, job.nodes);
      const auto tangent_of = [&](id read) {
        const named_array items = build.nodes.arrays[build.nodes[read].source];
        if (shares_[items.slot].empty()) return no_node;
        return build.read(total_of(items), items.batch.has_value(), build.nodes[read].operands);
      };
      for (const result& out : job.results) {
        if (!varies_.contains(out.to.slot) || is_empty(job)) continue;
        const linearised map = linearise(build, made_, job, out);
        const id change =
            differentiator(build, keeps_curvature_).forward(map.roots, map.width, tangent_of);
        if (change != no_node)
          shares_[out.to.slot] = {map.apply(build.nodes.cast(change, job.term_kind()))};
      }
    }
  }

  static bool is_empty(const typed_call& job) {
    return job.is_idle() || job.rows == 0 || job.columns == 0;
  }

  /// A share that no other slot has is written straight to the output.
  void add_output(int slot) {
    const program::slot like = made_.slots[slot];
    const std::vector<named_array>& shares = shares_[slot];
    const bool is_own = shares.size() == 1 && shares[0].dtype == widened(like.items.dtype) &&
                        std::ranges::count(made_.inputs, shares[0].slot) +
                                std::ranges::count(made_.outputs, shares[0].slot) ==
                            0;
    const named_array own = (is_own ? shares[0] : sum_of(slot)).reshaped(like.items.shape);
    made_.slots[own.slot] = {own, like.has_batch, false, like.shown, like.batch_axes};
    made_.outputs.push_back(own.slot);
    made_.forms.push_back({.dtype = own.dtype,
                           .shape = own.shape,
                           .has_batch = like.has_batch,
                           .shown = like.shown,
                           .batch_axes = like.batch_axes});
  }

  void drop_unneeded() {
    std::set<int> needed(made_.outputs.begin(), made_.outputs.end());
    std::vector<typed_call> kept;
    for (auto job = made_.statements.rbegin(); job != made_.statements.rend(); ++job) {
      const auto is_needed = [&](const result& out) {
        return needed.contains(out.to.slot) && std::ranges::count(made_.inputs, out.to.slot) == 0;
      };
      if (std::ranges::none_of(job->results, is_needed)) continue;
      for (const id n : job->nodes.needed_by(job->roots())) {
        if (job->nodes[n].is_read()) needed.insert(job->nodes.arrays[job->nodes[n].source].slot);
      }
      kept.push_back(std::move(*job));
    }
    made_.statements.assign(std::make_move_iterator(kept.rbegin()),
                            std::make_move_iterator(kept.rend()));
  }

  program made_;
  const derivative& step_;
  std::span<const argument> next_;
  bool keeps_curvature_;
  std::vector<typed_call> primal_;
  std::set<int> stored_, varies_;
  std::map<int, std::vector<named_array>> shares_;  // of each slot's gradient or tangent
};

}  // namespace

program derived(program made, const call& given) {
  const std::vector<derivative>& steps = given.options.derivatives;
  if (steps.empty()) return made;
  for (const int input : steps[0].inputs) {
    const std::string& cause = made.facts.at(input).why_constant;
    if (!cause.empty()) refuse(made.slots[input].items.name, " has no gradient: ", cause);
  }
  made.reuses_results = false;
  for (const derivative& step : steps) {
    const std::span next = std::span(given.arrays).subspan(made.inputs.size());
    made = program_deriver(std::move(made), step, next, &step != &steps.back()).whole();
  }
  for (typed_call& job : made.statements) {
    job.method = method_of(given.options);
    job.tolerance = tolerance_of(given.options);
  }
  poison_outputs(made);
  return made;
}

}  // namespace tilefold::detail::engine
