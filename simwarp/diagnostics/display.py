"""The one hook through which plain data reaches its pictures."""

from __future__ import annotations

from collections.abc import Callable

draw: Callable[[object], str | None]
"""Gives the markup that a notebook shows for a value. The package sets it as it is imported."""
