// Runs a call of `fourier`.
#include "../call/fourier_shapes.hpp"
#include "../call/signature.hpp"
#include "run.hpp"
#include "shares.hpp"

namespace tilefold::detail::engine {
namespace {

/// Copies of the arrays whose axes no stride can join. Each lies where its array does, and is taken
/// from any budget.
class dense_copies {
 public:
  explicit dense_copies(formula::executor& on) : on_(on) {}

  named_array operator()(const named_array& items) {
    const type dtype = is_real(facts_of(items.dtype).computes_in) ? widened(items.dtype)
                       : items.dtype == type::uint64              ? type::uint64
                                                                  : type::int64;
    if (on_.plans_only) return {items.name, imagined(dtype, items.shape)};
    formula::executor home = cpu{};
    if (backend_for(on_)->reaches(items)) home.on = on_.on;
    const index_t bytes = items.size() * facts_of(dtype).bytes;
    if (on_.memory) *on_.memory -= bytes;
    if (on_.memory && *on_.memory <= 0)
      refuse("memory= leaves no room for a copy of ", items.name, ", whose ", bytes,
             " bytes are neither contiguous nor the same for all signals");
    buffer& memory = held_.emplace_back(backend_for(home)->memory(false)->allocate(bytes));
    return dense_copy(home, items, dtype, memory.get());
  }

 private:
  formula::executor& on_;
  std::vector<buffer> held_;
};

/// `frequencies` are those that it has results for.
void bind_output(fourier_call& sum, const output_form& form, const fourier_side& frequencies,
                 const formula::output& to, bool dry) {
  result out{.form = form};
  out.bind(outputs_from(to, {&out.form, 1}, dry)[0]);
  sum.output = out.to;
  if (frequencies.even.size() > 1) {
    std::vector<index_t> shape = frequencies.shape();
    if (form.has_batch) shape.insert(shape.begin(), sum.batches());
    sum.output = sum.output.reshaped(shape);
    if (form.has_batch) sum.output.take_batch();
  }
}

void check_output(const fourier_call& sum, const call& given) {
  for (const auto& [name, items] : given.arrays) check_apart(sum.output, {name, items});
}

/// It is checked with the shapes of all ranks together, and then takes this rank's arrays. An even
/// axis is whole on every rank.
plan across_ranks(formula::executor on, const call& given, const formula::output& to) {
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
  const fourier_shapes shapes(all);
  if (shapes.has_batches())
    refuse(
        "fourier: a batch of signals cannot be split. Have each rank call it on its own signals");
  dense_copies dense(on);
  fourier_call sum = shapes.sum(std::ref(dense));
  const region whole{{{0, sum.frequencies.rows()}, {0, sum.times.rows()}, {0, 1}}};
  signature alike(given.options, whole[index_i].end, whole[index_j].end, sum.axes);
  for (const auto& [name, items] : all.arrays) alike.add_all(name, items.dtype);
  check_alike(*on.ranks, alike.digest(),
              "the even axes, and the dtypes and lengths of the arrays that are whole");

  sum.for_each_input([&](named_array& items, type) {
    if (!ranks.splits(items.name)) return;
    ranks.follow(items.name, items.name == "frequencies" ? index_i : index_j, items.shape[0]);
    const named_array own = given.option(items.name).value();
    items.shape[0] = own.shape[0];
    const bool is_flat = items.name != "values" || own.viewed({own.size()});
    items = (is_flat ? own : dense(own)).reshaped(items.shape);
  });
  if (ranks.splits("times")) ranks.share_evenly(index_j, whole[index_j].end);
  if (ranks.splits("frequencies")) ranks.share_evenly(index_i, whole[index_i].end);
  ranks.settle(whole, false);

  fourier_side own = sum.frequencies;
  const index_t rows = ranks.own()[index_i].size();
  (own.given ? own.given->shape[0] : own.even[0].count) = rows;
  output_form form = shapes.form();
  form.shape = {own.count()};
  if (form.shown) form.shown->shape[0] = rows;
  bind_output(sum, form, own, to, on.plans_only);
  if (!on.plans_only) check_output(sum, given);
  return ranks.run(*splittable_of(sum));
}

}  // namespace

plan run_fourier(const formula::executor& on, const call& given, const formula::output& to) {
  if (on.ranks) return together(*on.ranks, [&] { return across_ranks(on, given, to); });
  const fourier_shapes shapes(given);
  formula::executor own = on;
  dense_copies dense(own);
  fourier_call sum = shapes.sum(std::ref(dense));
  bind_output(sum, shapes.form(), sum.frequencies, to, on.plans_only);
  if (!on.plans_only) check_output(sum, given);
  return execute(sum, backend_for(own).get(), own);
}

description describe_fourier(const call& given) { return fourier_shapes(given).describe(); }

}  // namespace tilefold::detail::engine
