// A call as a region of batches, i and j, any smaller region of which can run by itself.
#pragma once

#include "execute.hpp"

namespace tilefold::detail::engine {

/// The dimensions are `index_i`, `index_j` and this.
inline constexpr int of_batches = 2, no_dimension = -1;
using region = std::array<range, 3>;

/// One way in which a call reads an array, or an output.
struct operand {
  /// Along an axis that `follows` an index, an item reads only the place `index + shift`. The
  /// elements at hand start at `origin`.
  struct axis {
    int follows = no_dimension;
    index_t shift = 0, origin = 0;
    bool operator==(const axis&) const = default;
  };
  named_array items;  // with its batches as its first axis
  std::vector<axis> axes;
  bool is_output = false;

  /// As much as these items use.
  operand window(const region& used) const;
  /// In scalars; none if no axis follows it.
  std::optional<index_t> stride_along(int dimension) const;
  /// The same elements, elsewhere and with other strides.
  void move_to(const void* first, std::vector<index_t> strides);
  /// As a typed_call holds it.
  named_array batched() const;
};

/// The axes of an element or a look-up, after that of its batches if it has any.
std::vector<operand::axis> axes_of(const graph& nodes, id read);
/// The dimension that each axis of a call's outputs follows.
std::vector<int> output_dimensions(const typed_call& job, const result& out, std::size_t axes);

struct piece {
  region extent;
  std::vector<operand> operands;
  /// None, the offsets of ragged rows, or those of the segments' i and j. They are in the memory of
  /// the backend, and count from the extent's start.
  std::vector<named_array> boundaries = {};
};

/// What the items of two pieces may both add to.
enum class shared_result : unsigned char { nothing, row, scanned_row, bins };

class splittable {
 public:
  piece whole;
  /// As the call gave them, for the items of `bounded`.
  std::vector<named_array> boundaries;
  region bounded{};
  shared_result shares = shared_result::nothing;
  index_t bins = 0;
  bool reverses = false, accumulates = false;
  /// See `typed_call::order`.
  int order = 0;
  /// If so, it can be cut only between batches.
  bool is_fft = false;

  splittable() = default;
  splittable(const splittable&) = delete;
  splittable& operator=(const splittable&) = delete;
  virtual ~splittable() = default;

  /// How many states a piece leaves.
  index_t states_of(const region& extent) const {
    return shares == shared_result::bins ? bins : extent[index_i].size();
  }
  virtual double share_of_piece(bool on_gpu) const = 0;
  /// For a piece, whatever the budget.
  virtual double most_items(bool /*on_gpu*/) const { return HUGE_VAL; }
  virtual state_sizes sizes(const backend& device) const = 0;
  /// Gives the piece's results, or does as `carried` says. Bins are their own states.
  virtual plan run(const piece& own, const std::optional<carried_states>& carried,
                   const backend& device, const backend::options& how) = 0;
  virtual void advance(const piece& own, const carry& step, const backend& device) = 0;
  /// Checks the boundaries and the edges, and gives the boundaries as numbers.
  virtual std::vector<std::vector<index_t>> checked_boundaries(const backend&) const { return {}; }
};

std::unique_ptr<splittable> splittable_of(const typed_call& job);
std::unique_ptr<splittable> splittable_of(const fourier_call& sum);

/// For a piece whose plan has `tables`.
plan run_through_tables(const typed_call& job, const product_tables& tables, const backend& device,
                        const backend::options& how);

/// The caller, for step `number` of `count` that a call takes.
inline caller for_step(const caller& from, index_t number, index_t count) {
  caller part = from;
  part.watch = [&from, number, count](double done) {
    from.watch((static_cast<double>(number) + done) / static_cast<double>(count));
  };
  return part;
}

/// `items`, or if they are in a GPU's memory, a copy that lies in `storage`.
named_array on_host(named_array items, const backend& device, buffer& storage);

}  // namespace tilefold::detail::engine
