// `formula::pairs`, calls over a list of pairs, and segments with a mask. The Python tests compare
// them with SciPy.
#include "harness.hpp"

namespace {

struct listed_pairs {
  integers offsets{0}, j;
  bool operator==(const listed_pairs&) const = default;
};

template <class Passes>
listed_pairs pairs_that(index_t rows, index_t columns, const Passes& passes) {
  listed_pairs all;
  for (index_t i = 0; i < rows; ++i) {
    for (index_t j = 0; j < columns; ++j) {
      if (passes(i, j)) all.j.push_back(j);
    }
    all.offsets.push_back(std::ssize(all.j));
  }
  return all;
}

listed_pairs pairs_from(std::string_view condition, const formula::data& names,
                        const formula::pairs_options& options = {}) {
  const auto both =
      results_of([&](const auto& to) { formula::pairs(on(), condition, names, to, options); });
  return {{both.at(0).values.begin(), both[0].values.end()},
          {both.at(1).values.begin(), both[1].values.end()}};
}

/// The segment that holds `at`, or -1.
index_t segment_at(const integers& offsets, index_t at) {
  return at >= offsets.back() ? -1 : std::ranges::upper_bound(offsets, at) - offsets.begin() - 1;
}

class PairLists : public executor_test {
 protected:
  const floats a = random_reals(70, 1), b = random_reals(1100, 2);
  const formula::data names{{"a", a}, {"b", b}};
  const char* const near = "abs(a[i] - b[j]) < 0.125";
  bool is_near(index_t i, index_t j) const { return std::abs(a[i] - b[j]) < 0.125F; }

  /// Checks a call's folds and gradients against a visit to all pairs that skips the same ones.
  template <class Visits>
  void expect_visits(formula::reduce_options options, const Visits& visits) const {
    // Few values, so that there are ties.
    doubles x(a.size()), y(b.size());
    std::ranges::transform(a, x.begin(), [](float own) { return std::round(8 * own); });
    std::ranges::transform(b, y.begin(), [](float own) { return std::round(8 * own); });
    numbers sums(x.size()), best, by_x(x.size()), by_y(y.size()), best_three;
    for (index_t i = 0; i < std::ssize(x); ++i) {
      integers row;
      for (index_t j = 0; j < std::ssize(y); ++j) {
        if (!visits(i, j)) continue;
        row.push_back(j);
        sums[i] += x[i] * y[j];
        by_x[i] += y[j];
        by_y[j] += x[i];
      }
      std::ranges::sort(row, {}, [&](index_t j) { return std::pair(x[i] * y[j], j); });
      row.resize(3, -1);
      best.push_back(row[0]);
      best_three.insert(best_three.end(), row.begin(), row.end());
    }
    const formula::data both{{"x", x}, {"y", y}};
    EXPECT_TRUE(holds(reduced("x[i] * y[j]", both, options), sums));
    const auto gradients = results_of([&](const auto& to) {
      formula::reduce(formula::gradient(on(), {"x", "y"}), "x[i] * y[j]", both, to, options);
    });
    EXPECT_TRUE(holds(gradients[0], by_x));
    EXPECT_TRUE(holds(gradients[1], by_y));
    options.fold = "argmin";
    EXPECT_TRUE(holds(reduced("x[i] * y[j]", both, options), best));
    options.keep = 3;
    EXPECT_TRUE(holds(reduced("x[i] * y[j]", both, options), best_three));
  }
};

TEST_F(PairLists, HaveThePairsThatPassInRisingOrder) {
  EXPECT_EQ(pairs_from(near, names),
            pairs_that(70, 1100, [&](index_t i, index_t j) { return is_near(i, j); }));
  EXPECT_EQ(pairs_from("i > j and d < 0.125", names, {.let = "d = abs(a[i] - b[j])"}),
            pairs_that(70, 1100, [&](index_t i, index_t j) { return i > j && is_near(i, j); }));
}

TEST_F(PairLists, MayHaveAllPairsOrNone) {
  for (const auto& [rows, columns] : {std::pair(5, 33), {0, 3}, {3, 0}}) {
    for (const int passes : {0, 1}) {
      EXPECT_EQ(pairs_from("passes", {{"passes", passes}}, {.shape = {rows, columns}}),
                pairs_that(rows, columns, [&](index_t, index_t) { return passes != 0; }));
    }
  }
}

TEST_F(PairLists, StayWithinSegments) {
  const integers of_i{2, 3, 3, 40, 45, 69}, of_j{1, 50, 54, 54, 1090, 1099};
  EXPECT_EQ(pairs_from(near, names, {.segments = {of_i, of_j}}),
            pairs_that(70, 1100, [&](index_t i, index_t j) {
              return segment_at(of_i, i) >= 0 && segment_at(of_i, i) == segment_at(of_j, j) &&
                     is_near(i, j);
            }));
}

TEST_F(PairLists, MistakesInAListingAreNamed) {
  integers offsets(71), j(9);
  EXPECT_THAT(REFUSAL(formula::pairs(on(), near, names, {offsets, j})),
              HasSubstr("must be a function"));
  EXPECT_THAT(REFUSAL(formula::pairs(formula::within(on(), 1 << 20), near, names, {})),
              HasSubstr("no budget"));
  EXPECT_THAT(REFUSAL(pairs_from("a[i] < c[j]", names)), HasSubstr("condition: 'c' is not in"));
  EXPECT_THAT(REFUSAL(pairs_from("a[i] < 0", names)), HasSubstr("the extent of j"));
  const integers places{0, 70};
  EXPECT_THROW(pairs_from("a[t[i]] < b[j]", {{"a", a}, {"b", b}, {"t", places}}),
               std::out_of_range);
}

TEST_F(PairLists, AreAllThatAReductionVisits) {
  const auto visits = [&](index_t i, index_t j) { return i % 9 != 4 && is_near(i, j); };
  const listed_pairs list = pairs_that(70, 1100, visits);
  expect_visits({.pairs = {list.offsets, list.j}}, visits);
}

TEST_F(PairLists, AreAllThatBinsTake) {
  const integers offsets{1, 3, 3, 4}, j{99, 0, 2, 1, -5};
  EXPECT_TRUE(holds(binned("3 * i + j", {}, {.bins = 9, .range = {0, 9}, .pairs = {offsets, j}}),
                    {1, 0, 1, 0, 0, 0, 0, 1, 0}));
  const integers falling{1, 3, 2, 4};
  EXPECT_THAT(REFUSAL(binned("3 * i + j", {}, {.bins = 9, .range = {0, 9}, .pairs = {falling, j}})),
              HasSubstr("the offsets of pairs must not fall"));
}

TEST_F(PairLists, RunInPieces) {
  const listed_pairs list =
      pairs_that(70, 1100, [&](index_t i, index_t j) { return is_near(i, j); });
  const auto within_budget = [&](const char* fold) {
    return results_of([&](const auto& to) {
      formula::reduce(formula::within(on(), 1 << 15), "a[i] - b[j]", names, to,
                      {.fold = fold, .pairs = {list.offsets, list.j}});
    })[0];
  };
  EXPECT_TRUE(holds(within_budget("max"),
                    reduced("a[i] - b[j]", names, {.fold = "max", .where = near}).values));
  EXPECT_THAT(REFUSAL(within_budget("argmax")), HasSubstr("take no memory="));
}

TEST_F(PairLists, TakeAHostArrayThatSpansMuchMemory) {
  floats wide(5000001);
  wide.front() = 2;
  wide.back() = 1;
  const formula::data spread{{"x", shaped(wide, {2}, {5000000})}};
  const listed_pairs list = pairs_from("x[i] >= x[j]", spread);
  EXPECT_EQ(list, (listed_pairs{{0, 2, 3}, {0, 1, 1}}));
  EXPECT_TRUE(holds(
      reduced("x[j] - x[i]", spread, {.fold = "argmax", .pairs = {list.offsets, list.j}}), {0, 1}));
}

TEST_F(PairLists, AListedJThatMissesIsAnError) {
  const integers offsets{0, 1, 2};
  for (const index_t wrong : {-1, 1100}) {
    const integers j{0, wrong};
    EXPECT_THROW(reduced("b[j]", names, {.pairs = {offsets, j}}), std::out_of_range);
  }
}

TEST_F(PairLists, AMaskNamesTheBlocksOfSegments) {
  // A row of the mask is longer than a warp, and has runs that cross its end.
  const integers of_i{1, 3, 3, 68, 69};
  integers of_j{2};
  std::mt19937 random(3);
  for (int t = 0; t < 70; ++t) of_j.push_back(of_j.back() + static_cast<index_t>(random() % 28));
  ASSERT_LT(of_j.back(), 1100);
  std::array<bool, 280> mask{};
  for (int k = 0; k < 210; ++k) mask[k] = random() % 3 != 0 || (k > 160 && k < 205);
  const auto visits = [&](index_t i, index_t j) {
    const index_t s = segment_at(of_i, i);
    const index_t t = segment_at(of_j, j);
    return s >= 0 && t >= 0 && mask[s * 70 + t];
  };
  const std::vector<formula::array> segments{of_i, of_j, shaped(mask, {4, 70})};
  expect_visits({.segments = segments}, visits);
  const integers below =
      pairs_that(70, 1100, [&](index_t i, index_t j) { return i > j && visits(i, j); }).offsets;
  numbers counts;
  for (int i = 0; i < 70; ++i) counts.push_back(below[i + 1] - below[i]);
  EXPECT_TRUE(holds(reduced("1", {}, {.where = "i > j", .shape = {70, 1100}, .segments = segments}),
                    counts));
  EXPECT_EQ(
      pairs_from(near, names, {.segments = segments}),
      pairs_that(70, 1100, [&](index_t i, index_t j) { return visits(i, j) && is_near(i, j); }));

  const auto kept = [&] {
    return reduced("a[i] * b[j]", names, {.fold = "min", .keep = 65, .segments = segments});
  };
  if (on_gpu()) {
    EXPECT_THAT(REFUSAL(kept()), HasSubstr("keep at most 64"));
  }
}

}  // namespace
