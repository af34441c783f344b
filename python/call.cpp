#include "call.hpp"

#include <algorithm>
#include <climits>

namespace tilefold::python {

void call::run(const formula::executor& on, const formula::data& names,
               const std::vector<formula::array>& arrays, const formula::output& to) const {
  const auto guide = [&](std::string_view name) -> std::optional<formula::array> {
    const auto found = std::ranges::find(guides, name);
    if (found == guides.end()) return {};
    return arrays[found - guides.begin()];
  };
  std::optional<formula::type> type;
  if (!dtype.empty()) {
    using enum formula::type;
    type = dtype == "int64" ? int64 : dtype == "float32" ? float32 : float64;
  }
  const formula::extents shape{rows, columns};

  if (operation == "reduce") {
    formula::reduce_options options{fold,  where, {}, guide("offsets"), type,
                                    shape, batch, {}, softmax};
    if (keep) options.keep = std::clamp<index_t>(*keep, INT_MIN, INT_MAX);
    for (const char* name : {"segments[0]", "segments[1]"}) {
      if (const auto offsets = guide(name)) options.segments.push_back(*offsets);
    }
    formula::reduce(on, formula, names, to, options);
  } else if (operation == "scan") {
    formula::scan(on, formula, names, to,
                  {fold.at(0), decay, reverse, exclusive, guide("offsets"), type, shape, batch});
  } else if (operation == "tabulate") {
    formula::tabulate(on, formula, names, to, {type, shape, batch});
  } else if (operation == "scatter") {
    formula::scatter(on, formula, names, to,
                     {start, width, bins, where, accumulate, type, shape, batch});
  } else if (operation == "histogram") {
    formula::histogram(on, formula, names, to,
                       {bins, ends, guide("bins"), weight, where, accumulate, type, shape, batch});
  } else {
    const auto axis = [&](const char* name,
                          const std::vector<double>& given) -> formula::fourier_options::axis {
      if (given.empty()) return guide(name);
      return even(given.at(0), given.at(1), static_cast<index_t>(given.at(2)));
    };
    formula::fourier(on, arrays.at(0), to,
                     {axis("times", times), axis("frequencies", frequencies)});
  }
}

std::string message_of(const std::exception& error) {
  std::string message = error.what();
  if (constexpr std::string_view own = "tilefold: "; message.starts_with(own))
    message.erase(0, own.size());
  if (message.starts_with("output")) {
    for (std::size_t at = 0; at != std::string::npos; at = message.find("output ", at))
      message.erase(at + 3, 3);
  }
  return message;
}

}  // namespace tilefold::python
