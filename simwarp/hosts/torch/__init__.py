"""PyTorch's "cuda" device, on its CPU build.

A device tensor is a CPU tensor whose storage has a `Placement`. A function mode sees each call that
the program makes, runs it on the CPU, and places the results.
"""

from __future__ import annotations

import functools
import importlib

from simwarp.device.dlpack import is_device_tensor as is_on_device
from simwarp.diagnostics.errors import SimwarpError
from simwarp.hosts.torch.current import current_stream

__all__ = ["current_stream", "install", "is_on_device"]

_OLDEST = "2.13"
_PARTS = (
    "storages",
    "transfers",
    "exchange",
    "gradients",
    "custom_operators",
    "generators",
    "streams",
    "runtime",
    "mode",
)


def _refuse() -> None:
    raise SimwarpError(f'the "cuda" device needs PyTorch {_OLDEST} or later')


@functools.cache
def install() -> None:
    import torch

    if torch.__version__ < _OLDEST:  # which compares as a version
        torch.cuda._lazy_init = _refuse
        return
    for part in _PARTS:
        importlib.import_module(f"{__name__}.{part}").install()
