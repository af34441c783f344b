// The kernels of the engine's launchers: the library's own, compiled when they are first launched.
#pragma once

#include <future>
#include <tilefold/core/table_job.hpp>
#include <tilefold/gpu/cufft.hpp>
#include <typeinfo>

#include "compiler.hpp"
#include "device/parts.hpp"
#include "kernel_set.hpp"
#include "source.hpp"

namespace tilefold::detail::engine {

// The stand-ins for the generated Codes. The host never looks inside their types.
struct formula_code {
  static constexpr bool needs_formula = true;
  struct of_i {};
  struct of_j {};
  struct given {};
  struct space {};
  struct products {};
  using row_type = view<const of_j>;
  static constexpr int order = 0;
  static constexpr bool reverses = false;
};
struct result_code {
  struct value {};
  using fold = sum<float>;
  static constexpr bool shifts = false;
};

/// Whether a launch sequence plans from this job's sizes.
template <class Job>
concept planned_job = requires { typename Job::fold_type; } || requires {
  typename Job::items_type;
} || requires { typename Job::row_element; };

inline int current_architecture() {
  thread_local std::pair<int, int> last{-1, 0};  // as asking is slow
  if (const int device = current_device(); last.first != device) {
    last = {device, 10 * device_attribute(cudaDevAttrComputeCapabilityMajor, device) +
                        device_attribute(cudaDevAttrComputeCapabilityMinor, device)};
  }
  return last.second;
}

/// With this thread's GPU.
template <class Task>
std::future<void> on_another_thread(Task task) {
  return std::async(std::launch::async, [task = std::move(task), device = current_device()] {
    cudaSetDevice(device);
    task();
  });
}

template <class... T>
struct type_list {};

/// The types among a template's arguments.
template <class T>
struct type_arguments : type_list<> {};
template <template <class...> class Template, class... T>
struct type_arguments<Template<T...>> : type_list<T...> {};
template <template <class, auto, auto...> class Template, class T, auto First, auto... Rest>
struct type_arguments<Template<T, First, Rest...>> : type_list<T> {};
template <class Rows, class Columns, class T, class F, bool Swapped, class Output>
struct type_arguments<table_job<Rows, Columns, T, F, Swapped, Output>>
    : type_list<Rows, Columns, T, F, Output> {};

/// Adds what each type declares that it needs, and what its template arguments need in turn.
template <class... T>
void add_needs(source_needs& needs, type_list<T...>) {
  [[maybe_unused]] const auto add = [&]<class One>() {
    if constexpr (requires { One::header; }) needs.headers.insert(One::header);
    if constexpr (requires { One::needs_formula; }) needs.formula = true;
    add_needs(needs, type_arguments<plain<One>>{});
  };
  (add.template operator()<T>(), ...);
}

/// `Kernels` is the class that asks, which may name a header too.
template <class Kernels, class Kernel, class Job>
const entry_point& entry_point_of() {
  static_assert(requires { Kernel::header; }, "a kernel names its header: see kernels/entry.hpp");
  static const entry_point& entry = *[] {
    source_needs needs;
    add_needs(needs, type_list<Kernels, Kernel, Job>{});
    return new entry_point(typeid(Kernel), typeid(Job), sizeof(kernel_call<Kernel, Job>), needs);
  }();
  return entry;
}

/// CUDA takes a loaded kernel's handle wherever it takes a kernel's address.
template <class Kernel, class Job>
auto as_function(const void* loaded) {
  return reinterpret_cast<void (*)(kernel_call<Kernel, Job>)>(const_cast<void*>(loaded));
}

class formula_kernels {
 public:
  static constexpr bool sizes_vary = true;

  explicit formula_kernels(generated& source, bool has_batches = false)
      : source_(&source), has_batches_(has_batches) {
    const int architecture = current_architecture();
    if (source.kernels.architecture == architecture) return;
    source.kernels = {architecture,
                      &kernel_set::of(source.of_results + source.of_formula, architecture),
                      &kernel_set::of(source.of_results, architecture)};
  }

  template <class Job>
  job_sizes sizes(const Job&) const {
    return sizes_for<Job>();
  }
  template <class Kernel, class Job>
  auto entry() const {
    return as_function<Kernel, Job>(
        load(entry_point_of<formula_kernels, Kernel, Job>(), planned_sizes<Job>()));
  }

  /// From now on, `expect` adds to these. They must end before the launcher does.
  void compile_ahead_in(std::vector<std::future<void>>* tasks) { tasks_ = tasks; }
  /// Compiles a kernel that a sequence will launch on another thread, if there are tasks.
  template <class Kernel, class Job>
  void expect() const {
    if (tasks_ != nullptr)
      compile_ahead(entry_point_of<formula_kernels, Kernel, Job>(), planned_sizes<Job>());
  }

 private:
  const void* load(const entry_point& entry, const std::optional<job_sizes>& planned) const {
    kernel_set& source =
        entry.needs.formula ? *source_->kernels.of_formula : *source_->kernels.of_results;
    return source.kernel(entry, planned ? &*planned : nullptr, has_batches_);
  }
  /// It is no template, since nvcc takes minutes over a `std::async` for each kernel.
  void compile_ahead(const entry_point& entry, const std::optional<job_sizes>& planned) const {
    tasks_->push_back(on_another_thread([this, &entry, planned] { load(entry, planned); }));
  }

  template <class Job>
  std::optional<job_sizes> planned_sizes() const {
    return planned_job<Job> ? std::optional(sizes_for<Job>()) : std::nullopt;
  }
  template <class Job>
  job_sizes sizes_for() const {
    job_sizes own = source_->sizes;
    if constexpr (requires(Job job) { job.fold.fold; }) {  // it merges another job's states
      const int state = own.state_bytes;
      own = {.element_bytes = state,
             .pack = pack_for(state),
             .value_bytes = state,
             .state_bytes = state,
             .accumulator_bytes = own.accumulator_bytes,
             .output_pack = table<decltype(Job::output)> ? pack_for(state) : 1};
    } else if constexpr (requires(Job job) { job.fold.first; }) {  // it stops at its states
      own.replayed = false;
    } else if constexpr (requires {
                           requires same<typename Job::row_element, formula_code::of_j>;
                         }) {
      std::swap(own.outer_bytes, own.inner_bytes);
    }
    return own;
  }

  const generated* source_;
  bool has_batches_;
  std::vector<std::future<void>>* tasks_ = nullptr;
};

/// For jobs that hold no formula: Fourier sums, and totals of bins.
struct plain_kernels {
  static constexpr const char* header = "fft_steps.hpp";
  static constexpr bool sizes_vary = false;
  bool has_batches = false;
  std::vector<std::future<void>>* tasks = nullptr;

  template <class Job>
  static constexpr job_sizes sizes(const Job&) {
    return sizes_of<Job>();
  }
  template <class Kernel, class Job>
  auto entry() const {
    return as_function<Kernel, Job>(load(entry_point_of<plain_kernels, Kernel, Job>()));
  }
  /// If there are `tasks`, the process's first use of a kernel adds one that compiles it.
  template <class Kernel, class Job>
  void expect() const {
    static std::atomic<bool> is_known[2];
    if (tasks != nullptr && !is_known[has_batches ? 1 : 0].exchange(true))
      compile_ahead(entry_point_of<plain_kernels, Kernel, Job>());
  }

 private:
  const void* load(const entry_point& entry) const {
    return kernel_set::of({}, current_architecture()).kernel(entry, nullptr, has_batches);
  }
  void compile_ahead(const entry_point& entry) const {
    tasks->push_back(on_another_thread([own = *this, &entry] { own.load(entry); }));
  }
};

inline const cufft_functions& cufft_of(const plain_kernels&) { return loaded_cufft(); }

}  // namespace tilefold::detail::engine
