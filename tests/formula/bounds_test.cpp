// The bounds pass by itself: no value that the interpreter computes for a pair may leave the
// interval of its node. RANDOM_FORMULAS sets how many random formulas there are.
#include "passes/bounds.hpp"
#include "call/program.hpp"
#include "cpu/walker.hpp"
#include "random_formula.hpp"

namespace {

namespace engine = tf::detail::engine;
using engine::id;
using engine::no_node;

constexpr index_t points = 4;  // in each of the two boxes

/// The arrays that the formulas read. Each is a cluster, which may hold some hard values.
struct boxes {
  floats a = floats(points), b = a, x = floats(points * points), p = floats(3 * points), q = p;
  floats box = floats(3), cell = floats(9);
  doubles d = doubles(points), u = doubles(3 * points), v = u;
  integers n = integers(points), t = n;

  formula::data names() {
    return {{"a", a},
            {"b", b},
            {"d", d},
            {"n", n},
            {"t", t},
            {"s", 0.3},
            {"m", 3},
            {"L", shaped(box, {3})},
            {"cell", shaped(cell, {3, 3})},
            {"x", shaped(x, {points, points})},
            {"y", shaped(x, {points, points})},
            {"p", shaped(p, {points, 3})},
            {"q", shaped(q, {points, 3})},
            {"u", shaped(u, {points, 3})},
            {"v", shaped(v, {points, 3})}};
  }

  void draw(std::mt19937& generator) {
    const auto one_of = [&](std::initializer_list<double> some) {
      return some.begin()[generator() % some.size()];
    };
    const auto uniform = [&] { return std::uniform_real_distribution(-1.0, 1.0)(generator); };
    const auto fill = [&]<class T>(std::vector<T>& values, std::size_t components) {
      const double scale = one_of({1, 1, 1, 1, 3, 10, 100, 1e7, 1e-7, 1e19, 1e-21, 1e38, 1e-40});
      const double width = one_of({0, 1e-7, 1e-3, 0.1, 0.1, 1});
      const bool is_whole = generator() % 6 == 0;
      const std::array middle{uniform(), uniform(), uniform()};
      for (std::size_t k = 0; k < values.size(); ++k) {
        const double value = scale * (middle[k % components] + width * uniform());
        values[k] = static_cast<T>(tf::detail::real<T> ? (is_whole ? std::round(value) : value)
                                                       : std::clamp(3 * value, -9e18, 9e18));
      }
      if (tf::detail::real<T> && generator() % 5 == 0) {
        values[generator() % values.size()] =
            static_cast<T>(one_of({0.0, -0.0, 1, -1, HUGE_VAL, -HUGE_VAL, NAN, FLT_MAX, FLT_MIN}));
      }
    };
    for (floats* values : {&a, &b, &x}) fill(*values, 1);
    for (floats* values : {&p, &q}) fill(*values, 3);
    for (doubles* values : {&u, &v}) fill(*values, 3);
    for (integers* values : {&n, &t}) fill(*values, 1);
    fill(d, 1);
    for (float& side : box)
      side = static_cast<float>(one_of({1, 0.7, 0.7, 2.5, 40, -3, 0, HUGE_VAL}));
    const double side = one_of({0.1, 1, 1, 30});
    for (int k = 0; k < 9; ++k)
      cell[k] = static_cast<float>(side * (int{k % 4 == 0} + 0.6 * uniform()));
    const auto shear = static_cast<float>(one_of({0, 0, 0, 3, 500}));
    for (int c = 0; c < 3; ++c) cell[c] += shear * cell[3 + c];
    while (generator() % 4 == 0) std::fill_n(&cell[generator() % 3 * 3], 3, 0);
  }
};

/// A formula's nodes, each with its interval.
class bounded_formula {
 public:
  bounded_formula(const std::string& text, const formula::data& names, bool is_compared) {
    engine::call_options options{.formulas = {text}};
    options.fold = {is_compared ? "argmin" : "min"};
    options.shape = {points, points};
    engine::call given{options};
    for (const auto& [name, value] : names) given.add_data(name, value);
    job_ = engine::lowered(engine::prepare(given, {}).statements.at(0));
    for (engine::named_array& items : job_.nodes.arrays)
      items.point_to(given.arrays[items.slot].items.data);

    values_ = job_.nodes.needed_by(job_.term);
    engine::box_bounds bounds(job_.nodes);
    for (const id n : std::vector(values_)) {
      for (int c = 0; c < job_.nodes[n].components(); ++c) {
        const engine::interval own = bounds.of(n, c);
        scalars_.emplace_back(n, c);
        ends_.insert(ends_.end(), {own.low, own.high, own.least, own.most, own.may_be_nan});
      }
    }
    // Each `given` becomes a number.
    bounds_ =
        engine::rewritten(job_.nodes, ends_, [&](engine::graph& made, engine::node step, id n) {
          if (!step.is(engine::op::given)) return made.add(std::move(step));
          measures_.emplace_back(engine::box_bounds::measure_of(job_.nodes[n]),
                                 made.numbers.size());
          values_.push_back(measures_.back().first);
          return made.number({"a measure", step.type, 0});
        });
  }

  testing::AssertionResult holds() {
    engine::walker tiles(job_, values_, {}, {});
    testing::AssertionResult verdict = testing::AssertionSuccess();
    tiles.walk({0, points}, {0, points}, [&](engine::strips, int count) {
      for (const auto& [measure, number] : measures_) {
        const engine::kind type = job_.nodes[measure].type;
        long double most = -HUGE_VALL;
        for (int k = 0; k < count; ++k) most = std::fmax(most, read(tiles(measure), type, 0, k));
        bounds_.numbers[number].bits = engine::with_number(
            type, [&]<class T>(T) { return engine::bits_of(static_cast<T>(most)); });
      }
      const engine::stage bounds = engine::computed_once(bounds_, ends_);
      const id* next = ends_.data();
      for (const auto& [n, c] : scalars_) {
        std::array<long double, 5> ends{};
        for (long double& end : ends) {
          end = *next == no_node ? NAN : read(bounds[*next], bounds_[*next].type, 0, 0);
          ++next;
        }
        const auto [low, high, least, most, may_be_nan] = ends;
        for (int k = 0; k < count && verdict; ++k) {
          const long double value = read(tiles(n), job_.nodes[n].type, c, k);
          const long double size = std::abs(value);
          const bool is_outside = value < low || value > high || size < least || size > most;
          if (std::isnan(value) ? may_be_nan != 0 : !is_outside) continue;
          verdict = testing::AssertionFailure()
                    << "node " << n << ", " << facts_of(job_.nodes[n].code).name << ", is " << value
                    << "; its ends, sizes and NaN flag are " << testing::PrintToString(ends);
        }
      }
    });
    return verdict;
  }

 private:
  static long double read(const engine::lanes& from, engine::kind type, int c, int k) {
    return engine::with_kind(type, [&]<class T>(T) -> long double { return from.of<T>(c)[k]; });
  }

  engine::typed_call job_{engine::call_kind::reduce};
  std::vector<id> values_;  // that the interpreter computes for each pair
  std::vector<std::pair<id, int>> scalars_;
  std::vector<id> ends_;  // five for each of those
  engine::graph bounds_;
  std::vector<std::pair<id, std::size_t>> measures_;  // with their numbers
};

void check(const std::string& text, unsigned seed, int draws) {
  boxes data;
  std::mt19937 generator(seed);
  bounded_formula bounded(text, data.names(), seed % 2 == 0);
  for (int draw = 0; draw < draws; ++draw) {
    data.draw(generator);
    ASSERT_TRUE(bounded.holds()) << text << ", seed " << seed << ", draw " << draw;
  }
}

TEST(Bounds, HoldForRandomFormulas) {
  const char* const given = std::getenv("RANDOM_FORMULAS");
  for (int seed = 0; seed < (given != nullptr ? std::stoi(given) : 300); ++seed) {
    random_formula maker(seed, points, points);
    check((seed % 3 == 0 ? maker.condition(3) : maker.real(3)).text, seed, 30);
  }
}

TEST(Bounds, HoldForEachFunction) {
  for (const engine::op_facts& row : engine::all_ops()) {
    if (row.arity == 0 || row.name[0] < 'a' || row.arguments == engine::takes::flags) continue;
    for (const char* x : {"a[i] - b[j]", "d[i] * b[j]", "t[i] - n[j]"}) {
      for (const char* y : {"a[i] + b[j]", "L[0]"}) {
        std::ostringstream text;
        text << row.name << '(' << x;
        if (row.arity > 1) text << ", " << y << (row.arity > 2 ? ", b[j]" : "");
        text << ')';
        for (const unsigned seed : {0, 1}) check(text.str(), seed, 40);
      }
    }
  }
}

TEST(Bounds, HoldForTheFormulasOfNearPairs) {
  for (const char* text : {
           "norm(wrap(p[i] - q[j], L))",
           "norm(wrap(u[i] - v[j], L)) < 1",
           "norm(wrap(p[i] - q[j], cell)) + wrap(u[i] - v[j], cell)[1]",
           "x[t[i], n[j]] + y[n[j], t[i]] + p[t[i] - n[j]][1] + n[t[i] + n[j]]",
           "2 ** (a[i] - b[j]) + L[0] ** (a[i] * b[j]) + s ** dist(u[i], v[j])",
           "norm(wrap(wrap(p[i] - q[j], L), 0.5) + a[i])",
           "norm(p[i] - q[j] - L * round((p[i] - q[j]) / L))",
           "norm(p[i] - q[j] - floor(p[i] - q[j] + 0.5))",
           "norm((p[i] - q[j] + L / 2) % L - L / 2)",
           "norm(min(abs(p[i] - q[j]), L - abs(p[i] - q[j])))",
           "(a[i] - b[j]) % L[0] + (a[i] - b[j]) // L[1] + (a[i] - b[j]) ** L[2]",
           "max(0, 1 - dist(p[i], q[j]) / (a[i] + b[j])) ** 3 * (p[i] - q[j])",
           "b[j] * exp(-sqdist(p[i], q[j]) / (2 * s ** 2)) + exp(-dist(u[i], v[j]) / d[i])",
           "dist(p[i], q[j]) ** -12 - 1 / dist(u[i], v[j]) + abs(a[i] - b[j]) ** -1.5",
           "1 / hypot(a[i] - b[j], p[i][0] - q[j][0]) + dot(p[i], q[j]) + sum(p[i] - q[j])",
           "asin(sqrt(sin(a[i] - b[j])**2 + cos(a[i]) * cos(b[j]) * sin(d[i] - q[j][0])**2))",
           "grad(exp(-dist(p[i], q[j])), p[i]) + grad(max(0, 1 - dist(u[i], v[j])) ** 2, v[j])",
           "sqdist(vec(t[i], i), vec(n[j], j)) + (t[i] - n[j]) ** 2 + abs(t[i] * n[j])",
           "L[(t[i] + n[j]) % 3] * (a[i] != b[j]) + (t[i] == n[j]) + (a[i] - b[j] != 0)",
           "1 / max(a[i] - b[j], 0) + 1 / (abs(a[i]) * max(b[j], 0)) + 1 / sqrt(a[i] * b[j])",
       }) {
    for (const unsigned seed : {0, 1}) check(text, seed, 600);
  }
}

}  // namespace
