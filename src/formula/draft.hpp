// What all calls share while they are put together: types, extents, offsets and outputs.
#pragma once

#include "prepared.hpp"
#include "typing.hpp"

namespace tilefold::detail::engine {

inline constexpr index_t most_batches = 0x7fffffff;

/// The type of the terms: the one that was asked for, or else that of outputs of reals.
inline std::optional<kind> term_kind_for(std::optional<type> dtype, const formula::output& to,
                                         std::span<const fold_kind> folds) {
  if (dtype && *dtype != type::float32 && *dtype != type::float64 && *dtype != type::int64) {
    refuse("dtype must be float32, float64 or int64, but is ", facts_of(*dtype).name);
  }
  for (std::size_t k = 0; !dtype && k < lesser(folds.size(), to.arrays.size()); ++k) {
    if (!gives_index(folds[k]) && to.arrays[k].dtype == type::int64) return {};
  }
  for (std::size_t k = 0; !dtype && k < lesser(folds.size(), to.arrays.size()); ++k) {
    const type given = to.arrays[k].dtype;
    if (!gives_index(folds[k]) && (given == type::float32 || given == type::float64)) dtype = given;
  }
  return dtype ? std::optional(facts_of(*dtype).computes_in) : std::nullopt;
}

inline named_array checked_offsets(const char* name, const array& given, const char* pieces) {
  named_array offsets(name, given);
  if (facts_of(offsets.dtype).computes_in != kind::int64)
    refuse(name, " must be integers, but are ", facts_of(offsets.dtype).name);
  if (offsets.shape.size() != 1 || offsets.shape[0] == 0) {
    refuse(name, " must have one axis, with an element more than there are ", pieces,
           ", but has the shape ", shape_text(offsets.shape));
  }
  return offsets;
}

/// A call while it is put together.
class draft : public typer {
 public:
  request job;

  template <class Options>
  draft(call_kind does, const formula::data& names, const formula::output& to,
        const Options& options, std::vector<fold_kind> folds = {fold_kind::sum})
      : typer(names, does == call_kind::scatter,
              term_kind_for(options.dtype, to, folds) == kind::float64),
        job{does},
        to_(to),
        term_kind_(term_kind_for(options.dtype, to, folds)),
        folds_(std::move(folds)),
        batches_(set_batch(options.batch)) {
    job.batches = batches_.value_or(1);
    if (job.batches < 0 || job.batches > most_batches)
      refuse("batch: there are ", job.batches, " batches, but the limit is ", most_batches);
    for (const id index : {index_i, index_j}) {
      if (const std::optional<index_t> extent = options.shape[index]) {
        check_extent("each extent of shape", *extent);
        give_extent(index, *extent, "shape says so");
      }
    }
  }

  void set_term(id term) {
    job.term = nodes.cast(term, term_kind_.value_or(greater(nodes[term].type, kind::int64)));
  }
  void set_where(const std::string& formula) {
    const id where = read_scalar({"where", formula});
    job.where = where == no_node ? where : nodes.cast(where, kind::boolean);
  }
  void set_offsets(const std::optional<array>& given) {
    if (!given) return;
    const named_array& offsets = job.offsets.emplace(checked_offsets("offsets", *given, "rows"));
    give_extent(index_i, offsets.shape[0] - 1,
                "offsets has " + std::to_string(offsets.shape[0]) + " elements");
  }
  void set_segments(const std::vector<array>& given) {
    if (given.empty()) return;
    if (given.size() != 2)
      refuse("segments must be two arrays, the offsets of i and of j, but are ", given.size());
    if (job.offsets) refuse("a call takes offsets or segments, but not both");
    for (const id index : {index_i, index_j}) {
      const named_array& offsets = job.segments.emplace_back(checked_offsets(
          index == index_i ? "segments[0]" : "segments[1]", given[index], "segments"));
      if (offsets.dtype != type::int32 && offsets.dtype != type::int64)
        refuse(offsets.name, " must be int32 or int64, but is ", facts_of(offsets.dtype).name);
      use(index);
    }
    if (given[0].shape != given[1].shape) {
      refuse("segments[0] has ", given[0].shape[0], " offsets, but segments[1] has ",
             given[1].shape[0]);
    }
  }
  /// From `bins`, or else from the output.
  void set_bins(std::optional<index_t> bins) {
    if (!bins && (to_.arrays.empty() || to_.arrays[0].shape.empty()))
      refuse("bins is missing, and no output gives it");
    job.bins = bins ? *bins : to_.arrays[0].shape[0];
    check_extent("bins", job.bins);
  }

  prepared finish(const char* name) {
    settle_extents(name);
    std::vector<wanted_output> outputs = wanted_outputs();
    job.nodes = std::move(nodes);
    return {std::move(job), std::move(outputs), folds_, sources(), use_of(index_j).used};
  }

 private:
  void settle_extents(const char* name) {
    if (job.does <= call_kind::scan && !use_of(index_j).used && !job.offsets) {
      refuse(name, " runs over j, but nothing names j",
             use_of(index_i).used ? ". Write x[j], not x[i]" : "");
    }
    for (const id index : {index_i, index_j}) {
      if (use_of(index).extent || (!use_of(index).used && !job.offsets)) continue;
      const char letter = index == index_i ? 'i' : 'j';
      refuse("nothing gives the extent of ", letter, ". Give shape, or name an element such as x[",
             letter, "]; a look-up such as x[", letter, " + 1] or x[", letter, ", 0] gives none");
    }
    job.has_i = use_of(index_i).used;
    job.rows = use_of(index_i).extent.value_or(1);
    job.columns = use_of(index_j).extent.value_or(1);
    const index_t spanned = lesser(job.width, job.bins) + 1;
    if (!job.offsets && job.segments.empty() &&
        static_cast<double>(job.rows) * static_cast<double>(job.columns) *
                static_cast<double>(spanned) >=
            0x1p62) {
      refuse(name, ": ", job.rows, " x ", job.columns, " items overflow a 64-bit index");
    }
  }

  std::vector<wanted_output> wanted_outputs() const {
    wanted_output common{
        type::int64,
        {},
        job.is_scatter() || (job.has_i && (job.does != call_kind::scan || !job.offsets)),
        (job.does == call_kind::scan || job.does == call_kind::tabulate) && use_of(index_j).used,
        batches_.has_value()};
    if (common.has_batch) common.shape.push_back(job.batches);
    if (common.has_rows) common.shape.push_back(job.is_scatter() ? job.bins : job.rows);
    if (common.has_columns) common.shape.push_back(job.columns);
    if (job.keep > 0) common.shape.push_back(job.keep);
    if (job.term != no_node && nodes[job.term].width > 0)
      common.shape.push_back(nodes[job.term].width);
    const kind term = job.term == no_node ? kind::int64 : nodes[job.term].type;
    std::vector<wanted_output> wanted;
    for (const fold_kind fold : folds_) {
      wanted.push_back(common);
      if (!gives_index(fold))
        wanted.back().dtype = needs_reals(fold) && !is_real(term) ? type::float64 : type_of(term);
    }
    return wanted;
  }

  const formula::output& to_;
  std::optional<kind> term_kind_;
  std::vector<fold_kind> folds_;
  std::optional<index_t> batches_;
};

}  // namespace tilefold::detail::engine
