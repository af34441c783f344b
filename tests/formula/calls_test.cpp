// Each call and its options, against plain loops.
#include <algorithm>
#include <complex>
#include <numbers>
#include <numeric>

#include "harness.hpp"

namespace {

using Reduce = executor_test;
using Scan = executor_test;
using Bins = executor_test;
using Fourier = executor_test;

const std::vector<std::string>& all_folds() {
  static const std::vector<std::string> names{"sum", "mean",   "var",    "prod",     "min",
                                              "max", "argmin", "argmax", "logsumexp"};
  return names;
}

/// Appends each of `all_folds` of a row to its list. The items are (term, j).
void fold_plainly(const std::vector<std::pair<long double, index_t>>& row,
                  std::vector<numbers>& folded) {
  long double sum = 0;
  long double squares = 0;
  long double product = 1;
  long double powers = 0;
  std::pair<long double, index_t> least{inf, -1};
  std::pair<long double, index_t> most{-inf, -1};
  for (const auto& [x, j] : row) {
    sum += x;
    squares += x * x;
    product *= x;
    powers += std::exp(x);
    if (x < least.first) least = {x, j};
    if (x > most.first) most = {x, j};
  }
  const long double n = row.size();
  const numbers all{sum,
                    sum / n,
                    squares / n - sum * sum / n / n,
                    product,
                    least.first,
                    most.first,
                    static_cast<long double>(least.second),
                    static_cast<long double>(most.second),
                    std::log(powers)};
  folded.resize(all.size());
  for (std::size_t k = 0; k < all.size(); ++k) folded[k].push_back(all[k]);
}

void expect_folds(const std::vector<result>& got, const std::vector<numbers>& wanted) {
  ASSERT_EQ(got.size(), wanted.size());
  for (std::size_t k = 0; k < got.size(); ++k)
    EXPECT_TRUE(holds(got[k], wanted[k], 1e-4)) << all_folds()[k];
}

TEST_F(Reduce, EveryFoldOfRowsOfAnyShapeAndOrder) {
  for (const auto& [rows, columns] :
       {std::pair<index_t, index_t>{70, 3}, {5, 130}, {1, 40000}, {3, 0}}) {
    const floats x = random_reals(rows * columns, 1);
    for (const integers& strides : {integers{columns, 1}, integers{1, rows}}) {
      std::vector<numbers> wanted;
      for (index_t i = 0; i < rows; ++i) {
        std::vector<std::pair<long double, index_t>> row;
        for (index_t j = 0; j < columns; ++j) {
          const float item = x[i * strides[0] + j * strides[1]];
          if (item > 0) row.emplace_back(std::sqrt(item), j);
        }
        fold_plainly(row, wanted);
      }
      SCOPED_TRACE(testing::PrintToString(strides));
      expect_folds(reduced_all("sqrt(x[i, j])", {{"x", shaped(x, {rows, columns}, strides)}},
                               {.fold = all_folds(), .where = "x[i, j] > 0"}),
                   wanted);
    }
  }
}

TEST_F(Reduce, RaggedRowsSeeTheirOwnIAndTheFlatJ) {
  const std::vector<int> offsets{2, 2, 5, 6, 900, 900, 1000};
  const floats x = random_reals(1010, 2);
  const floats a = random_reals(6, 3);
  std::vector<numbers> wanted;
  for (index_t i = 0; i < 6; ++i) {
    std::vector<std::pair<long double, index_t>> row;
    for (index_t j = offsets[i]; j < offsets[i + 1]; ++j) row.emplace_back(a[i] * x[j], j);
    fold_plainly(row, wanted);
  }
  expect_folds(
      reduced_all("a[i] * x[j]", {{"a", a}, {"x", x}}, {.fold = all_folds(), .offsets = offsets}),
      wanted);
}

TEST_F(Reduce, IntegersStayExactBesideFoldsOfReals) {
  const integers n{(1L << 60) + 1, 2, -(1L << 60)};
  const std::vector<result> got =
      reduced_all("n[j]", {{"n", n}}, {.fold = {"sum", "max", "logsumexp"}});
  EXPECT_TRUE(holds(got[0], {3}));
  EXPECT_TRUE(holds(got[1], {0x1p60L + 1}));
  EXPECT_EQ(got[2].dtype, type::float64);
  EXPECT_TRUE(holds(got[2], {0x1p60L}));
}

TEST_F(Reduce, PairsSkipWhatWhereLeavesOut) {
  for (const index_t n : {300, 1100}) {
    const floats p = random_reals(3 * n, 4);
    const floats q = random_reals(n, 5);
    numbers wanted(n * 3);
    for (index_t i = 0; i < n; ++i) {
      for (index_t j = i + 1; j < n; ++j) {
        const auto apart = [&](int c) {
          return static_cast<long double>(p[3 * i + c]) - p[3 * j + c];
        };
        for (int c = 0; c < 3; ++c)
          wanted[3 * i + c] += q[j] * apart(c) / std::hypot(apart(0), apart(1), apart(2));
      }
    }
    EXPECT_TRUE(holds(reduced("q[j] * (p[i] - p[j]) / dist(p[i], p[j])",
                              {{"p", shaped(p, {n, 3})}, {"q", q}}, {.where = "i < j"}),
                      wanted, 2e-5));
  }
}

TEST(Triangles, EveryWayToWriteOneCountsItsPairs) {
  const std::pair<const char*, long double> cases[] = {
      {"i < j", 499500},  {"j >= i", 500500},          {"i > j and j > 0", 498501},
      {"j <= i", 500500}, {"i < j or j == 0", 500500}, {"not i < j", 500500}};
  for (const auto& [where, pairs] : cases) {
    const numbers counts = reduced("1", {}, {.where = where, .shape = {1000, 1000}}).values;
    EXPECT_EQ(std::accumulate(counts.begin(), counts.end(), 0.0L), pairs) << where;
    EXPECT_TRUE(
        holds(binned("0", {}, {.bins = 1, .range = {0, 1}, .where = where, .shape = {1000, 1000}}),
              {pairs}))
        << where;
  }
}

TEST_F(Reduce, KeepsTheBestInOrderAndPadsWithTheIdentity) {
  const floats a = random_reals(40, 6);
  const floats b = random_reals(500, 7);
  numbers values;
  numbers indices;
  for (index_t i = 0; i < 40; ++i) {
    std::vector<std::pair<float, index_t>> row(5, {inf, -1});
    for (index_t j = 0; j < std::min<index_t>(i * i, 500); ++j)
      row.emplace_back(std::abs(a[i] - b[j]), j);
    std::ranges::sort(row);
    for (int k = 0; k < 5; ++k) {
      values.push_back(row[k].first);
      indices.push_back(row[k].second);
    }
  }
  const std::vector<result> got =
      reduced_all("abs(a[i] - b[j])", {{"a", a}, {"b", b}},
                  {.fold = {"argmin", "min"}, .where = "j < i * i", .keep = 5});
  EXPECT_TRUE(holds(got[0], indices));
  EXPECT_TRUE(holds(got[1], values));
}

TEST_F(Reduce, MixesRowsWithCostlyPartsOfIAndOfJ) {
  const floats x = random_reals(20L * 333, 8);
  const floats a = random_reals(20, 9);
  const floats b = random_reals(333, 10);
  numbers wanted(20);
  for (index_t k = 0; k < std::ssize(x); ++k)
    wanted[k / 333] += x[k] * std::tanh(a[k / 333]) * std::cos(b[k % 333]);
  floats out(40, 7);
  formula::reduce(on(), "x[i, j] * tanh(a[i]) * cos(b[j])",
                  {{"x", shaped(x, {20, 333})}, {"a", a}, {"b", b}}, shaped(out, {20}, {2}));
  for (index_t i = 0; i < 20; ++i) {
    EXPECT_NEAR(out[2 * i], wanted[i], 1e-5);
    EXPECT_EQ(out[2 * i + 1], 7);
  }
}

TEST(Tabulate, FillsAnOutputLargerThanTheCache) {
  constexpr int side = 2901;
  floats table(side * side + 1, -1);
  formula::tabulate(on(), "i * n + j", {{"n", side}}, shaped(table, {side, side}),
                    {.shape = {side, side}});
  floats wanted(table.size(), -1);
  std::iota(wanted.begin(), wanted.end() - 1, 0);
  EXPECT_TRUE(table == wanted);
}

TEST_F(Scan, GoesEitherWayAndShifts) {
  const floats x{1, 2, 3, 4, 5, 6};
  const formula::data names{{"x", shaped(x, {2, 3})}};
  EXPECT_TRUE(holds(scanned("x[i, j]", names, {.fold = "prod"}), {1, 2, 6, 4, 20, 120}));
  EXPECT_TRUE(
      holds(scanned("x[i, j]", names, {.fold = "prod", .exclusive = true}), {1, 1, 2, 1, 4, 20}));
  EXPECT_TRUE(
      holds(scanned("x[i, j]", names, {.fold = "prod", .reverse = true}), {6, 6, 3, 120, 30, 6}));
  EXPECT_TRUE(holds(scanned("x[i, j]", names, {.fold = "prod", .reverse = true, .exclusive = true}),
                    {6, 3, 1, 30, 6, 1}));
}

TEST_F(Scan, ARaggedOneIsFlatAndLeavesTheRestAlone) {
  const floats x{9, 5, 3, 4, 8, 2, 9};
  const integers offsets{1, 4, 4, 6};
  floats out(7, -1);
  formula::scan(on(), "x[j] + 10 * i", {{"x", x}}, out, {.fold = "min", .offsets = offsets});
  EXPECT_THAT(out, ElementsAre(-1, 5, 3, 3, 28, 22, -1));
}

TEST_F(Scan, DecaysEachComponentDownColumns) {
  constexpr index_t rows = 70;
  constexpr index_t columns = 300;
  const floats x = random_reals(rows * columns, 11);
  numbers wanted;
  for (index_t i = 0; i < rows; ++i) {
    long double slow = 0;
    long double gated = 0;
    for (index_t j = 0; j < columns; ++j) {
      const float item = x[j * rows + i];
      wanted.push_back(slow = 0.9F * slow + item);
      wanted.push_back(gated = item * gated + item);
    }
  }
  EXPECT_TRUE(
      holds(scanned("x[j, i]", {{"x", shaped(x, {columns, rows})}}, {.decay = "vec(0.9, x[j, i])"}),
            wanted, 1e-5));
}

TEST_F(Bins, APulseSeesItsItemAndItsBin) {
  constexpr index_t count = 700;
  for (const index_t bins : {50, 40000}) {
    floats at = random_reals(count, 12);
    for (float& centre : at) centre = 30 * centre + 25;
    at[3] = NAN;
    at[4] = inf;
    const floats gain = random_reals(bins, 13);
    numbers wanted(bins);
    for (index_t j = 5; j < count; ++j) {
      const auto start = static_cast<index_t>(std::floor(at[j] - 4));
      for (index_t k = std::max<index_t>(start, 0); k < std::min(start + 9, bins); ++k) {
        if (k != 20)
          wanted[k] += gain[k] * std::exp(-std::pow(static_cast<long double>(k) - at[j], 2));
      }
    }
    EXPECT_TRUE(
        holds(scattered("gain[k] * exp(-(k - at[j]) ** 2) * (j > 2)", {{"at", at}, {"gain", gain}},
                        {.start = "at[j] - 4", .width = 9, .bins = bins, .where = "k != 20"}),
              wanted, 1e-5));
  }
}

TEST_F(Bins, APulseOfNoIndexIsABox) {
  floats bins(6, 100);
  const tf::plan chosen = formula::scatter(
      on(), "height / 2", {{"height", 3}}, bins,
      {.start = "i + j", .width = 2, .where = "i != j", .accumulate = true, .shape = {3, 3}});
  EXPECT_THAT(bins, ElementsAre(100, 103, 106, 106, 103, 100));
  EXPECT_THAT(chosen.kernel, HasSubstr("count"));
}

TEST_F(Bins, ALatticesDistancesLandInTheirOwnBins) {
  floats p;
  numbers wanted(20);
  for (int k = 0; k < 400; ++k)
    p.insert(p.end(), {static_cast<float>(k % 20), std::floor(static_cast<float>(k) / 20)});
  for (std::size_t i = 0; i < p.size(); i += 2) {
    for (std::size_t j = i + 2; j < p.size(); j += 2) {
      const double apart = std::hypot(double{p[i] - p[j]}, p[i + 1] - p[j + 1]);
      if (apart <= 20) ++wanted[std::min(static_cast<int>(apart), 19)];
    }
  }
  EXPECT_TRUE(holds(binned("dist(p[i], p[j])", {{"p", shaped(p, {400, 2})}},
                           {.bins = 20, .range = {0, 20}, .where = "i < j"}),
                    wanted));
}

TEST_F(Bins, TakeEdgesAndVectorsOfWeights) {
  const floats x{-1, 0, 0.5, 1, 10, 11, NAN};
  const doubles edges{0, 1, 10};
  EXPECT_TRUE(holds(binned("x[j]", {{"x", x}}, {.edges = edges, .weight = "vec(1, x[j])"}),
                    {2, 0.5, 2, 11}));
}

numbers plain_spectrum(const std::vector<std::complex<double>>& values, const doubles& times,
                       const doubles& frequencies) {
  numbers parts;
  for (const double f : frequencies) {
    std::complex<double> sum = 0;
    for (std::size_t j = 0; j < values.size(); ++j)
      sum += values[j] * std::polar(1.0, -2 * std::numbers::pi * f * times[j]);
    parts.insert(parts.end(), {sum.real(), sum.imag()});
  }
  return parts;
}

TEST_F(Fourier, IsTheDftByDefault) {
  const floats values{1, 2, 3, 4};
  EXPECT_TRUE(holds(transformed(values), {10, 0, -2, 2, -2, 0, -2, -2}, 1e-6));
  EXPECT_EQ(transformed(values).dtype, type::complex64);
}

TEST_F(Fourier, TakesComplexValuesAndAxesOfAnyType) {
  const std::vector<std::complex<double>> values{{1, 2}, {-3, 0.5}, {0, 1}};
  const std::vector<int> times{0, 3, 10};
  EXPECT_TRUE(holds(transformed(values, {.times = times, .frequencies = tf::even(0.1, 0.07, 2)}),
                    plain_spectrum(values, {0, 3, 10}, {0.1, 0.17}), 1e-12));
}

/// Two signals, each with its own three points on a line of the plane.
TEST_F(Fourier, TakesSeveralAxesAndBatches) {
  const doubles values{1, -3, 2, 0.5, 4, -1};
  const floats times{0, 0, 3, 6, 10, 20, 1, 2, 2, 4, 5, 10};
  numbers wanted;
  for (const auto& [own, when] : {std::pair(0, doubles{0, 3, 10}), {3, {1, 2, 5}}}) {
    const std::vector<std::complex<double>> signal(&values[own], &values[own] + 3);
    std::ranges::copy(plain_spectrum(signal, when, {0.1, 0.16, 0.17, 0.23}),
                      std::back_inserter(wanted));
  }
  for (const char* method : {"direct", "nufft"}) {
    const result sums =
        transformed(formula::array(values.data(), {2, 3}),
                    {.times = formula::array(times.data(), {2, 3, 2}),
                     .frequencies = tf::even_grid(tf::even(0.1, 0.07, 2), tf::even(0, 0.03, 2)),
                     .method = method});
    EXPECT_EQ(sums.shape, (integers{2, 2, 2}));
    EXPECT_TRUE(holds(sums, wanted, 1e-12));
  }
}

TEST_F(Bins, AScatterTakesSeveralAxesAndWraps) {
  const floats points{0.5, 2.25};
  const result mesh =
      scattered("prod(1 - abs(k - p[j]))", {{"p", formula::array(points.data(), {1, 2})}},
                {.start = "p[j]", .width = 2, .bins = {2, 3}, .periodic = true});
  EXPECT_TRUE(holds(mesh, {0.125, 0, 0.375, 0.125, 0, 0.375}));
}

}  // namespace
