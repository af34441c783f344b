// Facts about the arrays that a call is given, and their checks.
#pragma once

#include <optional>
#include <string>
#include <tilefold/checks.hpp>

#include "types.hpp"

namespace tilefold::detail::engine {

/// Calls `f(first)` with a typed pointer to an array that is not complex. A boolean is read as its
/// byte.
template <class F>
decltype(auto) with_pointer(const array& items, const F& f) {
  switch (items.dtype) {
    case type::int8:
      return f(static_cast<const signed char*>(items.data));
    case type::int16:
      return f(static_cast<const short*>(items.data));
    case type::int32:
      return f(static_cast<const int*>(items.data));
    case type::uint16:
      return f(static_cast<const unsigned short*>(items.data));
    case type::uint32:
      return f(static_cast<const unsigned*>(items.data));
    case type::int64:
    case type::uint64:
      return f(static_cast<const index_t*>(items.data));
    case type::float16:
      return f(static_cast<const float16*>(items.data));
    case type::bfloat16:
      return f(static_cast<const bfloat16*>(items.data));
    case type::float32:
      return f(static_cast<const float*>(items.data));
    case type::float64:
      return f(static_cast<const double*>(items.data));
    default:
      return f(static_cast<const unsigned char*>(items.data));
  }
}

/// A copy of an array of one axis. A uint64 that `T` cannot hold is an error.
template <class T>
std::vector<T> copy_as(const array& items) {
  std::vector<T> copy(items.shape[0]);
  with_pointer(items, [&](const auto* first) {
    for (index_t k = 0; k < items.shape[0]; ++k) {
      const auto own = first[k * items.strides[0]];
      copy[k] = static_cast<T>(own);  // NOLINT(bugprone-signed-char-misuse): int8 is a number
      if (items.dtype != type::uint64 || static_cast<index_t>(own) >= 0) continue;
      const auto whole = static_cast<unsigned long>(own);  // NOLINT(bugprone-signed-char-misuse)
      if (!real<T>) refuse("the uint64 ", whole, " does not fit int64");
      copy[k] = static_cast<T>(whole);
    }
  });
  return copy;
}

/// Throws where that overflows.
index_t size_of_shape(const std::vector<index_t>& shape);

/// An array that has been checked and has its strides, with the name that errors give it.
struct named_array : array {
  std::string name;
  /// An axis that comes before those of `shape`.
  struct axis {
    index_t extent, stride;
  };
  std::optional<axis> batch;
  /// Its place among a program's arrays, from which it takes its address at each call.
  int slot = -1;

  named_array(std::string given_name, const array& given, int given_slot = -1);
  void point_to(const void* first);
  /// Moves the first axis to `batch`.
  void take_batch();
  /// With `batch` as its first axis again.
  named_array whole() const;
  /// The same elements in another shape, if strides can say that. It has no `batch`.
  std::optional<named_array> viewed(std::vector<index_t> other) const;
  /// The same, where they must.
  named_array reshaped(const std::vector<index_t>& other) const;
  /// A complex array as reals, whose last axis has the two parts. Any other stays as it is.
  named_array as_reals() const;
  index_t batch_stride() const { return batch ? batch->stride : 0; }
  index_t bytes() const { return facts_of(dtype).bytes; }
  index_t size() const { return size_of_shape(shape) * (batch ? batch->extent : 1); }
  /// Whether the last axis runs fastest, with no gaps.
  bool is_dense() const;
  /// Of an array that is not empty.
  footprint touched() const;
  /// The bytes that it spans before its first element, and in all.
  std::pair<index_t, index_t> span() const {
    const footprint all = touched();
    return {bit_cast<index_t>(data) - all.lowest, all.end() - all.lowest};
  }
  template <class T>
  T* first() const {
    return static_cast<T*>(const_cast<void*>(data));
  }
};

/// Where an array lies that is planned for, but does not exist yet. It is never read.
inline constexpr index_t imagined_address = 256;
/// Such an array, with no gaps.
array imagined(type dtype, std::vector<index_t> shape);

/// As NumPy prints it.
std::string shape_text(const std::vector<index_t>& shape);
std::vector<index_t> dense_strides(const std::vector<index_t>& shape);

/// Throws unless the two lie apart.
void check_apart(const named_array& output, const named_array& other);

}  // namespace tilefold::detail::engine
