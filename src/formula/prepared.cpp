#include "prepared.hpp"

#include <unordered_map>

namespace tilefold::detail::engine {
namespace {

/// Static objects end after a thread's own, and may still make calls.
thread_local bool thread_has_ended = false;
struct recent_calls : std::unordered_map<std::string, prepared> {
  ~recent_calls() { thread_has_ended = true; }
};

}  // namespace

prepared rewritten(prepared call) {
  request& job = call.job;
  call.only_i = job.has_i && !call.has_j;
  if (call.only_i) {
    job.has_i = false;
    std::swap(job.rows, job.columns);
  }
  rewrite(job, call.only_i, std::ranges::any_of(call.folds, gives_index));
  return call;
}

void take_data(prepared& call, const call_data& given) {
  request& job = call.job;
  auto source = call.sources.begin();
  for (const auto& [name, datum] : given.names) {
    const int place = *source++;
    if (place < 0) continue;
    if (const auto* const items = std::get_if<array>(&datum.value)) {
      job.nodes.arrays[place].point_to(items->data);
    } else {
      job.nodes.numbers[place].bits = bits_of_number(datum);
    }
  }
  if (auto& own = job.offsets ? job.offsets : job.edges; own && given.offsets_or_edges)
    own->point_to(given.offsets_or_edges->data);
  for (std::size_t k = 0; k < job.segments.size(); ++k)
    job.segments[k].point_to(given.segments[k].data);

  job.results = bind_outputs(given.to, call.outputs, given.on.plans_only);
  for (std::size_t k = 0; k < call.folds.size(); ++k) job.results[k].fold = call.folds[k];
  if (call.only_i && !job.is_scatter())
    job.results[0].column_stride = std::exchange(job.results[0].row_stride, 0);
  if (!given.on.plans_only) check_overlaps(job);
}

/// Folds that share a pass share a type, so integers take a second one, as reals.
plan run_passes(request& job, const std::function<plan(request&)>& run) {
  if (is_real(job.term_kind()) || std::ranges::none_of(job.results, needs_reals, &result::fold))
    return run(job);
  request of_integers = job;
  std::erase_if(of_integers.results, [](const result& out) { return needs_reals(out.fold); });
  if (!of_integers.results.empty()) run(of_integers);
  request of_reals = job;
  of_reals.term = of_reals.nodes.cast(job.term, kind::float64);
  std::erase_if(of_reals.results, [](const result& out) { return !needs_reals(out.fold); });
  return run(of_reals);
}

void signature::add(const array& items) {
  add(items.dtype);
  add(items.read_as);
  add(items.shape);
  add(items.strides);
}

void signature::add(const formula::data::value_type& named) {
  const auto& [name, datum] = named;
  bytes += std::to_string(name.size()) + ' ' + name;
  add(datum.value.index());
  if (const auto* const items = std::get_if<array>(&datum.value)) add(*items);
  // It gives a power its type.
  if (const auto* const whole = std::get_if<index_t>(&datum.value)) add(*whole < 0);
}

plan run_call(signature call, const call_data& given, const preparer& prepare) {
  if (given.on.ranks) return run_across_ranks(given, prepare);
  if (given.on.caller != nullptr && given.on.caller->outlines != nullptr) {
    *given.on.caller->outlines = outline_of(prepare(given.names, given.offsets_or_edges));
    return {};
  }
  constexpr std::size_t most_calls = 64;
  thread_local recent_calls of_thread;
  std::unordered_map<std::string, prepared> of_call;
  auto& recent = thread_has_ended ? of_call : of_thread;
  // It is out of the map while it runs, since the maker of its output may make calls too.
  auto own = recent.extract(call.bytes);
  if (own.empty())
    own = recent.extract(
        recent
            .emplace(std::move(call.bytes), rewritten(prepare(given.names, given.offsets_or_edges)))
            .first);
  take_data(own.mapped(), given);
  const plan chosen =
      run_passes(own.mapped().job, [&](request& job) { return run_on(job, given.on); });
  if (recent.size() >= most_calls) recent.clear();
  recent.insert(std::move(own));
  return chosen;
}

}  // namespace tilefold::detail::engine
