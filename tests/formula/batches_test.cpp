// Batches, segments and softmax.
#include "harness.hpp"

namespace {

using Batches = executor_test;
using Segments = executor_test;
using Softmax = executor_test;
using call_with = std::function<result(const formula::data&, const formula::batched_names&)>;

/// Batches of a[i], b[j] and x[i, j] or x[j, i] must give what each gives alone. They lie an odd
/// number of elements apart.
void expect_as_alone(index_t rows, index_t columns, const call_with& call) {
  constexpr index_t batches = 3;
  const index_t apart = rows * columns | 1;
  const floats all = random_reals(batches * apart, 1);
  const floats shared = random_reals(columns, 2);
  const auto data_of = [&](index_t first, const integers& count, const integers& stride) {
    const auto with = [&](integers shape, integers strides) {
      shape.insert(shape.begin(), count.begin(), count.end());
      strides.insert(strides.begin(), stride.begin(), stride.end());
      return formula::array(all.data() + first, shape, strides);
    };
    return formula::data{{"a", with({rows}, {1})},
                         {"b", with({columns}, {1})},
                         {"x", with({rows, columns}, {columns, 1})},
                         {"y", with({columns, rows}, {rows, 1})},
                         {"c", shared}};
  };
  numbers wanted;
  integers shape;
  for (index_t batch = 0; batch < batches; ++batch) {
    const result alone = call(data_of(batch * apart, {}, {}), {});
    wanted.insert(wanted.end(), alone.values.begin(), alone.values.end());
    shape = alone.shape;
  }
  shape.insert(shape.begin(), batches);
  const result together = call(data_of(0, {batches}, {apart}), {"a", "b", "x", "y"});
  EXPECT_EQ(together.shape, shape);
  EXPECT_TRUE(holds(together, wanted, 1e-4)) << rows << " x " << columns;
}

call_with reducing(const char* text, const formula::reduce_options& options = {}) {
  return [=](const formula::data& names, const formula::batched_names& batch) {
    formula::reduce_options own = options;
    own.batch = batch;
    return reduced(text, names, own);
  };
}

TEST_F(Batches, OfPairs) {
  expect_as_alone(20, 3000, reducing("vec(a[i] * b[j], c[j])"));
  expect_as_alone(40, 9, reducing("a[i] * b[j]", {.fold = "argmax", .keep = 2}));
  expect_as_alone(9, 33000, reducing("a[i] * b[j]", {.fold = "argmax", .keep = 2}));
}

TEST_F(Batches, OfRows) {
  for (const index_t columns : {3, 9000})
    expect_as_alone(2, columns, reducing("x[i, j] * exp(sin(c[j]))"));
  expect_as_alone(5, 700, reducing("y[j, i] * exp(sin(b[j]))"));
  const integers offsets{1, 4, 4, 2900};
  expect_as_alone(3, 3000, reducing("a[i] * b[j]", {.offsets = offsets}));
  const integers of_i{0, 1, 1, 3};
  expect_as_alone(3, 3000, reducing("a[i] * b[j]", {.segments = {of_i, offsets}}));
}

TEST_F(Batches, OfScans) {
  const integers offsets{0, 4, 9000};
  const auto scanning = [](const char* text, const std::optional<formula::array>& given = {}) {
    return [=](const formula::data& names, const formula::batched_names& batch) {
      return scanned(text, names, {.offsets = given, .batch = batch});
    };
  };
  expect_as_alone(1, 9000, scanning("x[i, j]"));
  expect_as_alone(2, 9000, scanning("a[i] * b[j]", offsets));
  expect_as_alone(3, 500, scanning("y[j, i]"));
}

TEST_F(Batches, OfTables) {
  const auto tabulating = [](const char* text) {
    return [=](const formula::data& names, const formula::batched_names& batch) {
      return tabulated(text, names, {.batch = batch});
    };
  };
  for (const index_t columns : {8, 13})
    expect_as_alone(7, columns, tabulating("a[i] * b[j] + c[j - 1]"));
  expect_as_alone(9, 13, tabulating("y[j, i] + a[i]"));
}

TEST_F(Batches, OfBins) {
  const auto scattering = [](const char* text, index_t width, index_t bins) {
    return [=](const formula::data& names, const formula::batched_names& batch) {
      return scattered(text, names,
                       {.start = "20 * b[j]", .width = width, .bins = bins, .batch = batch});
    };
  };
  expect_as_alone(1, 900, scattering("b[j] * k", 3, 20));
  expect_as_alone(1, 900, scattering("0.5", 3, 20));
  expect_as_alone(1, 90, scattering("0.5", 200, 300));
  for (const index_t width : {3, 9}) expect_as_alone(1, 90, scattering("b[j] * k", width, 40000));
  expect_as_alone(1, 90, scattering("0.5", 3, 90000));
  expect_as_alone(9, 50, [](const formula::data& names, const formula::batched_names& batch) {
    return binned("a[i] * b[j]", names, {.bins = 5, .range = {-1, 1}, .batch = batch});
  });
}

TEST_F(Batches, TakeAStridedOutputOrTheirOwnInput) {
  floats x{1, 2, 3, 4, 5, 6};
  floats sums(5, -1);
  const formula::data names{{"x", shaped(x, {3, 2})}};
  formula::reduce(on(), "x[j]", names, formula::array(&sums[4], {3}, {-2}), {.batch = {"x"}});
  EXPECT_THAT(sums, ElementsAre(11, -1, 7, -1, 3));
  formula::scan(on(), "x[j]", names, shaped(x, {3, 2}), {.batch = {"x"}});
  EXPECT_THAT(x, ElementsAre(1, 3, 3, 7, 5, 11));
  EXPECT_THAT(
      REFUSAL(formula::reduce(on(), "x[j]", names, formula::array(&x[3], {3}), {.batch = {"x"}})),
      HasSubstr("overlaps 'x'"));
}

TEST_F(Batches, KeepTheirAxisWhateverItsLength) {
  floats x{1, 2};
  EXPECT_THAT(reduced("x[j]", {{"x", shaped(x, {1, 2})}}, {.batch = {"x"}}).shape, ElementsAre(1));
  EXPECT_THAT(scanned("x[j]", {{"x", shaped(x, {0, 2})}}, {.batch = {"x"}}).shape,
              ElementsAre(0, 2));
  EXPECT_TRUE(holds(tabulated("2 * x", {{"x", x}}, {.batch = {"x"}}), {2, 4}));
}

TEST_F(Batches, MustAgree) {
  floats x(6);
  const formula::data names{{"x", shaped(x, {3, 2})}, {"y", shaped(x, {2, 3})}, {"s", 2}};
  const auto refusal = [&](const formula::batched_names& batch) {
    return REFUSAL(reduced("x[j]", names, {.batch = batch}));
  };
  EXPECT_THAT(refusal({"x", "y"}), HasSubstr("'x' has 3 along its first axis, but 'y' has 2"));
  EXPECT_THAT(refusal({"s"}), HasSubstr("'s', which has no axis"));
  EXPECT_THAT(refusal({"z"}), HasSubstr("'z', which is not in the data"));
}

TEST_F(Segments, OfEverySizeMeetOnlyTheirOwn) {
  const std::vector<int> of_i{2, 3, 3, 40, 45, 245, 250, 400, 401};
  const integers of_j{1, 5000, 5004, 5004, 5020, 5100, 7300, 9400, 9401};
  const doubles a = random_reals<double>(403, 1);
  const doubles b = random_reals<double>(9403, 2);
  numbers sums(a.size());
  numbers places(a.size(), -1);
  for (std::size_t s = 0; s + 1 < of_i.size(); ++s) {
    for (int i = of_i[s]; i < of_i[s + 1]; ++i) {
      double least = std::numeric_limits<double>::infinity();
      for (index_t j = of_j[s]; j < of_j[s + 1]; ++j) {
        if (i >= j) continue;
        sums[i] += a[i] * b[j];
        if (a[i] * b[j] < least) places[i] = static_cast<long double>(j);
        least = std::min(least, a[i] * b[j]);
      }
    }
  }
  const auto found =
      reduced_all("a[i] * b[j]", {{"a", a}, {"b", b}},
                  {.fold = {"sum", "argmin"}, .where = "i < j", .segments = {of_i, of_j}});
  EXPECT_TRUE(holds(found[0], sums, 1e-12));
  EXPECT_TRUE(holds(found[1], places));
}

TEST_F(Segments, MayBeNone) {
  const floats x{1, 2};
  const integers offsets{1};
  EXPECT_TRUE(
      holds(reduced("x[i] * x[j]", {{"x", x}}, {.fold = "min", .segments = {offsets, offsets}}),
            {inf, inf}));
}

TEST_F(Segments, AreChecked) {
  const floats x{1, 2, 3};
  const auto refusal = [&](const integers& of_i, const integers& of_j) {
    return REFUSAL(reduced("x[i] * x[j]", {{"x", x}}, {.segments = {of_i, of_j}}));
  };
  EXPECT_THAT(refusal({0, 3}, {0, 1, 3}), HasSubstr("has 2 offsets, but segments[1] has 3"));
  EXPECT_THAT(refusal({0, 3}, {0, 4}), HasSubstr("segments[1][1] is 4, but j has 3 values"));
  EXPECT_THAT(refusal({2, 1}, {0, 3}), HasSubstr("segments[0] must not fall"));
}

TEST_F(Softmax, IsStableAndSkipsWhatWhereDoes) {
  for (const index_t rows : {1, 20}) {
    const index_t columns = 3001;
    const floats a = random_reals(rows, 1);
    const floats b = random_reals(columns, 2);
    numbers wanted;
    for (const float scale : a) {
      long double weights = 0;
      long double total = 0;
      for (index_t j = 1; j < columns; ++j) {
        const long double weight = std::exp(static_cast<long double>(scale * b[j] + 200));
        weights += weight;
        total += weight / static_cast<long double>(j);
      }
      wanted.insert(wanted.end(), {1000 * total / weights, 1});
    }
    const result found = reduced("vec(float32(1000) / j, 1)", {{"a", a}, {"b", b}},
                                 {.where = "j > 0", .softmax = "a[i] * b[j] + 200"});
    EXPECT_TRUE(holds(found, wanted, 1e-4));
  }
}

TEST_F(Softmax, AtTheEdges) {
  const floats scores{-inf, 0, 0, -inf, -inf, -inf, 0, NAN, 0, -1e30F, 1e30F, -1e30F};
  EXPECT_TRUE(holds(reduced("j", {{"s", shaped(scores, {4, 3})}}, {.softmax = "s[i, j]"}),
                    {1.5, NAN, NAN, 1}));
  EXPECT_THAT(REFUSAL(reduced("j", {{"s", shaped(scores, {4, 3})}}, {.softmax = "s[j]"})),
              HasSubstr("softmax: it must be a scalar"));
}

}  // namespace
