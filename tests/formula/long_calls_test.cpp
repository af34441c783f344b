// Long calls that a caller watches, and may end.
#include <numeric>

#include "call/caller.hpp"
#include "harness.hpp"

namespace {

struct interrupt {};

class LongCalls : public executor_test {
 protected:
  /// So impatient that every call here is long.
  formula::executor watched() {
    caller.watch = [this](double done) {
      shares.push_back(done);
      if (interrupts) throw interrupt{};
    };
    caller.waits = true;
    caller.patience = on_gpu() ? 2e-7 : 1e-5;
    formula::executor where = on();
    where.caller = &caller;
    return where;
  }

  /// `call(executor, output)` gives the same in pieces as whole.
  template <class Call>
  void check(const Call& call, double tolerance = 0) {
    shares.clear();
    const auto whole = results_of([&](const formula::output& to) { call(on(), to); });
    const auto cut = results_of([&](const formula::output& to) { call(watched(), to); });
    for (std::size_t k = 0; k < whole.size(); ++k)
      EXPECT_TRUE(holds(cut[k], whole[k].values, tolerance));
    // The CPU's formulas are watched by the clock.
    EXPECT_TRUE(!on_gpu() || !shares.empty());
    EXPECT_TRUE(std::ranges::is_sorted(shares));
    EXPECT_THAT(shares, testing::Each(testing::AllOf(testing::Ge(0), testing::Le(1))));
  }

  tf::detail::engine::caller caller;
  doubles shares;
  bool interrupts = false;
  const floats x = random_reals(400, 1);
};

TEST_F(LongCalls, APairsReductionKeepsItsIndices) {
  check([&](const auto& where, const auto& to) {
    formula::reduce(where, "vec(abs(x[i] - x[j]), float32(i))", {{"x", x}}, to,
                    {.fold = {"max", "argmin"}, .where = "i > j"});
  });
}

TEST_F(LongCalls, BatchesGoWholeOrInParts) {
  for (const index_t batches : {2, 20}) {
    check(
        [&](const auto& where, const auto& to) {
          formula::reduce(where, "x[i] * y[j]",
                          {{"x", shaped(x, {batches, 400 / batches})}, {"y", x}}, to,
                          {.batch = {"x"}});
        },
        1e-5);
  }
}

TEST_F(LongCalls, SegmentsAreCutToo) {
  const integers offsets{0, 7, 390};
  check(
      [&](const auto& where, const auto& to) {
        formula::reduce(where, "x[i] * x[j]", {{"x", x}}, to, {.segments = {offsets, offsets}});
      },
      1e-5);
}

TEST_F(LongCalls, NoSegmentsMakeNone) {
  const integers offsets{3};
  floats sums(x.size(), 1);
  formula::reduce(watched(), "x[i] * x[j]", {{"x", x}}, sums, {.segments = {offsets, offsets}});
  EXPECT_THAT(sums, testing::Each(0));
}

TEST_F(LongCalls, BinsAddUp) {
  check([&](const auto& where, const auto& to) {
    formula::histogram(where, "x[i] - x[j]", {{"x", x}}, to,
                       {.bins = 7, .range = {-2, 2}, .where = "i < j"});
  });
  const floats many = random_reals(5000, 2);
  const auto scatter = [&](const auto& where, const formula::output& to, bool accumulate = false) {
    formula::scatter(where, "x[j] * (k + j % 3)", {{"x", many}}, to,
                     {.start = "5 * x[j]", .width = 6, .bins = 9, .accumulate = accumulate});
  };
  check(scatter, 1e-4);
  floats once(9), twice(9);
  scatter(watched(), once);
  for (int k = 0; k < 2; ++k) scatter(watched(), twice, true);
  for (int bin = 0; bin < 9; ++bin) EXPECT_FLOAT_EQ(twice[bin], 2 * once[bin]);
}

TEST_F(LongCalls, FourierSumsKeepTheirFrequencies) {
  const doubles times = random_reals<double>(400, 3);
  const doubles given = random_reals<double>(1100, 4);
  for (const formula::fourier_options::axis& frequencies :
       {formula::fourier_options::axis(given), {tf::even(1e6, 0.1, 1100)}}) {
    check(
        [&](const auto& where, const auto& to) {
          formula::fourier(where, x, to,
                           {.times = times, .frequencies = frequencies, .method = "direct"});
        },
        1e-4);
    EXPECT_FALSE(shares.empty());
  }
}

TEST_F(LongCalls, AnInterruptedCallAddsNothingAndTheNextWorks) {
  interrupts = true;
  integers counts(7, 5);
  const auto count = [&](const formula::executor& where, index_t rows) {
    formula::histogram(where, "x[j] + 0 * float32(i)", {{"x", x}}, counts,
                       {.range = {-2, 2}, .accumulate = true, .shape = {rows, {}}});
  };
  EXPECT_THROW(count(watched(), index_t{1} << (on_gpu() ? 20 : 40)), interrupt);
  EXPECT_THAT(counts, testing::Each(5));
  count(on(), 2);
  EXPECT_EQ(std::reduce(counts.begin(), counts.end()), 35 + 800);
}

}  // namespace
