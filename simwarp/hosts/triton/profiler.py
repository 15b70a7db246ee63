"""Triton's profiler, which reads a GPU's counters."""

from __future__ import annotations

import sys
from typing import Any

from simwarp.diagnostics.errors import SimwarpError


def _refuse(*_: Any, **__: Any) -> None:
    raise SimwarpError("simwarp does not implement Triton's profiler, Proton: use --timing")


def install() -> None:
    """Its scopes do nothing until a session has started."""
    for name in "triton.profiler", "triton.profiler.profile":
        vars(sys.modules[name])["start"] = _refuse
