"""Where a launch's time goes, by instruction, and what it would take with less work."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics import cells
from simwarp.diagnostics.paths import public_names
from simwarp.ir import Instruction
from simwarp.timing.results import Timing

ByPc = NDArray[np.floating[Any]]
Chosen = NDArray[np.bool_]
ISSUE, L1, NETWORK, SLICE = "issue", "shared memory and L1", "L2 network", "L2 slice"
DRAM, DISPATCH = "DRAM", "block dispatch"
BEYOND_L1 = NETWORK, SLICE, DRAM


def share(part: Any, whole: float) -> float:
    return float(part / whole) if whole else 0.0


@attrs.frozen(eq=False)
class Remedy:
    cause: str
    """In a few words."""
    evidence: str
    cure: str
    cycles: float
    """What the launch would then take."""


@attrs.frozen(eq=False)
class Profile:
    timing: Timing
    code: Sequence[Instruction]
    counters: Mapping[str, ByPc]
    """Those of `Counters`, and `runs`, `global_sectors`, and the `least_sectors` for its bytes."""
    stalls: Mapping[str, ByPc]
    work: Mapping[str, ByPc]
    """For each resource, in a unit of its own."""
    multiprocessors: tuple[int, int]
    """Those that had a block, and all."""
    ramp: int
    """Cycles in which the first loads arrive and the last stores leave, which nothing hides."""

    @property
    def running(self) -> int:
        return self.timing.cycles - self.timing.launch_cycles

    @property
    def busiest(self) -> str:
        return max(self.timing.utilisation, key=self.timing.utilisation.__getitem__)

    def where(self, test: Callable[[Instruction], bool]) -> Chosen:
        """Of the instructions that ran."""
        return np.array([ran > 0 and test(i) for i, ran in zip(self.code, self.counters["runs"])])

    def total(self, counter: str, chosen: Chosen | None = None) -> float:
        return float(self.counters[counter].sum(where=True if chosen is None else chosen))

    def blame(self, weights: ByPc, of: str = "them") -> str:
        """Names the line that has the most."""
        by_line: dict[tuple[str, int], float] = {}
        for pc in np.flatnonzero(weights).tolist():
            place = self.code[pc].span.file, self.code[pc].span.line
            by_line[place] = by_line.get(place, 0) + weights[pc]
        if not by_line:
            return ""
        file, line = worst = max(by_line, key=by_line.__getitem__)
        name = public_names(each.file for each in self.timing.lines).get(file, file)
        return f"; {cells.place(name, line)} has {by_line[worst] / weights.sum():.0%} of {of}"

    def cycles_if(self, busy: Mapping[str, float], idle: float) -> float:
        """With these resources working for such a part of their time, and such a part left of the
        time in which not even the busiest works."""
        now = self.timing.utilisation
        waiting = self.running * (1 - now[self.busiest])
        working = self.running * max(used * busy.get(name, 1) for name, used in now.items())
        return self.timing.launch_cycles + working + max(waiting * idle, min(waiting, self.ramp))

    def cycles_without(self, saved: Mapping[str, ByPc], waits: ByPc) -> float:
        """With such a part saved of each instruction's work, by resource, and of its waits."""
        busy = {n: 1 - share(self.work[n] @ part, self.work[n].sum()) for n, part in saved.items()}
        stalls = np.sum([*self.stalls.values()], axis=0)
        own = stalls - self.stalls["barrier"]  # one who waits there waits for the others' stalls
        return self.cycles_if(busy, 1 - share(own @ waits, own.sum()))

    def cycles_cut(self, part: ByPc) -> float:
        """With such a part of each instruction gone."""
        return self.cycles_without(dict.fromkeys(self.work, part), part)
