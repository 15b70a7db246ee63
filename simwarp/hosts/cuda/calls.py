"""Serves a program's calls from the table, with CUDA's rules for errors."""

from __future__ import annotations

import io
import sys
from contextlib import suppress

import attrs

from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.source import NOWHERE, Span
from simwarp.hosts.cuda import copies, devices, events, launches, memory, streams  # noqa: F401
from simwarp.hosts.cuda.context import Call, Context
from simwarp.hosts.cuda.current import Current
from simwarp.hosts.cuda.errors import Reported
from simwarp.hosts.cuda.guard import Guard
from simwarp.hosts.cuda.statuses import Statuses
from simwarp.hosts.standin.catalog import HIP, RUNTIME
from simwarp.hosts.standin.process import BadPointer, Process
from simwarp.hosts.standin.request import Request, numbers
from simwarp.hosts.standin.table import Failure, Function, NotServed, function
from simwarp.toolchains import dialects

_LOST_OUTPUT = (
    "simwarp: the program ends without waiting for the device, as with cudaDeviceSynchronize. "
    "So a GPU loses this output:"
)


@attrs.frozen
class _CallFromPython(Call):
    line: Span = NOWHERE

    @property
    def span(self) -> Span:
        return self.line


class Calls:
    def __init__(self, process: Process, output: io.StringIO | None) -> None:
        self.context = cuda = Context(process, output)
        self._statuses, self._guard = cuda.part(Statuses), cuda.part(Guard)
        self._current = cuda.part(Current)
        self.python_lines: dict[int, Span] = {}
        """Of the threads that are calling from Python, whose stacks show only the interpreter."""

    def serve(self, request: Request) -> int:
        cuda, symbol = self.context, request.symbol
        if symbol == "exit":
            if lost := cuda.take_output():
                print(cuda.spelt(_LOST_OUTPUT), lost, sep="\n", end="", file=sys.stderr)
            self.finish()
            return 0
        if symbol == "stepped":
            self._guard.on_stepped(request.thread)
            return 0
        if symbol == "fault":
            cuda.call = Call(cuda.process, "", request.thread, request.stack)
            return self._guard.on_fault(numbers(request.words))
        called = function(symbol)
        facts = cuda.process, called.name, request.thread, request.stack, called.per_thread
        line = self.python_lines.get(request.thread)
        cuda.call = _CallFromPython(*facts, line) if line else Call(*facts)
        if cuda.process.is_this_one:  # each test may have its own
            cuda.refresh_options()
        if cuda.speaks_hip != (called.library is HIP):
            cuda.speaks_hip = called.library is HIP
            cuda.refresh_options()
        try:
            return self._perform(called, request.words)
        except BadPointer as bad:
            failure = Failure(called.library.invalid_value, f"nothing is at {bad.args[0]:#x}")
        except Failure as raised:
            failure = raised
        finally:
            if cuda.has_new_work:
                cuda.has_new_work = False
                self._guard.update()
        self._statuses.failed(failure, is_last_error=called.library in (RUNTIME, HIP))
        return failure.status

    def _perform(self, called: Function, words: bytes) -> int:
        cuda, entry = self.context, called.entry
        if entry is None:
            raise NotServed(
                f"{called.name} is not implemented: the program must do without it here"
            )
        if cuda.speaks_hip and cuda.target.architecture not in dialects.ARCHITECTURES:
            raise NotServed(dialects.HIP.refusal(cuda.target.name))
        self._current.admit(called)
        if cuda.fault and entry.needs_context:
            raise Reported(cuda.fault)
        result = entry.serve(cuda, *called.arguments(cuda.process, words))
        return cuda.process.constant(result.encode()) if isinstance(result, str) else result or 0

    def fail(self, status: int) -> int:
        self._statuses.failed(Reported(status), is_last_error=True)
        return status

    def explain(self, error: SimwarpError) -> str:
        """Why the program cannot go on, and where it was."""
        call = self.context.call
        action = "launches it" if "Launch" in call.name else ""
        return f"simwarp: {error}" + (f"\n{call.site(action)}" if call.stack else "")

    def finish(self) -> None:
        with suppress(Failure):
            self._statuses.report_unread()
