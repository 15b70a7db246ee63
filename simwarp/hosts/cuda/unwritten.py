"""Finds a copy that hands the host bytes which nothing wrote."""

from __future__ import annotations

import numpy as np

from simwarp.diagnostics.findings import Finding, Kind
from simwarp.hosts.cuda.boxes import Located

_PADDING = 16
"""A struct's padding is shorter."""
_ONE_STRUCT = 256
"""A copy of more is taken for an array, in which padding would come again and again."""


def unwritten_in(source: Located) -> list[Finding]:
    """What the host does with them is not seen. Gaps that may be padding are passed over."""
    marks = source.undefined
    if marks is None or not marks.any():
        return []
    is_unwritten = (marks == 0xFF).reshape(-1)
    edges = np.flatnonzero(np.diff(is_unwritten, prepend=False, append=False))
    starts, lengths = edges[::2], np.diff(edges)[::2]
    is_alone = len(starts) == 1 and (marks.size > _ONE_STRUCT or lengths[0] == marks.size)
    if not (gaps := np.flatnonzero((lengths >= _PADDING) | is_alone)).size:
        return []
    first, length = int(starts[gaps[0]]), int(lengths[gaps[0]])
    message = (
        f"{source.call.name} gives the host {int(lengths.sum())} bytes that nothing has written, "
        f"of {marks.size}: bytes {first} to {first + length - 1}{' and others' * (len(starts) > 1)}"
    )
    cure = "see that a kernel writes every element, or copy only those that it wrote"
    return [Finding(Kind.UNINITIALIZED, message, (source.call.site(),), cure)]
