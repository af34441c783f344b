// tilefold._core: the formula engine, for arguments that the package has checked. Arrays come as
// DLPack capsules. _core.pyi describes it.
#include <nanobind/stl/array.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <sstream>
#include <unordered_map>

#include "arrays.hpp"
#include "call.hpp"
#include "fft.hpp"
#include "gil.hpp"
#include "ranks.hpp"
#include "tensors.hpp"

namespace tilefold::python {
namespace {

using text = std::string;

/// The package remembers its checked calls, so one that comes again is the same object.
std::shared_ptr<const stated_call> stated_in(const nb::handle& call) {
  using known_calls =
      std::unordered_map<PyObject*, std::pair<nb::object, std::shared_ptr<stated_call>>>;
  static auto& known = *new known_calls;  // guarded by the GIL, which is gone at exit
  if (const auto found = known.find(call.ptr()); found != known.end()) return found->second.second;
  const auto made = std::make_shared<stated_call>(
      engine::options_from(nb::cast<std::vector<text>>(call.attr("words")())),
      nb::cast<std::vector<text>>(call.attr("option_arrays")));
  if (constexpr std::size_t most = 256; known.size() >= most) known.clear();
  known[call.ptr()] = {nb::borrow(call), made};
  return made;
}

/// What `tilefold._setting.Setting` holds. Its handles last as long as it does.
struct setting {
  bool explains = false;
  nb::handle watcher, ranks, show_range;
  std::optional<index_t> memory;
  std::vector<text> split;

  setting() = default;
  setting(const std::optional<nb::handle>& given, engine::call& made) {
    if (!given) return;
    explains = nb::cast<bool>(given->attr("explains"));
    for (const auto& [name, held] :
         {std::pair("watcher", &watcher), {"ranks", &ranks}, {"show_range", &show_range}}) {
      if (const nb::object value = given->attr(name); !value.is_none()) *held = value;
    }
    memory = nb::cast<std::optional<index_t>>(given->attr("memory"));
    split = nb::cast<std::vector<text>>(given->attr("split"));
    const auto read_as = nb::cast<nb::dict>(given->attr("read_as"));
    for (auto& [name, items] : std::span(made.arrays).first(made.data_count)) {
      if (read_as.contains(name))
        items.read_as = engine::type_named(nb::cast<text>(read_as[name.c_str()]));
    }
  }
};

/// A call's arguments.
struct arguments {
  std::shared_ptr<const stated_call> stated;
  engine::call made{stated->options};

  explicit arguments(const nb::handle& call) : stated(stated_in(call)) { made.arrays.reserve(8); }
  /// `array_of` converts each array.
  template <class ArrayOf>
  arguments(const nb::handle& call, const nb::dict& data, const nb::list& extras,
            const ArrayOf& array_of)
      : arguments(call) {
    for (const auto [name, value] : data) {
      if (value.is_none()) {
        made.ignored.push_back(nb::cast<text>(name));
        continue;
      }
      made.add_data(nb::cast<text>(name),
                    nb::isinstance<nb::int_>(value)     ? formula::datum(nb::cast<index_t>(value))
                    : nb::isinstance<nb::float_>(value) ? formula::datum(nb::cast<double>(value))
                    : PyComplex_Check(value.ptr())
                        ? formula::datum(nb::cast<std::complex<double>>(value))
                        : formula::datum(array_of(value)));
    }
    for (const nb::handle value : extras) stated->add_extra(made, array_of(value));
  }
};

/// Where a call runs: on the CPU if it has no stream, and on the current GPU if it has no device.
struct place {
  std::optional<std::uintptr_t> stream;
  std::optional<int> device;
  bool waits;
};

/// If `to` has no arrays, `make(dtype, shape, is_temporary)` gives each, and has the GIL.
template <class Make>
text run_at(const place& where, const arguments& given, formula::output to, const Make& make,
            setting around) {
  const auto& [stream, device, waits] = where;
  const released_gil gil;
  engine::caller caller;
  caller.waits = waits;
  caller.has_run_call = true;
  caller.watch = [&](double done) {
    gil.retake_for([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (around.watcher) around.watcher(done);
    });
  };
  lend_ffts(caller, [&](const auto& f) { gil.retake_for(f); });
  caller.show_range = [&](long double low, long double high) {
    const auto exact = [](long double end) -> std::variant<index_t, double> {
      if (end != std::floor(end) || std::abs(end) >= 0x1p63L) return static_cast<double>(end);
      return static_cast<index_t>(end);
    };
    if (around.show_range) gil.retake_for([&] { around.show_range(exact(low), exact(high)); });
  };
  const auto maker = [&](bool is_temporary) {
    return [&, is_temporary](formula::type dtype, const std::vector<index_t>& shape) {
      return gil.retake_for(
          [&] { return make(engine::facts_of(dtype).name, shape, is_temporary); });
    };
  };
  caller.has_new_outputs = to.arrays.empty();
  if (to.arrays.empty()) to.make = maker(false);
  if (device && !given.made.options.derivatives.empty()) caller.make_temporary = maker(true);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): frameworks give their streams as integers
  auto on = stream ? formula::executor(gpu{reinterpret_cast<CUstream_st*>(*stream)}) : cpu{};
  on.caller = &caller;
  on.memory = around.memory;
  on.split = std::move(around.split);
  if (around.ranks)
    on.ranks = std::make_shared<python_ranks>(around.ranks, gil, stream.has_value());
  std::optional<std::ostringstream> report;
  if (around.explains) on = formula::explain(on, report.emplace());
  const auto start = [&] { engine::run(on, given.made, to); };
  device ? engine::with_gpu(*device, std::cref(start)) : start();
  return report ? report->str() : text();
}

text run(const nb::handle& call, const nb::dict& data, const nb::list& extras,
         const nb::list& outputs, std::optional<std::uintptr_t> stream, std::optional<int> device,
         bool waits, const nb::handle& allocate, const std::optional<nb::handle>& around) {
  borrowed_arrays held;
  arguments given(call, data, extras, [&](nb::handle capsule) { return held.add(capsule); });
  formula::output to;
  for (const nb::handle capsule : outputs) to.arrays.push_back(held.add(capsule, true));
  const auto make = [&](const char* dtype, const std::vector<index_t>& shape, bool is_temporary) {
    return held.add(allocate(shape, dtype, is_temporary), true);
  };
  return run_at({stream, device, waits}, given, std::move(to), make, {around, given.made});
}

/// The commonest small call, with little Python: numbers, and plain tensors on one device. It gives
/// None for any other, and for any bad array, and leaves those to `_operands.py`. A call that
/// autograd `is_recorded` by may have tensors that require gradients.
nb::object run_on_tensors(const nb::handle& call, const nb::dict& data, const nb::list& extras,
                          bool is_recorded, const nb::capsule& table, const nb::tuple& plain_types,
                          const nb::handle& empty, const nb::handle& require_gpu) {
  static const nb::handle requires_grad = PyUnicode_InternFromString("requires_grad");
  static const nb::handle is_neg = PyUnicode_InternFromString("is_neg");
  const auto& exchange = *static_cast<const tensor_exchange*>(table.data());
  arguments given(call);
  const engine::call_options& options = given.made.options;
  if (exchange.major != 1 || options.accumulate || options.operation == engine::call_kind::fourier)
    return nb::none();
  nb::list held;
  std::optional<int> device;
  const auto viewed = [&](nb::handle value) -> std::optional<formula::array> {
    const auto is_own_type = [&](nb::handle type) { return type.is(value.type()); };
    if (std::none_of(plain_types.begin(), plain_types.end(), is_own_type) ||
        (!is_recorded && nb::cast<bool>(value.attr(requires_grad))) ||
        nb::cast<bool>(value.attr(is_neg)()))
      return {};
    auto seen = view_of(exchange, value);
    if (!seen || seen->items.data == nullptr || (!held.empty() && seen->gpu != device) ||
        (engine::is_complex(seen->items.dtype) && nb::cast<bool>(value.attr("is_conj")())) ||
        !fits_storage(seen->items, value))
      return {};
    device = seen->gpu;
    held.append(value);
    return std::move(seen->items);
  };
  for (const auto [key, value] : data) {
    text name;
    if (!nb::try_cast(key, name)) return nb::none();
    if (value.is_none() && is_recorded) {
      given.made.ignored.push_back(std::move(name));
    } else if (index_t whole = 0; PyLong_CheckExact(value.ptr()) && nb::try_cast(value, whole)) {
      given.made.add_data(std::move(name), whole);
    } else if (PyFloat_CheckExact(value.ptr())) {
      given.made.add_data(std::move(name), nb::cast<double>(value));
    } else if (auto items = viewed(value)) {
      given.made.add_data(std::move(name), std::move(*items));
    } else {
      return nb::none();
    }
  }
  for (const nb::handle value : extras) {
    auto items = viewed(value);
    if (!items) return nb::none();
    given.stated->add_extra(given.made, std::move(*items));
  }
  if (held.empty()) return nb::none();
  place where{{}, device, !device};
  if (void* stream = nullptr; device) {
    require_gpu();
    if (exchange.current_stream(nb::device::cuda::value, *device, &stream) != 0)
      throw nb::python_error();
    where.stream = reinterpret_cast<std::uintptr_t>(stream);
  }
  nb::list results;
  const auto make = [&](const char* dtype, const std::vector<index_t>& shape, bool is_temporary) {
    const nb::object result = empty(shape, dtype, held[0]);
    (is_temporary ? held : results).append(result);
    formula::array items = view_of(exchange, result).value().items;
    items.writable = true;
    return items;
  };
  run_at(where, given, {}, make, {});
  return results;
}

nb::tuple describe(const nb::handle& call, const nb::dict& data, const nb::list& extras) {
  const arguments given(call, data, extras, [](nb::handle form) {
    auto [dtype, shape] = nb::cast<std::pair<std::string_view, std::vector<index_t>>>(form);
    formula::array items(detail::bit_cast<const double*>(engine::imagined_address),
                         std::move(shape));
    items.dtype = engine::type_named(dtype);
    return items;
  });
  const engine::description found = engine::describe(given.made);
  nb::list inputs;
  nb::list outputs;
  for (const auto& [is_used, batch_axes, fixed_axes, why_constant] : found.inputs)
    inputs.append(nb::make_tuple(is_used, batch_axes, fixed_axes, why_constant));
  for (const engine::output_form& form : found.outputs) {
    nb::list origins;
    for (const auto [argument, axis, shift] : form.origins)
      origins.append(nb::make_tuple(argument, axis, shift));
    const auto [dtype, shape] = form.as_shown();
    outputs.append(nb::make_tuple(engine::facts_of(dtype).name, shape, form.batch_axes, origins));
  }
  return nb::make_tuple(inputs, outputs, found.reuses_results, found.columns);
}

nb::list option_table() {
  nb::list rows;
#define OPTION(name, form, ...) rows.append(nb::make_tuple(#name, #form, __VA_ARGS__));
#define ARRAYS(name, calls, help) \
  rows.append(nb::make_tuple(#name, "arrays", calls, "SOURCE", help));
#include "call/options.def"
  return rows;
}

void raise(PyObject* kind, const std::exception& error) {
  PyErr_Format(kind, "%s", message_of(error).c_str());
}

void translate(const std::exception_ptr& thrown, void* formula_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const formula::error& error) {
    raise(static_cast<PyObject*>(formula_error), error);
  } catch (const std::invalid_argument& error) {
    raise(PyExc_ValueError, error);
  } catch (const std::out_of_range& error) {
    raise(PyExc_IndexError, error);
  } catch (const out_of_memory& error) {
    raise(PyExc_MemoryError, error);
  } catch (const gpu_error& error) {
    raise(PyExc_RuntimeError, error);
  }
}

void define(nb::module_& core) {
  nb::set_leak_warnings(false);  // a daemon thread may be in a call at exit
  core.attr("version") = TILEFOLD_VERSION;
  core.attr("FormulaError") = nb::steal(PyErr_NewExceptionWithDoc(
      "tilefold.FormulaError", "A formula is wrong. The message has a caret under the place.",
      PyExc_ValueError, nullptr));
  nb::register_exception_translator(translate,
                                    nb::object(core.attr("FormulaError")).release().ptr());

  core.def("run", run);
  core.def("run_on_tensors", run_on_tensors);
  core.def("describe", describe);
  core.def("needed_names", [](const std::vector<text>& words) {
    const auto [data, indices] = engine::names_needed_by(engine::options_from(words));
    return std::pair(data, indices);
  });
  core.attr("options") = option_table();
  nb::list dtypes;
  for (const engine::type_facts& row : engine::all_types) dtypes.append(row.name);
  core.attr("dtypes") = dtypes;
  core.def("xla_handler", [](bool on_gpu) { return nb::capsule(xla_handler(on_gpu)); });
  core.def("end_xla_callbacks", end_xla_callbacks, nb::call_guard<nb::gil_scoped_release>());
  core.def("scratch_peak", engine::scratch_peak);
  core.def("list_gpus", [] {
    std::vector<std::tuple<text, int, std::size_t>> all;
    for (const auto& [name, architecture, bytes] : engine::list_gpus())
      all.emplace_back(name, architecture, bytes);
    return all;
  });
  core.def("cuda_version", engine::cuda_version);
  core.def("nvrtc_version", engine::nvrtc_version);
  core.def("load_cufft", engine::load_cufft);
  core.def("cache_folder", []() -> std::optional<std::filesystem::path> {
    std::filesystem::path folder = engine::cache_folder();
    return folder.empty() ? std::nullopt : std::optional(std::move(folder));
  });
}

}  // namespace
}  // namespace tilefold::python

NB_MODULE(_core, core) { tilefold::python::define(core); }
