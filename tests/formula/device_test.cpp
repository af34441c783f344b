// Data that is already where the GPU can reach it. The other tests pass host memory, which the
// engine copies.
#include <numeric>

#include "../pinned.hpp"
#include "harness.hpp"

namespace {

using reachable = std::vector<float, pinned<float>>;

TEST_F(Device, SlicesStartAnywhere) {
  reachable x(1100);
  std::iota(x.begin(), x.end(), 0);
  reachable out(1100);
  for (int first = 0; first < 4; ++first) {
    formula::scan(tf::gpu{}, "x[j]", {{"x", formula::array(&x[first], {1000})}},
                  formula::array(&out[3 - first], {1000}));
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(out[1002 - first], 499500 + 1000 * first);
  }
}

TEST_F(Device, CopiesAHostArrayThatSpansMuchMemory) {
  floats x(5000001);
  x.front() = 1;
  x.back() = 2;
  EXPECT_TRUE(holds(reduced("x[j]", {{"x", shaped(x, {2}, {5000000})}}), {3}));
}

TEST_F(Device, APlanSaysHowMuchScratchACallTakes) {
  const reachable ones(200000, 1);
  reachable out(2);
  const auto call = [&](const formula::executor& where) {
    return formula::reduce(where, "x[i, j] * tanh(20 * b[j])",
                           {{"x", shaped(ones, {2, 100000})}, {"b", shaped(ones, {100000})}}, out);
  };
  const auto bytes = static_cast<std::size_t>(call(tf::plan_only{tf::gpu{}}).scratch_bytes);
  EXPECT_THAT(out, ElementsAre(0, 0));
  std::vector<char, pinned<char>> scratch(bytes + 1, 7);
  EXPECT_THAT(REFUSAL(call(tf::gpu{nullptr, scratch.data(), bytes - 1})),
              HasSubstr("scratch holds"));
  call(tf::gpu{nullptr, scratch.data(), bytes});
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_THAT(out, ElementsAre(100000, 100000));
  EXPECT_EQ(scratch.back(), 7);
}

TEST_F(Device, ArraysThatAreThereMixWithThoseThatTravel) {
  const reachable weights(3000, 2);
  const floats ones(12000, 1);
  reachable out(4);
  const tf::plan chosen = formula::reduce(formula::within(tf::gpu{}, 12000), "x[i, j] * w[j]",
                                          {{"x", shaped(ones, {4, 3000})}, {"w", weights}}, out);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_GT(chosen.pieces, 4);
  EXPECT_THAT(out, testing::Each(6000));
}

#ifdef TILEFOLD_EMULATOR
TEST_F(Device, ACallStaysWithinItsBudgetAndNamesItWhenMemoryIsFull) {
  const floats x = random_reals(50000, 1);
  floats out(x.size());
  const auto call = [&](const formula::executor& where) {
    return formula::scan(where, "x[j]", {{"x", x}}, out);
  };
  const std::size_t before = emulator::most_bytes_in_use = emulator::bytes_in_use;
  call(formula::within(tf::gpu{}, 20000));
  EXPECT_LE(emulator::most_bytes_in_use, before + 20000);
  EXPECT_EQ(emulator::bytes_in_use, before);
  EXPECT_THAT(testing::PrintToString(call(tf::plan_only{tf::gpu{}})),
              HasSubstr("1 piece within 536870912 B"));

  emulator::memory_is_full = true;
  EXPECT_THAT([&] { call(formula::within(tf::gpu{}, 20000)); },
              testing::ThrowsMessage<tf::out_of_memory>(HasSubstr("a smaller memory=")));
  emulator::memory_is_full = false;
}
#else
struct device_floats {
  float* data = nullptr;
  explicit device_floats(index_t count) { cudaMalloc(&data, count * sizeof(float)); }
  device_floats(const device_floats&) = delete;
  device_floats& operator=(const device_floats&) = delete;
  ~device_floats() { cudaFree(data); }
};

TEST_F(Device, ACallWaitsForItsOwnStream) {
  cudaStream_t stream = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), cudaSuccess);
  const device_floats memory(1024);
  const formula::array x(memory.data, {1024});
  for (int round = 1; round <= 20; ++round) {
    formula::reduce(tf::gpu{stream}, "n + 0 * sin(i * j)", {{"n", round}}, x,
                    {.fold = {"max"}, .shape = {1024, 1 << 20}});
    float sum = 0;
    formula::reduce(tf::gpu{stream}, "x[j]", {{"x", x}}, sum);
    EXPECT_EQ(sum, 1024 * round);
  }
  cudaStreamDestroy(stream);
}

TEST_F(Device, AScanInPlacePassesFourBillionElements) {
  const device_floats memory(65537L * 65536);
  if (memory.data == nullptr) GTEST_SKIP() << "skipped: the GPU has no 17 GB free";
  const formula::array x(memory.data, {65537, 65536});
  formula::tabulate(tf::gpu{}, "1", {}, x, {.shape = {65537, 65536}});
  formula::scan(tf::gpu{}, "x[i, j]", {{"x", x}}, x);
  integers right(65537);
  formula::reduce(tf::gpu{}, "x[i, j] == j + 1", {{"x", x}}, right);
  EXPECT_THAT(right, testing::Each(65536));
}
#endif

}  // namespace
