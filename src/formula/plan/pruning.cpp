#include "pruning.hpp"

#include <cfloat>

#include "../passes/symmetry.hpp"

namespace tilefold::detail::engine {
namespace {

/// How a term can become nothing far away. It only guesses, to spare a tree that would not help.
/// A term that may do both counts as fading, since its stop may be a mask such as `i != j`.
enum class ending : unsigned char { never, stops, fades };

class ending_finder {
 public:
  explicit ending_finder(const graph& nodes) : nodes_(nodes), known_(nodes.size()) {}

  ending of(id n) {
    if (!known_[n]) known_[n] = found(n);
    return known_[n].value();
  }

 private:
  ending found(id n) {
    const node& step = nodes_[n];
    if (nodes_.is_constant(n, 0)) return ending::stops;
    if (step.indices() != (on_i | on_j) || step.is_read()) return ending::never;
    if (step.type == kind::boolean) return ending::stops;
    const std::vector<id>& on = step.operands;
    const auto parts = std::span(on).subspan(step.is(op::where) ? 1 : 0);
    ending any = ending::never;
    for (const id operand : parts) any = greater(any, of(operand));
    const bool do_all = std::ranges::none_of(parts, [&](id m) { return of(m) == ending::never; });
    const ending all = do_all ? any : ending::never;
    switch (step.code) {
      case op::exp:
      case op::exp2:
      case op::scaled_exp2:
      case op::erfc:
      case op::sigmoid:
      case op::softplus:
        return ending::fades;
      case op::min:
      case op::max:
      case op::clip:
        return greater(any, ending::stops);
      case op::multiply:
      case op::multiply_unfused:
      case op::dot:
      case op::where:
      case op::if_bounded:
        return any;
      case op::power:
        return nodes_[on[0]].indices() == 0 ? ending::fades : of(on[0]);
      case op::divide:
      case op::divide_quickly:
      case op::component:
        return of(on[0]);
      case op::subtract:  // as 1 - min(r, 1) does
        return nodes_[on[1]].has(repeats) || nodes_[on[1]].is(op::clip) ? ending::stops : all;
      default:
        return all;
    }
  }

  const graph& nodes_;
  std::vector<std::optional<ending>> known_;
};

class pruner {
 public:
  explicit pruner(const typed_call& job) : job_(job), made_{job.nodes} {}

  std::variant<pruning, const char*> whole() && {
    constexpr index_t most_cost = 8192;  // the bounds have ten times the nodes
    if (nodes_.cost_of(nodes_.needed_by(job_.roots())) > most_cost ||
        nodes_.needed_by(job_.roots()).size() > most_cost / 8)
      return "the formula is too long to bound";
    if (job_.edges) nodes_.arrays.push_back(*job_.edges);
    if (job_.operation == call_kind::histogram && !job_.edges) add_range();
    box_bounds boxes(nodes_);
    choose_goal(boxes);
    made_.bounds = bounds_by(boxes);
    choose_axes(boxes);
    if (made_.periods.empty())
      return "no where, range, vanishing term or search bounds a difference of i's and j's values";
    if (made_.axes() > most_axes) return "a tree skips too little in so many dimensions";
    find_boxes();
    find_symmetry();
    return std::move(made_);
  }

 private:
  std::vector<id> needed_by(std::initializer_list<id> roots) const {
    const subgraph part = nodes_.split(roots, [&](id n) { return nodes_[n].is(op::given); });
    std::vector<id> all;
    std::ranges::merge(part.computed, part.given, std::back_inserter(all));
    return all;
  }
  bool folds_are(const auto& wanted) const {
    return std::ranges::all_of(job_.results, wanted, &result::fold);
  }

  /// Rounded outward, since float32 values meet edges that are rounded to float32.
  void add_range() {
    for (const int side : {0, 1}) {
      const double end = side == 0 ? job_.even.low : job_.even.high;
      const float way = side == 0 ? -HUGE_VALF : HUGE_VALF;
      ends_[side] = nodes_.number(
          nodes_[job_.key].type == kind::float32
              ? named_number{"an edge", kind::float32,
                             bits_of(std::nextafter(static_cast<float>(end), way))}
              : named_number{"an edge", kind::float64, bits_of(std::nextafter(end, double{way}))});
    }
  }

  void choose_goal(box_bounds& boxes) {
    if (job_.term == no_node || job_.is_box()) return;
    const bool is_scalar = nodes_[job_.term].width == 0;
    const bool sums = folds_are([](fold_kind fold) { return fold == fold_kind::sum; });
    const ending end = ending_finder(job_.nodes).of(job_.term);
    skips_zeros_ = sums && end != ending::never && (nodes_[job_.term].depends & on_k) == 0;
    if (job_.is_scatter()) return;
    if (is_scalar && folds_are([](fold_kind fold) { return has(fold, picks_least); }))
      made_.aim = goal::least;
    if (is_scalar && folds_are([](fold_kind fold) { return has(fold, picks_greatest); }))
      made_.aim = goal::greatest;
    if (made_.aim != goal::fixed || !is_real(job_.term_kind())) return;

    // A bar that moves costs more than it gains beside a cutoff.
    if (job_.where != no_node) {
      const std::vector<id> needed = needed_by({boxes.of(job_.where).high});
      if (std::ranges::any_of(boxes.separations, [&](const separation& own) {
            return own.least != no_node && std::ranges::binary_search(needed, own.witness);
          }))
        return;
    }
    if (sums && (end == ending::fades || (end == ending::never && job_.tolerance > 0)))
      made_.aim = goal::sum;
    const bool is_logsumexp = is_scalar && job_.results[0].fold == fold_kind::logsumexp &&
                              job_.results.size() == 1 && job_.weight == no_node;
    if (is_logsumexp || job_.score != no_node) made_.aim = goal::exponentials;
  }

  /// Whether the key can lie in a bin.
  id may_be_binned(box_bounds& boxes) {
    const interval key = boxes.of(job_.key);
    std::array ends = ends_;
    if (job_.operation == call_kind::scatter) return boxes.truth(true);
    if (job_.edges) {
      if (job_.edges->dtype == type::uint64) return boxes.truth(true);
      for (const int side : {0, 1}) {
        const id edge = nodes_.add({op::look_up,
                                    facts_of(job_.edges->dtype).computes_in,
                                    0,
                                    {nodes_.integer(side * job_.bins)},
                                    static_cast<int>(nodes_.arrays.size()) - 1});
        ends[side] = side == 0 ? boxes.point(edge).low : boxes.point(edge).high;
      }
    }
    const auto is_below = [&](id x, id y) {
      const kind type = greater(nodes_[x].type, nodes_[y].type);
      return boxes.make(op::less, nodes_.cast(x, type), nodes_.cast(y, type));
    };
    // Few pairs are too near, so a distance is spared the test.
    return boxes.negated(
        boxes.either(is_below(ends[1], key.low),
                     key.is_not_negative ? boxes.truth(false) : is_below(key.high, ends[0])));
  }

  pair_bounds bounds_by(box_bounds& boxes) {
    id may_matter = job_.where == no_node ? boxes.truth(true) : boxes.of(job_.where).high;
    if (job_.key != no_node) may_matter = boxes.both(may_matter, may_be_binned(boxes));
    if (made_.aim == goal::fixed && !skips_zeros_) return {may_matter};

    interval term = boxes.of(job_.term);
    for (int c = 1; c < job_.components(); ++c) {
      term.most = boxes.make(op::max, term.most, boxes.of(job_.term, c).most);
      term.may_be_nan = boxes.either(term.may_be_nan, boxes.of(job_.term, c).may_be_nan);
    }
    if (skips_zeros_) {
      const id is_zero = boxes.make(op::less_equal, term.most, boxes.real(term.most, 0));
      may_matter = boxes.both(may_matter, boxes.either(boxes.negated(is_zero), term.may_be_nan));
    }
    if (made_.aim == goal::fixed) return {may_matter};

    id highest = made_.aim == goal::sum ? term.most : term.high;
    if (job_.score != no_node) {
      const id size = boxes.make(op::max, term.most, boxes.real(term.most, 1));
      highest = boxes.make(op::add, boxes.of(job_.score).high, boxes.make(op::log, size));
      term.may_be_nan = boxes.either(term.may_be_nan, boxes.of(job_.score).may_be_nan);
    }
    const id rank = made_.aim == goal::least ? term.low : boxes.make(op::negate, highest);
    const id is_unknown = boxes.either(term.may_be_nan, boxes.make(op::isnan, rank));
    return {may_matter, boxes.select(is_unknown, boxes.real(rank, -HUGE_VAL), rank)};
  }

  /// The separations whose size the bounds use, led by those of the widest metric. If there are
  /// none, any that they use at all.
  void choose_axes(const box_bounds& boxes) {
    const std::vector<id> needed = needed_by({made_.bounds.may_matter, made_.bounds.rank});
    const auto is_needed = [&](id n) { return std::ranges::binary_search(needed, n); };
    const auto add = [&](const separation& own) {
      if (std::ranges::count(made_.places[index_j], own.places[index_j]) > 0) return;
      for (const id index : {index_i, index_j}) made_.places[index].push_back(own.places[index]);
      made_.periods.push_back(own.period);
      made_.inverse_periods.push_back(
          own.period == no_node ? no_node : nodes_[own.places[index_j]].operands[2]);
    };
    const metric* widest = nullptr;
    for (const metric& own : boxes.metrics) {
      const auto is_used = [&](int number) { return is_needed(boxes.separations[number].least); };
      if (is_needed(own.least) && std::ranges::all_of(own.separations, is_used) &&
          (widest == nullptr || own.separations.size() > widest->separations.size()))
        widest = &own;
    }
    if (widest != nullptr && made_.aim != goal::greatest) {
      for (const int number : widest->separations) add(boxes.separations[number]);
      if (std::cmp_equal(made_.axes(), widest->separations.size())) add_reach(*widest);
    }
    for (const separation& own : boxes.separations) {
      if (is_needed(own.least)) add(own);
    }
    if (!made_.periods.empty()) return;
    for (const separation& own : boxes.separations) {
      if (is_needed(own.witness)) add(own);
    }
  }

  void add_reach(const metric& by) {
    made_.metric_axes = made_.axes();
    made_.distance = nodes_.add({op::given, nodes_[by.least].type, 0, {index_i}});
    box_bounds beyond(nodes_, {{by, made_.distance}});
    made_.bounds_beyond = bounds_by(beyond);
  }

  void find_boxes() {
    std::vector<id> reals{made_.bounds.rank};
    for (const id n : needed_by({made_.bounds.may_matter, made_.bounds.rank,
                                 made_.bounds_beyond.may_matter, made_.bounds_beyond.rank})) {
      if (!nodes_[n].is(op::given) || n == made_.distance) continue;
      made_.boxes[nodes_[n].indices() == on_i ? index_i : index_j].push_back(n);
      reals.push_back(n);
    }
    std::ranges::copy(made_.places[index_j], std::back_inserter(reals));
    for (const id n : reals) {
      if (n != no_node) made_.type = greater(made_.type, nodes_[n].type);
    }
  }

  void find_symmetry() {
    mirror swapped(nodes_);
    made_.shares_points = job_.rows == job_.columns &&
                          std::ranges::equal(made_.places[index_i], made_.places[index_j], {},
                                             [&](id n) { return swapped.image_of(n); });
    if (!made_.shares_points || !job_.is_scatter() || job_.order == 0) return;
    std::vector<id> parts =
        nodes_.split({&job_.where, 1}, [&](id n) { return !nodes_[n].is(op::logical_and); }).given;
    std::erase_if(parts, [&](id n) {
      return nodes_[n].has(jumps) &&
             std::ranges::is_permutation(nodes_[n].operands, std::array{index_i, index_j});
    });
    parts.insert(parts.end(), {job_.key, job_.term == no_node ? job_.key : job_.term});
    made_.is_symmetric = std::ranges::all_of(parts, [&](id n) { return swapped.is_symmetric(n); });
  }

  const typed_call& job_;
  pruning made_;
  graph& nodes_ = made_.nodes;
  std::array<id, 2> ends_{no_node, no_node};  // of a histogram's even bins
  bool skips_zeros_ = false;
};

}  // namespace

void pruning::update(const typed_call& job) {
  nodes.follow(job.nodes);
  if (job.edges) nodes.arrays.back().data = job.edges->data;
}

std::variant<pruning, const char*> pruning_of(const typed_call& job) { return pruner(job).whole(); }

}  // namespace tilefold::detail::engine
