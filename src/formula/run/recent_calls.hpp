// What a thread keeps of its last calls, so that one which differs only in its addresses and
// numbers is not prepared again.
#pragma once

#include <unordered_map>

#include "../call/signature.hpp"

namespace tilefold::detail::engine {

/// Returns `use(kept)`. If the thread has no `Kept` for the call, it makes one from `arguments`.
template <class Kept, class Use, class... Arguments>
plan with_kept(const formula::executor& on, const call& given, const formula::output& to,
               const Use& use, const Arguments&... arguments) {
  constexpr std::size_t most_calls = 64;
  using calls = std::unordered_map<std::string, Kept>;
  // Static objects end after a thread's own, and may still make calls.
  thread_local bool thread_has_ended = false;
  struct lasting_calls : calls {
    ~lasting_calls() { thread_has_ended = true; }
  };
  thread_local lasting_calls of_thread;
  calls of_call;
  calls& recent = thread_has_ended ? of_call : of_thread;
  signature key(given.options, given.arrays, given.data_count, given.numbers, given.ignored,
                to.arrays, on.memory.has_value());
  // It is out of the map while it runs, since the maker of its output may make calls too.
  auto own = recent.extract(key.bytes);
  if (own.empty())
    own = recent.extract(recent.try_emplace(std::move(key.bytes), arguments...).first);
  const plan chosen = use(own.mapped());
  if (recent.size() >= most_calls) recent.clear();
  recent.insert(std::move(own));
  return chosen;
}

}  // namespace tilefold::detail::engine
