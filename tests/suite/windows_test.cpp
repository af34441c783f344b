// scatter_windows, against known answers and the reference.
#include "../scatters.hpp"

namespace {

using Windows = executor_test;
using testing::Each;
using testing::ElementsAre;

struct constant {
  float value;
  template <class Item>
  TILEFOLD_HOST_DEVICE float operator()(Item, index_t) const {
    return value;
  }
};

/// The windows of a pulse that is 1, which a box of 1 must equal.
template <class Start>
std::vector<float> unit_windows(const array<Start>& starts, index_t bins, index_t width) {
  const auto filled = windows_of<float>(starts, bins, itself{}, width, constant{1});
  EXPECT_EQ(windows_of<float>(starts, bins, itself{}, width, tf::box{1}), filled);
  return filled;
}

TEST_F(Windows, AreClippedToTheOutput) {
  EXPECT_THAT(unit_windows<float>({-1, 2}, 4, 3), ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(unit_windows<float>({-3, 4, -2, 3}, 4, 3), ElementsAre(1, 0, 0, 1));
  EXPECT_THAT(unit_windows<float>({-100, -98, 1, -50}, 3, 100), ElementsAre(2, 3, 2));
}

TEST_F(Windows, ARealStartIsRoundedDownAndANonFiniteOneAddsNothing) {
  EXPECT_THAT(unit_windows<float>({-0.5F, 1.9F, not_a_number, infinity, -infinity, 1e30F}, 4, 2),
              ElementsAre(1, 1, 1, 0));
}

TEST_F(Windows, HugeStartsAndWidthsDoNotOverflow) {
  constexpr index_t most = std::numeric_limits<index_t>::max();
  EXPECT_THAT(unit_windows<index_t>({most, -most - 1, -most, 2 - most, 1, -5}, 3, most),
              ElementsAre(2, 3, 2));
  EXPECT_THAT(unit_windows<index_t>({index_t{1} << 32, (index_t{1} << 32) + 1}, 3, 2), Each(0));
}

TEST_F(Windows, NothingToAddGivesZeros) {
  for (const index_t bins : {index_t{3}, many_bins}) {
    EXPECT_THAT(unit_windows<float>({}, bins, 2), Each(0));
    EXPECT_THAT(unit_windows<float>({0, 1, 2}, bins, 0), Each(0));
  }
  EXPECT_TRUE(unit_windows<float>({0}, 0, 2).empty());
}

TEST_F(Windows, AnInfiniteTermStaysInItsWindow) {
  const array<float> starts{1};
  EXPECT_THAT(windows_of<float>(starts, 4, itself{}, 2, constant{infinity}),
              ElementsAre(0, infinity, infinity, 0));
  EXPECT_THAT(windows_of<float>(starts, 4, itself{}, 2, tf::box{infinity}),
              ElementsAre(0, infinity, infinity, 0));
}

TEST_F(Windows, EveryWidthAndNumberOfBins) {
  for (const index_t bins : {index_t{1}, index_t{7}, index_t{1000}, many_bins}) {
    for (const index_t width : {1, 2, 11, 12, 16, 17, 32, 33, 64, 65, 257, 1100}) {
      check_ramps(width > 100 ? 70 : 700, bins, width);
      check_windows<float>(random_between<float>(3000, -1200, double(bins), 2), bins, itself{},
                           width, tf::box{0.1F});
    }
  }
  check_ramps(3, many_bins, many_bins + 5);
  check_windows<float>(random_between<float>(99, -8e4, 8e4, 3), many_bins, itself{}, 75000,
                       tf::box{2});
}

TEST_F(Windows, Float64PulsesOnBothSidesOfShort) {
  for (const index_t bins : {index_t{300}, many_bins}) {
    for (const index_t width : {28, 29}) {
      check_windows<double>(random_between<float>(700, -30, double(bins), 6), bins, itself{}, width,
                            ramp{bins, width});
    }
  }
}

TEST_F(Windows, SortedItemsAndItemsInOneSpot) {
  for (const index_t bins : {index_t{300}, many_bins}) {
    auto sorted = random_between<float>(9000, 0, double(bins), 4);
    std::ranges::sort(sorted);
    check_ramps(random_between<float>(emulated ? 300000 : 3000000, 250, 251, 5), bins, 1);
    for (const index_t width : {3, 40}) {
      check_ramps(sorted, bins, width);
      check_ramps(random_between<float>(9000, 250, 251, 5), bins, width);
    }
  }
}

TEST_F(Windows, AllPairs) {
  for (const auto& [outer, inner] : {std::pair{1, 1}, {300, 3}, {2, 2500}, {50, 70}, {0, 40}}) {
    for (const auto& [bins, width] : {std::pair<index_t, int>{90, 3}, {90, 20}, {many_bins, 19}}) {
      const auto a = random_between<float>(outer, 0, double(bins), 6);
      const auto b = random_between<float>(inner, -9, 30, 7);
      check_windows<float>(tf::all_pairs(a, b), bins, difference{}, width, ramp{bins, width});
    }
  }
}

using echo = tf::vec<double, 2>;
using place = tf::vec<double, 3>;
struct by_distance {
  double scale;
  TILEFOLD_HOST_DEVICE tf::maybe<int> operator()(place a, place b) const {
    return {static_cast<int>(scale * tf::dist(a, b)) - 5, a[0] < 0.5};
  }
};
struct chirp {
  TILEFOLD_HOST_DEVICE tf::maybe<echo> operator()(place a, place b, index_t bin) const {
    return {{2 + a[1] * b[1], 2 + tf::cos(a[2] * static_cast<double>(bin))}, bin % 5 != 0};
  }
};

TEST_F(Windows, ZippedItemsVectorPulsesAndNoValue) {
  const auto a = random_array<place>(2100, 8);
  const auto b = random_array<place>(2100, 9);
  for (const index_t bins : {index_t{200}, many_bins}) {
    const by_distance first{double(bins) / 3};
    check_windows<echo>(tf::zip(a, b), bins, first, 64, tf::box{echo{0.1, -3}});
    EXPECT_EQ(windows_of<echo>(tf::zip(a, b), bins, first, 3, tf::box{2}),
              windows_of<echo>(tf::zip(a, b), bins, first, 3, tf::box{echo{2, 2}}));
    check_windows<echo>(tf::zip(a, b), bins, first, 5, chirp{});
    check_windows<echo>(tf::zip(a, b), bins, first, 40, chirp{});
  }
}

using long_vec = tf::vec<float, 130>;
struct long_pulse {
  TILEFOLD_HOST_DEVICE long_vec operator()(float x, index_t bin) const {
    long_vec value;
    for (int c = 0; c < long_vec::size(); ++c) value[c] = tf::abs(x) + float((bin + c) % 11);
    return value;
  }
};

TEST_F(Windows, VectorsTooLongForSharedMemory) {
  for (const index_t bins : {5, 600}) {
    const auto x = random_between<float>(100, -40, double(bins), 10);
    check_windows<long_vec>(x, bins, itself{}, 2, long_pulse{});
    check_windows<long_vec>(x, bins, itself{}, 40, long_pulse{});
  }
}

TEST_F(Windows, SubRangesAddUpInAStridedOutput) {
  for (const index_t bins : {index_t{100}, many_bins}) {
    const auto x = random_between<float>(1000, -20, double(bins), 11);
    const auto check = [&](const auto& pulse) {
      array<float> total(2 * bins, 1);
      const tf::view reversed(&total.back(), bins, -2);
      tf::scatter_windows(executor, std::span(x).first(10), reversed, itself{}, 20, pulse);
      tf::scatter_windows(executor, std::span(x).subspan(10), tf::add_to(reversed), itself{}, 20,
                          pulse);
      finish();
      EXPECT_TRUE(tf::compare(reversed, windows_of<float>(x, bins, itself{}, 20, pulse)));
      EXPECT_TRUE(tf::compare(tf::view(total.data(), bins, 2), std::vector<float>(bins, 1)));
    };
    check(ramp{bins, 20});
    check(tf::box{3});
  }
}

TEST_F(Windows, TheSameBitsOnEveryRunAndNoLongChain) {
  const index_t count = emulated ? 20000 : 1000000;
  const auto x = random_between<float>(count, 0, 7, 12);
  for (const auto& [bins, width] : {std::pair<index_t, int>{7, 1}, {40, 33}, {many_bins, 33}}) {
    const auto first = windows_of<float>(x, bins, itself{}, width, constant{0.1F});
    const auto exact = windows_of<float>(x, bins, itself{}, width, tf::box{0.1F});
    EXPECT_LT(tf::compare(first, exact).error, 5e-6);
    for (int run = 0; run < (emulated ? 1 : bins == 7 ? 100 : 5); ++run) {
      ASSERT_EQ(windows_of<float>(x, bins, itself{}, width, constant{0.1F}), first);
    }
  }
}

TEST_F(Windows, BadArgumentsAreNamed) {
  array<float> x(8), y(4);
  expect_error([&] { tf::scatter_windows(executor, x, y, itself{}, -3, tf::box{1}); },
               "scatter_windows: width must be 0 or more, but is -3");
  expect_error([&] { tf::scatter_windows(executor, x, x, itself{}, 1, tf::box{1}); },
               "output .* overlaps items");
  expect_error([&] { tf::zip(x, y); }, "member 1 has 8 elements, but member 2 has 4");
  expect_error([] { tf::all_pairs(tf::indices(index_t{1} << 32), tf::indices(index_t{1} << 31)); },
               "all_pairs: 4294967296 x 2147483648 overflow");
}

}  // namespace
