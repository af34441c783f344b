// Runs a call inside a program of XLA's, on its buffers and its stream. tilefold/_jax.py states the
// call in attributes, so the program needs nothing else of this process but the CPU's FFT.
#include <xla/ffi/api/ffi.h>

#include <algorithm>
#include <charconv>
#include <shared_mutex>

#include "call.hpp"
#include "fft.hpp"

namespace tilefold::python {
namespace {

namespace ffi = xla::ffi;

formula::array array_of(const ffi::AnyBuffer& buffer) {
  using enum ffi::DataType;
  /// In the order of `formula::type`.
  constexpr ffi::DataType types[] = {PRED, S8,  S16,  S32, S64, U8,  U16, U32,
                                     U64,  F16, BF16, F32, F64, C64, C128};
  formula::array items;
  items.data = buffer.untyped_data();
  items.dtype = static_cast<formula::type>(std::ranges::find(types, buffer.element_type()) - types);
  items.shape.assign(buffer.dimensions().begin(), buffer.dimensions().end());
  items.writable = true;
  return items;
}

/// An attribute is a list of words, each after its length in bytes and a colon.
std::vector<std::string> words_in(const ffi::Dictionary& attributes, const char* name) {
  std::vector<std::string> words;
  for (auto rest = attributes.get<std::string_view>(name).value(); !rest.empty();) {
    const std::size_t first = rest.find(':') + 1;
    words.emplace_back(rest.substr(first, std::stoul(std::string(rest.substr(0, first)))));
    rest.remove_prefix(first + words.back().size());
  }
  return words;
}

/// A complex one has a comma between its parts.
formula::datum number_in(const std::string& word) {
  const char* const end = word.data() + word.size();
  if (index_t whole = 0; std::from_chars(word.data(), end, whole).ptr == end) return whole;
  double real = 0;
  const char* const comma = std::from_chars(word.data(), end, real).ptr;
  if (comma == end) return real;
  double imaginary = 0;
  std::from_chars(comma + 1, end, imaginary);
  return std::complex(real, imaginary);
}

/// A program may outlast Python, which then ends any thread that asks for the GIL.
std::shared_mutex calling_python;
bool has_python_ended = false;

template <class F>
void with_gil(const F& f) {
  const std::shared_lock lock(calling_python);
  if (has_python_ended) throw std::runtime_error("Python is exiting");
  const nb::gil_scoped_acquire gil;
  try {
    f();
  } catch (const nb::python_error& error) {
    throw std::runtime_error(error.what());
  }
}

void run(formula::executor on, const ffi::RemainingArgs& arguments,
         const ffi::RemainingRets& results, const ffi::Dictionary& attributes) {
  const stated_call stated{engine::options_from(words_in(attributes, "call")),
                           words_in(attributes, "option_arrays")};
  engine::call made{stated.options};
  const std::vector<std::string> names = words_in(attributes, "arrays");
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    const formula::array items = array_of(arguments.get<ffi::AnyBuffer>(k).value());
    k < names.size() ? made.add_data(names[k], items) : stated.add_extra(made, items);
  }
  const std::vector<std::string> numbers = words_in(attributes, "numbers");
  for (std::size_t k = 0; k < numbers.size(); k += 2)
    made.add_data(numbers[k], number_in(numbers[k + 1]));
  formula::output to;
  for (std::size_t k = 0; k < results.size(); ++k)
    to.arrays.push_back(array_of(*results.get<ffi::AnyBuffer>(k).value()));
  engine::caller xla;
  xla.watch = [](double) {};
  xla.has_new_outputs = true;
  lend_ffts(xla, [](const auto& f) { with_gil(f); });
  on.caller = &xla;
  engine::run(on, made, to);
}

template <class Run>
ffi::Error reported(const Run& run) {
  try {
    run();
    return ffi::Error::Success();
  } catch (const std::logic_error& error) {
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
  return reported(
      [&] { engine::with_gpu(device, [&] { run(gpu{stream}, arguments, results, attributes); }); });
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

void end_xla_callbacks() {
  const std::scoped_lock lock(calling_python);
  has_python_ended = true;
}

void* xla_handler(bool on_gpu) {
  return reinterpret_cast<void*>(on_gpu ? gpu_handler : cpu_handler);
}

}  // namespace tilefold::python
