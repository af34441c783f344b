// What the shapes of a call of `fourier` mean: its axes, its batches and its points.
#pragma once

#include "caller.hpp"
#include "fourier.hpp"

namespace tilefold::detail::engine {

class fourier_shapes {
 public:
  /// Throws unless the shapes agree.
  explicit fourier_shapes(const call& given);

  /// It must give the same elements with no gaps.
  using copier = std::function<named_array(const named_array&)>;
  /// The sum but for its output, which is still the values.
  fourier_call sum(const copier& dense) const;
  output_form form() const;
  description describe() const;
  bool has_batches() const { return !batches_.empty(); }

 private:
  struct side {
    const char* name;
    std::vector<even_axis> even;
    std::optional<named_array> given;
    /// Whether the last axis of `given` holds each point's coordinates.
    bool has_vectors = false;

    std::vector<index_t> counts() const;
    std::size_t point_axes() const { return has_vectors ? 2 : 1; }
  };

  bool fits(const side& own, int axes, bool has_vectors) const;
  int count_axes() const;
  void read_points(side& own) const;
  fourier_side settled(const side& own, const copier& dense) const;

  const call& given_;
  named_array values_;
  side times_, frequencies_;
  int axes_ = 1;
  std::vector<index_t> batches_;
};

}  // namespace tilefold::detail::engine
