#include "outputs.hpp"

#include "typed_call.hpp"

namespace tilefold::detail::engine {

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

namespace {

/// Whether each result of a scan takes the very place of the one element of `source` that it reads.
bool is_in_place(const typed_call& job, int source) {
  const result& out = job.results[0];
  const named_array& items = job.nodes.arrays[source];
  if (job.operation != call_kind::scan || items.data != out.to.data ||
      items.bytes() != out.to.bytes() || items.batch_stride() != out.to.batch_stride())
    return false;
  return std::ranges::all_of(job.nodes.needed_by(job.roots()), [&](id n) {
    const node& read = job.nodes[n];
    if (!read.is_read() || read.source != source) return true;
    const auto matches = [&](id index, index_t extent, index_t stride) {
      return extent == 1 || job.nodes.stride_of(n, index) == stride * job.components();
    };
    return read.code == op::element && read.components() == job.components() &&
           job.nodes.component_stride_of(n) == 1 && matches(index_i, job.rows, out.row_stride) &&
           matches(index_j, job.columns, out.column_stride);
  });
}

}  // namespace

std::vector<named_array> outputs_from(const formula::output& to, std::span<const output_form> forms,
                                      bool dry) {
  const bool imagines = dry && to.arrays.empty();
  if (!imagines && !to.make && to.arrays.size() != forms.size()) {
    refuse(
        "this call needs ", forms.size(),
        forms.size() == 1 ? " output" : " outputs, one for each formula and fold, or each gradient",
        ", but has ", to.arrays.size());
  }
  std::vector<named_array> all;
  for (const output_form& form : forms) {
    size_of_shape(form.shape);
    const auto& [dtype, shape] = form.shown ? std::tie(form.shown->dtype, form.shown->shape)
                                            : std::tie(form.dtype, form.shape);
    const array given = imagines  ? imagined(dtype, shape)
                        : to.make ? to.make(dtype, shape)
                                  : to.arrays[all.size()];
    named_array own(forms.size() == 1 ? "output" : "output " + std::to_string(all.size() + 1),
                    given);
    if (!own.writable) refuse(own.name, " is read-only");
    all.push_back(in_form(std::move(own), form));
  }
  return all;
}

named_array in_form(named_array given, const output_form& form) {
  if (!form.shown && given.dtype == form.dtype && given.shape == form.shape) return given;
  const auto [dtype, shape] = form.as_shown();
  if (given.dtype != dtype)
    refuse(given.name, " is ", facts_of(given.dtype).name, ", but the result is ",
           facts_of(dtype).name);
  const bool is_flatter = given.shape.size() == 1 || (given.shape.size() == 2 && shape.size() > 2 &&
                                                      given.shape[1] == shape.back());
  if (given.shape != shape &&
      (!is_flatter || !given.is_dense() || given.size() != size_of_shape(shape)))
    refuse(given.name, " has the shape ", shape_text(given.shape), ", but the result has ",
           shape_text(shape));
  return (dtype == form.dtype ? given : given.as_reals()).reshaped(form.shape);
}

void output_form::resize(const std::vector<index_t>& share) {
  for (std::size_t axis = 0; shown && axis < shape.size(); ++axis) {
    if (axis == 0 && batch_axes > 1 && share[0] != shape[0])
      refuse("split can name an array with batches only where they have one axis");
    if (share[axis] != shape[axis]) shown->shape[axis + greater(batch_axes - 1, 0)] = share[axis];
  }
  shape = share;
}

void result::bind(named_array given) {
  given.slot = given.slot < 0 ? to.slot : given.slot;
  to = std::move(given);
  std::size_t outer_axes = int{form.has_batch} + int{form.has_rows} + int{form.has_columns};
  const index_t scalars = outer_axes < to.shape.size() ? to.shape.back() : 1;
  if (to.size() > 0) check_layout(to, outer_axes, scalars);
  if (form.has_batch) {
    to.take_batch();
    --outer_axes;
  }
  const auto stride = [&](std::size_t axis, index_t unused) {
    return to.shape[axis] > 1 ? to.strides[axis] / greater<index_t>(scalars, 1) : unused;
  };
  row_stride = form.has_rows ? stride(0, 0) : 0;
  column_stride = form.has_columns ? stride(outer_axes - 1, 1) : 1;
}

void check_overlaps(const typed_call& job) {
  for (const result& out : job.results) {
    int source = 0;
    for_each_input(job, [&](const named_array& items) {
      if (source >= std::ssize(job.nodes.arrays) || !is_in_place(job, source))
        check_apart(out.to, items);
      ++source;
    });
  }
}

}  // namespace tilefold::detail::engine
