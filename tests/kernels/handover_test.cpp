// The pieces that pass values between threads: once, once_each, relay and scan.
#include "../scans.hpp"

namespace {

using Handover = executor_test;

template <class... Parameters>
void start(int blocks, int threads, void (*kernel)(Parameters...),
           const std::type_identity_t<Parameters>&... arguments) {
  tf::detail::start_kernel(kernel, {blocks, threads, nullptr}, arguments...);
  finish();
}

/// Has no default constructor, and is no whole number of words.
struct label {
  TILEFOLD_HOST_DEVICE explicit label(int number)
      : letters{static_cast<char>(number), static_cast<char>(number + 1), 0} {}
  char letters[3];
};

__global__ void share_labels(int* computed, int* sums) {
  int sum = 0;
  for (int round = 0; round < 5; ++round) {
    const label shared = tf::block::once([&] {
      atomicAdd(computed, 1);
      return label(round + static_cast<int>(blockIdx.x));
    });
    sum += shared.letters[1];
  }
  sums[tf::block::thread_in_grid()] = sum;
}

TEST_F(Handover, OnceComputesOnceForTheWholeBlock) {
  array<int> computed(1, 0), sums(192);
  start(2, 96, share_labels, computed.data(), sums.data());
  EXPECT_EQ(computed[0], 10);
  EXPECT_THAT(std::span(sums).first(96), testing::Each(15));
  EXPECT_THAT(std::span(sums).last(96), testing::Each(20));
}

/// Warps have ranges of different lengths, so a block barrier would hang.
__global__ void hash_ranges(int* strays, unsigned* hashes) {
  const index_t end = 5 + threadIdx.x / 32 * 33;
  unsigned hash = 0;
  tf::block::once_each(
      5, end,
      [&](index_t i) {
        if (i < 5 || i >= end) atomicAdd(strays, 1);
        return label(static_cast<int>(i));
      },
      [&](index_t i, label value) { hash = 31 * hash + unsigned(i) * value.letters[1]; });
  hashes[threadIdx.x] = hash;
}

TEST_F(Handover, OnceEachShowsEveryLaneEveryValueInOrder) {
  array<int> strays(1, 0);
  array<unsigned> hashes(96);
  start(1, 96, hash_ranges, strays.data(), hashes.data());
  for (unsigned t = 0; t < 96; ++t) {
    unsigned expected = 0;
    for (unsigned i = 5; i < 5 + t / 32 * 33; ++i) expected = 31 * expected + i * (i + 1);
    ASSERT_EQ(hashes[t], expected) << t;
  }
  EXPECT_EQ(strays[0], 0);
}

constexpr int rounds = emulated ? 28 : 60;

TILEFOLD_HOST_DEVICE unsigned next(unsigned own, unsigned got) { return 31 * own + got; }

/// Each round's value depends on the last. Warps take turns to dawdle, for long enough that their
/// neighbours run as far ahead as they may.
template <int Words>
__global__ void pass_along(unsigned rounds_a_relay, unsigned* out) {
  using message = tf::vec<unsigned, Words>;
  __shared__ typename tf::block::relay<message>::storage storage;
  unsigned own = threadIdx.x;
  for (unsigned round = 0; round < rounds;) {
    tf::block::relay<message> relay(storage);
    for (unsigned made = 0; made < rounds_a_relay && round < rounds; ++made, ++round) {
      for (int k = 0; k < 30 && (round + threadIdx.x / 32 * 3) % 13 == 0; ++k) {
        if (!emulated) __nanosleep(50);
        __syncwarp();
      }
      message sent;
      for (int w = 0; w < Words; ++w) sent[w] = own + w;
      const message got = relay(sent, tf::detail::filled<message>(round));
      own = next(own, tf::sum_of(got));
      if (round == 3) __syncthreads();
    }
  }
  out[tf::block::thread_in_grid()] = own;
}

template <int Words>
void check_relay(int threads, unsigned rounds_a_relay = rounds) {
  std::vector<unsigned> expected(threads);
  std::iota(expected.begin(), expected.end(), 0);
  for (unsigned round = 0; round < rounds; ++round) {
    for (int t = threads - 1; t >= 0; --t) {
      const unsigned got =
          t < 32 ? Words * round : Words * expected[t / 32 * 32 - 1] + Words * (Words - 1) / 2;
      expected[t] = next(expected[t], got);
    }
  }
  const int blocks = emulated ? 2 : 150;
  array<unsigned> out(index_t{blocks} * threads);
  start(blocks, threads, pass_along<Words>, rounds_a_relay, out.data());
  for (index_t t = 0; t < std::ssize(out); ++t)
    ASSERT_EQ(out[t], expected[t % threads]) << "thread " << t << " in blocks of " << threads;
}

TEST_F(Handover, RelayInALoop) {
  for (const int threads : {32, 64, 96, 1024}) check_relay<1>(threads);
}
TEST_F(Handover, OneStorageServesRelayAfterRelay) {
  for (const unsigned rounds_a_relay : {1, 3, 8, 11}) check_relay<1>(160, rounds_a_relay);
}
TEST_F(Handover, RelayOfAValueThatTakesSeveralSteps) {
  check_relay<2>(128);
  check_relay<3>(128);
  check_relay<70>(128);
}

/// Scans a row a block's length at a time, and carries the total on.
__global__ void scan_in_steps(tf::view<const std::int32_t> x, std::int32_t* exclusive,
                              std::int32_t* inclusive) {
  const ordered_hash fold;
  auto carried = fold.identity();
  for (index_t first = 0; first < x.size(); first += blockDim.x) {
    const index_t j = first + threadIdx.x;
    const auto own = j < x.size() ? fold.add(fold.identity(), x[j], j) : fold.identity();
    const auto scanned = tf::block::scan(own, fold);
    if (j < x.size()) {
      exclusive[j] = fold.finish(fold.merge(carried, scanned.exclusive));
      inclusive[j] = fold.finish(fold.merge(carried, scanned.inclusive));
    }
    carried = fold.merge(carried, scanned.total);
  }
}

TEST_F(Handover, BlockScanKeepsTheOrder) {
  const auto x = random_array<std::int32_t>(2500, 1);
  std::vector<std::int32_t> before(2500), through(2500);
  tf::scan_rows(tf::reference{}, x, before, ordered_hash{}, {.exclusive = true});
  tf::scan_rows(tf::reference{}, x, through, ordered_hash{});
  for (const int threads : {32, 96, 1024}) {
    array<std::int32_t> exclusive(2500), inclusive(2500);
    start(1, threads, scan_in_steps, x, exclusive.data(), inclusive.data());
    EXPECT_TRUE(tf::compare(exclusive, before)) << threads;
    EXPECT_TRUE(tf::compare(inclusive, through)) << threads;
  }
}

}  // namespace
