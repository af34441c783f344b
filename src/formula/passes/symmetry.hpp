// What becomes of a lowered formula when i and j change places.
#pragma once

#include "../ir/graph.hpp"

namespace tilefold::detail::engine {

class mirror {
 public:
  explicit mirror(graph& nodes) : nodes_(nodes) {}

  /// The node with i and j swapped.
  id image_of(id n);
  /// Whether that has the same value. It never has where an index is used as a number in the loop.
  bool is_symmetric(id n) { return parity_of(n) >= parity::even; }

 private:
  /// The image of an `odd` node is its negative and that of an `even` one equals it, but a zero may
  /// have either sign, which `1 / x` would show. An `identical` one has the same bits.
  enum class parity : unsigned char { unknown, odd, even, identical };
  parity parity_of(id n);
  parity parity_from(const node& step);

  graph& nodes_;
  std::map<id, id> images_;
  std::map<id, parity> parities_;
};

}  // namespace tilefold::detail::engine
