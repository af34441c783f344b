"""Differentiates a typed graph backwards, by the derivatives in the engine's table of functions."""

import functools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ._job import Outline, Step
from ._terms import Read, Term, across, component, counting, formula, joined, vector

SMALLEST_NORMAL = {"float32": "1.1754944e-38", "float64": "2.2250738585072014e-308"}
ZERO = Term("0")
MOST_FACTORS = 12  # or a long chain of products would be spelt again for each of its links


class Adjoint(NamedTuple):
    """A product, or 0 where the mask is false, whatever NaN the factors then hold.

    For a vector, scalar factors and a scalar mask stand for every component.
    """

    factors: tuple[Term, ...]
    mask: Term | None = None

    def times(self, factors: Iterable[Term], mask: Term | None = None) -> "Adjoint":
        own = self.factors if len(self.factors) <= MOST_FACTORS else self._groups()
        return Adjoint((*own, *factors), both(self.mask, mask))

    def product(self) -> Term:
        return joined("*", self._groups())

    def _groups(self) -> list[Term]:
        """The products of the factors along i, along j and along both, with scalars first.

        The engine takes the first two out of its inner loop.
        """
        groups: dict[tuple[int, bool], list[Term]] = defaultdict(list)
        for factor in sorted(self.factors, key=lambda factor: (factor.width, len(factor.axes))):
            axes = factor.axes - {"b"}
            side = 0 if axes <= {"i"} else 1 if axes == {"j"} else 2
            groups[side, side == 2 and factor.width > 0].append(factor)
        products = [joined("*", groups[key]) for key in sorted(groups)]
        return sorted(products, key=lambda product: product.width > 0)

    def value(self) -> Term:
        return masked(self.product(), self.mask)


def masked(term: Term, mask: Term | None) -> Term:
    return term if mask is None else formula("where(m, x, 0)", m=mask, x=term)


def both(one: Term | None, other: Term | None) -> Term | None:
    return other if one is None else one if other is None else joined("and", [one, other])


def adjoints_of_reads(
    outline: Outline,
    terms: Sequence[Term],
    seeds: Iterable[tuple[str, Adjoint]],
    wanted: Collection[str],
) -> Iterator[tuple[str, Read, Term]]:
    """From the adjoints of roots, gives each read of a wanted array with its name and adjoint."""
    steps = outline.steps
    varies: list[bool] = []
    for step in steps:
        leads = step.derivatives or step.does in ("vec", "component")
        own = step.does == "read" and step.detail in wanted
        passes = bool(leads) and any(varies[n] for n in step.operands)
        varies.append(step.dtype.startswith("float") and (own or passes))

    whole: dict[int, list[Adjoint]] = defaultdict(list)
    picked: dict[int, dict[int, list[Adjoint]]] = defaultdict(lambda: defaultdict(list))
    for root, seed in seeds:
        whole[outline.roots[root]].append(seed)
    for n in reversed(range(len(steps))):
        step, term = steps[n], terms[n]
        if n in picked:
            whole[n].append(_packed(picked[n], step.width))
        if not varies[n] or n not in whole:
            continue
        adjoint = _total(whole[n])
        if isinstance(term, Read):
            value = adjoint.value()
            yield (
                step.detail,
                term,
                value if value.width == term.width else vector([value] * term.width),
            )
        elif step.does == "vec":
            product = adjoint.product()
            for c, operand in enumerate(step.operands):
                mask = adjoint.mask and component(adjoint.mask, c)
                whole[operand].append(Adjoint((component(product, c),), mask))
        elif step.does == "component":
            owner, place = step.operands
            if steps[place].does == "constant":
                picked[owner][steps[place].detail].append(adjoint)
            else:
                is_picked = formula("c == n", c=counting(steps[owner].width), n=terms[place])
                whole[owner].append(adjoint.times((), is_picked))
        else:
            for operand, share in _shares(steps, step, term, adjoint):
                if varies[operand]:
                    whole[operand].append(share)


def _shares(
    steps: Sequence[Step], step: Step, term: Term, adjoint: Adjoint
) -> Iterator[tuple[int, Adjoint]]:
    """What a function's adjoint gives to each of its operands."""
    names = dict(zip("xyz", term.operands, strict=False), f=term)
    if step.does == "sqrt" and _is_squared_length(steps[step.operands[0]]):
        # So dist and norm have the gradient 0 at 0, and wherever the square may flush to 0.
        adjoint = adjoint.times((), formula(f"not x < {SMALLEST_NORMAL[step.dtype]}", **names))
    width = max(operand.width for operand in term.operands)
    rules = _rules(step.derivatives, step.dtype)
    for n, (factors, condition) in zip(step.operands, rules, strict=True):
        mask = formula(condition, **names) if condition else None
        share = adjoint.times((formula(factor, **names) for factor in factors), mask)
        yield n, _summed(share, width) if width > steps[n].width else share


@functools.cache
def _rules(derivatives: str, dtype: str) -> list[tuple[list[str], str]]:
    rules = []
    for rule in derivatives.replace("real(", f"{dtype}(").split(";"):
        product, _, condition = rule.strip().partition(" if ")
        rules.append(([x for x in product.split(" * ") if x not in ("", "1")], condition))
    return rules


def _is_squared_length(step: Step) -> bool:
    return step.does == "sqdist" or (step.does == "dot" and len(set(step.operands)) == 1)


def _total(adjoints: Sequence[Adjoint]) -> Adjoint:
    if len(adjoints) == 1:
        return adjoints[0]
    masks = list(dict.fromkeys(adjoint.mask for adjoint in adjoints))
    if len(masks) == 1:
        return Adjoint((joined("+", [adjoint.product() for adjoint in adjoints]),), masks[0])
    return Adjoint((joined("+", [adjoint.value() for adjoint in adjoints]),), _any(masks))


def _any(masks: Sequence[Term | None]) -> Term | None:
    return None if None in masks else joined("or", [mask for mask in masks if mask])


def _packed(components: dict[int, list[Adjoint]], width: int) -> Adjoint:
    """The other components are masked, so their NaN stays out."""
    totals = [_total(components[c]) if c in components else None for c in range(width)]
    values = vector([total.product() if total else ZERO for total in totals])
    if all(total and total.mask is None for total in totals):
        return Adjoint((values,))
    return Adjoint(
        (values,), vector([(total.mask or Term("1")) if total else ZERO for total in totals])
    )


def _summed(adjoint: Adjoint, width: int) -> Adjoint:
    """For a scalar that met a vector."""
    if adjoint.mask and adjoint.mask.width:
        some = formula("n != 0", n=across("sum", formula("m != 0", m=adjoint.mask)))
        return Adjoint((across("sum", adjoint.value()),), some)
    scalars = [factor for factor in adjoint.factors if not factor.width]
    vectors = [factor for factor in adjoint.factors if factor.width]
    total = across("sum", joined("*", vectors)) if vectors else Term(str(width))
    return Adjoint((*scalars, total), adjoint.mask)
