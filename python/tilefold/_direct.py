"""A short way for the commonest small call: numbers, and plain PyTorch tensors on one device.

It saves a third of such a call's time. All else, and every bad array, is left to `_operands`.
"""

from collections.abc import Mapping
from typing import Any

from . import _core, _machine
from ._job import Call
from ._kinds import BY_LIBRARY, Array, Torch, raise_no_room


def execute(call: Call, data: Mapping[str, Any]) -> list[Array] | None:
    torch = BY_LIBRARY.get("torch")
    if not isinstance(torch, Torch) or call.guides or call.device or torch.traces_all():
        return None
    lent: dict[str, object] = {}
    like = None
    for name, value in data.items():
        kind = type(value)
        if type(name) is not str or not name.isascii():
            return None
        if kind is float or (kind is int and abs(value) < 2**63):
            lent[name] = value
            continue
        if (
            kind not in torch.plain
            or (value.requires_grad and torch.library.is_grad_enabled())
            or value.dtype not in torch.dtypes
            or value.is_neg()
            or value._is_zerotensor()
            or (like is not None and value.device != like.device)
        ):
            return None
        like = value
        try:
            lent[name] = torch.lend(value)
        except (BufferError, RuntimeError):
            return None

    if like is not None and like.is_cuda:
        _machine.require_gpu()
        gpu = like.get_device()
        stream = torch.stream_on(gpu)
    elif like is not None and like.is_cpu:
        gpu = stream = None
    else:
        return None
    results = []

    def allocate(shape: list[int], dtype: str) -> object:
        try:
            results.append(torch.empty(shape, dtype, like))
        except RuntimeError as error:
            raise_no_room(error, shape, dtype)
        return torch.lend(results[-1])

    _core.run(call, lent, [], [], stream, gpu, gpu is None, allocate, None, None)
    return results
