// Runs any call across the ranks of an MPI communicator. Only this header needs MPI. Include
// scatter.hpp or fourier.hpp too for their calls. docs/mpi.md says what each rank passes and gets.
#pragma once

#include "formula.hpp"
#include "ranks/jobs.hpp"
#include "ranks/mpi_communicator.hpp"
#include "tilefold.hpp"  // IWYU pragma: export

namespace tilefold {
namespace detail {

struct counted_from {
  index_t first;
  TILEFOLD_HOST_DEVICE index_t operator()(index_t k) const { return first + k; }
};

}  // namespace detail

/// A communicator, and the executor on which each rank runs its share. Every rank must make it,
/// and then make the same calls with it, one at a time.
template <class Local>
class distributed {
  static_assert(detail::one_of<Local, reference, cpu, gpu>,
                "tilefold: a rank runs on tf::cpu{}, tf::gpu{} or tf::reference{}");

 public:
  using local_type = Local;

  distributed(MPI_Comm communicator, Local local)
      : ranks_(std::make_shared<detail::mpi_communicator>(communicator)), local_(local) {
    if constexpr (detail::same<Local, gpu>) ranks_->ask_about_gpu_memory();
  }

  /// The global indices of this rank's `count` elements. Every rank must ask.
  auto indices(index_t count) const {
    return detail::together(*ranks_, [&] {
      const index_t first = detail::starts_of(*ranks_, count)[ranks_->rank];
      return generate<index_t>(count, detail::counted_from{first});
    });
  }

  /// The executor of a formula's call. Each rank passes its own slice of the arrays named here.
  template <int DefaultStream = TILEFOLD_DEFAULT_STREAM>  // of the calling file
  formula::executor split(std::vector<std::string> names) const {
    formula::executor on = detail::with_explicit_stream<DefaultStream>(local_);
    on.ranks = ranks_;
    on.split = std::move(names);
    return on;
  }

  /// For the calls below: returns `call(executor)`, or throws on every rank.
  template <bool JoinsRow = false, class Call>
  auto run(const Call& call) const {
    const detail::among<Local, JoinsRow> on{*ranks_, local_};
    return detail::together(*ranks_, [&] { return call(on); });
  }

 private:
  std::shared_ptr<detail::mpi_communicator> ranks_;
  Local local_;
};

inline namespace TILEFOLD_MODE {

#ifdef TILEFOLD_KERNELS
/// Makes current the GPU that this rank's place on its machine gives it, and returns its number.
/// Every rank must call it, before it allocates on the GPU.
inline int pick_gpu(MPI_Comm communicator) {
  const int local_rank = detail::local_rank_in(communicator);
  int count = 0;
  detail::check_cuda(cudaGetDeviceCount(&count), "pick_gpu found no GPU");
  detail::check_cuda(cudaSetDevice(local_rank % count), "cannot use the GPU");
  return local_rank % count;
}
#endif

#define TILEFOLD_DISTRIBUTED(call)                                                              \
  template <class Local, class... Rest>                                                         \
  auto call(const distributed<Local>& executor, Rest&&... rest) {                               \
    return executor.run([&](const auto& on) { return call(on, std::forward<Rest>(rest)...); }); \
  }
TILEFOLD_DISTRIBUTED(reduce_rows)
TILEFOLD_DISTRIBUTED(reduce_pairs)
TILEFOLD_DISTRIBUTED(tabulate)
TILEFOLD_DISTRIBUTED(scatter_windows)
TILEFOLD_DISTRIBUTED(histogram)
#undef TILEFOLD_DISTRIBUTED

template <class Local, class Values, class... Rest>
auto fourier_sum(const distributed<Local>& executor, Values&& values, Rest&&... rest) {
  return executor.run([&](const auto& on) {
    if (sizeof...(Rest) == 1 && on.ranks.size > 1) {
      detail::refuse("fourier_sum: an FFT needs all its values on one rank. Gather them, or name ",
                     "each rank's times, and the frequencies");
    }
    return fourier_sum(on, values, std::forward<Rest>(rest)...);
  });
}

/// For options in braces, whose type cannot be deduced.
template <class Local, class Values, class Times, class Frequencies, class Output>
auto fourier_sum(const distributed<Local>& executor, Values&& values, Times&& times,
                 Frequencies&& frequencies, Output&& output, fourier_options options) {
  return executor.run([&](const auto& on) {
    return fourier_sum(on, values, times, frequencies, std::forward<Output>(output), options);
  });
}

/// The ranks' slices of a sequence are one row.
template <class Local, class Input, class Output, class F, class Fold>
  requires(!detail::same<Fold, scan_options>)
auto scan_rows(const distributed<Local>& executor, Input&& input, Output&& output, F f, Fold fold,
               scan_options options = {}) {
  constexpr bool is_sequence = !detail::table<decltype(detail::adapt(input))>;
  return executor.template run<is_sequence>([&](const auto& on) {
    return scan_rows(on, input, std::forward<Output>(output), f, fold, options);
  });
}

}  // namespace TILEFOLD_MODE
}  // namespace tilefold
