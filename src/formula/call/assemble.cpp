// From a call's typed formulas to its program: which results share a pass, and how they are shown.
#include "pair_list.hpp"

namespace tilefold::detail::engine {
namespace {

class assembler {
 public:
  assembler(typed_formulas typed, const call& given, bool is_bounded)
      : typed_(std::move(typed)), given_(given), job_(typed_.job) {
    // A scatter fills one array, from which its results are then copied.
    const bool can_copy = !is_bounded && !job_.accumulates && given.options.derivatives.empty();
    shares_pass_ = job_.is_scatter() ? can_copy : job_.keep == 0;
    if (is_bounded && job_.mask)
      refuse("segments with a mask take no memory= and no ranks, since they cannot run in pieces");
    const auto gives_j = [](const typed_formulas::term& own) { return has(own.fold, gives_index); };
    if (is_bounded && typed_.list && std::ranges::any_of(typed_.terms[0], gives_j))
      refuse(
          "argmin and argmax over pairs take no memory=, since they need all of the list at once");
  }

  program whole(std::span<const array> outputs) && {
    add_inputs();
    const std::size_t folds = typed_.terms[0].size();
    made_.outputs.resize(typed_.terms.size() * folds);
    made_.forms.resize(made_.outputs.size());
    std::vector<pass> passes;
    for (std::size_t fold = 0; fold < folds; ++fold) {
      for (const std::vector<std::size_t>& formulas : groups_for(fold))
        add_results(passes, formulas, fold);
    }
    std::vector<typed_call> jobs, copies;
    for (const pass& own : passes) {
      typed_call& job = jobs.emplace_back(job_);
      job.term = own.term;
      job.results = own.results;
      if (given_.options.finds_range) fold_over_j(job);
      typed_call settled = job;
      settle(settled);
      for (std::size_t k = 0; k < own.outputs.size(); ++k)
        add_output(job.results[k] = settled.results[k], own.outputs[k]);
      if (job.is_scatter() && job.results.size() > 1) copies.push_back(copy_from(job));
      if (typed_.list) look_up_indices(job, copies);
      made_.statements.push_back(made_.with_slots(job));
    }
    for (std::size_t k = 0; k < lesser(outputs.size(), made_.outputs.size()); ++k) {
      const auto [dtype, shape] = made_.forms[k].as_shown();
      if (outputs[k].dtype != dtype || outputs[k].shape != shape) continue;
      named_array& own = made_.slots[made_.outputs[k]].items;
      if (const auto seen = named_array("output", outputs[k]).as_reals().viewed(own.shape))
        own.strides = seen->strides;
    }
    made_.checks = std::move(typed_.checks);
    add_checks(made_, jobs, typed_.faults, !given_.options.derivatives.empty());
    for (const typed_call& copy : copies) {
      made_.statements.push_back(made_.with_slots(copy));
      if (!made_.poisoned.empty()) made_.poisoned.push_back(made_.statements.back());
    }
    made_.edges = typed_.edges;
    add_facts();
    made_.reuses_results &= copies.empty();
    return std::move(made_);
  }

 private:
  /// Folds that have one term share it too.
  struct pass {
    std::size_t first_formula;
    id term;
    std::vector<result> results = {};
    std::vector<std::size_t> outputs = {};
  };

  void add_inputs() {
    for (const auto& [name, items] :
         std::span(given_.arrays).first(given_.arrays.size() - given_.derivative_count)) {
      const auto batch = std::ranges::find(given_.options.batch, name, &formula::batched::name);
      const bool has_batch =
          made_.inputs.size() < given_.data_count && batch != given_.options.batch.end();
      made_.add_input({engine::quoted(name), imagined(items.dtype, items.shape)},
                      has_batch ? batch->axes : 0);
    }
  }

  /// The formulas whose terms for a fold are packed into one vector. They have one type.
  std::vector<std::vector<std::size_t>> groups_for(std::size_t fold) const {
    const auto term = [&](std::size_t formula) {
      return job_.nodes[typed_.terms[formula][fold].at];
    };
    std::vector<std::vector<std::size_t>> groups;
    for (std::size_t next = 0; next < typed_.terms.size(); ++next) {
      const auto has_room = [&](const std::vector<std::size_t>& group) {
        int width = term(next).components();
        for (const std::size_t formula : group) width += term(formula).components();
        return shares_pass_ && term(group[0]).type == term(next).type && width <= most_components &&
               (group.size() + 1) * typed_.terms[0].size() <= most_results;
      };
      const auto found = std::ranges::find_if(groups, has_room);
      (found == groups.end() ? groups.emplace_back() : *found).push_back(next);
    }
    return groups;
  }

  void add_results(std::vector<pass>& passes, const std::vector<std::size_t>& formulas,
                   std::size_t fold) {
    graph& nodes = job_.nodes;
    std::vector<result> results;
    std::vector<id> scalars;
    for (const std::size_t formula : formulas) {
      const typed_formulas::term& own = typed_.terms[formula][fold];
      results.push_back({own.fold});
      if (formulas.size() == 1) break;
      results.back().part = {static_cast<int>(scalars.size()), nodes[own.at].width};
      for (int c = 0; c < nodes[own.at].components(); ++c)
        scalars.push_back(nodes.component(own.at, nodes.integer(c)));
    }
    const id term = scalars.empty() ? typed_.terms[formulas[0]][fold].at : nodes.pack(scalars);
    const auto found = std::ranges::find_if(passes, [&](const pass& known) {
      return known.first_formula == formulas[0] && known.term == term;
    });
    pass& own = found == passes.end() ? passes.emplace_back(formulas[0], term) : *found;
    std::ranges::copy(results, std::back_inserter(own.results));
    for (const std::size_t formula : formulas)
      own.outputs.push_back(formula * typed_.terms[0].size() + fold);
  }

  void add_output(result& out, std::size_t place) {
    const typed_formulas::term& term = typed_.terms[place / typed_.terms[0].size()][0];
    output_form& form = made_.forms[place] = out.form;
    array_form shown{term.is_complex ? complex_of(form.dtype) : form.dtype};
    const auto add = [&](const typed_formulas::shown_axes& more) {
      std::ranges::copy(more.shape, std::back_inserter(shown.shape));
      std::ranges::copy(more.origins, std::back_inserter(form.origins));
    };
    add(typed_.batches);
    if (form.has_rows) add(typed_.rows);
    if (form.has_columns) add({{job_.columns}, {typed_.of_columns}});
    if (job_.keep > 0) shown.shape.push_back(job_.keep);
    add({term.axes});
    if (shown.dtype != form.dtype || shown.shape != form.shape) form.shown = shown;
    form.batch_axes = static_cast<int>(typed_.batches.shape.size());
    made_.outputs[place] = out.to.slot = made_.add_slot(out.to.whole(), job_.has_batch).slot;
    made_.slots.back().shown = form.shown;
    made_.slots.back().batch_axes = form.batch_axes;
  }

  /// Has a scatter fill a temporary array, and returns the call that takes its results from there.
  typed_call copy_from(typed_call& job) {
    typed_call copy{.operation = call_kind::tabulate,
                    .has_i = true,
                    .has_batch = job.has_batch,
                    .rows = job.bins,
                    .batches = job.batches,
                    .results = std::exchange(job.results, {{}})};
    job.results = made_.with_slots(job).results;
    copy.nodes.arrays = {job.results[0].to};
    copy.term = copy.nodes.add({op::element, job.term_kind(), job.components(), {index_i}});
    return copy;
  }

  /// Has each fold that gives indices leave its places in the list in a temporary array.
  void look_up_indices(typed_call& job, std::vector<typed_call>& copies) {
    const std::vector<result> shown = job.results;
    for (result& out : job.results) {
      if (has(out.fold, gives_index)) out.to.slot = -1;
    }
    job.results = made_.with_slots(job).results;
    for (std::size_t k = 0; k < shown.size(); ++k) {
      if (has(shown[k].fold, gives_index))
        copies.push_back(indices_at(job.results[k].to, typed_.list.value(), job, shown[k]));
    }
  }

  void add_facts() {
    const graph& nodes = job_.nodes;
    const std::vector<typed_formulas::term>& folds = typed_.terms[0];
    made_.reuses_results =
        job_.operation == call_kind::scan
            ? job_.decay != no_node && job_.direction.exclusive
            : folds.size() > 1 || folds[0].fold == fold_kind::logsumexp || job_.score != no_node;
    const bool has_reals =
        given_.options.dtype != type::int64 &&
        std::ranges::count(made_.forms, type::int64, &output_form::dtype) < std::ssize(made_.forms);
    std::vector<id> terms;
    terms.reserve(typed_.terms.size());
    for (const auto& formula : typed_.terms) terms.push_back(formula[0].at);
    const auto slots_under = [&](std::span<const id> roots) {
      std::set<int> slots;
      for (const id n : nodes.needed_by(roots)) {
        if (nodes[n].is_read()) slots.insert(nodes.arrays[nodes[n].source].slot);
      }
      return slots;
    };
    const std::set<int> in_key = slots_under({&job_.key, 1});
    const std::set<int> in_terms = slots_under(terms);
    for (const int slot : made_.inputs) {
      const bool is_data = std::cmp_less(slot, given_.data_count);
      const bool is_read = typed_.fixed_axes.contains(slot);
      description::input& facts =
          made_.facts.emplace_back(!is_data || is_read || made_.slots[slot].has_batch);
      facts.fixed_axes = is_read ? typed_.fixed_axes.at(slot) : 0;
      facts.why_constant = !is_data     ? "it is an option, which has none"
                           : !has_reals ? "the call gives or folds integers, which have none"
                           : in_key.contains(slot) && !in_terms.contains(slot)
                               ? "it only chooses bins, which is not differentiable"
                               : "";
    }
  }

  typed_formulas typed_;
  const call& given_;
  typed_call& job_;
  bool shares_pass_;
  program made_;
};

}  // namespace

program assembled(typed_formulas typed, const call& given, std::span<const array> outputs,
                  bool is_bounded) {
  return assembler(std::move(typed), given, is_bounded).whole(outputs);
}

}  // namespace tilefold::detail::engine
