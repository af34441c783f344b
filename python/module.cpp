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
#include "caller.hpp"
#include "gil.hpp"
#include "ranks.hpp"
#include "tensors.hpp"

namespace tilefold::python {
namespace {

namespace engine = detail::engine;
using text = std::string;

/// The package remembers its checked calls, so one that comes again is the same object.
std::shared_ptr<const call> stated_in(const nb::tuple& fields) {
  using known_calls = std::unordered_map<PyObject*, std::pair<nb::object, std::shared_ptr<call>>>;
  static auto& known = *new known_calls;  // guarded by the GIL, which is gone at exit
  if (const auto found = known.find(fields.ptr()); found != known.end())
    return found->second.second;
  const auto made = std::make_shared<call>();
  made->read_with([&, k = 0]<class Field>(const char*, Field& field) mutable {
    field = nb::cast<Field>(fields[k++]);
  });
  if (constexpr std::size_t most = 256; known.size() >= most) known.clear();
  known[fields.ptr()] = {fields, made};
  return made;
}

/// What `tilefold._setting.Setting` holds. Its handles last as long as it does.
struct setting {
  bool explains = false;
  nb::handle watcher, ranks;
  std::optional<index_t> memory;
  std::vector<text> split;

  setting() = default;
  setting(const std::optional<nb::handle>& given, formula::data& names) {
    if (!given) return;
    explains = nb::cast<bool>(given->attr("explains"));
    for (const auto& [name, held] : {std::pair("watcher", &watcher), {"ranks", &ranks}}) {
      if (const nb::object value = given->attr(name); !value.is_none()) *held = value;
    }
    memory = nb::cast<std::optional<index_t>>(given->attr("memory"));
    split = nb::cast<std::vector<text>>(given->attr("split"));
    for (const auto [name, dtype] : nb::cast<nb::dict>(given->attr("read_as"))) {
      std::get<formula::array>(names.at(nb::cast<text>(name)).value).read_as =
          type_with(nb::cast<std::string_view>(dtype), &named_type::name);
    }
  }
};

/// A call's arguments, whose arrays `array_of` converts.
struct arguments {
  std::shared_ptr<const call> stated;
  formula::data names;
  std::vector<formula::array> guides;

  explicit arguments(const nb::tuple& fields) : stated(stated_in(fields)) {}
  template <class ArrayOf>
  arguments(const nb::tuple& fields, const nb::dict& data, const nb::list& arrays,
            const ArrayOf& array_of)
      : arguments(fields) {
    for (const auto [name, value] : data) {
      formula::datum& datum = names[nb::cast<text>(name)];
      if (nb::isinstance<nb::int_>(value)) {
        datum = nb::cast<index_t>(value);
      } else if (nb::isinstance<nb::float_>(value)) {
        datum = nb::cast<double>(value);
      } else {
        datum = array_of(value);
      }
    }
    for (const nb::handle value : arrays) guides.push_back(array_of(value));
  }
};

/// Where a call runs: on the CPU if it has no stream, and on the current GPU if it has no device.
struct place {
  std::optional<std::uintptr_t> stream;
  std::optional<int> device;
  bool waits;
};

/// If `to` has no arrays, `make(dtype, shape)` gives each, and has the GIL.
template <class Make>
text run_at(const place& where, const arguments& given, formula::output to, const Make& make,
            setting around, const std::optional<nb::handle>& transform) {
  const auto& [stream, device, waits] = where;
  const released_gil gil;
  engine::caller caller;
  caller.waits = waits;
  caller.watch = [&](double done) {
    gil.retake_for([&] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      if (around.watcher) around.watcher(done);
    });
  };
  caller.transform = [&](const formula::array& signal, const formula::array& spectrum) {
    gil.retake_for([&] { transform.value()(as_numpy(signal), as_numpy(spectrum)); });
  };
  if (to.arrays.empty()) {
    to.make = [&](formula::type dtype, const std::vector<index_t>& shape) {
      return gil.retake_for([&] { return make(dtype, shape); });
    };
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): frameworks give their streams as integers
  auto on = stream ? formula::executor(gpu{reinterpret_cast<CUstream_st*>(*stream)}) : cpu{};
  on.caller = &caller;
  on.memory = around.memory;
  on.split = std::move(around.split);
  if (around.ranks)
    on.ranks = std::make_shared<python_ranks>(around.ranks, gil, stream.has_value());
  std::optional<std::ostringstream> report;
  if (around.explains) on = formula::explain(on, report.emplace());
  const auto start = [&] { given.stated->run(on, given.names, given.guides, to); };
  device ? engine::with_gpu(*device, std::cref(start)) : start();
  return report ? report->str() : text();
}

text run(const nb::tuple& fields, const nb::dict& data, const nb::list& guides,
         const nb::list& outputs, std::optional<std::uintptr_t> stream, std::optional<int> device,
         bool waits, const nb::handle& allocate, const std::optional<nb::handle>& around,
         const nb::handle& transform) {
  borrowed_arrays held;
  arguments given(fields, data, guides, [&](nb::handle capsule) { return held.add(capsule); });
  formula::output to;
  for (const nb::handle capsule : outputs) to.arrays.push_back(held.add(capsule, true));
  const auto make = [&](formula::type dtype, const std::vector<index_t>& shape) {
    return held.add(allocate(shape, named(dtype).name), true);
  };
  return run_at({stream, device, waits}, given, std::move(to), make, {around, given.names},
                transform);
}

/// The commonest small call, with little Python: numbers, and plain tensors on one device. It gives
/// None for any other, and for any bad array, and leaves those to `_operands.py`.
nb::object run_on_tensors(const nb::tuple& fields, const nb::dict& data, const nb::capsule& table,
                          const nb::tuple& plain_types, const nb::handle& empty,
                          const nb::handle& require_gpu) {
  static const nb::handle requires_grad = PyUnicode_InternFromString("requires_grad");
  static const nb::handle is_neg = PyUnicode_InternFromString("is_neg");
  const auto& exchange = *static_cast<const tensor_exchange*>(table.data());
  if (exchange.major != 1) return nb::none();
  arguments given(fields);
  nb::list held;
  std::optional<int> device;
  for (const auto [key, value] : data) {
    text name;
    if (!nb::try_cast(key, name)) return nb::none();
    formula::datum& datum = given.names[std::move(name)];
    if (index_t whole = 0; PyLong_CheckExact(value.ptr()) && nb::try_cast(value, whole)) {
      datum = whole;
    } else if (PyFloat_CheckExact(value.ptr())) {
      datum = nb::cast<double>(value);
    } else {
      const auto is_own_type = [&](nb::handle type) { return type.is(value.type()); };
      if (std::none_of(plain_types.begin(), plain_types.end(), is_own_type) ||
          nb::cast<bool>(value.attr(requires_grad)) || nb::cast<bool>(value.attr(is_neg)()))
        return nb::none();
      auto seen = view_of(exchange, value);
      if (!seen || seen->items.data == nullptr || (!held.empty() && seen->gpu != device))
        return nb::none();
      device = seen->gpu;
      datum = std::move(seen->items);
      held.append(value);
    }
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
  const auto make = [&](formula::type dtype, const std::vector<index_t>& shape) {
    const nb::object result = empty(shape, named(dtype).name, held[0]);
    results.append(result);
    formula::array items = view_of(exchange, result).value().items;
    items.writable = true;
    return items;
  };
  run_at(where, given, {}, make, {}, {});
  return results;
}

nb::tuple outline(const nb::tuple& fields, const nb::dict& data, const nb::list& guides) {
  const arguments given(fields, data, guides, [](nb::handle described) {
    auto [dtype, shape] = nb::cast<std::pair<std::string_view, std::vector<index_t>>>(described);
    static constexpr double never_read = 0;
    formula::array items(&never_read, std::move(shape));
    items.dtype = type_with(dtype, &named_type::name);
    return items;
  });
  engine::outline found;
  engine::caller caller;
  caller.outlines = &found;
  formula::executor on = plan_only{cpu{}};
  on.caller = &caller;
  given.stated->run(on, given.names, given.guides, {});

  nb::list steps;
  nb::list outputs;
  for (const auto& [does, dtype, width, operands, detail, derivatives] : found.steps)
    steps.append(nb::make_tuple(does, named(dtype).name, width, operands, detail, derivatives));
  for (const auto& [dtype, shape] : found.outputs)
    outputs.append(nb::make_tuple(named(dtype).name, shape));
  return nb::make_tuple(steps, found.roots, found.extents, outputs);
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
  core.def("outline", outline);
  core.def("xla_handler", [](bool on_gpu) { return nb::capsule(xla_handler(on_gpu)); });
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
