// Finds the shortest vectors that span a periodic cell's lattice.
#pragma once

#include "arithmetic.hpp"
#include "tilefold/core/math.hpp"

namespace tilefold::detail::engine {

/// A basis, with each row's whole multiples of the rows that it came from.
struct lattice_basis {
  using row = vec<double, 3>;
  row rows[3], multiples[3];

  /// Takes the combination of the other two rows that shortens row k most, if any does.
  TILEFOLD_HOST_DEVICE bool shorten(int k) {
    const int a = (k + 1) % 3;
    const int b = (k + 2) % 3;
    const auto nearest = [&](int other) {
      const double square = tilefold::dot(rows[other], rows[other]);
      return square == 0 ? 0 : scalar::round(tilefold::dot(rows[k], rows[other]) / square);
    };
    const vec<double, 2> moves[] = {{nearest(a), 0}, {0, nearest(b)}, {1, 1},
                                    {1, -1},         {-1, 1},         {-1, -1}};
    double least = tilefold::dot(rows[k], rows[k]) * (1 - 0x1p-40);  // so that ties end it
    vec<double, 2> best{};
    for (const vec<double, 2>& move : moves) {
      const row moved = rows[k] - move[0] * rows[a] - move[1] * rows[b];
      if (!(tilefold::dot(moved, moved) < least)) continue;
      least = tilefold::dot(moved, moved);
      best = move;
    }
    rows[k] -= best[0] * rows[a] + best[1] * rows[b];
    multiples[k] -= best[0] * multiples[a] + best[1] * multiples[b];
    return best[0] != 0 || best[1] != 0;
  }
};

/// For a cell of up to 3 rows, row after row. It gives two such matrices: the whole numbers that
/// turn the cell into a Minkowski-reduced one, and then the rows whose products with a vector are
/// its coordinates in that. A row of zeros is an open axis. All is NaN for a cell that is flat, or
/// not finite.
template <real T, int Scalars>
TILEFOLD_HOST_DEVICE TILEFOLD_NOINLINE vec<T, 2 * Scalars> reduced_cell(vec<T, Scalars> cell) {
  constexpr int size = Scalars == 9 ? 3 : Scalars == 4 ? 2 : 1;
  lattice_basis basis{};
  bool is_open[3];
  for (int r = 0; r < 3; ++r) {
    for (int c = 0; r < size && c < size; ++c) basis.rows[r][c] = cell[r * size + c];
    basis.multiples[r][r] = 1;
    is_open[r] = tilefold::dot(basis.rows[r], basis.rows[r]) == 0;
  }
  constexpr int most_rounds = 1000;  // each shortens a row by a good share
  int rounds = 0;
  for (bool has_moved = true; has_moved && rounds < most_rounds; ++rounds) {
    has_moved = false;
    for (int k = 0; k < 3; ++k) has_moved |= basis.shorten(k);
  }

  // The coordinates come from the inverse of the rows' products with each other.
  double products[3][3];
  for (int r = 0; r < 3; ++r) {
    for (int c = 0; c < 3; ++c)
      products[r][c] = r == c && is_open[r] ? 1 : tilefold::dot(basis.rows[r], basis.rows[c]);
  }
  const auto cofactor = [&](int r, int c) {
    return products[(r + 1) % 3][(c + 1) % 3] * products[(r + 2) % 3][(c + 2) % 3] -
           products[(r + 1) % 3][(c + 2) % 3] * products[(r + 2) % 3][(c + 1) % 3];
  };
  double determinant = 0;
  for (int c = 0; c < 3; ++c) determinant += products[0][c] * cofactor(0, c);
  const bool holds = rounds < most_rounds && determinant > 0 && determinant < highest<double>();
  vec<T, 2 * Scalars> both;
  for (int r = 0; r < size; ++r) {
    lattice_basis::row dual{};
    for (int c = 0; c < 3; ++c) dual += cofactor(r, c) / determinant * basis.rows[c];
    for (int c = 0; c < size; ++c) {
      both[r * size + c] = holds ? static_cast<T>(basis.multiples[r][c]) : not_a_number<T>();
      both[Scalars + r * size + c] = holds ? static_cast<T>(dual[c]) : not_a_number<T>();
    }
  }
  return both;
}

}  // namespace tilefold::detail::engine
