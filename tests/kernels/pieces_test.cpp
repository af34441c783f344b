// The pieces for users' own kernels.
#include "../harness.hpp"

namespace {

using Pieces = executor_test;

/// Reduces twice, to show that a second call may follow the first at once.
template <int Lanes>
__global__ void group_results(const float* x, index_t count, float* sums, index_t* places) {
  const index_t t = tf::block::thread_in_grid();
  const tf::argmax<float> argmax;
  float sum = 0;
  for (int round = 0; round < 2; ++round) {
    sum += tf::block::group_reduce<Lanes>(t < count ? x[t] : 0, tf::sum<float>{});
  }
  const auto own = t < count ? argmax.add(argmax.identity(), x[t], t % Lanes) : argmax.identity();
  const auto best = tf::block::group_reduce<Lanes>(own, argmax);
  if (t >= count) return;
  sums[t] = sum / 2;
  places[t] = argmax.finish(best);
}

template <int Lanes>
void check_groups(index_t groups) {
  const index_t count = groups * Lanes;
  const auto x = random_array<float>(count, Lanes);
  array<float> sums(count);
  array<index_t> places(count);
  tf::launch<Lanes>(executor, groups, group_results<Lanes>, x.data(), count, sums.data(),
                    places.data());
  finish();

  std::vector<float> expected_sums(groups);
  std::vector<index_t> expected_places(groups);
  tf::reduce_rows(tf::reference{}, tf::matrix(x, groups, Lanes), expected_sums);
  tf::reduce_rows(tf::reference{}, tf::matrix(x, groups, Lanes), expected_places,
                  tf::argmax<float>{});
  EXPECT_TRUE(tf::compare(tf::view(sums.data(), groups, Lanes), expected_sums));
  for (index_t t = 0; t < count; ++t) {
    ASSERT_EQ(sums[t], sums[t - t % Lanes]) << "every lane gets the same bits";
    ASSERT_EQ(places[t], expected_places[t / Lanes]);
  }
}

TEST_F(Pieces, GroupReduceInsideAWarp) {
  check_groups<1>(33);
  check_groups<8>(101);
  check_groups<32>(5);
}
TEST_F(Pieces, GroupReduceAcrossWarps) {
  check_groups<64>(37);
  check_groups<1024>(2);
}

/// A sum that depends on each element's value, its index and the order.
template <class Sequence>
__global__ void checksum(Sequence items, unsigned* out) {
  unsigned hash = 0;
  tf::block::for_each_tile<50>(items, [&](auto tile, index_t first) {
    for (index_t k = 0; k < tile.size(); ++k) hash = 31 * hash + tile[k] + unsigned(first + k);
  });
  out[tf::block::thread_in_grid()] = hash;
}

TEST_F(Pieces, ForEachTileShowsEveryThreadEveryElementInOrder) {
  for (const index_t count : {0, 49, 50, 51, 333}) {
    const auto x = random_array<std::int32_t>(count, 1);
    unsigned expected = 0;
    for (unsigned j = 0; j < count; ++j) expected = 31 * expected + x[j] + j;
    array<unsigned> out(128, 1);
    tf::launch<64>(executor, 2, checksum<tf::view<const std::int32_t>>, tf::view(x.data(), count),
                   out.data());
    finish();
    EXPECT_THAT(out, testing::Each(expected));
  }
}

__global__ void mark(index_t count, char* marks) {
  if (tf::block::thread_in_grid() < count) marks[tf::block::thread_in_grid()] += 1;
}

TEST_F(Pieces, LaunchCoversEachItemOnceWithBlocksToSuit) {
  const index_t many = 2 * tf::detail::facts_of(0).resident_threads() + 1;
  for (const auto& [count, threads] : {std::pair<index_t, int>{0, 32}, {33, 32}, {many, 256}}) {
    array<char> marks(count, 0);
    const tf::plan plan = tf::launch(executor, count, mark, count, marks.data());
    finish();
    EXPECT_THAT(marks, testing::Each(1));
    EXPECT_EQ(plan.threads, threads);
  }
  expect_error([] { tf::launch(executor, -1, mark, 0, nullptr); }, "items must be 0 or more");
  expect_error([] { tf::launch(executor, 1LL << 50, mark, 0, nullptr); }, "grid holds");
}

}  // namespace
