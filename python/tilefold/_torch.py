"""Calls on tensors that PyTorch is recording, mapping or compiling."""

import functools
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch._subclasses.fake_tensor import is_fake

from . import _gradients, _mapping
from ._job import Call, Job
from ._kinds import Array
from ._operands import execute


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


def extent(size: Any) -> int:
    """A symbolic size's present value, which int() would bind the compiled program to."""
    value = size.node.hint if isinstance(size, torch.SymInt) else size
    if value is None:
        raise ValueError(
            "a compiled call cannot take an array whose shape depends on data. Use where="
        )
    return int(value)


def _is_watched(tensors: Sequence[Array]) -> bool:
    """Whether something records PyTorch's operators, and so must see a call as one."""
    return bool(torch._C._len_torch_dispatch_stack()) or any(map(is_fake, tensors))


def run(job: Job, tensors: Sequence[Array]) -> Sequence[Array]:
    wanted = [place for place, x in enumerate(tensors) if x.requires_grad]
    if wanted and torch.is_grad_enabled():
        _gradients.check_differentiable(job, job.outline(tensors, extent), wanted)
    results: Sequence[Array] = _Recorded.apply(job, *tensors)
    return results


def _run_plainly(job: Job, tensors: Sequence[Array]) -> Sequence[Array]:
    return execute(job.call, job.data(tensors), tensors[len(job.names) :], is_plain=True)


def _gradients_by(
    runner: Any,
    job: Job,
    tensors: Sequence[Array],
    results: Sequence[Array],
    seeds: Sequence[Array],
    wanted: Sequence[int],
) -> list[Array | None]:
    """PyTorch's gradient of a complex function is that of its conjugate."""
    seeds = [None if seed is None else seed.conj() for seed in seeds]
    found = _gradients.gradients(runner, torch.detach, job, tensors, results, seeds, wanted)
    return [None if gradient is None else gradient.conj() for gradient in found]


class _Recorded(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(job: Job, *tensors: Array) -> tuple[Array, ...]:
        if _is_watched(tensors):
            return tuple(_call(_encoded(job), list(tensors)))
        return tuple(_run_plainly(job, tensors))

    @staticmethod
    def setup_context(context: Any, inputs: tuple[Any, ...], output: tuple[Array, ...]) -> None:
        context.job, *tensors = inputs
        context.save_for_backward(
            *tensors, *(output if _gradients.needs_results(context.job) else ())
        )
        context.mark_non_differentiable(*(x for x in output if x.dtype == torch.int64))
        context.set_materialize_grads(False)

    @staticmethod
    def backward(context: Any, *seeds: Array) -> tuple[Array | None, ...]:
        job, saved, needs = context.job, context.saved_tensors, context.needs_input_grad[1:]
        tensors, results = list(saved[: len(needs)]), list(saved[len(needs) :])
        wanted = [place for place, is_needed in enumerate(needs) if is_needed]
        if any(x is not None and torch._C._functorch.is_legacy_batchedtensor(x) for x in seeds):
            raise ValueError(
                "Tilefold takes no vectorize or is_grads_batched. Use torch.func.jacrev"
            )
        seeds = tuple(x.to_dense() if x is not None and x.is_sparse else x for x in seeds)
        is_recorded = torch.is_grad_enabled() or torch._C._are_functorch_transforms_active()
        if _is_watched(tensors) and not is_recorded:
            found = iter(_backward(_encoded(job), tensors, results, list(seeds), wanted))
            return None, *(next(found) if is_needed else None for is_needed in needs)
        shares = _gradients_by(
            run if is_recorded else _run_plainly, job, tensors, results, seeds, wanted
        )
        for place in wanted:
            if shares[place] is None:
                shares[place] = torch.zeros_like(tensors[place])
        return None, *shares

    @staticmethod
    def jvp(context: Any, *tangents: Array) -> None:
        raise ValueError("Tilefold has no gradients in forward mode. Use backward, grad or jacrev")

    @staticmethod
    def vmap(info: Any, axes: tuple[int | None, ...], job: Job, *tensors: Array) -> tuple[Any, Any]:
        is_mapped = [axis is not None for axis in axes[1:]]
        moved = [
            x if axis is None else x.movedim(axis, 0)
            for x, axis in zip(tensors, axes[1:], strict=True)
        ]
        if _mapping.can_batch(job, is_mapped):
            results = _mapping.run_mapped(run, torch, job, moved, is_mapped, info.batch_size)
        elif info.batch_size == 0:
            raise ValueError("vmap needs at least one value of offsets, edges or a Fourier sum")
        else:
            each = [
                run(job, [x[k] if flag else x for x, flag in zip(moved, is_mapped, strict=True)])
                for k in range(info.batch_size)
            ]
            results = [torch.stack(result) for result in zip(*each, strict=True)]
        return tuple(results), (0,) * len(results)


# A compiler sees a call and its gradients as two operators. It prints their arguments into the code
# that it generates, so the job goes as digits.


def _encoded(job: Job) -> str:
    return json.dumps([job.call, job.numbers, job.names]).encode().hex()


@functools.lru_cache(maxsize=256)
def _decoded(digits: str) -> Job:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    call, numbers, names = frozen(json.loads(bytes.fromhex(digits)))
    return Job(Call(*call), numbers, names)


def _run_encoded(digits: str, tensors: list[Array]) -> list[Array]:
    return list(_run_plainly(_decoded(digits), tensors))


def _empty_results(digits: str, tensors: list[Array]) -> list[Array]:
    """Their extents are the tensors' own, which may be symbols."""
    job = _decoded(digits)
    call, outline = job.call, job.outline(tensors, extent)
    data, guides = job.data(tensors), job.guides(tensors)
    extents = dict(outline.extents)
    for step in outline.steps:
        if step.does == "read":
            shape = data[step.detail].shape[step.detail in call.batch :]
            if step.operands in ([0], [1], [0, 1], [1, 0]):
                extents.update(
                    ("ij"[n], size) for n, size in zip(step.operands, shape, strict=False)
                )
            if step.width:
                int(shape[-1])  # which binds the program to it
    if "offsets" in guides:
        extents["i"] = guides["offsets"].shape[0] - 1

    if call.operation == "fourier":
        leading = [] if call.frequencies else [guides.get("frequencies", guides["values"]).shape[0]]
    elif "bins" in guides:
        leading = [guides["bins"].shape[0] - 1]
    else:
        axes = {"reduce": "i", "tabulate": "ij", "scan": "j" if guides else "ij"}
        leading = [extents[x] for x in axes.get(call.operation, "") if x in extents]
    leading = [data[name].shape[0] for name in call.batch[:1]] + leading
    like = max(tensors, key=lambda tensor: tensor.is_cuda)
    return [
        like.new_empty([*leading, *shape[len(leading) :]], dtype=getattr(torch, dtype))
        for dtype, shape in outline.outputs
    ]


def _run_backward(
    digits: str, tensors: list[Array], results: list[Array], seeds: list[Array], wanted: list[int]
) -> list[Array]:
    found = _gradients_by(_run_plainly, _decoded(digits), tensors, results, seeds, wanted)
    gradients = _empty_gradients(digits, tensors, results, seeds, wanted)
    for place, gradient in zip(wanted, gradients, strict=True):
        gradient.zero_() if found[place] is None else gradient.copy_(found[place])
    return gradients


def _empty_gradients(
    digits: str, tensors: list[Array], results: list[Array], seeds: list[Array], wanted: list[int]
) -> list[Array]:
    return [tensors[place].new_empty(tensors[place].shape) for place in wanted]


def _operator(name: str, schema: str, real: Any, fake: Any) -> Any:
    made = torch.library.custom_op(f"tilefold::{name}", real, mutates_args=(), schema=schema)
    made.register_fake(fake)
    return made


_call = _operator("call", "(str job, Tensor[] tensors) -> Tensor[]", _run_encoded, _empty_results)
_backward = _operator(
    "backward",
    "(str job, Tensor[] tensors, Tensor[] results, Tensor?[] seeds, int[] wanted) -> Tensor[]",
    _run_backward,
    _empty_gradients,
)
