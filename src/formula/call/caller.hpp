// What the Python package asks of the engine beyond formula.hpp. It is no part of the C++
// interface.
#pragma once

#include <filesystem>

#include "outputs.hpp"

#pragma GCC visibility push(default)
namespace tilefold::detail::engine {

/// The operation, and then for the formulas and for each option a name, a count, and so many words.
call_options options_from(std::span<const std::string> all);

struct needed_names {
  std::vector<std::string> data;  // the entries that a call may use
  std::string indices = {};       // "i", "j", "ij" or none, as its formulas have them
};
needed_names names_needed_by(const call_options& options);

/// What a framework must know of a call that it records.
struct description {
  struct input {
    bool is_used = false;
    int batch_axes = 0, fixed_axes = 0;  // its first and its last, whose lengths are in the formula
    std::string why_constant = {};       // if it can have no gradient
  };
  std::vector<input> inputs;
  std::vector<output_form> outputs;
  /// Whether its derivatives are quicker if they have its results.
  bool reuses_results = false;
  index_t columns = 0;  // the extent of j
};
/// Throws what the call would for its formulas and shapes. It reads no array.
description describe(const call& given);

plan run(const formula::executor& on, const call& given, const formula::output& to);

struct caller {
  /// A long call that blocks calls this on its own thread, several times a second, with the share
  /// of its work that is done. What it throws ends the call. An output that the call adds to is
  /// then as it was, or complete.
  std::function<void(double done)> watch;
  /// Stands in for the build's own FFT. Where the signal is real, the spectrum ends at its middle.
  std::function<void(const formula::array& signal, const formula::array& spectrum)> transform;
  /// Goes with it. Transforms an array of three axes along the middle one, in place.
  std::function<void(const formula::array& lines, int threads)> transform_lines;
  /// If set, it is told the range that each axis of a histogram takes from its values.
  std::function<void(long double low, long double high)> show_range;
  /// Whether a call on the GPU blocks until its kernels have ended. If not, every array must be
  /// on the GPU.
  bool waits = false;
  /// Whether the outputs are new, so that the gaps between a scan's ragged rows must be cleared.
  bool has_new_outputs = false;
  /// Whether a derivative follows a run of its call, which has then shown any fault.
  bool has_run_call = false;
  /// If set, it makes the temporary arrays of a derivative on the GPU, and keeps them alive.
  formula::output::maker make_temporary;
  /// Tests lower this, which shortens the calls that count as long, and their pieces.
  double patience = 1;
};

/// Calls `run()` with this GPU as the current one.
void with_gpu(int device, const std::function<void()>& run);

struct gpu_facts {
  std::string name;
  int architecture;
  std::size_t bytes;
};
/// Throws `gpu_error` where there is none.
std::vector<gpu_facts> list_gpus();

/// The most scratch that calls have held on the current GPU since the last question, in bytes.
std::size_t scratch_peak();

/// The major version of the toolkit that built this, or 0.
int cuda_version();
// These load the library, or throw `gpu_error`.
std::string nvrtc_version();
void load_cufft();

/// Empty for none.
std::filesystem::path cache_folder();

}  // namespace tilefold::detail::engine
#pragma GCC visibility pop
