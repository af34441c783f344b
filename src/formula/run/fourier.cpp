// Checks a call of `fourier`, and runs it.
#include "../call/signature.hpp"
#include "run.hpp"
#include "shares.hpp"

namespace tilefold::detail::engine {
namespace {

named_array along_one_axis(named_array items) {
  if (items.shape.size() != 1)
    refuse("fourier: ", items.name, " must have one axis, but has the shape ",
           shape_text(items.shape));
  return items;
}

fourier_call::axis axis_from(const std::optional<named_array>& given, const even_axis& otherwise) {
  if (!given) return otherwise;
  if (is_complex(given->dtype))
    refuse("fourier: ", given->name, " must be real, but is ", facts_of(given->dtype).name);
  return along_one_axis(*given);
}

/// The sum but for its output, which is still the values.
fourier_call checked_sum(const call& given) {
  const named_array samples = along_one_axis(given.option("values").value());
  const index_t count = samples.size();
  const auto times =
      axis_from(given.option("times"), given.options.times.value_or(even(0, 1, count)));
  const auto frequencies =
      axis_from(given.option("frequencies"),
                given.options.frequencies.value_or(
                    even(0, 1 / static_cast<double>(greater<index_t>(count, 1)), count)));
  if (length_of(times) != count)
    refuse("fourier: times has ", length_of(times), " elements, but values has ", count);
  tolerance_of(given.options);
  return {samples, times, frequencies, samples, method_of(given.options) == method_kind::direct};
}

output_form form_of(const fourier_call& sum, index_t frequencies) {
  const bool single = facts_of(sum.values.dtype).computes_in == kind::float32;
  return {single ? type::complex64 : type::complex128, {frequencies}, true};
}

void bind_output(fourier_call& sum, const formula::output& to, index_t frequencies, bool dry) {
  result out{.form = form_of(sum, frequencies)};
  out.bind(outputs_from(to, {&out.form, 1}, dry)[0]);
  sum.output = out.to;
  if (!dry)
    sum.for_each_input([&](const named_array& items, type) { check_apart(sum.output, items); });
}

/// It is checked with the shapes of all ranks together, and then takes this rank's arrays. An even
/// axis is whole on every rank.
plan across_ranks(const formula::executor& on, const call& given, const formula::output& to) {
  shares ranks(on, 1);
  for (const std::string& name : on.split) {
    if (name != "values" && name != "times" && name != "frequencies")
      refuse("fourier: split names ", engine::quoted(name),
             ", but takes values, times and frequencies");
  }
  call all = given;
  for (auto& [name, items] : all.arrays) {
    if (ranks.splits(name)) items = ranks.joined(name, items);
  }
  fourier_call sum = checked_sum(all);
  const region whole{{{0, length_of(sum.frequencies)}, {0, length_of(sum.times)}, {0, 1}}};
  signature alike(given.options, whole[index_i].end, whole[index_j].end);
  for (const auto& [name, items] : all.arrays) alike.add_all(name, items.dtype);
  check_alike(*on.ranks, alike.digest(),
              "the even axes, and the dtypes and lengths of the arrays that are whole");

  sum.for_each_input([&](named_array& items, type) {
    if (!ranks.splits(items.name)) return;
    const bool is_axis_of_i = items.name == "frequencies";
    ranks.follow(items.name, is_axis_of_i ? index_i : index_j, items.size());
    items = given.option(items.name).value();
  });
  if (ranks.splits("times")) ranks.share_evenly(index_j, whole[index_j].end);
  if (ranks.splits("frequencies")) ranks.share_evenly(index_i, whole[index_i].end);
  ranks.settle(whole, false);
  bind_output(sum, to, ranks.own()[index_i].size(), on.plans_only);
  return ranks.run(*splittable_of(sum));
}

}  // namespace

plan run_fourier(const formula::executor& on, const call& given, const formula::output& to) {
  if (on.ranks) return together(*on.ranks, [&] { return across_ranks(on, given, to); });
  fourier_call sum = checked_sum(given);
  bind_output(sum, to, length_of(sum.frequencies), on.plans_only);
  return execute(sum, backend_for(on).get(), on);
}

description describe_fourier(const call& given) {
  const fourier_call sum = checked_sum(given);
  description found{{}, {form_of(sum, length_of(sum.frequencies))}};
  for (const argument& input : given.arrays)
    found.inputs.push_back(
        {.is_used = true,
         .why_constant = input.name == "values" ? "" : "fourier has none for its axes"});
  if (!given.options.frequencies)
    found.outputs[0].origins = {{given.option("frequencies").value_or(sum.values).slot}};
  return found;
}

}  // namespace tilefold::detail::engine
