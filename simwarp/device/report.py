"""What a launch did."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs

from simwarp.diagnostics import display
from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.findings import Index3
from simwarp.targets import Target
from simwarp.targets.table import Table, checked, keys_of
from simwarp.version import Version

if TYPE_CHECKING:
    from simwarp.timing.results import Counters, Timing

FORMAT = 1
"""Of a report's JSON."""
_STORED = {
    "kernel": str,
    "target": Target,
    "grid": Index3,
    "block": Index3,
    "opcodes": Mapping[str, int],
    "output": str,
}


def _plain(value: Any) -> Any:
    """What JSON has no form of its own for."""
    if isinstance(value, Version):
        return str(value)
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, Mapping):
        return dict(value)
    keys = keys_of(type(value))
    if isinstance(value, Table):
        keys = [key for key in keys if getattr(value, key) is not None]
    return {key: getattr(value, key) for key in keys}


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
    timing: Timing | None = None
    """With `timing=True`."""
    trace: Any = None
    """With `trace=True`."""
    stopped: bool = False
    """Whether a finding ended the launch early, so that the figures are those of a part."""

    @property
    def warp_instructions(self) -> int:
        return sum(self.opcodes.values())

    def _timing(self) -> Timing:
        if self.timing is None:
            raise SimwarpError("cycles and counters need a launch with timing=True")
        return self.timing

    @property
    def cycles(self) -> int:
        return self._timing().cycles

    @property
    def counters(self) -> Counters:
        return self._timing().counters

    def assert_at_most(self, **budgets: float) -> None:
        """Raises `AssertionError`, with the lines to blame, if a figure is over its budget.

        The figures are `cycles`, `microseconds`, and those of `counters`.
        """
        __tracebackhide__ = True
        from simwarp.timing.budgets import overruns

        if problems := overruns(self._timing(), budgets):
            raise AssertionError("\n".join([f"{self.kernel} is over budget:", *problems]))

    def to_json(self) -> str:
        """Everything but the trace and its timeline."""
        fields = {key: getattr(self, key) for key in (*_STORED, "timing")}
        return json.dumps({"format": FORMAT, **fields}, default=_plain, indent=1)

    @staticmethod
    def from_json(text: str | bytes) -> Report:
        from simwarp.timing.results import timing_from

        try:
            fields = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
            if (found := fields.pop("format")) != FORMAT:
                raise ValueError(f"it has format {found!r}, and this simwarp reads {FORMAT}")
            return Report(
                **{key: checked(fields[key], kind, key) for key, kind in _STORED.items()},
                timing=None if fields["timing"] is None else timing_from(fields["timing"]),
            )
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            problem = f"{error} is missing" if isinstance(error, KeyError) else error
            raise SimwarpError(f"this is not a report that can be read: {problem}") from None

    def _title(self) -> str:
        cycles = f", {self.cycles:,} cycles" if self.timing else ""
        return (
            f"{self.kernel}[{self.grid}, {self.block}] on {self.target.name}: "
            f"{self.warp_instructions:,} warp instructions{cycles}"
        )

    def __repr__(self) -> str:
        return f"<Report {self._title()}>"

    def __str__(self) -> str:
        return f"{self._title()}\n{self.timing}" if self.timing else self._title()

    def _repr_html_(self) -> str | None:
        return display.draw(self)
