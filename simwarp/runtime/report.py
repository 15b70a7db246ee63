"""What a launch did."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs

from simwarp.errors import SimwarpError
from simwarp.findings import Index3
from simwarp.targets import Target


@attrs.frozen(eq=False, repr=False)
class Report:
    kernel: str
    target: Target
    grid: Index3
    block: Index3
    opcodes: Mapping[str, int]
    """How often each instruction ran, counting a warp as one."""
    output: str = ""
    """What the kernel printed."""
    timing: Any = None
    """With `timing=True`."""
    trace: Any = None
    """With `trace=True`."""

    @property
    def warp_instructions(self) -> int:
        return sum(self.opcodes.values())

    def _timing(self) -> Any:
        if self.timing is None:
            raise SimwarpError("cycles and counters need a launch with timing=True")
        return self.timing

    @property
    def cycles(self) -> int:
        return int(self._timing().cycles)

    @property
    def counters(self) -> Any:
        return self._timing().counters

    def __repr__(self) -> str:
        cycles = f", {self.cycles:,} cycles" if self.timing else ""
        return (
            f"<Report {self.kernel}[{self.grid}, {self.block}] on {self.target.name}: "
            f"{self.warp_instructions:,} warp instructions{cycles}>"
        )

    def __str__(self) -> str:
        return "\n".join([repr(self)[8:-1], *([str(self.timing)] if self.timing else [])])
