// Inputs that break libraries of this kind.
#include <algorithm>
#include <numeric>
#include <thread>

#include "harness.hpp"

namespace {

using Cases = executor_test;

/// The emulator takes less.
index_t large(index_t count) { return is_emulated() ? count >> 8 : count; }

TEST_F(Cases, InfinitiesAndNans) {
  const floats top{inf};
  const floats low{-inf, -inf, 0, 0};
  const floats broken{0, NAN, 5};
  const std::vector<result> least =
      reduced_all("x[j]", {{"x", top}}, {.fold = {"min", "argmin", "logsumexp"}});
  EXPECT_TRUE(holds(least[0], {inf}));
  EXPECT_TRUE(holds(least[1], {0}));
  EXPECT_TRUE(holds(
      reduced_all("x[j]", {{"x", shaped(low, {2})}}, {.fold = {"min", "argmin", "logsumexp"}})[2],
      {-inf}));
  EXPECT_TRUE(
      holds(scanned("x[j]", {{"x", low}}, {.fold = "logsumexp"}), {-inf, -inf, 0, 0.693147}, 1e-6));
  EXPECT_TRUE(holds(scanned("x[j]", {{"x", broken}}, {.fold = "max"}), {0, NAN, NAN}));
}

TEST_F(Cases, NoAccumulatorIsLong) {
  const index_t rows = large(1 << 25);
  const floats ones(2 * rows, 1);
  EXPECT_TRUE(holds(reduced("x[j, i]", {{"x", shaped(ones, {rows, 2})}}), numbers(2, rows)));
}

TEST_F(Cases, PhasesAndTimesStayInFloat64) {
  floats impulse(large(1 << 20));
  impulse.back() = 1;
  const doubles frequency{0.75};
  EXPECT_TRUE(holds(transformed(impulse, {.frequencies = frequency}), {0, -1}, 5e-7));
  const floats values{1, 1};
  const doubles times{2460000.5, 2460000.625};
  const doubles four{4};
  EXPECT_TRUE(holds(transformed(values, {.times = times, .frequencies = four}), {0, 0}, 1e-6));
}

TEST_F(Cases, HistogramsCountExactly) {
  floats x(large(1 << 24) + 5, 0.5);
  EXPECT_TRUE(
      holds(binned("x[j]", {{"x", x}}, {.bins = 1, .range = {0, 1}}), numbers(1, x.size())));
  x.resize(22);
  std::iota(x.begin(), x.end(), 0);
  EXPECT_TRUE(holds(binned("x[j]", {{"x", x}}, {.bins = 22, .range = {0, 22}}), numbers(22, 1)));
  x.clear();
  EXPECT_TRUE(holds(binned("x[j]", {{"x", x}}, {.bins = 3, .range = {0, 1}}), {0, 0, 0}));
}

TEST_F(Cases, WindowsStopAtTheEnds) {
  const floats starts{-1, 2};
  EXPECT_TRUE(holds(scattered("1", {{"x", starts}}, {.start = "x[j]", .width = 3, .bins = 4}),
                    {1, 1, 1, 1}));
}

TEST_F(Cases, EmptyRowsAreZero) {
  const floats x{2, 5};
  const integers offsets{0, 0, 2, 2};
  EXPECT_TRUE(holds(reduced("x[j]", {{"x", x}}, {.offsets = offsets}), {0, 7, 0}));
}

TEST_F(Cases, NoGridIsTooLong) {
  const index_t n = large(1 << 22);
  EXPECT_EQ(tabulated("i + j", {}, {.shape = {n, 1}}).values.back(), n - 1);
  EXPECT_EQ(tabulated("i + j", {}, {.shape = {1, n}}).values.back(), n - 1);
}

TEST_F(Cases, AScanKeepsItsOperandsInOrder) {
  for (const index_t n : {3, 129, 1000}) {
    numbers wanted;
    for (index_t j = 0; j < n; ++j) wanted.push_back((j + 1) >> 1);
    EXPECT_TRUE(holds(scanned("j", {}, {.decay = "-1", .shape = {std::nullopt, n}}), wanted));
  }
}

TEST_F(Cases, EveryRunGivesTheSameBits) {
  const floats x(large(1000000), 0.1F);
  const auto run = [&](int threads) {
    const formula::executor where = on_gpu() ? on() : tf::cpu{.threads = threads};
    std::pair out(floats(x.size()), floats(7));
    formula::scan(where, "x[j]", {{"x", x}}, out.first);
    formula::scatter(where, "x[j]", {{"x", x}}, out.second, {.start = "j % 7", .width = 1});
    return out;
  };
  const auto first = run(1);
  EXPECT_NEAR(first.first.back(), 0.1 * x.size(), 1e-7 * x.size());
  for (int k = 0; k < (is_emulated() ? 2 : 100); ++k) ASSERT_TRUE(run(1 + k % 3) == first);
}

TEST_F(Cases, ShortRowsAndPulsesGiveTheSameBitsOnAnyThreads) {
  const index_t n = large(400000);
  const floats x(n, 0.1F);
  std::vector<index_t> offsets{0};
  while (offsets.back() < n)
    offsets.push_back(std::min(n, offsets.back() + std::ssize(offsets) % 7));
  const auto run = [&](int threads) {
    const formula::executor where = on_gpu() ? on() : tf::cpu{.threads = threads};
    std::vector out{floats(offsets.size() - 1), floats(n), floats(900)};
    formula::reduce(where, "x[j] * j", {{"x", x}}, out[0], {.offsets = offsets});
    formula::scan(where, "x[j] * j", {{"x", x}}, out[1], {.offsets = offsets});
    formula::scatter(where, "x[j] * k", {{"x", x}}, out[2], {.start = "j % 900", .width = 3});
    return out;
  };
  EXPECT_TRUE(run(5) == run(1));
}

TEST(CpuTree, GivesTheSameBitsOnAnyThreads) {
  constexpr index_t n = 20000;  // which the sort shares among threads
  const floats p = random_reals(3 * n, 1);
  const formula::data names{{"p", shaped(p, {n, 3})}};
  const auto run = [&](int threads) {
    const tf::cpu where{.threads = threads};
    std::vector out{floats(n), floats(n), floats(9)};
    const char* const r = "r = dist(p[i], p[j])";
    const tf::plan ran =
        formula::reduce(where, "exp(-900 * r**2)", names, out[0], {.let = r, .tol = 1e-4});
    EXPECT_STREQ(ran.kernel, "tree");
    formula::reduce(where, "r", names, out[1], {.where = "r < 0.1 + p[i][0] / 20", .let = r});
    formula::histogram(where, "r", names, out[2],
                       {.range = {0, 0.1}, .weight = "r", .where = "i < j", .let = r});
    return out;
  };
  EXPECT_TRUE(run(5) == run(1));
}

TEST(CpuTree, GivesWayWhereTheDataDefeatsIt) {
  constexpr index_t n = 6000;
  const floats p = random_reals(3 * n, 1);
  integers counts(n);
  const auto kernel = [&](double cutoff) -> std::string {
    return formula::reduce(tf::cpu{}, "1", {{"p", shaped(p, {n, 3})}, {"cutoff", cutoff}}, counts,
                           {.where = "dist(p[i], p[j]) < cutoff"})
        .kernel;
  };
  EXPECT_EQ(kernel(0.3), "tree");
  EXPECT_NE(kernel(4), "tree");
  EXPECT_THAT(counts, testing::Each(n));
}

TEST_F(Cases, NumbersAreParsedNotMatched) {
  const floats u{4};
  const floats v{1};
  const result got = tabulated("2.5e-1*u[i] + 1.e1*v[j]", {{"u", u}, {"v", v}});
  EXPECT_TRUE(holds(got, {11}));
  EXPECT_THAT(got.shape, ElementsAre(1, 1));
}

TEST_F(Cases, ThreadsShareAFormulaAndNothingElse) {
  std::vector<std::jthread> threads;
  for (int t = 1; t <= 8; ++t) {
    threads.emplace_back([t] {
      const floats x(20000, static_cast<float>(t));
      for (int k = 0; k < 5; ++k)
        EXPECT_TRUE(holds(reduced("s * x[j]", {{"x", x}, {"s", k}}), {20000.0L * t * k}));
    });
  }
}

TEST_F(Cases, ARepeatedCallSeesItsOwnData) {
  const floats x{1, 2, 4, 8, 16, 32};
  const integers offsets{0, 1, 3, 0, 2, 3};
  const auto call = [&](int first, int stride, double s) {
    return reduced("x[j] * (s + 1)",
                   {{"s", s}, {"unused", 0}, {"x", formula::array(&x[first], {3}, {stride})}},
                   {.offsets = formula::array(&offsets[first], {3})});
  };
  EXPECT_TRUE(holds(call(0, 1, 0), {1, 6}));
  EXPECT_TRUE(holds(call(3, 1, 1), {48, 64}));
  EXPECT_TRUE(holds(call(0, 2, 0), {1, 20}));
  EXPECT_THAT(REFUSAL(call(1, 1, 0)), HasSubstr("offsets"));
  EXPECT_TRUE(holds(call(0, 1, 2), {3, 18}));
}

TEST(Repeats, AnExponentsSignSetsTheTypeEachTime) {
  EXPECT_TRUE(holds(tabulated("2 ** n", {{"n", 3}}), {8}));
  EXPECT_TRUE(holds(tabulated("2 ** n", {{"n", -3}}), {0.125}));
}

TEST(Repeats, AnOutputsMakerMayMakeTheSameCall) {
  double outer = 0;
  formula::tabulate(on(), "2 * s", {{"s", 1.0}}, [&](type, const integers&) {
    EXPECT_TRUE(holds(tabulated("2 * s", {{"s", 5.0}}), {10}));
    return formula::array(outer);
  });
  EXPECT_EQ(outer, 2);
}

TEST(Repeats, ACallMayComeWhileTheProgramEnds) {
  const auto calls_twice = [] {
    std::atexit([] { std::_Exit(static_cast<int>(tabulated("2 * s", {{"s", 4}}).values[0])); });
    tabulated("2 * s", {{"s", 1}});
    std::exit(0);
  };
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(calls_twice(), testing::ExitedWithCode(8), "");
}

TEST_F(Cases, ViewsKeepTheirStridesAndStarts) {
  floats x{1, 2, 3};
  EXPECT_TRUE(holds(scanned("x[j]", {{"x", formula::array(&x[2], {3}, {-1})}}), {3, 5, 6}));
  EXPECT_TRUE(holds(reduced("s * x[j]", {{"x", formula::array(&x[1], {2})}, {"s", 1}}), {5}));
  formula::scan(on(), "x[j]", {{"x", x}}, x);
  EXPECT_THAT(x, ElementsAre(1, 3, 6));
}

}  // namespace
