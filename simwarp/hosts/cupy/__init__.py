"""What `import cupy` gives: arrays on the simulated device, and kernels from text.

The kernels run on simwarp. The arrays' own operations are NumPy's, in the order of the streams.
"""

from __future__ import annotations

from typing import Any

from simwarp.hosts.cupy import cuda, fft, linalg, random, testing
from simwarp.hosts.cupy.arrays import from_dlpack, ndarray
from simwarp.hosts.cupy.creation import (
    array,
    asanyarray,
    asarray,
    ascontiguousarray,
    asfortranarray,
    asnumpy,
    empty,
    empty_like,
    fuse,
    get_array_module,
)
from simwarp.hosts.cupy.cuda import get_default_memory_pool, get_default_pinned_memory_pool
from simwarp.hosts.cupy.cuda import is_available as is_available
from simwarp.hosts.cupy.generated import ElementwiseKernel, ReductionKernel
from simwarp.hosts.cupy.namespace import from_numpy
from simwarp.hosts.cupy.raw import RawKernel, RawModule

__name__ = "cupy"  # scripts tell it from NumPy by this
__version__ = "14.0.0+simwarp"
__all__ = [
    "ElementwiseKernel",
    "RawKernel",
    "RawModule",
    "ReductionKernel",
    "array",
    "asanyarray",
    "asarray",
    "ascontiguousarray",
    "asfortranarray",
    "asnumpy",
    "cuda",
    "empty",
    "empty_like",
    "fft",
    "from_dlpack",
    "fuse",
    "get_array_module",
    "get_default_memory_pool",
    "get_default_pinned_memory_pool",
    "linalg",
    "ndarray",
    "random",
    "testing",
]


def __getattr__(name: str) -> Any:
    return globals().setdefault(name, from_numpy("", name))
