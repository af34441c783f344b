// Views: memory that someone else owns, as a pointer, extents and strides counted in elements.
#pragma once

#include "traits.hpp"

namespace tilefold {

/// `size` elements, `stride` apart. A negative stride walks backwards from `data`.
template <class T>
class view {
 public:
  using value_type = detail::plain<T>;
  static constexpr int bytes = detail::bytes_of<T>;
  /// The fewest elements that fill whole 16-byte loads, where those are few.
  static constexpr int pack = bytes % 16 == 0 || bytes > 32 ? 1
                              : bytes % 8 == 0              ? 2
                              : bytes <= 16                 ? 4
                                                            : 1;

  view() = default;
  TILEFOLD_HOST_DEVICE view(T* data, index_t size, index_t stride = 1)
      : data_(data), size_(size), stride_(stride) {}
  template <class Mutable>
    requires detail::same<const Mutable, T>
  TILEFOLD_HOST_DEVICE view(const view<Mutable>& other)
      : view(other.data(), other.size(), other.stride()) {}

  TILEFOLD_HOST_DEVICE T* data() const { return data_; }
  TILEFOLD_HOST_DEVICE index_t size() const { return size_; }
  TILEFOLD_HOST_DEVICE index_t stride() const { return stride_; }
  TILEFOLD_HOST_DEVICE T& operator[](index_t i) const { return data_[i * stride_]; }

  TILEFOLD_EITHER_SIDE
  template <class Visitor>
  TILEFOLD_HOST_DEVICE void visit(const Visitor& visitor) const {
    visitor.memory(*this);
  }

 private:
  T* data_ = nullptr;
  index_t size_ = 0;
  index_t stride_ = 1;
};

/// Element (i, j) is `data[i * row_stride + j * column_stride]`.
template <class T>
class matrix_view {
 public:
  using row_type = view<T>;

  matrix_view() = default;
  TILEFOLD_HOST_DEVICE matrix_view(T* data, index_t rows, index_t columns, index_t row_stride,
                                   index_t column_stride)
      : first_row_(data, columns, column_stride), rows_(rows), row_stride_(row_stride) {}

  TILEFOLD_HOST_DEVICE T* data() const { return first_row_.data(); }
  TILEFOLD_HOST_DEVICE index_t rows() const { return rows_; }
  TILEFOLD_HOST_DEVICE index_t columns() const { return first_row_.size(); }
  TILEFOLD_HOST_DEVICE index_t row_stride() const { return row_stride_; }
  TILEFOLD_HOST_DEVICE index_t column_stride() const { return first_row_.stride(); }
  TILEFOLD_HOST_DEVICE view<T> row(index_t i) const {
    return {data() + i * row_stride_, columns(), column_stride()};
  }
  TILEFOLD_HOST_DEVICE T& operator()(index_t i, index_t j) const { return row(i)[j]; }

  TILEFOLD_EITHER_SIDE
  template <class Visitor>
  TILEFOLD_HOST_DEVICE void visit(const Visitor& visitor) const {
    visitor.memory(*this);
  }

 private:
  view<T> first_row_;
  index_t rows_ = 0;
  index_t row_stride_ = 0;
};

}  // namespace tilefold
