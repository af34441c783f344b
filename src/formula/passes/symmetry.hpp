// What becomes of a lowered formula when i and j change places.
#pragma once

#include "../ir/graph.hpp"

namespace tilefold::detail::engine {

class mirror {
 public:
  explicit mirror(graph& nodes) : nodes_(nodes) {}

  /// The node with i and j swapped.
  id image_of(id n);
  /// Whether that has the same bits. It never has where an index is used as a number in the loop.
  bool is_symmetric(id n) { return parity_of(n) == 1; }

 private:
  /// 1 if the image equals the node, -1 if it is its negative, and 0 if neither is known.
  int parity_of(id n);
  int parity_from(const node& step);

  graph& nodes_;
  std::map<id, id> images_;
  std::map<id, int> parities_;
};

}  // namespace tilefold::detail::engine
