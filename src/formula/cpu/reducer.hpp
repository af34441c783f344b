// What takes the interpreter's tiles in a reduction.
#pragma once

#include <tilefold/cpu/row_tasks.hpp>

#include "calls.hpp"
#include "fold_along.hpp"
#include "fold_weights.hpp"

namespace tilefold::detail::engine {

inline constexpr auto all_present = [] {
  std::array<flag, most_lanes + simd_step> flags{};
  flags.fill(1);
  return flags;
}();

/// `present` is null where every term is. The `partners` of the values are their weights, a
/// softmax's scores, or what a sum multiplies them by, if there is any. Weights that are the same
/// in a whole column may be one block.
struct tile_terms {
  lanes values, partners;
  const flag* present;
  int count;
  prefetcher* ahead;
  const int* indices = nullptr;  // each lane's j, for a reducer that `is_near`

  const flag* flags() const { return present == nullptr ? all_present.data() : present; }
};

/// Gives lanes that have no term the value `instead`, in `copy`.
template <class T>
lane_terms<T> filled_in(const T* values, const tile_terms& of, T instead, T* copy) {
  if (of.present == nullptr) return {values, all_present.data(), of.ahead};
  widely_vectorised([=, present = of.present, count = of.count] {
    simd_for(count + simd_step - 1, [=, other = instead](int k) {
      const T value = values[k];
      copy[k] = present[k] != 0 ? value : T{other};
    });
  });
  return {copy, of.present, of.ahead};
}

/// The states of one fold, for each thread's task and for each part of split rows.
class reducer {
 public:
  virtual ~reducer() = default;
  virtual index_t state_bytes() const = 0;
  /// Before `tasks` run. Short ragged rows have one part.
  virtual void prepare(int threads, index_t task_rows, range rows, index_t parts) = 0;
  virtual void start(int thread, range rows) = 0;
  virtual void add(int thread, index_t top, strips layout, const tile_terms& terms) = 0;
  /// For a sum or a softmax that is a matrix product. The tile's rows start at the task's `row`.
  virtual void add_product(int /*thread*/, index_t /*row*/, const weighted_tile&) {}
  /// Whether it has `add_rows`.
  virtual bool adds_rows() const { return false; }
  /// Adds a tile whose terms start at index `first`, and pass to the next row at each of `cuts`.
  virtual void add_rows(int /*thread*/, index_t /*row*/, index_t /*first*/,
                        std::span<const index_t> /*cuts*/, const tile_terms&) {}
  /// Where lanes run down, between two runs of columns.
  virtual void end_run(int /*thread*/, range /*rows*/) {}
  virtual void end(int thread, range rows, index_t part) = 0;
  virtual void merge() = 0;

  // For near pairs, whose tasks number their own rows from 0.
  /// Writes the results of rows that stand for `first + targets[row]`.
  virtual void end_at(int thread, std::span<const int> targets, index_t first) = 0;
  /// Raises the `bars` of some rows to this fold's own: see core/goals.hpp. A sum may lose `share`
  /// of its size to each term. Only a fold that has a goal has this.
  virtual void raise_bars(int thread, range rows, double share, double* bars) = 0;
  /// Whether the first rows are right enough, if each has skipped so many `terms` at its bar.
  virtual bool is_within(double /*tolerance*/, int /*thread*/, std::span<const double> /*bars*/,
                         double /*terms*/) const {
    return false;
  }

  /// Of one row, for a call in pieces. A row's states lie together, each fold's after the last's.
  virtual state_sizes row_sizes() const = 0;
  virtual void advance(index_t i, const carry& of_row) = 0;
  /// Where this fold's part of row i lies, among those of all folds.
  struct {
    state_sizes before, of_row;
    index_t state(index_t i) const { return i * of_row.state + before.state; }
    index_t total(index_t i) const { return i * of_row.total + before.total; }
  } place;
  bool runs_down = false;
  /// Whether a row's terms come in any order.
  bool is_near = false;
};
using reducer_list = std::vector<std::unique_ptr<reducer>>;

/// With `keeps_lists`, even a few of the best are kept in lists. Near pairs need that, and so do
/// all the pieces of a call, since any of them may take a tree.
reducer_list reducers_for(const typed_call& job, bool keeps_lists);

std::unique_ptr<reducer> weighted_reducer_for(const typed_call& job, const result& out);
std::unique_ptr<reducer> list_reducer_for(const typed_call& job, const kept_lists& wanted);

/// Gives the places of component c of row i the values `at(place)`.
template <class At>
void write_kept(const result& out, const list_shape& shape, index_t i, int c, const At& at) {
  auto* const to = out.to.first<decltype(at(0))>() + (i * out.row_stride * shape.row_places() + c);
  for (int k = 0; k < shape.keep; ++k) to[index_t{k} * shape.components] = at(k);
}

}  // namespace tilefold::detail::engine
