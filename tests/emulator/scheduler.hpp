// Runs a grid on the host: one block after another, with a fiber for each thread.
#pragma once

#include <array>
#include <functional>

namespace emulator {

struct extent {
  unsigned x = 1, y = 1, z = 1;
};

/// What `run_grid` was given as `shared`.
inline void* dynamic_shared = nullptr;

/// Whether a grid's last block runs first, as CUDA allows.
inline bool blocks_run_backwards = false;

/// Waits for the block, and orders memory across it.
void block_barrier();
/// A thread that polls memory waits until some other has written what pollers may want. Neither
/// orders memory.
void wait_as_poller();
void wake_pollers();
/// Makes the grid end in a deadlock.
void wait_for_ever();
/// Waits for the warp, and orders memory across it.
void warp_barrier();
/// Waits for the warp, and returns every lane's word. Like a shuffle, it orders no memory.
std::array<unsigned, 32> exchange(unsigned word);

/// False on a deadlock: a thread waits for one that has ended or waits for something else.
bool run_grid(extent blocks, unsigned threads, void* shared, const std::function<void()>& kernel);

}  // namespace emulator

/// Where the running fiber is. The scheduler sets them at each switch.
inline emulator::extent threadIdx, blockIdx, blockDim, gridDim;
