#include "source.hpp"

#include "../plan/backend.hpp"
#include "writer.hpp"

namespace tilefold::detail::engine {
namespace {

using ids = std::vector<id>;
using form = gpu_schedule::form;

/// What a struct holds for each value of one index.
struct held_values {
  const char* index;
  ids held;
};

class generator {
 public:
  generator(const typed_call& job, const execution_plan& chosen)
      : job_(job),
        chosen_(chosen),
        schedule_(std::get<gpu_schedule>(chosen.schedule)),
        nodes_(chosen.nodes_of(job)),
        out_(nodes_),
        of_i_{"i", schedule_.held.of_i},
        of_j_{"j", schedule_.held.of_j},
        made_(generate_results(job)) {}

  generated all() && {
    chosen_.products               ? write_products(*chosen_.products)
    : schedule_.job == form::pairs ? write_pairs()
    : schedule_.job == form::items ? write_items()
                                   : write_rows();
    if (const auto& given = job_.offsets ? job_.offsets : job_.edges) {
      const char* const type = given->dtype == type::uint64 && job_.edges
                                   ? "unsigned long"
                                   : facts_of(given->dtype).spelling;
      text_ += joined("  using given = ", type, ";\n");
    }
    if (job_.operation == call_kind::scan) {
      text_ += joined(
          "  static constexpr bool reverses = ", job_.direction.reverse ? "true" : "false", ";\n");
    }
    if (chosen_.near) text_ += space_source(job_, chosen_, out_, made_);
    made_.of_formula = out_.functions + "\nstruct formula_code {\n  static constexpr int order = " +
                       std::to_string(job_.order) + ";\n" + text_ + "};\n";
    made_.arguments = std::move(out_.arguments);
    return std::move(made_);
  }

 private:
  int bytes(const held_values& values) const { return struct_bytes(nodes_, values.held); }

  void write_pairs() {
    write_struct(of_i_, "index_t i", {{index_i, "i"}});
    write_struct(of_j_, "index_t j", {{index_j, "j"}});
    writer::names known;
    const std::string parameters = take(of_i_, known) + take(of_j_, known);
    write_roots(parameters, known);
    if (!schedule_.points.empty()) write_quick_term(parameters, known);
    if (chosen_.near && !schedule_.plain.empty()) write_plain_roots(known);
    made_.sizes.outer_bytes = bytes(of_i_);
    made_.sizes.inner_bytes = bytes(of_j_);
    if (!job_.is_scatter()) return;
    made_.sizes.element_bytes = static_cast<int>(
        layout{}.add(out_.layout_of(of_i_.held)).add(out_.layout_of(of_j_.held)).size());
  }

  void write_products(const product_plan& planned) {
    out_.has_lazy_vectors = true;
    write_struct(of_i_, "index_t i", {{index_i, "i"}});
    write_struct(of_j_, "index_t j", {{index_j, "j"}});
    text_ +=
        joined("  struct known_j : of_j { ", planned.shape.scalar_bytes == 4 ? "float" : "double",
               " sums[", std::to_string(greater(planned.shape.sums, 1)), "]; };\n");
    writer::names known;
    take(of_i_, known);
    take(of_j_, known);
    add_known_sums(planned, known);
    if (!planned.vectors) write_roots(", const of_i& at_i, const known_j& at_j", known);
    text_ += products_source(job_, planned, out_);
    made_.sizes.outer_bytes = bytes(of_i_);
    made_.sizes.inner_bytes = bytes(of_j_);
  }

  /// See kernels/quick_terms.hpp.
  void write_quick_term(const std::string& parameters, const writer::names& known) {
    for (const held_values* side : {&of_i_, &of_j_}) {
      writer::names own;
      const std::string parameter = take(*side, own);
      std::string all = "true";
      for (const id n : schedule_.points)
        all += own.contains(n) ? " & is_ordinary_point(" + own[n] + ")" : "";
      write_function("bool", "is_ordinary", parameter, "", all);
    }
    out_.ordinary_points = schedule_.points;
    const id rank = schedule_.rank;
    write_root("quick_term", parameters, known, rank == no_node ? job_.term : rank, job_.where);
    if (rank != no_node) {
      writer::names given{{rank, "rank"}};
      for (const id n : schedule_.points) given[n];  // which no unchecked root reads
      write_root("term_of_rank", ", " + spelling_of(nodes_[rank].type) + " rank", given, job_.term,
                 no_node);
    }
    out_.ordinary_points = {};
  }

  /// See tilefold/block/plain_tiles.hpp.
  void write_plain_roots(const writer::names& held) {
    const std::string parameters = ", const of_i& at_i, const of_j& at_j";
    std::string all = "true";
    for (const id n : schedule_.plain_points) all += " & is_plain_point(" + held.at(n) + ")";
    // A wrap's result is a multiple of the last bit of its period too.
    writer::names known = held;
    std::string statements;
    for (const id n : schedule_.plain) {
      if (!nodes_[n].is(op::wrap_by)) continue;
      statements += out_.statements(std::array{nodes_[n].operands[1]}, known);
      all += " & is_plain_point(" + known.at(nodes_[n].operands[1]) + ")";
    }
    write_function("bool", "are_ordinary", parameters, statements, all);

    graph& nodes = chosen_.near->nodes;
    ids turns;
    for (const id n : schedule_.plain) {
      const node wrap = nodes[n];
      if (!wrap.is(op::wrap_by)) continue;
      const id own = nodes.apply(op::multiply, {wrap.operands[0], wrap.operands[2]});
      for (int c = 0; c < wrap.components(); ++c)
        turns.push_back(nodes.cast(nodes.slice(own, c, 0), kind::float32));
    }
    if (turns.empty()) turns = {nodes.constant(kind::float32, 0)};
    write_root("turns", parameters, held, nodes.pack(turns), no_node, no_node);

    ids lengths = schedule_.plain;
    std::erase_if(lengths, [&](id n) { return nodes[n].is(op::wrap_by); });
    text_ += "  struct ordinary_i : of_i {};\n";
    out_.plain = lengths;
    write_roots(", const ordinary_i& at_i, const of_j& at_j", held, false);
    if (lengths == schedule_.plain) {
      text_ += "  using unwrapped_i = ordinary_i;\n";
    } else {
      text_ += "  struct unwrapped_i : ordinary_i {};\n";
      out_.plain = schedule_.plain;
      write_roots(", const unwrapped_i& at_i, const of_j& at_j", held, false);
    }
    out_.plain = {};
  }

  void write_rows() {
    if (schedule_.stores_j) {
      made_.column_bytes = bytes(of_j_);
      add_view("of_j", made_.column_bytes,
               "static_cast<const of_j*>(" + out_.word(0, "pointer") + ")", "1");
      write_struct(of_j_, "index_t j", {{index_j, "j"}});
    }
    write_struct(of_i_, "index_t i", {{index_i, "i"}});
    writer::names known{{index_j, "j"}};
    std::string parameters = take(of_i_, known) + ", index_t j";
    if (schedule_.stores_j) parameters += take(of_j_, known);
    const subgraph inner = nodes_.split(schedule_.roots, [&](id n) { return known.contains(n); });
    const ids streamed = stream(inner.computed, parameters, known);
    write_row();
    write_roots(parameters, known);

    const auto follows = [&](id n) {
      return nodes_.stride_of(n, index_i) ==
             (job_.offsets ? 0 : job_.columns * nodes_.stride_of(n, index_j));
    };
    const ids rest = frontier(nodes_, schedule_.roots, [&](id n) {
      return n <= index_j || std::ranges::find(streamed, n) != streamed.end();
    });
    const auto is_flat = [&](id n) {
      return n == index_j ? job_.offsets.has_value() : n != index_i && follows(n);
    };
    made_.flat = job_.rows == 1 || (!schedule_.stores_j && std::ranges::all_of(rest, is_flat));
  }

  /// An item holds what its pulse needs for every bin, and the elements that place it.
  void write_items() {
    std::string parameters = ", const of_i&, index_t j";
    writer::names loaded{{index_j, "j"}};
    stream(nodes_.needed_by(schedule_.roots), parameters, loaded);
    ids held = frontier(nodes_, std::span(schedule_.roots).first(1),
                        [&](id n) { return (nodes_[n].indices() & on_k) == 0; });
    const auto is_held = [&](id n) { return std::ranges::find(held, n) != held.end(); };
    for (const id n : frontier(nodes_, std::array{job_.key, job_.where},
                               [&](id n) { return loaded.contains(n) || is_held(n); })) {
      if (!is_held(n)) held.push_back(n);
    }
    of_i_.held.clear();
    of_j_.held = widest_first(nodes_, std::move(held));
    write_struct(of_i_, "index_t", {});
    write_struct(of_j_, parameters.substr(2), loaded);
    write_row();
    writer::names known;
    const std::string item = take(of_j_, known);
    write_roots(item, known);
    made_.sizes.element_bytes = greater(made_.sizes.element_bytes, bytes(of_j_));
  }

  /// Makes views of the elements along j that a view can hold. Others are read where they are used.
  ids stream(const ids& computed, std::string& parameters, writer::names& known) {
    constexpr std::size_t most = 16;
    ids streamed;
    for (const id n : computed) {
      const node& read = nodes_[n];
      if (read.code != op::element || (read.depends & on_j) == 0 || streamed.size() == most)
        continue;
      const named_array& items = nodes_.arrays[read.source];
      const index_t along = nodes_.stride_of(n, index_j);
      const index_t size = items.bytes() * read.components();
      if (nodes_.component_stride_of(n) != 1 || along % read.components() != 0 || size > 256)
        continue;
      const std::string scalar = facts_of(items.dtype).spelling;
      const std::string stored = spelling_of(scalar, read.width);
      std::string first = out_.pointer(read.source);
      if ((read.depends & on_i) != 0)
        first += " + i * " + out_.integer(nodes_.stride_of(n, index_i));
      if (read.width > 0) first = joined("reinterpret_cast<const ", stored, "*>(", first, ")");
      add_view(stored, size, first, out_.integer(along / read.components()));
      const std::string name = "e" + std::to_string(n);
      const std::string type = spelling_of(read.type, read.width);
      parameters += joined(", const ", stored, "& ", name);
      known[n] = type == stored ? name : joined("convert<", type, ">(", name, ")");
      streamed.push_back(n);
    }
    return streamed;
  }
  /// Its size is never asked for.
  void add_view(const std::string& element, index_t size, const std::string& first,
                const std::string& stride) {
    view_types_ += ", view<const " + element + ">";
    views_ += ", {{" + first + ", 0, " + stride + "}}";
    made_.sizes.element_bytes += static_cast<int>(size);
    made_.sizes.pack = greater(made_.sizes.pack, pack_for(static_cast<int>(size)));
  }
  void write_row() {
    text_ += "  using row_type = zipped<row_start<of_i>" + view_types_ + ">;\n" +
             "  static TILEFOLD_INLINE row_type row(const arguments& a, index_t i) {\n" +
             "    return {{{{for_i(a, i)}}" + views_ + "}};\n  }\n";
  }

  void write_function(const std::string& type, const std::string& name,
                      const std::string& parameters, const std::string& statements,
                      const std::string& returned) {
    text_ += function_text(out_.inlining(), type, name, parameters, statements, returned);
  }
  void write_struct(const held_values& values, const std::string& parameters, writer::names known) {
    const std::string type = std::string("of_") + values.index;
    const std::string statements = out_.statements(values.held, known);
    std::string list;
    for (const id n : values.held) list += (list.empty() ? "" : ", ") + known.at(n);
    text_ += "  struct " + type + " {" + out_.members(values.held) + " };\n";
    write_function(type, std::string("for_") + values.index, ", " + parameters, statements,
                   "{" + list + "}");
  }
  /// The parameter that gives a function these values.
  static std::string take(const held_values& values, writer::names& known) {
    const std::string name = std::string("at_") + values.index;
    for (const id n : values.held) known.try_emplace(n, name + ".v" + std::to_string(n));
    return std::string(", const of_") + values.index + "& " + name;
  }

  void write_root(const char* name, const std::string& parameters, writer::names known, id value,
                  id where) {
    write_root(name, parameters, std::move(known), value, where, job_.beside_term());
  }
  void write_root(const char* name, const std::string& parameters, writer::names known, id value,
                  id where, id beside) {
    const std::string statements = out_.statements(std::array{value, where, beside}, known);
    std::string type = spelling_of(nodes_[value].type, nodes_[value].width);
    std::string returned = known.at(value);
    if (beside != no_node) {
      type = "value_of<result_code::fold>";
      returned = joined("{", known.at(beside), ", ", returned, "}");
    }
    if (where != no_node) {
      type = "maybe<" + type + ">";
      returned = joined("{", returned, ", ", known.at(where), "}");
    }
    write_function(type, name, parameters, statements, returned);
  }
  void write_roots(const std::string& parameters, writer::names known, bool is_first = true) {
    if (job_.operation == call_kind::pairs)
      return write_root("term", parameters, known, job_.where, no_node);
    if (!job_.is_scatter()) return write_root("term", parameters, known, job_.term, job_.where);
    write_root("key", parameters, known, job_.key, job_.where);
    if (job_.term == no_node) return;
    if (job_.is_box()) return is_first ? write_root("term", "", {}, job_.term, no_node) : void();
    known[index_k] = "k";
    write_root("term", parameters + (job_.operation == call_kind::scatter ? ", index_t k" : ""),
               known, job_.term, no_node);
  }

  const typed_call& job_;
  const execution_plan& chosen_;
  const gpu_schedule& schedule_;
  const graph& nodes_;
  writer out_;
  held_values of_i_, of_j_;
  std::string text_, view_types_, views_;
  generated made_;
};

}  // namespace

generated generate_source(const typed_call& job, const execution_plan& chosen) {
  return generator(job, chosen).all();
}

std::string gpu_source(const typed_call& job, const execution_plan& chosen) {
  const generated source = generate_source(job, chosen);
  return source.of_results + source.of_formula;
}

}  // namespace tilefold::detail::engine
