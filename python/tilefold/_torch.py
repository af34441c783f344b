"""Calls on tensors that PyTorch is recording, mapping or compiling."""

import functools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch._subclasses.fake_tensor import is_fake

from . import _derivatives, _mapping
from ._job import Call, Derivative, Description, Form, Job
from ._kinds import Array, kind_of
from ._operands import execute

library = torch
_KIND: Any = kind_of(torch.empty(0))


def converted(value: Any, like: Array) -> Array:
    return (
        value
        if isinstance(value, torch.Tensor)
        else torch.tensor(np.array(value, order="C"), device=like.device)
    )


def known(value: Any) -> Any:
    """Binds the compiled program to a symbolic number's present value."""
    if isinstance(value, (torch.SymInt, torch.SymFloat)):
        return int(value) if isinstance(value, torch.SymInt) else float(value)
    return [known(item) for item in value] if isinstance(value, (list, tuple)) else value


def form_of(array: Array) -> Form:
    is_known = type(array) is torch.Tensor and not array._has_symbolic_sizes_strides
    return array.dtype, array.shape if is_known else tuple(map(_extent, array.shape))


def _extent(size: Any) -> int:
    """A symbolic size's present value, which int() would bind the compiled program to."""
    value = size.node.hint if isinstance(size, torch.SymInt) else size
    if value is None:
        raise ValueError(
            "a compiled call cannot take an array whose shape depends on data. Use where="
        )
    return int(value)


@dataclass(slots=True)
class _Record:
    """No tuple, which torch.func would take apart."""

    job: Job
    facts: Description


def run(job: Job, tensors: Sequence[Array], facts: Description | None = None) -> Sequence[Array]:
    facts = facts or job.describe(tensors, form_of)
    if torch.is_grad_enabled() and any([x.why_constant for x in facts.inputs]):
        wanted = [place for place, x in enumerate(tensors) if x.requires_grad]
        _derivatives.check_differentiable(job, facts, wanted)
    recorded = _Transformed if torch._C._are_functorch_transforms_active() else _Recorded
    results: Sequence[Array] = recorded.apply(_Record(job, facts), *tensors)
    return results


def _run_plainly(job: Job, tensors: Sequence[Array]) -> Sequence[Array]:
    return execute(job.call, job.data(tensors), job.extras(tensors), is_plain=True)


def _forward(job: Job, tensors: Sequence[Array]) -> tuple[Array, ...]:
    if _KIND.is_watched() or any([is_fake(x) for x in tensors if type(x) is not torch.Tensor]):
        return tuple(_call(_encoded(job), list(tensors)))
    return tuple(_run_plainly(job, tensors))


def _remember(
    context: Any, record: _Record, tensors: Sequence[Array], results: Sequence[Array]
) -> None:
    context.record = record
    saved = (*tensors, *results) if record.facts.reuses_results else tensors
    context.save_for_backward(*saved)
    context.save_for_forward(*saved)
    context.set_materialize_grads(False)


class _Recorded(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(context: Any, record: _Record, *tensors: Array) -> tuple[Array, ...]:
        results = _forward(record.job, tensors)
        _remember(context, record, tensors, results)
        return results

    @staticmethod
    def backward(context: Any, *seeds: Array) -> tuple[Array | None, ...]:
        job, saved, needs = context.record.job, context.saved_tensors, context.needs_input_grad[1:]
        tensors, results = saved[: len(needs)], saved[len(needs) :]
        wanted = tuple([place for place, is_needed in enumerate(needs) if is_needed])
        is_recorded = torch.is_grad_enabled() or job.call.derivatives or _KIND.traces_all()
        found = _derivatives.gradients(
            run if is_recorded else _forward,
            job,
            tensors,
            results,
            list(map(_plain_seed, seeds)),
            wanted,
        )
        for place in wanted:
            gradient, tensor = found[place], tensors[place]
            if gradient is None:
                found[place] = torch.zeros_like(tensor)
            elif gradient.is_cuda != tensor.is_cuda:
                found[place] = gradient.to(tensor.device)
        return None, *found

    @staticmethod
    def jvp(context: Any, _: None, *changes: Array) -> tuple[Array | None, ...]:
        tensors, results = (
            context.saved_tensors[: len(changes)],
            context.saved_tensors[len(changes) :],
        )
        record = context.record
        return tuple(
            _derivatives.tangents(run, record.job, tensors, results, changes, record.facts)
        )


def _plain_seed(seed: Array | None) -> Array | None:
    if seed is None:
        return None
    if torch._C._functorch.is_legacy_batchedtensor(seed):
        raise ValueError("Tilefold takes no vectorize or is_grads_batched. Use torch.func.jacrev")
    return seed.to_dense() if seed.is_sparse else seed


class _Transformed(_Recorded):
    """The form that torch.func needs. Any call of it takes PyTorch far longer."""

    @staticmethod
    def forward(record: _Record, *tensors: Array) -> tuple[Array, ...]:  # type: ignore[override]
        return _forward(record.job, tensors)

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: tuple[Array, ...]) -> None:
        _remember(context, inputs[0], inputs[1:], output)

    @staticmethod
    def vmap(
        info: Any, axes: tuple[int | None, ...], record: _Record, *tensors: Array
    ) -> tuple[Any, Any]:
        job, is_mapped = record.job, [axis is not None for axis in axes[1:]]
        moved = [
            x if axis is None else x.movedim(axis, 0)
            for x, axis in zip(tensors, axes[1:], strict=True)
        ]
        if _mapping.can_batch(job, is_mapped):
            results = _mapping.run_mapped(
                run, torch, form_of, job, moved, is_mapped, info.batch_size
            )
        elif info.batch_size == 0:
            raise ValueError("vmap needs at least one value of offsets, pairs or edges")
        else:
            each = [
                run(job, [x[k] if flag else x for x, flag in zip(moved, is_mapped, strict=True)])
                for k in range(info.batch_size)
            ]
            results = [torch.stack(result) for result in zip(*each, strict=True)]
        return tuple(results), (0,) * len(results)


# A compiler sees a call as one operator. It prints the arguments into the code that it generates,
# so the job goes as digits.


def _encoded(job: Job) -> str:
    fields = (job.call[:-1], job.numbers, job.names)  # all but the names that were `needed`
    return json.dumps(fields, default=lambda z: [z.real, z.imag]).encode().hex()


@functools.lru_cache(maxsize=256)
def _decoded(digits: str) -> Job:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    fields, numbers, names = frozen(json.loads(bytes.fromhex(digits)))
    call = Call(*fields)
    numbers = tuple((name, complex(*x) if isinstance(x, tuple) else x) for name, x in numbers)
    return Job(
        call._replace(derivatives=tuple(Derivative(*x) for x in call.derivatives)), numbers, names
    )


def _run_encoded(digits: str, tensors: list[Array]) -> list[Array]:
    return list(_run_plainly(_decoded(digits), tensors))


def _empty_results(digits: str, tensors: list[Array]) -> list[Array]:
    """Their extents are the tensors' own, which may be symbols."""
    job = _decoded(digits)
    own = tensors[: len(job.names) + len(job.call.option_arrays)]
    facts = job._replace(call=job.call._replace(derivatives=())).describe(own, form_of)
    for tensor, use in zip(own, facts.inputs, strict=True):
        for axis in range(use.fixed_axes):
            int(tensor.shape[-1 - axis])  # which binds the program to it
    shapes = [list(output.shape) for output in facts.outputs]
    for shape, output in zip(shapes, facts.outputs, strict=True):
        for place, (array, axis, shift) in enumerate(output.origins):
            shape[place] = shape[place] if array < 0 else own[array].shape[axis] + shift
    for step in job.call.derivatives:
        shapes = (
            [shapes[n] for n in step.outputs]
            if step.is_forward
            else [tensors[n].shape for n in step.inputs]
        )
    like = max(tensors, key=lambda tensor: tensor.is_cuda)
    dtypes = [getattr(torch, output.dtype) for output in job.describe(tensors, form_of).outputs]
    return [like.new_empty(shape, dtype=dtype) for shape, dtype in zip(shapes, dtypes, strict=True)]


_call = torch.library.custom_op(
    "tilefold::call",
    _run_encoded,
    mutates_args=(),
    schema="(str job, Tensor[] tensors) -> Tensor[]",
)
_call.register_fake(_empty_results)
