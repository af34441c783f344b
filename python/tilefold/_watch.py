"""Ways to look into the calls that this thread makes."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import ParamSpec

from . import _setting

Arguments = ParamSpec("Arguments")

_HOMES_OF_CALLS = ("tilefold._calls", "tilefold._fourier")


class Explanation(str):
    """Text that a prompt shows as it would print."""

    __repr__ = str.__str__


def explain(
    call: Callable[Arguments, object], /, *arguments: Arguments.args, **options: Arguments.kwargs
) -> str:
    """Says how a call would run, and runs nothing.

    The text has what each loop computes, the algorithm with its reason, and the plan. On a GPU it
    has the generated source too.

    >>> import tilefold as tf
    >>> tf.explain(tf.reduce, "sin(a[i]) * b[j]", {"a": [1.0, 2.0], "b": [3.0, 4.0]})
    for each i:
      v3 = a[i]  # float64
      v4 = sin(v3)  # float64
    ...
    algorithm: direct, over all items, since ...
    plan: cpu packed: ...
    """
    if getattr(call, "__module__", None) not in _HOMES_OF_CALLS or isinstance(call, type):
        raise TypeError(
            "explain takes the call first, as in tf.explain(tf.reduce, formula, data). "
            "That may be reduce, scan, tabulate, pairs, scatter, histogram or fourier"
        )
    with _setting.changed(explains=True):
        return Explanation(call(*arguments, **options))


def progress(callback: Callable[[float], object]) -> AbstractContextManager[None]:
    """Has long calls report the share of their work that is done, several times a second."""
    return _setting.changed(watcher=callback)
