"""The launches that speed.py times, at any size, with a NumPy reference for each."""

import math
import time
from collections.abc import Callable

import attrs
import numpy as np

NAMES = (
    *("saxpy", "copy", "stencil", "matmul"),
    *("tree_reduction", "shuffle_reduction", "mandelbrot", "histogram"),
)
SIZES = {
    # For PoCL and the scalar loops; for Oclgrind; for Numba's simulator. Counted in elements.
    "full": dict.fromkeys(NAMES, 1 << 22) | {"matmul": 512**2, "mandelbrot": 512**2},
    "medium": dict.fromkeys(NAMES, 1 << 18) | {"matmul": 128**2, "mandelbrot": 128**2},
    "small": dict.fromkeys(NAMES, 1 << 14) | {"matmul": 64**2, "mandelbrot": 128**2},
}
MANDELBROT_LIMIT = 128


@attrs.frozen
class Workload:
    grid: tuple[int, ...]
    block: tuple[int, ...]
    args: list
    output: int
    expected: Callable[[], np.ndarray]

    def fresh_args(self) -> list:
        return [a.copy() if n == self.output else a for n, a in enumerate(self.args)]

    def verify(self, got: np.ndarray) -> None:
        """A few pixels on the fractal's edge depend on which multiplies are fused."""
        allowed = 0.01 if got.dtype.kind == "i" and got.ndim == 2 else 0
        wrong = 1 - np.isclose(got, self.expected(), rtol=1e-4).mean()
        if wrong > allowed:
            raise AssertionError(f"{wrong:.1%} of the results are wrong")


def escape_times(n: int) -> np.ndarray:
    axis = np.float32(3) * np.arange(n, dtype=np.float32) / np.float32(n)
    c = (axis - 2)[None, :] + 1j * (axis - 1.5)[:, None]
    z, steps = np.zeros_like(c), np.zeros(c.shape, np.int32)
    for _ in range(MANDELBROT_LIMIT):
        going = abs(z) < 2
        z[going] = z[going] ** 2 + c[going]
        steps += going
    return steps


def smoothed(x: np.ndarray) -> np.ndarray:
    return np.pad((x[:-2, 1:-1] + x[1:-1, :-2] + x[1:-1, 2:] + x[2:, 1:-1]) / 4, 1)


def workload(name: str, n: int) -> Workload:
    random, side = np.random.default_rng(0), math.isqrt(n)
    x, y = random.random((2, n), np.float32)
    line, square = ((n // 256,), (256,)), ((side // 16,) * 2, (16, 16))
    if name == "saxpy":
        return Workload(*line, [np.float32(2), x, y, np.int32(n)], 2, lambda: 2 * x + y)
    if name == "copy":
        return Workload(*line, [x, y, np.int32(n)], 1, lambda: x)
    if name == "stencil":
        a = x.reshape(side, side)
        return Workload(*square, [a, np.zeros_like(a), np.int32(side)], 1, lambda: smoothed(a))
    if name == "matmul":
        a, b = x.reshape(side, side), y.reshape(side, side)
        return Workload(*square, [a, b, np.zeros_like(a), np.int32(side)], 2, lambda: a @ b)
    if name == "mandelbrot":
        args = [np.zeros((side, side), np.int32), np.int32(side), np.int32(MANDELBROT_LIMIT)]
        return Workload(*square, args, 0, lambda: escape_times(side))
    if name == "histogram":
        keys = random.integers(0, 256, n, np.int32)
        args = [keys, np.zeros(256, np.int32), np.int32(n)]
        return Workload((max(1, n >> 13),), (256,), args, 1, lambda: np.bincount(keys, None, 256))
    sums = np.zeros(n // 256, np.float32)
    return Workload(*line, [x, sums], 1, lambda: x.reshape(-1, 256).sum(1))


def best_seconds(work: Workload, run: Callable[[list], object], budget: float = 0.5) -> float:
    """The shortest of the runs that fit in the budget, after two that may compile. The first is
    verified."""
    times: list[float] = []
    while len(times) < 2 or (len(times) < 40 and max(min(times) / 2, sum(times[2:])) < budget):
        args = work.fresh_args()
        start = time.perf_counter()
        run(args)
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            work.verify(args[work.output])
    return min(times)
