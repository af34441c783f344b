// Every call on `tf::distributed`, against the reference on the whole input.
#include "ranks.hpp"

namespace {

struct potential {
  TILEFOLD_HOST_DEVICE tf::maybe<float> operator()(index_t i, point a, index_t j, point b,
                                                   float charge) const {
    return {charge / tf::dist(a, b), i != j};
  }
};
struct as_step {
  TILEFOLD_HOST_DEVICE tf::recurrence<float>::step operator()(float x) const {
    return {1 - tf::abs(x) / 50, x};
  }
};
struct product {
  TILEFOLD_HOST_DEVICE float operator()(float a, float b) const { return a * b; }
};
struct first_bin {
  TILEFOLD_HOST_DEVICE float operator()(float x) const { return 20 * x + 15; }
};
struct ramp {
  TILEFOLD_HOST_DEVICE float operator()(float x, index_t bin) const {
    return x * static_cast<float>(bin % 5);
  }
};

TYPED_TEST(Ranks, RowsAndTablesStayLocal) {
  const auto x = random_array<float>(400, 1);
  const auto [top, bottom] = this->share(20);
  array<float> expected(20);
  guarded<float> sums(bottom - top);
  tf::reduce_rows(tf::reference{}, tf::matrix(x, 20, 20), expected);
  tf::reduce_rows(this->on, tf::matrix(x.data() + 20 * top, bottom - top, 20), sums);
  this->expect_near(sums, this->own(expected));

  const tf::view<const float> columns(x.data(), 5);
  array<float> whole(2000);
  guarded<float> table(5 * this->own(x).size());
  tf::tabulate(tf::reference{}, x, columns, whole, product{});
  tf::tabulate(this->on, this->own(x), columns, table, product{});
  this->expect_near(table, this->own(whole));
}

TYPED_TEST(Ranks, SourcesGoRoundWithGlobalIndices) {
  const auto p = random_array<point>(200, 1);
  const auto q = random_array<float>(200, 2);
  const auto all = tf::indices(200);
  const auto mine = this->on.indices(this->own(p).size());
  const auto both = tf::folds(tf::sum<float>{}, tf::argmax<float>{});
  array<float> sums(200);
  array<index_t> places(200);
  guarded<float> own_sums(mine.size());
  guarded<index_t> own_places(mine.size());
  tf::reduce_pairs(tf::reference{}, tf::zip(all, p), tf::zip(all, p, q), tf::zip(sums, places),
                   potential{}, both);
  const auto run = [&] {
    tf::reduce_pairs(this->on, tf::zip(mine, this->own(p)),
                     tf::zip(mine, this->own(p), this->own(q)), tf::zip(own_sums, own_places),
                     potential{}, both);
    finish();
    return own_sums.values();
  };
  EXPECT_EQ(run(), run());
  this->expect_near(own_sums, this->own(sums));
  this->expect_near(own_places, this->own(places));
}

TYPED_TEST(Ranks, SlicesOfASequenceScanAsOneRow) {
  const auto x = random_array<float>(9000, 1);
  array<float> expected(9000);
  guarded<float> actual(this->own(x).size());
  for (const bool reverse : {false, true}) {
    for (const bool exclusive : {false, true}) {
      const tf::recurrence<float> fold;
      tf::scan_rows(tf::reference{}, x, expected, as_step{}, fold, {exclusive, reverse});
      tf::scan_rows(this->on, this->own(x), actual, as_step{}, fold, {exclusive, reverse});
      this->expect_near(actual, this->own(expected));
    }
  }
}

TYPED_TEST(Ranks, EveryRankGetsAllTheBins) {
  const auto x = random_array<float>(1000, 1);
  array<float> expected(40, 1);
  array<float> actual(40, 1);
  tf::scatter_windows(tf::reference{}, x, tf::add_to(expected), first_bin{}, 4, ramp{});
  tf::scatter_windows(this->on, this->own(x), tf::add_to(actual), first_bin{}, 4, ramp{});
  this->expect_near(actual, expected);

  const auto y = random_array<float>(70, 2);
  array<index_t> all_counts(10);
  guarded<index_t> counts(10);
  const auto edges = tf::even_edges(-1, 1);
  tf::histogram(tf::reference{}, tf::all_pairs(x, y), all_counts, edges, product{});
  tf::histogram(this->on, tf::all_pairs(this->own(x), this->own(y)), counts, edges, product{});
  this->expect_near(counts, all_counts);
}

TYPED_TEST(Ranks, FourierSumsMergeButAnFftIsRefused) {
  const auto values = random_array<double>(300, 1);
  const auto times = random_array<double>(300, 2);
  const auto frequencies = random_array<double>(20, 3);
  array<tf::vec<double, 2>> expected(20);
  guarded<tf::vec<double, 2>> actual(20);
  tf::fourier_sum(tf::reference{}, values, times, frequencies, expected);
  tf::fourier_sum(this->on, this->own(values), this->own(times), frequencies, actual, {.tol = 0.1});
  this->expect_near(actual, expected);
  if (this->size == 1) return;
  array<tf::vec<double, 2>> spectrum(this->own(values).size());
  expect_error([&] { tf::fourier_sum(this->on, this->own(values), spectrum); },
               "an FFT needs all its values");
}

TYPED_TEST(Ranks, OneRanksBadArgumentRaisesOnAllAndNothingIsWritten) {
  const auto x = random_array<float>(30, 1);
  const bool is_last = this->rank == this->size - 1;
  array<float> bins(40, 7);
  expect_error(
      [&] {
        tf::scatter_windows(this->on, x, tf::add_to(bins), first_bin{}, is_last ? -1 : 4, ramp{});
      },
      is_last ? "width" : "rank " + std::to_string(this->size - 1) + ": scatter_windows: width");
  if (this->size > 1) {
    const tf::view<float> fewer(bins.data(), is_last ? 39 : 40);
    expect_error(
        [&] { tf::scatter_windows(this->on, x, tf::add_to(fewer), first_bin{}, 4, ramp{}); },
        "make different calls");
    const auto edges = tf::even_edges(0, 1 + this->rank);
    expect_error([&] { tf::histogram(this->on, tf::zip(x, x), bins, edges); },
                 "make different calls");
  }
  EXPECT_THAT(bins, testing::Each(7));
}

TEST(Ring, LongBlocksGoAsSeveralMessagesAndAFailureOnTheWayHangsNoRank) {
  using namespace tf::detail;
  mpi_communicator ranks(MPI_COMM_WORLD);
  ranks.most_bytes = 7;
  local_memory memory;
  std::vector<index_t> bytes(ranks.size);
  std::iota(bytes.begin(), bytes.end(), 20);
  std::vector<int> visits(ranks.size);
  const auto pass = [&](int failing) {
    return together(ranks, [&] {
      pass_round(
          ranks, memory, bytes,
          [&](char* block) { std::iota(block, block + bytes[ranks.rank], ranks.rank); },
          [&](const char* block, int owner) {
            if (ranks.rank == failing) throw tf::gpu_error("it fell off the bus");
            for (int k = 0; k < bytes[owner]; ++k) EXPECT_EQ(block[k], owner + k);
            ++visits[owner];
          });
      return 0;
    });
  };
  pass(-1);
  EXPECT_THAT(visits, testing::Each(1));
  expect_error<tf::gpu_error>([&] { pass(0); }, "fell off the bus");
}

}  // namespace
