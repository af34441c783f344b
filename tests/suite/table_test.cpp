// `tabulate`.
#include <complex>

#include "../harness.hpp"

namespace {

using Tabulate = executor_test;
using testing::ElementsAre;

struct digits {
  TILEFOLD_HOST_DEVICE index_t operator()(index_t i, index_t j) const { return 100000 * i + j; }
};

/// Checks every result, and that nothing else is written.
void check_layout(index_t rows, index_t columns, index_t down, index_t along, index_t first = 0) {
  SCOPED_TRACE(testing::Message() << rows << " x " << columns << ", strides " << down << ", "
                                  << along);
  array<std::int32_t> actual(first + rows * std::abs(down) + columns * std::abs(along), -1);
  std::vector<std::int32_t> expected(actual.size(), -1);
  tf::tabulate(executor, tf::indices(rows), tf::indices(columns),
               tf::matrix(actual.data() + first, rows, columns, down, along), digits{});
  for (index_t i = 0; i < rows; ++i) {
    for (index_t j = 0; j < columns; ++j)
      expected[first + i * down + j * along] = static_cast<std::int32_t>(digits{}(i, j));
  }
  finish();
  EXPECT_TRUE(std::ranges::equal(actual, expected));
}

TEST_F(Tabulate, EveryShape) {
  for (const index_t rows : {0, 1, 2, 17, 300, 5000}) {
    for (const index_t columns : {0, 1, 3, 4, 100, 256, 257, 1028, 9001}) {
      if (rows * columns > (emulated ? 100000 : 3000000)) continue;
      check_layout(rows, columns, columns, 1);
      check_layout(rows, columns, 1, rows);
    }
  }
}

TEST_F(Tabulate, GapsStridesAndUnalignedStarts) {
  check_layout(30, 40, 44, 1);
  check_layout(30, 60, 64, 1);
  check_layout(30, 60, 64, 1, 1);
  check_layout(30, 60, 61, 1);
  for (const index_t first : {1, 2, 3}) {
    for (const index_t columns : {4, 12, 52, 100, 420})
      check_layout(70, columns, columns, 1, first);
  }
  check_layout(30, 40, 41, 1);
  check_layout(30, 41, 41, 1, 3);
  check_layout(300, 1, 2, 1, 1);
  check_layout(30, 40, 90, 2);
  check_layout(30, 40, -40, -1, 1200);
}

TEST_F(Tabulate, WideRowsThatStartInsideSectors) {
  for (const index_t columns : {1145, 1146, 1151, 1153}) check_layout(90, columns, columns, 1);
  check_layout(90, 1152, 1155, 1, 3);
  check_layout(90, 1152, 1152, 1, 2);
  check_layout(2, 9001, 9001, 1, 5);
  check_layout(90, 1151, -1153, 1, 89L * 1153);
}

TEST_F(Tabulate, LongerThanAGridsShortAxes) {
  const index_t count = emulated ? 1 << 17 : 1 << 22;
  array<std::int32_t> out(count);
  tf::tabulate(executor, tf::indices(1), tf::indices(count), out, digits{});
  finish();
  EXPECT_EQ(out.back(), count - 1);
  tf::tabulate(executor, tf::indices(count), tf::indices(1), out, digits{});
  finish();
  EXPECT_EQ(out.back(), static_cast<std::int32_t>(100000 * (count - 1)));
}

/// Reports any index outside its sequence.
struct ramp {
  index_t count;
  int* flag;
  TILEFOLD_HOST_DEVICE float operator()(index_t i) const {
    if (i < 0 || i >= count) *flag = 1;
    return tf::sin(0.01F * static_cast<float>(i));
  }
};
struct shifted_product {
  TILEFOLD_HOST_DEVICE point operator()(float a, point b, float c) const { return a * b + c; }
};

TEST_F(Tabulate, ComputedSequencesZipsAndVectors) {
  array<int> flag(1, 0);
  for (const index_t columns : {68, 69}) {
    const auto points = random_array<point>(columns, 1);
    expect_as_reference<point>(101 * columns, [&](auto on, auto& out) {
      return tf::tabulate(on, tf::generate<float>(101, ramp{101, flag.data()}),
                          tf::zip(points, tf::generate<float>(columns, ramp{columns, flag.data()})),
                          out, shifted_product{});
    });
  }
  EXPECT_EQ(flag[0], 0);
}

struct upper_triangle {
  TILEFOLD_HOST_DEVICE tf::maybe<tf::vec<float, 2>> operator()(float a, float b) const {
    return {{a, b}, a < b};
  }
};

TEST_F(Tabulate, NoValueLeavesTheOutputAsItWas) {
  using number = std::complex<float>;
  const array<float> x{1, 2};
  array<number> out(4, 9);
  tf::tabulate(executor, x, x, out, upper_triangle{});
  finish();
  EXPECT_THAT(out, ElementsAre(number(9), number(1, 2), number(9), number(9)));
}

template <int Components>
void check_distances(index_t rows, index_t columns) {
  const auto a = random_array<tf::vec<float, Components>>(rows, 2);
  const auto b = random_array<tf::vec<float, Components>>(columns, 3);
  expect_as_reference<float>(rows * columns, [&](auto on, auto& out) {
    return tf::tabulate(on, a, b, out, squared_distance{});
  });
}

using long_result = tf::vec<std::int32_t, 37>;
struct most_differences {
  TILEFOLD_HOST_DEVICE tf::maybe<long_result> operator()(const long_result& a, index_t j) const {
    return {a - static_cast<std::int32_t>(j), (a[0] + j) % 5 != 0};
  }
};

TEST_F(Tabulate, LongResults) {
  const auto a = random_array<long_result>(23, 4);
  for (const auto& [columns, pitch] : {std::pair<index_t, index_t>{3, 3}, {65, 67}, {140, 140}}) {
    expect_as_reference<long_result>(
        23 * pitch, [&, n = columns, down = pitch](auto on, auto& out) {
          return tf::tabulate(on, a, tf::indices(n), tf::matrix(out.data(), 23, n, down),
                              most_differences{});
        });
  }
}

struct all_differences {
  template <class Long>
  TILEFOLD_HOST_DEVICE Long operator()(const Long& a, index_t j) const {
    return a - static_cast<std::int32_t>(j);
  }
};

/// The output starts `first` results into its array, and so inside a sector.
template <int Components>
void check_runs_of_results() {
  using result = tf::vec<std::int32_t, Components>;
  const auto a = random_array<result>(5, 5);
  for (const index_t first : {0, 1}) {
    expect_as_reference<result>(5 * 131 + 2, [&](auto on, auto& out) {
      return tf::tabulate(on, a, tf::indices(131), tf::matrix(out.data() + first, 5, 131),
                          all_differences{});
    });
  }
}

TEST_F(Tabulate, RunsOfLongResults) {
  check_runs_of_results<6>();
  check_runs_of_results<37>();
}

TEST_F(Tabulate, LongVectors) {
  check_distances<100>(90, 70);
  check_distances<4100>(3, 5);
}

TEST_F(Tabulate, WrongOutputsAreRefused) {
  array<float> x(12);
  const tf::view<const float> two(x.data(), 2), three(x.data() + 2, 3);
  const auto into = [&](const auto& output) {
    return [&, output] { tf::tabulate(executor, two, three, output, squared_distance{}); };
  };
  expect_error(into(tf::matrix(x.data() + 6, 3, 2)),
               "output is 3 x 2, but there are 2 x 3 results");
  expect_error(into(tf::view(x.data() + 6, 5)), "output has 5 elements, but there are 2 x 3");
  expect_error(into(tf::view(x.data() + 4, 6)), "output .* overlaps columns");
  expect_error(into(tf::matrix(x.data() + 6, 2, 3, 1)), "output overlaps itself");
}

}  // namespace
