// Shows a call's loops.
#include <charconv>
#include <ostream>

#include "request.hpp"

namespace tilefold::detail::engine {
namespace {

std::string name_of(const graph& nodes, id n) {
  const node& value = nodes[n];
  if (value.does == operation::index) return {"ijk"[n]};
  if (value.does == operation::number) return nodes.numbers[value.source].name;
  if (value.does != operation::constant) return "v" + std::to_string(n);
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
  if (value.does == operation::pack) return "vec(" + list + ")";
  if (value.does == operation::component) return operands[0] + "[" + operands[1] + "]";
  if (value.does != operation::apply) {
    return nodes.array_names[value.source] + (list.empty() ? "" : "[" + list + "]");
  }
  std::string name(value.f->name);
  if (name[0] == '(') name = name.substr(1, name.size() - 2);
  const bool between = operands.size() == 2 &&
                       (name.back() < '0' || name[0] < 'a' || value.f->arguments == takes::flags);
  return between ? operands[0] + " " + name + " " + operands[1] : name + "(" + list + ")";
}

}  // namespace

void print_loops(std::ostream& report, const request& job, bool hoists_j) {
  const char* const headings[] = {"once", "for each i", "for each j",
                                  job.has_i ? "for each i and j" : "for each j",
                                  "for each bin k of a window"};
  const auto loop_of = [&](id n) {
    const int indices = job.nodes[n].indices();
    return (indices & on_k) != 0 ? 4 : indices == on_j && !(hoists_j && job.has_i) ? 3 : indices;
  };
  std::vector<id> steps = job.nodes.needed_by(job.roots());
  std::erase_if(steps, [&](id n) { return job.nodes[n].does <= operation::number; });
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
  const bool is_histogram = job.does == call_kind::histogram;
  const char* const roles[] = {is_histogram ? "weight" : "term", "where", "decay",
                               is_histogram ? "value" : "start", "softmax"};
  for (std::size_t k = 0; k < std::size(roles); ++k) {
    if (job.roots()[k] != no_node)
      report << roles[k] << ": " << name_of(job.nodes, job.roots()[k]) << '\n';
  }
  if (job.order != 0)
    report << "tiles with only i " << (job.order > 0 ? '>' : '<') << " j are left out\n";
}

}  // namespace tilefold::detail::engine
