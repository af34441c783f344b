// The parts from which a formula's jobs are made, for the library's own kernels.
//
// Each takes its types and functions from a `Code`, but holds the same bytes whatever that is. So
// the host runs the launch sequences on parts whose Code is a stand-in, and passes them unchanged
// to kernels whose Code is generated under the same name.
#pragma once

#include "tilefold/block/batches.hpp"
#include "tilefold/block/load.hpp"
#include "tilefold/core/scatter_job.hpp"

namespace tilefold::detail::engine {

union word {
  index_t integer;
  const void* pointer;
  float float32;
  double float64;
};

/// A call's pointers, strides and numbers. Where there are more, the last word points to the rest.
struct arguments {
  static constexpr int capacity = 32;
  word words[capacity];

  TILEFOLD_DEVICE TILEFOLD_INLINE const word& operator[](int k) const {
    constexpr int last = capacity - 1;
    return k < last ? words[k] : static_cast<const word*>(words[last].pointer)[k - last];
  }
};

/// In a part that holds the arguments as `given`: a function that passes them on to one of a Code.
#define TILEFOLD_FORWARD(from, name)                                  \
  template <class... T>                                               \
  TILEFOLD_DEVICE TILEFOLD_INLINE auto name(const T&... rest) const { \
    return from::name(given, rest...);                                \
  }

/// The step that puts some of the rest in device memory.
struct store_words {
  arguments from;
  word* to;
  TILEFOLD_DEVICE void operator()(index_t k) const { to[k] = from.words[k]; }
};

/// The `N` numbers from `first` on.
template <int N, class T>
TILEFOLD_DEVICE TILEFOLD_INLINE vec<T, N> vec_at(const T& first) {
  return load_one(view<const vec<T, N>>(reinterpret_cast<const vec<T, N>*>(&first), 1), 0);
}

struct opaque_items {
  arguments given;
  index_t count;

  TILEFOLD_HOST_DEVICE index_t size() const { return count; }
  template <class Visitor>
  TILEFOLD_HOST_DEVICE void visit(const Visitor&) const {}
};

/// The sequence of what is hoisted for each i.
template <class Code>
struct along_i : opaque_items {
  using value_type = typename Code::of_i;
  static constexpr int bytes = bytes_of<value_type>;
  static constexpr int pack = 1;

  TILEFOLD_DEVICE TILEFOLD_INLINE value_type operator[](index_t i) const {
    return Code::for_i(given, i);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE range partners(range rows, range columns) const
    requires(Code::order != 0)
  {
    if (Code::order > 0) return {greater(columns.begin, rows.begin), columns.end};
    return {columns.begin, lesser(columns.end, rows.end)};
  }
};

template <class Code>
struct along_j : opaque_items {
  using value_type = typename Code::of_j;
  static constexpr int bytes = bytes_of<value_type>;
  static constexpr int pack = 1;

  TILEFOLD_DEVICE TILEFOLD_INLINE value_type operator[](index_t j) const {
    return Code::for_j(given, j);
  }
};

/// The step that computes that sequence into scratch, for a kernel that reads it in every row.
template <class Code>
struct store_along_j {
  along_j<Code> from;
  typename Code::of_j* to;
  TILEFOLD_DEVICE void operator()(index_t j) const { to[j] = from[j]; }
};

/// The same sequence, made from views that a kernel can load 16 bytes at a time.
template <class Code>
struct streamed_along_j : opaque_items {
  using value_type = typename Code::of_j;
  static constexpr int bytes = greater(Code::row_type::bytes, bytes_of<value_type>);
  static constexpr int pack = Code::row_type::pack;

  template <class Elements>
  TILEFOLD_DEVICE TILEFOLD_INLINE value_type made_from(const Elements& elements) const {
    return detail::call<value_type, on_device>(
        [&](const auto&... each) { return Code::for_j(given, each...); }, elements);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE value_type operator[](index_t j) const {
    return made_from(Code::row(given, 0)[j]);
  }
};

template <class Code, class Batch>
TILEFOLD_DEVICE TILEFOLD_INLINE auto load(const streamed_along_j<Code>& items,
                                          const Batch& wanted) {
  return [&items, loaded = load(Code::row(items.given, 0), wanted)](int slot) {
    return items.made_from(loaded(slot));
  };
}

/// The first member of a row's zip: what is hoisted for its i, and each j.
template <class T>
struct row_start {
  using value_type = tuple<T, index_t>;
  static constexpr int bytes = 0;
  static constexpr int pack = 1;
  T of_i;

  TILEFOLD_DEVICE TILEFOLD_INLINE value_type operator[](index_t j) const { return {{of_i}, {j}}; }
};

template <class T, class Batch>
TILEFOLD_DEVICE TILEFOLD_INLINE auto load(const row_start<T>& start, const Batch& wanted) {
  return [start, wanted](int slot) { return start[wanted.index(slot)]; };
}

template <class Code>
struct dense_rows : opaque_items {
  using row_type = typename Code::row_type;
  index_t width;
  bool transposed, flat;

  TILEFOLD_HOST_DEVICE index_t rows() const { return count; }
  TILEFOLD_HOST_DEVICE index_t columns() const { return width; }
  TILEFOLD_DEVICE TILEFOLD_INLINE row_type row(index_t i) const { return Code::row(given, i); }
  TILEFOLD_HOST_DEVICE static constexpr bool reverses() { return Code::reverses; }
  TILEFOLD_HOST_DEVICE friend bool is_transposed(const dense_rows& table) {
    return table.transposed;
  }
  TILEFOLD_HOST_DEVICE friend bool is_flat(const dense_rows& table, index_t) { return table.flat; }
};

template <class Code>
struct offset_rows : dense_rows<Code> {
  view<const typename Code::given> offsets;

  TILEFOLD_HOST_DEVICE friend const auto& offsets_of(const offset_rows& table) {
    return table.offsets;
  }
};

template <class Code>
struct term_of {
  arguments given;
  template <class... T>
  TILEFOLD_DEVICE TILEFOLD_INLINE auto operator()(const T&... elements) const {
    return Code::term(given, elements...);
  }

  // A Code may have those of kernels/quick_terms.hpp.
  template <class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE bool is_ordinary(const T& element) const {
    return Code::is_ordinary(given, element);
  }
  template <class Target, class Source>
  TILEFOLD_DEVICE TILEFOLD_INLINE auto quick_term(const Target& target, const Source& source) const
    requires requires { Code::quick_term(given, target, source); }
  {
    return Code::quick_term(given, target, source);
  }
  template <class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE auto term_of_rank(T rank) const
    requires requires { Code::term_of_rank(given, rank); }
  {
    return Code::term_of_rank(given, rank);
  }
};

template <class Code>
struct key_of {
  arguments given;
  template <class... T>
  TILEFOLD_DEVICE TILEFOLD_INLINE auto operator()(const T&... elements) const {
    return Code::key(given, elements...);
  }
};

template <class Code>
struct box_of {
  arguments given;
  TILEFOLD_DEVICE TILEFOLD_INLINE friend auto height_of(const box_of& pulse) {
    return Code::term(pulse.given);
  }
};

template <class Code>
struct fold_from {
  using inner = typename Code::fold;
  using value_type = value_of<inner>;
  using state_type = state_of<inner>;
  static constexpr bool exact = exact_fold<inner>;
  static constexpr bool replayed = replayed_fold<inner>;
  index_t first_index = 0;  // of a piece

  template <componentwise_fold Inner = inner>
  static decltype(Inner::component_fold()) component_fold();
  template <picking_fold Inner = inner>
  static decltype(Inner::picking_order()) picking_order();
  template <keeping_fold Inner = inner>
  static decltype(Inner::keeping_order()) keeping_order();
  TILEFOLD_DEVICE TILEFOLD_INLINE index_t shifted(index_t index) const {
    return Code::shifts ? first_index + index : index;
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE value_type neutral() const
    requires replayed
  {
    return inner{}.neutral();
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE state_type identity() const { return inner{}.identity(); }
  TILEFOLD_DEVICE TILEFOLD_INLINE state_type add(const state_type& state, const value_type& value,
                                                 index_t index) const {
    return inner{}.add(state, value, shifted(index));
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE state_type merge(const state_type& left,
                                                   const state_type& right) const {
    return inner{}.merge(left, right);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE auto finish(const state_type& state) const {
    return inner{}.finish(state);
  }
  TILEFOLD_DEVICE TILEFOLD_INLINE bool ignores(const state_type& state,
                                               const value_type& value) const
    requires screening_fold<inner>
  {
    return inner{}.ignores(state, value);
  }
  template <class Term, int N>
  TILEFOLD_DEVICE TILEFOLD_INLINE state_type add_all(const state_type& state,
                                                     const Term (&terms)[N], index_t first) const
    requires requires { inner{}.add_all(state, terms, first); }
  {
    return inner{}.add_all(state, terms, shifted(first));
  }
};

/// `Width` components of a vector from `First` on, or for a width of 0 that one scalar.
template <int First, int Width, class T, int N>
TILEFOLD_DEVICE TILEFOLD_INLINE auto part_of(const vec<T, N>& all) {
  if constexpr (Width == 0) {
    return all[First];
  } else {
    vec<T, Width> own;
    repeat<Width>([&](int c) { own[c] = all[First + c]; });
    return own;
  }
}

/// A reduction's outputs, one for each fold of each formula.
template <class Code>
struct outputs {
  static constexpr int most = 16;
  void* data[most];
  index_t strides[most], batch_strides[most];

  template <class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE T* row(int k, index_t i, index_t batch) const {
    return static_cast<T*>(data[k]) + (batch * batch_strides[k] + i * strides[k]);
  }
  template <class T>
  TILEFOLD_DEVICE TILEFOLD_INLINE void put(int k, index_t i, const T& result,
                                           index_t batch = 0) const {
    detail::assign(*row<T>(k, i, batch), result);
  }
  template <class Results>
  TILEFOLD_DEVICE TILEFOLD_INLINE friend void store(const outputs& to, index_t i,
                                                    const Results& results) {
    Code::finish(to, i, results);
  }
};

}  // namespace tilefold::detail::engine

namespace tilefold::detail {

template <class Code>
inline constexpr bool is_ragged<engine::offset_rows<Code>> = true;
template <class Code>
inline constexpr bool is_box<engine::box_of<Code>> = true;

}  // namespace tilefold::detail
