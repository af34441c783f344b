// Shows a call's typed graph to the Python package.
#include "prepared.hpp"

namespace tilefold::detail::engine {
namespace {

outline::step step_for(const graph& nodes, id n) {
  const node& own = nodes[n];
  outline::step step{{}, type_of(own.type), own.width, own.operands, {}, {}};
  switch (own.does) {
    case operation::index:
      step.does = "index";
      step.detail = std::string{"ijk"[n]};
      break;
    case operation::constant:
      step.does = "constant";
      step.detail = own.bits;
      if (is_real(own.type)) step.detail = nodes.value_of(n);
      break;
    case operation::number:
      step.does = "number";
      step.detail = nodes.numbers[own.source].name;
      break;
    case operation::element:
    case operation::look_up:
      step.does = "read";
      step.detail = nodes.array_names[own.source];
      break;
    case operation::apply:
      step.does = own.f->name;
      step.derivatives = own.f->derivatives;
      break;
    case operation::pack:
      step.does = "vec";
      break;
    case operation::component:
      step.does = "component";
      break;
  }
  return step;
}

}  // namespace

outline outline_of(const prepared& call) {
  const request& job = call.job;
  outline found{{}, job.roots(), {}, {}};
  for (id n = 0; n < job.nodes.size(); ++n) found.steps.push_back(step_for(job.nodes, n));
  if (job.has_i) found.extents[index_i] = job.rows;
  if (call.has_j) found.extents[index_j] = job.columns;
  for (const wanted_output& out : call.outputs) found.outputs.emplace_back(out.dtype, out.shape);
  return found;
}

}  // namespace tilefold::detail::engine
