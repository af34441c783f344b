// What `explain` shows, and through it what the engine makes of a formula. None of this needs a
// GPU.
#include "harness.hpp"

namespace {

using testing::ContainsRegex;
using testing::Not;

class Explain : public testing::Test {
 protected:
  floats memory = floats(3000);
  formula::data names{{"a", memory},
                      {"b", memory},
                      {"s", 0.5},
                      {"p", shaped(memory, {1000, 3})},
                      {"q", shaped(memory, {1000, 3})}};

  std::string report(std::string_view text, const formula::reduce_options& options = {},
                     const formula::executor& where = tf::gpu{}) {
    std::ostringstream out;
    formula::reduce(formula::explain(where, out), text, names, {}, options);
    return out.str();
  }
  std::string loops(std::string_view text, const formula::reduce_options& options = {}) {
    const std::string all = report(text, options);
    return all.substr(0, all.find("algorithm:"));
  }
  std::string source(std::string_view text) {
    const std::string all = report(text);
    return all.substr(all.find("source:"), all.find("plan:") - all.find("source:"));
  }
};

TEST_F(Explain, ShowsWhatIsHoistedAndThePlan) {
  const std::string text = "log(s) * tanh(a[i]) * erf(b[j])";
  for (const std::string& shown : {report(text), report(text, {}, tf::cpu{})}) {
    EXPECT_THAT(shown, ContainsRegex("once:.*log.*for each i:.*tanh.*for each j:.*erf.*for each i "
                                     "and j:\n[^\n]* \\* [^\n]*\nterm.*plan: "));
  }
}

TEST_F(Explain, ConstantsAreFoldedAndCommonPartsShared) {
  EXPECT_EQ(loops("a[j] * (1 + 2 * sqrt(4))"),
            "for each j:\n  v3 = a[j]  # float32\n  v5 = v3 * 5  # float32\nterm: v5\n");
  EXPECT_THAT(loops("tanh(a[i] * b[j]) + a[i] * tanh(b[j] * a[i])"),
              Not(ContainsRegex("tanh.*tanh")));
}

TEST_F(Explain, TheWholeFormulaAllowsShortCuts) {
  EXPECT_THAT(loops("exp(-(a[i] - b[j]) ** 2 / (2 * s))"),
              ContainsRegex("for each i and j:\n[^\n]* - [^\n]*\n[^\n]*\n[^\n]*= scaled exp2"));
  EXPECT_THAT(loops("1 / sqrt(a[i] + b[j])"), HasSubstr("rsqrt"));
  EXPECT_THAT(loops("1 / sqrt(a[i] + b[j]) > 1"), Not(HasSubstr("rsqrt")));
  EXPECT_THAT(loops("1 / dist(p[i], q[j])"), HasSubstr("inverse length"));
  EXPECT_THAT(source("sinpi(a[j]) + cospi(a[j])"), HasSubstr("sinpi_and_cospi"));
  EXPECT_THAT(loops("a[i] * b[j]", {.where = "i < j and b[j] > 0"}), HasSubstr("are left out"));
}

TEST_F(Explain, EqualMathematicsHasOneForm) {
  const integers kinds(3000);
  names["t"] = kinds;
  for (const std::string root : {"", "sqrt"}) {
    for (const char* square :
         {"sum((p[i] - q[j]) ** 2)", "dot(p[i] - q[j], p[i] - q[j])", "norm(p[i] - q[j]) ** 2",
          "dist(p[i], q[j]) * dist(p[i], q[j])", "sum((p[i] - q[j]) * (p[i] - q[j]))"})
      EXPECT_EQ(loops(root + "(" + square + ")"), loops(root + "(sqdist(p[i], q[j]))"))
          << root << square;
  }
  EXPECT_THAT(report("p[t[i]][t[j]]", {}, tf::cpu{}),
              ContainsRegex("for each i and j:\n[^\n]*p\\[v., v.\\][^\n]*\nterm"));
  EXPECT_EQ(loops("sqdist(p[i], q[j]) ** -1.5"), loops("dist(p[i], q[j]) ** -3"));
  for (const char* power : {"6", "16", "-12", "2.5", "-15.5"})
    EXPECT_THAT(loops(std::string("(a[i] - b[j]) ** ") + power), Not(HasSubstr("**")));
  EXPECT_THAT(loops("dist(p[i], q[j]) ** 6"), Not(HasSubstr("length")));
}

TEST_F(Explain, ThePlanGivesItsReason) {
  const floats many(30000);
  names["p"] = names["q"] = shaped(many, {10000, 3});
  const auto on_cpu = [&](const char* text, const char* method = "") {
    return report(text, {.fold = {"argmin"}, .method = method}, tf::cpu{});
  };
  EXPECT_THAT(on_cpu("s * norm(q[j] - p[i])"), HasSubstr("algorithm: tree of boxes"));
  EXPECT_THAT(on_cpu("dist(p[i], q[j])", "direct"),
              HasSubstr("algorithm: direct, over all items, since method is direct"));
  EXPECT_THAT(on_cpu("dot(p[i], q[j])"), HasSubstr("bounds a difference"));
}

TEST_F(Explain, NumbersAndLengthsAreNotInTheSource) {
  const std::string text = "exp(-s * (a[i] - b[j]) ** 2)";
  const std::string first = source(text);
  names["s"] = -1e30;
  names["b"] = shaped(memory, {77}, {2});
  EXPECT_EQ(source(text), first);
}

TEST_F(Explain, NoNameOfTheUsersIsInTheSource) {
  names = {{"__syncthreads", memory}, {"asm", 2}, {"größe", memory}};
  const std::string strange = source("asm * __syncthreads[i] + größe[j]");
  names = {{"a", memory}, {"s", 2}, {"b", memory}};
  EXPECT_EQ(strange, source("s*a[i]+b[j]"));
}

}  // namespace
