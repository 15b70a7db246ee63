"""How AMD's back end merges accesses to LDS.

It first makes vectors of neighbours, and cuts each as its alignment demands. Then it gives two of
the pieces that have 4 bytes, or 8, to one instruction with two addresses.
"""

from __future__ import annotations

from collections.abc import Container, Iterator

from simwarp.timing.assembler.values import WIDEST
from simwarp.timing.assembler.widen import Group, Rule, Run, base_and_offset, bytes_of

_OFFSETS = 256
"""Each of the two has 8 bits. It counts elements or, in the `st64` forms, 64 elements."""
_STRIDE = 64


def _take(left: Run, widths: Container[int]) -> tuple[int, Group]:
    """The most neighbours, from the lowest offset on, that have one of these widths; or one."""
    start = end = min(left)
    offsets, count = [], 1
    while end in left and end - start < WIDEST:
        offsets.append(end)
        end += left[end].opcode.access_size
        count = len(offsets) if end - start in widths else count
    return start, [left.pop(offset) for offset in offsets[:count]]


def _pieces(run: Run, alignment: int) -> Iterator[tuple[int, Group]]:
    left = dict(run)
    while left:
        start, vector = _take(left, (2, 4, 8, 12, WIDEST))
        # Up to a word needs no alignment. Three words need that of four.
        most = max(min(alignment, start & -start or alignment), 4)
        rest = {base_and_offset(access)[1]: access for access in vector}
        while rest:
            yield _take(rest, range(most + 1))


def _reaches(distance: int, width: int) -> bool:
    """The back end moves the base, if that helps."""
    elements, rest = divmod(distance, width)
    is_strided = elements % _STRIDE == 0 and elements < _STRIDE * _OFFSETS
    return rest == 0 and (elements < _OFFSETS or is_strided)


def _merge(run: Run, alignment: int) -> Iterator[tuple[Group, Group]]:
    waiting: dict[int, tuple[int, Group]] = {}
    for start, group in _pieces(run, alignment):
        width = bytes_of(group)
        earlier, partner = waiting.pop(width, (0, []))
        if partner and width in (4, 8) and _reaches(start - earlier, width):
            yield partner, group
            continue
        waiting[width] = start, group
        if len(partner) > 1:
            yield partner, []
    yield from ((group, []) for _, group in waiting.values() if len(group) > 1)


LDS_RULE = Rule(_merge, of_any_sizes=True)
