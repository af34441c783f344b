#include "outputs.hpp"

namespace tilefold::detail::engine {
namespace {

void check_layout(const named_array& to, std::size_t outer_axes, index_t scalars) {
  if (scalars > 1 && to.strides.back() != 1) {
    refuse(to.name, " must have a stride of 1 along its last axis, but has ", to.strides.back());
  }
  std::vector<std::pair<index_t, index_t>> axes;
  for (std::size_t axis = 0; axis < outer_axes; ++axis) {
    if (to.shape[axis] == 1) continue;
    axes.emplace_back(std::abs(to.strides[axis]), to.shape[axis]);
    if (to.strides[axis] % scalars == 0) continue;
    refuse(to.name, "'s strides ", shape_text(to.strides),
           " must be multiples of its last extent, ", scalars);
  }
  std::ranges::sort(axes);
  index_t spanned = scalars;
  for (const auto& [stride, extent] : axes) {
    if (stride < spanned) {
      refuse(to.name, " overlaps itself: its shape is ", shape_text(to.shape), " and its strides ",
             shape_text(to.strides));
    }
    spanned += stride * (extent - 1);
  }
}

result bind(named_array to, const wanted_output& wanted) {
  if (to.dtype != wanted.dtype) {
    refuse(to.name, " is ", facts_of(to.dtype).name, ", but the result is ",
           facts_of(wanted.dtype).name);
  }
  if (!to.writable) refuse(to.name, " is read-only");
  if (to.shape != wanted.shape) {
    array reshaped = to;
    reshaped.shape = wanted.shape;
    reshaped.strides.clear();
    const bool is_flatter =
        to.shape.size() == 1 ||
        (to.shape.size() == 2 && wanted.shape.size() == 3 && to.shape[1] == wanted.shape[2]);
    if (!is_flatter || !to.is_dense() || to.size() != size_of_shape(wanted.shape)) {
      refuse(to.name, " has the shape ", shape_text(to.shape), ", but the result has ",
             shape_text(wanted.shape));
    }
    to = {to.name, reshaped};
  }
  std::size_t outer_axes = int{wanted.has_batch} + int{wanted.has_rows} + int{wanted.has_columns};
  const index_t scalars = outer_axes < to.shape.size() ? to.shape.back() : 1;
  if (to.size() > 0) check_layout(to, outer_axes, scalars);
  if (wanted.has_batch) {
    to.take_batch();
    --outer_axes;
  }
  const auto stride = [&](std::size_t axis, index_t unused) {
    return to.shape[axis] > 1 ? to.strides[axis] / scalars : unused;
  };
  return {to, wanted.has_rows ? stride(0, 0) : 0,
          wanted.has_columns ? stride(outer_axes - 1, 1) : 1};
}

/// Whether each result of a scan takes the very place of the one element of `source` that it reads.
bool is_in_place(const request& job, int source) {
  const result& out = job.results[0];
  const named_array& items = job.nodes.arrays[source];
  if (job.does != call_kind::scan || items.data != out.to.data || items.bytes() != out.to.bytes() ||
      items.batch_stride() != out.to.batch_stride())
    return false;
  return std::ranges::all_of(job.nodes.needed_by(job.roots()), [&](id n) {
    const node& read = job.nodes[n];
    if ((read.does != operation::element && read.does != operation::look_up) ||
        read.source != source)
      return true;
    const auto matches = [&](id index, index_t extent, index_t stride) {
      return extent == 1 || job.nodes.stride_of(n, index) == stride * job.components();
    };
    return read.does == operation::element && read.components() == job.components() &&
           job.nodes.component_stride_of(n) == 1 && matches(index_i, job.rows, out.row_stride) &&
           matches(index_j, job.columns, out.column_stride);
  });
}

}  // namespace

std::vector<result> bind_outputs(const formula::output& to, std::span<const wanted_output> wanted,
                                 bool dry) {
  const bool imagines = dry && to.arrays.empty();
  if (!imagines && !to.make && to.arrays.size() != wanted.size()) {
    refuse("this call needs ", wanted.size(),
           wanted.size() == 1 ? " output" : " outputs, one for each fold", ", but has ",
           to.arrays.size());
  }
  std::vector<result> results;
  for (const wanted_output& one : wanted) {
    size_of_shape(one.shape);
    array given;
    if (imagines) {
      given = {bit_cast<double*>(imagined_address), one.shape};
      given.dtype = one.dtype;
    } else {
      given = to.make ? to.make(one.dtype, one.shape) : to.arrays[results.size()];
    }
    results.push_back(bind(
        {wanted.size() == 1 ? "output" : "output " + std::to_string(results.size() + 1), given},
        one));
  }
  return results;
}

void check_overlaps(const request& job) {
  for (const result& out : job.results) {
    for (const result* other = job.results.data(); other != &out; ++other)
      check_apart(out.to, other->to);
    for (int source = 0; source < std::ssize(job.nodes.arrays); ++source) {
      if (!is_in_place(job, source)) check_apart(out.to, job.nodes.arrays[source]);
    }
    for_each_guide(job, [&](const named_array& guide) { check_apart(out.to, guide); });
  }
}

}  // namespace tilefold::detail::engine
