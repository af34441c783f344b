// In a Fourier sum, i runs over the frequencies and j over the samples. Of a grid, each runs over
// the first axis alone.
#include "piece.hpp"

namespace tilefold::detail::engine {
namespace {

class splittable_fourier final : public splittable {
 public:
  explicit splittable_fourier(const fourier_call& sum) : sum_(sum) {
    whole.extent = {{{0, sum.frequencies.rows()}, {0, sum.times.rows()}, {0, sum.batches()}}};
    shares = shared_result::row;
    add(sum.output, index_i, true);
    add(sum.values, index_j);
    if (sum.times.given) add(*sum.times.given, index_j);
    if (sum.frequencies.given) add(*sum.frequencies.given, index_i);

    // Pieces of a DFT's bins take no FFT of their own, but have exactly those frequencies.
    is_fft = sum_.may_be_dft = sum.is_fft();
    if (!is_fft && sum.times.even.size() == 1 && sum.frequencies.even.size() == 1)
      snap_to_dft(sum.times.even[0], sum_.frequencies.even[0]);
  }

  double share_of_piece(bool on_gpu) const override { return engine::share_of_piece(sum_, on_gpu); }
  state_sizes sizes(const backend&) const override {
    std::vector<index_t> shape = sum_.frequencies.shape();
    shape[0] = 1;
    return as_rows({"", imagined(sum_.output.dtype, shape)}).sizes();
  }

  plan run(const piece& own, const std::optional<carried_states>& carried, const backend& device,
           const backend::options& how) override {
    auto next = own.operands.begin();
    fourier_call part = sum_;
    // The sums of pieces may cancel, which a piece cannot see.
    if (carried) part.options.tol = 0;
    operand output = *next++;
    if (carried) output.move_to(carried->states, {});
    part.output = output.batched();
    part.values = next++->batched();
    for (const auto& [side, dimension] :
         {std::pair(&part.times, index_j), {&part.frequencies, index_i}}) {
      if (side->given) {
        side->given = next++->batched();
      } else {
        even_axis& first = side->even[0];
        first = {first[own.extent[dimension].begin], first.step, own.extent[dimension].size()};
      }
    }
    return device.run(part, how);
  }

  void advance(const piece& own, const carry& step, const backend& device) override {
    device.advance(as_rows(own.operands[0].batched()), step);
  }

 private:
  void add(const named_array& items, int dimension, bool is_output = false) {
    std::vector<operand::axis> axes(items.shape.size());
    axes[0] = {dimension};
    if (items.batch) axes.insert(axes.begin(), {of_batches});
    whole.operands.push_back({items.whole(), std::move(axes), is_output});
  }

  /// One batch's results, with those along a grid's later axes as the components of a row.
  static summed_output as_rows(named_array results) {
    results.batch.reset();
    if (results.shape.size() == 1) return {results, false};
    return {results.as_reals().reshaped({results.shape[0], 2 * results.shape[1]}), false};
  }

  fourier_call sum_;
};

}  // namespace

std::unique_ptr<splittable> splittable_of(const fourier_call& sum) {
  return std::make_unique<splittable_fourier>(sum);
}

}  // namespace tilefold::detail::engine
