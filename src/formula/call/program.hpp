// What a call is prepared into: typed calls that run in order. Most programs have one. A derivative
// has several, which pass on temporary arrays.
#pragma once

#include "caller.hpp"
#include "typed_call.hpp"

namespace tilefold::detail::engine {

/// The test for one fault of a formula. Each probe gives the greatest value that the message would
/// show, and its index. The first may be quick but suspicious: it is an error if all find one.
struct fault_check {
  fault_kind what;
  std::string message;
  std::vector<typed_call> probes;
};

struct program {
  struct slot {
    named_array items;  // of reals, with its batches as its first axis
    bool has_batch = false;
    bool is_constant = false;  // as far as derivatives go
    /// For an input or an output, as in `output_form`.
    std::optional<array_form> shown = {};
    int batch_axes = 0;
  };
  std::vector<slot> slots;
  /// Slots, in the order of the call's arrays and of its outputs.
  std::vector<int> inputs, outputs;
  std::vector<output_form> forms;
  std::vector<typed_call> statements;

  std::vector<fault_check> checks;
  /// These run instead where a call cannot wait for the checks. They give NaN or the lowest int64.
  std::vector<typed_call> poisoned;
  /// For a derivative: statements whose last result is above 0 if the call has a fault.
  std::vector<typed_call> fault_search;
  /// Of a histogram with several axes, which reads them as tables.
  std::vector<named_array> edges;
  std::vector<description::input> facts;  // of the arrays that the call itself has
  bool reuses_results = false;

  named_array add_slot(named_array items, bool has_batch, bool is_constant = false) {
    items.slot = static_cast<int>(slots.size());
    return slots.emplace_back(std::move(items), has_batch, is_constant).items;
  }
  /// The slot of one of the call's arrays.
  named_array add_input(const named_array& items, int batch_axes) {
    const named_array own = add_slot(items.as_reals(), batch_axes > 0);
    slots.back().shown = {widened(items.dtype), items.shape};
    slots.back().batch_axes = batch_axes;
    inputs.push_back(own.slot);
    return own;
  }
  /// Settles a call, and gives each result that has no slot a new one.
  typed_call with_slots(typed_call job, bool is_constant = false) {
    settle(job);
    for (result& out : job.results) {
      if (out.to.slot < 0) out.to.slot = add_slot(out.to.whole(), job.has_batch, is_constant).slot;
    }
    return job;
  }
};

/// Checks a call's options and types its formulas. It leaves out the call's derivatives. A call
/// that `is_bounded` has a budget or ranks, and so no temporary arrays.
program prepare(const call& given, const formula::output& to, bool is_bounded = false);

/// The conditions under which an item's formulas are errors.
struct item_faults {
  id of_where = no_node, of_key = no_node, of_term = no_node;
};

/// A call whose formulas are typed, before they become statements.
struct typed_formulas {
  typed_call job;  // with no term and no results
  struct term {
    fold_kind fold;
    id at;
    std::vector<index_t> axes;
    bool is_complex;
  };
  std::vector<std::vector<term>> terms = {};  // for each formula, and each fold
  item_faults faults = {};
  /// The shown axes of the batches, and of i or the bins.
  struct shown_axes {
    std::vector<index_t> shape = {};
    std::vector<extent_origin> origins = {};
  } batches = {}, rows = {};
  extent_origin of_columns = {};
  std::vector<named_array> edges = {};
  std::map<int, int> fixed_axes = {};    // see `description`
  std::optional<named_array> list = {};  // the j of `pairs`
  std::vector<fault_check> checks = {};  // beside those of `faults`

  /// Replaces nodes throughout. `replacements(build)` adds the new ones to the job's graph, and
  /// says which each stands for.
  void substitute(const std::function<std::map<id, id>(builder&)>& replacements);
};
program assembled(typed_formulas typed, const call& given, std::span<const array> outputs,
                  bool is_bounded);

/// A reduction runs over j, so this has one of a call that has only i fold that.
void fold_over_j(typed_call& job);
/// Sets the checks, and the poisoned statements or the search for faults. Each job is a statement
/// before it was settled.
void add_checks(program& made, std::span<const typed_call> jobs, const item_faults& faults,
                bool is_differentiated);
/// Sets the poisoned statements of a derivative.
void poison_outputs(program& made);

/// The program of all the derivatives that `given` asks of `made`.
program derived(program made, const call& given);

}  // namespace tilefold::detail::engine
