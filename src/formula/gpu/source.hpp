// Generates the two Codes of device/parts.hpp for a planned call.
#pragma once

#include <tilefold/core/sizes.hpp>

#include "../plan/plan.hpp"

namespace tilefold::detail::engine {

/// A source's arguments, and which of them change from call to call.
struct argument_list {
  std::vector<index_t> words;
  std::vector<std::pair<std::size_t, int>> pointers;  // to the graph's arrays
  std::vector<std::pair<std::size_t, id>>
      values;  // a word for each component, which the host computes
  std::optional<std::vector<index_t>> numbers;  // that those were computed from

  void update(const graph& nodes);
};

class kernel_set;

struct generated {
  /// `result_code`: the type of a term, the fold and its stores. Kernels that only merge states or
  /// collect bins need no more, and so serve many formulas.
  std::string of_results;
  /// `formula_code`.
  std::string of_formula;
  /// Where `column_bytes` is not 0, the first is to point to that much for each j.
  argument_list arguments;
  index_t column_bytes = 0;

  /// Whether row 0, read past its end, gives the later rows.
  bool flat = false;
  job_sizes sizes;
  int cell_bytes = 0;  // of a source in a tree
  bool has_run = false;

  /// The kernels of both texts, and of `of_results` alone, for the GPU that ran it last.
  struct {
    int architecture = 0;
    kernel_set *of_formula = nullptr, *of_results = nullptr;
  } kernels;
};

generated generate_source(const typed_call& job, const execution_plan& chosen);
/// Only `of_results`, and the sizes that it settles.
generated generate_results(const typed_call& job);

}  // namespace tilefold::detail::engine
