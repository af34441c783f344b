// Both sides of each threshold of the GPU's planners, and where scratch comes from.
#include "../thresholds.hpp"

namespace {

using Plans = executor_test;
using testing::ElementsAre;

index_t resident_threads() { return tf::detail::facts_of(0).resident_threads(); }
int lanes_of(const tf::plan& plan) { return plan.lanes; }

TEST_F(Plans, WiderRowsGetMoreLanesThenMoreBlocks) {
  const integer_shapes shapes(100000);
  const auto shape = [&](index_t columns) { return shapes.rows(3, columns); };
  EXPECT_THAT(shapes.cross_rows(0, 100, shape, kernel_of), ElementsAre("along", "narrow"));
  EXPECT_THAT(
      shapes.cross_rows(0, 100, shape, [](const tf::plan& plan) { return plan.rows_per_thread; }),
      ElementsAre(1, 2, 4));
  EXPECT_THAT(shapes.cross_rows(128, 200, shape, lanes_of), ElementsAre(4, 8));
  EXPECT_THAT(shapes.cross_rows(17, 128, shape, lanes_of), ElementsAre(1, 2, 4, 8));
  EXPECT_THAT(shapes.cross_rows(200, 90000, shape, lanes_of), ElementsAre(4, 8, 16, 32, 64, 128));
  EXPECT_THAT(shapes.cross_rows(9, 90000, shape, is_split), ElementsAre(false, true));
}

TEST_F(Plans, MoreRowsGetFewerBlocksThenFewerLanes) {
  const index_t many = resident_threads();
  const integer_shapes shapes(4 * many + 20000);
  EXPECT_THAT(shapes.cross_rows(
                  1, many, [&](index_t rows) { return shapes.rows(rows, 17000); }, is_split),
              ElementsAre(false, true));
  EXPECT_THAT(shapes.cross_rows(
                  1, many, [&](index_t rows) { return shapes.rows(rows, 520); }, lanes_of),
              ElementsAre(8, 16));
}

TEST_F(Plans, TransposedRowsSplitWhenFewAndLong) {
  const index_t many = 2 * resident_threads();
  const integer_shapes shapes(many + 8000);
  EXPECT_THAT(shapes.cross_rows(
                  1, 9, [&](index_t rows) { return shapes.transposed(rows, 70); }, kernel_of),
              ElementsAre("across", "along"));
  EXPECT_THAT(
      shapes.cross_rows(
          9, 1000, [&](index_t columns) { return shapes.transposed(3, columns); }, is_split),
      ElementsAre(false, true));
  EXPECT_THAT(shapes.cross_rows(
                  2, many, [&](index_t rows) { return shapes.transposed(rows, 70); }, is_split),
              ElementsAre(false, true));
}

TEST_F(Plans, ManyPartsAreMergedInTwoPasses) {
  // A large state is loaded a few at a time, so that even a small device's parts need a second
  // pass.
  using wide = tf::vec<std::int32_t, 80>;
  const auto x = random_array<wide>(8000, 2);
  const tf::plan plan = check_rows<wide>(tf::matrix(x.data(), 2, 4000, 1, 2));
  EXPECT_GT(plan.scratch_bytes, 2 * plan.split * index_t{sizeof(wide)} + 256);
}

TEST_F(Plans, RaggedRowsGetMoreWarpsThenMoreRounds) {
  const index_t many = 80 * resident_threads();
  const integer_shapes shapes(many);
  array<index_t> offsets(4);
  const auto shape = [&](index_t count) {
    offsets = {0, 7, count - 9, count};
    return tf::ragged(shapes.items(count), offsets);
  };
  EXPECT_THAT(shapes.cross_rows(20, 5000, shape, is_split), ElementsAre(false, true));
  const auto has_more_rounds = [&](index_t count) {
    return shapes.plan(shape(count)).split * 32 * 16 < count;
  };
  EXPECT_THAT(cross_thresholds(20, many, has_more_rounds,
                               [&](index_t count) { check_rows<std::int32_t>(shape(count)); }),
              ElementsAre(false, true));
}

TEST_F(Plans, MoreTargetsGetTilesThenFewerLanes) {
  const integer_shapes shapes(100000);
  const auto shape = [](index_t targets) { return std::pair<index_t, index_t>(targets, 3000); };
  EXPECT_THAT(shapes.cross_pairs(1, 100, shape, kernel_of), ElementsAre("along", "tiles"));
  const auto short_shape = [](index_t targets) {
    return std::pair<index_t, index_t>(targets, 100);
  };
  const index_t many = 4 * resident_threads();
  EXPECT_THAT(integer_shapes(many).cross_pairs(9, many, short_shape,
                                               [](const tf::plan& plan) { return plan.lanes > 1; }),
              ElementsAre(false, true));
  EXPECT_THAT(shapes.cross_pairs(
                  1, 5000, [](index_t sources) { return std::pair<index_t, index_t>(40, sources); },
                  is_split),
              ElementsAre(false, true));
}

TEST_F(Plans, AnUnsplitPlanTakesNoScratch) {
  const integer_shapes shapes(1000);
  const tf::plan plan = check_rows<std::int32_t>(shapes.rows(100, 128));
  EXPECT_EQ(plan.split, 1);
  EXPECT_EQ(plan.scratch_bytes, 0);
  EXPECT_GT(plan.occupancy, 0);
  EXPECT_THAT(
      testing::PrintToString(plan),
      testing::MatchesRegex(
          "gpu along: lanes 8, .*tile 0, split 1, grid 7 x 128, shared memory .*occupancy.*"));
}

TEST_F(Plans, TheCallersScratch) {
  const array<std::int32_t> x(100000, 1);
  array<std::int32_t> y(1);
  const auto rows = tf::matrix(x, 1, 100000);
  const std::size_t bytes = integer_shapes::plan(rows).scratch_bytes;
  array<char> scratch(bytes + 1, 7);
  const auto call = [&](void* memory, std::size_t size) {
    tf::reduce_rows(tf::gpu{nullptr, memory, size}, rows, y);
  };
  expect_error([&] { call(scratch.data(), bytes - 1); },
               "scratch holds [0-9]+ bytes, but this call needs " + std::to_string(bytes));
  expect_error([&] { call(scratch.data() + 1, bytes); }, "multiple of 256");
  expect_error([&] { call(y.data(), 4); }, "scratch .* overlaps output");
  call(scratch.data(), bytes);
  finish();
  EXPECT_EQ(y[0], 100000);
  EXPECT_NE(scratch.front(), 7);
  EXPECT_EQ(scratch.back(), 7);
}

TEST_F(Plans, HostMemoryIsRefused) {
  if (tf::detail::device_attribute(cudaDevAttrPageableMemoryAccess, 0) != 0) {
    GTEST_SKIP() << "skipped: this GPU can read any host memory";
  }
  const std::vector<std::int32_t> x(4);
  array<std::int32_t> y(1);
  expect_error([&] { tf::reduce_rows(executor, tf::matrix(x, 1, 4), y); },
               "input is in host memory");
}

}  // namespace
