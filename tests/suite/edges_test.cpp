// Known answers at the edges, which every executor must give alike.
#include "../harness.hpp"

namespace {

using Edges = executor_test;
using testing::ElementsAre;
using testing::FloatEq;
using testing::IsNan;

/// The fold of `values`, which must be the same as a row and as the sources of many targets.
template <class T, class Fold>
T fold_of(const array<float>& values, const Fold& fold) {
  std::vector<T> results = pairs_of<T>(tf::indices(33), values, source_itself{}, fold);
  const T as_row = rows_of<T>(tf::matrix(values, 1, std::ssize(values)), fold)[0];
  EXPECT_TRUE(tf::compare(results, std::vector<T>(33, as_row)));
  return as_row;
}

array<float> spaced(const std::vector<float>& values, index_t gap, float filler) {
  array<float> result(values.size() * gap, filler);
  for (index_t k = 0; k < std::ssize(values); ++k) result[k * gap] = values[k];
  return result;
}

TEST_F(Edges, InfinityIsAValue) {
  EXPECT_EQ(fold_of<float>({infinity}, tf::min<float>{}), infinity);
  EXPECT_EQ(fold_of<index_t>({infinity}, tf::argmin<float>{}), 0);
  EXPECT_EQ(fold_of<index_t>(array<float>(5000, infinity), tf::argmin<float>{}), 0);
  EXPECT_EQ(fold_of<index_t>({-infinity}, tf::argmax<float>{}), 0);
}

TEST_F(Edges, LogsumexpNeverSubtractsInfinities) {
  const tf::logsumexp<float> fold;
  for (const index_t gap : {1, 700}) {
    EXPECT_EQ(fold_of<float>(spaced({-infinity, -infinity}, gap, -infinity), fold), -infinity);
    EXPECT_THAT(fold_of<float>(spaced({-infinity, 0, 0}, gap, -infinity), fold),
                FloatEq(0.6931472F));
    EXPECT_THAT(fold_of<float>(spaced({1000, 1000}, gap, -1000), fold), FloatEq(1000.6931F));
    EXPECT_EQ(fold_of<float>(spaced({infinity, 1, infinity}, gap, 0), fold), infinity);
    EXPECT_EQ(fold_of<float>(spaced({-3e38F, 3e38F}, gap, 0), fold), 3e38F);
    EXPECT_THAT(fold_of<float>(spaced({1, not_a_number, infinity}, gap, 0), fold), IsNan());
  }
}

TEST_F(Edges, NanPropagatesAndRanksFirst) {
  for (const index_t gap : {1, 700}) {
    const array<float> values = spaced({0, not_a_number, 5, not_a_number}, gap, 1);
    EXPECT_THAT(fold_of<float>(values, tf::max<float>{}), IsNan());
    EXPECT_THAT(fold_of<float>(values, tf::min<float>{}), IsNan());
    EXPECT_THAT(fold_of<float>(values, tf::var<float>{}), IsNan());
    EXPECT_EQ(fold_of<index_t>(values, tf::argmin<float>{}), gap);
    EXPECT_EQ(fold_of<index_t>(values, tf::argmax<float>{}), gap);
  }
}

TEST_F(Edges, AnInfiniteValueHasNoVariance) {
  for (const index_t gap : {1, 700}) {
    EXPECT_THAT(fold_of<float>(spaced({1, infinity}, gap, 1), tf::var<float>{}), IsNan());
    EXPECT_THAT(fold_of<float>(spaced({-infinity, 1}, gap, 1), tf::var<float>{}), IsNan());
  }
}

TEST_F(Edges, TiesGoToTheLowestIndex) {
  for (const index_t gap : {1, 37, 9000}) {
    const array<float> values = spaced({5, 2, 9, 2, 9}, gap, 5);
    EXPECT_EQ(fold_of<index_t>(values, tf::argmin<float>{}), gap);
    EXPECT_EQ(fold_of<index_t>(values, tf::argmax<float>{}), 2 * gap);
  }
}

TEST_F(Edges, AnEmptyFoldGivesItsIdentity) {
  EXPECT_EQ(fold_of<float>({}, tf::sum<float>{}), 0);
  EXPECT_EQ(fold_of<float>({}, tf::min<float>{}), infinity);
  EXPECT_EQ(fold_of<float>({}, tf::max<float>{}), -infinity);
  EXPECT_EQ(fold_of<float>({}, tf::logsumexp<float>{}), -infinity);
  EXPECT_EQ(fold_of<index_t>({}, tf::argmin<float>{}), -1);
  EXPECT_THAT(fold_of<float>({}, tf::var<float>{}), IsNan());
  const auto no_columns = tf::matrix(static_cast<const float*>(nullptr), 1, 0);
  EXPECT_THAT(rows_of<float>(no_columns, tf::prod<float>{}), ElementsAre(1));
  EXPECT_THAT(rows_of<float>(no_columns, tf::mean<float>{}), ElementsAre(IsNan()));
}

TEST_F(Edges, NoRowsAndEmptyRaggedRows) {
  const array<float> values{2, 5};
  EXPECT_THAT(rows_of<float>(tf::matrix(values.data(), 0, 2)), ElementsAre());
  const auto sums = [](const array<float>& x, const array<int>& offsets) {
    return rows_of<float>(tf::ragged(x, offsets));
  };
  EXPECT_THAT(sums(values, {0, 0, 2, 2}), ElementsAre(0, 7, 0));
  EXPECT_THAT(sums(values, {0}), ElementsAre());
  EXPECT_THAT(sums(values, {1, 2}), ElementsAre(5));
  EXPECT_THAT(sums({}, {0, 0}), ElementsAre(0));
}

TEST_F(Edges, TheBestFewRankNanFirstAndMarkVacantPlaces) {
  const array<float> x{3, 1, not_a_number, 1};
  array<tf::vec<float, 6>> values(1);
  array<tf::vec<index_t, 6>> indices(1);
  tf::reduce_rows(executor, tf::matrix(x, 1, 4), tf::zip(values, indices),
                  tf::smallest<float, 6>{});
  finish();
  EXPECT_THAT(values[0].components, ElementsAre(IsNan(), 1, 1, 3, infinity, infinity));
  EXPECT_THAT(indices[0].components, ElementsAre(2, 1, 3, 0, -1, -1));
}

struct distance {
  TILEFOLD_HOST_DEVICE float operator()(point a, point b) const { return tf::dist(a, b); }
};

TEST_F(Edges, CoordinatesAreSubtractedAsGiven) {
  EXPECT_THAT(
      pairs_of<float>(array<point>(40, {1000000, 0, 0}), array<point>{{1000003, 0, 0}}, distance{}),
      testing::Each(3));
}

TEST_F(Edges, StridesAndOffsetsAreKept) {
  const array<float> x{1, 2, 4, 8, 16, 32, 64};
  const tf::view reversed(&x[2], 3, -1);
  EXPECT_THAT(rows_of<float>(tf::matrix(reversed, 3, 1)), ElementsAre(4, 2, 1));
  EXPECT_THAT(rows_of<index_t>(tf::matrix(reversed, 1, 3), tf::argmin<float>{}), ElementsAre(2));
  EXPECT_THAT(rows_of<float>(tf::matrix(&x[1], 1, 5)), ElementsAre(62));
  EXPECT_THAT(rows_of<float>(tf::matrix(&x[1], 2, 3, 0, 2)), ElementsAre(42, 42));

  array<float> out(5, -1);
  tf::reduce_rows(executor, tf::matrix(x.data(), 3, 2), tf::view(&out[4], 3, -2));
  finish();
  EXPECT_THAT(out, ElementsAre(48, -1, 12, -1, 3));
}

struct other_sources {
  TILEFOLD_HOST_DEVICE tf::maybe<float> operator()(index_t i, index_t j, float x) const {
    if (i == j) return tf::none;
    return x;
  }
};

TEST_F(Edges, NoValueIsNeitherCountedNorRanked) {
  const array<float> x{1, 2, 6};
  const auto sources = tf::zip(tf::indices(3), x);
  EXPECT_THAT(pairs_of<float>(tf::indices(3), sources, other_sources{}, tf::mean<float>{}),
              ElementsAre(4, 3.5, 1.5));
  EXPECT_THAT(pairs_of<index_t>(tf::indices(3), sources, other_sources{}, tf::argmin<float>{}),
              ElementsAre(1, 0, 0));
  const auto only_itself = tf::zip(tf::indices(1), tf::view(x.data(), 1));
  EXPECT_THAT(pairs_of<index_t>(tf::indices(1), only_itself, other_sources{}, tf::argmin<float>{}),
              ElementsAre(-1));
}

TEST_F(Edges, IntegersAreExactAndWiden) {
  const array<std::int32_t> large(1000, 2000000000);
  EXPECT_THAT(rows_of<std::int64_t>(tf::matrix(large, 1, 1000)), ElementsAre(2000000000000));
  const array<std::int64_t> close{(1LL << 60) + 1, 1LL << 60, (1LL << 60) + 2};
  EXPECT_THAT(rows_of<index_t>(tf::matrix(close, 1, 3), tf::argmin<std::int64_t>{}),
              ElementsAre(1));
}

}  // namespace
