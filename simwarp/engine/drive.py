"""Drives the engine in short slices, so that Ctrl-C, progress and `max_steps` get their turn."""

from __future__ import annotations

import ctypes
import threading
import time
from collections.abc import Callable
from contextlib import suppress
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


class _Helper(threading.Thread):
    """Runs a worker. After Ctrl-C in `join`, Python may take a running thread for ended, so a lock
    tells whether this one is at work."""

    def __init__(self, work: Callable[[Worker], None], worker: Worker) -> None:
        super().__init__()
        self._work, self.worker = work, worker
        self._at_work, self._until_end = threading.Lock(), threading.Lock()
        self._until_end.acquire()
        self._failure: BaseException | None = None

    def run(self) -> None:
        try:
            with self._at_work:
                self._work(self.worker)
        except BaseException as failure:
            self._failure = failure
        finally:
            self._until_end.release()

    def begin(self) -> bool:
        """False if the host has no thread to spare, or Python is exiting."""
        try:
            self.start()
        except RuntimeError:
            self._until_end.release()
            return False
        return True

    def has_ended(self, seconds: float) -> bool:
        """True only once. Raises what ended it, if anything did."""
        has_ended = self._until_end.acquire(timeout=seconds)
        if self._failure:
            raise self._failure
        return has_ended

    def end(self) -> None:
        """Once the work is cancelled, so that a thread which has yet to start does none."""
        with self._at_work:
            pass
        if self.is_alive():
            self.join()


class Drive:
    def __init__(
        self,
        execution: Execution,
        max_steps: int | None,
        output: Output,
        max_work: int | None = None,
        name: str = "a kernel",
        between_slices: Callable[[], None] | None = None,
    ) -> None:
        self.execution, self.max_steps, self.output = execution, max_steps, output
        self._max_work, self._name, self._between_slices = max_work, name, between_slices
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

    def _work(self, worker: Worker, is_own: bool = False) -> None:
        """Runs one worker until its status is final, the steps are spent, or another has failed.
        `is_own` says that this is the launch's own thread."""
        step, address = self.execution.run, ctypes.addressof(worker)
        workers, size = self.execution.workers, _FIRST_SLICE
        while not self._cancelled:
            allowed = size
            if self.max_steps is not None:
                allowed = min(size, self._steps_left())
                if allowed <= 0:
                    return
            if self._max_work and is_own:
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
            if is_own:
                self._show_progress()
                if self._heat and worker.status == state.RUNNING:
                    self._heat.review()

    def _help(self, worker: Worker) -> None:
        try:
            self._work(worker)
        except BaseException:
            self._cancelled = True  # or the error would wait for all the other workers' blocks
            raise

    def _show_progress(self) -> None:
        self.output.progress(sum([worker.finished_blocks for worker in self.execution.workers]))
        if self._between_slices:
            self._between_slices()

    def _work_together(self) -> None:
        """No thread is in the engine once it ends, however it ends: the memory is freed next."""
        first, *others = self.execution.workers
        helpers = [_Helper(self._help, worker) for worker in others]
        try:
            left = [helper.worker for helper in helpers if not helper.begin()]
            for worker in first, *left:
                self._work(worker, is_own=True)
            for helper in helpers:
                while not helper.has_ended(_SLICE_SECONDS):
                    self._show_progress()
                    if self._max_work:
                        self._steps_to_review()
        finally:
            self._cancelled = True
            while helpers:
                with suppress(KeyboardInterrupt):  # one may be compiling, which takes long
                    helpers[-1].end()
                    helpers.pop()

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
        workers = self.execution.workers
        if len(workers) == 1:
            self._work(workers[0], is_own=True)
        else:
            self._work_together()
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
