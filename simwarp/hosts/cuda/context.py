"""What one program has of the device, and the call that is being served."""

from __future__ import annotations

import io
import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NoReturn, TypeVar

import attrs

from simwarp.checks.allow import parse_rules
from simwarp.device.device import Device
from simwarp.device.options import Options, current_options, is_observed, record
from simwarp.device.streams import Moment
from simwarp.diagnostics.errors import KernelError
from simwarp.diagnostics.findings import Finding, Kind, Site
from simwarp.diagnostics.source import Span
from simwarp.hosts.cuda.errors import Error, Reported
from simwarp.hosts.standin.process import Process
from simwarp.hosts.standin.request import numbers
from simwarp.hosts.standin.session import ANY_TARGET
from simwarp.hosts.standin.table import is_declared
from simwarp.targets import Target, get_target
from simwarp.toolchains.dialects import HIP

_CUDA_WORD = re.compile(r"\b(CUDA|cuda[A-Z]\w+)\b")
_RENAMED = {"CUDA": "HIP", "cudaFreeHost": "hipHostFree", "cudaHostAlloc": "hipHostMalloc"}


def _in_hip(match: re.Match[str]) -> str:
    word = match[0]
    is_of_the_api = word.startswith("cudaError") or is_declared(word)
    return _RENAMED.get(word, "hip" + word.removeprefix("cuda") if is_of_the_api else word)


@attrs.frozen
class Call:
    """Its line is looked up only for a finding."""

    process: Process
    name: str = ""
    thread: int = 0
    stack: bytes = b""
    per_thread: bool = False
    """Whether stream 0 is the thread's own."""

    @property
    def span(self) -> Span:
        return self.process.lines.span(numbers(self.stack))

    def site(self, action: str = "") -> Site:
        return Site.on_host(self.span, action or f"calls {self.name}")

    def later(self, action: str = "") -> Callable[[], Site]:
        return partial(self.site, action)


class Part:
    """Some of a program's state, made when `Context.part` is first asked for it."""

    def __init__(self, cuda: Context) -> None:
        self.cuda = cuda

    def reset(self) -> None:
        """Drops what `cudaDeviceReset` does."""


P = TypeVar("P", bound=Part)


class Context:
    def __init__(self, process: Process, output: io.StringIO | None) -> None:
        """`output` collects what kernels print, if that is not to go straight to Python's."""
        self.process, self._output = process, output
        self.call = Call(process)
        self.speaks_hip = False
        """Whether the last call was of HIP's runtime."""
        self.refresh_options()
        self.coming_fault = self.fault = 0
        """A kernel's error, before and after the host has waited for it. It never clears."""
        self.unraised: BaseException | None = None
        self.has_new_work = False
        """Whether this call has issued work, or waited for some."""
        self._parts: dict[type[Part], Any] = {}

    def refresh_options(self) -> None:
        self.options: Options = current_options()
        if self.speaks_hip and os.environ.get(ANY_TARGET):
            self.options = attrs.evolve(self.options, target=get_target(HIP.target))

    def spelt(self, text: str) -> str:
        """What is said of CUDA, in the program's own words."""
        return _CUDA_WORD.sub(_in_hip, text) if self.speaks_hip else text

    @property
    def device(self) -> Device:
        return self.options.device

    @property
    def target(self) -> Target:
        return self.options.target

    def part(self, kind: type[P]) -> P:
        if kind not in self._parts:
            self._parts[kind] = kind(self)
        found: P = self._parts[kind]
        return found

    def reset(self) -> None:
        for part in list(self._parts.values()):
            part.reset()

    def report(self, findings: Sequence[Finding]) -> None:
        """Those outside a launch, unless they are allowed."""
        rules = parse_rules(self.options.allow) if findings else ()
        if found := [each for each in findings if not any(rule.allows(each) for rule in rules)]:
            found = [
                attrs.evolve(each, message=self.spelt(each.message), help=self.spelt(each.help))
                for each in found
            ]
            record(None, found)
            self.found(KernelError(found, None))

    def found(self, error: KernelError) -> None:
        """For findings that have been recorded."""
        self.unraised = error
        if not is_observed():
            print(error, file=sys.stderr)

    def say(self, what: str, action: str = "") -> None:
        """Tells the user of something at this call that is no finding."""
        print(f"simwarp: {what}", self.call.site(action), sep="\n", file=sys.stderr)

    def refuse(
        self, kind: Kind, message: str, help: str, *sites: Site, status: int = Error.INVALID_VALUE
    ) -> NoReturn:
        """The call is a finding, and fails. The sites come after its own."""
        self.report([Finding(kind, message, (self.call.site(), *sites), help)])
        raise Reported(status)

    def wait(self, moment: Moment | None = None) -> None:
        """The host waits until then, or for all work. It sees kernels' output and errors."""
        timeline = self.device.timeline
        self.has_new_work = True
        timeline.synchronize() if moment is None else timeline.host_waits(moment)
        self.flush_output()
        if self.coming_fault:
            status, self.coming_fault = self.coming_fault, 0
            # A Python process has other tests to run.
            self.fault = 0 if self.process.is_this_one else status
            raise Reported(status)

    def take_output(self) -> str:
        """What kernels have printed since the host last waited."""
        if not (self._output and self._output.tell()):
            return ""
        text = self._output.getvalue()
        self._output.seek(0)
        self._output.truncate()
        return text

    def flush_output(self) -> None:
        if text := self.take_output().encode(errors="surrogateescape"):
            copy = self.process.run("malloc", len(text))
            self.process.write(copy, text)
            self.process.run("simwarp_print", copy, len(text))
            self.process.run("free", copy)
