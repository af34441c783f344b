// A formula's call across ranks. It is typed with the shapes that its arrays have on all ranks
// together, and then takes this rank's arrays and outputs.
#include "../prepared.hpp"
#include "../typing.hpp"
#include "shares.hpp"

namespace tilefold::detail::engine {
namespace {

std::size_t digest_of(const prepared& call, const workplace& site) {
  const request& job = call.job;
  signature all(job.does, job.rows, job.columns, job.batches, job.bins, job.width, job.keep,
                job.direction.reverse, job.direction.exclusive, job.roots(), call.folds,
                job.offsets.has_value(), job.segments.size(), job.accumulates, job.even.low + 0,
                job.even.high + 0);
  for (id n = 0; n < job.nodes.size(); ++n) {
    const node& one = job.nodes[n];
    all.bytes += signature(one.does, one.type, one.width, one.operands, one.source, one.bits,
                           one.f == nullptr ? "" : one.f->name)
                     .bytes;
  }
  for (const named_array& items : job.nodes.arrays)
    all.bytes += signature(items.dtype, items.shape).bytes;
  for (const auto& number : job.nodes.numbers) all.bytes += signature(number.bits).bytes;
  if (buffer storage; job.edges)
    all.bytes += signature(copy_as<double>(on_host(*job.edges, site, storage))).bytes;
  return all.digest();
}

class split_call {
 public:
  split_call(const call_data& given, const preparer& prepare)
      : given_(given), ranks_(given.on, 0), call_(typed(prepare)), job_(call_.job) {
    check_alike(*given.on.ranks, digest_of(call_, ranks_.site()),
                "the formulas, the numbers, the options such as a histogram's range or edges, and "
                "the dtypes and shapes of the arrays that are not in split");
    const region whole{{{0, job_.rows}, {0, job_.columns}, {0, job_.batches}}};
    follow_arrays(whole);
    follow_names(whole);
    ranks_.settle(whole, has_guides());
    take_own_arrays();
  }

  plan run() {
    take_data(call_, given_);
    if (given_.on.report != nullptr) print_loops(*given_.on.report, job_, !job_.offsets);
    return run_passes(job_, [&](const request& pass) {
      const std::unique_ptr<divisible> call = divided(pass);
      if (has_own_guides()) call->guided = ranks_.own();
      return ranks_.run(*call);
    });
  }

 private:
  const char* guides_name() const { return job_.offsets ? "offsets" : "segments"; }
  bool has_guides() const { return job_.offsets || !job_.segments.empty(); }
  bool has_own_guides() const { return has_guides() && ranks_.splits(guides_name()); }

  prepared typed(const preparer& prepare) {
    std::vector<std::string_view> known{"i", "j"};
    for (const auto& [name, datum] : given_.names) known.emplace_back(name);
    if (given_.offsets_or_edges) known.emplace_back("offsets");
    if (!given_.segments.empty()) known.emplace_back("segments");
    for (const std::string& name : given_.on.split) {
      if (std::ranges::count(known, name) == 0)
        refuse("split names ", engine::quoted(name), ", which is not in the data",
               suggestion(name, known));
    }

    formula::data all = given_.names;
    for (auto& [name, datum] : all) {
      const auto* const own = std::get_if<array>(&datum.value);
      if (ranks_.splits(name) && own == nullptr)
        refuse("split names ", engine::quoted(name), ", which is a number");
      if (ranks_.splits(name)) datum = ranks_.joined(engine::quoted(name), *own);
    }
    std::optional<array> offsets = given_.offsets_or_edges;
    if (offsets && ranks_.splits("offsets")) offsets = ranks_.joined("offsets", *offsets, 1);
    try {
      return rewritten(prepare(all, offsets));
    } catch (const extents_differ& error) {
      throw extents_differ(
          error.what() +
          std::string(
              ". An array in split counts with all ranks' slices, and any other must be whole"));
    }
  }

  void follow_arrays(const region& whole) {
    const graph& nodes = job_.nodes;
    for (const id n : nodes.needed_by(job_.roots())) {
      if (nodes[n].does != operation::element && nodes[n].does != operation::look_up) continue;
      if (!ranks_.splits(nodes.array_names[nodes[n].source])) continue;
      const std::string& label = nodes.arrays[nodes[n].source].name;
      const operand::axis first = axes_of(nodes, n)[0];
      if (first.follows == no_dimension || first.shift != 0) {
        refuse("split names ", label, ", so its first subscript must be just i or j. Every rank ",
               "needs all of a look-up table, and of an array that is read as in x[j + 1]");
      }
      ranks_.follow(label, first.follows, whole[first.follows].size());
    }
  }

  void follow_names(const region& whole) {
    if (job_.offsets && has_own_guides()) ranks_.follow("offsets", index_i, job_.rows);
    if (ranks_.splits("offsets") && job_.edges)
      refuse("split names offsets, which a histogram does not have");
    for (const std::string& name : given_.on.split) {
      if (given_.names.contains(name) || (name != "i" && name != "j")) continue;
      if (name == "i" ? !job_.has_i && !call_.only_i : !call_.has_j)
        refuse("split names the index ", name, ", which this call does not have");
      const int dimension = name == "i" && !call_.only_i ? index_i : index_j;
      ranks_.share_evenly(dimension, whole[dimension].size());
    }
    if (has_guides() && !has_own_guides() && ranks_.is_split(index_j)) {
      refuse("j is split, so split must name ", guides_name(),
             " too, and each rank pass those of its own slices");
    }
    if (has_own_guides() && !ranks_.is_split(index_i))
      refuse("split names segments, so it must also name an array that runs along i");
  }

  void take_own_arrays() {
    for (std::size_t k = 0; k < job_.nodes.arrays.size(); ++k) {
      named_array& items = job_.nodes.arrays[k];
      const bool has_batch = items.batch.has_value();
      items = {items.name, std::get<array>(given_.names.at(job_.nodes.array_names[k]).value)};
      if (has_batch) items.take_batch();
    }
    if (job_.offsets) job_.offsets.emplace("offsets", given_.offsets_or_edges.value());
    for (wanted_output& out : call_.outputs) {
      const std::vector<int> dimensions = output_dimensions(job_, out.has_batch, out.shape.size());
      for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
        if (dimensions[axis] != no_dimension)
          out.shape[axis] = ranks_.own()[dimensions[axis]].size();
      }
    }
  }

  const call_data& given_;
  shares ranks_;
  prepared call_;
  request& job_;
};

}  // namespace

plan run_across_ranks(const call_data& given, const preparer& prepare) {
  return together(*given.on.ranks, [&] { return split_call(given, prepare).run(); });
}

}  // namespace tilefold::detail::engine
