"""`cuda.reduce`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from simwarp.cuda.compiler import jit
from simwarp.cuda.devicearray import auto_device
from simwarp.cuda.spaces import shared
from simwarp.cuda.threads import blockDim, blockIdx, grid, gridsize, syncthreads, threadIdx
from simwarp.device.device_array import device_array

_BLOCK, _GROUP, _MAX_BLOCKS = 128, 32, 64


@jit
def _fold_by_halves(cells: Any, place: Any, count: Any, combine: Any) -> None:
    """`count` is a power of two. Threads whose `place` is beyond it only keep the barriers."""
    while count > 1:
        count //= 2
        if place < count:
            cells[place] = combine(cells[place], cells[place + count])
        syncthreads()


@jit
def _reduce_blocks(values: Any, results: Any, combine: Any, init: Any, use_init: Any) -> None:
    """Combines in the order that Numba's does, so that floats round alike."""
    cells = shared.array(_BLOCK, values.dtype)
    thread, size = threadIdx.x, blockDim.x
    own = values[grid(1)]
    for place in range(grid(1) + gridsize(1), len(values), gridsize(1)):
        own = combine(own, values[place])
    cells[thread] = own
    syncthreads()
    first, lane = thread - thread % _GROUP, thread % _GROUP
    as_tree = size == _BLOCK or first + _GROUP < size
    if not as_tree and lane == 0:
        for place in range(first + 1, size):
            cells[first] = combine(cells[first], cells[place])
    _fold_by_halves(cells[first:], lane if as_tree else _GROUP, _GROUP, combine)
    if size == _BLOCK:
        _fold_by_halves(cells[::_GROUP], thread, _BLOCK // _GROUP, combine)
    if thread == 0:
        for place in range(_GROUP, 0 if size == _BLOCK else size, _GROUP):
            cells[0] = combine(cells[0], cells[place])
        results[blockIdx.x] = combine(cells[0], init) if use_init and blockIdx.x == 0 else cells[0]


class Reduce:
    """Makes a function of two numbers into one that combines a whole array, on the device."""

    def __init__(self, functor: Callable[[Any, Any], Any]) -> None:
        self._combine = jit(functor, device=True)

    def __call__(
        self, arr: Any, size: int | None = None, res: Any = None, init: Any = 0, stream: Any = 0
    ) -> Any:
        """Of the first `size` elements and `init`. With `res`, the result goes to `res[0]`."""
        values = auto_device(arr, stream)[0]
        if values.ndim != 1:
            raise TypeError("only support 1D array")
        values, start = values[:size], values.dtype.type(init)
        if not values.size:
            return start
        whole, rest = divmod(values.size, _BLOCK)
        blocks = min(whole, _MAX_BLOCKS)
        partial = device_array(blocks + bool(rest), values.dtype)
        if whole:
            _reduce_blocks[blocks, _BLOCK, stream](
                values[: whole * _BLOCK], partial, self._combine, start, True
            )
        if rest:
            _reduce_blocks[1, rest, stream](
                values[-rest:], partial[blocks:], self._combine, start, not whole
            )
        if partial.size > 1:
            _reduce_blocks[1, partial.size, stream](partial, partial, self._combine, start, False)
        if res is None:
            return partial.getitem(0, stream)
        res[:1].copy_to_device(partial[:1], stream)
        return None
