// N1 and N4: reductions over the near pairs of a million points.
#include <thrust/random.h>
#include <thrust/shuffle.h>

#include <tilefold/near.hpp>

#include "gpu_harness.hpp"

namespace {

constexpr index_t lattice_side = 100, near_points = lattice_side * lattice_side * lattice_side;

/// A cubic lattice, with each point moved by up to 0.15 of the spacing.
struct fluid_point {
  float spacing;
  __device__ point operator()(index_t k) const {
    point own;
    for (index_t c = 0, rest = k; c < 3; ++c, rest /= lattice_side)
      own[c] = static_cast<float>(rest % lattice_side) + 0.35F + 0.3F * uniform{1}(3 * k + c);
    return own * spacing;
  }
};

struct lennard_jones {
  float box;
  TILEFOLD_HOST_DEVICE tf::maybe<point> operator()(point a, point b) const {
    const point d = tf::wrap(a - b, box);
    const float square = tf::dot(d, d);
    const float root = tf::rsqrt(square);
    const float u = root * root;
    const float cube = u * u * u;
    return {d * (24 * u * cube * (2 * cube - 1)), square > 0};
  }
};

/// Times `call(executor, targets, sources, y)`.
template <class Result, class Call>
void add_near(const report& table, result line, on_gpu<point>& targets, on_gpu<point>& sources,
              const Call& call, const tf::tolerance& allowed = {}) {
  on_gpu<Result> y(near_points);
  std::vector<Result> expected(sample(raw(y), near_points).size());
  call(tf::reference{}, sample(to_host(targets).data(), near_points), to_host(sources), expected);
  line.ours = report::time_checked(
      y, [&](int) { line.plan = call(tf::gpu{}, targets, sources, y); },
      [&] { return tf::compare(sample(raw(y), near_points), expected, allowed); });
  // No schedule can do without reading the points.
  line.ceiling = read_us(tf::detail::round_up(near_points * sizeof(point), 16384));
  table.add(line);
}

void bench_fluid(const report& table) {
  const auto spacing = static_cast<float>(std::cbrt(1 / 0.8442));
  const float box = lattice_side * spacing;
  on_gpu<point> points(near_points);
  thrust::tabulate(points.begin(), points.end(), fluid_point{spacing});
  thrust::shuffle(points.begin(), points.end(), thrust::default_random_engine());
  const auto forces = [&](auto on, const auto& a, const auto& b, auto& y) {
    return tf::reduce_near(on, a, b, y, tf::radius(2.5, box), lennard_jones{box});
  };
  add_near<point>(table, {"N1", "Lennard-Jones forces"}, points, points, forces,
                  {.relative = 1e-3});
}

void bench_nearest(const report& table) {
  auto targets = random_on_gpu<point>(near_points, 1);
  auto sources = random_on_gpu<point>(near_points, 2);
  const auto one = [](auto on, const auto& a, const auto& b, auto& y) {
    return tf::reduce_near(on, a, b, y, tf::nearest<1>(), squared_distance{}, tf::argmin<float>{});
  };
  add_near<index_t>(table, {"N4", "nearest"}, targets, sources, one);

  on_gpu<tf::vec<float, 16>> on_device(near_points);
  std::vector<tf::vec<float, 16>> on_host(near_points);
  const auto sixteen = [&](auto on, const auto& a, const auto& b, auto& y) {
    auto* const squares = std::is_same_v<decltype(on), tf::gpu> ? raw(on_device) : on_host.data();
    return tf::reduce_near(on, a, b, tf::zip(tf::view(squares, std::ssize(y)), y),
                           tf::nearest<16>(), squared_distance{}, tf::smallest<float, 16>{});
  };
  add_near<tf::vec<index_t, 16>>(table, {"N4", "16 nearest"}, targets, sources, sixteen);
}

}  // namespace

void bench_near(const report& table) {
  if (table.wants("N1")) bench_fluid(table);
  if (table.wants("N4")) bench_nearest(table);
}
