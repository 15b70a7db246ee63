"""What a launch with `timing=True` found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
from numpy.typing import NDArray

from simwarp.diagnostics.cells import place
from simwarp.diagnostics.paths import public_names, without_folders
from simwarp.diagnostics.source import Span
from simwarp.targets.table import UNSAVED, Count

REASONS = (
    "issue",
    "dependency",
    "shared memory",
    "global memory",
    "barrier",
    "branch",
    "pipe",
    "memory queue",
    "not selected",
    "waiting",
)
"""What a warp does with a cycle."""


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


@attrs.frozen(kw_only=True)
class Counters:
    """Counts over a launch, or over one source line. A request is one warp's instruction with an
    active lane. A ratio whose whole is 0 is 0."""

    warp_instructions: int = 0
    machine_instructions: int = 0
    """An estimate of the instructions that the hardware would issue."""
    active_lanes: int = 0
    possible_lanes: int = 0
    branches: int = 0
    """Conditional branches."""
    divergent_branches: int = 0
    global_load_requests: int = 0
    global_load_sectors: int = 0
    global_store_requests: int = 0
    global_store_sectors: int = 0
    global_atomic_requests: int = 0
    global_atomic_sectors: int = 0
    local_requests: int = 0
    bulk_copy_bytes: int = 0
    shared_load_requests: int = 0
    shared_load_wavefronts: int = 0
    shared_store_requests: int = 0
    shared_store_wavefronts: int = 0
    shared_atomic_requests: int = 0
    shared_atomic_wavefronts: int = 0
    bank_conflicts: int = 0
    """Wavefronts beyond those that the same accesses would take without conflicts."""
    l1_sectors: int = 0
    """The sectors that loads looked for in L1."""
    l1_hits: int = 0
    l2_sectors: int = 0
    l2_hits: int = 0
    dram_read_bytes: int = 0
    dram_write_bytes: int = 0

    @property
    def global_requests(self) -> int:
        """Loads, stores and atomics of global memory."""
        return self.global_load_requests + self.global_store_requests + self.global_atomic_requests

    @property
    def global_sectors(self) -> int:
        """The sectors that those requests access."""
        return self.global_load_sectors + self.global_store_sectors + self.global_atomic_sectors

    @property
    def shared_wavefronts(self) -> int:
        """The passes of shared memory, for loads, stores and atomics."""
        plain = self.shared_load_wavefronts + self.shared_store_wavefronts
        return plain + self.shared_atomic_wavefronts

    @property
    def dram_bytes(self) -> int:
        """Bytes read from and written to DRAM."""
        return self.dram_read_bytes + self.dram_write_bytes

    @property
    def lane_utilisation(self) -> float:
        """The share of a warp's lanes that are active, on average."""
        return _ratio(self.active_lanes, self.possible_lanes)

    @property
    def sectors_per_request(self) -> float:
        """For global memory. A coalesced access of 32 floats takes 4."""
        return _ratio(self.global_sectors, self.global_requests)

    @property
    def l1_hit_rate(self) -> float:
        """The share of `l1_sectors` that L1 held."""
        return _ratio(self.l1_hits, self.l1_sectors)

    @property
    def l2_hit_rate(self) -> float:
        """The share of `l2_sectors` that L2 held."""
        return _ratio(self.l2_hits, self.l2_sectors)


@attrs.frozen(kw_only=True)
class Occupancy:
    """How many warps are resident on a multiprocessor, and what limits them."""

    blocks: int
    """The blocks that one multiprocessor has room for."""
    warps: int
    """The warps of those blocks."""
    max_warps: Count
    limit: str
    """What runs out first: "threads", "blocks", "shared memory" or "registers"."""
    registers: int
    registers_estimated: bool
    shared_bytes: int
    waves: float
    """How many times the grid fills the machine."""
    achieved: float
    """The mean share of `max_warps` that is resident, while a multiprocessor has a block."""

    @property
    def theoretical(self) -> float:
        """`warps`, as a share of the most that a multiprocessor can hold."""
        return self.warps / self.max_warps


@attrs.frozen
class Line:
    """The cost of one source line."""

    file: str = attrs.field(eq=False)
    line: int
    text: str
    counters: Counters
    stalls: Mapping[str, int]
    """Cycles by stall reason. A wait for a result counts for the line that produces it."""
    name: str = attrs.field(default="", metadata=UNSAVED)
    """The file without its folders, as `public_names` has it. The `Timing` sets it."""

    @property
    def cycles(self) -> int:
        """The cycles that warps spend on this line, summed over the warps."""
        return sum(self.stalls.values())

    @property
    def place(self) -> str:
        """The file's name and the line, as in `kernel.cu:12`."""
        return place(self.name, self.line)


def _named(lines: tuple[Line, ...]) -> tuple[Line, ...]:
    names = public_names(line.file for line in lines)
    return tuple(
        attrs.evolve(line, name=names[line.file], text=without_folders(line.text, names))
        for line in lines
    )


class Issued(NamedTuple):
    opcode: str
    span: Span


@attrs.frozen
class Estimate:
    blocks: int
    """That were timed. Long ones are timed only in part."""
    scale: float
    """By which their counts were multiplied."""
    error: float
    """How far the cycles are likely to be from those of a whole timed launch, as a part of them."""


@attrs.frozen(kw_only=True, repr=False)
class Timing:
    """The figures of a launch with `timing=True`. Print it for a profile."""

    cycles: int
    launch_cycles: int
    """The part of `cycles` that even an empty kernel takes."""
    microseconds: float
    validated: bool
    """Whether the model has been compared with the target's hardware."""
    bound: str
    """The bottleneck, in a few words."""
    verdict: str
    """The bottleneck, its source line and the usual fix, in sentences."""
    gain: float | None = None
    """How many times as fast the verdict's advice should make it. 1 if there is none."""
    occupancy: Occupancy
    counters: Counters
    stalls: Mapping[str, int]
    """The cycles of all warps, by stall reason."""
    utilisation: Mapping[str, float]
    """The share of the time after the launch overhead in which each resource works."""
    lines: tuple[Line, ...] = attrs.field(converter=_named)
    estimate: Estimate | None = None
    """If the figures come from a sample of the blocks."""
    instructions: Sequence[Issued] = attrs.field(default=(), eq=False, metadata=UNSAVED)
    """By the timeline's `pc`."""
    timeline: NDArray[Any] | None = attrs.field(default=None, eq=False, metadata=UNSAVED)
    """With a trace: when each instruction of the traced warps, and of their neighbours, issued."""

    def __repr__(self) -> str:
        return f"<Timing: {self.cycles:,} cycles, bound by {self.bound}>"

    def __str__(self) -> str:
        from simwarp.timing.text import timing_text

        return timing_text(self)
