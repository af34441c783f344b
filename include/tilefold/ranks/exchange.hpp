// The two ways in which blocks of memory pass between ranks: round a ring, and merged in order.
#pragma once

#include <algorithm>

#include "../core/carry.hpp"
#include "communicator.hpp"
#include "memory.hpp"

namespace tilefold::detail {

/// A fixed sequence of messages. A rank that fails on the way still sends and receives them all,
/// and throws at the end.
class exchange {
 public:
  /// A rank that does not exist stands for no message.
  struct message {
    char* data;
    index_t bytes;
    int rank;
  };

  /// Make it last, as it checks that every rank has come this far.
  exchange(communicator& ranks, local_memory& memory, index_t most_bytes)
      : ranks_(ranks),
        memory_(memory),
        by_host_(memory.is_gpu() && !ranks.takes_gpu_memory),
        leaving_(local_memory().allocate(by_host_ ? most_bytes : 0)),
        arriving_(local_memory().allocate(by_host_ ? most_bytes : 0)) {
    ranks.gather(0);
  }

  template <class Work>
  void attempt(const Work& work) {
    try {
      if (!failure_) work();
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  /// Runs `meanwhile()` while the two are under way. It may read what is sent.
  template <class Work>
  void swap(const message& sent, const message& received, const Work& meanwhile) {
    const auto exists = [&](const message& one) { return one.rank >= 0 && one.rank < ranks_.size; };
    attempt([&] {
      by_host_&& exists(sent) ? memory_.copy(leaving_.get(), sent.data, sent.bytes)
                              : memory_.finish();
    });
    const auto post = [&](const message& whole, const buffer& on_host, auto start) {
      char* const data = by_host_ ? on_host.get() : whole.data;
      for (index_t done = 0; exists(whole) && done < whole.bytes; done += ranks_.most_bytes) {
        const auto bytes = static_cast<int>(lesser(whole.bytes - done, ranks_.most_bytes));
        (ranks_.*start)(data + done, bytes, whole.rank);
      }
    };
    post(received, arriving_, &communicator::receive);
    post(sent, leaving_, &communicator::send);
    attempt(meanwhile);
    ranks_.wait();
    if (by_host_ && exists(received))
      attempt([&] { memory_.copy(received.data, arriving_.get(), received.bytes); });
  }

  /// Throws on every rank, if one has failed. More messages may follow.
  void settle() {
    if (failure_) std::rethrow_exception(failure_);
    ranks_.gather(0);
  }

 private:
  communicator& ranks_;
  local_memory& memory_;
  bool by_host_;
  buffer leaving_, arriving_;
  std::exception_ptr failure_;
};

/// Each rank's block visits every rank, and is on its way to the next while `visit(block, owner)`
/// runs. `pack(block)` writes this rank's, and `bytes` has the size of each.
template <class Pack, class Visit>
void pass_round(communicator& ranks, local_memory& memory, const std::vector<index_t>& bytes,
                const Pack& pack, const Visit& visit) {
  const index_t most = *std::ranges::max_element(bytes);
  const int size = ranks.size;
  buffer here = memory.allocate(most);
  buffer next = memory.allocate(size > 1 ? most : 0);
  pack(here.get());
  exchange ring(ranks, memory, size > 1 ? most : 0);
  for (int step = 0; step < size; ++step) {
    const int owner = (ranks.rank + step) % size;
    const bool is_last = step == size - 1;
    ring.swap({here.get(), bytes[owner], is_last ? -1 : (ranks.rank + size - 1) % size},
              {next.get(), bytes[(owner + 1) % size], is_last ? -1 : (ranks.rank + 1) % size},
              [&] { visit(static_cast<const char*>(here.get()), owner); });
    std::swap(here, next);
    // A failure ends the ring soon, though the ranks seldom wait for one another.
    if (!is_last && (step & (step + 1)) == 0) ring.settle();
  }
  ring.settle();
}

/// The totals of some rows, and a state for each. `advance(carry)` runs a step on every row.
class row_totals {
 public:
  row_totals(local_memory& memory, index_t state_bytes, index_t total_bytes,
             std::function<void(const carry&)> advance)
      : memory_(memory),
        bytes_(state_bytes),
        totals_(memory.allocate(total_bytes)),
        states_(memory.allocate(state_bytes)),
        advance_(std::move(advance)) {
    clear();
  }

  char* states() const { return states_.get(); }
  void clear() { advance_({totals_.get(), true}); }
  /// The totals take in `others`, or `states()`.
  void add(const void* others) { advance_({totals_.get(), false, others}); }
  void add() { add(states()); }
  /// The totals' own states go to `to`, or to `states()`.
  void read(void* to) { advance_({totals_.get(), false, nullptr, to}); }
  void read() { read(states()); }
  void finish() { advance_({totals_.get(), false, nullptr, nullptr, true}); }

  /// The totals become those of all ranks, in their order.
  void merge_all(communicator& ranks) {
    merge_in_order(ranks, 1, [&](exchange& post, char*) {
      // The last rank has them, and each round doubles the ranks that do.
      const int behind = ranks.size - 1 - ranks.rank;
      for (int have = 1; have < ranks.size; have *= 2) {
        const bool gets = behind >= have && behind < 2 * have;
        post.swap({states(), bytes_, behind < have ? ranks.rank - have : -1},
                  {states(), bytes_, gets ? ranks.rank + have : -1}, [] {});
      }
    });
    advance_({totals_.get(), true, states()});
  }

  /// `states()` becomes that of the ranks before this one, or with `reverse` of those after it.
  void merge_earlier(communicator& ranks, bool reverse) {
    const int way = reverse ? -1 : 1;
    merge_in_order(ranks, way, [&](exchange& post, char* earlier) {
      post.swap({states(), bytes_, ranks.rank + way}, {earlier, bytes_, ranks.rank - way}, [] {});
      const bool is_first = ranks.rank == (reverse ? ranks.size - 1 : 0);
      post.attempt(
          [&] { advance_({totals_.get(), true, is_first ? nullptr : earlier, states()}); });
    });
  }

 private:
  /// Each round doubles the ranks whose states `states()` holds, up to and with this one's.
  template <class Then>
  void merge_in_order(communicator& ranks, int way, const Then& then) {
    read();
    const buffer earlier = memory_.allocate(bytes_);
    exchange post(ranks, memory_, bytes_);
    for (int held = 1; held < ranks.size; held *= 2) {
      const int from = ranks.rank - way * held;
      post.swap({states(), bytes_, ranks.rank + way * held}, {earlier.get(), bytes_, from}, [] {});
      if (from < 0 || from >= ranks.size) continue;
      post.attempt([&] {
        advance_({totals_.get(), true, earlier.get()});
        advance_({totals_.get(), false, states(), states()});
      });
    }
    then(post, earlier.get());
    post.settle();
  }

  local_memory& memory_;
  index_t bytes_;
  buffer totals_, states_;
  std::function<void(const carry&)> advance_;
};

}  // namespace tilefold::detail
