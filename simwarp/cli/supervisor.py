"""Runs a program under the command's options, in all its threads and child processes."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import ExitStack

import simwarp
from simwarp.cli.collector import Collector
from simwarp.cli.files import Files
from simwarp.cli.status import Status, status_after
from simwarp.device.children import including_child_processes
from simwarp.device.options import Settings, options_in_all_threads
from simwarp.diagnostics.errors import KernelError, SimwarpError


def _prepare_child() -> None:
    simwarp.serve()


class Supervisor:
    def __init__(self, collector: Collector, files: Files, settings: Settings) -> None:
        self._collector, self._files, self._settings = collector, files, settings
        self._process = os.getpid()
        self._stack = ExitStack()
        self.hear_children: Callable[[], None] = lambda: None
        self._failure: int = Status.SUCCESS

    def run(self, program: Callable[[], int]) -> int:
        """The program gives its status. However it ends, what was found is shown and written."""
        with self._stack as stack:
            stack.enter_context(self._files.watched())
            self.hear_children = stack.enter_context(including_child_processes(_prepare_child))
            stack.enter_context(self._collector.keeping_activities())
            stack.enter_context(options_in_all_threads(self._collector.observe, **self._settings))
            self._files.check()
            status = 1
            try:
                status = program()
            except (SimwarpError, KeyboardInterrupt, BrokenPipeError) as error:
                status = self.fail(error)
            finally:
                status = self.finish(status)
        return status

    def fail(self, error: SimwarpError | KeyboardInterrupt | BrokenPipeError) -> int:
        """For what ends the program, or one of its threads. Gives the status."""
        if not isinstance(error, KernelError):
            status: int = status_after(error)
            self.annotate(error)
        else:
            status = Status.FINDINGS
            self.hear_children()
            self._collector.raised(error)
        self._failure = max(self._failure, status)
        return status

    def annotate(self, error: BaseException) -> None:
        """For an error that has been shown."""
        self._collector.failed(error)

    def finish(self, status: int) -> int:
        if os.getpid() != self._process:  # a fork, whose launches the parent hears of
            return status
        self.hear_children()
        self._stack.close()
        self._files.remove_stale()  # the script may be leaving by `os._exit`
        interrupted = self._failure == Status.INTERRUPTED
        return self._collector.finish(self._failure if interrupted else status or self._failure)
