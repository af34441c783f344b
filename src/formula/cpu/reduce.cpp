// Folds the interpreter's tiles with the library's folds and tasks, one component at a time.
#include <tilefold/core/ranking.hpp>
#include <tilefold/cpu/row_tasks.hpp>
#include <tilefold/cpu/simd.hpp>

#include "calls.hpp"

namespace tilefold::detail::engine {
namespace {

/// The states of one fold, for each thread's task and for each part of split rows.
class folder {
 public:
  virtual ~folder() = default;
  virtual index_t state_bytes() const = 0;
  /// Before `tasks` run. Short ragged rows have one part.
  virtual void prepare(int threads, index_t task_rows, range rows, index_t parts) = 0;
  virtual void start(int thread, range rows) = 0;
  /// `present` is null where every term is.
  virtual void add(int thread, index_t top, segments layout, const lanes& terms,
                   const flag* present) = 0;
  virtual void end(int thread, range rows, index_t part) = 0;
  virtual void merge() = 0;
};

template <class Fold>
class folder_of final : public folder {
  using value = value_of<Fold>;
  using totals = accumulator<Fold>;

 public:
  folder_of(const request& job, const result& out)
      : out_(out), components_(job.components()), keep_(job.keep) {}

  index_t state_bytes() const override { return index_t{components_} * bytes_of<totals>; }
  void prepare(int threads, index_t task_rows, range rows, index_t parts) override {
    totals_.resize(threads);
    for (auto& own : totals_)
      own.resize(task_rows * components_ + 64 / sizeof(totals));  // apart in the cache
    rows_ = rows;
    parts_ = parts;
    partials_.resize(parts > 1 ? (rows.end - rows.begin) * components_ * parts : 0);
  }
  void start(int thread, range rows) override {
    for (index_t k = 0; k < (rows.end - rows.begin) * components_; ++k)
      totals_[thread][k].start(Fold{});
  }
  void add(int thread, index_t top, segments layout, const lanes& terms,
           const flag* present) override {
    for (int c = 0; c < components_; ++c) {
      totals* const own = totals_[thread].data() + c;
      if (present == nullptr) {
        add_runs(own, top, layout, every_term{terms.of<value>(c)});
      } else {
        add_runs(own, top, layout, some_terms{terms.of<value>(c), present});
      }
    }
  }
  void end(int thread, range rows, index_t part) override {
    const totals* own = totals_[thread].data();
    for (index_t i = rows.begin; i < rows.end; ++i) {
      for (int c = 0; c < components_; ++c, ++own) {
        if (parts_ == 1) {
          finish(i, c, own->result(Fold{}));
        } else {
          parts_of(i, c)[part] = own->result(Fold{});
        }
      }
    }
  }
  void merge() override {
    for (index_t i = rows_.begin; parts_ > 1 && i < rows_.end; ++i) {
      for (int c = 0; c < components_; ++c)
        finish(i, c, merge_parts(Fold{}, parts_of(i, c), 1, parts_));
    }
  }

 private:
  struct every_term {
    const value* values;
    value read(int k) const { return values[k]; }
  };
  struct some_terms {
    const value* values;
    const flag* present;
    auto read(int k) const {
      const maybe<value> term(values[k], present[k] != 0);
      if constexpr (requires { Fold{}.neutral(); }) {
        return value_or(term, Fold{}.neutral());
      } else {
        return term;
      }
    }
  };

  template <class Terms>
  void add_runs(totals* own, index_t top, segments layout, Terms terms) const {
    vectorised([&] {
      int start = 0;
      for (const segment run : layout) {
        totals& total = own[(run.i - top) * components_];
        add_tile(Fold{}, total.run, terms, start, run.count, run.first);
        total.end_run(Fold{});
        start += run.count;
      }
    });
  }

  state_of<Fold>* parts_of(index_t i, int c) {
    return &partials_[((i - rows_.begin) * components_ + c) * parts_];
  }

  void finish(index_t i, int c, const state_of<Fold>& state) const {
    if constexpr (requires { state.indices; }) {
      const index_t first = i * out_.row_stride * keep_;
      if (gives_index(out_.fold)) {
        std::copy_n(state.indices.components, keep_, out_.to.template first<index_t>() + first);
      } else {
        std::copy_n(state.values.components, keep_, out_.to.template first<value>() + first);
      }
    } else {
      out_.to
          .template first<decltype(Fold{}.finish(state))>()[i * out_.row_stride * components_ + c] =
          Fold{}.finish(state);
    }
  }

  const result& out_;
  int components_, keep_;
  range rows_{};
  index_t parts_ = 1;
  std::vector<std::vector<totals>> totals_;
  std::vector<state_of<Fold>> partials_;
};

template <class T>
std::unique_ptr<folder> folder_for(const request& job, const result& out) {
  const auto with = [&]<class Fold>(Fold) -> std::unique_ptr<folder> {
    return std::make_unique<folder_of<Fold>>(job, out);
  };
  if (job.keep > 0) {
    constexpr int few = 16;  // which is faster than `most_kept`, and spares a fold for each count
    if (out.fold == fold_kind::min || out.fold == fold_kind::argmin) {
      return job.keep <= few ? with(smallest<T, few>{}) : with(smallest<T, most_kept>{});
    }
    return job.keep <= few ? with(largest<T, few>{}) : with(largest<T, most_kept>{});
  }
  if constexpr (real<T>) {
    if (out.fold == fold_kind::mean) return with(mean<T>{});
    if (out.fold == fold_kind::var) return with(var<T>{});
    if (out.fold == fold_kind::logsumexp) return with(logsumexp<T>{});
  }
  switch (out.fold) {
    case fold_kind::prod:
      return with(prod<T>{});
    case fold_kind::min:
      return with(min<T>{});
    case fold_kind::max:
      return with(max<T>{});
    case fold_kind::argmin:
      return with(argmin<T>{});
    case fold_kind::argmax:
      return with(argmax<T>{});
    default:
      return with(sum<T>{});
  }
}

}  // namespace

plan reduce_on_cpu(const request& job, std::span<const index_t> offsets,
                   const cpu_options& wanted) {
  const cpu_options options{offsets.empty() ? threads_for_terms(job.rows, job.columns, wanted)
                                            : threads_for_terms(1, job.rows + job.columns, wanted),
                            wanted.dry};
  std::vector<walker> walkers = walkers_for(job, {job.term, job.where}, offsets, options.threads);
  const int length = walkers[0].length();
  std::vector<std::unique_ptr<folder>> folders;
  index_t state_bytes = 0;
  for (const result& out : job.results) {
    folders.push_back(
        with_number(job.term_kind(), [&]<class T>(T) { return folder_for<T>(job, out); }));
    state_bytes += folders.back()->state_bytes();
  }
  const int most_rows = task_rows_for(state_bytes);

  const auto run_task = [&](range rows, range columns, index_t part, int thread) {
    walker& tiles = walkers[thread];
    for (const auto& fold : folders) fold->start(thread, rows);
    tiles.walk(rows, columns, [&](segments layout, int) {
      const lanes terms = tiles(job.term);
      const flag* const present = job.where == no_node ? nullptr : tiles(job.where).of<flag>();
      for (const auto& fold : folders) fold->add(thread, rows.begin, layout, terms, present);
    });
    for (const auto& fold : folders) fold->end(thread, rows, part);
  };
  const auto run_blocks = [&](const task_shape& shape) {
    const block_tasks tasks(shape, most_rows, length);
    const plan chosen =
        tasks.describe(job.columns > length / 2 ? "tiles" : "packed", length, state_bytes, options);
    if (options.dry) return chosen;
    for (const auto& fold : folders)
      fold->prepare(chosen.threads, tasks.task_rows, shape.rows, tasks.parts);
    run_tasks(chosen.grid, chosen.threads, [&](index_t task) {
      run_task(tasks.rows_of(task), tasks.columns_of(task), task % tasks.parts,
               thread_number(chosen.threads));
    });
    for (const auto& fold : folders) fold->merge();
    return chosen;
  };

  const range columns{0, job.columns};
  if (offsets.empty()) {
    constexpr index_t sharing_rows =
        64;  // among which the cost of what depends on j alone is small
    return run_blocks(
        {{0, job.rows}, columns, greater(task_terms / (job.columns + 1), sharing_rows), 0});
  }
  for (const auto& fold : folders) fold->prepare(options.threads, most_rows, {}, 1);
  return run_ragged_tasks(
      ragged(counting{job.columns}, offsets), most_rows, length, options,
      [&](range rows, int thread) { run_task(rows, columns, 0, thread); }, run_blocks);
}

}  // namespace tilefold::detail::engine
