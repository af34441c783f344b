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

/// Tabulates `root` along the indices that it depends on, and no others.
template <class T>
stored<T> tabulated_in(std::vector<T>& memory, const request& job, id root,
                       std::span<const index_t> offsets, const cpu_options& options) {
  const node& value = job.nodes[root];
  const bool is_ragged = !offsets.empty() && value.indices() != 0;
  const index_t rows = (value.depends & on_i) != 0 && !is_ragged ? job.rows : 1;
  const index_t columns = (value.depends & on_j) != 0 || is_ragged ? job.columns : 1;
  memory.resize(options.dry ? 0 : rows * columns * value.components());
  const result out{{"scratch", memory}, rows > 1 ? columns : 0, columns > 1 ? 1 : 0};
  tabulate_on_cpu(job, root, out, rows, columns, is_ragged ? offsets : offsets.first(0), options);
  return stored_in<T>(out, value.components());
}

template <class T>
struct as_step {
  typename recurrence<T>::step operator()(T decay, T term) const { return {decay, term}; }
};

template <class T, class Table, class F, class Fold>
plan scan_table(const request& job, const Table& input, const matrix_view<T>& output, F f,
                Fold fold, const cpu_options& options) {
  return run_on_cpu(
      scan_job<Table, matrix_view<T>, F, Fold>{{{output, f, fold}, input}, job.direction}, options);
}

template <class T>
plan scan_as(const request& job, std::span<const index_t> offsets, const cpu_options& options) {
  const stored<T> results = stored_in<T>(job.results[0], job.components());
  std::vector<T> memory;
  const stored<T> decays =
      job.decay == no_node ? results : tabulated_in(memory, job, job.decay, offsets, options);
  stored<T> terms = results;
  if (const node& read = job.nodes[job.term];
      read.does == operation::element &&
      job.nodes.arrays[read.source].dtype == job.results[0].to.dtype &&
      (offsets.empty() || (read.depends & on_i) == 0)) {
    terms = {job.nodes.arrays[read.source].first<T>(), job.nodes.stride_of(job.term, index_i),
             job.nodes.stride_of(job.term, index_j), job.nodes.component_stride_of(job.term)};
  } else {
    tabulate_on_cpu(job, job.term, job.results[0], job.rows, job.columns, offsets, options);
  }

  plan chosen;
  for (int c = 0; c < (options.dry ? 1 : job.components()); ++c) {
    const auto run = [&](const auto& input, auto f, auto fold) {
      const matrix_view<T> output = results.component(job, c);
      return offsets.empty()
                 ? scan_table(job, input, output, f, fold, options)
                 : scan_table(job, ragged(input.row(0), offsets), output, f, fold, options);
    };
    const matrix_view<T> input = terms.component(job, c);
    const fold_kind fold = job.results[0].fold;
    if (fold == fold_kind::prod) chosen = run(input, unchanged{}, prod<T>{});
    if (fold == fold_kind::min) chosen = run(input, unchanged{}, min<T>{});
    if (fold == fold_kind::max) chosen = run(input, unchanged{}, max<T>{});
    if (fold == fold_kind::sum && job.decay == no_node) chosen = run(input, unchanged{}, sum<T>{});
    if constexpr (real<T>) {
      if (fold == fold_kind::logsumexp) chosen = run(input, unchanged{}, logsumexp<T>{});
      if (job.decay != no_node)
        chosen = run(zip(decays.component(job, c), input), as_step<T>{}, recurrence<T>{});
    }
  }
  chosen.scratch_bytes += std::ssize(memory) * bytes_of<T>;
  return chosen;
}

}  // namespace

plan scan_on_cpu(const request& job, std::span<const index_t> offsets, const cpu_options& options) {
  return with_number(job.term_kind(),
                     [&]<class T>(T) { return scan_as<T>(job, offsets, options); });
}

}  // namespace tilefold::detail::engine
