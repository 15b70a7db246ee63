"""Where two runs differ, in words."""

from __future__ import annotations

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.cli.port.journal import MAX_KEPT_BYTES, Array, Found, Journal, Launch, bytes_of

_SHOWN_ELEMENTS = 5
_SHOWN_LAUNCHES = 3
_SHOWN_LINES = 20
_FLOAT = re.compile(r"(-?\d+(?:\.\d*(?:[eE][-+]?\d+)?|[eE][-+]?\d+))")


@attrs.frozen
class Outcome:
    target: str
    status: int
    output: str
    errors: str
    launches: list[Launch]
    findings: list[Found]
    journal: Journal

    @property
    def has_failed(self) -> bool:
        """For a reason that no finding gives."""
        return self.status != 0 and not self.findings


@attrs.frozen
class Tolerance:
    relative: float
    absolute: float

    def accepts(self, a: Any, b: Any) -> NDArray[np.bool_]:
        """Vendors make different NaNs, which all count as one."""
        with np.errstate(all="ignore"):
            return np.asarray(np.isclose(a, b, self.relative, self.absolute, equal_nan=True))


def _counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{('es' if thing.endswith('ch') else 's') * (number != 1)}"


def compared(run: Outcome) -> str:
    arrays = f"the arrays of {_counted(len(run.launches), 'launch')}, " * bool(run.launches)
    lines = _counted(len(run.output.splitlines()), "line")
    return f"{arrays}{lines} of output and {_counted(len(run.findings), 'finding')}"


def failure(run: Outcome) -> str:
    lines = run.errors.splitlines()
    if len(lines) > 2 * _SHOWN_LINES:
        lines[_SHOWN_LINES:-_SHOWN_LINES] = ["..."]
    return "\n".join([f"On {run.target} it ends with status {run.status}", *lines])


def _is_float(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "fc" or "float" in dtype.name


def _elements(a: Outcome, b: Outcome, x: Array, y: Array, tolerance: Tolerance) -> str | None:
    """Only those that the launch changed on either target: the others may never have been set."""
    title = f"{x.name}: {x.dtype}{list(x.shape)}"
    if (x.dtype, x.shape) != (y.dtype, y.shape):
        return f"{title} on {a.target} is {y.dtype}{list(y.shape)} on {b.target}"
    size, pairs = int(np.prod(x.shape)), ((a, x), (b, y))
    stored = [run.journal.kept(array.content) for run, array in pairs]
    stored += [run.journal.kept(array.changed) for run, array in pairs if array.changed]
    kept = [each for each in stored if each is not None]
    if len(kept) < len(stored):
        return f"{title} differs, but only {MAX_KEPT_BYTES >> 30} GiB of arrays are kept to show it"
    left, right = (each.view(x.dtype) for each in kept[:2])
    differs = (bytes_of(left) != bytes_of(right)).any(1)
    differs &= np.unpackbits(np.bitwise_or.reduce(kept[2:]), count=size).view(bool)
    places, most = np.flatnonzero(differs), ""
    if _is_float(x.dtype):
        p, q = (
            each[places].astype(complex if x.dtype.kind == "c" else float) for each in (left, right)
        )
        far = ~tolerance.accepts(p, q)
        places, most = places[far], f", by at most {np.abs(p[far] - q[far]).max(initial=0):.3g}"
    if not len(places):
        return None
    lines = [f"{title} differs in {len(places):,} of {_counted(size, 'element')}{most}"]
    for place in places[:_SHOWN_ELEMENTS]:
        index = ", ".join(map(str, np.unravel_index(place, x.shape)))
        values = f"{left[place]!s} on {a.target}, {right[place]!s} on {b.target}"
        lines.append(f"  {x.name}[{index}] is {values}")
    return "\n".join(lines)


def _launches(a: Outcome, b: Outcome, tolerance: Tolerance) -> Iterator[str]:
    """The nth launch of a kernel is held against its nth on the other target."""
    others, seen = defaultdict[str, list[Launch]](list), Counter[str]()
    for launch in b.launches:
        others[launch.kernel].append(launch)
    for launch in a.launches:
        seen[launch.kernel] += 1
        for other in others[launch.kernel][seen[launch.kernel] - 1 : seen[launch.kernel]]:
            twins = {array.name: array for array in other.arrays}
            pairs = [(x, twins[x.name]) for x in launch.arrays if x.name in twins]
            unequal = [(x, y) for x, y in pairs if x.content != y.content]
            inputs = [x.name for x, y in unequal if not (x.changed or y.changed)]
            results = (_elements(a, b, x, y, tolerance) for x, y in unequal if x.name not in inputs)
            if lines := list(filter(None, results)):
                lines += [f"{', '.join(inputs)} differed before the launch"] * bool(inputs)
                yield "\n".join([f"Launch {seen[launch.kernel]} of {launch.kernel}:", *lines])


def _counts(a: Outcome, b: Outcome) -> Iterator[str]:
    first, second = (Counter(launch.kernel for launch in run.launches) for run in (a, b))
    for kernel in first | second:
        if first[kernel] != second[kernel]:
            counts = f"{_counted(first[kernel], 'launch')} on {a.target}, and {second[kernel]:,}"
            yield f"{kernel} has {counts} on {b.target}"


def _reads_alike(a: str, b: str, tolerance: Tolerance) -> bool:
    left, right = _FLOAT.split(a), _FLOAT.split(b)
    if [*map(str.split, left[::2])] != [*map(str.split, right[::2])]:
        return False
    return bool(tolerance.accepts([*map(float, left[1::2])], [*map(float, right[1::2])]).all())


def _output(
    a: Outcome, b: Outcome, tolerance: Tolerance, ignored: Sequence[re.Pattern[str]]
) -> Iterator[str]:
    left, right = (
        [line for line in run.output.splitlines() if not any(p.search(line) for p in ignored)]
        for run in (a, b)
    )
    if tolerance != Tolerance(0, 0):
        for place, (one, other) in enumerate(zip(left, right)):
            right[place] = one if one != other and _reads_alike(one, other, tolerance) else other
    if left == right:
        return
    # Matching is quadratic, so it sees only a window from the first difference on.
    first = next(
        (n for n, (x, y) in enumerate(zip(left, right)) if x != y), min(len(left), len(right))
    )
    window = slice(max(first - 1, 0), first + 10 * _SHOWN_LINES)
    diff = difflib.unified_diff(left[window], right[window], lineterm="", n=1)
    lines = ["..." if line[0] == "@" else line for line in islice(diff, 3, None)]
    how = "has the same lines in another order" if sorted(left) == sorted(right) else "differs"
    title = f"The output {how} (- {a.target}, + {b.target}):"
    yield "\n".join([title, *lines[:_SHOWN_LINES], *["..."] * (len(lines) > _SHOWN_LINES)])


def between(
    a: Outcome, b: Outcome, tolerance: Tolerance, ignored: Sequence[re.Pattern[str]]
) -> Iterator[str]:
    """A paragraph for each difference."""
    for run, other in ((a, b), (b, a)):
        only = (each for each in run.findings if each not in other.findings)
        yield from (f"Only on {run.target}:\n{each.text}" for each in only)
        fails_alone = run.findings == other.findings and run.status not in (0, other.status)
        if run.has_failed or fails_alone:
            yield failure(run)
    if any(run.has_failed and not run.launches and not run.output for run in (a, b)):
        return  # it did not start, so all else is missing too
    launches = list(islice(_launches(a, b, tolerance), _SHOWN_LAUNCHES + 1))
    yield from launches[:_SHOWN_LAUNCHES]
    yield from ["Later launches differ too."] * (len(launches) > _SHOWN_LAUNCHES)
    yield from _counts(a, b)
    yield from _output(a, b, tolerance, ignored)
