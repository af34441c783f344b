// The checks that a call makes on its memory before it writes anything.
#pragma once

#include <cstdlib>
#include <numeric>
#include <string>
#include <utility>

#include "inputs.hpp"

namespace tilefold::detail {

/// The bytes that a view touches: runs of `inner` elements, `outer` times. Steps are in bytes, none
/// is negative, and an axis of one element has the step 0.
struct footprint {
  struct axis {
    index_t count, step;
    index_t reach() const { return (count - 1) * step; }
  };
  const void* data;
  index_t lowest, element_bytes;
  axis inner, outer;

  template <class T>
  explicit footprint(const matrix_view<T>& items)
      : data(items.data()), lowest(bit_cast<index_t>(data)), element_bytes(sizeof(T)) {
    inner = add_axis(items.columns(), items.column_stride());
    outer = add_axis(items.rows(), items.row_stride());
    if (outer.step < inner.step) std::swap(inner, outer);
  }
  template <class T>
  explicit footprint(const view<T>& items)
      : footprint(matrix_view<T>(items.data(), 1, items.size(), 0, items.stride())) {}

  bool empty() const { return inner.count <= 0 || outer.count <= 0; }
  index_t end() const { return lowest + outer.reach() + inner.reach() + element_bytes; }

 private:
  axis add_axis(index_t count, index_t stride) {
    const axis added{count, count > 1 ? std::abs(stride) * element_bytes : 0};
    if (stride < 0) lowest -= added.reach();
    return added;
  }
};

/// False for views that lie apart or interleave, as the columns of one matrix do.
inline bool may_overlap(const footprint& output, const footprint& other) {
  if (output.empty() || other.empty()) return false;
  if (output.end() <= other.lowest || other.end() <= output.lowest) return false;
  const auto interleaves = [&](index_t period, index_t other_bytes) {
    if (period == 0) return false;
    const index_t phase = ((output.lowest - other.lowest) % period + period) % period;
    return phase >= other_bytes && phase + output.element_bytes <= period;
  };
  const index_t period = std::gcd(output.outer.step, other.outer.step);
  return !interleaves(period, other.inner.reach() + other.element_bytes) &&
         !interleaves(std::gcd(period, other.inner.step), other.element_bytes);
}

template <class F>
struct footprint_visitor {
  const F* f;
  template <class View>
  void memory(const View& items) const {
    if (const footprint bytes(items); !bytes.empty()) (*f)(bytes);
  }
  template <class Mapped>
  TILEFOLD_HOST_DEVICE void code(const Mapped&) const {}
};

/// Calls `f` with the footprint of each view inside a sequence or table, but for empty ones.
template <class Items, class F>
void for_each_footprint(const Items& items, const F& f) {
  items.visit(footprint_visitor<F>{&f});
}

/// An argument of a call, with the name that errors give it.
template <class Items>
struct named {
  const char* name;
  Items items;
};
template <class Items>
named(const char*, Items) -> named<Items>;

template <class Items>
void check_not_null(const char* call, const named<Items>& argument) {
  for_each_footprint(argument.items, [&](const footprint& bytes) {
    if (bytes.data != nullptr) return;
    refuse(call, ": ", argument.name, " has ", bytes.inner.count * bytes.outer.count,
           " elements, but its pointer is null");
  });
}

template <class Output, class Items>
void check_apart(const char* call, const named<Output>& output, const named<Items>& input) {
  for_each_footprint(output.items, [&](const footprint& written) {
    for_each_footprint(input.items, [&](const footprint& read) {
      if (!may_overlap(written, read)) return;
      refuse(call, ": ", output.name, " (at ", written.data, ") overlaps ", input.name, " (at ",
             read.data, "); give it memory of its own");
    });
  });
}

template <class Output>
void check_written_once(const char* call, const Output& output) {
  int member = 0;
  for_each_footprint(output, [&](const footprint& one) {
    ++member;
    if (const index_t size = one.inner.count * one.outer.count; size > 1 && one.outer.step == 0) {
      refuse(call, ": output has ", size, " elements, but a stride of 0");
    }
    int other_member = 0;
    for_each_footprint(output, [&](const footprint& other) {
      if (++other_member <= member || !may_overlap(one, other)) return;
      refuse(call, ": members ", member, " and ", other_member, " of output overlap");
    });
  });
}

/// Offsets in host memory must rise, and stay inside the values.
template <class Table>
void check_offsets(const Table& rows) {
  const auto& offsets = offsets_of(rows);
  index_t previous = 0;
  for (index_t i = 0; i < offsets.size(); ++i) {
    const auto offset = static_cast<index_t>(offsets[i]);
    if (offset < 0 || offset > rows.columns()) {
      refuse("ragged: offsets[", i, "] is ", offset, ", but values has ", rows.columns(),
             " elements");
    }
    if (offset < previous) {
      refuse("ragged: offsets[", i, "] is ", offset, ", below offsets[", i - 1, "], which is ",
             previous);
    }
    previous = offset;
  }
}

}  // namespace tilefold::detail
