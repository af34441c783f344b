// What Python's two ways into the engine share: the module's own, and XLA's.
#pragma once

#include "call/caller.hpp"

namespace tilefold::python {

namespace engine = detail::engine;

/// What `tilefold._job.Call` states.
struct stated_call {
  engine::call_options options;
  std::vector<std::string> option_arrays;  // their names

  /// Adds the next array after the data: an option's, or else one that a derivative takes.
  void add_extra(engine::call& made, formula::array items) const {
    const std::size_t place = made.arrays.size() - made.data_count;
    const bool is_option = place < option_arrays.size();
    made.arrays.push_back(
        {is_option ? option_arrays[place] : "a seed or a tangent", std::move(items)});
    made.derivative_count += is_option ? 0 : 1;
  }
};

/// Python's users know the output as `out`, and need not be told whose error it is.
inline std::string message_of(const std::exception& error) {
  std::string message = error.what();
  if (constexpr std::string_view own = "tilefold: "; message.starts_with(own))
    message.erase(0, own.size());
  if (message.starts_with("output")) {
    for (std::size_t at = 0; at != std::string::npos; at = message.find("output ", at))
      message.erase(at + 3, 3);
  }
  return message;
}

/// XLA's handlers of a call, for JAX.
void* xla_handler(bool on_gpu);
/// Waits for their calls of Python, and has any later one fail. It must come before Python ends.
void end_xla_callbacks();

}  // namespace tilefold::python
