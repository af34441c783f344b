// The kernel for the k best of many sources.
#include <bit>

#include "../thresholds.hpp"

namespace {

using BestFew = executor_test;

constexpr index_t many_sources = 33000;

/// The source's own value. Target i has only every ith of those from 200 i² on.
struct thinned {
  template <class T>
  TILEFOLD_HOST_DEVICE tf::maybe<T> operator()(index_t i, index_t j, T value) const {
    return {value, i == 0 || (j % i == 0 && j >= 200 * i * i)};
  }
};

/// Values must match the reference's bit for bit.
template <template <class, int> class Fold, int K, class T>
tf::plan check_best_of(const array<T>& values, index_t targets = 9) {
  const auto sources = tf::zip(tf::indices(std::ssize(values)), values);
  array<tf::vec<T, K>> found(targets), expected(targets);
  const tf::plan plan = expect_as_reference<tf::vec<index_t, K>>(targets, [&](auto on, auto& at) {
    auto& best = std::same_as<decltype(on), tf::reference> ? expected : found;
    return tf::reduce_pairs(on, tf::indices(targets), sources, tf::zip(best, at), thinned{},
                            Fold<T, K>{});
  });
  EXPECT_TRUE(
      std::ranges::equal(std::as_bytes(std::span(found)), std::as_bytes(std::span(expected))));
  return plan;
}

TEST_F(BestFew, InAnyOrderWithTiesZerosAndNaN) {
  array<float> falling(many_sources), level(many_sources, infinity), zeros(many_sources);
  array<float> spoilt = random_array<float>(many_sources, 1);
  array<float> all_spoilt(many_sources, not_a_number);
  for (index_t j = 0; j < many_sources; ++j) {
    falling[j] = std::floor(static_cast<float>(-j) / 3);
    zeros[j] = j % 3 == 0 ? -0.0F : 0.0F;
  }
  spoilt[700] = spoilt[many_sources - 1] = -not_a_number;
  spoilt[6000] = -infinity;
  for (const auto* values : {&falling, &level, &zeros, &spoilt, &all_spoilt})
    EXPECT_EQ(kernel_of(check_best_of<tf::smallest, 5>(*values)), "best few");
}

TEST_F(BestFew, LongerThanAWarpAndOfOtherTypes) {
  array<double> reals = random_array<double>(many_sources, 2);
  reals[4321] = not_a_number;
  EXPECT_EQ(kernel_of(check_best_of<tf::largest, 33>(reals)), "best few");
  array<std::int32_t> integers = random_array<std::int32_t>(many_sources, 3);
  std::fill(integers.begin() + 7000, integers.end(), std::numeric_limits<std::int32_t>::min());
  EXPECT_EQ(kernel_of(check_best_of<tf::largest, 4>(integers)), "best few");
  std::fill(integers.begin() + 500, integers.end(), std::numeric_limits<std::int32_t>::max());
  check_best_of<tf::largest, 4>(integers);
}

TEST_F(BestFew, ALongListTakesFewSourcesToo) {
  for (const index_t sources : {1, 32, 34, 129}) {
    EXPECT_EQ(kernel_of(check_best_of<tf::largest, 33>(random_array<double>(sources, 5))),
              "best few");
  }
  check_best_of<tf::largest, 33>(array<double>{});
}

TEST_F(BestFew, MoreSourcesGetListsAndThenParts) {
  const auto check = [](index_t sources) {
    return check_best_of<tf::smallest, 5>(random_array<float>(sources, 4));
  };
  const auto kernel = [&](index_t sources) { return kernel_of(check(sources)); };
  EXPECT_THAT(cross_thresholds(1, many_sources, kernel, kernel),
              testing::ElementsAre("best few", "tiles"));
  EXPECT_GT(check(40000).split, 1);
}

}  // namespace
