// Each way through a tree of boxes gives what the visit to all pairs does.
// tests/python/near_test.py has more formulas and harder data, but cannot run in the emulator.
#include "harness.hpp"

namespace {

class Near : public executor_test {
 protected:
  /// Three levels of boxes, and a last leaf that is not full.
  static constexpr index_t count = 1100;
  floats p = random_reals(3 * count, 1), q = random_reals(210, 2), w = random_reals(count, 3);
  floats box{2, 2, inf};

  formula::data data() {
    return {{"p", shaped(p, {count, 3})}, {"q", shaped(q, {70, 3})}, {"w", w}, {"box", box}};
  }
  void expect_as_direct(std::string_view text, formula::reduce_options options, double tolerance) {
    options.method = "tree";
    const std::vector<result> got = reduced_all(text, data(), options);
    options.method = "direct";
    options.tol = {};
    const std::vector<result> wanted = reduced_all(text, data(), options);
    for (std::size_t k = 0; k < got.size(); ++k)
      EXPECT_TRUE(holds(got[k], wanted[k].values, tolerance)) << text;
  }
};

TEST_F(Near, SumsWithinACutoffInAPeriodicBox) {
  p[0] += 6;
  p[4] = NAN;
  p[8] = 1e30F;
  expect_as_direct(
      "w[j] * d / (1 + r)**3",
      {.where = "i != j and r < 0.25", .let = "d = wrap(p[i] - p[j], box); r = norm(d)"}, 1e-6);
}

TEST_F(Near, SumsWithinACutoffInASkewedCell) {
  const floats cell{2, 0, 0, 0.7F, 2, 0, -0.5F, 0.9F, 2};
  formula::data all = data();
  all.emplace("cell", shaped(cell, {3, 3}));
  formula::reduce_options options{.where = "norm(wrap(q[i] - p[j], cell)) < 0.3"};
  const result got = reduced("j", all, (options.method = "tree", options));
  options.method = "direct";
  EXPECT_TRUE(holds(got, reduced("j", all, options).values));
}

TEST_F(Near, KeepsTheNearestAndBreaksTiesByIndex) {
  for (floats* points : {&p, &q}) {
    for (float& x : *points) x = std::round(6 * x);
  }
  expect_as_direct("sqdist(q[i], p[j])",
                   {.fold = {"min", "argmin"}, .where = "w[j] > 0", .keep = 5}, 0);
}

TEST_F(Near, KeepsLongListsAndListsOfVectors) {
  for (float& x : p) x = std::round(6 * x);
  expect_as_direct("sqdist(q[i], p[j])", {.fold = {"min", "argmin"}, .keep = 100}, 0);
  expect_as_direct("q[i] - p[j]", {.fold = {"argmax"}, .where = "dist(q[i], p[j]) < 2", .keep = 3},
                   0);
}

TEST_F(Near, SkipsWhatIsTooSmallToMatter) {
  expect_as_direct("w[j] * exp(-200 * sqdist(q[i], p[j]))", {.tol = 1e-4}, 1e-4);
  expect_as_direct("-200 * sqdist(q[i], p[j])", {.fold = {"logsumexp"}, .tol = 1e-4}, 1e-4);
}

TEST_F(Near, CountsEachPairOnce) {
  formula::histogram_options options{.bins = 7, .range = {0, 0.3}, .where = "i < j"};
  const result got = binned("dist(p[i], p[j])", data(), (options.method = "tree", options));
  options.method = "direct";
  EXPECT_TRUE(holds(got, binned("dist(p[i], p[j])", data(), options).values));
  EXPECT_GT(got.values.back(), 0);
}

TEST_F(Near, ListsShortAndLongRowsInOrder) {
  const auto listed = [&](const char* method) {
    return results_of([&](const formula::output& to) {
      formula::pairs(on(), "dist(q[i], p[j]) < q[i][0]", data(), to, {.method = method});
    });
  };
  const std::vector<result> got = listed("tree");
  const std::vector<result> wanted = listed("direct");
  EXPECT_TRUE(holds(got[0], wanted[0].values));
  EXPECT_TRUE(holds(got[1], wanted[1].values));
}

}  // namespace
