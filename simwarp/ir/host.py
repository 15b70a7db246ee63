"""Instructions that run Python: printing, assertions and other rare events."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NoReturn, Protocol

import attrs

from simwarp.diagnostics.findings import Index3, Kind
from simwarp.ir.operands import Variable


class HostThread(Protocol):
    """One thread, stopped at a host instruction."""

    @property
    def block(self) -> Index3: ...

    @property
    def thread(self) -> Index3: ...

    @property
    def inputs(self) -> Sequence[int]:
        """The bits of each input: a register's whole width, and 64 bits of anything else."""

    def read(self, address: int, size: int, problem: str = "") -> bytes:
        """Memory at a generic address. A bad one ends the launch with a finding, whose message is
        `problem`, if given."""

    def read_string(self, address: int, limit: int | None = None) -> bytes:
        """The bytes before the next NUL, or `limit` bytes if that comes first."""

    def malloc(self, heap: Variable, size: int) -> int:
        """An address in the heap, or 0."""

    def free(self, address: int) -> None:
        """An address that `malloc` did not give, or that is free, ends the launch."""

    def print(self, text: str) -> None: ...

    def fail(
        self, kind: Kind, message: str, help: str = "", also: type[Exception] | None = None
    ) -> NoReturn:
        """Ends the launch. The `KernelError` is an instance of `also` too."""


class HostCall(Protocol):
    def __call__(self, thread: HostThread) -> Sequence[int] | None:
        """Runs for each active lane in turn, and returns the bits of the outputs."""


@attrs.frozen
class Failure:
    """A `HostCall` that ends the launch."""

    kind: Kind
    message: str
    """If there are inputs, a format string that is given them as signed 64-bit integers."""
    help: str = ""
    also: type[Exception] | None = None

    def __call__(self, thread: HostThread) -> NoReturn:
        values = [bits - (bits >> 63 << 64) for bits in thread.inputs]
        message = self.message.format(*values) if values else self.message
        thread.fail(self.kind, message, self.help, self.also)
