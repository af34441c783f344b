// Data that is already where the GPU can reach it. The other tests pass host memory, which the
// engine copies.
#include <numeric>
#include <thread>

#include "../pinned.hpp"
#include "harness.hpp"
#ifdef TILEFOLD_EMULATOR
#include "gpu/device_guard.hpp"
#endif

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

TEST_F(Device, ACallThatCannotWaitShowsAStoredSubscriptThatMisses) {
  const reachable x{1, 10, 100};
  std::vector<index_t, pinned<index_t>> t{2, 3, 0}, best(1);
  reachable out(3);
  const auto run = [&] {
    formula::tabulate(tf::gpu{}, "x[t[j]]", {{"x", x}, {"t", t}}, out);
    formula::reduce(tf::gpu{}, "x[t[j]]", {{"x", x}, {"t", t}}, best, {.fold = {"argmax"}});
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  };
  run();
  EXPECT_THAT(out, ElementsAre(100, testing::IsNan(), 1));
  EXPECT_EQ(best[0], std::numeric_limits<index_t>::min());
  EXPECT_THROW(reduced("x[t[j]]", {{"x", x}, {"t", t}}),
               std::out_of_range);  // its output is on the host
  t[1] = 1;
  run();
  EXPECT_THAT(out, ElementsAre(100, 10, 1));
  EXPECT_EQ(best[0], 0);
}

TEST_F(Device, PairsWaitsForItsChecksButAVisitToAListDoesNot) {
  using indices = std::vector<index_t, pinned<index_t>>;
  const reachable x{1, 10, 100};
  const indices offsets{0, 1, 2}, j{2, 3};
  indices best(2), made(3);
  formula::reduce(tf::gpu{}, "x[j]", {{"x", x}}, best, {.fold = "argmax", .pairs = {offsets, j}});
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_THAT(best, testing::Each(std::numeric_limits<index_t>::min()));
  EXPECT_THROW(formula::pairs(tf::gpu{}, "x[t[i]] < x[j]", {{"x", x}, {"t", j}},
                              [&](type, const integers&) { return formula::array(made); }),
               std::out_of_range);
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

TEST_F(Device, BatchesShareWhatIsHoistedAndGetScratchOfTheirOwn) {
  reachable x(120000);
  for (std::size_t k = 0; k < x.size(); ++k) x[k] = k < 40000 ? 1 : 2;
  const reachable ones(20000, 1);
  reachable out(6);
  const auto call = [&](const formula::executor& where) {
    return formula::reduce(where, "x[i, j] * tanh(20 * b[j])",
                           {{"x", shaped(x, {3, 2, 20000})}, {"b", ones}}, shaped(out, {3, 2}),
                           {.batch = {"x"}});
  };
  const tf::plan planned = call(tf::plan_only{tf::gpu{}});
  const auto bytes = static_cast<std::size_t>(planned.scratch_bytes);
  EXPECT_GT(planned.split, 1);
  const tf::plan alone =
      formula::reduce(tf::plan_only{tf::gpu{}}, "x[i, j] * tanh(20 * b[j])",
                      {{"x", shaped(x, {2, 20000})}, {"b", ones}}, shaped(out, {2}));
  EXPECT_GT(alone.scratch_bytes, 80000);
  EXPECT_LT(planned.scratch_bytes, alone.scratch_bytes + 80000);
  std::vector<char, pinned<char>> scratch(bytes + 1, 7);
  EXPECT_THAT(REFUSAL(call(tf::gpu{nullptr, scratch.data(), bytes - 1})),
              HasSubstr("needs " + std::to_string(bytes)));
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_THAT(scratch, testing::Each(7));
  call(tf::gpu{nullptr, scratch.data(), bytes});
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  EXPECT_THAT(out, ElementsAre(20000, 20000, 40000, 40000, 40000, 40000));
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

TEST_F(Device, AFormulaNeedsNoPoolsAndReleasesItsOwn) {
  const floats x(5000000, 1);  // more than the pool of scratch takes
  const auto call = [&] { return reduced("x[j]", {{"x", shaped(x, {50000}, {100})}}); };
  {
    const emulator::added_device virtual_gpu({.has_pools = false});
    EXPECT_TRUE(holds(call(), {50000}));
  }
  const emulator::added_device fresh;
  EXPECT_TRUE(holds(call(), {50000}));
  const emulator::device& own = emulator::devices.back();
  EXPECT_GT(own.freed_bytes + own.idle_bytes, 0);
  formula::release_scratch();
  EXPECT_EQ(own.freed_bytes + own.idle_bytes, 0);
}

constexpr tf::detail::engine::context_functions emulated_driver{
    [](CUctx_st** context) {
      *context = reinterpret_cast<CUctx_st*>(emulator::current_context);
      return 0;
    },
    [](CUctx_st* context) {
      emulator::current_context = reinterpret_cast<emulator::device*>(context);
      return 0;
    },
    [](int device, unsigned*, int* is_active) {
      *is_active = int{emulator::devices[device].has_context};
      return 0;
    }};

TEST_F(Device, ACallForAnotherGpuLeavesTheThreadAsItWas) {
  const emulator::added_device other;
  const int number = emulator::current_device;
  const auto call = [&] {
    const tf::detail::engine::device_guard guard(number, emulated_driver);
    EXPECT_EQ(emulator::current_context, &emulator::devices[number]);
  };
  emulator::devices[0].has_context = false;
  std::jthread([&] {
    for (int round = 0; round < 2; ++round) {
      call();
      EXPECT_EQ(emulator::current_context, nullptr);
    }
  }).join();
  EXPECT_FALSE(emulator::devices[0].has_context);

  std::jthread([&] {
    cudaSetDevice(0);
    call();
    EXPECT_EQ(emulator::current_context, &emulator::devices.front());
    EXPECT_EQ(emulator::current_device, 0);
  }).join();
  std::jthread([&] {
    call();
    EXPECT_EQ(emulator::current_context, nullptr);
    EXPECT_EQ(emulator::current_device, 0);
  }).join();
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
