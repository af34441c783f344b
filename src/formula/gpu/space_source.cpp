// The `space` of a formula's Code: see device/space.hpp.
#include "writer.hpp"

namespace tilefold::detail::engine {
namespace {

class space_writer {
 public:
  space_writer(const typed_call& job, const execution_plan& chosen, writer& out)
      : job_(job),
        near_(*chosen.near),
        nodes_(near_.nodes),
        schedule_(std::get<gpu_schedule>(chosen.schedule)),
        out_(out) {}

  std::string whole(int& cell_bytes) && {
    write_constants();
    for (const id index : {index_i, index_j}) {
      const std::string side = index == index_i ? "target" : "source";
      std::vector<id> measures;
      for (const id n : near_.boxes[index]) measures.push_back(box_bounds::measure_of(nodes_[n]));
      text_ += joined("  using ", side, "_box = ", vector_of(measures), ";\n");
      write_vector(side + "_box", "box_of_" + side, index, measures);
      write_vector("place_type", "place_of_" + side, index, near_.places[index]);
    }
    write_stored(cell_bytes);
    write_shared();
    write_rank("rank", "", near_.bounds);
    if (near_.metric_axes > 0) write_rank("rank_beyond", ", float distance", near_.bounds_beyond);
    return "  struct space {\n" + text_ + "  };\n";
  }

 private:
  static std::string vector_of(const std::vector<id>& scalars) {
    return spelling_of("scalar", greater(static_cast<int>(scalars.size()), 1));
  }
  template <class Spell>
  static std::string listed(std::span<const id> all, const Spell& spell) {
    std::string list;
    for (const id n : all) list += (list.empty() ? "" : ", ") + spell(n);
    return list;
  }
  void write_function(const std::string& type, const std::string& name,
                      const std::string& parameters, const std::string& statements,
                      const std::string& returned) {
    text_ += function_text("TILEFOLD_INLINE", type, name, parameters, statements, returned);
  }

  void write_constants() {
    const auto constant = [&](const char* type, const char* name, index_t value) {
      text_ +=
          joined("  static constexpr auto ", name, " = ", type, "(", std::to_string(value), ");\n");
    };
    const std::vector<id> in_loop =
        nodes_.split(schedule_.roots, [&](id n) { return nodes_[n].indices() <= on_j; }).computed;
    text_ +=
        joined("  using scalar = ", spelling_of(near_.type),
               ";\n  using term_scalar = ", spelling_of(greater(job_.term_kind(), kind::float32)),
               ";\n  using place_type = ", vector_of(near_.periods), ";\n");
    if (!schedule_.plain.empty())
      text_ += "  using ordinary_target = ordinary_i;\n  using unwrapped_target = unwrapped_i;\n";
    constant("bool", "has_plain_pairs", schedule_.plain.empty() ? 0 : 1);
    constant("bool", "has_segments", job_.segments.empty() ? 0 : 1);
    constant("goal", "aim", static_cast<index_t>(near_.aim));
    constant("int", "metric_axes", near_.metric_axes);
    constant("int", "order", near_.is_symmetric ? job_.order : 0);
    constant("int", "cost", nodes_.cost_of(in_loop) + job_.components());
    constant("bool", "records_indices", job_.gives_indices() || job_.keep > 0 ? 1 : 0);
    constant("bool", "is_periodic",
             std::ranges::count(near_.periods, no_node) < near_.axes() ? 1 : 0);
  }

  void write_vector(const std::string& type, const std::string& name, id index,
                    const std::vector<id>& scalars) {
    writer::names known{{index, "at"}};
    const std::string statements = out_.statements(scalars, known);
    write_function(type, name, ", index_t at", statements, "{{" + listed(scalars, [&](id n) {
                                                             return "scalar(" + known.at(n) + ")";
                                                           }) + "}}");
  }

  /// A cell has its source's index anyway, in half the bytes. A job of rows needs no more.
  void write_stored(int& cell_bytes) {
    const bool has_pairs = schedule_.job == gpu_schedule::form::pairs;
    std::vector<id> held = has_pairs ? schedule_.held.of_j : std::vector<id>{};
    std::erase(held, index_j);
    const auto member = [](id n) { return "own.v" + std::to_string(n); };
    text_ += "  struct stored_type {" + out_.members(held) + " };\n";
    write_function("stored_type", "stored", ", index_t j",
                   has_pairs ? "    const of_j own = for_j(a, j);\n" : "",
                   "{" + listed(held, member) + "}");
    for (id index = index_i; has_pairs && index <= index_j; ++index) {
      const bool is_target = index == index_i;
      const std::string list =
          listed(is_target ? schedule_.held.of_i : schedule_.held.of_j,
                 [&](id n) { return n == index ? std::string("at") : member(n); });
      write_function(is_target ? "of_i" : "of_j", is_target ? "renumbered" : "restored",
                     joined(", const ", is_target ? "of_i" : "stored_type", "& own, index_t at"),
                     "", "{" + list + "}");
    }
    cell_bytes = static_cast<int>(
        round_up(layout{}.add(out_.layout_of(held)).add(layout::of(4)).size(), 16));
    text_ += joined("  static_assert(round_up(round_up(sizeof(stored_type), 4) + 4, 16) == ",
                    std::to_string(cell_bytes), ");\n");
  }

  /// What the bounds and the periods take from memory, but from no point.
  void write_shared() {
    std::vector<id> roots = near_.periods;
    roots.insert(roots.end(), near_.inverse_periods.begin(), near_.inverse_periods.end());
    const std::vector<id> of_axes = roots;
    roots.insert(roots.end(), {near_.bounds.may_matter, near_.bounds.rank,
                               near_.bounds_beyond.may_matter, near_.bounds_beyond.rank});
    shared_ = frontier(nodes_, roots,
                       [&](id n) { return nodes_[n].indices() == 0 || nodes_[n].is(op::given); });
    std::erase_if(shared_, [&](id n) { return nodes_[n].is(op::given); });
    writer::names known;
    std::string statements = out_.statements(shared_, known);
    text_ += "  struct shared_type {" + out_.members(shared_) + " };\n";
    write_function("shared_type", "shared", "", statements,
                   "{" + listed(shared_, [&](id n) { return known.at(n); }) + "}");

    known = names_of_shared();
    known[no_node] = "0";
    statements = out_.statements(of_axes, known) + "    periodic_axis<scalar> all[" +
                 std::to_string(near_.axes()) + "];\n";
    for (int c = 0; c < near_.axes(); ++c) {
      const std::string own = "all[" + std::to_string(c) + "]";
      statements += joined("    ", own, ".period = ", known.at(near_.periods[c]), ", ", own,
                           ".inverse = ", known.at(near_.inverse_periods[c]), ";\n");
    }
    write_function("periodic_axis<scalar>", "axis", ", const shared_type& both, int c", statements,
                   "all[c]");
  }
  writer::names names_of_shared() const {
    writer::names known;
    for (const id n : shared_) known[n] = "both.v" + std::to_string(n);
    return known;
  }

  void write_rank(const char* name, const char* more, const pair_bounds& bounds) {
    writer::names known = names_of_shared();
    const auto give = [&](id n, const std::string& spelt) {
      known[n] = joined(spelling_of(nodes_[n].type), "(", spelt, ")");
    };
    for (const id index : {index_i, index_j}) {
      for (std::size_t k = 0; k < near_.boxes[index].size(); ++k)
        give(near_.boxes[index][k],
             joined(index == index_i ? "targets[" : "sources[", std::to_string(k), "]"));
    }
    if (near_.distance != no_node) give(near_.distance, "distance");
    const std::string statements =
        out_.statements(std::array{bounds.may_matter, bounds.rank}, known);
    const std::string rank =
        bounds.rank == no_node ? "0"
                               : "lesser<scalar>(" + known.at(bounds.rank) + ", open_bar<scalar>)";
    write_function(
        "scalar", name,
        joined(", const shared_type& both, const target_box& targets, const source_box& sources",
               more),
        statements, joined(known.at(bounds.may_matter), " ? ", rank, " : highest<scalar>()"));
  }

  const typed_call& job_;
  const pruning& near_;
  const graph& nodes_;
  const gpu_schedule& schedule_;
  writer& out_;
  std::vector<id> shared_;
  std::string text_;
};

}  // namespace

std::string space_source(const typed_call& job, const execution_plan& chosen, writer& out,
                         generated& into) {
  return space_writer(job, chosen, out).whole(into.cell_bytes);
}

}  // namespace tilefold::detail::engine
