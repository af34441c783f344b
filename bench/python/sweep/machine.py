"""What a device can do at most, as measured in this run, and a clock for it."""

import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from .case import Case

KERNELS = r"""
template <class T, class Step> __device__ void chains(T* unused, Step step) {
  T values[16];
  for (int c = 0; c < 16; ++c) values[c] = threadIdx.x + c;
#pragma unroll 32
  for (int k = 0; k < 1024; ++k) for (T& value : values) value = step(value);
  T total = 0;
  for (T value : values) total += value;
  if (total < 0) *unused = total;
}
extern "C" __global__ void single(float* x) { chains(x, [a = *x](float v) { return v * a + 1; }); }
extern "C" __global__ void twice(double* x) { chains(x, [a = *x](double v) { return v * a + 1; }); }
extern "C" __global__ void special(float* x) {
  chains(x, [](float v) { asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(v)); return v; });
}
"""


def seconds(run: Callable[[], object], device: str, batches: int = 5) -> float:
    """The median of so many batches of at least 1 ms; of at most 3 past 10 ms."""

    def on_host(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            run()
        return (time.perf_counter() - start) / calls

    def on_gpu(calls: int) -> float:
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        run()  # keeps the GPU busy while the first timed call is queued
        start.record()
        on_host(calls)
        stop.record()
        stop.synchronize()
        return float(start.elapsed_time(stop)) / 1000 / calls

    batch = on_gpu if device == "cuda" else on_host
    first = batch(1)
    batches = min(batches, 3) if first > 0.01 else batches
    return statistics.median(batch(1 + int(1e-3 / first)) for _ in range(batches))


def in_turns(one: Case, other: Case, device: str) -> float:
    """The other's time over the one's. A slow spell of the machine falls on both."""
    ratios = (seconds(other.run, device, 1) / seconds(one.run, device, 1) for _ in range(9))
    return statistics.median(ratios)


def touched(view: Tensor, sector: int) -> tuple[float, float]:
    """The bytes of the sectors that hold any of its elements, and of those that hold more."""
    size = view.element_size()
    steps = zip(view.stride(), view.shape, strict=True)
    axes = sorted((step * size, count) for step, count in steps if count > 1 and step)
    run = size
    while axes and axes[0][0] - run < sector:
        step, count = axes.pop(0)
        run += (count - 1) * step
    grain = math.gcd(sector, *(step for step, _ in axes))  # runs start at its multiples
    whole = (math.ceil(run / grain) * grain + sector - grain) * math.prod(n for _, n in axes)
    gaps = view.numel() // view.shape[-1] if view.stride(-1) == 1 else view.numel()
    return whole, 0 if whole < view.nbytes + sector else min(whole, gaps * sector)


@dataclass
class Rates:
    """Bytes and operations a second."""

    name: str
    sector: int
    read: float
    write: float
    single: float
    double: float
    special: float | None  # a CPU has no unit for them

    def ceiling(self, case: Case) -> tuple[float, str]:
        """The least time that a case can take, and what binds it."""
        written = [touched(view, self.sector) for view in case.writes]
        read = sum(touched(view, self.sector)[0] for view in case.reads)
        read += sum(shared for _, shared in written)  # to keep their other bytes
        memory = read / self.read + sum(whole for whole, _ in written) / self.write
        work = case.work
        if self.special is None:
            busy = (work.single + 12 * work.special) / self.single + work.double / self.double
        else:
            issued = (work.single + work.double + work.special) / self.single
            busy = max(issued, work.double / self.double, work.special / self.special)
        return max((memory, "memory"), (busy, "arithmetic"))


def measure(device: str) -> Rates:
    x = torch.rand(1 << (28 if device == "cuda" else 26), device=device)
    read, write = (  # many times, since one slow moment would flatter every case
        x.nbytes / statistics.median(seconds(run, device) for _ in range(40))
        for run in (x.sum, partial(x.fill_, 0.5))
    )
    if device == "cpu":
        a = np.ones((2048, 2048))
        single, double = (
            len(a) ** 3 / seconds(partial(np.matmul, b, b.copy()), device)
            for b in (np.float32(a), a)
        )
        return Rates(f"{torch.get_num_threads()} threads", 64, read, write, single, double, None)
    import cupy  # noqa: PLC0415

    module = cupy.RawModule(code=KERNELS, options=("-std=c++17",))

    def rate(name: str) -> float:
        kernel, blocks = module.get_function(name), 16384
        taken = seconds(lambda: kernel((blocks,), (256,), (x.data_ptr(),)), device)
        return blocks * 256 * 16 * 1024 / taken

    name = torch.cuda.get_device_name()
    return Rates(name, 32, read, write, rate("single"), rate("twice"), rate("special"))
