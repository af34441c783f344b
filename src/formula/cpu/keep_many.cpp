// Long lists of the best. Terms that beat the bar are gathered as they come. Whenever there
// are twice as many as a list keeps, the poorer half goes, and only the last few are ever sorted.
#include "bars.hpp"
#include "keep_best.hpp"
#include "reducer.hpp"

namespace tilefold::detail::engine {
namespace {

/// The terms that may belong in one list.
template <class T, class Order>
class candidates {
  using keys = order_keys<T, Order>;
  using key = typename keys::key;

 public:
  /// It can be read to the end of a SIMD step.
  static constexpr int room_for(int keep) { return 2 * keep + screened_lanes + simd_step; }

  candidates() = default;
  candidates(int keep, T* values, index_t* indices)
      : keep_(keep), values_(values), indices_(indices) {}

  void add(lane_terms<T> terms, int count, index_t first) {
    screen_terms<Order>(
        terms, count, first, keep_, [&] { return bar_; },
        [&](int k) {
          values_[count_] = terms.values[k];
          indices_[count_++] = first + k;
        },
        [&] {
          if (count_ >= 2 * keep_) prune();
        });
  }

  /// The same for terms in any order, whose indices are `first + indices[k]`.
  void add(lane_terms<T> terms, int count, const int* indices, index_t first) {
    for (int start = 0; start < count; start += screened_lanes) {
      const lane_terms<T> some = terms.from(start);
      const int* const own = indices + start;
      const auto last = static_cast<int>(bar_.index < 0 ? highest<int>() : bar_.index - first);
      screen_lanes(
          count - start,
          [&, worst = keys::of(bar_.value)](int k) {
            const key next = keys::of(some.values[k]);
            return some.present[k] &
                   (flag{next < worst} | (flag{next == worst} & flag{own[k] < last}));
          },
          [&](int k) {
            values_[count_] = some.values[k];
            indices_[count_++] = first + own[k];
          });
      if (count_ >= 2 * keep_) prune();
    }
  }

  double bar() {
    if (count_ < keep_) return HUGE_VAL;
    prune();
    return bar_in_order<Order>(bar_.value);
  }

  /// Counts out each one's place, with no branch that depends on a value unless some tie.
  void finish(listed<T>* list) {
    if (count_ > keep_) prune();
    key all[room_for(most_kept)];
    find_keys(all);
    std::fill_n(list, keep_, listed<T>{Order::unit(), -1});
    for (int first = 0; first < count_; first += simd_step) {
      key places[simd_step] = {};
      for (int n = 0; n < count_; ++n)
        simd_each<simd_step>([&, own = all[n]](int k) { places[k] += key{own < all[first + k]}; });
      for (int n = first; n < lesser<int>(first + simd_step, count_); ++n) {
        listed<T> next{values_[n], indices_[n]};
        listed<T>* place = list + places[n - first];
        for (; place->index >= 0; ++place) {
          if (next.index < place->index) std::swap(next, *place);
        }
        *place = next;
      }
    }
  }

 private:
  void find_keys(key* all) const {
    simd_for(count_, [&](int k) { all[k] = keys::of(values_[k]); });
  }
  template <class Test>
  static int count_of(const key* some, int count, const Test& test) {
    return static_cast<int>(
        fold_of_lanes(sum<key>{}, count, [&](int k) { return key{test(some[k])}; }));
  }

  /// Keeps the best. It finds a key that parts them from the rest by halving.
  void prune() {
    key all[room_for(most_kept)];
    find_keys(all);
    const auto count_up_to = [&](key most) {
      return count_of(all, count_, [&](key own) { return own <= most; });
    };
    const auto highest_up_to = [&](key most) {
      return fold_of_lanes(max<key>{}, count_, [&](int k) { return all[k] <= most ? all[k] : 0; });
    };
    key low = fold_of_lanes(min<key>{}, count_, [&](int k) { return all[k]; });
    key high = highest_up_to(~key{0});
    while (low < high && count_ > keep_) {
      const key middle = low + (high - low) / 2;
      const int count = count_up_to(middle);
      if (count >= keep_) high = middle;
      if (count <= keep_) low = count < keep_ ? middle + 1 : middle;
    }
    const key last = highest_up_to(high);
    index_t tied[room_for(most_kept)];
    int ties = 0;
    for (int first = 0; first < count_; first += screened_lanes) {
      screen_lanes(
          count_ - first, [&](int k) { return flag{all[first + k] == last}; },
          [&](int k) { tied[ties++] = indices_[first + k]; });
    }
    index_t* const last_tied = tied + (keep_ - (count_up_to(last) - ties) - 1);
    if (ties > 1) std::nth_element(tied, last_tied, tied + ties);
    bar_ = {keys::value(last), *last_tied};
    if (count_ == keep_) return;
    int kept = 0;
    for (int n = 0; n < count_; ++n) {
      values_[kept] = values_[n];
      indices_[kept] = indices_[n];
      kept += int{all[n] < last} | (int{all[n] == last} & int{indices_[n] <= bar_.index});
    }
    count_ = kept;
  }

  int keep_ = 0, count_ = 0;
  T* values_ = nullptr;
  index_t* indices_ = nullptr;
  ranked<T, Order> bar_ = ranked<T, Order>::vacant();
};

/// It gives both the values and the indices, where a call wants both.
template <class T, class Order>
class list_reducer final : public reducer {
  using gathered = candidates<T, Order>;

  struct alignas(64) task_lists {
    std::vector<gathered> lists;
    std::vector<T> values;
    std::vector<index_t> indices;
  };

 public:
  list_reducer(const typed_call& job, const kept_lists& wanted)
      : wanted_(wanted),
        shape_(wanted.shape),
        room_(gathered::room_for(shape_.keep)),
        first_column_(job.first_column.value_or(0)),
        states_(job.carried ? static_cast<char*>(job.carried->states) : nullptr) {}

  index_t state_bytes() const override {
    return shape_.components * room_ * (bytes_of<T> + bytes_of<index_t>);
  }
  void prepare(int threads, index_t task_rows, range rows, index_t parts) override {
    tasks_.resize(threads);
    for (task_lists& own : tasks_) {
      own.lists.resize(task_rows * shape_.components);
      own.values.resize(own.lists.size() * room_);
      own.indices.resize(own.lists.size() * room_);
    }
    rows_ = rows;
    parts_ = parts;
    partials_.resize(parts > 1 ? rows.size() * parts * shape_.row_places() : 0);
  }
  void start(int thread, range rows) override {
    task_lists& own = tasks_[thread];
    for (index_t n = 0; n < rows.size() * shape_.components; ++n)
      own.lists[n] = {shape_.keep, &own.values[n * room_], &own.indices[n * room_]};
  }
  void add(int thread, index_t top, strips layout, const tile_terms& terms) override {
    widely_vectorised([&] {
      for (int c = 0; c < shape_.components; ++c) {
        const lane_terms<T> all{terms.values.of<T>(c), terms.flags(), terms.ahead};
        int start = 0;
        for (const strip run : layout) {
          terms.ahead->keep_up(run.count);
          gathered& own = tasks_[thread].lists[(run.outer - top) * shape_.components + c];
          const index_t first = first_column_ + run.first;
          is_near ? own.add(all.from(start), run.count, terms.indices + start, first)
                  : own.add(all.from(start), run.count, first);
          start += run.count;
        }
      }
    });
  }
  void end(int thread, range rows, index_t part) override {
    gathered* own = tasks_[thread].lists.data();
    listed<T> whole[most_kept];
    for (index_t i = rows.begin; i < rows.end; ++i) {
      for (int c = 0; c < shape_.components; ++c, ++own) {
        widely_vectorised([&] { own->finish(parts_ == 1 ? whole : part_of(i, c, part)); });
        if (parts_ == 1) deliver(i, c, whole);
      }
    }
  }
  void merge() override {
    for (index_t i = rows_.begin; parts_ > 1 && i < rows_.end; ++i) {
      for (int c = 0; c < shape_.components; ++c) {
        for (index_t part = 1; part < parts_; ++part)
          shape_.merge(part_of(i, c, 0), part_of(i, c, part));
        deliver(i, c, part_of(i, c, 0));
      }
    }
  }
  void end_at(int thread, std::span<const int> targets, index_t first) override {
    gathered* own = tasks_[thread].lists.data();
    listed<T> whole[most_kept];
    for (const int i : targets) {
      for (int c = 0; c < shape_.components; ++c, ++own) {
        widely_vectorised([&] { own->finish(whole); });
        deliver(first + i, c, whole);
      }
    }
  }
  void raise_bars(int thread, range rows, double, double* bars) override {
    widely_vectorised([&] {
      for (index_t row = rows.begin; row < rows.end; ++row)
        bars[row] = greater(bars[row], tasks_[thread].lists[row].bar());
    });
  }
  state_sizes row_sizes() const override {
    return {shape_.row_places() * listed_bytes, shape_.row_places() * listed_bytes};
  }
  void advance(index_t i, const carry& of_row) override {
    for (int c = 0; c < shape_.components; ++c) {
      const listed<T>* const total = shape_.advance<T>(of_row, index_t{c} * shape_.keep);
      if (of_row.finishes) finish(i, c, total);
    }
  }

 private:
  listed<T>* part_of(index_t i, int c, index_t part) {
    return &partials_[(((i - rows_.begin) * shape_.components + c) * parts_ + part) * shape_.keep];
  }
  void deliver(index_t i, int c, const listed<T>* list) const {
    if (states_ == nullptr) return finish(i, c, list);
    std::copy_n(list, shape_.keep,
                reinterpret_cast<listed<T>*>(states_ + place.state(i)) + index_t{c} * shape_.keep);
  }
  void finish(index_t i, int c, const listed<T>* list) const {
    if (wanted_.values != nullptr)
      write_kept(*wanted_.values, shape_, i, c, [&](int k) { return list[k].value; });
    if (wanted_.indices != nullptr)
      write_kept(*wanted_.indices, shape_, i, c, [&](int k) { return list[k].index; });
  }

  kept_lists wanted_;
  list_shape shape_;
  index_t room_;  // of a list's candidates
  index_t first_column_;
  char* states_;
  range rows_{};
  index_t parts_ = 1;
  std::vector<task_lists> tasks_;
  std::vector<listed<T>> partials_;
};

}  // namespace

std::unique_ptr<reducer> list_reducer_for(const typed_call& job, const kept_lists& wanted) {
  return with_number(job.term_kind(), [&]<class T>(T) -> std::unique_ptr<reducer> {
    if (wanted.shape.takes_greatest)
      return std::make_unique<list_reducer<T, descending<T>>>(job, wanted);
    return std::make_unique<list_reducer<T, ascending<T>>>(job, wanted);
  });
}

}  // namespace tilefold::detail::engine
