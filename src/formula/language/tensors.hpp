// Vectors and small matrices, as operations on scalars and on the graph's vectors.
#pragma once

#include <optional>

#include "complex.hpp"

namespace tilefold::detail::engine {

/// What an expression stands for. A scalar or a vector is one row.
struct tensor {
  complex_values rows = {};
  bool is_matrix = false;

  tensor() = default;
  tensor(const complex_value& row) : rows{row} {}
  tensor(const value& real) : rows{complex_value{real}} {}
  tensor(complex_values all, bool matrix) : rows(std::move(all)), is_matrix(matrix) {}
  bool is_complex() const { return std::ranges::any_of(rows, &complex_value::is_complex); }
};
using tensors = std::vector<tensor>;

/// An integer, or else a slice, which means what it does in Python.
struct subscript {
  value at = {};
  std::optional<index_t> start = {}, end = {};
  index_t step = 1;

  bool is_slice() const { return at.at == no_node; }
};

class tensor_builder : public complex_builder {
 public:
  /// An operator or a function, by its name. Nothing for an unknown one.
  std::optional<tensor> called(std::string_view name, const tensors& arguments);
  static std::vector<std::string_view> function_names();

  /// No axis for a scalar, one for a vector and two for a matrix.
  std::vector<index_t> axes_of(const tensor& given) const;
  /// Row after row.
  complex_values scalars_of(const tensor& given);
  tensor shaped(const complex_values& scalars, std::span<const index_t> axes);
  tensor subscripted(tensor given, std::span<const subscript> subscripts);

 protected:
  std::string described(const tensor& given) const;
  /// An integer scalar.
  value as_subscript(const tensor& given);
  /// A literal counts from the end if it is negative. It must lie inside the axis, and so must a
  /// subscript that is stored in an array. Any other may miss.
  value within(value subscript, index_t extent, const std::string& range_text);

 private:
  struct function {
    std::string_view name;
    int arity;  // or 0 for any but none
    tensor (*make)(tensor_builder&, const tensors&);
  };
  static std::span<const function> functions();

  template <class F>
  tensor each_row(const tensor& given, const F& f);
  tensor by_table(const op_facts& facts, const tensors& arguments);
  tensor elementwise(op code, const tensors& arguments);
  complex_value across(op code, const tensor& given);
  value place_of_best(op code, const tensor& given);
  std::vector<int> places_of(const subscript& slice, int extent) const;

  tensor joined(const tensors& parts);
  tensor stacked(const tensors& rows);
  tensor identity(const tensor& size);
  tensor transposed(const tensor& matrix);
  tensor matrix_product(const tensor& x, const tensor& y);
  tensor outer(const tensor& x, const tensor& y);
  complex_value cross(const complex_value& x, const complex_value& y);
  complex_value trace(const tensor& matrix);
  complex_values cofactors(const complex_values& rows);
  tensor inverse(const tensor& matrix);
  tensor shortest_image(const tensor& apart, const tensor& cell);

  const complex_value& as_vector(const tensor& given) const;
  const complex_values& square_rows(const tensor& given, int most) const;

  /// For each subscript and its axis' extent, so that one which is read again has the same fault.
  std::map<std::pair<id, index_t>, id> lengths_;
  std::string name_;  // of the function that is being called, in quotes
};

}  // namespace tilefold::detail::engine
