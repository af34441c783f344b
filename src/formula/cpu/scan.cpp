// A scan writes its terms to the output, and the library's scan then runs there in place, once for
// each component.
#include <tilefold/core/folds.hpp>
#include <tilefold/core/recurrence.hpp>
#include <tilefold/cpu/scan.hpp>

#include "calls.hpp"

namespace tilefold::detail::engine {
namespace {

/// Where the values of a node lie, with strides in scalars.
template <class T>
struct stored {
  T* data;
  index_t down, along, across;

  matrix_view<T> component(const request& job, int c) const {
    return {data + c * across, job.rows, job.columns, down, along};
  }
};

template <class T>
stored<T> stored_in(const result& out, int components) {
  return {out.to.first<T>(), out.row_stride * components, out.column_stride * components,
          components > 1 ? 1 : 0};
}

/// Tabulates `root` along the indices that it depends on, and no others. It adds to `bytes`.
template <class T>
stored<T> tabulated_in(std::vector<T>& memory, index_t& bytes, const request& job, id root,
                       std::span<const index_t> offsets, const cpu_options& options) {
  const node& value = job.nodes[root];
  const bool is_ragged = !offsets.empty() && value.indices() != 0;
  const index_t rows = (value.depends & on_i) != 0 && !is_ragged ? job.rows : 1;
  const index_t columns = (value.depends & on_j) != 0 || is_ragged ? job.columns : 1;
  memory.resize(options.dry ? 0 : rows * columns * value.components());
  bytes += rows * columns * value.components() * bytes_of<T>;
  const result out{{"scratch", memory}, rows > 1 ? columns : 0, columns > 1 ? 1 : 0};
  tabulate_on_cpu(job, root, out, rows, columns, is_ragged ? offsets : offsets.first(0), options);
  return stored_in<T>(out, value.components());
}

template <class T>
struct as_step {
  typename recurrence<T>::step operator()(T decay, T term) const { return {decay, term}; }
};

/// Returns `run(fold)`.
template <class Run>
auto with_fold(const request& job, const Run& run) {
  return with_number(job.term_kind(), [&]<class T>(T) {
    const fold_kind fold = job.results[0].fold;
    if constexpr (real<T>) {
      if (job.decay != no_node) return run(recurrence<T>{});
      if (fold == fold_kind::logsumexp) return run(logsumexp<T>{});
    }
    return fold == fold_kind::prod  ? run(prod<T>{})
           : fold == fold_kind::min ? run(min<T>{})
           : fold == fold_kind::max ? run(max<T>{})
                                    : run(sum<T>{});
  });
}

template <class Fold>
plan scan_with(Fold fold, const request& job, std::span<const index_t> offsets,
               const cpu_options& options) {
  using T = decltype(fold.finish(fold.identity()));
  const stored<T> results = stored_in<T>(job.results[0], job.components());
  std::vector<T> of_decays;
  std::vector<T> of_terms;
  index_t bytes = 0;
  const stored<T> decays = job.decay == no_node
                               ? results
                               : tabulated_in(of_decays, bytes, job, job.decay, offsets, options);
  stored<T> terms = results;
  if (const node& read = job.nodes[job.term];
      read.does == operation::element &&
      job.nodes.arrays[read.source].dtype == job.results[0].to.dtype &&
      (offsets.empty() || (read.depends & on_i) == 0)) {
    terms = {job.nodes.arrays[read.source].first<T>(), job.nodes.stride_of(job.term, index_i),
             job.nodes.stride_of(job.term, index_j), job.nodes.component_stride_of(job.term)};
  } else if (job.carried && job.carried->pass == scan_pass::totals) {
    terms = tabulated_in(of_terms, bytes, job, job.term, offsets, options);
  } else {
    tabulate_on_cpu(job, job.term, job.results[0], job.rows, job.columns, offsets, options);
  }

  plan chosen;
  for (int c = 0; c < (options.dry ? 1 : job.components()); ++c) {
    const auto run = [&]<class Table, class F>(const Table& input, F f) {
      const auto job_on = [&]<class Rows>(const Rows& rows) {
        return scan_job<Rows, matrix_view<T>, F, Fold>{{{results.component(job, c), f, fold}, rows},
                                                       job.direction};
      };
      if (!offsets.empty()) return run_on_cpu(job_on(ragged(input.row(0), offsets)), options);
      if (!job.carried) return run_on_cpu(job_on(input), options);
      auto* const states = static_cast<state_of<Fold>*>(job.carried->states) + c;
      return scan_along(piece_of(job_on(input), job.carried->pass, states, job.components(), 0),
                        options);
    };
    if constexpr (ordered_fold<Fold>) {
      chosen = run(zip(decays.component(job, c), terms.component(job, c)), as_step<T>{});
    } else {
      chosen = run(terms.component(job, c), unchanged{});
    }
  }
  chosen.scratch_bytes += bytes;
  return chosen;
}

}  // namespace

plan scan_on_cpu(const request& job, std::span<const index_t> offsets, const cpu_options& options) {
  return with_fold(job, [&](auto fold) { return scan_with(fold, job, offsets, options); });
}

state_sizes scan_sizes(const request& job) {
  return with_fold(job, [count = index_t{job.components()}]<class Fold>(Fold) {
    return state_sizes{count * bytes_of<state_of<Fold>>, count * bytes_of<accumulator<Fold>>};
  });
}

void advance_scan(const request& job, const carry& step, const cpu_options& options) {
  with_fold(job, [&]<class Fold>(Fold fold) {
    run_each(options, carry_step<no_output, Fold>{step, {}, fold}, job.rows * job.components());
  });
}

}  // namespace tilefold::detail::engine
