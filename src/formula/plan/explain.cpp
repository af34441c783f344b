// Prints a plan.
#include <charconv>

#include "plan.hpp"

namespace tilefold::detail::engine {
namespace {

std::string name_of(const graph& nodes, id n) {
  const node& value = nodes[n];
  if (value.code == op::index) return {"ijktb"[value.source]};
  if (value.code == op::number) return nodes.numbers[value.source].name;
  if (value.code != op::constant) return "v" + std::to_string(n);
  char digits[32];
  return with_kind(value.type, [&]<class T>(T) {
    return std::string(digits,
                       std::to_chars(digits, std::end(digits), from_bits<T>(value.bits)).ptr);
  });
}

std::string definition_of(const graph& nodes, const node& value) {
  std::vector<std::string> operands;
  std::string list;
  for (const id operand : value.operands) {
    operands.push_back(name_of(nodes, operand));
    list += (list.empty() ? "" : ", ") + operands.back();
  }
  if (value.code == op::pack) return "vec(" + list + ")";
  if (value.code == op::component) return operands[0] + "[" + operands[1] + "]";
  if (value.is_read()) {
    std::string name = nodes.arrays[value.source].name;
    std::erase(name, '\'');
    return name + (list.empty() ? "" : "[" + list + "]");
  }
  std::string name(facts_of(value.code).name);
  if (name[0] == '(') name = name.substr(1, name.size() - 2);
  const bool between = operands.size() == 2 && (name.back() < '0' || name[0] < 'a' ||
                                                facts_of(value.code).arguments == takes::flags);
  return between ? operands[0] + " " + name + " " + operands[1] : name + "(" + list + ")";
}

}  // namespace

void explain(std::ostream& report, const typed_call& job, const execution_plan& chosen) {
  const auto* const on_gpu = std::get_if<gpu_schedule>(&chosen.schedule);
  const bool hoists_j =
      on_gpu ? on_gpu->job == gpu_schedule::form::pairs || on_gpu->stores_j : !job.offsets;
  const char* const headings[] = {"once", "for each i", "for each j",
                                  job.has_i ? "for each i and j" : "for each j",
                                  "for each bin k of a window"};
  const auto loop_of = [&](id n) {
    const int indices = job.nodes[n].indices();
    return (indices & on_k) != 0 ? 4 : indices == on_j && !(hoists_j && job.has_i) ? 3 : indices;
  };
  std::vector<id> steps = job.nodes.needed_by(job.roots());
  std::erase_if(steps, [&](id n) { return job.nodes[n].code <= op::number; });
  std::ranges::sort(steps, {}, [&](id n) { return std::pair(loop_of(n), n); });
  int loop = -1;
  for (const id n : steps) {
    const node& value = job.nodes[n];
    if (std::exchange(loop, loop_of(n)) != loop_of(n)) report << headings[loop] << ":\n";
    report << "  v" << n << " = " << definition_of(job.nodes, value) << "  # "
           << facts_of(type_of(value.type)).name;
    if (value.width > 0) report << " x " << value.width;
    report << '\n';
  }
  const bool is_histogram = job.operation == call_kind::histogram;
  const char* const roles[] = {is_histogram ? "weight" : "term", "where",   "decay",
                               is_histogram ? "value" : "start", "softmax", "weight"};
  for (std::size_t k = 0; k < std::size(roles); ++k) {
    if (job.roots()[k] != no_node)
      report << roles[k] << ": " << name_of(job.nodes, job.roots()[k]) << '\n';
  }
  if (job.order != 0)
    report << "tiles with only i " << (job.order > 0 ? '>' : '<') << " j are left out\n";
  constexpr const char* algorithms[] = {"direct", "tree of boxes", "matrix products"};
  constexpr const char* domains[] = {"all items", "segments", "ragged rows", "masked segments"};
  report << "algorithm: " << algorithms[static_cast<int>(chosen.method)];
  if (chosen.products && chosen.products->shape.tensors != tensor_use::none)
    report << (chosen.products->shape.tensors == tensor_use::screen ? ", screened" : "")
           << " on tensor cores where they fit";
  if (!chosen.tables.nodes.empty()) report << ", through a table";
  if (chosen.method != algorithm::tree)
    report << ", over " << domains[static_cast<int>(chosen.items)];
  if (const pruning* const near = chosen.near.get()) {
    report << " along " << near->axes() << (near->axes() == 1 ? " axis" : " axes");
    if (near->is_symmetric) report << ", taking each pair once";
  }
  report << ", since " << chosen.reason << '\n';
}

}  // namespace tilefold::detail::engine
