// Views: memory that someone else owns, as a pointer, extents and strides counted in elements.
#pragma once

#include "traits.hpp"

namespace tilefold {
namespace detail {

/// The first element of an array, a container, a Thrust vector or an mdspan.
TILEFOLD_EITHER_SIDE
template <class Items>
TILEFOLD_HOST_DEVICE auto address_of(Items& items) {
  if constexpr (requires { items.data_handle(); }) {
    return items.data_handle();
  } else if constexpr (requires { items.data().get(); }) {
    return items.data().get();
  } else if constexpr (requires { items.data(); }) {
    return items.data();
  } else {
    return &items[0];
  }
}

template <class Pointer>
struct pointee;
template <class T>
struct pointee<T*> {
  using type = T;
};

template <class Items>
concept dense_items =
    requires(Items& items) { items.data() + items.size(); } && !requires { Items::pack; };
template <class Items>
concept strided_items =
    requires(Items& items) { items.data_handle() + items.stride(0); } && Items::rank() == 1;

/// Whether a load or store of 16 bytes can start there.
template <class T>
TILEFOLD_HOST_DEVICE TILEFOLD_INLINE bool starts_pack(const T* place) {
  return detail::bit_cast<index_t>(place) % 16 == 0;
}

/// The fewest elements that fill whole 16-byte loads, where those are few.
TILEFOLD_HOST_DEVICE constexpr int pack_for(int bytes) {
  return bytes % 16 == 0 || bytes > 32 ? 1 : bytes % 8 == 0 ? 2 : bytes <= 16 ? 4 : 1;
}

}  // namespace detail

/// `size` elements, `stride` apart. A negative stride walks backwards from `data`.
template <class T>
class view {
 public:
  using value_type = detail::plain<T>;
  static constexpr int bytes = detail::bytes_of<T>;
  static constexpr int pack = detail::pack_for(bytes);

  view() = default;
  TILEFOLD_HOST_DEVICE view(T* data, index_t size, index_t stride = 1)
      : data_(data), size_(size), stride_(stride) {}
  template <class Mutable>
    requires detail::same<const Mutable, T>
  TILEFOLD_HOST_DEVICE view(const view<Mutable>& other)
      : view(other.data(), other.size(), other.stride()) {}
  TILEFOLD_EITHER_SIDE
  template <detail::dense_items Items>
  TILEFOLD_HOST_DEVICE view(Items& items)
      : view(detail::address_of(items), static_cast<index_t>(items.size())) {}
  TILEFOLD_EITHER_SIDE
  template <detail::dense_items Span>
    requires requires { Span::extent; }  // a span owns nothing, so it may be a temporary
  TILEFOLD_HOST_DEVICE view(const Span& items)
      : view(items.data(), static_cast<index_t>(items.size())) {}
  TILEFOLD_EITHER_SIDE
  template <detail::strided_items Items>
  TILEFOLD_HOST_DEVICE view(const Items& items)
      : view(items.data_handle(), items.extent(0), items.stride(0)) {}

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

template <class Items>
  requires detail::dense_items<Items> || detail::strided_items<Items>
view(Items& items) -> view<typename detail::pointee<decltype(detail::address_of(items))>::type>;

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
