"""`cupyx.profiler`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.hosts.cupy.streams import Device, Event, get_elapsed_time

_MOST_REPEATS = 3
"""Simulated time does not vary, and CuPy's 10,000 repeats would take hours."""


def _described(label: str, seconds: NDArray[np.float64]) -> str:
    us = seconds * 1e6
    spread = f"   +/- {us.std():6.3f} (min: {us.min():9.3f} / max: {us.max():9.3f}) us"
    return f"    {label}: {us.mean():9.3f} us" + spread * (us.size > 1)


@attrs.frozen
class Times:
    name: str
    cpu_times: NDArray[np.float64]
    gpu_times: NDArray[np.float64]
    """With a row for the one device."""

    def to_str(self, show_gpu: bool = False) -> str:
        parts = _described("CPU", self.cpu_times), _described("GPU-0", self.gpu_times[0])
        return f"{self.name:<20}:{' '.join(parts[: 1 + show_gpu])}"

    def __repr__(self) -> str:
        return self.to_str(show_gpu=True)


def benchmark(
    func: Callable[..., Any],
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    n_repeat: int = 10000,
    *,
    name: str | None = None,
    n_warmup: int = 10,
    max_duration: float = float("inf"),
    devices: Any = None,
) -> Times:
    if n_warmup:
        func(*args, **kwargs or {})
    Device().synchronize()
    start, end, times = Event(), Event(), []
    for _ in range(min(n_repeat, _MOST_REPEATS)):
        start.record()
        began = time.perf_counter()
        func(*args, **kwargs or {})
        seconds = time.perf_counter() - began
        end.record()
        times.append((seconds, get_elapsed_time(start, end) / 1000))
    cpu, gpu = np.array(times).reshape(-1, 2).T
    return Times(name or getattr(func, "__name__", type(func).__name__), cpu, gpu[None])


@contextmanager
def time_range(*_: Any, **__: Any) -> Iterator[None]:
    """No profiler listens."""
    yield


profile = time_range
