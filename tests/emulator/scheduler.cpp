// Compiled without instrumentation, even for ThreadSanitizer. Fibers switch without synchronising
// and release and acquire only at barriers, so the sanitizer sees the order that a GPU promises
// inside a block, not the one that this loop happens to take.
#include "scheduler.hpp"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdint>
#include <mutex>

#ifdef EMULATOR_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace emulator {
namespace {

#ifdef EMULATOR_TSAN
void* new_identity() { return __tsan_create_fiber(0); }
void* current_identity() { return __tsan_get_current_fiber(); }
void become(void* identity) { __tsan_switch_to_fiber(identity, __tsan_switch_to_fiber_no_sync); }
void release(void* address) { __tsan_release(address); }
void acquire(void* address) { __tsan_acquire(address); }
#else
void* new_identity() { return nullptr; }
void* current_identity() { return nullptr; }
void become(void*) {}
void release(void*) {}
void acquire(void*) {}
#endif

constexpr unsigned warp_lanes = 32;
constexpr unsigned most_threads = 1024;
constexpr std::size_t stack_bytes = 1 << 20;

struct barrier {
  unsigned arrived = 0;
  std::uint64_t generation = 0;
  // A fast thread reaches the next barrier before a slow one leaves this one, so they alternate.
  std::array<std::array<unsigned, warp_lanes>, 2> words{};
};

struct gpu_thread {
  boost::context::fiber fiber;
  boost::context::fiber scheduler;
  void* identity = nullptr;
  const barrier* waits_at = nullptr;
  std::uint64_t waits_in = 0;
  bool ended = true;
};

/// Unwinds a thread that can never go on.
struct abandoned {};

class machine {
 public:
  bool run_grid(extent blocks, unsigned threads, void* shared,
                const std::function<void()>& kernel) {
    const std::scoped_lock lock(mutex_);  // shared memory is static: one block at a time
    kernel_ = &kernel;
    dynamic_shared = shared;
    host_ = current_identity();
    gridDim = blocks;
    blockDim.x = threads;
    stuck_ = false;
    const unsigned count = blocks.x * blocks.y * blocks.z;
    for (unsigned done = 0; done < count && !stuck_; ++done) {
      const unsigned next = blocks_run_backwards ? count - 1 - done : done;
      blockIdx = {next % blocks.x, next / blocks.x % blocks.y, next / blocks.x / blocks.y};
      run_block(threads);
    }
    return !stuck_;
  }

  void order_block() { order(block_, blockDim.x); }
  void order_warp() { order(warps_[threadIdx.x / warp_lanes], warp_lanes); }

  void wait_as_poller() { sleep(polled_); }
  void wake_pollers() { ++polled_.generation; }

  const std::array<unsigned, warp_lanes>& exchange(unsigned word) {
    barrier& warp = shuffles_[threadIdx.x / warp_lanes];
    auto& words = warp.words[warp.generation % 2];
    words[threadIdx.x % warp_lanes] = word;
    wait(warp, warp_lanes);
    return words;
  }

 private:
  void run_block(unsigned count) {
    block_.arrived = 0;
    for (barrier& warp : warps_) warp.arrived = 0;
    for (barrier& warp : shuffles_) warp.arrived = 0;
    for (unsigned t = 0; t < count; ++t) prepare(threads_[t]);
    release(&started_);
    for (unsigned running = count; running > 0;) {
      bool moved = false;
      for (unsigned t = 0; t < count; ++t) {
        gpu_thread& thread = threads_[t];
        const bool waits =
            thread.waits_at != nullptr && thread.waits_at->generation == thread.waits_in;
        if (thread.ended || (waits && !stuck_)) continue;
        threadIdx.x = t;
        become(thread.identity);
        thread.fiber = std::move(thread.fiber).resume();
        moved = true;
        if (thread.ended) --running;
      }
      stuck_ = stuck_ || !moved;
    }
    acquire(&ended_);
  }

  void prepare(gpu_thread& thread) {
    thread.ended = false;
    thread.waits_at = nullptr;
    if (thread.fiber) return;
    thread.identity = new_identity();
    thread.fiber = {std::allocator_arg, boost::context::protected_fixedsize_stack(stack_bytes),
                    [this, &thread](boost::context::fiber&& scheduler) -> boost::context::fiber {
                      thread.scheduler = std::move(scheduler);
                      for (;;) run_thread(thread);
                    }};
  }

  void run_thread(gpu_thread& thread) {
    acquire(&started_);
    try {
      (*kernel_)();
    } catch (const abandoned&) {  // NOLINT(bugprone-empty-catch): run_grid reports the deadlock
    }
    release(&ended_);
    thread.ended = true;
    yield(thread);
  }

  void yield(gpu_thread& thread) {
    become(host_);
    thread.scheduler = std::move(thread.scheduler).resume();
  }

  void wait(barrier& at, unsigned count) {
    if (++at.arrived != count) {
      sleep(at);
      return;
    }
    at.arrived = 0;
    ++at.generation;
  }

  void sleep(const barrier& at) {
    gpu_thread& thread = threads_[threadIdx.x];
    thread.waits_at = &at;
    thread.waits_in = at.generation;
    yield(thread);
    if (stuck_) throw abandoned{};
  }

  void order(barrier& at, unsigned count) {
    void* address = &at.words[at.generation % 2];
    release(address);
    wait(at, count);
    acquire(address);
  }

  std::mutex mutex_;
  std::array<gpu_thread, most_threads> threads_;
  barrier block_, polled_;
  std::array<barrier, most_threads / warp_lanes> warps_, shuffles_;
  const std::function<void()>* kernel_ = nullptr;
  void* host_ = nullptr;
  char started_ = 0, ended_ = 0;
  bool stuck_ = false;
};

machine& the_machine() {
  static auto* const only = new machine;  // never destroyed: its fibers never end
  return *only;
}

}  // namespace

void block_barrier() { the_machine().order_block(); }
void wait_as_poller() { the_machine().wait_as_poller(); }
void wake_pollers() { the_machine().wake_pollers(); }
void wait_for_ever() {
  for (;;) wait_as_poller();
}
void warp_barrier() { the_machine().order_warp(); }
std::array<unsigned, 32> exchange(unsigned word) { return the_machine().exchange(word); }

bool run_grid(extent blocks, unsigned threads, void* shared, const std::function<void()>& kernel) {
  return the_machine().run_grid(blocks, threads, shared, kernel);
}

}  // namespace emulator
