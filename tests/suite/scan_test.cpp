// Scans of random data, against the reference.
#include "../scans.hpp"

namespace {

using Scan = executor_test;

TEST_F(Scan, RowsOfEveryWidth) {
  const auto x = random_array<std::int32_t>(70000, 1);
  index_t way = 0;
  for (const index_t columns :
       {1,   2,   3,   4,    5,    15,   16,   17,   18,    100,   127,  128,
        129, 512, 513, 1000, 2047, 4096, 4097, 9001, 16384, 16385, 34001}) {
    const index_t rows = 2 + (columns > 16 ? 9000 : 1500) / columns;
    check_order(tf::matrix(x.data(), rows, columns), emulated ? way++ : -1);
  }
}

TEST_F(Scan, StridedAndTransposedRows) {
  const auto x = random_array<std::int32_t>(70000, 2);
  index_t way = 0;
  for (const auto& [rows, columns] :
       {std::pair<index_t, index_t>{2, 9001}, {7, 63}, {33, 200}, {1500, 19}, {300, 1}}) {
    check_order(tf::transpose(tf::matrix(x.data(), columns, rows)), emulated ? way++ : -1);
    check_order(tf::matrix(x.data() + 2 * columns, rows, columns, 2 * columns + 3, -2), way++);
  }
}

TEST_F(Scan, OutputsOfAnyLayoutKeepTheirGaps) {
  const auto x = random_array<std::int32_t>(3000, 3);
  for (const auto& [down, along] :
       {std::pair<index_t, index_t>{100, 1}, {103, 1}, {-102, 1}, {250, -2}, {1, 30}, {2, 64}}) {
    const index_t first = std::max<index_t>(-29 * down, -99 * along) + 3;
    expect_as_reference<std::int32_t>(8000, [&, down = down, along = along](auto on, auto& out) {
      const auto output =
          tf::matrix(out.data() + std::max<index_t>(first, 3), 30, 100, down, along);
      return tf::scan_rows(on, tf::matrix(x, 30, 100), output, ordered_hash{}, every_way[down & 3]);
    });
  }
}

TEST_F(Scan, LongRowsIntoUnalignedAndStridedOutputs) {
  const auto x = random_array<std::int32_t>(9000, 4);
  for (const index_t step : {1, 2}) {
    expect_as_reference<std::int32_t>(18002, [&](auto on, auto& out) {
      return tf::scan_rows(on, tf::matrix(x, 1, 9000), tf::matrix(out.data() + 1, 1, 9000, 0, step),
                           ordered_hash{}, every_way[step]);
    });
  }
}

TEST_F(Scan, RaggedRows) {
  const auto x = random_array<std::int32_t>(emulated ? 20001 : 400001, 4);
  std::mt19937 generator(4);
  index_t way = 0;
  for (const double shortest : {0.2, 3.0, 100.0, 6000.0}) {
    array<std::int32_t> offsets{5};
    std::uniform_real_distribution<double> uniform;
    while (offsets.back() < std::ssize(x) - 2) {
      const double end = offsets.back() + shortest * std::pow(1 - uniform(generator), -1 / 1.2);
      offsets.push_back(
          static_cast<std::int32_t>(std::min(end, static_cast<double>(x.size() - 2))));
    }
    check_order(tf::ragged(x, offsets), emulated ? way++ : -1);
  }
  array<std::int32_t> mostly_empty(70000, 9000);
  mostly_empty.front() = 0;
  mostly_empty.back() = 15000;
  check_order(tf::ragged(x, mostly_empty));
  const array<std::int32_t> late{15000, 15003, 20001};
  check_order(tf::ragged(x, late));
  const array<std::int32_t> on_edges{4096, 8192, 8192, 12287, 12289, 16384};
  check_order(tf::ragged(x, on_edges));
  const array<std::int32_t> one_tile{0, 1, 16, 4096};
  check_order(tf::ragged(tf::view(x.data(), 4096), one_tile));
}

struct difference {
  TILEFOLD_HOST_DEVICE std::int32_t operator()(std::int32_t a, std::int32_t b) const {
    return a - b;
  }
};

TEST_F(Scan, RaggedRowsWithAValueForEach) {
  const auto x = random_array<std::int32_t>(14000, 10);
  const array<std::int32_t> offsets{0, 3, 3, 200, 13000, 13001, 13500};
  const auto rows = tf::zip(tf::ragged(x, offsets), tf::per_row(tf::view(x.data(), 6)));
  for (const tf::scan_options way : every_way)
    check_scan<std::int32_t>(rows, difference{}, ordered_hash{}, way);
}

TEST_F(Scan, InPlaceAsIntoAnotherArray) {
  const auto x = random_array<std::int32_t>(24006, 5);
  for (const tf::scan_options way : every_way) {
    for (const bool transposed : {false, true}) {
      const auto shape = [&](auto* data) {
        return transposed ? tf::matrix(data, 2, 12003, 1, 2) : tf::matrix(data, 2, 12003);
      };
      auto in_place = x;
      std::vector<std::int32_t> expected(x.size());
      tf::scan_rows(executor, shape(std::as_const(in_place).data()), shape(in_place.data()),
                    ordered_hash{}, way);
      tf::scan_rows(tf::reference{}, shape(x.data()), shape(expected.data()), ordered_hash{}, way);
      finish();
      EXPECT_TRUE(tf::compare(in_place, expected));
    }
  }
}

struct near_one {
  TILEFOLD_HOST_DEVICE float operator()(float x) const { return 1 + x / 64; }
};

TEST_F(Scan, TheFoldsThatRound) {
  const auto x = random_array<float>(10002, 6);
  const auto rows = tf::matrix(x, 2, 5001);
  check_scan<float>(rows, exp_sin{});
  check_scan<float>(rows, near_one{}, tf::prod<float>{}, every_way[1]);
  check_scan<float>(rows, tf::var<float>{}, every_way[2]);
  check_scan<float>(rows, tf::logsumexp<float>{}, every_way[3]);
}

struct gated {
  TILEFOLD_HOST_DEVICE tf::recurrence<point>::step operator()(point x, float row, index_t j) const {
    return {j % 700 == 0 ? 0 : 0.99F, row * x};
  }
};

TEST_F(Scan, ARecurrenceOfVectorsOverAZip) {
  const auto x = random_array<point>(6003, 7);
  const auto scales = random_array<float>(3, 8);
  check_scan<point>(
      tf::zip(tf::matrix(x, 3, 2001), tf::per_row(scales), tf::per_column(tf::indices(2001))),
      gated{}, tf::recurrence<point>{});
}

TEST_F(Scan, LongVectors) {
  using wide = tf::vec<std::int32_t, 40>;
  const auto x = random_array<wide>(5000, 9);
  check_scan<wide>(tf::matrix(x.data(), 3, 300), every_way[3]);
  check_scan<wide>(tf::matrix(x.data(), 50, 7, 8), every_way[1]);
  check_scan<wide>(tf::matrix(x, 1, 5000));
  check_scan<wide>(tf::transpose(tf::matrix(x.data(), 300, 2)), every_way[2]);
  const array<std::int32_t> offsets{3, 3, 128, 130, 700};
  check_scan<wide>(tf::ragged(tf::view(x.data(), 750), offsets), every_way[2]);
}

TEST_F(Scan, StatesTooLargeToPassBetweenWarps) {
  using wide = tf::vec<std::int32_t, 260>;
  const auto x = random_array<wide>(300, 9);
  const array<std::int32_t> offsets{1, 1, 250, 299};
  check_scan<wide>(tf::ragged(x, offsets));
  check_scan<wide>(tf::ragged(x, offsets), every_way[3]);
}

}  // namespace
