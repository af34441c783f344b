// Rows of seeded random shapes and layouts, against the reference.
#include "../harness.hpp"

namespace {

using Rows = executor_test;

/// Spread evenly over the orders of magnitude from 1 to `most`.
index_t random_extent(std::mt19937& generator, index_t most) {
  return static_cast<index_t>(
      std::pow(static_cast<double>(most), std::uniform_real_distribution<>()(generator)));
}

/// Offsets of `rows` rows, most of them short, some empty, and a few of up to `longest`.
array<index_t> skewed_offsets(index_t first, index_t rows, index_t longest,
                              std::mt19937& generator) {
  array<index_t> offsets{first};
  offsets.reserve(rows + 1);
  for (index_t i = 0; i < rows; ++i) {
    offsets.push_back(offsets.back() + random_extent(generator, random_extent(generator, longest)) -
                      1);
  }
  return offsets;
}

TEST_F(Rows, EveryWidthUpToSeventy) {
  const auto x = random_array<float>(70L * 37, 1);
  for (index_t columns = 0; columns <= 70; ++columns) {
    SCOPED_TRACE(columns);
    check_rows<float>(tf::matrix(x.data(), 37, columns), exp_sin{});
    check_rows<float>(tf::transpose(tf::matrix(x.data(), columns, 37)), exp_sin{});
  }
}

TEST_F(Rows, RandomShapesAndStrides) {
  constexpr index_t most = 60000;
  const auto x = random_array<float>(16 * most, 2);
  std::mt19937 generator(2);
  for (int trial = 0; trial < 60; ++trial) {
    const index_t columns = random_extent(generator, most);
    const index_t rows = random_extent(generator, std::min<index_t>(most / columns, 3000));
    const index_t inner = std::array{1, 1, 1, 2, -1}[generator() % 5];
    const index_t outer =
        (columns * std::abs(inner) + index_t(generator() % 3)) * (trial % 7 == 0 ? -1 : 1);
    const auto matrix = tf::matrix(&x[8 * most + generator() % 4], rows, columns, outer, inner);
    SCOPED_TRACE(testing::Message()
                 << rows << " x " << columns << ", strides " << outer << ", " << inner);
    check_rows<float>(matrix, exp_sin{});
    check_rows<index_t>(matrix, tf::argmax<float>{});
    if (columns <= 3000) check_rows<index_t>(tf::transpose(matrix), tf::argmax<float>{});
  }
}

TEST_F(Rows, RandomRaggedRows) {
  std::mt19937 generator(3);
  for (int trial = 0; trial < 30; ++trial) {
    const index_t rows = random_extent(generator, 3000);
    const auto offsets =
        skewed_offsets(trial % 3 == 0 ? 700 : 0, rows, 1 + 300000 / rows, generator);
    const auto x = random_array<float>(offsets.back() + (trial % 2 == 0 ? 900 : 1), trial);
    SCOPED_TRACE(testing::Message() << rows << " rows of " << x.size());
    check_rows<float>(tf::ragged(x, offsets), exp_sin{});
    check_rows<index_t>(tf::ragged(tf::view(x.data() + 1, std::ssize(x) - 1), offsets),
                        tf::argmin<float>{});
  }
}

TEST_F(Rows, OneHugeRaggedRowAmongEmptyOnes) {
  const auto x = random_array<float>(600000, 4);
  array<index_t> offsets(3000, 3);
  std::fill(offsets.begin() + 1500, offsets.end(), 599990);
  check_rows<float>(tf::ragged(x, offsets), exp_sin{});
}

struct weighted {
  TILEFOLD_HOST_DEVICE double operator()(float x, double scale, std::int32_t weight,
                                         index_t j) const {
    return tf::abs(x * scale * weight) + static_cast<double>(j % 3);
  }
};

TEST_F(Rows, PerRowAndPerColumnValues) {
  for (const auto& [rows, columns] : {std::pair{700, 3}, {50, 100}, {2, 20001}}) {
    const auto x = random_array<float>(index_t{rows} * columns, 5);
    const auto scales = random_array<double>(rows, 6);
    const auto weights = random_array<std::int32_t>(columns, 7);
    for (const auto& matrix :
         {tf::matrix(x, rows, columns), tf::transpose(tf::matrix(x, columns, rows))}) {
      check_rows<double>(tf::zip(matrix, tf::per_row(scales),
                                 tf::per_column(tf::zip(weights, tf::indices(columns)))),
                         weighted{});
    }
  }
}

struct above_threshold {
  TILEFOLD_HOST_DEVICE tf::maybe<float> operator()(float x, float weight, float threshold) const {
    return {x * weight, x > threshold};
  }
};

TEST_F(Rows, RaggedZipsWithValuesLeftOut) {
  std::mt19937 generator(8);
  const auto offsets = skewed_offsets(0, 400, 5000, generator);
  const auto x = random_array<float>(offsets.back(), 8);
  const auto weights = random_array<float>(offsets.back(), 9);
  const auto thresholds = random_array<float>(400, 10);
  check_rows<float>(tf::zip(tf::ragged(tf::zip(x, weights), offsets), tf::per_row(thresholds)),
                    above_threshold{}, tf::mean<float>{});
}

struct scaled {
  TILEFOLD_HOST_DEVICE point operator()(point p, float scale) const { return p * p * scale; }
};

TEST_F(Rows, VectorsAndComputedElements) {
  for (const auto& [rows, columns] : {std::pair{300, 2}, {30, 64}, {3, 9001}}) {
    const auto p = random_array<point>(index_t{rows} * columns, 11);
    const auto x = random_array<float>(index_t{rows} * columns, 12);
    check_rows<point>(tf::matrix(tf::zip(p, tf::map<float>(x, exp_sin{})), rows, columns),
                      scaled{});
  }
}

TEST_F(Rows, LongResultsAtAnyAddress) {
  using wide = tf::vec<std::int32_t, 12>;
  const auto x = random_array<wide>(200, 13);
  for (const index_t first : {0, 1}) {
    expect_as_reference<std::int32_t>(40 * 12 + 1, [&](auto on, auto& out) {
      const tf::view<wide> results(reinterpret_cast<wide*>(out.data() + first), 40);
      return tf::reduce_rows(on, tf::matrix(x, 40, 5), results);
    });
  }
}

}  // namespace
