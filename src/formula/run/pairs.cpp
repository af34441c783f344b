// `pairs` counts each row by a reduction, sums the counts into offsets, has the caller make room
// for all, and then fills that.
#include "piece.hpp"
#include "recent_calls.hpp"
#include "run.hpp"

namespace tilefold::detail::engine {
namespace {

result list_of(index_t size, const char* name, const formula::output& to, bool is_dry) {
  result out{.form = {.shape = {size}, .has_columns = true}};
  out.bind(outputs_from(to, {&out.form, 1}, is_dry)[0]);
  out.to.name = name;
  if (!out.to.is_dense()) refuse("the output for ", name, " must be dense");
  return out;
}

void sum_counts(const formula::executor& on, const named_array& offsets) {
  formula::scan(on, "counts[j]", {{"counts", array(offsets)}}, array(offsets), {.exclusive = true});
}

/// Leaves the offsets where they are, and returns the last.
index_t count_rows(const formula::executor& on, const call& given, const program& counting,
                   const named_array& offsets, const backend& device) {
  // A count that did not wait for its checks would hold no sign of a fault.
  formula::executor waiting = on;
  caller from = on.caller != nullptr ? *on.caller : caller{};
  if (!from.watch) from.watch = [](double) {};
  from.waits = true;
  if (device.is_gpu() && !counting.checks.empty()) waiting.caller = &from;

  const index_t rows = offsets.shape[0] - 1;
  const named_array last("offsets", array(offsets.first<index_t>() + rows, {1}));
  run_program(waiting, given, array(offsets.first<index_t>(), {rows}));
  device.clear(last);
  sum_counts(on, offsets);
  buffer storage;
  return *on_host(last, device, storage).first<index_t>();
}

/// It has the count's own `where`, so that both round alike.
typed_call fill_of(typed_call count, const named_array& offsets, const result& listed) {
  count.operation = call_kind::pairs;
  count.term = no_node;
  if (count.where == no_node) count.where = count.nodes.constant(kind::boolean, 1);
  count.starts = offsets;
  count.results = {listed};
  return lowered(std::move(count));
}

}  // namespace

plan run_pairs(const formula::executor& on, const call& given, const formula::output& to) {
  if (on.ranks || on.memory || !given.options.derivatives.empty())
    refuse("pairs takes no ranks, no budget of memory and no gradient");
  if (!to.make && !(on.plans_only && to.arrays.empty()))
    refuse(
        "the output of pairs must be a function that makes arrays, since the data decides their "
        "size");
  const program counting = prepare(given, {});
  const typed_call& count = counting.statements[0];
  const std::unique_ptr<backend> device = backend_for(on);

  const named_array offsets = list_of(count.rows + 1, "offsets", to, on.plans_only).to;
  return with_kept<std::optional<execution_plan>>(on, given, to, [&](auto& chosen) {
    const auto imagined_fill = [&] {
      return fill_of(count, offsets, list_of(count.rows, "j", {}, true));
    };
    if (on.plans_only) {
      run_program(on, given, {});
      typed_call fill = imagined_fill();
      return execute(fill, chosen, device.get(), on);
    }
    std::vector<std::future<void>> compiling;
    if (!chosen) {
      compiling.push_back(device->compile_ahead([&] {
        typed_call fill = imagined_fill();
        device->run(fill, make_plan(fill, true), {.dry = true, .compiles = true});
      }));
      compiling.push_back(device->compile_ahead([&] {
        formula::executor dry(std::get<gpu>(on.on));
        dry.plans_only = true;
        sum_counts(dry, offsets);
      }));
    }
    const index_t total = count_rows(on, given, counting, offsets, *device);
    typed_call fill = fill_of(count, offsets, list_of(total, "j", to, false));
    check_overlaps(fill);
    return execute(fill, chosen, device.get(), on);
  });
}

}  // namespace tilefold::detail::engine
