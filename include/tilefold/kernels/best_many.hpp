// The kernel for long lists of the best terms of a row, and for a list of each component of a
// vector. A block takes one component of one part of a row. Two steps merge the lists of parts, and
// of pieces.
#pragma once

#include "../block/block_list.hpp"
#include "rows.hpp"
#include "segments.hpp"

namespace tilefold::detail {

/// Where each row's lists go. Strides lead from one row to the next, in elements.
struct list_output {
  /// Lists that are still to be merged, as `list_shape` lays them out.
  batch_ptr<void> states = {};
  index_t state_stride = 0;
  /// Otherwise the results, whose axes are the row, the place and the component. Either may be
  /// null.
  batch_ptr<void> values = {};
  batch_ptr<index_t> indices = {};
  index_t value_stride = 0, index_stride = 0;

  template <class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE void put(const list_shape& shape, index_t row, int c, int place,
                                           const listed<T>& own) const {
    const int at = place * shape.components + c;
    if (states) states.as<listed<T>>()[row * state_stride + (c * shape.keep + place)] = own;
    if (values) values.as<T>()[row * value_stride + at] = own.value;
    if (indices) indices[row * index_stride + at] = own.index;
  }
};

/// The best of the `Value`s f(input(i, j)), for each row i.
template <class Table, class F, class Value>
struct best_many_job {
  Table input;
  F f;
  list_shape shape;
  segment_list segments = {{}, {}, -1};  // if there are any, a row has only its segment's columns
  index_t first_index = 0;               // of a piece
};

/// Registers take no subscript.
template <class Value>
TILEFOLD_DEVICE TILEFOLD_INLINE scalar_of<Value> chosen_component(const Value& value, int c) {
  scalar_of<Value> own{};
  repeat<components_of<Value>>([&](int k) { own = k <= c ? component(value, k) : own; });
  return own;
}

/// Part p of row i is row `i * parts + p` of the output.
struct best_many_kernel {
  static constexpr const char* header = "best_many.hpp";
  static constexpr const char* name = "best many";
  static constexpr int most_threads = 256;
  int parts;
  list_output to;

  template <class Table, class F, class Value>
  TILEFOLD_DEVICE TILEFOLD_INLINE void operator()(const best_many_job<Table, F, Value>& job) const {
    using T = scalar_of<Value>;
    constexpr int pack = row_of<Table>::pack;
    constexpr int slots = batch_elements(
        {.element_bytes = row_of<Table>::bytes, .pack = pack, .state_bytes = bytes_of<Value> * 4});
    const auto c = static_cast<int>(blockIdx.x % components_of<Value>);
    const auto own = static_cast<int>(blockIdx.x / components_of<Value>);
    const index_t i = own / parts;
    const range all =
        job.segments.count < 0 ? columns_of(job.input, i) : job.segments.sources_of(i);
    const index_t length = round_up(ceil_div(greater<index_t>(all.size(), 0), parts), pack);
    const index_t begin = all.begin + own % parts * length;
    const index_t end = lesser(begin + length, all.end);

    const auto row = job.input.row(i);
    const int step = block_threads() * pack;
    block_list<T> best(job.shape);
    TILEFOLD_ROLLED
    for (index_t first = begin; first < end; first += index_t{block_threads()} * slots) {
      const auto wanted = batch_at<slots / pack, pack>(
          lesser(first + index_t{thread_in_block()} * pack, end), step, end, access::wide);
      const auto element = load(row, wanted);
      T values[slots] = {};
      unsigned present = 0;
      repeat<slots>([&](int slot) {
        if (!wanted.has(slot)) return;
        const auto term = call<Value, on_device>(job.f, element(slot));
        values[slot] = chosen_component(value_in(term), c);
        if (is_present(term)) present |= 1U << slot;
      });
      best.offer(values, present,
                 [&](int slot) { return static_cast<unsigned>(wanted.index(slot) - begin); });
    }
    best.finish(job.first_index + begin, [&](int place, const listed<T>& found) {
      to.put(job.shape, own, c, place, found);
    });
  }
};

/// Merges the lists of each `fan_in` neighbouring parts of a row. It is a step for each of their
/// places, which counts by a search how many places of the other lists come before its own.
template <class Value>
struct merge_lists {
  static constexpr const char* header = "best_many.hpp";
  static constexpr int fan_in = 4;
  list_shape shape;
  batch_ptr<void> lists;
  int parts;
  list_output to;

  TILEFOLD_DEVICE void operator()(index_t n) const {
    using entry = listed<scalar_of<Value>>;
    const index_t list = n / shape.keep;
    const index_t i = list / shape.components / parts;
    const auto part = static_cast<int>(list / shape.components % parts);
    const entry* const own_list = lists.as<entry>() + list * shape.keep;
    auto place = static_cast<int>(n - list * shape.keep);
    const entry own = own_list[place];
    const int first = part / fan_in * fan_in;
    for (int other = first; other < lesser(first + fan_in, parts) && place < shape.keep; ++other) {
      if (other == part) continue;
      const entry* const theirs = own_list + (other - part) * shape.row_places();
      place += last_that_holds(0, shape.keep - place + 1, [&](int count) {
        const entry& last = theirs[count - 1];  // vacant places tie, and go by their parts
        return other < part ? !shape.precedes(own, last) : shape.precedes(last, own);
      });
    }
    if (place < shape.keep) {
      to.put(shape, i * ceil_div(parts, fan_in) + part / fan_in,
             static_cast<int>(list % shape.components), place, own);
    }
  }
};

/// `carry_step` for each list. A row's lists start `first` places into its `row_stride`.
template <class Value>
struct carry_lists {
  static constexpr const char* header = "best_many.hpp";
  list_shape shape;
  carry step;
  index_t first, row_stride;
  list_output to;

  TILEFOLD_DEVICE void operator()(index_t list) const {
    const index_t i = list / shape.components;
    const auto c = static_cast<int>(list % shape.components);
    const auto* const total =
        shape.advance<scalar_of<Value>>(step, i * row_stride + first + index_t{c} * shape.keep);
    for (int place = 0; step.finishes && place < shape.keep; ++place)
      to.put(shape, i, c, place, total[place]);
  }
};

}  // namespace tilefold::detail
