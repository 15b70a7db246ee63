"""Finds bytes that are written, and reached through both a `__restrict__` parameter and another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import combinations

import numpy as np

from simwarp.analysis.pointers import address_origins
from simwarp.checks.aliasing.state import PC_BITS, Touches
from simwarp.diagnostics.findings import Finding, Kind, Site
from simwarp.engine.address_map import NamedRegion
from simwarp.engine.execution import Execution
from simwarp.engine.state import Watcher
from simwarp.ir.effects import MEMORY_EFFECTS
from simwarp.native.structs import address_of
from simwarp.native.units import entry_points


class Aliasing:
    """Costs nothing unless such arguments overlap. `names` and `restricted` go by the offsets of
    parameters."""

    def __init__(
        self, execution: Execution, names: Mapping[int, str], restricted: Collection[int]
    ) -> None:
        self._execution, self._origins = execution, execution.address_map.origins
        self._names, sharing = names, defaultdict[NamedRegion, list[int]](list)
        for offset in names:
            if offset in self._origins:
                sharing[self._origins[offset]].append(offset)
        self._pairs = [
            (a, b)
            for region, members in sharing.items()
            for a, b in combinations(members, 2)
            if region.written and (a in restricted or b in restricted)
        ]
        if self._pairs:
            self._watch({offset for pair in self._pairs for offset in pair})

    def _watch(self, watched: set[int]) -> None:
        flat, origins = self._execution.encoded.flat, self._origins
        code, offsets = flat.instructions, {root for root in origins if isinstance(root, int)}
        roots = {
            pc: root
            for pc, by_place in address_origins(flat, offsets).items()
            if code[pc].opcode.effect in MEMORY_EFFECTS
            and by_place[0].certain
            and len(by_place[0].roots) == 1
            for root in watched.intersection(by_place[0].roots)
        }
        self._shift = min((code[pc].opcode.access_size for pc in roots), default=1).bit_length() - 1
        self._stamps = {
            root: np.zeros((origins[root].size >> self._shift) + 1, np.int64) for root in watched
        }
        tables = np.zeros(len(code), np.int64)
        tables[list(roots)] = [address_of(self._stamps[root]) for root in roots.values()]
        self._touches = Touches(shift=self._shift).fill(tables=tables)
        hooks = entry_points("simwarp.checks.aliasing.hooks", "on_access")
        self._execution.watch(Watcher().fill(on_access=hooks["on_access"], state=self._touches))

    def _site(self, stamp: int, element: str, name: str) -> Site:
        pc, thread = (stamp >> 1 & (1 << PC_BITS) - 1) - 1, stamp >> PC_BITS + 1
        action = f"{'writes' if stamp & 1 else 'reads'} {element} through {name}"
        return self._execution.site(pc, *divmod(thread, self._execution.shape.threads), action)

    def findings(self) -> Iterator[Finding]:
        for pair in self._pairs:
            first, second = (self._stamps[offset] for offset in pair)
            (clashes,) = np.nonzero((first != 0) & (second != 0) & ((first | second) & 1 != 0))
            if clashes.size:
                at = int(clashes[0])
                element = self._origins[pair[0]].element(at << self._shift)
                names = [self._names[offset] for offset in pair]
                stamps = int(first[at]), int(second[at])
                yield Finding(
                    Kind.RACE,
                    f"{names[0]} and {names[1]} alias at {element}, which is written, "
                    "though __restrict__ lets the compiler reorder their accesses",
                    tuple(self._site(stamp, element, name) for stamp, name in zip(stamps, names)),
                    "pass separate arrays, or remove __restrict__",
                    clashes.size,
                )
