// Each thread remembers its last calls, so that a repeated one reads no text. Only the addresses of
// arrays and the values of numbers may differ.
#pragma once

#include <functional>
#include <ranges>

#include "caller.hpp"
#include "outputs.hpp"
#include "syntax.hpp"

namespace tilefold::detail::engine {

/// All that a call's formulas, options and shapes settle.
struct prepared {
  request job;  // but for its results
  std::vector<wanted_output> outputs;
  std::vector<fold_kind> folds;
  /// For each name of the data, its place among the graph's arrays or numbers; -1 if it has none.
  std::vector<int> sources;
  bool has_j;
  /// Whether the job's j is the call's i.
  bool only_i = false;
};

/// Of a call that has not been rewritten.
outline outline_of(const prepared& call);

/// The bytes that two calls share if they are prepared alike.
class signature {
 public:
  template <class... Parts>
  explicit signature(const Parts&... parts) {
    bytes.reserve(256);
    (add(parts), ...);
  }
  std::string bytes;
  std::size_t digest() const { return std::hash<std::string>{}(bytes); }

 private:
  template <class T>
    requires(std::is_arithmetic_v<T> || std::is_enum_v<T>)
  void add(T value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  template <std::ranges::range Items>
  void add(const Items& items) {
    add(items.size());
    if constexpr (std::is_convertible_v<Items, std::string_view>) {
      bytes += std::string_view(items).substr(0, most_derivative_bytes);  // more is refused
    } else {
      for (const auto& item : items) add(item);
    }
  }
  template <class T>
  void add(const std::optional<T>& given) {
    add(given.has_value());
    if (given) add(*given);
  }
  void add(const array& items);
  void add(const formula::data::value_type& named);
  void add(const formula::output& to) { add(to.arrays); }
};

/// What a call has beside its signature.
struct call_data {
  const formula::executor& on;
  const formula::data& names;
  const formula::output& to;
  const std::optional<array>& offsets_or_edges;
  std::span<const array> segments = {};
};

/// Takes the data, and the offsets if the call has any. It leaves the graph as it was typed.
using preparer = std::function<prepared(const formula::data&, const std::optional<array>&)>;

plan run_call(signature call, const call_data& given, const preparer& prepare);
plan run_across_ranks(const call_data& given, const preparer& prepare);

// The steps of both.
prepared rewritten(prepared call);
void take_data(prepared& call, const call_data& given);
plan run_passes(request& job, const std::function<plan(request&)>& run);

}  // namespace tilefold::detail::engine
