// A call as the Python package states it, and its way into formula.hpp. tilefold/_job.py has the
// same fields.
#pragma once

#include <tilefold/formula.hpp>

namespace tilefold::python {

struct call {
  using text = std::string;
  using integer = std::optional<index_t>;
  text operation, formula;
  std::vector<text> guides;  // the names of the arrays that it has beside its data
  std::vector<text> batch;
  text dtype;
  integer rows, columns;
  text where;
  std::vector<text> fold;
  integer keep;
  text softmax, decay;
  bool reverse = false, exclusive = false;
  text start, weight;
  integer width, bins;
  bool accumulate = false;
  std::vector<double> ends, times, frequencies;  // the last two are empty, or an even axis

  /// Calls `read(name, field)` for each, in order.
  template <class Read>
  void read_with(Read read) {
#define FIELD(name) read(#name, name)
    FIELD(operation), FIELD(formula), FIELD(guides), FIELD(batch), FIELD(dtype), FIELD(rows);
    FIELD(columns), FIELD(where), FIELD(fold), FIELD(keep), FIELD(softmax), FIELD(decay);
    FIELD(reverse), FIELD(exclusive), FIELD(start), FIELD(weight), FIELD(width), FIELD(bins);
    FIELD(accumulate), FIELD(ends), FIELD(times), FIELD(frequencies);
#undef FIELD
  }

  /// `arrays` are the guides.
  void run(const formula::executor& on, const formula::data& names,
           const std::vector<formula::array>& arrays, const formula::output& to) const;
};

/// Python's users know the output as `out`, and need not be told whose error it is.
std::string message_of(const std::exception& error);

/// XLA's handlers of a call, for JAX.
void* xla_handler(bool on_gpu);

}  // namespace tilefold::python
