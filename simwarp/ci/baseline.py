"""Stored cycles of each kernel, and how a run compares with them."""

from __future__ import annotations

import json
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from pathlib import Path
from typing import Any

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

Claim = Callable[[str, str], Any]
"""Takes an option and the file that it names. Gives an output, whose `write` replaces that file."""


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
    """Each test or command that has passed is `judge`d and `enter`ed. Then the job `settle`s."""

    def __init__(
        self, name: str, tolerance: float | None, updates: bool, claim: Claim, prefix: str
    ) -> None:
        self.name, self.updates, path = name, updates, Path(name)
        self._flag = f"{prefix}update-baseline"
        self._if_meant = f"If that is meant, use {self._flag}"
        if not (self.updates or path.exists()):
            raise SimwarpError(f"there is no baseline {name}: make it with {self._flag}")
        stored = _read(path, name) if path.exists() else _Stored()
        self._output = claim(f"{prefix}baseline", name) if self.updates else None
        self._has_compared = self._has_changed = False
        self._tolerance = stored.tolerance_percent if tolerance is None else tolerance
        self._written_by = stored.simwarp
        self._cycles = {
            target: {run: dict(kernels) for run, kernels in runs.items()}
            for target, runs in stored.cycles.items()
        }

    def _stored(self, run: str, measured: Measured) -> dict[str, Mapping[str, int]]:
        """For the targets that it ran on, or for all if it launched nothing."""
        targets = measured.cycles or self._cycles
        found = {target: self._cycles.get(target, {}).get(run) for target in targets}
        return {target: kernels for target, kernels in found.items() if kernels}

    def _nothing_compared(self) -> str:
        """A check that could not have failed must not pass."""
        known = [f"{run} on {target}" for target, runs in self._cycles.items() for run in runs]
        more = ["..."] * (len(known) > _NAMES_SHOWN)
        has = f"It has: {'; '.join(known[:_NAMES_SHOWN] + more)}" if known else "It is empty"
        return (
            f"no launch of this run has cycles in {self.name}, so nothing was compared. "
            f"Add them with {self._flag}. {has}"
        )

    def judge(
        self, run: str, measured: Measured, launched: Set[str] = frozenset()
    ) -> Iterator[Annotation]:
        """An error for each regression, and a warning for what else an update would change.

        `launched` are the kernels that this process has run. A cache may hold their results.
        """
        if self.updates:
            return
        stored = self._stored(run, measured)
        lost = {kernel for each in stored.values() for kernel in each} - launched
        if lost and not measured.cycles:
            text = f"no launch was timed, where {self.name} has {', '.join(sorted(lost))}"
            yield Annotation("no longer launched", f"{text}. {self._if_meant}")
            return
        for target, kernels in stored.items():
            for kernel in sorted(kernels.keys() - measured.cycles.get(target, {}).keys()):
                text = f"{kernel} on {target} is in {self.name}, but was not launched"
                yield Annotation("no longer launched", f"{text}. {self._if_meant}", (), "warning")
        for target, now in measured.cycles.items():
            before = dict(stored.get(target, {}))
            for kernel in sorted(now.keys() - before.keys()):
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
            f"{self._if_meant}"
        )
        if self._written_by != __version__:
            text += f". The baseline is from simwarp {self._written_by}, whose model may differ"
        if new > old:
            return Annotation("slower than the baseline", text, places)
        return Annotation("faster than the baseline", text, places, "warning")

    def enter(self, run: str, measured: Measured) -> None:
        stored = self._stored(run, measured)
        self._has_compared |= bool(stored)
        if self.updates:
            self._has_changed |= bool(stored or measured.cycles)
            for target in stored:
                del self._cycles[target][run]
            for target, kernels in measured.cycles.items():
                self._cycles.setdefault(target, {})[run] = kernels

    def settle(self, has_passed: bool) -> list[str]:
        """Writes an update, and gives what to say. Raises if the job had nothing to go on."""
        if not self._output:
            if has_passed and not self._has_compared:
                raise SimwarpError(self._nothing_compared())
            return []
        if not self._has_changed:
            raise SimwarpError(f"nothing passed with a timed launch, so {self.name} is not written")
        self._output.write(lambda stream: stream.write(self._to_json()))
        return [f"{self.name} has the cycles of what passed in this run"]

    def _to_json(self) -> bytes:
        """Sorted, with a line for each figure, so that an update can be reviewed."""
        cycles = {target: runs for target, runs in self._cycles.items() if runs}
        stored = _Stored(tolerance_percent=self._tolerance, cycles=cycles)
        fields = {"format": FORMAT, "version": VERSION, **attrs.asdict(stored)}
        return f"{json.dumps(fields, indent=2, sort_keys=True)}\n".encode()


def chosen_baseline(given: Namespace, claim: Claim, prefix: str = "--") -> Baseline | None:
    """The one that the options of `add_baseline_options` ask for."""
    name, updates, tolerance = (
        getattr(given, f"{prefix}{option}".lstrip("-").replace("-", "_"))
        for option in ("baseline", "update-baseline", "tolerance")
    )
    if not name and (updates or tolerance is not None):
        raise SimwarpError(f"name the baseline with {prefix}baseline FILE")
    return Baseline(name, tolerance, updates, claim, prefix) if name else None
