// The launcher of formulas, which runs a launch sequence for all batches at once.
#pragma once

#include <future>
#include <tilefold/gpu/cub.hpp>

#include "../device/batches.hpp"
#include "kernels.hpp"

namespace tilefold::detail::engine {

/// Its scratch has a slab for each batch, and then what they share.
class formula_launcher : public basic_launcher<formula_kernels> {
 public:
  formula_launcher(cudaStream_t stream, view<char> lent, bool dry, formula_kernels kernels,
                   index_t batches = 1, index_t output_bytes = 0)
      : basic_launcher(stream, lent, dry, kernels, batches), mover_{batches, 0, 0, output_bytes} {}

  /// For all the batches.
  index_t scratch_for(index_t bytes_each) const {
    return mover_.count == 1
               ? bytes_each
               : round_up(bytes_each, scratch_alignment) * mover_.count + shared_bytes_;
  }
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  char* scratch(index_t bytes) {
    char* const first = basic_launcher::scratch(scratch_for(bytes));
    mover_.scratch = bit_cast<index_t>(first);
    mover_.scratch_bytes = round_up(bytes, scratch_alignment);
    if (first != nullptr && shared_bytes_ > 0)
      shared_ = first + mover_.scratch_bytes * mover_.count;
    return first;
  }

  template <class Kernel, class Job>
  void describe(plan& chosen, const Kernel& kernel, const Job& job) const {
    if (mover_.count == 1) return basic_launcher::describe(chosen, kernel, job);
    chosen.kernel = Kernel::name;
    describe_kernel(chosen, entry<batched<Kernel>, Job>(), device());
  }
  template <class Kernel, class Job>
  void run(const Kernel& kernel, const Job& job, index_t grid, int threads,
           int shared_bytes = 0) const {
    if (mover_.count == 1) return basic_launcher::run(kernel, job, grid, threads, shared_bytes);
    basic_launcher::run(batched<Kernel>{kernel, mover_}, job, grid, threads, shared_bytes);
  }

  /// Compiles a later kernel of the sequence on another thread, for as long as the result lives.
  template <class Kernel, class Job>
  std::future<void> compile_ahead() const {
    return std::async(std::launch::async, [this, device = current_device()] {
      cudaSetDevice(device);
      mover_.count == 1 ? void(entry<Kernel, Job>()) : void(entry<batched<Kernel>, Job>());
    });
  }

  // The two steps of cub.hpp.
  friend index_t sort_keys(formula_launcher& launcher, view<char> work, piece_key*& keys,
                           piece_key*& spare, index_t count, range bits) {
    const stream_launcher& plain = launcher;
    const index_t batches = launcher.mover_.count;
    if (batches == 1) return detail::sort_keys(plain, work, keys, spare, count, bits);
    if (count * batches > highest<int>())
      refuse("batch: ", batches, " batches of ", count, " windows are too many to sort at once");
    const range marked{
        bits.begin,
        bits.end + static_cast<int>(std::bit_width(static_cast<piece_key>(batches - 1)))};
    return launcher.joined({keys, nullptr, count, static_cast<int>(bits.end)}, 2,
                           [&](view<char> room, piece_key*& all) {
                             piece_key* other = all == nullptr ? all : all + count * batches;
                             return detail::sort_keys(plain, room, all, other, count * batches,
                                                      marked);
                           });
  }
  friend index_t make_running_sums(formula_launcher& launcher, view<char> work, index_t* counts,
                                   index_t size) {
    const stream_launcher& plain = launcher;
    const index_t batches = launcher.mover_.count;
    if (batches == 1) return detail::make_running_sums(plain, work, counts, size);
    return launcher.joined({reinterpret_cast<piece_key*>(counts), nullptr, size, 0}, 1,
                           [&](view<char> room, piece_key*& all) {
                             return detail::make_running_sums(
                                 plain, room, reinterpret_cast<index_t*>(all), size * batches);
                           });
  }

 private:
  /// Runs `step(work, all)` on the words of all batches, with room for `copies` of them. Before
  /// there is scratch, it only notes how much that takes. No slab needs any for it.
  template <class Step>
  index_t joined(joined_words words, int copies, const Step& step) {
    const index_t bytes =
        round_up(copies * words.count * mover_.count * bytes_of<piece_key>, scratch_alignment);
    if (shared_ == nullptr) {
      shared_bytes_ = bytes + step({}, words.all);
      return 0;
    }
    words.all = reinterpret_cast<piece_key*>(shared_);
    run_each(*this, join_words{words}, words.count);
    step({shared_ + bytes, shared_bytes_ - bytes}, words.all);
    run_each(*this, part_words{words}, words.count);
    return 0;
  }

  batch_mover mover_;
  char* shared_ = nullptr;
  index_t shared_bytes_ = 0;
};

}  // namespace tilefold::detail::engine
