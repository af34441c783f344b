// A formula's call across ranks. It is typed with the shapes that its arrays have on all ranks
// together, and then takes this rank's arrays and outputs.
#include <set>

#include "../call/bins.hpp"
#include "../call/signature.hpp"
#include "run.hpp"
#include "shares.hpp"

namespace tilefold::detail::engine {
namespace {

class split_call {
 public:
  split_call(const formula::executor& on, const call& given, const formula::output& to)
      : on_(on),
        given_(given),
        to_(to),
        ranks_(on, 0),
        program_(typed()),
        job_(lowered(program_.statements[0])) {
    check_alike(*on.ranks, digest(),
                "the formulas, the numbers, the options such as a histogram's range or edges, and "
                "the dtypes and shapes of the arrays that are not in split");
    const region whole{{{0, job_.rows}, {0, job_.columns}, {0, job_.batches}}};
    follow_arrays(whole);
    follow_names(whole);
    ranks_.settle(whole, has_boundaries());
  }

  plan run() {
    std::vector<typed_call> jobs;
    for (const typed_call& statement : program_.statements) {
      for (const result& out : jobs.emplace_back(own_share(statement)).results)
        program_.forms[output_of(out)].resize(out.form.shape);
    }
    const std::vector<named_array> outputs = outputs_from(to_, program_.forms, on_.plans_only);
    for (typed_call& job : jobs) {
      for (result& out : job.results) out.bind(outputs[output_of(out)]);
      if (!on_.plans_only) check_overlaps(job);
    }
    for (const fault_check& check :
         std::span(program_.checks).first(on_.plans_only ? 0 : program_.checks.size())) {
      typed_call probe = own_share(check.probes.back());
      if (check_on_host(check, probe)) continue;
      if (const auto value = found_by(probe, [&] { run_share(probe); }))
        report_fault(check, probe, *value);
    }
    plan chosen;
    for (typed_call& job : jobs) {
      job.first_column = 0;
      if (on_.report != nullptr)
        explain(*on_.report, job, make_plan(job, ranks_.device().is_gpu()));
      if (job.is_ragged_scan() && !on_.plans_only && on_.caller != nullptr &&
          on_.caller->has_new_outputs)
        ranks_.device().clear(job.results[0].to);
      chosen = with_rollback(job, ranks_.device(), on_, [&] { return run_share(job); });
    }
    return chosen;
  }

 private:
  const char* boundaries_name() const { return job_.offsets ? "offsets" : "segments"; }
  bool has_boundaries() const { return job_.offsets || !job_.segments.empty(); }
  bool has_own_boundaries() const { return has_boundaries() && ranks_.splits(boundaries_name()); }

  std::size_t output_of(const result& out) const {
    return std::ranges::find(program_.outputs, out.to.slot) - program_.outputs.begin();
  }
  bool is_in_data(std::string_view name) const {
    return std::ranges::count(given_.data(), name, &argument::name) > 0;
  }

  program typed() {
    if (given_.option("pairs[0]"))
      refuse(
          "a call with pairs takes no ranks, since a row may list any j. Give each rank its own "
          "rows and all of j's arrays");
    std::vector<std::string_view> known{"i", "j"};
    for (const argument& given : given_.data()) known.emplace_back(given.name);
    if (given_.option("offsets")) known.emplace_back("offsets");
    if (given_.option("segments[0]")) known.emplace_back("segments");
    for (const std::string& name : on_.split) {
      if (std::ranges::count(given_.numbers, name, &named_number::name) > 0)
        refuse("split names ", engine::quoted(name), ", which is a number");
      if (std::ranges::count(known, name) == 0)
        refuse("split names ", engine::quoted(name), ", which is not in the data",
               suggestion(name, known));
    }

    // Every rank must ask in one order, whatever that of its data.
    call all = given_;
    for (const std::string& name : std::set(on_.split.begin(), on_.split.end())) {
      for (std::size_t k = 0; k < all.arrays.size(); ++k) {
        array& items = all.arrays[k].items;
        if (all.arrays[k].name == name)
          items = k < all.data_count ? ranks_.joined(engine::quoted(name), items)
                                     : ranks_.joined(name, items, 1);
      }
    }
    try {
      return prepare(all, to_, true);
    } catch (const extents_differ& error) {
      throw extents_differ(
          error.what() +
          std::string(
              ". An array in split counts with all ranks' slices, and any other must be whole"));
    }
  }

  std::size_t digest() const {
    signature all(given_.options, job_.rows, job_.columns, job_.bins, job_.term_kind(),
                  job_.offsets.has_value(), job_.segments.size());
    for (const named_array& items : job_.nodes.arrays)
      all.add_all(items.dtype, items.whole().shape);
    for (const named_number& number : job_.nodes.numbers) all.add_all(number.type, number.bits);
    if (buffer storage; job_.edges)
      all.add_all(copy_as<double>(on_host(*job_.edges, ranks_.device(), storage)));
    for (const named_array& edges : program_.edges) {
      buffer storage;
      const named_array own = on_host(edges, ranks_.device(), storage);
      check_edges_in(own);
      all.add_all(copy_as<double>(own));
    }
    return all.digest();
  }

  void follow_arrays(const region& whole) {
    const graph& nodes = job_.nodes;
    for (const id n : nodes.needed_by(job_.roots())) {
      if (!nodes[n].is_read() ||
          !ranks_.splits(given_.arrays[nodes.arrays[nodes[n].source].slot].name))
        continue;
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
    if (job_.offsets && has_own_boundaries()) ranks_.follow("offsets", index_i, job_.rows);
    const typed_call& written = program_.statements[0];
    for (const std::string& name : on_.split) {
      if (is_in_data(name) || (name != "i" && name != "j")) continue;
      if (name == "i" ? !written.has_i : !written.has_j)
        refuse("split names the index ", name, ", which this call does not have");
      const int dimension = name == "i" && job_.has_i ? index_i : index_j;
      ranks_.share_evenly(dimension, whole[dimension].size());
    }
    if (has_boundaries() && !has_own_boundaries() && ranks_.is_split(index_j)) {
      refuse("j is split, so split must name ", boundaries_name(),
             " too, and each rank pass those of its own slices");
    }
    if (has_own_boundaries() && !ranks_.is_split(index_i))
      refuse("split names segments, so it must also name an array that runs along i");
  }

  /// With this rank's arrays, and the forms of its results.
  typed_call own_share(const typed_call& whole) const {
    typed_call job = lowered(whole);
    for_each_input(job, [&](named_array& items) {
      const bool has_batch = items.batch.has_value();
      const auto& [name, own] = given_.arrays[items.slot];
      std::vector<index_t> shape = items.whole().shape;
      if (ranks_.splits(name) && !shape.empty()) shape[0] = own.shape[0];
      items = named_array(items.name, own, items.slot).as_reals().reshaped(shape);
      if (has_batch) items.take_batch();
    });
    for (result& out : job.results) {
      const std::vector<int> dimensions = output_dimensions(job, out, out.form.shape.size());
      for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
        if (dimensions[axis] != no_dimension)
          out.form.shape[axis] = ranks_.own()[dimensions[axis]].size();
      }
    }
    return job;
  }

  plan run_share(const typed_call& job) const {
    const std::unique_ptr<splittable> share = splittable_of(job);
    if (has_own_boundaries()) share->bounded = ranks_.own();
    return ranks_.run(*share);
  }

  const formula::executor& on_;
  const call& given_;
  const formula::output& to_;
  shares ranks_;
  program program_;
  typed_call job_;  // the first statement, lowered
};

}  // namespace

plan run_across_ranks(const formula::executor& on, const call& given, const formula::output& to) {
  return together(*on.ranks, [&] { return split_call(on, given, to).run(); });
}

}  // namespace tilefold::detail::engine
