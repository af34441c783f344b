// Keeps the FFT plans that were used last.
#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace tilefold::detail {

/// The `Plan` that is made from `key`. It lives as long as a caller holds it.
template <class Plan, class Key>
std::shared_ptr<Plan> cached_plan(const Key& key) {
  constexpr std::size_t most = 32;
  using entry = std::pair<Key, std::shared_ptr<Plan>>;
  static std::mutex mutex;
  static auto& newest_last = *new std::vector<entry>;  // at exit, its library may be gone
  const std::scoped_lock lock(mutex);
  const auto found = std::ranges::find(newest_last, key, &entry::first);
  if (found != newest_last.end()) {
    std::rotate(found, found + 1, newest_last.end());
  } else {
    newest_last.emplace_back(key, std::make_shared<Plan>(key));
    if (newest_last.size() > most) newest_last.erase(newest_last.begin());
  }
  return newest_last.back().second;
}

}  // namespace tilefold::detail
