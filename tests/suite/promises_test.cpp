// Results are repeatable and accurate, and users' code sees only real elements.
#include <cstring>
#include <thread>

#include "../harness.hpp"

namespace {

using Promises = executor_test;
using testing::Each;

bool same_bits(const std::vector<float>& a, const std::vector<float>& b) {
  return a.size() == b.size() && std::memcmp(a.data(), b.data(), a.size() * sizeof(float)) == 0;
}

TEST_F(Promises, TheSameBitsAtEveryAddress) {
  constexpr index_t count = 90000;
  const auto x = random_array<float>(count, 1);
  const array<int> offsets{0, 5, 5, 80000, 80100, count};
  const auto results_at = [&](index_t shift) {
    array<float> moved(count + shift);
    std::copy(x.begin(), x.end(), moved.begin() + shift);
    const tf::view<const float> values(moved.data() + shift, count);
    return std::vector{rows_of<float>(tf::matrix(values, count / 4, 4), exp_sin{}),
                       rows_of<float>(tf::matrix(values, count / 100, 100), exp_sin{}),
                       rows_of<float>(tf::matrix(values, 1, count), exp_sin{}),
                       rows_of<float>(tf::transpose(tf::matrix(values, count / 3, 3)), exp_sin{}),
                       rows_of<float>(tf::ragged(values, offsets), exp_sin{})};
  };
  const auto first = results_at(0);
  for (const index_t shift : {0, 1, 2}) {
    EXPECT_TRUE(std::ranges::equal(results_at(shift), first, same_bits)) << shift;
  }
}

TEST_F(Promises, TheSameBitsOnEveryRun) {
  const auto targets = random_array<point>(20, 2);
  const auto sources = random_array<point>(5000, 3);
  const auto first = pairs_of<float>(targets, sources, gaussian{});
  for (int run = 0; run < 100; ++run) {
    ASSERT_TRUE(same_bits(pairs_of<float>(targets, sources, gaussian{}), first));
  }
}

struct a_tenth {
  TILEFOLD_HOST_DEVICE float operator()(index_t) const { return 0.1F; }
};

TEST_F(Promises, NoSumIsOneLongChain) {
#ifdef EMULATOR_TSAN
  GTEST_SKIP() << "skipped: too long under the sanitizer; the plain emulator runs it";
#endif
  constexpr index_t count = 1 << 25;
  const array<float> ones(2 * count, 1);
  const array<index_t> offsets{0, count};
  EXPECT_THAT(rows_of<float>(tf::transpose(tf::matrix(ones, count, 2))), Each(33554432));
  EXPECT_THAT(rows_of<float>(tf::matrix(ones, 2, count)), Each(33554432));
  EXPECT_THAT(rows_of<float>(tf::ragged(ones, offsets)), Each(33554432));
  const auto tenths = tf::generate<float>(1 << 22, a_tenth{});
  EXPECT_THAT(pairs_of<float>(tf::indices(9), tenths, source_itself{}),
              Each(testing::FloatNear(0.1F * (1 << 22), 5e-6F * 0.1F * (1 << 22))));
}

TEST_F(Promises, VarianceFarFromZero) {
  array<float> x(100000, 1e6F);
  for (std::size_t k = 0; k < x.size(); k += 2) x[k] += 1;
  EXPECT_THAT(rows_of<float>(tf::matrix(x, 2, 50000), tf::var<float>{}),
              Each(testing::FloatNear(0.25F, 1e-6F)));
}

TEST_F(Promises, ALongProductKeepsItsDigits) {
  array<float> x = random_array<float>(200000, 4);
  long double exact = 1;
  for (float& factor : x) exact *= factor = 1 + factor / 5000;
  EXPECT_THAT(rows_of<float>(tf::matrix(x, 1, 200000), tf::prod<float>{}),
              Each(testing::FloatEq(static_cast<float>(exact))));
}

/// Raises a flag when it is given anything but a 1.
struct watchful {
  int* flag;
  template <class... T>
  TILEFOLD_HOST_DEVICE float operator()(T... values) const {
    if (((values != 1) || ...)) *flag = 1;
    return 1;
  }
};

TEST_F(Promises, UsersCodeNeverSeesPadding) {
  array<int> flag(1, 0);
  const watchful watch{flag.data()};
  for (const index_t count : {3, 1025}) {
    array<float> fenced(count + 64, 2);
    std::fill_n(fenced.begin() + 32, count, 1);
    const auto ones = tf::map<float>(tf::view(&fenced[32], count), watch);
    const array<index_t> offsets{32, 32 + count};
    EXPECT_THAT(rows_of<float>(tf::matrix(ones, 1, count), watch), Each(count));
    EXPECT_THAT(rows_of<float>(tf::matrix(ones, count, 1), watch), Each(1));
    EXPECT_THAT(rows_of<float>(tf::ragged(tf::map<float>(fenced, watch), offsets), watch),
                Each(count));
    EXPECT_THAT(pairs_of<float>(ones, ones, watch), Each(count));
  }
  EXPECT_EQ(flag[0], 0);
}

TEST_F(Promises, EightThreadsEachGetTheirOwnSum) {
  std::vector<std::jthread> threads;
  for (int t = 1; t <= 8; ++t) {
    threads.emplace_back([t] {
      const array<float> x(140000, static_cast<float>(t));
      for (int run = 0; run < 2; ++run)
        EXPECT_THAT(rows_of<float>(tf::matrix(x, 1, 140000)), Each(140000 * t));
    });
  }
}

}  // namespace
