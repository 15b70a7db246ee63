"""The CUDA runtime that simwarp behaves as."""

import sys

from simwarp.cuda.devices import is_supported_version as is_supported_version

runtime = sys.modules[__name__]
"""Numba has the same functions on an object of this name."""


def get_version() -> tuple[int, int]:
    return 13, 0
