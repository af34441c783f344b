#include "budget.hpp"

#include <set>

namespace tilefold::detail::engine {
namespace {

/// A larger piece gains nothing, and takes longer to arrive before any kernel can start.
constexpr index_t ample_bytes = 64 << 20;
/// A budget is refused if it needs more pieces than this, with fewer items each than that.
constexpr double most_small_pieces = 1 << 20, small_items = 1 << 16;
constexpr index_t slot_alignment = 256;

class fitter {
 public:
  fitter(const splittable& call, const piece& whole, const region_cutter& cutter,
         const std::vector<bool>& travels, const backend& device, const stream_options& options)
      : call_(call),
        whole_(whole),
        cutter_(cutter),
        travels_(travels),
        options_(options),
        on_gpu_(device.is_gpu()),
        item_share_(
            options.from == nullptr ? 0 : call.share_of_piece(on_gpu_) / options.from->patience),
        most_items_(call.most_items(on_gpu_)),
        row_sizes_(call.shares == shared_result::nothing ? state_sizes{} : call.sizes(device)),
        room_(options.budget.value_or(highest<index_t>()) - options.taken) {
    for (int dimension = 0; dimension < 3; ++dimension)
      all_[dimension] = whole.extent[dimension].size();
  }

  stream_layout fit(const std::function<plan(const cut&)>& plan_of) const {
    for (piece_sizes sizes = all_;;) {
      const std::optional<piece_sizes> smaller = halved(sizes);
      stream_layout layout = arranged(sizes, 0);
      if (layout.bytes <= room_ && (!smaller || !is_needlessly_large(sizes))) {
        layout = surveyed(sizes, room_ - layout.bytes, plan_of);
        if (layout.bytes <= room_) return layout;
      }
      if (!smaller) refuse_budget(sizes, layout.bytes + options_.taken);
      sizes = *smaller;
    }
  }

 private:
  index_t bytes_of_operand(std::size_t k, const piece_sizes& sizes) const {
    const operand& one = whole_.operands[k];
    index_t bytes = one.items.size() == 0 ? 0 : one.items.bytes();
    for (std::size_t axis = 0; axis < one.axes.size(); ++axis) {
      const int follows = one.axes[axis].follows;
      if (one.items.strides[axis] == 0) continue;
      bytes *= follows == no_dimension ? one.items.shape[axis]
                                       : lesser(one.items.shape[axis], sizes[follows]);
    }
    return bytes;
  }
  /// Of the operands that travel.
  index_t bytes_of_piece(const piece_sizes& sizes) const {
    index_t bytes = 0;
    for (std::size_t k = 0; k < travels_.size(); ++k)
      bytes += travels_[k] ? bytes_of_operand(k, sizes) : 0;
    return bytes;
  }
  double items_in(const piece_sizes& sizes) const {
    const index_t rows = cutter_.boundary_arrays() == 1 ? 1 : sizes[index_i];
    return static_cast<double>(sizes[of_batches]) * static_cast<double>(rows) *
           static_cast<double>(sizes[index_j]);
  }

  /// A caller that waits can end the call only between pieces.
  bool is_needlessly_large(const piece_sizes& sizes) const {
    const index_t fixed = bytes_of_piece({1, 1, 1});
    const bool is_long = items_in(sizes) * item_share_ > 1 || items_in(sizes) > most_items_;
    return is_long || bytes_of_piece(sizes) - fixed > greater(ample_bytes, fixed);
  }

  /// A matrix is cut across its lines in memory. Otherwise the cut goes where it saves most.
  int best_to_cut(const piece_sizes& sizes) const {
    if (sizes[of_batches] > 1) return of_batches;
    const int longer = sizes[index_j] > sizes[index_i] ? index_j : index_i;
    if (lesser(sizes[index_i], sizes[index_j]) <= 1) return longer;
    for (const operand& one : whole_.operands) {
      const index_t down = one.stride_along(index_i).value_or(0);
      const index_t along = one.stride_along(index_j).value_or(0);
      if (down == 0 || along == 0) continue;
      constexpr index_t few_lines = 16;
      const int outer = down >= along ? index_i : index_j;
      return sizes[outer] > few_lines ? outer : longer;
    }
    const auto saving = [&](int dimension) {
      piece_sizes fewer = sizes;
      fewer[dimension] = ceil_div(sizes[dimension], 2);
      return bytes_of_piece(sizes) - bytes_of_piece(fewer);
    };
    return saving(1 - longer) > saving(longer) ? 1 - longer : longer;
  }

  std::optional<piece_sizes> halved(piece_sizes sizes) const {
    const int dimension = best_to_cut(sizes);
    if ((call_.is_fft && dimension != of_batches) || sizes[dimension] <= 1) return {};
    sizes[dimension] = ceil_div(sizes[dimension], 2);
    const double items = items_in(sizes);
    if (items < small_items && items_in(all_) > items * most_small_pieces) return {};
    return sizes;
  }

  stream_layout arranged(const piece_sizes& sizes, index_t scratch_bytes) const {
    stream_layout layout{.sizes = sizes, .scratch_bytes = scratch_bytes};
    const auto take = [&](index_t bytes) {
      return std::exchange(layout.bytes, layout.bytes + round_up(bytes, slot_alignment));
    };
    const auto take_slots = [&](index_t bytes, bool changes) {
      const index_t first = take(bytes);
      return stream_layout::slots{first, changes ? take(bytes) : first};
    };
    // Guides and `order` move the windows of an index that is not cut.
    const bool moves = cutter_.boundary_arrays() > 0 || (call_.order != 0 && sizes != all_);
    for (std::size_t k = 0; k < travels_.size(); ++k) {
      const bool changes = std::ranges::any_of(whole_.operands[k].axes, [&](operand::axis axis) {
        return axis.follows != no_dimension && (moves || sizes[axis.follows] < all_[axis.follows]);
      });
      auto& own = layout.of_operands.emplace_back();
      if (travels_[k]) own = take_slots(bytes_of_operand(k, sizes), changes);
    }
    if (on_gpu_) {
      layout.of_boundaries =
          take_slots(cutter_.boundary_arrays() * (sizes[index_i] + 1) * bytes_of<index_t>, true);
    }
    const bool has_bins = call_.shares == shared_result::bins;
    const bool is_cut =
        sizes[index_j] < all_[index_j] || (has_bins && sizes[index_i] < all_[index_i]);
    if (is_carried({.extent = {}, .ends = !is_cut}, options_)) {
      const index_t rows = has_bins                         ? call_.bins
                           : cutter_.boundary_arrays() == 1 ? 1
                                                            : sizes[index_i];
      layout.totals = take(rows * row_sizes_.total);
      layout.states = take(rows * row_sizes_.state);
      layout.earlier =
          take(call_.shares == shared_result::scanned_row ? rows * row_sizes_.state : 0);
    }
    layout.scratch = take(scratch_bytes);
    return layout;
  }

  /// Plans each shape of part, until one needs more scratch than there is room for.
  stream_layout surveyed(const piece_sizes& sizes, index_t room,
                         const std::function<plan(const cut&)>& plan_of) const {
    std::set<std::array<index_t, 7>> known;
    index_t pieces = 0;
    index_t scratch = 0;
    plan first;
    cutter_.for_each(sizes, [&](const cut& part) {
      const auto& [rows, columns, batches] = part.extent;
      ++pieces;
      if (scratch > room ||
          !known
               .insert({rows.size(), columns.size(), batches.size(), part.bounded.size(),
                        part.starts, part.ends, rows.begin == columns.begin})
               .second)
        return;
      const plan own = plan_of(part);
      if (first.grid == 0) first = own;
      scratch = greater(scratch, own.scratch_bytes);
    });
    stream_layout layout = arranged(sizes, scratch);
    layout.pieces = pieces;
    layout.first = first;
    return layout;
  }

  [[noreturn]] void refuse_budget(const piece_sizes& sizes, index_t needed) const {
    std::string cause;
    for (std::size_t k = 0; k < travels_.size(); ++k) {
      if (!travels_[k] || 4 * bytes_of_operand(k, sizes) < needed / 2 || !cause.empty()) continue;
      const operand& one = whole_.operands[k];
      if (std::ranges::all_of(one.axes,
                              [](operand::axis axis) { return axis.follows == no_dimension; }) &&
          !one.is_output)
        cause = ", since it may read any element of " + one.items.name;
    }
    if (cause.empty() && call_.shares == shared_result::bins) cause = ", with all its bins at once";
    if (cause.empty()) cause = ", even in its smallest pieces";
    if (call_.is_fft) cause = ", since an FFT cannot run in pieces";
    refuse("memory= is ", options_.budget.value(), " bytes, but this call needs at least ", needed,
           cause);
  }

  const splittable& call_;
  const piece& whole_;
  const region_cutter& cutter_;
  const std::vector<bool>& travels_;
  const stream_options& options_;
  bool on_gpu_;
  double item_share_;  // of the time that a piece may take
  double most_items_;
  state_sizes row_sizes_;
  index_t room_;
  piece_sizes all_{};
};

}  // namespace

stream_layout lay_out(const splittable& call, const piece& whole, const region_cutter& cutter,
                      const std::vector<bool>& travels, const backend& device,
                      const stream_options& options,
                      const std::function<plan(const cut&)>& plan_of) {
  return fitter(call, whole, cutter, travels, device, options).fit(plan_of);
}

}  // namespace tilefold::detail::engine
