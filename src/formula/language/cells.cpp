// `wrap` in a cell that is given as a matrix.
#include "../ir/lattice.hpp"
#include "tensors.hpp"

namespace tilefold::detail::engine {

/// Rounding the coordinates in a reduced cell leaves the shortest image at most one step away along
/// each of its rows. Those steps are numbered in base 3, with the digits -1, 0 and 1, so that
/// opposite ones have opposite numbers.
tensor tensor_builder::shortest_image(const tensor& apart, const tensor& cell) {
  const auto size = static_cast<int>(square_rows(cell, 3).size());
  if (axes_of(apart) != std::vector<index_t>{size})
    fail("'wrap' takes a vector of " + std::to_string(size) + " in this cell, but here is " +
         described(apart));
  for (const complex_value& row : cell.rows) as_real(row, "a cell");
  values given{as_real(apart.rows[0], "a periodic difference"),
               interleaved(scalars_of(cell), false)};
  unify(given, true, true);
  const id d = given[0].at;
  const kind type = nodes[d].type;
  const cell_layout parts{size};
  const id reduced = nodes.add({op::reduced_cell, type, parts.width(), {given[1].at}});

  using ids = std::vector<id>;
  const auto real = [&](double value) { return nodes.constant(type, value); };
  const auto combined = [&](const ids& multiples, const ids& terms) {
    id all = real(0);
    for (int k = 0; k < size; ++k) {
      const bool is_first = nodes.is_constant(all, 0);
      const id own = nodes.is_constant(multiples[k], -1)
                         ? nodes.apply(op::negate, {terms[k]})
                         : nodes.apply(op::multiply, {multiples[k], terms[k]});
      if (!nodes.is_constant(multiples[k], 0))
        all = is_first ? own : nodes.apply(op::add, {all, own});
    }
    return all;
  };
  ids original(size), rows(size), wholes(size), overlaps(size), digits(size);
  for (int r = 0; r < size; ++r) original[r] = nodes.slice(given[1].at, r * size, size);
  for (int r = 0; r < size; ++r) {
    for (int c = 0; c < size; ++c) digits[c] = nodes.slice(reduced, parts.multiples(r) + c, 0);
    rows[r] = combined(digits, original);
    wholes[r] = formula("round(dot(d, dual))", {d, nodes.slice(reduced, parts.dual(r), size)});
  }
  const id near = nodes.apply(op::subtract, {d, combined(wholes, rows)});
  for (int r = 0; r < size; ++r) overlaps[r] = nodes.apply(op::dot, {near, rows[r]});

  constexpr int powers[] = {1, 3, 9, 27};
  id most_gain = real(0);
  id best = real(0);
  for (int number = 1; number <= powers[size] / 2; ++number) {
    for (int r = 0; r < size; ++r)
      digits[r] = real((number + powers[size] / 2) / powers[r] % 3 - 1);
    const id overlap = combined(digits, overlaps);
    const id gain =
        formula("abs(overlap) - dot(step, step) / 2", {overlap, combined(digits, rows)});
    best = formula("where(gain > most, where(overlap < 0, -number, number), best)",
                   {gain, most_gain, overlap, real(number), best});
    most_gain = nodes.apply(op::max, {most_gain, gain});
  }
  for (int r = size; r-- > 0;) {
    const id digit = formula("round(best * inverse)", {best, real(1.0 / powers[r])});
    best = formula("best - digit * power", {best, digit, real(powers[r])});
    wholes[r] = nodes.apply(op::add, {wholes[r], digit});
  }
  value image = given[1];
  image.at = nodes.apply(op::subtract, {d, combined(wholes, rows)});
  return apply(op::shortest_image, {image, given[0]});
}

}  // namespace tilefold::detail::engine
