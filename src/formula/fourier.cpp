#include "fourier.hpp"

#include "pieces/shares.hpp"
#include "prepared.hpp"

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

/// The sum but for its output, which is still the values.
fourier_request checked_sum(const array& values, const fourier_options& options) {
  const named_array samples = along_one_axis("values", values);
  const index_t count = samples.size();
  const auto times = axis_from("times", options.times, even(0, 1, count));
  const auto frequencies =
      axis_from("frequencies", options.frequencies,
                even(0, 1 / static_cast<double>(greater<index_t>(count, 1)), count));
  if (length_of(times) != count)
    refuse("fourier: times has ", length_of(times), " elements, but values has ", count);
  return {samples, times, frequencies, samples};
}

wanted_output wanted_by(const fourier_request& sum, index_t frequencies) {
  const bool single = facts_of(sum.values.dtype).computes_in == kind::float32;
  return {single ? type::complex64 : type::complex128, {frequencies}, true, false};
}

void bind_output(fourier_request& sum, const output& to, index_t frequencies, bool dry) {
  const wanted_output wanted = wanted_by(sum, frequencies);
  sum.output = bind_outputs(to, {&wanted, 1}, dry)[0].to;
  if (!dry)
    sum.for_each_input([&](const named_array& items, bool) { check_apart(sum.output, items); });
}

/// It is checked with the shapes of all ranks together, and then takes this rank's arrays. An even
/// axis is whole on every rank.
plan across_ranks(const executor& on, const array& values, const output& to,
                  const fourier_options& options) {
  shares ranks(on, 1);
  for (const std::string& name : on.split) {
    if (name != "values" && name != "times" && name != "frequencies")
      refuse("fourier: split names ", engine::quoted(name),
             ", but takes values, times and frequencies");
  }
  fourier_options all = options;
  for (const auto& [name, axis] :
       {std::pair("times", &all.times), {"frequencies", &all.frequencies}}) {
    if (auto* const own = *axis ? std::get_if<array>(&**axis) : nullptr; own && ranks.splits(name))
      *own = ranks.joined(name, *own);
  }
  fourier_request sum =
      checked_sum(ranks.splits("values") ? ranks.joined("values", values) : values, all);
  const region whole{{{0, length_of(sum.frequencies)}, {0, length_of(sum.times)}, {0, 1}}};
  signature alike(whole[index_i].end, whole[index_j].end, sum.times.index(),
                  sum.frequencies.index());
  sum.for_each_input(
      [&](const named_array& items, bool) { alike.bytes += signature(items.dtype).bytes; });
  for (const fourier_request::axis& axis : {sum.times, sum.frequencies}) {
    if (const auto* const even = std::get_if<even_axis>(&axis))
      alike.bytes += signature(bit_cast<std::array<double, 2>>(even->start),
                               bit_cast<std::array<double, 2>>(even->step))
                         .bytes;
  }
  check_alike(*on.ranks, alike.digest(),
              "the even axes, and the dtypes and lengths of the arrays that are whole");

  sum.for_each_input([&](named_array& items, bool) {
    if (!ranks.splits(items.name)) return;
    const bool is_axis_of_i = items.name == "frequencies";
    ranks.follow(items.name, is_axis_of_i ? index_i : index_j, items.size());
    const auto& own = is_axis_of_i ? options.frequencies : options.times;
    items = {items.name, items.name == "values" ? values : std::get<array>(own.value())};
  });
  if (ranks.splits("times")) ranks.share_evenly(index_j, whole[index_j].end);
  if (ranks.splits("frequencies")) ranks.share_evenly(index_i, whole[index_i].end);
  ranks.settle(whole, false);
  bind_output(sum, to, ranks.own()[index_i].size(), on.plans_only);
  return ranks.run(*divided(sum));
}

}  // namespace

plan fourier(const executor& on, const array& values, const output& to,
             const fourier_options& options) {
  if (on.ranks) return together(*on.ranks, [&] { return across_ranks(on, values, to, options); });
  fourier_request sum = checked_sum(values, options);
  if (on.caller != nullptr && on.caller->outlines != nullptr) {
    const wanted_output wanted = wanted_by(sum, length_of(sum.frequencies));
    *on.caller->outlines = {{}, {}, {}, {{wanted.dtype, wanted.shape}}};
    return {};
  }
  bind_output(sum, to, length_of(sum.frequencies), on.plans_only);
  return run_on(sum, on);
}

}  // namespace tilefold::formula
