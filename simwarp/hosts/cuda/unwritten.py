"""Finds a copy that hands the host bytes which nothing wrote."""

from __future__ import annotations

import numpy as np

from simwarp.diagnostics.findings import Finding, Kind
from simwarp.hosts.cuda.boxes import Bytes, Located

_PADDING = 64
"""A struct's padding is shorter."""


def unwritten_in(source: Located, marks: Bytes | None) -> list[Finding]:
    """What the host does with them is not seen. Unless a kernel has taken the memory for an array
    of numbers, gaps that may be padding are passed over."""
    if marks is None or source.allocation is None or not marks.any():
        return []
    is_unwritten = (marks == 0xFF).reshape(-1)
    edges = np.flatnonzero(np.diff(is_unwritten, prepend=False, append=False))
    starts, lengths = edges[::2], np.diff(edges)[::2]
    item_size = source.allocation.item_size
    gaps = np.flatnonzero(lengths >= min(item_size if item_size > 1 else _PADDING, marks.size))
    if not gaps.size:
        return []
    first, length = int(starts[gaps[0]]), int(lengths[gaps[0]])
    message = (
        f"{source.call.name} gives the host {int(lengths.sum())} bytes that nothing has written, "
        f"of {marks.size}: bytes {first} to {first + length - 1}{' and others' * (len(starts) > 1)}"
    )
    cure = "see that a kernel writes every element, or copy only those that it wrote"
    return [Finding(Kind.UNINITIALIZED, message, (source.call.site(),), cure)]
