#include "stage.hpp"

#include "../ir/arithmetic.hpp"
#include "prefetcher.hpp"
#include "steps.hpp"
#include "wide.hpp"

namespace tilefold::detail::engine {
namespace {

/// An index as a real is counted out directly: AVX2 cannot convert 64-bit integers.
bool is_count(const graph& nodes, id n) {
  return n <= index_k || (facts_of(nodes[n].code).arguments == takes::any &&
                          is_real(nodes[n].type) && nodes[n].operands[0] <= index_k);
}

/// A literal component is read where it lies in its vector's tile.
bool is_plane(const graph& nodes, id n) {
  const std::vector<id>& on = nodes[n].operands;
  return nodes[n].is(op::component) && nodes[on[1]].is(op::constant) &&
         is_inside(nodes[on[1]].bits, nodes[on[0]].width);
}

/// Where lane k is.
index_t place_of(const lanes& value, int k) {
  return index_t{k / simd_step} * value.block_step + k % simd_step;
}

/// Repeats the last of `count` lanes to the end of its block, so that no lane holds a slow value.
template <class T>
void pad_lanes(T* to, int count) {
  std::fill(to + count, to + round_up(count, simd_step), to[count - 1]);
}

/// Writes whole blocks, so up to a block's worth past `count`.
template <class T, class F>
void write_lanes(T* to, int count, const F& value) {
  for (int first = 0; first < count; first += simd_step) {
    simd_for(simd_step, [&, block = to + first](int k) { block[k] = value(first + k); });
  }
}

template <class T>
void copy_lanes(const lanes& from, T* to, int count) {
  widely_vectorised([=, source = from.of<T>(), step = from.block_step] {
    for (index_t block = 0; block * simd_step < count; ++block)
      simd_for(simd_step, [&](int k) { to[block * simd_step + k] = source[block * step + k]; });
  });
}

template <class T>
void count_out(T* to, strips layout) {
  widely_vectorised([&] {
    for (const strip& run : layout) {
      if (run.first + run.count < highest<int>() - simd_step) {
        write_lanes(to, run.count, [first = static_cast<int>(run.first)](int k) {
          return static_cast<T>(first + k);  // NOLINT(bugprone-misplaced-widening-cast)
        });
      } else {
        for (int k = 0; k < run.count; ++k) to[k] = static_cast<T>(run.first + k);
      }
      to += run.count;
    }
  });
}

template <class T, class Stored>
T as_lane(Stored value) {
  return same<T, flag> ? T(value != 0) : static_cast<T>(value);
}

/// The first axis runs along the lanes.
template <class Stored, class T>
void convert_block(const Stored* from, T* to, const copied_axes& axes) {
  vectorised([=] {
    const auto [own, outer, component] = axes;
    for (index_t c = 0; c < component.count; ++c) {
      for (index_t s = 0; s < outer.count; ++s) {
        const Stored* const source = from + (c * component.from + s * outer.from);
        T* const target = to + (c * component.to + s * outer.to);
        index_t k = 0;
        for (; half_float<Stored> && own.from == 1 && k + simd_step <= own.count; k += simd_step)
          simd_each<simd_step>([&](int lane) { target[k + lane] = as_lane<T>(source[k + lane]); });
        for (; k < own.count; ++k) target[k] = as_lane<T>(source[k * own.from]);
      }
    }
  });
}

/// Calls `f(first)` for the types that arrays which are computed in `T` can have.
template <class T, class F>
void with_source(const array& items, const F& f) {
  if constexpr (same<T, index_t>) {
    with_pointer(items, [&]<class Stored>(const Stored* first) {
      if constexpr (integer<Stored>) f(first);
    });
  } else if constexpr (same<T, float>) {
    with_pointer(items, [&]<class Stored>(const Stored* first) {
      if constexpr (same<Stored, float> || half_float<Stored>) f(first);
    });
  } else {
    f(static_cast<const choose<same<T, flag>, unsigned char, T>*>(items.data));
  }
}

/// Whether a tile of `count` lanes can be read where it lies, from `offset` on. Readers go up to a
/// SIMD step past its end, so the array must have no gaps.
bool can_be_lanes(const copied_axes& axes, int count, const named_array& items, index_t offset) {
  const auto [own, outer, component] = axes;
  if (own.count * outer.count != count || own.from != 1 ||
      (outer.count > 1 && outer.from != own.count))
    return false;
  index_t last = 0;
  for (std::size_t axis = 0; axis < items.shape.size(); ++axis)
    last += greater<index_t>((items.shape[axis] - 1) * items.strides[axis], 0);
  return last + 1 == items.size() && offset + round_up(count, simd_step) + simd_step <= last;
}

}  // namespace

stage::stage(const graph& nodes, std::vector<id> roots, id index, int indices)
    : stage(nodes, std::move(roots), index,
            [&](id n) { return (nodes[n].depends & indices) != indices; }) {}

stage::stage(const graph& nodes, std::vector<id> roots, id index,
             const std::function<bool(id)>& is_given)
    : nodes_(nodes), index_(index), places_(nodes.size()), slots_(nodes.size()) {
  std::erase(roots, no_node);
  const auto is_whole = [&](id n) { return nodes[n].code == op::element || is_count(nodes, n); };
  part_ = nodes.split(roots, is_given, is_whole);

  // A node's tile serves another once nothing more reads it, which keeps the tiles in the cache.
  std::vector<id> last_use(nodes.size());
  for (const id n : part_.computed) {
    for (const id operand : nodes[n].operands)
      last_use[operand] = is_whole(n) ? last_use[operand] : n;
  }
  for (const id n : roots) last_use[n] = no_node;
  for (const id n : part_.computed) {
    if (is_plane(nodes, n)) last_use[nodes[n].operands[0]] = last_use[n] = no_node;
  }
  const auto size = [&](id n) {
    return index_t{lane_bytes(nodes[n].type)} * nodes[n].components();
  };
  for (const id n : part_.given) {
    places_[n] = std::exchange(bytes_, bytes_ + size(n));
    last_use[n] = no_node;
  }
  std::vector<id> free;  // the nodes that last had those tiles
  free.reserve(part_.computed.size());
  program_.reserve(part_.computed.size());
  for (const id n : part_.computed) {
    program_.push_back(instruction_for(n));
    if (is_plane(nodes, n)) continue;
    const auto fitting = std::ranges::find(free.rbegin(), free.rend(), size(n), size);
    places_[n] =
        fitting != free.rend() ? places_[*fitting] : std::exchange(bytes_, bytes_ + size(n));
    if (fitting != free.rend()) free.erase(fitting.base() - 1);
    for (const id operand : nodes[n].operands) {
      if (last_use[operand] != n) continue;
      last_use[operand] = no_node;
      free.push_back(operand);
    }
  }
}

stage::instruction stage::instruction_for(id n) const {
  const node& value = nodes_[n];
  if (!value.is_function() || is_count(nodes_, n)) return {nullptr, n, n, n, n, 0};
  const id x = value.operands.front();
  const id z = value.operands.back();
  const id y = value.operands[value.operands.size() / 2];
  return {step_for(value.code, nodes_[z].type),
          n,
          x,
          y,
          z,
          std::max({value.components(), nodes_[x].width, nodes_[y].width, nodes_[z].width})};
}

void stage::allocate(int length) {
  length_ = length + simd_step;  // for what `write_lanes` writes past the end
  memory_ = std::make_unique<line[]>(bytes_ * length_ / sizeof(line));
  for (const id n : part_.computed) slots_[n] = own_lanes(n);
}

lanes stage::own_lanes(id n) const {
  return {reinterpret_cast<std::byte*>(memory_.get()) + places_[n] * length_, simd_step,
          nodes_[n].width > 0 ? length_ : 0};
}

const lanes& stage::lanes_to_fill(id n, bool is_one_block) {
  const lanes own = own_lanes(n);
  return slots_[n] = is_one_block ? lanes{own.data, 0, lesser(own.plane, int{simd_step})} : own;
}

void stage::spread(id n, const lanes& from, strips layout) {
  const lanes& to = lanes_to_fill(n, layout.size() == 1);
  with_kind(nodes_[n].type, [&]<class T>(T) {
    widely_vectorised([&, components = nodes_[n].components()] {
      const lanes source = from;
      const lanes target = to;
      const auto fill = [&](int c, T* lane, int count, int outer_lane) {
        const T value = source.of<T>(c)[source.block_step == 0 ? 0 : outer_lane];
        write_lanes(lane, count, [value](int) { return value; });
      };
      if (target.block_step == 0) {
        const int outer_lane = layout[0].outer_lane;
        for (int c = 0; c < components; ++c) fill(c, target.of<T>(c), simd_step, outer_lane);
        return;
      }
      for (int c = 0; c < components; ++c) {
        T* next = target.of<T>(c);
        for (const strip run : layout) {
          fill(c, next, run.count, run.outer_lane);
          next += run.count;
        }
      }
    });
  });
}

void stage::repeat(id n, const lanes& from, int count, int times) {
  if (times == 1) return share(n, from);
  const lanes& to = slots_[n] = own_lanes(n);
  with_kind(nodes_[n].type, [&]<class T>(T) {
    for (int c = 0; c < nodes_[n].components(); ++c) {
      for (int k = 0; k < times; ++k)
        std::copy_n(from.of<T>(c), count, to.of<T>(c) + index_t{k} * count);
      pad_lanes(to.of<T>(c), count * times);
    }
  });
}

void stage::run(strips layout, prefetcher* ahead) {
  int count = 0;
  for (const strip& run : layout) count += run.count;
  const auto blocks = static_cast<int>(ceil_div(count, simd_step));
  for (const auto& [step, n, x, y, z, components] : program_) {
    if (ahead != nullptr && step != nullptr) ahead->keep_up(index_t{count} * components);
    step == nullptr ? compute(n, layout, count, ahead)
                    : step({slots_[n], slots_[x], slots_[y], slots_[z], components, blocks});
  }
}

bool stage::only_counts() const {
  return std::ranges::none_of(part_.computed, [&](id n) { return nodes_[n].code == op::element; });
}

void stage::run_at(const int* indices, int shift, int count) {
  const auto blocks = static_cast<int>(ceil_div(count, simd_step));
  for (const auto& [step, n, x, y, z, components] : program_) {
    if (step != nullptr) {
      step({slots_[n], slots_[x], slots_[y], slots_[z], components, blocks});
    } else if (is_count(nodes_, n)) {
      with_number(nodes_[n].type, [&]<class T>(T) {
        widely_vectorised([=, to = slots_[n].of<T>()] {
          simd_for(count, [&](int k) {
            const int index = indices[k] + shift;
            to[k] = static_cast<T>(index);
          });
        });
      });
    } else if (nodes_[n].is(op::element)) {
      with_kind(nodes_[n].type,
                [&, own = n]<class T>(T) { gather<T>(own, indices, shift, count); });
    } else {
      compute(n, {}, count, nullptr);
    }
  }
}

lanes stage::whole(id n) {
  const lanes from = slots_[n];
  if (from.block_step != 0) return from;
  const lanes& to = slots_[n] = own_lanes(n);
  with_kind(nodes_[n].type, [&]<class T>(T) {
    for (int c = nodes_[n].components(); c-- > 0;)
      std::fill_n(to.of<T>(c), length_, T{*from.of<T>(c)});
  });
  return to;
}

void stage::compute(id n, strips layout, int count, prefetcher* ahead) {
  const node& step = nodes_[n];
  const lanes& to = slots_[n];
  if (step.is_read() && bit_cast<index_t>(nodes_.arrays[step.source].data) == imagined_address)
    return;  // the call is only being planned
  with_kind(step.type, [&]<class T>(T) {
    switch (step.code) {
      case op::constant:
      case op::number:
        std::fill_n(
            to.of<T>(), simd_step,
            from_bits<T>(step.code == op::number ? nodes_.numbers[step.source].bits : step.bits));
        return;
      case op::index:
        if (n <= index_k) return count_out(to.of<T>(), layout);
        std::fill_n(to.of<T>(), simd_step, static_cast<T>(nodes_.first_batch));
        return;
      case op::element:
        return load<T>(n, layout, count, ahead);
      case op::look_up:
        return look_up<T>(n, count);
      case op::pack:
        for (int c = 0; c < step.width; ++c)
          copy_lanes(slots_[step.operands[c]], to.of<T>(c), count);
        return;
      case op::reduced_cell: {
        const lanes& from = slots_[step.operands[0]];
        const int scalars = nodes_[step.operands[0]].width;
        for (int k = 0; k < count; ++k) {
          index_t cell[9];
          for (int c = 0; c < scalars; ++c) cell[c] = bits_of(from.of<T>(c)[place_of(from, k)]);
          const std::vector<index_t> own = reduced_cell(step.type, std::span(cell, scalars));
          for (int c = 0; c < step.width; ++c) to.of<T>(c)[k] = from_bits<T>(own[c]);
        }
        for (int c = 0; c < step.width; ++c) pad_lanes(to.of<T>(c), count);
        return;
      }
      case op::component: {
        const lanes& from = slots_[step.operands[0]];
        const lanes& at = slots_[step.operands[1]];
        const int width = nodes_[step.operands[0]].width;
        if (is_plane(nodes_, n)) {
          slots_[n] = {from.from<T>(static_cast<int>(nodes_[step.operands[1]].bits)).data,
                       from.block_step};
          return;
        }
        for (int k = 0; k < count; ++k) {
          const index_t c = at.of<index_t>()[place_of(at, k)];
          to.of<T>()[k] =
              is_inside(c, width) ? from.of<T>(static_cast<int>(c))[place_of(from, k)] : 0;
        }
        return pad_lanes(to.of<T>(), count);
      }
      default:
        return count_out(to.of<T>(), layout);
    }
  });
}

template <class T>
void stage::load(id n, strips layout, int count, prefetcher* ahead) {
  const tile_strides strides{nodes_.stride_of(n, index_ == index_i ? index_j : index_i),
                             nodes_.stride_of(n, index_), nodes_.component_stride_of(n)};
  lanes& to = slots_[n] = own_lanes(n);
  const int components = nodes_[n].components();
  const named_array& items = nodes_.arrays[nodes_[n].source];
  with_source<T>(items, [&]<class Stored>(const Stored* first) {
    for_each_block(layout, to, components, strides,
                   [&](index_t offset, int lane, const copied_axes& axes) {
                     if constexpr (same<Stored, T>) {
                       if (components == 1 && can_be_lanes(axes, count, items, offset)) {
                         to.data = bit_cast<std::byte*>(first + offset);
                         return;
                       }
                       copy_block(first + offset, to.of<T>() + lane, axes, ahead);
                     } else {
                       if (ahead != nullptr) ahead->keep_up(index_t{count} * components);
                       convert_block(first + offset, to.of<T>() + lane, axes);
                     }
                   });
  });
  const bool is_in_place = to.data != own_lanes(n).data;  // and so padded with its neighbours
  if (is_in_place || count % simd_step == 0) return;
  for (int c = 0; c < components; ++c) pad_lanes(to.of<T>(c), count);
}

template <class T>
void stage::gather(id n, const int* indices, int shift, int count) {
  const lanes to = slots_[n] = own_lanes(n);
  const index_t along = nodes_.stride_of(n, index_);
  const index_t across = nodes_.component_stride_of(n);
  with_source<T>(nodes_.arrays[nodes_[n].source], [&](const auto* first) {
    for (int k = 0; k < count; ++k)
      __builtin_prefetch(first + (indices[k] + index_t{shift}) * along);
    for (int c = 0; c < nodes_[n].components(); ++c) {
      for (int k = 0; k < round_up(count, simd_step); ++k)
        to.of<T>(c)[k] = as_lane<T>(first[(indices[k] + index_t{shift}) * along + c * across]);
    }
  });
}

template <class T>
void stage::look_up(id n, int count) {
  const node& read = nodes_[n];
  const array& items = nodes_.arrays[read.source];
  const index_t across = nodes_.component_stride_of(n);
  const lanes to = slots_[n];
  if (size_of_shape(items.shape) == 0) {
    for (int c = 0; c < read.components(); ++c)
      std::fill_n(to.of<T>(c), round_up(count, simd_step), T{});
    return;
  }
  // A lane that misses reads the first element, and drops it.
  alignas(64) index_t offsets[most_lanes];
  alignas(64) flag inside[most_lanes];
  widely_vectorised([&] {
    simd_for(count, [&](int k) { offsets[k] = 0, inside[k] = 1; });
    for (std::size_t axis = 0; axis < read.operands.size(); ++axis) {
      const lanes at = slots_[read.operands[axis]];
      for (int first = 0; first < count; first += simd_step) {
        simd_for(simd_step, [&, own = at.of<index_t>() + place_of(at, first),
                             extent = items.shape[axis], stride = items.strides[axis]](int k) {
          const bool hits = is_inside(own[k], extent);
          inside[first + k] &= flag{hits};
          offsets[first + k] += (hits ? own[k] : 0) * stride;
        });
      }
    }
  });
  with_source<T>(items, [&](const auto* first) {
    for (int c = 0; c < read.components(); ++c, first += across) {
      T* const own = to.of<T>(c);
      for (int k = 0; k < round_up(count, simd_step); ++k) own[k] = as_lane<T>(first[offsets[k]]);
      widely_vectorised(
          [&] { simd_for(count, [&](int k) { own[k] = inside[k] != 0 ? T{own[k]} : 0; }); });
    }
  });
}

stage computed_once(const graph& nodes, std::vector<id> roots) {
  stage once(nodes, std::move(roots), index_j, 0);
  check_tile_bytes(once.bytes());
  once.allocate(simd_step);
  const strip lane{0, 0, 1, 0};
  once.run({&lane, 1});
  return once;
}

void check_tile_bytes(index_t bytes) {
  constexpr index_t most = 1 << 21;
  if (bytes > most)
    refuse("the formula holds ", bytes, " bytes of values at once, but the limit is ", most);
}

}  // namespace tilefold::detail::engine
