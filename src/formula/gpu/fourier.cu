#include "../fourier.hpp"

#include <tilefold/gpu/fourier.hpp>

#include "kernels.hpp"
#include "mirror.hpp"

namespace tilefold::detail::engine {

plan run_on_gpu(fourier_request& sum, const formula::executor& on) {
  const gpu& where = std::get<gpu>(on.on);
  if (on.report != nullptr && !formula::has_gpu())
    return {.executor = "gpu", .reason = "this machine has no GPU"};
  current_device();
  if (sum.output.size() == 0) return {.executor = "gpu"};
  mirror copies(where.stream);
  if (!on.plans_only) {
    const named_array scratch = checked_scratch(where);
    sum.for_each_input([&](named_array& items, bool converts) {
      check_apart(scratch, items);
      copies.add_input(items);
      if (!converts) return;
      const array wide(reinterpret_cast<double*>(copies.allocate(items.size() * bytes_of<double>)),
                       items.shape);
      formula::tabulate(gpu{where.stream}, "x[j]", {{"x", array(items)}}, wide);
      items = {items.name, wide};
    });
    check_apart(scratch, sum.output);
    copies.add_output(sum.output, false);
  }
  const caller* const from = waiting_caller(on);
  const auto run = [&](const auto& slice) {
    basic_launcher<plain_kernels> launcher(where.stream, scratch_of(where), on.plans_only);
    const plan chosen = detail::run_on_gpu(launcher, slice);
    if (from != nullptr) wait_for(where.stream);
    return chosen;
  };
  const double term_cost = sum.output.dtype == type::complex64 ? 32 : 32 * float64_cost;
  const plan chosen = sum.with_job([&](const auto& job) {
    return run_in_slices(job, from, gpu_slice_cost / term_cost, 512, run);
  });
  copies.copy_back();
  return chosen;
}

}  // namespace tilefold::detail::engine
