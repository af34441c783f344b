// A call whose results have 16 bits computes them in float32, and rounds each once at its end.
#include "run.hpp"

namespace tilefold::detail::engine {
namespace {

half_copy copy_between(const named_array& halves, char* whole, bool widens) {
  half_copy step{reinterpret_cast<float*>(whole), halves.first<unsigned short>(),
                 halves.dtype == type::bfloat16, widens};
  if (halves.is_dense()) return step;
  if (halves.shape.size() > half_copy::most_axes)
    refuse("an output of 16 bits with more than ", half_copy::most_axes, " axes must be dense");
  step.axes = static_cast<int>(halves.shape.size()) - 1;
  std::ranges::reverse_copy(halves.shape, step.extents);
  std::ranges::reverse_copy(halves.strides, step.strides);
  return step;
}

/// The float32 arrays that stand in for a call's outputs. Each lies where its output does.
class stand_ins {
 public:
  stand_ins(const formula::executor& on, const call& given)
      : on_(on), given_(given), device_(backend_for(on)) {}

  array add(const array& output) {
    const named_array half("output", output);
    if (!half.writable) refuse("output is read-only");
    array whole = imagined(type::float32, half.shape);
    if (on_.plans_only) return whole;
    if (half.size() > 0) check_layout(half, half.shape.size(), 1);
    for (const stand_in& other : all_) check_apart(half, other.half);
    const backend& home = device_->reaches(half) ? *device_ : *host_;
    buffer memory = home.memory(false)->allocate(half.size() * bytes_of<float>);
    whole.data = memory.get();
    // A scan of ragged rows leaves what lies outside them as it was.
    const bool keeps_gaps = given_.options.operation == call_kind::scan &&
                            given_.option("offsets") &&
                            (on_.caller == nullptr || !on_.caller->has_new_outputs);
    if (given_.options.accumulate || keeps_gaps)
      home.run(copy_between(half, memory.get(), true), half.size());
    all_.push_back({half, &home, std::move(memory)});
    return whole;
  }

  void round_all() const {
    for (const auto& [half, home, memory] : all_)
      home->run(copy_between(half, memory.get(), false), half.size());
    if (on_.caller != nullptr && on_.caller->waits && !all_.empty())
      device_->memory(false)->finish();
  }

 private:
  struct stand_in {
    named_array half;
    const backend* home;
    buffer memory;
  };

  const formula::executor& on_;
  const call& given_;
  formula::executor on_host_ = cpu{};
  std::unique_ptr<backend> device_, host_ = cpu_backend(on_host_);
  std::vector<stand_in> all_;
};

}  // namespace

bool has_half_results(const call& given, const formula::output& to) {
  if (given.options.dtype) return is_half(*given.options.dtype);
  return std::ranges::any_of(to.arrays, is_half, &array::dtype);
}

plan run_with_half_results(const formula::executor& on, const call& given,
                           const formula::output& to) {
  call_options options = given.options;
  const std::optional<type> asked = options.dtype;
  if (asked) options.dtype = type::float32;
  const call own{options,       given.arrays, given.data_count, given.derivative_count,
                 given.numbers, given.ignored};

  stand_ins wide(on, given);
  formula::output into = to;
  for (array& output : into.arrays) {
    if (asked && output.dtype != *asked && is_real(facts_of(output.dtype).computes_in))
      refuse("output is ", facts_of(output.dtype).name, ", but the result is ",
             facts_of(*asked).name);
    if (is_half(output.dtype)) output = wide.add(output);
  }
  if (to.make) {
    into.make = [&](type dtype, const std::vector<index_t>& shape) {
      return dtype == type::float32 ? wide.add(to.make(asked.value(), shape))
                                    : to.make(dtype, shape);
    };
  }
  const plan chosen = run(on, own, into);
  wide.round_all();
  return chosen;
}

}  // namespace tilefold::detail::engine
