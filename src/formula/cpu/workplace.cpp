// The CPU reads every array in place, so pieces only bound its scratch.
#include "../pieces/workplace.hpp"

#include "calls.hpp"

namespace tilefold::detail::engine {
namespace {

class on_cpu final : public workplace {
 public:
  explicit on_cpu(const cpu_options& given) : options_(given) {}

  std::unique_ptr<local_memory> memory(bool) const override {
    return std::make_unique<local_memory>();
  }
  bool reaches(const named_array&) const override { return true; }
  std::unique_ptr<conveyor> make_conveyor() const override { return nullptr; }
  std::optional<index_t> budget() const override { return {}; }

  plan run(request& job, const options& how) const override { return run_either(job, how); }
  plan run(fourier_request& sum, const options& how) const override {
    plan chosen = run_either(sum, how);
    // An FFT's library takes about this for itself: a table of factors, and room to work.
    if (!sum.is_piece) chosen.scratch_bytes += 2 * sum.values.size() * sum.output.bytes();
    return chosen;
  }
  state_sizes sizes_of(const request& job) const override {
    return job.does == call_kind::scan ? scan_sizes(job) : reduction_sizes(job);
  }
  void advance(const request& job, const carry& step) const override {
    (job.does == call_kind::scan ? advance_scan : advance_reduction)(job, step, options_);
  }
  void advance(const summed_output& bins, const carry& step) const override {
    bins.with_step(step, [&](const auto& each, index_t count) { run_each(options_, each, count); });
  }

 private:
  /// The scratch that settles the pieces is that of one thread, so that the bits do not depend on
  /// their number.
  template <class Request>
  plan run_either(Request& job, const options& how) const {
    formula::executor on = cpu{options_.threads};
    on.plans_only = how.dry;
    on.caller = how.from;
    plan chosen = run_on_cpu(job, on);
    on.on = cpu{1};
    if (how.dry) chosen.scratch_bytes = run_on_cpu(job, on).scratch_bytes;
    return chosen;
  }

  cpu_options options_;
};

}  // namespace

std::unique_ptr<workplace> cpu_workplace(const formula::executor& on) {
  return std::make_unique<on_cpu>(options_of(on));
}

}  // namespace tilefold::detail::engine
