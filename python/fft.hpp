// Gives the engine the FFTs of tilefold/_fft.py, for the CPU.
#pragma once

#include "arrays.hpp"
#include "call/caller.hpp"

namespace tilefold::python {

/// `with_gil(f)` must call `f()` with the GIL.
template <class WithGil>
void lend_ffts(detail::engine::caller& to, WithGil with_gil) {
  static constexpr auto call = [](const char* name, auto... arguments) {
    nb::module_::import_("tilefold._fft").attr(name)(arguments...);
  };
  to.transform = [with_gil](const formula::array& signal, const formula::array& spectrum) {
    with_gil([&] { call("transform", as_numpy(signal), as_numpy(spectrum)); });
  };
  to.transform_lines = [with_gil](const formula::array& lines, int threads) {
    with_gil([&] { call("transform_lines", as_numpy(lines), threads); });
  };
}

}  // namespace tilefold::python
