// From DLPack capsules to the engine's arrays, and from those to NumPy's.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <tilefold/formula.hpp>

namespace tilefold::python {

namespace nb = nanobind;

struct named_type {
  const char* name;  // NumPy's
  nb::dlpack::dtype dtype;
};
/// In the order of `formula::type`.
inline constexpr named_type types[] = {{"bool", nb::dtype<bool>()},
                                       {"int8", nb::dtype<std::int8_t>()},
                                       {"int16", nb::dtype<std::int16_t>()},
                                       {"int32", nb::dtype<std::int32_t>()},
                                       {"int64", nb::dtype<std::int64_t>()},
                                       {"uint8", nb::dtype<std::uint8_t>()},
                                       {"uint16", nb::dtype<std::uint16_t>()},
                                       {"uint32", nb::dtype<std::uint32_t>()},
                                       {"uint64", nb::dtype<std::uint64_t>()},
                                       {"float32", nb::dtype<float>()},
                                       {"float64", nb::dtype<double>()},
                                       {"complex64", nb::dtype<std::complex<float>>()},
                                       {"complex128", nb::dtype<std::complex<double>>()}};

inline const named_type& named(formula::type dtype) { return types[static_cast<int>(dtype)]; }

template <class Key>
formula::type type_with(const Key& key, auto member) {
  const auto* const found = std::ranges::find(types, key, member);
  if (found == std::end(types)) throw nb::type_error("formulas have no such dtype");
  return static_cast<formula::type>(found - std::begin(types));
}

/// Keeps the memory of a call's arrays alive.
class borrowed_arrays {
 public:
  formula::array add(nb::handle capsule, bool writable = false) {
    const auto& held = held_.emplace_back(nb::cast<nb::ndarray<nb::ro>>(capsule, false));
    formula::array items;
    items.data = held.data();
    items.dtype = type_with(held.dtype(), &named_type::dtype);
    items.shape.assign(held.shape_ptr(), held.shape_ptr() + held.ndim());
    items.strides.assign(held.stride_ptr(), held.stride_ptr() + held.ndim());
    // CuPy 14 divides a negative stride's bytes as unsigned, which this undoes.
    const auto bytes = static_cast<index_t>(held.itemsize());
    for (index_t& stride : items.strides)
      stride = static_cast<index_t>(static_cast<std::uint64_t>(stride) * bytes) / bytes;
    items.writable = writable;
    return items;
  }

 private:
  std::vector<nb::ndarray<nb::ro>> held_;
};

/// A view of a dense array of one axis.
inline nb::object as_numpy(const formula::array& items) {
  return nb::ndarray<nb::numpy>(const_cast<void*>(items.data),
                                {static_cast<std::size_t>(items.shape[0])}, {}, {},
                                named(items.dtype).dtype)
      .cast(nb::rv_policy::reference);
}

}  // namespace tilefold::python
