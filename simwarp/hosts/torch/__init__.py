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

__all__ = ["current_stream", "install", "is_on_device", "is_served"]

_OLDEST = "2.13"
_PARTS = (
    "storages",
    "transfers",
    "exchange",
    "gradients",
    "custom_operators",
    "generators",
    "ordering",
    "streams",
    "runtime",
    "tools",
    "mode",
)


def _refuse() -> None:
    raise SimwarpError(f'the "cuda" device needs PyTorch {_OLDEST} or later')


def is_served() -> bool:
    import torch

    return bool(torch.__version__ >= _OLDEST)  # which compares as a version


@functools.cache
def install() -> None:
    import torch

    if not is_served():
        torch.cuda._lazy_init = _refuse
        return
    for part in _PARTS:
        importlib.import_module(f"{__name__}.{part}").install()
