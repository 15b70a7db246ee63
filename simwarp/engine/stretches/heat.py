"""Follows how often a program's instructions run, over all its launches, and has the hot ones
fused. A launch that ends within its first slice is not counted, and pays for none of this."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.diagnostics.findings import Index3
from simwarp.engine.encode import Encoded
from simwarp.engine.execution import Execution
from simwarp.native.structs import address_of

if TYPE_CHECKING:
    from simwarp.engine.stretches.fused import Fused

HOT_COUNT = 1 << 16
"""Runs of one instruction, past and foretold."""
_OFTEN = 4
"""An instruction is left out of stretches if it makes one fail once in so many runs."""
_SETBACKS = 2
"""The first plan for a whole kernel may have left out a branch that only later blocks take."""


@attrs.define(eq=False)
class _History:
    counts: NDArray[Any]
    """Of the launches that have ended."""
    reviewed: NDArray[Any]
    """The counts at the last review."""
    steps: int = 0
    next_review: int = 0
    heat: int = 0
    """A measure of how much was hot at the last plan."""
    refused: set[int] = attrs.Factory(set)
    setbacks: int = 0
    """How many stretches of the whole kernel have often failed, with no instruction to blame."""
    fused: Fused | None = None

    def often_refused(self, counts: NDArray[Any]) -> set[int]:
        """Since the last review."""
        runs, self.reviewed = counts - self.reviewed, counts
        if not self.fused:
            return set()
        refusals = self.fused.code["refusals"]
        for end in [stretch.end for stretch in self.fused.stretches if stretch.is_whole]:
            self.setbacks += int(refusals[end] > runs[0] // _OFTEN)
            refusals[end] = 0
        found = np.flatnonzero(refusals > runs.clip(0) // _OFTEN)
        refusals[:] = 0
        return set(found.tolist())


_histories = weakref.WeakKeyDictionary[Encoded, dict[tuple[Index3, bool, bool], _History]]()


class Heat:
    """For one run of an untimed launch."""

    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._history: _History | None = None
        self._in_use: list[Fused] = []
        """Another worker may still be in an earlier one."""
        if execution.encoded in _histories:
            self._use(self._find_history().fused)

    @property
    def _kind(self) -> tuple[Index3, bool, bool]:
        """What stretches depend on: the shape of a block, any watcher, and any seed."""
        execution = self._execution
        is_watched = any(worker.watchers for worker in execution.workers)
        return execution.shape.block, is_watched, bool(execution.launch.seed)

    def _find_history(self) -> _History:
        encoded = self._execution.encoded
        histories, kind = _histories.setdefault(encoded, {}), self._kind
        if kind not in histories:
            histories[kind] = _History(*np.zeros((2, len(encoded.code)), np.int64))
        return histories[kind]

    def _use(self, fused: Fused | None) -> None:
        if fused and fused.stretches and fused not in self._in_use:
            self._in_use.append(fused)
            launch, code = self._execution.launch, address_of(fused.code)
            sweeps = fused.sweeps and launch.cluster_size == 1 and not launch.seed
            launch.fill(fused=code, sweep=code * sweeps)

    def review(self) -> None:
        """Between slices. It looks again each time that the program's steps have doubled."""
        self._history = history = self._history or self._find_history()
        steps = history.steps + sum([worker.steps for worker in self._execution.workers])
        if steps >= history.next_review:
            history.next_review = 2 * steps
            self._plan(history)
            self._use(history.fused)

    def _plan(self, history: _History) -> None:
        execution, now = self._execution, self._execution.counts()
        finished = sum([worker.finished_blocks for worker in execution.workers])
        scale = execution.shape.started_blocks / finished if finished else 1
        runs, foretold = history.counts + now, history.counts + now * scale
        setbacks = history.setbacks
        refused = history.refused | history.often_refused(runs)
        # The first blocks may be unlike the rest, so it plans again once the forecast comes true.
        heat = int((foretold >= HOT_COUNT).sum() + (runs >= HOT_COUNT).sum())
        is_partial = history.fused and history.fused.is_partial
        has_failed = refused != history.refused or history.setbacks > setbacks
        if heat > history.heat or has_failed or is_partial:
            from simwarp.engine.stretches.fused import fuse
            from simwarp.engine.stretches.plan import Planner

            planner = Planner(execution.encoded, *self._kind, foretold.tolist(), refused)
            history.fused = fuse(planner, HOT_COUNT, history.setbacks < _SETBACKS)
            history.heat, history.refused = heat, refused

    def end(self) -> None:
        if self._history:
            self._history.counts = self._history.counts + self._execution.counts()
            self._history.steps += sum([worker.steps for worker in self._execution.workers])
