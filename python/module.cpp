// tilefold._core: the formula engine, for arguments that the package has checked. Arrays come as
// DLPack capsules. _core.pyi describes it.
#include <nanobind/stl/array.h>
#include <nanobind/stl/complex.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <climits>
#include <sstream>

#include "arrays.hpp"
#include "caller.hpp"
#include "gil.hpp"

namespace tilefold::python {
namespace {

namespace engine = detail::engine;
using text = std::string;
using object_if = std::optional<nb::object>;
using type_name = std::optional<std::string_view>;

std::optional<formula::type> type_of(const type_name& name) {
  return name ? std::optional(type_with(*name, &named_type::name)) : std::nullopt;
}

/// One call: where it runs, and where its results go.
class call {
 public:
  call(std::optional<std::uintptr_t> stream, std::optional<int> device, bool waits, bool explains,
       const nb::list& outputs, nb::object allocate, object_if watch)
      : stream_(stream),
        device_(device),
        explains_(explains),
        allocate_(std::move(allocate)),
        watch_(std::move(watch)) {
    for (const nb::handle capsule : outputs) output_.arrays.push_back(held_.add(capsule, true));
    caller_.waits = waits;
  }

  text reduce(const text& formula, const nb::dict& data, std::vector<text> fold, text where,
              std::optional<index_t> keep, const object_if& offsets, const type_name& dtype,
              const formula::extents& shape) {
    if (keep) keep = std::clamp<index_t>(*keep, INT_MIN, INT_MAX);
    return run(formula::reduce, formula, data,
               {std::move(fold), std::move(where), keep, array_if(offsets), type_of(dtype), shape});
  }
  text scan(const text& formula, const nb::dict& data, text fold, text decay, bool reverse,
            bool exclusive, const object_if& offsets, const type_name& dtype,
            const formula::extents& shape) {
    return run(formula::scan, formula, data,
               {std::move(fold), std::move(decay), reverse, exclusive, array_if(offsets),
                type_of(dtype), shape});
  }
  text tabulate(const text& formula, const nb::dict& data, const type_name& dtype,
                const formula::extents& shape) {
    return run(formula::tabulate, formula, data, {type_of(dtype), shape});
  }
  text scatter(const text& formula, const nb::dict& data, text start, index_t width, index_t bins,
               text where, bool accumulate, const type_name& dtype, const formula::extents& shape) {
    return run(
        formula::scatter, formula, data,
        {std::move(start), width, bins, std::move(where), accumulate, type_of(dtype), shape});
  }
  text histogram(const text& formula, const nb::dict& data, std::optional<index_t> bins,
                 std::vector<double> range, const object_if& edges, text weight, text where,
                 bool accumulate, const type_name& dtype, const formula::extents& shape) {
    return run(formula::histogram, formula, data,
               {bins, std::move(range), array_if(edges), std::move(weight), std::move(where),
                accumulate, type_of(dtype), shape});
  }
  text fourier(nb::handle values, const object_if& times, const object_if& frequencies,
               nb::handle transform) {
    const formula::array samples = held_.add(values);
    const formula::fourier_options options{axis_if(times), axis_if(frequencies)};
    caller_.transform = [this, transform](const formula::array& signal,
                                          const formula::array& spectrum) {
      gil_->retake_for([&] { transform(as_numpy(signal), as_numpy(spectrum)); });
    };
    return run([&](const auto& on) { formula::fourier(on, samples, output_, options); });
  }

 private:
  std::optional<formula::array> array_if(const object_if& capsule) {
    return capsule ? std::optional(held_.add(*capsule)) : std::nullopt;
  }
  formula::fourier_options::axis axis_if(const object_if& given) {
    if (!given || !nb::isinstance<nb::tuple>(*given)) return array_if(given);
    return std::apply(even, nb::cast<std::tuple<double, double, index_t>>(*given));
  }

  template <class Options>
  text run(plan (*function)(const formula::executor&, std::string_view, const formula::data&,
                            const formula::output&, const Options&),
           const text& formula, const nb::dict& data, const Options& options) {
    formula::data names;
    for (const auto [name, value] : data) {
      formula::datum& datum = names[nb::cast<text>(name)];
      if (nb::isinstance<nb::int_>(value)) {
        datum = nb::cast<index_t>(value);
      } else if (nb::isinstance<nb::float_>(value)) {
        datum = nb::cast<double>(value);
      } else {
        datum = held_.add(value);
      }
    }
    return run([&](const auto& on) { function(on, formula, names, output_, options); });
  }

  /// Gives the explanation, if the call only explains.
  template <class Start>
  text run(const Start& start) {
    caller_.watch = [this](double done) {
      gil_->retake_for([&] {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        if (watch_) (*watch_)(done);
      });
    };
    if (output_.arrays.empty()) {
      output_.make = [this](formula::type dtype, const std::vector<index_t>& shape) {
        return gil_->retake_for(
            [&] { return held_.add(allocate_(shape, named(dtype).name), true); });
      };
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): frameworks give their streams as integers
    auto on = stream_ ? formula::executor(gpu{reinterpret_cast<CUstream_st*>(*stream_)}) : cpu{};
    on.caller = &caller_;

    const released_gil gil;
    gil_ = &gil;
    std::optional<std::ostringstream> report;
    if (explains_) on = formula::explain(on, report.emplace());
    device_ ? engine::with_gpu(*device_, [&] { start(on); }) : start(on);
    return report ? report->str() : text();
  }

  std::optional<std::uintptr_t> stream_;
  std::optional<int> device_;
  bool explains_;
  nb::object allocate_;
  object_if watch_;
  borrowed_arrays held_;
  formula::output output_;
  engine::caller caller_;
  const released_gil* gil_ = nullptr;  // while the engine runs
};

/// Python's users know the output as `out`, and need not be told whose error it is.
void raise(PyObject* kind, const std::exception& error) {
  text message = error.what();
  if (constexpr std::string_view own = "tilefold: "; message.starts_with(own))
    message.erase(0, own.size());
  if (message.starts_with("output")) {
    for (std::size_t at = 0; at != text::npos; at = message.find("output ", at))
      message.erase(at + 3, 3);
  }
  PyErr_Format(kind, "%s", message.c_str());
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

  nb::class_<call>(core, "Call")
      .def(nb::init<std::optional<std::uintptr_t>, std::optional<int>, bool, bool, const nb::list&,
                    nb::object, object_if>())
      .def("reduce", &call::reduce)
      .def("scan", &call::scan)
      .def("tabulate", &call::tabulate)
      .def("scatter", &call::scatter)
      .def("histogram", &call::histogram)
      .def("fourier", &call::fourier);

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
