// Runs a call inside a program of XLA's, on its buffers and its stream. tilefold/_jax.py states the
// call in attributes, so the program needs nothing else of this process.
#include <xla/ffi/api/ffi.h>

#include <algorithm>
#include <sstream>

#include "call.hpp"
#include "caller.hpp"

namespace tilefold::python {
namespace {

namespace ffi = xla::ffi;

formula::array array_of(const ffi::AnyBuffer& buffer) {
  using enum ffi::DataType;
  /// In the order of `formula::type`.
  constexpr ffi::DataType types[] = {PRED, S8,  S16, S32, S64, U8,  U16,
                                     U32,  U64, F32, F64, C64, C128};
  formula::array items;
  items.data = buffer.untyped_data();
  items.dtype = static_cast<formula::type>(std::ranges::find(types, buffer.element_type()) - types);
  items.shape.assign(buffer.dimensions().begin(), buffer.dimensions().end());
  items.writable = true;
  return items;
}

/// A field that has no attribute stays as it is. Lists of names have spaces between.
struct attribute_reader {
  ffi::Dictionary attributes;

  template <class Field>
  void operator()(const std::string& name, Field& field) const {
    if (attributes.contains(name)) read(name, field);
  }

 private:
  template <class T>
  T get(const std::string& name) const {
    const ffi::ErrorOr<T> found = attributes.get<T>(name);
    if (found.has_error()) throw std::invalid_argument(found.error().message());
    return found.value();
  }
  void read(const std::string& name, std::string& text) const {
    text = get<std::string_view>(name);
  }
  void read(const std::string& name, bool& flag) const { flag = get<bool>(name); }
  void read(const std::string& name, call::integer& whole) const {
    whole = get<std::int64_t>(name);
  }
  void read(const std::string& name, std::vector<double>& reals) const {
    const auto given = get<ffi::Span<const double>>(name);
    reals.assign(given.begin(), given.end());
  }
  void read(const std::string& name, std::vector<std::string>& names) const {
    std::istringstream words{std::string(get<std::string_view>(name))};
    for (std::string word; words >> word;) names.push_back(word);
  }
};

/// The arguments are the data's arrays, and then the guides.
void run(const formula::executor& on, const ffi::RemainingArgs& arguments,
         const ffi::RemainingRets& results, const ffi::Dictionary& attributes) {
  const attribute_reader read{attributes};
  call stated;
  stated.read_with(read);
  std::vector<std::string> arrays;
  std::vector<std::string> numbers;
  read("arrays", arrays);
  read("numbers", numbers);

  formula::data names;
  std::vector<formula::array> guides;
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const formula::array items = array_of(arguments.get<ffi::AnyBuffer>(k).value());
    if (k < arrays.size()) {
      names[arrays[k]] = items;
    } else {
      guides.push_back(items);
    }
  }
  for (std::size_t k = 0; k < numbers.size(); ++k) {
    call::integer whole;
    std::vector<double> real;
    read("whole_" + std::to_string(k), whole);
    read("real_" + std::to_string(k), real);
    names[numbers[k]] = whole ? formula::datum(*whole) : formula::datum(real.at(0));
  }
  formula::output to;
  for (std::size_t k = 0; k < results.size(); ++k)
    to.arrays.push_back(array_of(*results.get<ffi::AnyBuffer>(k).value()));
  stated.run(on, names, guides, to);
}

template <class Run>
ffi::Error reported(const Run& run) {
  try {
    run();
    return ffi::Error::Success();
  } catch (const std::invalid_argument& error) {
    return ffi::Error::InvalidArgument(message_of(error));
  } catch (const std::exception& error) {
    return ffi::Error::Internal(message_of(error));
  }
}

ffi::Error on_cpu(ffi::RemainingArgs arguments, ffi::RemainingRets results,
                  ffi::Dictionary attributes) {
  return reported([&] { run(cpu{}, arguments, results, attributes); });
}

ffi::Error on_gpu(CUstream_st* stream, std::int32_t device, ffi::RemainingArgs arguments,
                  ffi::RemainingRets results, ffi::Dictionary attributes) {
  const detail::engine::caller never_waits;
  formula::executor on = gpu{stream};
  on.caller = &never_waits;
  return reported(
      [&] { detail::engine::with_gpu(device, [&] { run(on, arguments, results, attributes); }); });
}

XLA_FFI_DEFINE_HANDLER(cpu_handler, on_cpu,
                       ffi::Ffi::Bind().RemainingArgs().RemainingRets().Attrs());
XLA_FFI_DEFINE_HANDLER(gpu_handler, on_gpu,
                       ffi::Ffi::Bind()
                           .Ctx<ffi::PlatformStream<CUstream_st*>>()
                           .Ctx<ffi::DeviceOrdinal>()
                           .RemainingArgs()
                           .RemainingRets()
                           .Attrs());

}  // namespace

void* xla_handler(bool on_gpu) {
  return reinterpret_cast<void*>(on_gpu ? gpu_handler : cpu_handler);
}

}  // namespace tilefold::python
