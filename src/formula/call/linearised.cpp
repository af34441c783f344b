#include "linearised.hpp"

#include <cmath>

namespace tilefold::detail::engine {
namespace {

/// It is copied into the maps that it makes.
class linearisation {
 public:
  linearisation(statement_builder& build, const program& made, typed_call own)
      : build_(build),
        nodes_(build.nodes),
        made_(made),
        job_(std::move(own)),
        items_{&build, 0, {}, {}, job_.where, job_.segments, job_.mask} {
    const typed_call& job = job_;
    if (job.has_i) items_.extents[index_i] = job.rows;
    if (job.has_j) items_.extents[index_j] = job.columns;
    if (job.has_batch) items_.extents[build.b] = job.batches;
    if (job.offsets) items_.offsets = {*job.offsets};
    for_each_input(job, [&](const named_array& items) { items_.room += items.size() / 2; });
    items_.room = greater<index_t>(items_.room + job.results[0].to.size() / 2, 1 << 16);
    if (job.has_i && !job.is_ragged_scan()) kept_.push_back(index_i);
    if (job.has_j && job.operation != call_kind::reduce) kept_.push_back(index_j);
  }

  linearised of(fold_kind fold) {
    switch (job_.operation) {
      case call_kind::reduce:
        return has(fold, picks) ? picked(fold) : summed(items_, weights_in(fold), kept_);
      case call_kind::scan:
        return scanned(fold);
      case call_kind::tabulate:
        return summed(items_, {{job_.term, {}}}, kept_);
      default:
        return binned();
    }
  }

 private:
  id formula(std::string_view text, std::initializer_list<id> operands) const {
    return build_.formula(text, operands);
  }
  id read(const named_array& items) const { return build_.read(items, job_.has_batch, kept_); }
  /// A result of the call as `change` leaves it, with one fold, and by default another term.
  template <class Change>
  named_array again(fold_kind fold, id term, bool is_constant, const Change& change) const {
    typed_call job = job_;
    job.term = term;
    job.decay = job.score = job.weight = no_node;
    job.accumulates = false;
    job.results = {{fold}};
    change(job);
    return build_.emit(std::move(job), items_.extents, job_.has_i ? axes{index_i} : axes{},
                       job_.has_j ? axes{index_j} : axes{}, is_constant);
  }
  named_array again(fold_kind fold, id term, bool is_constant = false) const {
    return again(fold, term, is_constant, [](typed_call&) {});
  }
  named_array result_of(fold_kind fold) const {
    const auto found = std::ranges::find(job_.results, fold, &result::fold);
    if (found != job_.results.end()) return made_.slots[found->to.slot].items;
    return again(fold, job_.term, false, [&](typed_call& job) { job.weight = job_.weight; });
  }

  linearised summed(const item_space& items, std::vector<weighted_root> roots,
                    const axes& kept) const {
    const int width = nodes_[roots[0].root].width;
    return {
        items, std::move(roots), width,
        [=](id term) { return items.total(term, kept, items.has_batch()); },
        [=](const named_array& seed) { return items.build->read(seed, items.has_batch(), kept); }};
  }

  std::vector<weighted_root> weights_in(fold_kind fold) {
    const id term = job_.term;
    if (job_.score != no_node) return in_softmax();
    switch (fold) {
      case fold_kind::sum:
        return {{term, {}}};
      case fold_kind::mean:
      case fold_kind::var:
      case fold_kind::std:
        return in_moment(fold);
      case fold_kind::logsumexp:
        return shares_of(term, read(result_of(fold))).roots;
      case fold_kind::prod:
        return {{term, {{product_of_others()}}}};
      default:
        refuse("the fold ", name_of(fold), " is not differentiable");
    }
  }

  id constant(double value) const { return nodes_.constant(job_.term_kind(), value); }
  /// Where an item of weight 0 meets a `factor` that is not finite, their product is 0. Elsewhere
  /// it must not be masked, since it has a derivative by the weight.
  id counts(id factor) const {
    return job_.weight == no_node
               ? no_node
               : formula("weight != 0 or abs(factor) < inf", {job_.weight, factor});
  }

  id total_weight() const {
    if (job_.weight != no_node)
      return read(again(fold_kind::sum, formula("where(weight < 0, undefined, weight)",
                                                {job_.weight, constant(NAN)})));
    const bool are_all = job_.where == no_node && items_.offsets.empty();
    return are_all ? build_.count(job_.columns) : read(again(fold_kind::sum, nodes_.integer(1)));
  }

  /// For mean, var and std.
  std::vector<weighted_root> in_moment(fold_kind fold) const {
    const id total = total_weight();
    const id share = nodes_.cast(formula("1 / total", {total}), job_.term_kind());
    if (fold == fold_kind::mean && job_.weight == no_node) return {{job_.term, {{share}}}};
    id apart = formula("term - mean", {job_.term, read(result_of(fold_kind::mean))});
    const id own = read(result_of(fold));
    adjoint by_term{{share}};
    adjoint by_weight{{share, apart}};
    if (fold == fold_kind::var) {
      by_term = {{formula("2 * share", {share}), apart}};
      by_weight = {{share, formula("apart * apart - var", {apart, own})}};
    } else if (fold == fold_kind::std) {
      apart = formula("apart / std", {apart, own});
      const id is_spread = formula("std != 0", {own});
      by_term = {{share, apart}, is_spread};
      by_weight = {{share, formula("std / 2", {own}), formula("z * z - 1", {apart})}, is_spread};
    }
    if (job_.weight == no_node) return {{job_.term, by_term}};
    const id mask = nodes_.both(by_term.mask, formula("total != 0", {total}));
    by_term.factors.push_back(job_.weight);
    by_term.mask = nodes_.both(mask, counts(apart));
    by_weight.mask = nodes_.both(mask, counts(job_.term));
    return {{job_.term, by_term}, {job_.weight, by_weight}};
  }

  /// exp(term - top), which is 0 where both are minus infinity.
  id ratio(id term, id top) const {
    const kind type = nodes_[top].type;
    const double lowest =
        type == kind::float32 ? -largest_finite<float>() : -largest_finite<double>();
    return formula("exp(term - max(top, lowest))", {term, top, nodes_.constant(type, lowest)});
  }
  exponent_parts parts_of(id exponent) const {
    return exponent_parts::of(nodes_, exponent,
                              [&](id n) { return (nodes_[n].depends & on_memory) != 0; });
  }

  struct shares {
    adjoint of_item;                   // in the sum of exponentials
    std::vector<weighted_root> roots;  // of the log of that sum
  };
  /// A large `top` is rounded, so the total is found anew.
  shares shares_of(id score, id top) const {
    const id weight = job_.weight;
    const exponent_parts parts = parts_of(score);
    id has_share = formula("rest != -inf", {parts.rest});
    if (weight != no_node || !parts.logs.empty())
      has_share = formula("has_share and top != -inf", {has_share, top});
    const id exponential = ratio(score, top);
    adjoint own{{exponential}, has_share};
    id part = exponential;
    if (weight != no_node) {
      // As `counts(exponential)`, but a comparison would make the exponential exact, and slow.
      const id limit = constant(job_.term_kind() == kind::float32 ? 88 : 709);
      own = {{exponential, weight},
             formula("has_share and (weight != 0 or score - top < limit)",
                     {has_share, weight, score, top, limit})};
      part = formula("exponential * weight", {exponential, weight});
    }
    const id inverse =
        formula("1 / total",
                {read(again(fold_kind::sum, formula("where(mask, part, 0)", {own.mask, part})))});
    own.factors.push_back(inverse);
    std::vector<weighted_root> roots = parts.weights(build_, own, [&](id others) {
      adjoint without = own;
      without.factors[0] = ratio(others, top);
      return without;
    });
    if (weight != no_node)
      roots.push_back({weight, {{exponential, inverse}, nodes_.both(has_share, counts(score))}});
    return {own, roots};
  }

  std::vector<weighted_root> in_softmax() const {
    const id score =
        job_.weight == no_node
            ? job_.score
            : formula("where(weight != 0, score + log(weight), -inf)", {job_.weight, job_.score});
    auto [own, roots] = shares_of(job_.score, read(again(fold_kind::max, score, true)));
    const id apart = formula("term - mean", {job_.term, read(result_of(fold_kind::mean))});
    for (weighted_root& one : roots) one.weight.factors.push_back(apart);
    roots.insert(roots.begin(), {job_.term, own});
    for (weighted_root& one : roots)
      one.weight.mask = nodes_.both(one.weight.mask, counts(job_.term));
    return roots;
  }

  /// Zeros are left out of the product. Their sum is 0 too, but has the derivative that they give
  /// it.
  id product_of_others() const {
    const id term = nodes_.cast(job_.term, kind::float64);
    const id is_zero = formula("term == 0", {term});
    const id factor = formula("where(is_zero, 1, term)", {is_zero, term});
    const id zero = formula("where(is_zero, term, 0)", {is_zero, term});
    const id others =
        formula("zeros - is_zero",
                {read(again(fold_kind::sum, nodes_.cast(is_zero, kind::int64))), is_zero});
    const id rest = formula("product / factor", {read(again(fold_kind::prod, factor)), factor});
    const id weight = formula(
        "where(others == 0, rest, where(others == 1 and abs(rest) < inf, rest * (all - own), 0))",
        {others, rest, read(again(fold_kind::sum, zero)), zero});
    return nodes_.cast(weight, job_.term_kind());
  }

  /// For min and max, whose only items are those picked. The axis t runs through a result's
  /// scalars.
  linearised picked(fold_kind fold) const {
    item_space items{&build_, items_.room, items_.extents};
    items.extents.erase(index_j);
    const int width = nodes_[job_.term].width;
    if (job_.keep > 0 || width > 0)
      items.extents[build_.t] = index_t{greater(job_.keep, 1)} * greater(width, 1);
    const id c = job_.keep > 0 && width > 0
                     ? formula("t % width", {build_.t, nodes_.integer(width)})
                     : build_.t;
    const axes kept = items.free();
    const id j =
        build_.read(result_of(has(fold, picks_least) ? fold_kind::argmin : fold_kind::argmax),
                    job_.has_batch, kept);
    items.fixed = {{index_j, j}};
    items.mask = formula("j >= 0", {j});
    linearised map = summed(items, {{nodes_.component(job_.term, c), {}}}, kept);
    map.has_own_items = true;
    return map;
  }

  id scan(fold_kind fold, id term, id decay, tilefold::scan_options direction,
          bool is_constant = false) const {
    return read(scan_array(fold, term, decay, direction, is_constant));
  }
  named_array scan_array(fold_kind fold, id term, id decay, tilefold::scan_options direction,
                         bool is_constant = false) const {
    return again(fold, term, is_constant, [&](typed_call& job) {
      job.direction = direction;
      if (decay == no_node) return;
      const kind type = greater(nodes_[term].type, nodes_[decay].type);
      job.term = nodes_.cast(term, type);
      job.decay = nodes_.cast(decay, type);
    });
  }

  /// The change of every scan is a recurrence h = decay * h + term, whose transpose is the same
  /// from the other end.
  linearised scanned(fold_kind fold) const {
    if (fold == fold_kind::logsumexp) return scanned_exponentials();
    const id term = job_.term;
    const tilefold::scan_options before{.exclusive = true, .reverse = job_.direction.reverse};
    std::vector<weighted_root> roots{{term, {}}};
    adjoint& weight = roots[0].weight;
    id decay = job_.decay;
    if (fold == fold_kind::prod) {
      decay = term;
      weight = {{scan(fold, term, no_node, before)}};
    } else if (has(fold, picks)) {  // a tie goes to the lowest j
      const id best = scan(fold, term, no_node, before, true);
      const bool is_least = has(fold, picks_least);
      weight.mask = nodes_.apply(before.reverse ? op::less_equal : op::less,
                                 {is_least ? term : best, is_least ? best : term});
      decay = nodes_.cast(nodes_.apply(op::logical_not, {weight.mask}), job_.term_kind());
    } else if (decay != no_node && (nodes_[decay].depends & on_memory) != 0) {
      roots.push_back(
          {decay,
           {{job_.direction.exclusive ? read(result_of(fold)) : scan(fold, term, decay, before)}}});
    }
    return recurring(std::move(roots), decay);
  }

  /// In float64, as a long product of decays must undo the sums that they came from.
  linearised scanned_exponentials() const {
    const tilefold::scan_options through{.reverse = job_.direction.reverse};
    const tilefold::scan_options before{.exclusive = true, .reverse = through.reverse};
    const id wide = nodes_.cast(job_.term, kind::float64);
    const exponent_parts parts = parts_of(wide);
    id earlier_top = scan(fold_kind::max, wide, no_node, before, true);
    id top = scan(fold_kind::max, wide, no_node, through, true);
    id has_result = no_node;
    if (!parts.logs.empty()) {
      // Weights of 0 at a row's start move its later results, so they take its first finite top.
      has_result = formula("top != -inf", {job_.direction.exclusive ? earlier_top : top});
      const id first = scan(fold_kind::min, formula("where(top > -inf, top, inf)", {top}), no_node,
                            {.reverse = !through.reverse}, true);
      top = formula("where(top == -inf, first, top)", {top, first});
      earlier_top = formula("where(earlier == -inf, min(top, 1e308), earlier)", {earlier_top, top});
    }
    const id own = ratio(wide, top);
    const id rescale = ratio(earlier_top, top);
    const id sum = scan(fold_kind::sum, own, rescale, before);
    const id inverse = formula("1 / where(total == 0, 1, total)",
                               {formula("sum * rescale + own", {sum, rescale, own})});
    const id has_share = formula("rest != -inf", {parts.rest});
    const auto slope_at = [&](id exponent) {
      return adjoint{{ratio(exponent, top), inverse}, has_share};
    };
    return recurring(
        parts.weights(build_, slope_at(wide), slope_at),
        formula("where(sum == 0, 1, sum) * rescale * inverse", {sum, rescale, inverse}),
        has_result);
  }

  /// The results change only where `has_result`, if that is given.
  linearised recurring(std::vector<weighted_root> roots, id decay, id has_result = no_node) const {
    const auto apply = [*this, decay, has_result](id change) {
      named_array all = scan_array(fold_kind::sum, change, decay, job_.direction);
      if (has_result == no_node) return all;
      item_space results{&build_, items_.room, items_.extents, {}, has_result};
      if (job_.is_ragged_scan()) results.extents.erase(index_i);
      return results.total(read(all), kept_, job_.has_batch);
    };
    const auto transposed = [*this, decay, has_result](const named_array& seed) {
      const id own = differentiator(build_, false).masked(read(seed), has_result);
      const tilefold::scan_options back{.exclusive = job_.direction.exclusive,
                                        .reverse = !job_.direction.reverse};
      if (decay == no_node || back.exclusive) return scan(fold_kind::sum, own, decay, back);
      const id later = scan(fold_kind::sum, formula("decay * seed", {decay, own}), decay,
                            {.exclusive = true, .reverse = back.reverse});
      return formula("seed + later", {own, later});
    };
    return {items_, std::move(roots), nodes_[job_.term].width, apply, transposed};
  }

  linearised binned() const {
    item_space items = items_;
    const auto [bin, inside] =
        job_.operation == call_kind::scatter ? window(items) : histogram_bin();
    items.mask = nodes_.both(items.mask, inside);
    return {items,
            {{job_.term, {}}},
            nodes_[job_.term].width,
            [*this](id change) { return again(fold_kind::sum, change); },
            [*this, k = bin](const named_array& seed) {
              return build_.read(seed, job_.has_batch, {k});
            },
            true};
  }

  /// An item's bin, and whether it has one. The axis t runs through a window.
  std::pair<id, id> window(item_space& items) const {
    const id start = formula("int64(floor(start))", {job_.key});  // the lowest int64, if not finite
    const index_t width = lesser(job_.width, job_.bins);
    if (width != 1) items.extents[build_.t] = width;
    const id k = formula("max(start, 0) + t", {start, width != 1 ? build_.t : nodes_.integer(0)});
    items.fixed = {{index_k, k}};
    return {k, formula("start < bins and k < bins and k - width < start",
                       {start, build_.count(job_.bins), k, build_.count(job_.width)})};
  }

  /// x <= y, with neither rounded.
  id at_most(id x, id y) const {
    if (is_real(nodes_[x].type) == is_real(nodes_[y].type)) return formula("x <= y", {x, y});
    if (is_real(nodes_[x].type))
      return formula("x < -2.0**63 or (x < 2.0**63 and int64(ceil(x)) <= y)", {x, y});
    return formula("y >= 2.0**63 or (y >= -2.0**63 and x <= int64(floor(y)))", {y, x});
  }

  /// The histogram's edge k, as it compares that with a key. The last even one is `no_node`.
  id edge(id k) const {
    if (job_.edges) return build_.read(*job_.edges, false, {k});
    const even_rule& even = job_.even;
    const auto number = [&]<class T>(T value) {
      return nodes_.number({"an edge", kind_of<T>, bits_of(value)});
    };
    if (even.exact && !is_real(nodes_[job_.key].type)) {
      if (greater(-even.low, even.high) >= 0x1p63 || even.high - even.low >= 0x1p63)
        refuse("a histogram of integers has no gradient over a range that int64 cannot span");
      const id bins = build_.count(job_.bins);
      const id width = number(even.exact_high - even.exact_low);
      if (k == no_node) return number(even.exact_high);
      return formula("low + k * (width // bins) - (-k * (width % bins)) // bins",
                     {number(even.exact_low), k, width, bins});
    }
    const id step = number((even.high - even.low) / static_cast<double>(job_.bins));
    const id own =
        k == no_node ? number(even.high) : formula("k * step + low", {k, step, number(even.low)});
    return nodes_[job_.key].type == kind::float32 ? nodes_.cast(own, kind::float32) : own;
  }

  /// By halving.
  std::pair<id, id> histogram_bin() const {
    id k = nodes_.integer(0);
    const id inside =
        nodes_.both(at_most(edge(k), job_.key),
                    at_most(job_.key, edge(job_.edges ? build_.count(job_.bins) : no_node)));
    for (index_t count = job_.bins; count > 1; count -= count / 2) {
      const id middle = formula("k + half", {k, build_.count(count / 2)});
      k = formula("where(reaches, middle, k)", {at_most(edge(middle), job_.key), middle, k});
    }
    return {k, inside};
  }

  statement_builder& build_;
  graph& nodes_;
  const program& made_;
  typed_call job_;
  item_space items_;
  axes kept_;  // the indices that the result has
};

}  // namespace

linearised linearise(statement_builder& build, const program& made, const typed_call& job,
                     const result& out) {
  typed_call own = job;
  if (const auto& part = out.part) {
    own.term = build.nodes.slice(job.term, part->first, part->width);
    std::erase_if(own.results, [&](const result& one) { return one.part->first != part->first; });
  }
  return linearisation(build, made, std::move(own)).of(out.fold);
}

}  // namespace tilefold::detail::engine
