// From DLPack capsules to the engine's arrays, and from those to NumPy's.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>

#include "ir/types.hpp"

namespace tilefold::python {

namespace nb = nanobind;

inline nb::dlpack::dtype dlpack_dtype(const detail::engine::type_facts& facts) {
  return {facts.dlpack_code, static_cast<std::uint8_t>(8 * facts.bytes), 1};
}

inline std::optional<formula::type> type_of(nb::dlpack::dtype dtype) {
  using detail::engine::all_types;
  const auto* const found = std::ranges::find(all_types, dtype, dlpack_dtype);
  if (found == std::end(all_types)) return {};
  return static_cast<formula::type>(found - all_types);
}

/// Keeps the memory of a call's arrays alive.
class borrowed_arrays {
 public:
  formula::array add(nb::handle capsule, bool writable = false) {
    const auto& held = held_.emplace_back(nb::cast<nb::ndarray<nb::ro>>(capsule, false));
    formula::array items;
    items.data = held.data();
    items.dtype = type_of(held.dtype()).value();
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

/// A view of a dense array.
inline nb::object as_numpy(const formula::array& items) {
  const std::vector<std::size_t> shape(items.shape.begin(), items.shape.end());
  return nb::ndarray<nb::numpy>(const_cast<void*>(items.data), shape.size(), shape.data(), {},
                                nullptr, dlpack_dtype(detail::engine::facts_of(items.dtype)))
      .cast(nb::rv_policy::reference);
}

}  // namespace tilefold::python
