// The `products` of a formula's Code: see device/products_of.hpp.
#include "writer.hpp"

namespace tilefold::detail::engine {
namespace {

class products_writer {
 public:
  products_writer(const typed_call& job, const product_plan& planned, writer& out)
      : job_(job), planned_(planned), nodes_(planned.nodes), out_(out) {}

  std::string whole() && {
    write_constants();
    for (std::size_t number = 0; number < planned_.contractions.size(); ++number)
      write_sum(planned_.contractions[number],
                joined(", sum_number<", std::to_string(number), ">"));
    const std::string pair = ", const of_i& at_i, const of_j& at_j";
    writer::names known = held({index_i, index_j});
    if (planned_.low != no_node) {
      write("exact_sum", pair, known, planned_.contractions[0].at);
      known[planned_.low] = "sum.low";
      known[planned_.high] = "sum.high";
      const bool searches = planned_.ranks != no_node;
      write(searches ? "ranks" : "is_doubtful", pair + ", sum_bounds sum", known,
            searches ? planned_.ranks : planned_.is_doubtful);
    }
    if (planned_.vectors) write_vectors(*planned_.vectors);
    return "  struct products {\n" + text_ + "  };\n";
  }

 private:
  std::string scalar() const { return planned_.shape.scalar_bytes == 4 ? "float" : "double"; }
  static std::string parameter_of(id index) {
    return index == index_i ? ", const of_i& at_i" : ", const of_j& at_j";
  }
  writer::names held(std::initializer_list<id> indices) const {
    writer::names known;
    for (const id index : indices) {
      for (const id n : index == index_i ? planned_.held.of_i : planned_.held.of_j)
        known.try_emplace(n, joined(index == index_i ? "at_i.v" : "at_j.v", std::to_string(n)));
    }
    return known;
  }
  void write(const char* name, const std::string& parameters, writer::names known, id root) {
    const std::string statements = out_.statements({&root, 1}, known);
    text_ += function_text("TILEFOLD_INLINE", spelling_of(nodes_[root].type, nodes_[root].width),
                           name, parameters, statements, known.at(root));
  }

  void write_constants() {
    const product_shape& shape = planned_.shape;
    const auto text = [](auto number) { return std::to_string(static_cast<int>(number)) + ", "; };
    text_ += joined("  static constexpr product_shape shape{", text(shape.scalar_bytes),
                    text(shape.sums), text(shape.parts), text(shape.target_bytes),
                    text(shape.source_bytes), "tensor_use(",
                    std::to_string(static_cast<int>(shape.tensors)), "), ", text(shape.width),
                    text(shape.has_squares), text(shape.kept), text(shape.vector_width), "};\n",
                    "  using target_type = of_i;\n  using source_type = of_j;\n"
                    "  using known_source = known_j;\n");
    const auto flag = [&](const char* name, bool value) {
      text_ += joined("  static constexpr bool ", name, value ? " = true;\n" : " = false;\n");
    };
    flag("has_thresholds",
         planned_.is_doubtful != no_node && !nodes_.is_constant(planned_.is_doubtful, 0));
    flag("is_softmax", job_.score != no_node);
    flag("has_origins", planned_.vectors && planned_.vectors->of_i != no_node);
  }

  /// A function that gives component c of some nodes of one index.
  void write_components(const char* name, const std::string& tag, id index,
                        const std::vector<id>& roots, int width) {
    writer::names known = held({index});
    const std::string statements = out_.statements(roots, known);
    std::string list;
    for (const id n : roots)
      list += joined(list.empty() ? "" : ", ", known.at(n), nodes_[n].width > 0 ? "[c]" : "");
    text_ +=
        function_text("TILEFOLD_INLINE", spelling_of(scalar(), width), name,
                      joined(tag, parameter_of(index), ", int c"), statements, "{" + list + "}");
  }

  void write_sum(const contraction& own, const std::string& tag) {
    text_ += joined("  static constexpr int width(", tag.substr(2), ") { return ",
                    std::to_string(own.width), "; }\n");
    writer::names known;
    std::string parameters = joined(tag, ", ", scalar(), " sum");
    std::string statements = "    constexpr int c = 0;\n";
    for (const id index : {index_i, index_j}) {
      const std::vector<id> parts = own.parts_of(nodes_, index);
      const auto count = static_cast<int>(parts.size());
      const char* const name = index == index_i ? "x" : "y";
      write_components("part", tag, index, parts, count);
      parameters += joined(", const ", spelling_of(scalar(), count), "& ", name);
      // A vector is known by its one component.
      for (int k = 0; const id n : parts)
        known[n] = joined(nodes_[n].width > 0 ? "(&" : "(", name, "[", std::to_string(k++), "])");
    }
    statements += out_.statements(nodes_[own.at].operands, known);
    text_ += function_text("TILEFOLD_INLINE", scalar(), "added", parameters, statements,
                           out_.added(own.at, known));
  }

  void write_vectors(const weighted_vectors& own) {
    write_components("vector", "", index_j, {own.of_j}, 0);
    if (own.of_i != no_node) write_components("origin", "", index_i, {own.of_i}, 0);
    writer::names known = held({index_i, index_j});
    add_known_sums(planned_, known);
    const std::string statements = out_.statements(std::array{planned_.weight, job_.where}, known);
    const bool is_maybe = job_.where != no_node;
    text_ += function_text(
        out_.inlining(), is_maybe ? "maybe<" + scalar() + ">" : scalar(), "weight",
        ", const of_i& at_i, const known_j& at_j", statements,
        is_maybe ? joined("{", known.at(planned_.weight), ", ", known.at(job_.where), "}")
                 : known.at(planned_.weight));
  }

  const typed_call& job_;
  const product_plan& planned_;
  const graph& nodes_;
  writer& out_;
  std::string text_;
};

}  // namespace

void add_known_sums(const product_plan& planned, writer::names& known) {
  for (int number = 0; const contraction& own : planned.contractions)
    known[own.at] = joined("at_j.sums[", std::to_string(number++), "]");
}

std::string products_source(const typed_call& job, const product_plan& planned, writer& out) {
  return products_writer(job, planned, out).whole();
}

}  // namespace tilefold::detail::engine
