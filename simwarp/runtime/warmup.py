"""Fills the cache of compiled code."""

from __future__ import annotations

from simwarp.engine.execution import core


def warmup() -> None:
    core()
