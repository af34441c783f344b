// A call as a region of batches, i and j, any smaller region of which can run by itself.
#pragma once

#include "workplace.hpp"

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
  /// As a request holds it.
  named_array batched() const;
};

/// The axes of an element or a look-up, after that of its batches if it has any.
std::vector<operand::axis> axes_of(const graph& nodes, id read);
/// The dimension that each axis of a call's outputs follows.
std::vector<int> output_dimensions(const request& job, bool has_batch, std::size_t axes);

struct piece {
  region extent;
  std::vector<operand> operands;
  /// None, the offsets of ragged rows, or those of the segments' i and j. They are in the memory of
  /// the workplace, and count from the extent's start.
  std::vector<named_array> guides = {};
};

/// What the items of two pieces may both add to.
enum class shared_result : unsigned char { nothing, row, scanned_row, bins };

class divisible {
 public:
  piece whole;
  /// As the call gave them, for the items of `guided`.
  std::vector<named_array> guides;
  region guided{};
  shared_result shares = shared_result::nothing;
  index_t bins = 0;
  bool reverses = false, accumulates = false;
  /// See `request::order`.
  int order = 0;
  /// The share of a GPU slice's budget that one item takes.
  double item_budgets = 0;
  /// If so, it cannot be cut.
  bool is_fft = false;

  divisible() = default;
  divisible(const divisible&) = delete;
  divisible& operator=(const divisible&) = delete;
  virtual ~divisible() = default;

  /// How many states a piece leaves.
  index_t states_of(const region& extent) const {
    return shares == shared_result::bins ? bins : extent[index_i].size();
  }
  virtual state_sizes sizes(const workplace& site) const = 0;
  /// Gives the piece's results, or does as `carried` says. Bins are their own states.
  virtual plan run(const piece& own, const std::optional<carried_states>& carried,
                   const workplace& site, const workplace::options& how) = 0;
  virtual void advance(const piece& own, const carry& step, const workplace& site) = 0;
  /// Checks the guides and the edges, and gives the guides as numbers.
  virtual std::vector<std::vector<index_t>> checked_guides(const workplace&) const { return {}; }
};

std::unique_ptr<divisible> divided(const request& job);
std::unique_ptr<divisible> divided(const fourier_request& sum);

/// `items`, or if they are in a GPU's memory, a copy that lies in `storage`.
named_array on_host(named_array items, const workplace& site, buffer& storage);

}  // namespace tilefold::detail::engine
