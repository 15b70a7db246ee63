"""Runs a kernel at every combination of some settings, here or on an executor."""

from __future__ import annotations

import copy
import itertools
import math
import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from typing import Any, Unpack

import attrs
import cloudpickle
import numpy as np
from rich.console import Console
from rich.progress import track
from rich.table import Column, Table
from rich.text import Text

from simwarp.api.launch import is_kernel, launch
from simwarp.device.options import Settings, current_options
from simwarp.device.report import Report
from simwarp.diagnostics.errors import KernelError, LaunchError

MAX_POINTS = 1_000_000
Point = Mapping[str, Any]
_LAUNCH_AXES = ("kernel", "grid", "block", "shared_bytes", *Settings.__annotations__)


@attrs.frozen(eq=False)
class Row:
    point: Point
    report: Report | None = None
    """None if the kernel did not start."""
    error: Exception | None = None
    result: Any = None
    """What the sweep's `result` function gave."""

    def as_dict(self) -> dict[str, Any]:
        report = self.report
        return {
            **self.point,
            "warp_instructions": report and report.warp_instructions,
            "cycles": report.cycles if report and report.timing else None,
            "result": self.result,
            "error": self.error,
        }


@attrs.frozen(eq=False, repr=False)
class Sweep:
    """The rows, in order: the last axis changes fastest."""

    rows: tuple[Row, ...]

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Row:
        return self.rows[index]

    def as_dicts(self) -> list[dict[str, Any]]:
        """One flat record a row, as `pandas.DataFrame` and `csv.DictWriter` take them."""
        return [row.as_dict() for row in self.rows]

    def __repr__(self) -> str:
        records = self.as_dicts()
        columns = [key for key in records[0] if any(r[key] is not None for r in records)]
        table = Table(*(Column(Text(column)) for column in columns), box=None)
        for record in records:
            table.add_row(*(Text(_cell(record[column])) for column in columns))
        console = Console(width=200, color_system=None, force_jupyter=False)
        with console.capture() as captured:
            console.print(table)
        return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _cell(value: Any) -> str:
    if isinstance(value, Exception):
        return f"{type(value).__name__}: {value}".splitlines()[0]
    return "" if value is None else str(getattr(value, "name", value))


@attrs.frozen
class _Job:
    given: Mapping[str, Any]
    """The arguments of `launch`, some of them as functions of the point."""
    result: Callable[..., Any] | None

    def __call__(self, point: Point) -> Row:
        report = None
        try:
            given = {**self.given, **{k: v for k, v in point.items() if k in _LAUNCH_AXES}}
            if not callable(given["args"]):
                given["args"] = copy.deepcopy(given["args"])
            call = {k: v(point) if _varies(v) else v for k, v in given.items()}
            report = launch(**call)
            return Row(point, report, None, self.result and self.result(*call["args"]))
        except Exception as error:
            return Row(point, error.report if isinstance(error, KernelError) else report, error)


def _varies(value: Any) -> bool:
    return callable(value) and not is_kernel(value)


def _run_pickled(job: bytes, point: bytes) -> bytes:
    """Goes through cloudpickle, since a process pool by itself cannot carry a lambda."""
    row = pickle.loads(job)(pickle.loads(point))
    return bytes(cloudpickle.dumps(attrs.evolve(row, point={})))


def _run_on(executor: Executor, job: _Job, points: Sequence[Point]) -> Iterator[tuple[int, Row]]:
    pickled = cloudpickle.dumps(job)
    futures = {}
    try:
        for number, point in enumerate(points):
            futures[executor.submit(_run_pickled, pickled, cloudpickle.dumps(point))] = number
        for future in as_completed(futures):
            number = futures[future]
            try:
                row = attrs.evolve(pickle.loads(future.result()), point=points[number])
            except Exception as error:  # such as a worker that died
                row = Row(points[number], error=error)
            yield number, row
    finally:
        for future in futures:
            future.cancel()


def _points(over: Mapping[str, Iterable[Any]], given: Mapping[str, Any]) -> list[Point]:
    axes = {}
    for name, values in over.items():
        if isinstance(values, str | bytes) or not isinstance(values, Iterable):
            raise LaunchError(f"the axis `{name}` needs a list of values, not {values!r}")
        axes[name] = list(itertools.islice(values, MAX_POINTS + 1))
        if not axes[name]:
            raise LaunchError(f"the axis `{name}` has no values")
        if name not in _LAUNCH_AXES and not any(map(_varies, given.values())):
            raise LaunchError(
                f"nothing reads the axis `{name}`: it is no option of launch, and none of kernel, "
                "grid, block and args is a function of the point"
            )
    if math.prod(map(len, axes.values())) > MAX_POINTS:
        raise LaunchError(f"a sweep may have at most {MAX_POINTS} points")
    return [dict(zip(axes, values)) for values in itertools.product(*axes.values())]


def _refuse_overlaps(args: Any) -> None:
    arrays = {id(a): a for a in args if isinstance(a, np.ndarray)}.values()
    if any(np.may_share_memory(a, b) for a, b in itertools.combinations(arrays, 2)):
        raise LaunchError(
            "the arguments overlap, and each point's copies of them would not: "
            "give `args` as a function that makes them"
        )


def sweep(
    kernel: Any,
    grid: Any,
    block: Any,
    args: Sequence[Any] | Callable[[Point], Sequence[Any]] = (),
    *,
    over: Mapping[str, Iterable[Any]],
    shared_bytes: int | Callable[[Point], int] = 0,
    result: Callable[..., Any] | None = None,
    executor: Executor | None = None,
    **settings: Unpack[Settings],
) -> Sweep:
    """Launches once for each combination of the values in `over`, on copies of the arguments.

    An axis named `kernel`, `grid`, `block` or after an option of `launch` sets that. Any other is a
    constant: `kernel`, `grid`, `block`, `args` and `shared_bytes` may each be a function of the
    point, a dict of the axes' values. `result(*args)` runs after each launch. A point that fails
    keeps its error in its row. `executor` may also be a Dask client.
    """
    options = attrs.asdict(current_options().updated(settings), recurse=False)
    given = {
        "kernel": kernel,
        "grid": grid,
        "block": block,
        "args": args,
        "shared_bytes": shared_bytes,
    }
    points, job = _points(over, given), _Job(given | options, result)
    if isinstance(args, tuple | list):
        _refuse_overlaps(args)
    if executor is not None and hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    finished = enumerate(map(job, points)) if executor is None else _run_on(executor, job, points)
    console = Console(stderr=True)
    visible = console.is_terminal or console.is_jupyter
    rows = dict(
        track(finished, "sweep", len(points), console=console, transient=True, disable=not visible)
    )
    return Sweep(tuple(rows[number] for number in range(len(points))))
