"""Drives the engine in short slices, so that Ctrl-C, progress and `max_steps` get their turn."""

from __future__ import annotations

import ctypes
import threading
import time
from typing import Protocol

from simwarp.diagnostics.errors import OutOfMemory, SimwarpError
from simwarp.diagnostics.memory import shortage
from simwarp.engine import diagnose, state
from simwarp.engine.execution import Execution
from simwarp.engine.host import Stopped, run_host_call
from simwarp.engine.state import Worker
from simwarp.engine.stretches.heat import Heat

_FIRST_SLICE = 1 << 14
_SLICE_SECONDS = 0.03
_SAMPLE = 16
"""After one such part of `max_work`, the blocks that have finished foretell the whole."""


class TooMuchWork(SimwarpError):
    """A launch was given up for its size, which is no fault. Its outputs are partly written."""


class StepsPerBlock(int):
    """As `max_steps`, it ends a launch only if no block finishes within so many."""


class Output(Protocol):
    @property
    def is_full(self) -> bool: ...

    def write(self, text: str) -> None: ...

    def progress(self, finished_blocks: int) -> None: ...


class Drive:
    def __init__(
        self,
        execution: Execution,
        max_steps: int | None,
        output: Output,
        max_work: int | None = None,
        name: str = "a kernel",
    ) -> None:
        self.execution, self.max_steps, self.output = execution, max_steps, output
        self._max_work, self._name = max_work, name
        self._reviews = [max_work // _SAMPLE, max_work] if max_work else []
        """Counts of steps, so that the verdict does not depend on the host's speed."""
        self._limit, self._finished_at_limit = max_steps or 0, 0
        self._cancelled = False
        self._heat = Heat(execution) if execution.is_untimed else None

    def _steps_left(self) -> int:
        workers = self.execution.workers
        steps = sum([worker.steps for worker in workers])
        if steps > self._limit and isinstance(self.max_steps, StepsPerBlock):
            finished = sum([worker.finished_blocks for worker in workers])
            if finished > self._finished_at_limit:
                self._limit, self._finished_at_limit = steps + self.max_steps, finished
        return self._limit + 1 - steps

    def _steps_to_review(self) -> int:
        """Raises `TooMuchWork` if the launch is over its limit, or is heading for twice that."""
        assert self._max_work is not None
        workers, blocks = self.execution.workers, self.execution.shape.started_blocks
        steps = sum([worker.steps for worker in workers])
        while steps > self._reviews[0]:
            finished = sum([worker.finished_blocks for worker in workers])
            foretold = steps * blocks // (finished + len(workers)) if finished else 0
            del self._reviews[0]
            if not self._reviews or foretold > 2 * self._max_work:
                need = f"about {foretold:,}" if foretold > steps else "more"
                raise TooMuchWork(
                    f"a launch may run {self._max_work:,} warp instructions, and {self._name} "
                    f"needs {need} for its {blocks:,} block{'s' * (blocks > 1)}"
                )
        return self._reviews[0] + 1 - steps

    def _work(self, worker: Worker) -> None:
        """Runs one worker until its status is final, the steps are spent, or another has failed."""
        step, address = self.execution.run, ctypes.addressof(worker)
        workers, size = self.execution.workers, _FIRST_SLICE
        while not self._cancelled:
            allowed = size
            if self.max_steps is not None:
                allowed = min(size, self._steps_left())
                if allowed <= 0:
                    return
            if self._max_work and worker is workers[0]:
                allowed = min(allowed, self._steps_to_review())
            began = time.perf_counter()
            step(address, worker.steps + allowed)
            if worker.status == state.FINISHED:
                return
            if worker.status == state.HOST_CALL and len(workers) == 1:
                run_host_call(self.execution, worker, self.output.write)
                self.execution.launch.muted = self.output.is_full
            elif worker.status != state.RUNNING:
                self._cancelled = True
            elif time.perf_counter() - began < _SLICE_SECONDS:
                size *= 2
            else:
                size = max(1024, size // 2)
            if worker is workers[0]:
                self.output.progress(sum([w.finished_blocks for w in workers]))
                if self._heat and worker.status == state.RUNNING:
                    self._heat.review()

    def _shortage(self, worker: Worker) -> str:
        launch = self.execution.launch
        purpose = f"for the threads of {self._name}"
        if launch.local_bytes:
            purpose += f", which have {launch.local_bytes:,} bytes of local memory each"
        if worker.watchers:
            purpose += ", and for checking, timing or tracing them"
        return shortage(purpose)

    def run(self) -> None:
        """Runs the kernel to its end, or raises `Stopped`."""
        first, *others = workers = self.execution.workers
        threads = [threading.Thread(target=self._work, args=(worker,)) for worker in others]
        try:
            for thread in threads:
                thread.start()
            self._work(first)
            for thread in threads:
                thread.join()
        finally:
            self._cancelled = True
            for thread in filter(threading.Thread.is_alive, threads):
                thread.join()
        if self._heat:
            self._heat.end()
        if failure := self.execution.address_map.failure:
            raise failure
        for worker in workers:
            if worker.status == state.HOST_CALL:  # with several workers, only ever a failure
                run_host_call(self.execution, worker, self.output.write)
            elif worker.status == state.OUT_OF_MEMORY:
                raise OutOfMemory(self._shortage(worker))
            elif worker.status == state.DEADLOCK:
                raise Stopped(*diagnose.deadlock(self.execution))
            elif worker.status == state.WATCHER_STOP:
                raise Stopped
            elif worker.status > state.FINISHED:
                raise Stopped(diagnose.fault(self.execution, worker))
        if any(worker.status != state.FINISHED for worker in workers):
            raise Stopped(diagnose.out_of_steps(self.execution, self.max_steps or 0))
