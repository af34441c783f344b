// A call as plain data: its formulas, options and arrays, not yet checked. Every interface makes
// one.
#pragma once

#include "../language/type_checker.hpp"

namespace tilefold::detail::engine {

enum class call_kind : unsigned char { reduce, scan, tabulate, pairs, scatter, histogram, fourier };
inline constexpr std::string_view call_names[] = {"reduce",  "scan",      "tabulate", "pairs",
                                                  "scatter", "histogram", "fourier"};

/// The edges of one that has them travel with the data.
struct bin_axis {
  std::optional<index_t> bins = {};
  std::vector<long double> range = {};
};

/// The types of options. An empty one is not given.
struct option_forms {
  using formula = std::string;
  using word = std::string;
  using names = std::vector<std::string>;
  using integer = std::optional<index_t>;
  using counts = std::vector<index_t>;  // one for each axis
  using real = std::optional<double>;
  using flag = bool;
  using dtype = std::optional<type>;
  using extents = tilefold::formula::extents;
  using ends = std::vector<long double>;
  using batches = std::vector<tilefold::formula::batched>;
  using bin_axes = std::vector<bin_axis>;
  using axis = std::vector<even_axis>;  // points in an array travel with the data
};

/// A derivative of a call, or of another derivative. It takes the same arrays, then the results if
/// it `has_results`, and then a seed for each of the `outputs` or a tangent for each of the
/// `inputs`. In reverse mode it gives a gradient for each of the `inputs`, and in forward mode a
/// tangent for each of the `outputs`.
struct derivative {
  bool is_forward = false;
  bool has_results = false;
  std::vector<int> inputs = {}, outputs = {};
  bool has_seeds = true;  // if not, they are all ones
};

struct call_options {
  call_kind operation = call_kind::reduce;
  std::vector<std::string> formulas = {};
  std::vector<std::string> labels = {};  // of the formulas, if they have any
#define OPTION(name, form, ...) option_forms::form name = {};
#define ARRAYS(...)
#include "options.def"
  std::vector<derivative> derivatives = {};
  /// In place of a histogram: for each axis, the `min` and the `max` of each row's finite values.
  bool finds_range = false;

  /// As messages name it.
  text formula(std::size_t k) const {
    if (operation == call_kind::pairs) return {"condition", formulas[k]};
    return {k < labels.size()      ? "formula " + engine::quoted(labels[k])
            : formulas.size() == 1 ? "formula"
                                   : "formula " + std::to_string(k + 1),
            formulas[k]};
  }
};

/// What `method` asks for: the fastest algorithm, a visit to every item, or another algorithm if
/// the call allows it, whatever the sizes and the data.
enum class method_kind : unsigned char { fastest, direct, tree, products, nufft };

inline method_kind method_of(const call_options& options) {
  if (options.method.empty()) return method_kind::fastest;
  if (options.method == "direct") return method_kind::direct;
  if (options.method == "tree") return method_kind::tree;
  if (options.method == "products") return method_kind::products;
  if (options.method == "nufft") return method_kind::nufft;
  refuse("method must be 'direct', 'tree', 'products' or 'nufft', or be left out, but is ",
         engine::quoted(options.method));
}

/// 0 where `tol` is left out.
inline double tolerance_of(const call_options& options) {
  if (options.tol && (*options.tol < 0 || !(*options.tol < 1)))
    refuse("tol must be at least 0 and below 1, but is ", *options.tol);
  return options.tol.value_or(0);
}

/// The names in all of its formulas.
formula_names names_in(const call_options& options);

struct call {
  const call_options& options;
  /// First the data. Then the options' arrays under those names, and last what derivatives take.
  std::vector<argument> arrays = {};
  std::size_t data_count = 0, derivative_count = 0;
  std::vector<named_number> numbers = {};
  std::vector<std::string> ignored = {};  // see `call_data`

  std::span<const argument> data() const { return std::span(arrays).first(data_count); }
  std::optional<named_array> option(std::string_view name) const {
    for (std::size_t k = data_count; k < arrays.size(); ++k) {
      if (arrays[k].name == name)
        return named_array(arrays[k].name, arrays[k].items, static_cast<int>(k));
    }
    return {};
  }
  void add_data(std::string name, formula::datum given) {
    if (auto* const items = std::get_if<array>(&given.value)) {
      arrays.push_back({std::move(name), std::move(*items)});
      ++data_count;
    } else if (const auto* const real = std::get_if<double>(&given.value)) {
      numbers.push_back({std::move(name), kind::float64, bits_of(*real)});
    } else if (const auto* const both = std::get_if<std::complex<double>>(&given.value)) {
      add_data(name, both->real());
      add_data(std::move(name), both->imag());
    } else {
      numbers.push_back({std::move(name), kind::int64, std::get<index_t>(given.value)});
    }
  }
};

}  // namespace tilefold::detail::engine
