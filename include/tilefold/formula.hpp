// The same calls from a line of text, with no nvcc. Link the CMake target tilefold::formula;
// docs/formulas.md describes the language. Each call returns a `plan`.
#pragma once

#include <array>
#include <iosfwd>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string_view>

// IWYU pragma: begin_exports
#include "even.hpp"
#include "executors.hpp"
#include "formula/arrays.hpp"
#include "gpu/errors.hpp"
#include "inputs.hpp"
#include "print_plan.hpp"
// IWYU pragma: end_exports

#pragma GCC visibility push(default)
namespace tilefold::detail {
class communicator;
namespace engine {
struct caller;
}
}  // namespace tilefold::detail

namespace tilefold::formula {

/// A formula is wrong. The message quotes it, with a caret under the place.
class error : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Made from `tf::cpu`, `tf::gpu`, a `tf::plan_only` of either, `explain`, `within`, `gradient`, or
/// mpi.hpp's `split`.
struct executor {
  std::variant<cpu, gpu> on;
  bool plans_only = false;
  std::ostream* report = nullptr;
  std::optional<index_t> memory;
  std::shared_ptr<detail::communicator> ranks;
  std::vector<std::string> split;
  std::vector<std::string> gradient_by;
  std::vector<array> seeds;
  const detail::engine::caller* caller = nullptr;  ///< for the Python package alone

  executor(cpu given) : on(given) {}
  template <int DefaultStream = TILEFOLD_DEFAULT_STREAM>  // of the calling file
  executor(gpu given) : on(detail::with_explicit_stream<DefaultStream>(given)) {}
  template <class Executor, int DefaultStream = TILEFOLD_DEFAULT_STREAM>
  executor(plan_only<Executor> given)
      : on(detail::with_explicit_stream<DefaultStream>(given.executor)), plans_only(true) {}
};

/// Has a call run nothing, and print what it would hoist, its source for the GPU, and its plan.
inline executor explain(executor on, std::ostream& report) {
  on.plans_only = true;
  on.report = &report;
  return on;
}

/// Has a call allocate at most so many bytes, by running in pieces. On a GPU, the default for
/// arrays in host memory is half of the card's.
inline executor within(executor on, index_t bytes) {
  on.memory = bytes;
  return on;
}

/// Has a call give, in place of its results, their gradient by each array of the data that `by`
/// names. `seeds` has an array like each result of reals, by which that is weighted. With none, the
/// gradient is that of the sum of all results.
inline executor gradient(executor on, std::vector<std::string> by, std::vector<array> seeds = {}) {
  if (by.empty()) detail::refuse("gradient needs the name of at least one array");
  on.gradient_by = std::move(by);
  on.seeds = std::move(seeds);
  return on;
}

/// Whether the library was built with CUDA, and this machine has a GPU.
bool has_gpu();

/// Waits for the current GPU, and gives back the idle memory that formulas keep there for scratch.
void release_scratch();

/// The extents of i and j, where no array gives them.
using extents = std::array<std::optional<index_t>, 2>;

/// An array whose first axes are batches, which the formula leaves out and the result gains.
struct batched {
  std::string name;
  int axes;
  batched(const char* array, int count = 1) : name(array), axes(count) {}
  batched(std::string array, int count = 1) : name(std::move(array)), axes(count) {}
};
/// Their axes broadcast as NumPy's do.
struct batched_names : std::vector<batched> {
  using vector::vector;
  batched_names(const std::vector<std::string>& names) : vector(names.begin(), names.end()) {}
};

/// One formula, or several that share a pass. Each has its own outputs, in their order.
struct formula_list : std::vector<std::string> {
  formula_list(std::initializer_list<std::string> several) : vector(several) {}
  formula_list(vector several) : vector(std::move(several)) {}
  template <std::convertible_to<std::string_view> Text>
  formula_list(const Text& one) : vector{std::string(std::string_view(one))} {}
};

// In each call's options, `dtype` is the type of the terms. By default an output of reals gives it,
// or else the formula. An empty formula is none. A `method` of "direct" visits every item.
// `tol` lets sums err by that share of their norm, where that makes them faster.
// `let` holds definitions such as "r = dist(p[i], p[j])", apart by ; or new lines.

/// The name of a fold, or a list of them.
struct fold_list : std::vector<std::string> {
  using vector::vector;
  fold_list(const char* name) : vector{name} {}
  fold_list(const std::string& name) : vector{name} {}
  fold_list(vector names) : vector(std::move(names)) {}
};

/// The lowest edge of a histogram and the highest. Large integers are not rounded.
struct range_ends : std::vector<long double> {
  range_ends(const std::vector<double>& ends) : vector(ends.begin(), ends.end()) {}
  template <detail::number... End>
  range_ends(End... ends) : vector{static_cast<long double>(ends)...} {}
};

struct reduce_options {
  fold_list fold = "sum";  ///< each needs an output
  std::string where = {};
  std::optional<int> keep = {};
  std::optional<array> offsets = {};
  std::optional<type> dtype = {};
  extents shape = {};
  batched_names batch = {};
  /// The offsets of i and those of j. Segment s of i meets only segment s of j. With a
  /// third array, a matrix of bools, it meets each segment t for which `mask[s, t]` is true.
  std::vector<array> segments = {};
  /// A formula. The result is then the mean with the weights exp(softmax).
  std::string softmax = {};
  std::string method = {};
  /// A formula, for mean, var, std, logsumexp and softmax.
  std::string weight = {};
  std::string let = {};
  std::optional<double> tol = {};
  /// Offsets and j, as `formula::pairs` gives them. Only those pairs are visited.
  std::vector<array> pairs = {};
};
/// Folds over j.
plan reduce(const executor& on, const formula_list& formulas, const data& names, const output& to,
            const reduce_options& options = {});

struct scan_options {
  std::string fold = "sum";
  std::string decay = {};
  bool reverse = false;
  bool exclusive = false;
  std::optional<array> offsets = {};
  std::optional<type> dtype = {};
  extents shape = {};
  batched_names batch = {};
  std::string method = {};
  std::string let = {};
  std::optional<double> tol = {};
};
/// Keeps a running fold along j.
plan scan(const executor& on, std::string_view formula, const data& names, const output& to,
          const scan_options& options = {});

struct tabulate_options {
  std::optional<type> dtype = {};
  extents shape = {};
  batched_names batch = {};
  std::string method = {};
  std::string let = {};
};
/// Gives a result for every i and j.
plan tabulate(const executor& on, const formula_list& formulas, const data& names, const output& to,
              const tabulate_options& options = {});

struct pairs_options {
  extents shape = {};
  std::vector<array> segments = {};  ///< as for `reduce`
  std::string method = {};
  std::string let = {};
};
/// Lists the pairs that pass the condition. `to` is a function, which makes two dense arrays of
/// int64: first the offsets, and then j. Row i has `j[offsets[i]]` up to `j[offsets[i + 1] - 1]`,
/// which rise. On a GPU, the call waits for the count of pairs.
plan pairs(const executor& on, std::string_view condition, const data& names, const output& to,
           const pairs_options& options = {});

/// One count, or one for each of up to three axes.
struct axis_counts : std::vector<index_t> {
  axis_counts(std::vector<index_t> counts) : vector(std::move(counts)) {}
  axis_counts(std::optional<index_t> count) : vector(count ? 1 : 0, count.value_or(0)) {}
  template <detail::integer... Count>
  axis_counts(Count... counts) : vector{static_cast<index_t>(counts)...} {}
};

struct scatter_options {
  std::string start = {};
  axis_counts width = {};
  axis_counts bins = {};  ///< by default, the output's length
  std::string where = {};
  bool accumulate = false;
  std::optional<type> dtype = {};
  extents shape = {};
  batched_names batch = {};
  std::string method = {};
  std::string let = {};
  std::optional<double> tol = {};
  std::vector<array> pairs = {};  ///< as for `reduce`
  bool periodic = false;  ///< whether windows wrap around the output. The formula's k does not.
};
/// For every i and j, adds the formula to each bin k with `start <= k < start + width`. With
/// several axes, k and `start` are vectors.
plan scatter(const executor& on, const formula_list& formulas, const data& names, const output& to,
             const scatter_options& options);

/// A count of bins and any range, or else edges.
struct histogram_axis {
  std::optional<index_t> bins = {};
  range_ends range = {};
  std::optional<array> edges = {};
};

struct histogram_options {
  std::optional<index_t> bins = {};  ///< by default, what the edges or the output have
  range_ends range = {};             ///< by default, from the least finite value to the greatest
  std::optional<array> edges = {};   ///< in place of a range
  std::string weight = {};
  std::string where = {};
  bool accumulate = false;
  std::optional<type> dtype = {};
  extents shape = {};
  batched_names batch = {};
  std::string method = {};
  std::string let = {};
  /// For two or three formulas, in place of `bins`, `range` and `edges`.
  std::vector<histogram_axis> axes = {};
  std::optional<double> tol = {};
  std::vector<array> pairs = {};  ///< as for `reduce`
};
/// Counts the formula's values, or sums their weights, by bin. Each formula is an axis.
plan histogram(const executor& on, const formula_list& formulas, const data& names,
               const output& to, const histogram_options& options);

struct fourier_options {
  /// An array of the shape (n) or (n, axes), a `tf::even`, or a `tf::even_grid`. By default the
  /// times are 0 to n - 1, and frequency k is k / n.
  using axis = std::optional<
      std::variant<array, detail::even_axis, detail::even_points<2>, detail::even_points<3>>>;
  axis times = {};
  axis frequencies = {};
  std::string method = {};
  std::optional<double> tol = {};
};
/// Gives each frequency f the sum over j of `values[j] * exp(-2 pi i f * times[j])`. Further
/// leading axes of the values are a batch of signals, and arrays of points may have them too.
plan fourier(const executor& on, const array& values, const output& to,
             const fourier_options& options = {});

}  // namespace tilefold::formula
#pragma GCC visibility pop
