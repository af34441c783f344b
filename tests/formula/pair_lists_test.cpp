// `formula::pairs`. The Python tests compare it with SciPy.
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

}  // namespace
