// Matches a call's results with the arrays that take them.
#pragma once

#include "call.hpp"

namespace tilefold::detail::engine {

struct array_form {
  type dtype = type::int64;
  std::vector<index_t> shape = {};
};

/// What a call gives. Its shape has the batches if `has_batch`, then i or the bins if `has_rows`,
/// then j if `has_columns`, then the axis of one result's scalars, if there is one.
struct output_form {
  type dtype = type::int64;
  std::vector<index_t> shape = {};
  bool has_rows = false, has_columns = false, has_batch = false;
  /// As the caller sees it, where each of those may be several axes, and the last complex numbers.
  std::optional<array_form> shown = {};
  /// Of the first shown axes, for a compiler whose shapes are symbols.
  std::vector<extent_origin> origins = {};
  int batch_axes = 0;

  array_form as_shown() const { return shown.value_or(array_form{dtype, shape}); }
  /// To a rank's share of its first axes.
  void resize(const std::vector<index_t>& share);
};

/// The arrays that `to` has or makes. `dry` lets it be empty.
std::vector<named_array> outputs_from(const formula::output& to, std::span<const output_form> forms,
                                      bool dry);

/// Throws unless an output that is not empty has room for a result of so many neighbouring
/// `scalars` at each place along its first axes.
void check_layout(const named_array& to, std::size_t outer_axes, index_t scalars);

/// Checks the shown type and shape, for which a dense array may be flatter, and views it in the
/// form.
named_array in_form(named_array given, const output_form& form);

}  // namespace tilefold::detail::engine
