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

/// Where the parts of a `reduced_cell` start, for each of its `size` rows.
struct cell_layout {
  int size;

  /// The whole numbers that turn the cell into a Minkowski-reduced one.
  TILEFOLD_HOST_DEVICE constexpr int multiples(int r) const { return r * size; }
  /// Its product with a vector is a coordinate of that in the reduced cell.
  TILEFOLD_HOST_DEVICE constexpr int dual(int r) const { return (size + r) * size; }
  /// The products of all images of a vector with an axis differ by whole periods, or by nothing if
  /// the period is 0. Their squares add up to at most the square of that image.
  TILEFOLD_HOST_DEVICE constexpr int axis(int r) const { return (2 * size + r) * size; }
  TILEFOLD_HOST_DEVICE constexpr int period(int r) const { return 3 * size * size + r; }
  /// By how much an image magnifies the rounding of a difference. It is at least 1.
  TILEFOLD_HOST_DEVICE constexpr int condition() const { return period(size); }
  TILEFOLD_HOST_DEVICE constexpr int width() const { return condition() + 1; }
};

/// The normals of a cell's faces. An open row gets a direction at right angles to all the others.
TILEFOLD_HOST_DEVICE inline void find_normals(const lattice_basis::row (&duals)[3], int size,
                                              lattice_basis::row (&normals)[3]) {
  using row = lattice_basis::row;
  const auto square = [](const row& own) { return tilefold::dot(own, own); };
  const auto unit = [&](const row& own) {
    return square(own) > 0 ? own / scalar::exact_sqrt(square(own)) : own;
  };
  row spanned[3] = {};  // orthonormal
  const auto beyond = [&](row own) {
    for (const row& other : spanned) own -= tilefold::dot(own, other) * other;
    return own;
  };
  for (int r = 0; r < 3; ++r) spanned[r] = unit(beyond(normals[r] = unit(duals[r])));
  for (int r = 0; r < size; ++r) {
    if (square(normals[r]) > 0) continue;
    for (int c = 0; c < size; ++c) {
      row own{};
      own[c] = 1;
      if (square(beyond(own)) > square(normals[r])) normals[r] = beyond(own);
    }
    spanned[r] = normals[r] = unit(normals[r]);
  }
}

/// At least the sum of the squares of a unit vector's products with these unit vectors. That is 1
/// plus the greatest root of x^3 - p x - q, which Newton's steps approach from above.
TILEFOLD_HOST_DEVICE inline double greatest_overlap(const lattice_basis::row (&normals)[3]) {
  double p = 0x1p-60;
  double q = 2;
  for (int r = 0; r < 3; ++r) {
    const double cosine = tilefold::dot(normals[r], normals[(r + 1) % 3]);
    p += cosine * cosine;
    q *= cosine;
  }
  double root = 2 * scalar::exact_sqrt(p / 3);
  for (int step = 0; step < 3; ++step)
    root -= (root * (root * root - p) - q) / (3 * root * root - p);
  return 1 + root;
}

TILEFOLD_HOST_DEVICE constexpr cell_layout layout_of_cell(int scalars) {
  return {scalars == 9 ? 3 : scalars == 4 ? 2 : 1};
}

/// For a cell of up to 3 rows, row after row. A row of zeros is an open axis. All is NaN for a cell
/// that is flat, or not finite.
template <real T, int Scalars>
TILEFOLD_HOST_DEVICE TILEFOLD_NOINLINE vec<T, layout_of_cell(Scalars).width()> reduced_cell(
    vec<T, Scalars> cell) {
  constexpr cell_layout at = layout_of_cell(Scalars);
  constexpr int size = at.size;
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
  lattice_basis::row duals[3] = {};
  for (int r = 0; r < size; ++r) {
    for (int c = 0; c < 3; ++c) duals[r] += cofactor(r, c) / determinant * basis.rows[c];
  }
  lattice_basis::row normals[3];
  find_normals(duals, size, normals);
  const double scale = 1 / scalar::exact_sqrt(greatest_overlap(normals));

  vec<T, at.width()> all;
  const auto put = [&](int place, double value) {
    all[place] = holds ? static_cast<T>(value) : not_a_number<T>();
  };
  double condition = 1;
  for (int r = 0; r < size; ++r) {
    const double inverse_height = tilefold::dot(duals[r], normals[r]);
    put(at.period(r), is_open[r] ? 0 : scale / inverse_height);
    for (int c = 0; c < size; ++c) {
      put(at.multiples(r) + c, basis.multiples[r][c]);
      put(at.dual(r) + c, duals[r][c]);
      put(at.axis(r) + c, scale * normals[r][c]);
      for (int k = 0; k < size; ++k)
        condition += scalar::abs(basis.multiples[r][c] * cell[c * size + k]) * inverse_height;
    }
  }
  put(at.condition(), condition);
  return all;
}

}  // namespace tilefold::detail::engine
