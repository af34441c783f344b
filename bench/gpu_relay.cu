// S3: in each of 256 rounds, every warp takes a step and hands a value to the next warp.
#include "gpu_harness.hpp"

namespace {

constexpr int threads = 512;
constexpr int rounds = 256;

/// How long each warp's step is in each round, in units of 16 multiply-adds.
struct schedule {
  const char* name;
  int shortest;
  /// Step (round + shift * warp) mod 8 is 17 times as long; with -1, one in 8 at random; with 0,
  /// none.
  int shift;
  int blocks_each = 1;  // multiprocessor

  unsigned long_rounds(int warp, int first) const {
    unsigned bits = 0;
    for (int k = 0; k < 32 && shift != 0; ++k) {
      const bool is_long =
          shift < 0 ? uniform{3}(warp * rounds + first + k) < 0.125F : (k + shift * warp) % 8 == 0;
      bits |= static_cast<unsigned>(is_long) << k;
    }
    return bits;
  }
};

__host__ __device__ float step(float value, int units) {
  TILEFOLD_ROLLED
  for (int unit = 0; unit < units; ++unit) {
    for (int k = 0; k < 16; ++k) value = fmaf(value, 0.9999F, 0.001F);
  }
  return value;
}

/// The usual hand-over.
class block_barriers {
 public:
  using storage = float[32];
  __device__ explicit block_barriers(storage& slots) : slots_(slots) {}
  __device__ float operator()(float value, float first) const {
    if (threadIdx.x % 32 == 31) slots_[threadIdx.x / 32] = value;
    __syncthreads();
    const float got = threadIdx.x >= 32 ? slots_[threadIdx.x / 32 - 1] : first;
    __syncthreads();
    return got;
  }

 private:
  float* slots_;
};

/// The ceiling: the same steps, where no warp hears from another.
struct no_hand_over {
  using storage = char;
  __device__ explicit no_hand_over(storage&) {}
  __device__ float operator()(float, float first) const { return first; }
};

template <class Relay>
__global__ void __launch_bounds__(threads)
    hand_over(const unsigned* long_rounds, int shortest, float* y) {
  __shared__ typename Relay::storage storage;
  Relay relay(storage);
  shortest = __shfl_sync(~0U, shortest, 0);  // or some versions would fetch it anew in each round
  auto value = static_cast<float>(threadIdx.x);
  for (int word = 0; word < rounds / 32; ++word) {
    const unsigned is_long = long_rounds[threadIdx.x / 32 * (rounds / 32) + word];
    for (int k = 0; k < 32; ++k) {
      value = step(value, (is_long >> k & 1U) != 0 ? 17 * shortest : shortest);
      value += 0.01F * relay(value, 1.0F);
    }
  }
  y[tf::block::thread_in_grid()] = value;
}

void bench(const report& table, const schedule& steps) {
  std::vector<unsigned> long_rounds;
  for (int warp = 0; warp < threads / 32; ++warp) {
    for (int first = 0; first < rounds; first += 32)
      long_rounds.push_back(steps.long_rounds(warp, first));
  }
  int blocks = 0;
  cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0);
  blocks *= steps.blocks_each;
  std::vector<float> expected(index_t{blocks} * threads), passed(rounds, 1), sent(rounds);
  for (int t = 0; t < threads; ++t) {
    auto value = static_cast<float>(t);
    for (int round = 0; round < rounds; ++round) {
      const bool is_long = (long_rounds[(t / 32 * rounds + round) / 32] >> round % 32 & 1U) != 0;
      sent[round] = step(value, (is_long ? 17 : 1) * steps.shortest);
      value = fmaf(0.01F, passed[round], sent[round]);
    }
    if (t % 32 == 31) passed = sent;
    for (index_t block = 0; block < blocks; ++block) expected[block * threads + t] = value;
  }

  on_gpu<unsigned> stored = long_rounds;
  on_gpu<float> y(expected.size());
  const auto with = [&](auto* kernel) {
    return [&, kernel](int) { kernel<<<blocks, threads>>>(raw(stored), steps.shortest, raw(y)); };
  };
  const auto check = [&] { return tf::compare(y, expected); };
  table.add({.id = "S3",
             .workload = steps.name,
             .ours = report::time_checked(y, with(hand_over<tf::block::relay<float>>), check),
             .ceiling = time_us(with(hand_over<no_hand_over>)),
             .usual = table.time_other(y, with(hand_over<block_barriers>), check)});
}

}  // namespace

void bench_relay(const report& table) {
  if (!table.wants("S3")) return;
  for (const schedule& steps : {schedule{"long steps at random", 1, -1},
                                {"long steps move down", 1, 1},
                                {"long steps move up", 1, 7},
                                {"long steps skip about", 1, 3},
                                {"even steps of 1", 1, 0},
                                {"even steps of 3", 3, 0},
                                {"even steps of 17", 17, 0},
                                {"at random, 4 blocks", 1, -1, 4},
                                {"even of 1, 4 blocks", 1, 0, 4}}) {
    bench(table, steps);
  }
}
