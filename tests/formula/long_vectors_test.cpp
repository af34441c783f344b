// Each kernel of matrix products gives what the visit to all pairs does.
// tests/python/long_vectors_test.py has more formulas and sizes, but cannot run in the emulator.
#include "harness.hpp"

namespace {

class LongVectors : public executor_test {
 protected:
  /// No tile is full, and a sum has two runs.
  index_t rows = 40, columns = 150, width = 70;
  floats a, b, w;

  LongVectors() { draw(); }
  void draw() {
    a = random_reals(rows * width, 1);
    b = random_reals(columns * width, 2);
    w = random_reals(columns, 3);
  }
  formula::data data() {
    return {{"a", shaped(a, {rows, width})}, {"b", shaped(b, {columns, width})}, {"w", w}};
  }
  /// Duplicates, a close pair far from the others, sizes that float16 lacks, and NaN.
  void make_hard() {
    for (index_t c = 0; c < width; ++c) {
      a[c] = b[3 * width + c] = b[100 * width + c];
      a[width + c] = b[7 * width + c] = 1e6F;
      a[2 * width + c] *= 1e-25F;
      b[9 * width + c] *= 1e7F;
    }
    b[7 * width + 5] += 3;
    a[5 * width + 1] = NAN;
  }

  /// `kernel` is the one that a GPU takes.
  void expect_as_direct(std::string_view kernel, std::string_view text,
                        formula::reduce_options options, double tolerance = 0,
                        const formula::executor& where = on()) {
    options.method = "products";
    const std::vector<result> got = results_of([&](const formula::output& to) {
      const tf::plan chosen = formula::reduce(where, text, data(), to, options);
      EXPECT_TRUE(!on_gpu() || kernel.empty() || chosen.kernel == kernel) << chosen.kernel << text;
    });
    options.method = "direct";
    const std::vector<result> wanted = reduced_all(text, data(), options);
    for (std::size_t k = 0; k < got.size(); ++k)
      EXPECT_TRUE(holds(got[k], wanted[k].values, tolerance)) << text;
  }
};

TEST_F(LongVectors, SearchesAreExact) {
  make_hard();
  rows = 130;  // which takes a second block
  a.resize(rows * width, 0.25F);
  expect_as_direct("tensor search", "dist(a[i], b[j])", {.fold = {"min", "argmin"}});
  rows = 40;
  expect_as_direct("tensor search", "dot(a[i], b[j]) / (norm(a[i]) * norm(b[j]))",
                   {.fold = {"max", "argmax"}, .where = "w[j] > -0.5 and i != j", .keep = 4});
}

TEST_F(LongVectors, SearchesTellApartWhatFloat16Cannot) {
  width = 300;  // so that the targets do not stay in shared memory
  draw();
  for (index_t k = 0; k < 6 * width; ++k) b[80 * width + k] = b[k % width] * (1 + 1e-5F * a[k]);
  expect_as_direct("tensor search", "sqdist(a[i], b[j])", {.fold = {"argmin"}, .keep = 3});
}

TEST_F(LongVectors, SumsKeepFloat32sAccuracy) {
  expect_as_direct("tensor products", "w[j] * exp(-sqdist(a[i], b[j]) / 20)", {}, 2e-6);
  make_hard();
  expect_as_direct("tensor products", "-dist(a[i], b[j])",
                   {.fold = {"logsumexp"}, .where = "i < j"}, 2e-6);
}

TEST_F(LongVectors, ConditionsCountTheSamePairs) {
  for (floats* points : {&a, &b}) {
    for (float& x : *points) x = std::round(1.2F * x) * 0.1F;
  }
  expect_as_direct("tensor products", "j", {.where = "dot(a[i], b[j]) < 0.1"});
  expect_as_direct("tensor products", "floor(sqdist(a[i], b[j]) * 100)", {});
}

TEST_F(LongVectors, TablesRecomputeClosePairs) {
  make_hard();
  const result got = tabulated("dist(a[i], b[j])", data(), {.method = "products"});
  EXPECT_TRUE(holds(got, tabulated("dist(a[i], b[j])", data(), {.method = "direct"}).values, 1e-6));
  EXPECT_EQ(got.values[3], 0);
  EXPECT_EQ(got.values[100], 0);
  EXPECT_EQ(got.values[columns + 7], 3);
}

TEST_F(LongVectors, GeneralCoresTakeAnySumOverComponents) {
  make_hard();
  expect_as_direct("products", "sum(abs(a[i] - b[j]))", {.fold = {"min", "argmin"}, .keep = 2});
  expect_as_direct("products", "dist(a[i], b[j])", {.fold = {"argmin"}, .dtype = type::float64});
  expect_as_direct("products", "sum(b[j] * ((a[i] - cos(b[j])) / exp(b[j]))**2)",
                   {.where = "j > 9", .dtype = type::float64}, 1e-13);
  rows = 3;
  expect_as_direct("products", "norm((a[i] - b[j]) / (2 + b[0])) - dot(a[i], b[j])",
                   {.fold = {"argmax"}});
}

TEST_F(LongVectors, ListsHoldTheSamePairs) {
  make_hard();
  const auto listed = [&](const char* method) {
    return results_of([&](const formula::output& to) {
      formula::pairs(on(), "dist(a[i], b[j]) < 6.5 and i <= j", data(), to, {.method = method});
    })[1];
  };
  const result wanted = listed("direct");
  EXPECT_GT(wanted.values.size(), 500U);
  EXPECT_TRUE(holds(listed("products"), wanted.values));
}

TEST_F(LongVectors, BinsAndLongListsReadATable) {
  make_hard();
  expect_as_direct("best many", "dist(a[i], b[j])", {.fold = {"argmin"}, .keep = 70});
  const auto counts = [&](const char* method) {
    return binned("dist(a[i], b[j]) + dot(a[i], b[j]) / 9", data(),
                  {.bins = 300, .range = {4, 9}, .where = "i < j", .method = method});
  };
  EXPECT_TRUE(holds(counts("products"), counts("direct").values));
}

TEST_F(LongVectors, WeightedVectorsAreASecondProduct) {
  expect_as_direct("tensor products, weighted vectors",
                   "(a[i] - b[j]) * exp(-sqdist(a[i], b[j]) / 20)", {}, 1e-5);
  b[20 * width] = NAN;
  w[20] = -1;
  const formula::reduce_options attention{.where = "w[j] > -0.9 and i != 7",
                                          .softmax = "dot(a[i], b[j])"};
  expect_as_direct("tensor products, weighted vectors", "b[j]", attention, 1e-5);
  expect_as_direct("weighted vectors", "b[j] * cos(a[i][0] * w[j])",
                   {.where = "j != 20", .dtype = type::float64}, 1e-13);
}

TEST_F(LongVectors, PiecesCarryTheirStates) {
  const formula::executor in_pieces = formula::within(on(), 150'000);
  columns = 600;
  draw();
  expect_as_direct("", "b[j]", {.softmax = "-sum(abs(a[i] - b[j]))"}, 1e-5, in_pieces);
  expect_as_direct("", "sum(abs(a[i] - b[j]))", {.fold = {"argmin"}}, 0, in_pieces);
}

TEST_F(LongVectors, BatchesHaveTheirOwnScratch) {
  const formula::data batched{{"a", shaped(a, {2, 20, width})}, {"b", shaped(b, {2, 75, width})}};
  formula::reduce_options options{.fold = {"argmin"}, .batch = {"a", "b"}, .method = "products"};
  const result got = reduced("sqdist(a[i], b[j])", batched, options);
  options.method = "direct";
  EXPECT_TRUE(holds(got, reduced("sqdist(a[i], b[j])", batched, options).values));
}

using HalfFloats = executor_test;

template <class Half>
void expect_as_float32() {
  std::vector<Half> halves;
  for (const float x : random_reals(600, 4)) halves.push_back(Half::nearest(x));
  const floats singles(halves.begin(), halves.end());
  const std::vector edges{Half::nearest(-1), Half::nearest(0.1F), Half::nearest(0.7F)};
  const floats single_edges(edges.begin(), edges.end());
  const auto results = [](const auto& x, const formula::array& bins) {
    const formula::data names{{"x", x}, {"p", shaped(x, {100, 2, 3})}, {"e", shaped(x, {6, 100})}};
    return std::vector{reduced("x[j] * get(x, j + 1, 2) + sum(p[j % 100, 1])", names),
                       reduced("dot(e[i], e[j])", names, {.fold = {"argmin"}}),
                       binned("x[j]", names, {.edges = bins}), transformed(x)};
  };
  const std::vector<result> got = results(halves, edges);
  const std::vector<result> wanted = results(singles, single_edges);
  for (std::size_t k = 0; k < got.size(); ++k) {
    EXPECT_EQ(got[k].dtype, wanted[k].dtype);
    EXPECT_TRUE(holds(got[k], wanted[k].values, 1e-5)) << k;
  }

  std::vector<Half> squares(1200, Half::nearest(7));
  formula::tabulate(on(), "x[j] ** 2", {{"x", halves}}, shaped(squares, {600}, {2}));
  for (std::size_t j = 0; j < halves.size(); ++j) {
    EXPECT_EQ(squares[2 * j].bits, Half::nearest(singles[j] * singles[j]).bits);
    EXPECT_EQ(squares[2 * j + 1], 7);
  }
}

TEST_F(HalfFloats, Float16IsReadAsFloat32) { expect_as_float32<tf::float16>(); }
TEST_F(HalfFloats, Bfloat16IsReadAsFloat32) { expect_as_float32<tf::bfloat16>(); }

}  // namespace
