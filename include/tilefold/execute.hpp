// The hand-over of a checked job to each executor.
#pragma once

#include "checks.hpp"
#include "cpu/readable.hpp"
#include "cpu/reduce.hpp"
#include "executors.hpp"
#include "gpu/errors.hpp"
#include "reference/reduce.hpp"
#ifdef TILEFOLD_KERNELS
#include "gpu/launcher.hpp"
#endif

namespace tilefold {
namespace detail {

template <class Executor>
inline constexpr bool runs_on_host = one_of<Executor, reference, cpu>;
template <class Executor>
inline constexpr bool runs_on_host<plan_only<Executor>> = runs_on_host<Executor>;

template <class Executor>
inline constexpr bool is_executor = one_of<Executor, reference, cpu, gpu>;
template <class Executor>
inline constexpr bool is_executor<plan_only<Executor>> = is_executor<Executor>;

/// mpi.hpp has its own overload of each call, for `distributed`.
template <class Executor>
concept of_one_rank = !requires { typename Executor::local_type; };

/// Runs nothing, but has nvcc refuse `__device__` code, which on the host would end the process.
template <class Job>
auto check_host_code(const Job& job) {
  job.visit(side_check<on_host>{});
  check_side<on_host>(job.fold);
  if constexpr (requires { job.input; }) {
    static_cast<void>(sizeof(job.template term<on_host>(job.input.row(0)[0])));
  } else {
    static_cast<void>(sizeof(job.template term<on_host>(job.targets[0], job.sources[0])));
  }
}

template <class Job>
bool is_idle(const Job& job) {
  if constexpr (requires { job.input; }) {
    if (job.input.rows() == 0) return true;
  }
  return size_of(job.output) == 0;
}

template <class Job>
void check_for_host(const Job& job) {
  if constexpr (requires { requires is_ragged<typename Job::table_type>; }) {
    check_offsets(job.input);
  }
}

template <class Items>
void check_on_host(const char* call, const named<Items>& argument) {
  for_each_footprint(argument.items, [&](const footprint& bytes) {
    if (is_readable(bytes.data)) return;
    refuse(call, ": the host cannot read ", argument.name, ". If it is in GPU memory, use tf::gpu");
  });
}

template <class Job, class... Arguments>
plan execute(reference, bool dry, [[maybe_unused]] const char* call, const Job& job,
             const Arguments&... arguments) {
  if (!dry) (check_on_host(call, arguments), ...);
  check_for_host(job);
  if (!dry && !is_idle(job)) run_reference(job);
  return {.executor = "reference", .kernel = "loop", .grid = 1};
}

template <class Job, class... Arguments>
plan execute(cpu executor, bool dry, [[maybe_unused]] const char* call, const Job& job,
             const Arguments&... arguments) {
  check_extent("cpu: threads", executor.threads);
  if (!dry) (check_on_host(call, arguments), ...);
  check_for_host(job);
  if (is_idle(job)) return {.executor = "cpu"};
  return run_on_cpu(job, {executor.threads, dry});
}

inline namespace TILEFOLD_MODE {

#ifdef TILEFOLD_KERNELS
/// A kernel that read plain host memory would end every later GPU call of the process.
template <class Items>
void check_on_device(const char* call, const named<Items>& argument) {
  for_each_footprint(argument.items, [&](const footprint& bytes) {
    if (memory_type(bytes.data) != cudaMemoryTypeUnregistered) return;
    if (device_attribute(cudaDevAttrPageableMemoryAccess, current_device()) != 0) return;
    refuse(call, ": ", argument.name, " is in host memory, which tf::gpu cannot reach. Copy it to ",
           "the GPU, or use tf::cpu");
  });
}

template <class Job, class... Arguments>
plan execute(const gpu& executor, bool dry, const char* call, const Job& job,
             const Arguments&... arguments) {
  const named scratch{"scratch", view(static_cast<char*>(executor.scratch),
                                      static_cast<index_t>(executor.scratch_bytes))};
  compiled_launcher launcher(with_explicit_stream(executor).stream, scratch.items, dry);
  if (is_idle(job)) return {.executor = "gpu"};
  if (!dry) {
    check_not_null(call, scratch);
    check_on_device(call, scratch);
    (check_on_device(call, arguments), ...);
    (check_apart(call, scratch, arguments), ...);
  }
  const auto run = [&](const Job& planned) {
    return launcher.run_sequence([&] { return run_on_gpu(launcher, planned); });
  };
  if constexpr (requires { with_look_ahead(launcher, job); }) {
    return run(with_look_ahead(launcher, job));
  } else {
    return run(job);
  }
}
#else
template <class Job, class... Arguments>
plan execute(const gpu&, bool, const char* call, const Job&, const Arguments&...) {
  throw gpu_error(std::string("tilefold: ") + call +
                  ": tf::gpu needs this file to be compiled by nvcc (tf::cpu does not)");
}
#endif

template <class Executor, class... Rest>
plan execute(const plan_only<Executor>& wrapper, bool, const char* call, const Rest&... rest) {
  return execute(wrapper.executor, true, call, rest...);
}

}  // namespace TILEFOLD_MODE
}  // namespace detail

inline namespace TILEFOLD_MODE {

/// Whether `tf::gpu` can run from this file: nvcc compiled it, and the machine has a GPU.
inline bool has_gpu() {
#ifdef TILEFOLD_KERNELS
  int devices = 0;
  if (cudaGetDeviceCount(&devices) == cudaSuccess) return devices > 0;
  cudaGetLastError();
#endif
  return false;
}

/// Waits for the current GPU, and gives back the idle memory that calls keep there for scratch.
/// It does nothing in a file that nvcc did not compile.
inline void release_scratch() {
#ifdef TILEFOLD_KERNELS
  detail::release_scratch_pool();
#endif
}

}  // namespace TILEFOLD_MODE
}  // namespace tilefold
