// The reducers of the folds with weights, which are compiled apart from the others.
#include "reducer_of.hpp"

namespace tilefold::detail::engine {

std::unique_ptr<reducer> weighted_reducer_for(const typed_call& job, const result& out) {
  const auto with = [&]<class Fold>(Fold) -> std::unique_ptr<reducer> {
    return std::make_unique<reducer_of<weighted<Fold>>>(job, out);
  };
  return job.term_kind() == kind::float32 ? with_fold<float, needs_reals>(out.fold, with)
                                          : with_fold<double, needs_reals>(out.fold, with);
}

}  // namespace tilefold::detail::engine
