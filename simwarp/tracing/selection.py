"""Which warps a trace follows, and for how long."""

from __future__ import annotations

import math
import numbers
from collections.abc import Iterable, Mapping
from typing import Any

import attrs
import numpy as np

from simwarp.diagnostics.errors import LaunchError
from simwarp.diagnostics.findings import Finding, Index3

MAX_CAP = 10_000_000
_MOST_LISTED = 1 << 20
_MOST_ADDED = 7


def is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def block_number(block: Any, grid: Index3) -> int | None:
    """The place in the grid, x fastest, of a number or of coordinates. None if there is none."""
    if is_whole(block):
        return int(block) if 0 <= block < math.prod(grid) else None
    if not isinstance(block, tuple | list) or not 1 <= len(block) <= 3:
        return None
    x, y, z = index = [*block, 0, 0][:3]
    if all(is_whole(i) and 0 <= i < size for i, size in zip(index, grid)):
        return int(x + grid[0] * (y + grid[1] * z))
    return None


def _listed(name: str, given: Any) -> list[Any] | None:
    if isinstance(given, str) and given == "all":
        return None
    if is_whole(given):
        return [given]
    if isinstance(given, np.ndarray):
        return _listed(name, given.tolist())
    if not isinstance(given, list | tuple | range | set | frozenset):
        raise LaunchError(f'trace: {name} must be a number, a list or "all", not {given!r}')
    if not given or (given[_MOST_LISTED:] if isinstance(given, range) else ()):
        raise LaunchError(f'trace: {name} must list 1 to {_MOST_LISTED} items, or be "all"')
    return list(given)


@attrs.frozen
class Selection:
    """The `trace` option of a launch. `True` stands for the defaults, and a dict for its keys."""

    blocks: int | Iterable[int | tuple[int, ...]] | str = 0
    """A number (x counts fastest), a list of numbers or of (x, y, z), or "all"."""
    warps: int | Iterable[int] | str = "all"
    """Of each of those blocks."""
    cap: int = 100_000
    """The most steps to record, over all warps."""

    @staticmethod
    def of(option: Any) -> Selection:
        if isinstance(option, Mapping):
            if unknown := [key for key in option if key not in attrs.fields_dict(Selection)]:
                raise LaunchError(f"trace has no {unknown[0]!r}; it has blocks, warps and cap")
            option = Selection(**option)
        elif option is True or option is np.True_:
            option = Selection()
        if not isinstance(option, Selection):
            raise LaunchError(
                f'trace must be True, False or a dict such as {{"blocks": [3]}}, not {option!r}'
            )
        if not is_whole(option.cap) or not 1 <= option.cap <= MAX_CAP:
            raise LaunchError(f"trace: cap must be 1 to {MAX_CAP:,} steps, not {option.cap!r}")
        return option

    def block_numbers(self, grid: Index3) -> list[int] | None:
        """Sorted, or None for all."""
        blocks = _listed("blocks", self.blocks)
        if blocks is None:
            return None
        bare = isinstance(self.blocks, tuple) and all(map(is_whole, blocks))
        if bare and len(blocks) in (2, 3) and grid[1:] != (1, 1):
            raise LaunchError(
                f"trace: blocks={self.blocks} is ambiguous: write [{self.blocks}] for one block, "
                f"or {blocks} for {len(blocks)}"
            )
        found = set()
        for block in blocks:
            if (number := block_number(block, grid)) is None:
                raise LaunchError(f"trace: there is no block {block!r} in a grid of {grid}")
            found.add(number)
        return sorted(found)

    def warp_mask(self, count: int) -> int:
        warps = _listed("warps", self.warps) or range(count)
        for warp in warps:
            if not is_whole(warp) or not 0 <= warp < count:
                raise LaunchError(
                    f"trace: there is no warp {warp!r}; a block has warps 0 to {count - 1}"
                )
        return sum({1 << int(warp) for warp in warps})


def leaves_blocks_open(option: Any) -> bool:
    return option is True or (isinstance(option, Mapping) and "blocks" not in option)


def reaching(option: Any, findings: Iterable[Finding], grid: Index3) -> dict[str, Any] | None:
    """The option with the blocks that the findings name, if it leaves the blocks open and would
    miss one of those."""
    if not leaves_blocks_open(option):
        return None
    numbers = (block_number(site.block, grid) for finding in findings for site in finding.sites)
    others = [*dict.fromkeys(filter(None, numbers))][:_MOST_ADDED]
    return {**({} if option is True else option), "blocks": [0, *others]} if others else None
