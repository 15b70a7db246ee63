"""Runs a kernel at every combination of some settings, here or on an executor."""

from __future__ import annotations

import itertools
import math
import pickle
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, as_completed
from typing import Any, Unpack

import attrs
import cloudpickle
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from simwarp.api.launch import is_kernel, launch
from simwarp.device.device import Device
from simwarp.device.options import Settings, current_options, options
from simwarp.device.parcel import Parcel
from simwarp.device.progress import Progress
from simwarp.device.report import Report
from simwarp.diagnostics.errors import KernelError, LaunchError, without_our_frames
from simwarp.frontend.module import Module
from simwarp.targets.errors import suggestion

MAX_POINTS = 1_000_000
Point = Mapping[str, Any]
_OPTIONS = [name for name in Settings.__annotations__ if name != "device"]
_LAUNCH_AXES = ("kernel", "grid", "block", "shared_bytes", "cluster", *_OPTIONS)
_COLUMNS = ("warp_instructions", "cycles", "result", "error")


@attrs.frozen(eq=False)
class Row:
    """The outcome of one launch of a sweep."""

    point: Point
    """The value of each axis, by name."""
    report: Report | None = None
    """None if the kernel did not start."""
    error: Exception | None = None
    """What the launch raised, if it failed."""
    result: Any = None
    """What the sweep's `result` function returned."""

    def as_dict(self) -> dict[str, Any]:
        report = self.report
        cycles = report.cycles if report and report.timing and not report.stopped else None
        figures = report and report.warp_instructions, cycles, self.result, self.error
        return {**self.point, **dict(zip(_COLUMNS, figures))}


@attrs.frozen(eq=False, repr=False)
class Sweep:
    """What `sweep` returns: a sequence of `Row`s, in which the last axis changes fastest."""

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

    def run(self, point: Point, device: Device) -> tuple[Row, set[str]]:
        """Launches on a fork of the device. Also gives the axes that nothing read."""
        report, watched, fork = None, _WatchedPoint(point), device.fork()
        try:
            given = {**self.given, **{k: v for k, v in point.items() if k in _LAUNCH_AXES}}
            with options(device=device):
                call = {k: v(watched) if _varies(v) else v for k, v in given.items()}
                parcel = Parcel.of(call["args"])  # a tensor gets its allocation when first used
            with options(device=fork):
                call["args"] = parcel.open(fork.memory)
                report = launch(**call)
                result = self.result and self.result(*call["args"])
            return Row(point, report, None, result), watched.unread
        except Exception as error:
            report = error.report if isinstance(error, KernelError) else report
            return Row(point, report, error), watched.unread if report else set()
        finally:
            fork.memory.leave_to_parent()


class _WatchedPoint(dict[str, Any]):
    """Notes which constants a function of the point reads. Going through them reads them all."""

    def __init__(self, point: Point) -> None:
        super().__init__(point)
        self.unread = point.keys() - _LAUNCH_AXES

    def __getitem__(self, name: str) -> Any:
        self.unread.discard(name)
        return super().__getitem__(name)

    def __iter__(self) -> Iterator[str]:
        self.unread.clear()
        return super().__iter__()

    def __getattribute__(self, name: str) -> Any:
        if name in ("get", "items", "values", "copy", "pop"):
            self.unread.clear()
        return super().__getattribute__(name)


def _varies(value: Any) -> bool:
    return callable(value) and not is_kernel(value)


def _run_packed(job: bytes, point: bytes) -> bytes:
    """Goes through cloudpickle, since a process pool by itself cannot carry a lambda."""
    device = current_options().device.fork()
    with options(device=device):
        work, values = (pickle.loads(packed).open(device.memory) for packed in (job, point))
    row, unread = work.run(values, device)
    device.memory.leave_to_parent()
    return bytes(cloudpickle.dumps((attrs.evolve(row, point={}), unread)))


def _reduce(value: Any) -> Any:
    if isinstance(value, Module):
        return value._reduce_whole()
    if type(value).__module__.startswith("triton."):
        from simwarp.frontend.triton.pickling import reduce_jitted

        return reduce_jitted(value)
    return None


def _run_on(
    executor: Executor, job: _Job, points: Sequence[Point], device: Device
) -> Generator[tuple[int, tuple[Row, set[str]]]]:
    def packed(value: Any) -> Parcel:
        with options(device=device):
            return Parcel.of(value, device.memory, _reduce)

    pickled, futures = cloudpickle.dumps(packed(job)), {}
    try:
        for number, point in enumerate(points):
            futures[executor.submit(_run_packed, pickled, cloudpickle.dumps(packed(point)))] = (
                number
            )
        for future in as_completed(futures):
            number = futures[future]
            try:
                row, unread = pickle.loads(future.result())
            except Exception as error:  # such as a worker that died
                row, unread = Row({}, error=error), set()
            yield number, (attrs.evolve(row, point=points[number]), unread)
    finally:
        for future in futures:
            future.cancel()


def _unread_axis(name: str) -> LaunchError:
    return LaunchError(
        f"nothing reads the axis `{name}`: no function of the point does, and it is no option of "
        f"launch; {suggestion(name, _LAUNCH_AXES)}"
    )


def _points(over: Mapping[str, Iterable[Any]], given: Mapping[str, Any]) -> list[Point]:
    axes = {}
    for name, values in over.items():
        if isinstance(values, str | bytes) or not isinstance(values, Iterable):
            raise LaunchError(f"the axis `{name}` needs a list of values, not {values!r}")
        axes[name] = list(itertools.islice(values, MAX_POINTS + 1))
        if not axes[name]:
            raise LaunchError(f"the axis `{name}` has no values")
        if name in _COLUMNS:
            raise LaunchError(f"an axis cannot be called `{name}`, which is a column of the table")
        if name not in _LAUNCH_AXES and not any(map(_varies, given.values())):
            raise _unread_axis(name)
    if math.prod(map(len, axes.values())) > MAX_POINTS:
        raise LaunchError(f"a sweep may have at most {MAX_POINTS} points")
    return [dict(zip(axes, values)) for values in itertools.product(*axes.values())]


@without_our_frames
def sweep(
    kernel: Any,
    grid: Any,
    block: Any,
    args: Sequence[Any] | Callable[[Point], Sequence[Any]] = (),
    *,
    over: Mapping[str, Iterable[Any]],
    shared_bytes: int | Callable[[Point], int] = 0,
    cluster: Any = None,
    result: Callable[..., Any] | None = None,
    executor: Executor | None = None,
    **settings: Unpack[Settings],
) -> Sweep:
    """Launches once for each combination of the values in `over`, on copies of the arguments.

    Each key of `over` is an axis. One named `kernel`, `grid`, `block` or after an option of
    `launch` sets that argument. To use any other, pass a function as `kernel`, `grid`, `block`,
    `args`, `shared_bytes` or `cluster`: it is called with the point, a dict of the axes' values.

    `result(*args)` is called after each launch. If a point fails, its row keeps the error.
    `executor` is a `concurrent.futures.Executor` or a Dask client.
    """
    now = current_options().updated(settings)
    chosen = {name: getattr(now, name) for name in Settings.__annotations__}
    device = chosen.pop("device")
    given = {
        "kernel": kernel,
        "grid": grid,
        "block": block,
        "args": args,
        "shared_bytes": shared_bytes,
        "cluster": cluster,
    }
    points, job = _points(over, given), _Job(given | chosen, result)
    if executor is not None and hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    here = (job.run(point, device) for point in points)
    finished = enumerate(here) if executor is None else _run_on(executor, job, points, device)
    rows, unread = dict[int, Row](), points[0].keys() - _LAUNCH_AXES
    with Progress("sweep", len(points), "points", after=0 if executor else 1) as progress:
        progress.update(0)  # an executor's first point may take long, and shows nothing itself
        for number, (row, unread_here) in finished:
            rows[number] = row
            unread &= unread_here
            progress.update(len(rows))
    if unread:
        raise _unread_axis(min(unread))
    return Sweep(tuple(rows[number] for number in range(len(points))))
