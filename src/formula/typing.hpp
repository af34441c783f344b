// Gives the names of a call's formulas their meanings, and builds their graph.
#pragma once

#include <optional>

#include "graph.hpp"
#include "syntax.hpp"

namespace tilefold::detail::engine {

struct extents_differ : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// What a call has learnt of one index.
struct index_use {
  bool used = false;
  std::optional<index_t> extent;
  std::string witness;  // the clause of a message that says where the extent came from
};

class typer {
 public:
  /// A loose real was made from integers and literals alone: it narrows on meeting float32.
  struct value {
    id at;
    bool loose = false;
  };

  /// With `widens`, float32 data is read as float64.
  typer(const formula::data& names, bool has_k, bool widens)
      : names_(names), has_k_(has_k), widens_(widens) {}

  /// Before any formula is read. Returns the number of batches.
  std::optional<index_t> set_batch(const formula::batched_names& batch);
  value read(const text& formula);
  /// For a formula that must be a scalar.
  value read_one(const text& formula);
  /// The same for one that may be left out.
  id read_scalar(const text& formula);
  /// Converts to their common type, and returns whether that is loose.
  bool unify(std::span<value> arguments, bool to_real);

  /// Throws if the index already has another extent.
  void give_extent(id index, index_t extent, const std::string& witness);
  void use(id index) { uses_[index].used = true; }
  const index_use& use_of(id index) const { return uses_[index]; }
  /// For each name of the data, its place in the arrays or the numbers; -1 if no formula has it.
  std::vector<int> sources() const;

  graph nodes;

 private:
  using values = std::vector<value>;

  value evaluate(const text& formula, const values& parameters);
  std::size_t index_named(std::string_view word) const;
  void check_unambiguous(const phrase& word) const;
  value name(const phrase& word);
  value subscript(const phrase& word, const values& subscripts);
  value component(const phrase& word, value vector, value index);
  value call(const phrase& word, values arguments);
  value pack(const phrase& word, values scalars);
  value apply(const function& f, values arguments);
  value power(value base, value exponent);
  id as_integer(const phrase& word, value subscript);
  [[noreturn]] void unknown(const phrase& word, std::vector<std::string_view> known) const;

  const formula::data& names_;
  bool has_k_, widens_;
  std::span<const std::string> batch_;
  const text* formula_ = nullptr;
  std::array<index_use, 3> uses_;
  std::map<std::string_view, int> sources_;
};

}  // namespace tilefold::detail::engine
