// Adds the interpreter's tiles to bins, with the library's rules and tasks.
#include <tilefold/cpu/scatter.hpp>

#include "../ir/arithmetic.hpp"
#include "fold_along.hpp"
#include "near_pairs.hpp"

namespace tilefold::detail::engine {
namespace {

/// Sets the first bin of each lane, or the number of bins for one that adds nothing. `Bin` is `int`
/// where every bin fits one.
template <class Bin>
using placer = std::function<void(const lanes& keys, const flag* present, int count, Bin* firsts)>;

/// With AVX-512, even the rule of windows vectorises.
struct wide_slots : tile_slots {
  template <class F>
  void in_turn(const F& f) const {
    together(f);
  }
};

/// Most windows start inside the output, which takes no 64-bit integers to see. Returns whether all
/// of a tile's do, and so have their places.
template <class Key>
bool place_inside(window_rule rule, const Key* keys, const flag* present, int count, int* firsts) {
  const auto bins = static_cast<int>(rule.bins);
  const auto is_outside = [&](int k) {
    return flag{!(keys[k] >= 0)} | flag{!(keys[k] < static_cast<Key>(bins))};
  };
  if (rule.width == 0 || fold_of_lanes(sum<flag>{}, count, is_outside) > 0) return false;
  simd_for(count, [&](int k) {
    const Key key = keys[k];
    firsts[k] = static_cast<int>(k < count ? key : 0);  // later keys may not fit
    firsts[k] = present[k] != 0 ? firsts[k] : bins;
  });
  return true;
}

template <class Bin, class Rule>
placer<Bin> placer_by(kind key, Rule rule, std::shared_ptr<void> kept = {}) {
  return with_number(key, [&]<class Key>(Key) -> placer<Bin> {
    return [rule, kept](const lanes& keys, const flag* present, int count, Bin* firsts) {
      widely_vectorised([=] {
        if constexpr (same<Rule, window_rule> && same<Bin, int> && real<Key>) {
          if (place_inside(rule, keys.of<Key>(), present, count, firsts)) return;
        }
        Rule(rule).place(wide_slots{{count}}, keys.of<Key>(), present, firsts);
      });
    };
  });
}

template <class Bin>
placer<Bin> placer_for(const typed_call& job) {
  const kind key = job.nodes[job.key].type;
  if (job.operation == call_kind::scatter)
    return placer_by<Bin>(key, window_rule{job.bins, job.width});
  if (!job.edges) return placer_by<Bin>(key, job.even);
  return with_number(job.edge_kind(), [&]<class Edge>(Edge) {
    const auto edges = std::make_shared<std::vector<Edge>>(job.host_edges<Edge>());
    return placer_by<Bin>(key, edges_rule<view<const Edge>>{job.bins, *edges}, edges);
  });
}

/// A window of at most this many scalars is narrow: a strip would cost more than its terms.
constexpr int narrow_pulse = 12;
/// So is one of scalar terms up to this width, among so few bins that all stay in the cache.
constexpr int narrow_among_few = 22, few_bins = 1 << 14;
constexpr std::integral_constant<int, 1> dense;  // a pitch that costs no multiply
/// Narrow windows that are filled together. Their bins stay in the cache from one offset to the
/// next.
constexpr int narrow_items = 256;
/// From this many components on, an item's weights are added as one vector.
constexpr int wide_weight = 4;

template <class T>
void add_run(const T* terms, int count, total_of<T>* totals) {
  const auto add = [&](index_t k) { totals[k] = added<total_of<T>>(totals[k], terms[k]); };
  const auto add_from = [&]<int Count>(index_t first) {
    simd_each<Count>([&](int k) { add(first + k); });
  };
  for (index_t first = 0; first + 16 <= count; first += 16) add_from.template operator()<16>(first);
  if ((count & 8) != 0) add_from.template operator()<8>(count & -16);
  if ((count & 4) != 0) add_from.template operator()<4>(count & -8);
  if ((count & 2) != 0) add_from.template operator()<2>(count & -4);
  if ((count & 1) != 0) add(count - 1);
}

/// One thread's interpreter for a scatter. Where the term depends on k, the windows of a tile of
/// items are the strips of one more stage.
template <class Bin>
class filler {
 public:
  filler(const typed_call& job, const lane_order& way, const placer<Bin>& place)
      : job_(job),
        place_(place),
        width_(clamp<index_t>(job.width, 1, job.bins)),
        per_bin_(job.term != no_node && (job.nodes[job.term].depends & on_k) != 0),
        along_k_(job.nodes, {per_bin_ ? job.term : no_node}, index_k, on_k),
        items_(job, item_roots(), {}, way),
        length_(tile_lanes(along_k_.bytes())),
        firsts_(items_.length()),
        everywhere_(items_.length(), 1) {
    along_k_.allocate(length_);
    windows_.resize(length_);
    const bool are_few = job.components() == 1 && job.bins <= few_bins;
    is_narrow_ = per_bin_ &&
                 width_ * job.components() <= (are_few ? narrow_among_few : narrow_pulse) &&
                 same<Bin, int> && along_k_.only_counts();
    if (!per_bin_ && !job.is_box() && job.components() > 1 && !adds_by_components())
      vectors_.resize(index_t{items_.length()} * job.components());
  }

  index_t width() const { return width_; }
  int length() const { return items_.length(); }
  walker& items() { return items_; }

  /// Touches only the totals of `slice`. What each gets, and in what order, does not depend on it.
  template <class T>
  walker::taker adding_to(range slice, total_of<T>* totals) {
    return [=, this](strips, int count) {
      items_.ahead()->keep_up(count);
      place_(items_(job_.key),
             job_.where == no_node ? everywhere_.data() : items_(job_.where).of<flag>(), count,
             firsts_.data());
      items_.ahead()->keep_up(count);
      if (job_.is_box()) {
        add_each(firsts_.data(), count, width_ - 1, slice, totals, dense, [](int) { return 1; });
      } else if (is_narrow_) {
        const int most = lesser(length_, narrow_items);
        for (int first = 0; first < count; first += most)
          add_narrow_pulses<T>(first, lesser(count - first, most), slice, totals);
      } else if (per_bin_) {
        add_pulses<T>(count, slice, totals);
      } else {
        add_weights<T>(count, slice, totals);
      }
    };
  }

 private:
  bool adds_by_components() const { return width_ == 1 && job_.components() < wide_weight; }

  std::vector<id> item_roots() const {
    std::vector<id> roots = along_k_.given();
    roots.insert(roots.end(),
                 {job_.key, job_.where, per_bin_ || job_.is_box() ? no_node : job_.term});
    return roots;
  }

  /// Adds `term(item)` to the place so far from the item's first bin, if that lies in `slice`.
  template <class Total, class Pitch, class Term>
  static void add_each(const Bin* firsts, int count, index_t shift, range slice, Total* totals,
                       Pitch pitch, Term term) {
    const auto add = [own = totals + slice.begin * pitch, pitch, origin = slice.begin - shift,
                      size = slice.end - slice.begin](Bin first, Total value) {
      const index_t place = first - origin;
      if (is_inside(place, size)) own[place * pitch] = added(own[place * pitch], value);
    };
    const Bin crowded = firsts[0];
    const bool may_be_crowded = firsts[1] == crowded || firsts[2] == crowded;
    constexpr int sample = 2 * simd_step;
    if (count < sample || !may_be_crowded ||
        std::count(firsts, firsts + sample, crowded) < sample / 2) {
      TILEFOLD_PRAGMA(GCC unroll 4)
      for (int k = 0; k < count; ++k) add(firsts[k], term(k));
      return;
    }
    // Each add to one bin would wait for the last, so its items are summed in registers.
    widely_vectorised([=] {
      add(crowded, fold_of_lanes(sum<Total>{}, count, [&](int k) {
            const Total value = term(k);
            return firsts[k] == crowded ? value : 0;
          }));
      for (int start = 0; start < count; start += screened_lanes) {
        screen_lanes(
            count - start, [&](int k) { return firsts[start + k] != crowded; },
            [&](int k) { add(firsts[start + k], term(start + k)); });
      }
    });
  }

  range window_of(int item, range slice) const {
    return {greater<index_t>(firsts_[item], slice.begin),
            lesser(firsts_[item] + width_, slice.end)};
  }

  /// `add_each` for each component of `terms`. Its loops are too long to copy into each caller.
  template <class T>
  __attribute__((noinline)) void add_lanes_at(const Bin* firsts, int count, index_t shift,
                                              const lanes& terms, range slice,
                                              total_of<T>* totals) const {
    const int components = job_.components();
    for (int c = 0; c < components; ++c) {
      const auto term = [own = terms.of<T>(c)](int k) { return own[k]; };
      components == 1 ? add_each(firsts, count, shift, slice, totals, dense, term)
                      : add_each(firsts, count, shift, slice, totals + c, components, term);
    }
  }

  template <class T>
  void add_weights(int count, range slice, total_of<T>* totals) {
    const lanes weights = items_(job_.term);
    const int components = job_.components();
    if (adds_by_components())
      return add_lanes_at<T>(firsts_.data(), count, 0, weights, slice, totals);
    const T* vectors = weights.of<T>();
    if (components > 1) {
      T* const turned = reinterpret_cast<T*>(vectors_.data());
      copy_block(vectors, turned,
                 {{{count, 1, components}, {components, weights.plane, 1}, {1, 0, 0}}});
      vectors = turned;
    }
    widely_vectorised([=, this, firsts = firsts_.data()] {
      const auto add = [=](index_t item, index_t bin) {
        add_run(vectors + item * components, components, totals + bin * components);
      };
      if (width_ == 1) {
        for (int k = 0; k < count; ++k) {
          if (is_inside(firsts[k] - slice.begin, slice.end - slice.begin)) add(k, firsts[k]);
        }
        return;
      }
      for (int k = 0; k < count && !job_.stops(); ++k) {
        const range window = window_of(k, slice);
        for (index_t bin = window.begin; bin < window.end; ++bin) add(k, bin);
      }
    });
  }

  template <class T>
  void add_pulses(int count, range slice, total_of<T>* totals) {
    const int length = length_;
    strip* next = windows_.data();
    int used = 0;
    for (int k = 0; k < count; ++k) {
      for (range window = window_of(k, slice); window.begin < window.end;) {
        const auto taken =
            static_cast<int>(lesser<index_t>(window.end - window.begin, length - used));
        *next++ = {0, window.begin, taken, k};
        window.begin += taken;
        used += taken;
        if (used < length) continue;
        if (job_.stops()) return;
        flush<T>({windows_.data(), std::exchange(next, windows_.data())}, totals);
        used = 0;
      }
    }
    if (used > 0) flush<T>({windows_.data(), next}, totals);
  }

  /// Lanes take the same offset in the windows of several items, from `first` on.
  template <class T>
  void add_narrow_pulses(int first, int count, range slice, total_of<T>* totals) {
    const Bin* const firsts = &firsts_[first];
    for (const id n : along_k_.given()) {
      lanes from = items_.inner()[n];
      from.data += index_t{first / simd_step} * from.block_step * lane_bytes(job_.nodes[n].type);
      along_k_.share(n, from);
    }
    for (int offset = 0; offset < width_; ++offset) {
      if constexpr (same<Bin, int>) along_k_.run_at(firsts, offset, count);
      add_lanes_at<T>(firsts, count, offset, along_k_[job_.term], slice, totals);
    }
  }

  template <class T>
  void flush(strips windows, total_of<T>* totals) {
    for (const id n : along_k_.given()) {
      const lanes& from = items_.inner()[n];
      from.block_step == 0 ? along_k_.share(n, from) : along_k_.spread(n, from, windows);
    }
    along_k_.run(windows);
    widely_vectorised([=, all = along_k_[job_.term], components = job_.components()] {
      for (int c = 0; c < components; ++c) {
        const T* terms = all.of<T>(c);
        for (const strip window : windows) {
          total_of<T>* const to = totals + window.first * components + c;
          if (components == 1) {
            add_run(terms, window.count, to);
          } else {
            for (index_t k = 0; k < window.count; ++k)
              to[k * components] = added<total_of<T>>(to[k * components], terms[k]);
          }
          terms += window.count;
        }
      }
    });
  }

  const typed_call& job_;
  const placer<Bin>& place_;
  index_t width_;
  bool per_bin_;
  bool is_narrow_ = false;
  stage along_k_;
  walker items_;
  int length_;
  std::vector<Bin> firsts_;
  std::vector<flag> everywhere_;
  std::vector<strip> windows_;
  std::vector<double> vectors_;  // room for a tile of weights, an item after the other
};

/// All pairs, or about `count` that a tree gives.
struct scattered_items {
  index_t count;
  near_pairs* near = nullptr;

  void walk(const typed_call& job, index_t share, index_t shares, int thread, walker& tiles,
            const walker::taker& take) const {
    if (near == nullptr) {
      const pair_share own = share_of_pairs(job.rows, job.columns, share, shares);
      return tiles.walk(own.outer, own.inner, take);
    }
    const range own = share_of(near->groups(), share, shares);
    for (index_t first = own.begin; first < own.end && !job.stops(); first += walk_groups)
      near->walk({first, lesser(first + walk_groups, own.end)}, thread, {std::ref(take)});
  }
};

template <class T, class Bin>
plan scatter_as(const typed_call& job, scattered_items items, std::vector<filler<Bin>>& fillers,
                const cpu_options& options) {
  const int components = job.components();
  const index_t width = fillers[0].width();
  const result& out = job.results[0];
  const auto output = [&](int c) {
    return sink<T>{{out.to.first<T>() + c, job.bins, out.row_stride * components}, job.accumulates};
  };
  scatter_layout layout{items.count,     job.bins,           width, components, false,
                        same<T, double>, fillers[0].length()};
  if (!job.is_box()) {
    return scatter_in_parts<total_of<T>>(
        layout, options,
        [&](index_t share, index_t shares, range slice, total_of<T>* totals, int thread) {
          items.walk(job, share, shares, thread, fillers[thread].items(),
                     fillers[thread].template adding_to<T>(slice, totals));
        },
        [&](const total_of<T>* totals, range bins) {
          for (int c = 0; c < components; ++c) {
            for (index_t bin = bins.begin; bin < bins.end; ++bin)
              output(c).put(bin, 0, totals[bin * components + c]);
          }
        });
  }
  const stage height = computed_once(job.nodes, {job.term});
  layout = {layout.items, job.bins, width, 1, true, false, layout.tile};
  return scatter_in_parts<index_t>(
      layout, options,
      [&](index_t share, index_t shares, range slice, index_t* totals, int thread) {
        items.walk(job, share, shares, thread, fillers[thread].items(),
                   fillers[thread].template adding_to<index_t>(slice, totals));
      },
      [&](const index_t* totals, range bins) {
        for (int c = 0; c < components; ++c) {
          const box_output<T, box<T>> boxes{output(c),
                                            {job.term == no_node ? 1 : *height[job.term].of<T>(c)}};
          count_boxes(totals, width, bins,
                      [&](index_t bin, index_t count) { boxes.put(bin, count); });
        }
      });
}

}  // namespace

plan scatter_on_cpu(const typed_call& job, const execution_plan& chosen,
                    const cpu_options& wanted) {
  const cpu_options options{
      threads_for_terms(job.rows * job.columns, lesser(job.width, job.bins), wanted), wanted.dry,
      wanted.abandoned};
  const auto with_bins = [&]<class Bin>(Bin) {
    const placer<Bin> place = placer_for<Bin>(job);
    const auto fillers_for = [&](const lane_order& way) {
      std::vector<filler<Bin>> fillers;
      fillers.reserve(options.threads);
      for (int thread = 0; thread < options.threads; ++thread)
        fillers.emplace_back(job, way, place);
      return fillers;
    };
    const auto run = [&](scattered_items items, std::vector<filler<Bin>>& fillers) {
      return with_number(job.term_kind(),
                         [&]<class T>(T) { return scatter_as<T>(job, items, fillers, options); });
    };
    const range rows{0, job.rows};
    const range columns{0, job.columns};
    if (takes_tree(job, chosen, rows, columns)) {
      std::vector<filler<Bin>> fillers = fillers_for({});
      std::vector<walker*> tiles;
      tiles.reserve(fillers.size());
      for (filler<Bin>& own : fillers) tiles.push_back(&own.items());
      const auto near =
          options.dry ? nullptr : near_pairs_for(job, chosen, rows, columns, tiles, options);
      if (const std::optional<double> pairs = near ? near->survey() : job.items()) {
        // Each target takes as long as some pairs do, even if it has none.
        const auto count = static_cast<index_t>(
            lesser(*pairs + 64.0 * static_cast<double>(job.rows), job.items()));
        const plan parts = run({count, near.get()}, fillers);
        plan whole = describe_near(job, chosen, rows, columns, walk_groups, options);
        whole.scratch_bytes += parts.scratch_bytes;
        return whole;
      }
    }
    std::vector<filler<Bin>> fillers = fillers_for(std::get<cpu_schedule>(chosen.schedule).way);
    return run({job.rows * job.columns}, fillers);
  };
  return job.bins < 1 << 30 ? with_bins(int{}) : with_bins(index_t{});
}

}  // namespace tilefold::detail::engine
