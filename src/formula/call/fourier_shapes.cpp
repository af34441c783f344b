#include "fourier_shapes.hpp"

namespace tilefold::detail::engine {
namespace {

constexpr int most_fourier_axes = 3;

fourier_options fourier_options_of(const call_options& options) {
  const method_kind method = method_of(options);
  return {tolerance_of(options), method == method_kind::direct  ? fourier_method::direct
                                 : method == method_kind::nufft ? fourier_method::nufft
                                                                : fourier_method::fastest};
}

/// In the shape `rest`, after a `batch` if there is a count of those.
named_array in_shape(const named_array& items, std::optional<index_t> batches,
                     std::vector<index_t> rest, const fourier_shapes::copier& dense) {
  if (batches) rest.insert(rest.begin(), *batches);
  std::optional<named_array> own = items.viewed(rest);
  if (!own) own = dense(items).reshaped(rest);
  if (batches) own->take_batch();
  return std::move(*own);
}

}  // namespace

fourier_shapes::fourier_shapes(const call& given)
    : given_(given),
      values_(given.option("values").value()),
      times_{"times", given.options.times, given.option("times")},
      frequencies_{"frequencies", given.options.frequencies, given.option("frequencies")} {
  fourier_options_of(given.options);
  for (const side* own : {&times_, &frequencies_}) {
    if (own->even.size() > most_fourier_axes)
      refuse("fourier: ", own->name, " has ", own->even.size(), " axes, but the limit is 3");
    if (own->given && is_complex(own->given->dtype))
      refuse("fourier: ", own->name, " must be real, but is ", facts_of(own->given->dtype).name);
    if (own->given && own->given->shape.empty())
      refuse("fourier: ", own->name, " must have an axis, but has the shape ()");
  }
  const std::vector<index_t>& shape = values_.shape;
  const std::size_t of_signal =
      times_.given
          ? 1
          : greater<std::size_t>((times_.even.empty() ? frequencies_ : times_).even.size(), 1);
  if (shape.size() < of_signal)
    refuse("fourier: values must have ", of_signal > 1 ? "an axis for each even axis" : "an axis",
           ", but has the shape ", shape_text(shape));
  batches_.assign(shape.begin(), shape.end() - static_cast<index_t>(of_signal));
  if (size_of_shape(batches_) > highest<int>())
    refuse("fourier: there are ", size_of_shape(batches_), " signals, but the limit is ",
           highest<int>());
  const std::vector<index_t> counts(shape.begin() + std::ssize(batches_), shape.end());

  const bool has_times = times_.given || !times_.even.empty();
  const bool has_frequencies = frequencies_.given || !frequencies_.even.empty();
  for (const index_t count : counts) {
    if (!has_times) times_.even.push_back(even(0, 1, count));
    if (!has_frequencies)
      frequencies_.even.push_back(
          even(0, 1 / static_cast<double>(greater<index_t>(count, 1)), count));
  }
  axes_ = count_axes();
  read_points(times_);
  read_points(frequencies_);
  if (times_.counts() == counts) return;
  if (counts.size() == 1)
    refuse("fourier: times has ", times_.counts()[0], " elements, but values has ", counts[0]);
  refuse("fourier: the axes of times have the counts ", shape_text(times_.counts()),
         ", but values has the shape ", shape_text(shape));
}

std::vector<index_t> fourier_shapes::side::counts() const {
  if (given) return {given->shape[given->shape.size() - point_axes()]};
  std::vector<index_t> all(even.size());
  std::ranges::transform(even, all.begin(), &even_axis::count);
  return all;
}

/// Whether an array's shape can be read that way, with leading axes that broadcast to the batches.
bool fourier_shapes::fits(const side& own, int axes, bool has_vectors) const {
  const std::vector<index_t>& shape = own.given.value().shape;
  const index_t leading = std::ssize(shape) - (has_vectors ? 2 : 1);
  if (leading < 0 || leading > std::ssize(batches_) || axes != (has_vectors ? shape.back() : 1))
    return false;
  if (&own == &times_ && shape.size() > 1 && shape[leading] != values_.shape.back()) return false;
  return std::equal(shape.begin(), shape.begin() + leading, batches_.end() - leading,
                    [](index_t extent, index_t all) { return extent == all || extent == 1; });
}

int fourier_shapes::count_axes() const {
  if (!times_.given && !frequencies_.given && times_.even.size() != frequencies_.even.size())
    refuse("fourier: times has ", times_.even.size(), " axes, but frequencies has ",
           frequencies_.even.size());
  if (!times_.given || !frequencies_.given)
    return static_cast<int>((times_.given ? frequencies_ : times_).even.size());
  const index_t last = times_.given->shape.back();
  if (last < 2 || last > most_fourier_axes) return 1;
  const auto axes = static_cast<int>(last);
  if (!fits(times_, axes, true)) return 1;
  if (!fits(times_, 1, false)) return axes;
  if (!fits(frequencies_, axes, true)) return 1;
  if (fits(frequencies_, 1, false))
    refuse("fourier: times of the shape ", shape_text(times_.given->shape), " may be points with ",
           axes, " axes, or each signal's own times. For the first, give it ",
           "a leading axis of 1; for the second, a last axis of 1");
  return axes;
}

void fourier_shapes::read_points(side& own) const {
  if (!own.given || fits(own, axes_, false)) return;
  own.has_vectors = true;
  if (fits(own, axes_, true)) return;
  const std::string count = &own == &times_ ? std::to_string(values_.shape.back()) : "count";
  refuse("fourier: ", own.name, " has the shape ", shape_text(own.given->shape),
         ", but must have (", count, axes_ > 1 ? ", " + std::to_string(axes_) + ")" : ",)",
         has_batches() ? ", after any of the signals' leading axes " + shape_text(batches_) : "",
         axes_ > 1
             ? ""
             : ". For two or three axes, which is the limit, give both times and frequencies, each "
               "as points with so many coordinates or as so many even axes");
}

fourier_side fourier_shapes::settled(const side& own, const copier& dense) const {
  if (!own.given) return {own.even};
  named_array items = *own.given;
  std::vector<index_t> shape = own.counts();
  if (axes_ > 1) shape.push_back(axes_);
  const auto leading = static_cast<index_t>(items.shape.size() - own.point_axes());
  if (items.size() == size_of_shape(shape)) return {{}, in_shape(items, {}, shape, dense)};
  items.shape.erase(items.shape.begin(), items.shape.begin() + leading);
  items.shape.insert(items.shape.begin(), batches_.begin(), batches_.end());
  items.strides.insert(items.strides.begin(), batches_.size() - leading, 0);
  return {{}, in_shape(items, size_of_shape(batches_), shape, dense)};
}

fourier_call fourier_shapes::sum(const copier& dense) const {
  fourier_side times = settled(times_, dense);
  std::optional<index_t> batches;
  if (has_batches()) batches = size_of_shape(batches_);
  named_array values = in_shape(values_, batches, {size_of_shape(times_.counts())}, dense);
  if (times.even.size() > 1) values = in_shape(values, batches, times.shape(), dense);
  return {values,
          std::move(times),
          settled(frequencies_, dense),
          values,
          axes_,
          fourier_options_of(given_.options)};
}

output_form fourier_shapes::form() const {
  const bool single = facts_of(values_.dtype).computes_in == kind::float32;
  const std::vector<index_t> counts = frequencies_.counts();
  output_form form{.dtype = single ? type::complex64 : type::complex128,
                   .shape = {size_of_shape(counts)},
                   .has_rows = true,
                   .has_batch = has_batches(),
                   .batch_axes = static_cast<int>(batches_.size())};
  if (has_batches()) form.shape.insert(form.shape.begin(), size_of_shape(batches_));
  if (batches_.size() > 1 || counts.size() > 1) {
    form.shown = {form.dtype, batches_};
    form.shown->shape.insert(form.shown->shape.end(), counts.begin(), counts.end());
  }
  return form;
}

description fourier_shapes::describe() const {
  description found{std::vector<description::input>(given_.arrays.size(), {.is_used = true}),
                    {form()}};
  found.inputs[values_.slot].batch_axes = static_cast<int>(batches_.size());
  for (const side* own : {&times_, &frequencies_}) {
    if (!own->given) continue;
    found.inputs[own->given->slot].batch_axes =
        static_cast<int>(own->given->shape.size() - own->point_axes());
    found.inputs[own->given->slot].fixed_axes = own->has_vectors ? 1 : 0;
  }
  std::vector<extent_origin>& origins = found.outputs[0].origins;
  const bool is_default = !frequencies_.given && given_.options.frequencies.empty();
  for (int axis = 0; axis < std::ssize(is_default ? values_.shape : batches_); ++axis)
    origins.push_back({values_.slot, axis});
  if (const auto& points = frequencies_.given)
    origins.push_back({points->slot, found.inputs[points->slot].batch_axes});
  return found;
}

}  // namespace tilefold::detail::engine
