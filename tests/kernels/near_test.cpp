// The GPU's tree of boxes: its curve, and its survey.
#include "../near.hpp"

namespace {

using NearKernels = executor_test;

template <int Axes>
void check_curve(int bits) {
  using cell = tf::vec<unsigned, Axes>;
  std::vector<cell> in_turn(1U << (Axes * bits), tf::detail::filled<cell>(1000));
  for (unsigned number = 0; number < in_turn.size(); ++number) {
    cell own;
    for (int c = 0; c < Axes; ++c) own[c] = number >> (c * bits) & ((1U << bits) - 1);
    in_turn.at(tf::detail::hilbert_key(own, bits)) = own;
  }
  for (std::size_t k = 1; k < in_turn.size(); ++k)
    ASSERT_EQ(tf::sqdist(in_turn[k - 1], in_turn[k]), 1U) << Axes << " axes, key " << k;
}

TEST(HilbertKey, VisitsNeighbouringCellsInTurn) {
  check_curve<1>(5);
  check_curve<2>(5);
  check_curve<3>(4);
  check_curve<8>(2);
}

struct mark_direct {
  int* mark;
  TILEFOLD_DEVICE void operator()(index_t) const { *mark = 1; }
};

/// Which of the two ran. A kernel that leaves a mark stands for the direct visit.
template <class Near>
std::string kernel_for(const array<point>& points, const Near& near) {
  namespace detail = tf::detail;
  const array<float> weights(points.size());
  const auto sources = tf::zip(points, weights);
  array<tally> found(points.size(), {-1, -1});
  const auto given =
      detail::make_near_job(points, sources, found, near, heavy_source{}, index_tally{});
  const auto job = detail::as_pairs<detail::on_device>(given);
  const auto space = detail::space_of<Near::nearest>(job);
  auto shape = near_shape_of(space, job);
  shape.most_share = 0.5;  // as for a sum, since these points are few
  array<int> mark(1);
  detail::compiled_launcher launcher(nullptr, {}, false);
  launcher.run_sequence([&] {
    return run_near(launcher, space, shape, job, [&] {
      run_each(launcher, mark_direct{mark.data()}, 1);
      return tf::plan{};
    });
  });
  finish();
  const auto unwritten = std::ranges::count(found, tally{-1, -1});
  if (mark[0] == 1) return unwritten == std::ssize(found) ? "direct" : "both";

  std::vector<tally> expected(200);
  tf::reduce_near(tf::reference{}, std::span(points.data(), expected.size()), sources, expected,
                  near, heavy_source{}, index_tally{});
  EXPECT_TRUE(std::equal(expected.begin(), expected.end(), found.begin()));
  return unwritten == 0 ? "tree" : "neither";
}

TEST_F(NearKernels, TheSurveyChoosesOneKernel) {
  const index_t count = emulated ? 3000 : 60000;
  const auto spread = hard_points(count, 1);
  EXPECT_EQ(kernel_for(spread, tf::radius(0.0625, near_box)), "tree");
  EXPECT_EQ(kernel_for(spread, tf::nearest<5>(near_box)), "tree");
  EXPECT_EQ(kernel_for(spread, tf::radius(4, near_box)), "direct");
  const array<point> equal(count);
  EXPECT_EQ(kernel_for(equal, tf::radius(0.0625, near_box)), "direct");
  EXPECT_EQ(kernel_for(equal, tf::nearest<5>(near_box)), "direct");
}

}  // namespace
