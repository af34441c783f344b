#include "fourier.hpp"

#include "outputs.hpp"

namespace tilefold::formula {

using namespace detail;
using namespace detail::engine;

namespace {

named_array along_one_axis(const char* name, const array& given) {
  named_array items(name, given);
  if (items.shape.size() != 1)
    refuse("fourier: ", name, " must have one axis, but has the shape ", shape_text(items.shape));
  return items;
}

fourier_request::axis axis_from(const char* name, const fourier_options::axis& given,
                                const even_axis& by_default) {
  if (!given) return by_default;
  if (const auto* const even = std::get_if<even_axis>(&*given)) return *even;
  named_array items = along_one_axis(name, std::get<array>(*given));
  if (is_complex(items.dtype))
    refuse("fourier: ", name, " must be real, but is ", facts_of(items.dtype).name);
  return items;
}

index_t length_of(const fourier_request::axis& axis) {
  return std::visit([](const auto& points) { return points.size(); }, axis);
}

}  // namespace

plan fourier(const executor& on, const array& values, const output& to,
             const fourier_options& options) {
  const named_array samples = along_one_axis("values", values);
  const index_t count = samples.size();
  const auto times = axis_from("times", options.times, even(0, 1, count));
  const auto frequencies =
      axis_from("frequencies", options.frequencies,
                even(0, 1 / static_cast<double>(greater<index_t>(count, 1)), count));
  if (length_of(times) != count)
    refuse("fourier: times has ", length_of(times), " elements, but values has ", count);
  const wanted_output wanted{
      facts_of(samples.dtype).computes_in == kind::float32 ? type::complex64 : type::complex128,
      {length_of(frequencies)},
      true,
      false};
  if (on.caller != nullptr && on.caller->outlines != nullptr) {
    *on.caller->outlines = {{}, {}, {}, {{wanted.dtype, wanted.shape}}};
    return {};
  }
  fourier_request sum{samples, times, frequencies,
                      bind_outputs(to, {&wanted, 1}, on.plans_only)[0].to};
  if (!on.plans_only)
    sum.for_each_input([&](const named_array& items, bool) { check_apart(sum.output, items); });
  return run_on(sum, on);
}

}  // namespace tilefold::formula
