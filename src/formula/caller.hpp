// What the Python package asks of the engine beyond formula.hpp. It is no part of the C++
// interface.
#pragma once

#include <filesystem>
#include <tilefold/formula.hpp>

#pragma GCC visibility push(default)
namespace tilefold::detail::engine {

/// A call's formulas as they were typed, from which its gradients are made.
struct outline {
  struct step {
    /// A function of the table, or "index", "constant", "number", "read", "vec" or "component".
    std::string_view does;
    formula::type dtype;
    int width;  // 0 for a scalar
    std::vector<int> operands;
    std::variant<index_t, double, std::string> detail;  // a constant's value, or a name
    std::string_view derivatives;
  };
  std::vector<step> steps;
  /// The term, where, the decay, the start or the binned value, and softmax; -1 for none.
  std::array<int, 5> roots;
  formula::extents extents;  // of the indices that the call has
  std::vector<std::pair<formula::type, std::vector<index_t>>> outputs;
};

struct caller {
  /// If not null, the call fills this in and does nothing more. It reads no array.
  outline* outlines = nullptr;
  /// A long call that blocks calls this on its own thread, several times a second, with the share
  /// of its work that is done. What it throws ends the call. An output that the call adds to is
  /// then as it was, or complete.
  std::function<void(double done)> watch;
  /// Stands in for FFTW. Where the signal is real, the spectrum ends at its middle.
  std::function<void(const formula::array& signal, const formula::array& spectrum)> transform;
  /// Whether a call on the GPU blocks until its kernels have ended. If not, every array must be
  /// on the GPU.
  bool waits = false;
  /// Tests lower this, which shortens the calls that count as long, and their slices.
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
