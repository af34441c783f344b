// Prepares a call's program, or finds it among the thread's last, and runs its statements.
#include "run.hpp"

#include "../call/bins.hpp"
#include "recent_calls.hpp"

namespace tilefold::detail::engine {
namespace {

struct statement {
  typed_call job;
  std::optional<execution_plan> chosen = {};
};

std::vector<statement> lowered_all(std::vector<typed_call> jobs) {
  std::vector<statement> all;
  all.reserve(jobs.size());
  for (typed_call& job : jobs) all.push_back({lowered(std::move(job))});
  return all;
}

/// A program that can run, with any addresses and numbers.
class executable {
 public:
  executable(const call& given, const formula::output& to, bool is_bounded)
      : program_(derived(prepare(given, to, is_bounded), given)),
        is_derived_(!given.options.derivatives.empty()),
        statements_(lowered_all(std::move(program_.statements))),
        poisoned_(lowered_all(std::move(program_.poisoned))),
        addresses_(program_.slots.size()) {
    for (fault_check& check : program_.checks)
      probes_.push_back(lowered_all(std::move(check.probes)));
  }

  plan run(const formula::executor& on, const call& given, const formula::output& to) {
    const std::unique_ptr<backend> device = backend_for(on);
    const std::vector<named_array> outputs = outputs_from(to, program_.forms, on.plans_only);
    for (std::size_t k = 0; k < program_.inputs.size(); ++k)
      addresses_[program_.inputs[k]] = given.arrays[k].items.data;
    for (std::size_t k = 0; k < outputs.size(); ++k)
      addresses_[program_.outputs[k]] = outputs[k].data;
    const bool is_checked = is_derived_ && on.caller != nullptr && on.caller->has_run_call;
    const bool waits = can_wait(on, device.get(), outputs, to);
    const bool is_poisoned = !poisoned_.empty() && !waits && !is_checked;
    std::vector<statement>& steps = is_poisoned ? poisoned_ : statements_;
    const buffer temporaries = allocate(steps, device.get(), on);
    for (statement& step : steps) bind(step.job, given, outputs);
    if (!on.plans_only) {
      check_outputs(given, outputs, steps);
      check_faults(on, *device, given, waits);
      for (named_array& edges : program_.edges) {
        edges.point_to(addresses_[edges.slot]);
        if (!device->is_gpu() || !device->reaches(edges)) check_edges_in(edges);
      }
    }
    plan chosen;
    for (auto& [job, cached] : steps) {
      if (job.is_ragged_scan() && !on.plans_only &&
          (is_derived_ || (on.caller != nullptr && on.caller->has_new_outputs)))
        device->clear(job.results[0].to);
      const plan own = execute(job, cached, device.get(), on);
      if (own.grid >= chosen.grid) chosen = own;
    }
    return chosen;
  }

 private:
  /// A call on the GPU waits anyway if an output is in host memory. Poisoning cannot follow the
  /// strides of an output that is made on the way.
  bool can_wait(const formula::executor& on, const backend* device,
                std::span<const named_array> outputs, const formula::output& to) const {
    if (probes_.empty() || device == nullptr || !device->is_gpu() || on.memory) return true;
    if (on.caller != nullptr) return on.caller->waits;
    return !on.plans_only && std::ranges::any_of(outputs, [&](const named_array& out) {
      return !device->reaches(out) || (to.make && !out.is_dense());
    });
  }

  /// Gives an address to each slot that only passes from one statement to another.
  buffer allocate(std::span<const statement> steps, const backend* device,
                  const formula::executor& on) {
    std::vector<std::pair<int, index_t>> offsets;
    index_t bytes = 0;
    for (const statement& step : steps) {
      for (const result& out : step.job.results) {
        if (std::ranges::count(program_.outputs, out.to.slot) > 0) continue;
        offsets.emplace_back(out.to.slot, bytes);
        bytes += round_up(size_of_shape(out.form.shape) * out.to.bytes(), 256);
      }
    }
    buffer memory;
    const char* first = bit_cast<const char*>(imagined_address);
    if (bytes > 0 && !on.plans_only) {
      const bool is_lent = device->is_gpu() && on.caller != nullptr && on.caller->make_temporary;
      if (!is_lent) memory = device->memory(false)->allocate(bytes);
      first = is_lent
                  ? static_cast<const char*>(on.caller->make_temporary(type::uint8, {bytes}).data)
                  : memory.get();
    }
    for (const auto& [slot, offset] : offsets)
      addresses_[slot] = on.plans_only ? first : first + offset;
    return memory;
  }

  void bind_inputs(typed_call& job, const call& given) const {
    for_each_input(job, [&](named_array& items) { items.point_to(addresses_[items.slot]); });
    for (named_number& number : job.nodes.numbers) {
      if (number.argument >= 0) number.bits = given.numbers[number.argument].bits;
    }
  }
  void bind(typed_call& job, const call& given, std::span<const named_array> outputs) const {
    bind_inputs(job, given);
    for (result& out : job.results) {
      const auto own = std::ranges::find(program_.outputs, out.to.slot);
      if (is_derived_ || own == program_.outputs.end()) {
        out.to.point_to(addresses_[out.to.slot]);
      } else {
        out.bind(outputs[own - program_.outputs.begin()]);
      }
    }
  }

  void check_outputs(const call& given, std::span<const named_array> outputs,
                     std::span<const statement> steps) const {
    for (const named_array& out : outputs) {
      for (const named_array* other = outputs.data(); other != &out; ++other)
        check_apart(out, *other);
      if (!is_derived_) continue;
      if (!out.is_dense()) refuse(out.name, " must be dense to take a gradient");
      for (const argument& input : given.arrays)
        check_apart(out, {engine::quoted(input.name), input.items});
    }
    for (const statement& step : steps.first(is_derived_ ? 0 : steps.size())) {
      const auto reads_output = [&](const named_array& items) {
        return std::ranges::count(step.job.results, items.slot,
                                  [](const result& out) { return out.to.slot; }) > 0;
      };
      if (std::ranges::none_of(step.job.nodes.arrays, reads_output)) check_overlaps(step.job);
    }
  }

  void check_faults(const formula::executor& on, const backend& device, const call& given,
                    bool waits) {
    for (std::size_t k = 0; k < probes_.size(); ++k) {
      for (auto& [probe, cached] : probes_[k]) {
        bind_inputs(probe, given);
        if (check_on_host(program_.checks[k], probe) || !waits) break;
        const std::optional<index_t> value =
            found_by(probe, [&] { execute(probe, cached, &device, on); });
        if (!value) break;
        if (&probe == &probes_[k].back().job) report_fault(program_.checks[k], probe, *value);
      }
    }
  }

  program program_;
  bool is_derived_;
  std::vector<statement> statements_, poisoned_;
  std::vector<std::vector<statement>> probes_;  // for each check
  std::vector<const void*> addresses_;          // of the slots
};

}  // namespace

plan run(const formula::executor& on, const call& given, const formula::output& to) {
  const default_float_mode mode;
  if (given.options.operation == call_kind::fourier) return run_fourier(on, given, to);
  if (given.options.operation == call_kind::pairs) return run_pairs(on, given, to);
  if (has_half_results(given, to)) return run_with_half_results(on, given, to);
  if (!on.plans_only && lacks_range(given)) return run_with_range(on, given, to);
  if (on.ranks) return run_across_ranks(on, given, to);
  return run_program(on, given, to);
}

plan run_program(const formula::executor& on, const call& given, const formula::output& to) {
  return with_kept<executable>(
      on, given, to, [&](executable& own) { return own.run(on, given, to); }, given, to,
      on.memory.has_value());
}

description describe(const call& given) {
  const default_float_mode mode;
  if (given.options.operation == call_kind::fourier) return describe_fourier(given);
  const program made = derived(prepare(given, {}), given);
  description found{made.facts, made.forms, made.reuses_results,
                    made.statements.empty() ? 0 : made.statements[0].columns};
  found.inputs.resize(made.inputs.size(), {.is_used = true});
  for (std::size_t k = 0; k < made.inputs.size(); ++k)
    found.inputs[k].batch_axes = made.slots[made.inputs[k]].batch_axes;
  return found;
}

}  // namespace tilefold::detail::engine
