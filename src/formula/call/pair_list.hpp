// A call with `pairs`. Its formulas are typed as for all pairs. Then it becomes a call whose j runs
// through the places in the list, and looks up the formulas' j there.
#pragma once

#include "program.hpp"

namespace tilefold::detail::engine {

/// The extent of a listed j that no array gives.
inline constexpr index_t any_listed_j = index_t{1} << 40;

/// The call's listed j, if it has any.
std::optional<named_array> list_in(const call& given);

/// `typed.job` has the list's offsets. A reduction keeps them as its ragged rows. Bins take none,
/// so each of their items searches for its row.
void lower_list(typed_formulas& typed);

/// The call that turns the `places` in the list, which a fold has found, into the j of `out`.
typed_call indices_at(const named_array& places, const named_array& list, const typed_call& fold,
                      const result& out);

}  // namespace tilefold::detail::engine
