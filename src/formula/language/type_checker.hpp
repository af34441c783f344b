// Gives the names of a call's formulas their meanings, checks their uses, and builds their graph.
#pragma once

#include "named_parts.hpp"
#include "tensors.hpp"

namespace tilefold::detail::engine {

struct extents_differ : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// An array that a call was given.
struct argument {
  std::string name;
  array items;
};

/// What a formula's names can stand for. Each array's slot is its place among `arrays`.
struct call_data {
  std::span<const argument> arrays;
  /// A complex one is two with one name.
  std::span<const named_number> numbers;
  /// Entries that no formula needs, and that were therefore not looked at.
  std::span<const std::string> ignored;
};

/// The axis of an argument that an extent equals, but for `shift`.
struct extent_origin {
  int argument = -1, axis = 0, shift = 0;
};

/// What a call has learnt of one index.
struct index_use {
  bool used = false;
  std::optional<index_t> extent;
  std::string witness;  // the clause of a message that says where the extent came from
  extent_origin origin;
  std::string advice;  // on a look-up that could have given the extent
};

/// A formula as the graph has it: one real scalar or vector, in which complex parts alternate.
struct typed_formula : value {
  std::vector<index_t> axes = {};
  bool is_complex = false;
  text source = {};
};

class type_checker : public tensor_builder {
 public:
  /// With `widens`, float32 data is read as float64.
  type_checker(call_data data, bool has_k, bool widens);

  // These two come before any formula is read.
  void set_batch(std::span<const formula::batched> batch);
  /// Reads those parts that are needed.
  void define(formula_names names);

  /// With `to_complex`, a real one gets an imaginary part of 0.
  typed_formula read(const text& formula, bool to_complex = false);
  /// For a formula that must be a real scalar.
  value read_scalar(const text& formula);
  /// Once all extents are known: throws if an array that lacks a subscript gives the result its
  /// axes.
  void check_axes_are_meant(const typed_formula& root) const;

  /// Throws if the index already has another extent.
  void give_extent(id index, index_t extent, const std::string& witness, extent_origin origin = {});
  void use(id index) { uses_[index].used = true; }
  const index_use& use_of(id index) const { return uses_[index]; }

 protected:
  /// The axes of the batches, broadcast together.
  std::vector<index_t> batch_shape_;
  std::vector<extent_origin> batch_origins_;
  /// For each slot, how many of its last axes have been read as a vector or a matrix.
  std::map<int, int> fixed_axes_;
  /// What k stands for, where that is no index.
  std::optional<value> cell_;
  /// The last `grad` that was read, and its place.
  std::optional<std::pair<text, std::size_t>> last_gradient_;

 private:
  using subscripts = std::vector<subscript>;

  tensor read_tree(const text& formula, const syntax_tree& tree);
  tensor check(const syntax_tree& tree, const syntax_node& word, const tensors& found);
  subscripts subscripts_in(const syntax_tree& tree, std::span<const int> children,
                           const tensors& found);
  tensor name(const syntax_node& word);
  value number(const named_number& given);
  tensor function_call(const syntax_node& word, const tensors& arguments);
  value as_variable(value given, index_t identity = 0);
  tensor gradient(const tensors& arguments);
  void check_spelling(id term, id variable) const;

  std::size_t index_named(std::string_view word) const;
  const argument* array_named(std::string_view word) const;
  const named_number* number_named(std::string_view word) const;
  bool is_in_data(std::string_view word) const;
  void check_unambiguous(const syntax_node& word) const;
  std::vector<std::string_view> known_names(std::vector<std::string_view> others) const;
  [[noreturn]] void unknown(const syntax_node& word, std::vector<std::string_view> known) const;

  // reads.cpp
  /// An array that is being read, with the subscripts that it has so far.
  struct array_use {
    std::string_view name;
    named_array items;
    values at = {};
  };
  int batch_axes_of(std::string_view name) const;
  array_use without_batches(const argument& given);
  tensor read_array(const syntax_node& word, subscripts written, bool may_miss = false);
  std::size_t count_leading(std::string_view name, const std::vector<index_t>& shape,
                            const subscripts& written, const std::string& has_shape) const;
  values loaded_scalars(const array_use& own, bool is_element);
  value loaded(const array_use& own, bool is_element);
  tensor get(const syntax_node& array_name, const tensors& arguments);

  call_data data_;
  bool has_k_, widens_;
  std::span<const formula::batched> batch_;
  formula_names names_;
  std::map<std::string_view, tensor> parts_;
  std::array<index_use, 3> uses_;
  std::map<const named_number*, id> numbers_;
  std::map<id, id> variable_reads_;  // the read that each variable is
};

}  // namespace tilefold::detail::engine
