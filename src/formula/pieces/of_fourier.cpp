// In a Fourier sum, i runs over the frequencies and j over the samples.
#include "piece.hpp"

namespace tilefold::detail::engine {
namespace {

class divided_fourier final : public divisible {
 public:
  explicit divided_fourier(const fourier_request& sum) : sum_(sum) {
    whole.extent = {{{0, length_of(sum.frequencies)}, {0, length_of(sum.times)}, {0, 1}}};
    shares = shared_result::row;
    item_budgets = sum.budgets_of_term();
    whole.operands = {{sum.output, {{index_i}}, true}, {sum.values, {{index_j}}}};
    if (const auto* const given = std::get_if<named_array>(&sum.times))
      whole.operands.push_back({*given, {{index_j}}});
    if (const auto* const given = std::get_if<named_array>(&sum.frequencies))
      whole.operands.push_back({*given, {{index_i}}});

    const auto* const times = std::get_if<even_axis>(&sum.times);
    auto* const frequencies = std::get_if<even_axis>(&sum_.frequencies);
    if (times != nullptr && frequencies != nullptr)
      is_fft = snap_to_dft(*times, *frequencies).suits_fft(frequencies->count);
    if (is_fft) sum_ = sum;
    sum_.is_piece = !is_fft;
  }

  state_sizes sizes(const workplace&) const override {
    array one = sum_.output;
    one.shape = {1};
    one.data = this;  // a rank's own share may be empty, and so have no address
    return summed_output{{"", one}, false}.sizes();
  }

  plan run(const piece& own, const std::optional<carried_states>& carried, const workplace& site,
           const workplace::options& how) override {
    auto next = own.operands.begin();
    fourier_request part = sum_;
    operand output = *next++;
    if (carried) output.move_to(carried->states, {1});
    part.output = output.items;
    part.values = next++->items;
    for (const auto& [axis, dimension] :
         {std::pair(&part.times, index_j), {&part.frequencies, index_i}}) {
      if (auto* const even = std::get_if<even_axis>(axis)) {
        *even = slice_of(*even, own.extent[dimension]);
      } else {
        *axis = next++->items;
      }
    }
    return site.run(part, how);
  }

  void advance(const piece& own, const carry& step, const workplace& site) override {
    site.advance(summed_output{own.operands[0].items, false}, step);
  }

 private:
  fourier_request sum_;
};

}  // namespace

std::unique_ptr<divisible> divided(const fourier_request& sum) {
  return std::make_unique<divided_fourier>(sum);
}

}  // namespace tilefold::detail::engine
