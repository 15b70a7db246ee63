"""Stored cycles of each kernel, and how a run compares with them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

import attrs

from simwarp.ci.annotations import Annotation
from simwarp.device.report import Report
from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.source import Span
from simwarp.release import __version__
from simwarp.targets.structure import structure
from simwarp.timing.budgets import lines_to_blame

FORMAT, VERSION = "simwarp-baseline", 1
DEFAULT_TOLERANCE_PERCENT = 2.0
_ALL = "all its kernels"
_NAMES_SHOWN = 5


@attrs.define
class Measured:
    """The timed launches of one test or command."""

    cycles: dict[str, dict[str, int]] = attrs.Factory(dict)
    """By target and kernel, summed, so that another grid or an extra launch counts."""
    places: dict[str, tuple[Span, ...]] = attrs.Factory(dict)
    """By kernel, its slowest lines."""

    def add(self, report: Report) -> None:
        if report.timing:
            kernels = self.cycles.setdefault(report.target.name, {})
            kernels[report.kernel] = kernels.get(report.kernel, 0) + report.cycles
            if report.kernel not in self.places:
                self.places[report.kernel] = lines_to_blame(report.timing)


@attrs.define
class _Stored:
    simwarp: str = __version__
    tolerance_percent: float = DEFAULT_TOLERANCE_PERCENT
    cycles: Mapping[str, Mapping[str, Mapping[str, int]]] = attrs.Factory(dict)
    """By target, test or command, and kernel."""


def _read(path: Path, name: str) -> _Stored:
    try:
        fields = json.loads(path.read_bytes())
        if not isinstance(fields, dict) or fields.pop("format", None) != FORMAT:
            raise ValueError("it is another kind of file")
        if (version := fields.pop("version", None)) != VERSION:
            raise ValueError(f"it has version {version!r}, and this simwarp reads {VERSION}")
        stored: _Stored = structure(fields, _Stored)
    except OSError as error:
        raise SimwarpError(f"cannot read {name}: {error.strerror}") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise SimwarpError(f"{name} is not a baseline that can be read: {error}") from None
    return stored


class Baseline:
    def __init__(self, name: str, tolerance: float | None, updates: bool, flag: str) -> None:
        """`flag` is the option that updates it, for the messages."""
        self.name, self.path, self.updates, self._flag = name, Path(name).absolute(), updates, flag
        if not (updates or self.path.exists()):
            raise SimwarpError(f"there is no baseline {name}: make it with {flag}")
        stored = _read(self.path, name) if self.path.exists() else _Stored()
        self._tolerance = stored.tolerance_percent if tolerance is None else tolerance
        self._written_by = stored.simwarp
        self._cycles = {
            target: {run: dict(kernels) for run, kernels in runs.items()}
            for target, runs in stored.cycles.items()
        }

    def _stored(self, run: str, measured: Measured) -> dict[str, Mapping[str, int]]:
        found = {target: self._cycles.get(target, {}).get(run) for target in measured.cycles}
        return {target: kernels for target, kernels in found.items() if kernels}

    def knows(self, run: str, measured: Measured) -> bool:
        return bool(self._stored(run, measured))

    def nothing_compared(self) -> str:
        """A check that could not have failed must not pass."""
        known = [f"{run} on {target}" for target, runs in self._cycles.items() for run in runs]
        more = ["..."] * (len(known) > _NAMES_SHOWN)
        has = f"It has: {'; '.join(known[:_NAMES_SHOWN] + more)}" if known else "It is empty"
        return (
            f"no launch of this run has cycles in {self.name}, so nothing was compared. "
            f"Add them with {self._flag}. {has}"
        )

    def judge(self, run: str, measured: Measured) -> Iterator[Annotation]:
        """An error for each regression, and a warning for what else an update would change."""
        stored = self._stored(run, measured)
        for target, now in measured.cycles.items():
            before = dict(stored.get(target, {}))
            for kernel in now.keys() - before.keys():
                text = f"{kernel} on {target} has no cycles in {self.name}: use {self._flag}"
                yield Annotation("no baseline", text, measured.places[kernel], "warning")
            figures = {kernel: (before[kernel], now[kernel]) for kernel in now if kernel in before}
            if before and now.keys() - before.keys():  # one was renamed, split or added
                figures[_ALL] = sum(before.values()), sum(now.values())
            slowest = Counter(now).most_common(1)[0][0]
            for kernel, (old, new) in figures.items():
                places = measured.places[slowest if kernel == _ALL else kernel]
                if abs(new - old) * 100 > self._tolerance * old:
                    yield self._change(f"{kernel} on {target}", old, new, places)

    def _change(self, what: str, old: int, new: int, places: tuple[Span, ...]) -> Annotation:
        text = (
            f"{what}: {new:,} cycles, where {self.name} has {old:,} "
            f"({new / max(old, 1) - 1:+.1%}; the tolerance is {self._tolerance:g}%). "
            f"If that is meant, use {self._flag}"
        )
        if self._written_by != __version__:
            text += f". The baseline is from simwarp {self._written_by}, whose model may differ"
        if new > old:
            return Annotation("slower than the baseline", text, places)
        return Annotation("faster than the baseline", text, places, "warning")

    def record(self, run: str, measured: Measured) -> None:
        for target, kernels in measured.cycles.items():
            self._cycles.setdefault(target, {})[run] = kernels

    def to_json(self) -> bytes:
        """Sorted, with a line for each figure, so that an update can be reviewed."""
        stored = _Stored(tolerance_percent=self._tolerance, cycles=self._cycles)
        fields = {"format": FORMAT, "version": VERSION, **attrs.asdict(stored)}
        return f"{json.dumps(fields, indent=2, sort_keys=True)}\n".encode()
