// Reads a PyTorch tensor by DLPack's table of C functions, which is quicker than a capsule.
#pragma once

#include "arrays.hpp"

namespace tilefold::python {

/// The layout of DLPack 1's `DLPackExchangeAPI`. Its functions return 0, or set Python's error.
struct tensor_exchange {
  std::uint32_t major, minor;
  const void* others[4];
  int (*view)(PyObject* tensor, nb::dlpack::dltensor* to);
  int (*current_stream)(int device_type, int device, void** to);
};

struct viewed_tensor {
  formula::array items;
  std::optional<int> gpu;
};

/// Nothing for a tensor that has no memory, or an unusual device or dtype.
inline std::optional<viewed_tensor> view_of(const tensor_exchange& exchange, nb::handle tensor) {
  nb::dlpack::dltensor seen;
  if (exchange.view(tensor.ptr(), &seen) != 0) {
    PyErr_Clear();
    return {};
  }
  const auto* const dtype = std::ranges::find(types, seen.dtype, &named_type::dtype);
  const bool on_gpu = seen.device.device_type == nb::device::cuda::value;
  if (dtype == std::end(types) || (!on_gpu && seen.device.device_type != nb::device::cpu::value))
    return {};
  viewed_tensor own{{}, on_gpu ? std::optional(seen.device.device_id) : std::nullopt};
  own.items.data = static_cast<char*>(seen.data) + seen.byte_offset;
  own.items.dtype = static_cast<formula::type>(dtype - std::begin(types));
  own.items.shape.assign(seen.shape, seen.shape + seen.ndim);
  own.items.strides.assign(seen.strides, seen.strides + seen.ndim);
  return own;
}

}  // namespace tilefold::python
