"""What went wrong in a kernel, and where."""

from __future__ import annotations

import enum

import attrs

from simwarp.diagnostics import display
from simwarp.diagnostics.source import Span

Index3 = tuple[int, int, int]


class Kind(enum.StrEnum):
    """The kinds of finding. Each equals its string, such as `"race"`."""

    OUT_OF_BOUNDS = "out-of-bounds"
    USE_AFTER_FREE = "use-after-free"
    MISALIGNED = "misaligned"
    UNINITIALIZED = "uninitialized"
    RACE = "race"
    NON_FINITE = "non-finite"
    BARRIER_DIVERGENCE = "barrier-divergence"
    SYNC_MASK = "sync-mask"
    DEADLOCK = "deadlock"
    READ_ONLY = "read-only"
    ASSERTION = "assertion"
    TRAP = "trap"
    INVALID_OPERAND = "invalid-operand"
    STACK_OVERFLOW = "stack-overflow"
    MAX_STEPS = "max-steps"
    UNCHECKED_ERROR = "unchecked-error"


@attrs.frozen
class Site:
    """One thread, or the host, at one place in the source."""

    span: Span
    block: Index3 | None
    """The block's index, or None for host code."""
    thread: Index3 | None
    """The thread's index in its block, or None for host code."""
    action: str = ""
    """What the thread did there, such as "writes tile[3]"."""

    @staticmethod
    def on_host(span: Span, action: str = "") -> Site:
        return Site(span, None, None, action)

    @property
    def who(self) -> str:
        return "the host" if self.block is None else f"block {self.block}, thread {self.thread}"

    @property
    def file(self) -> str:
        """The path of the source file."""
        return self.span.file

    @property
    def line(self) -> int:
        """The source line, counted from 1."""
        return self.span.line

    @property
    def callers(self) -> tuple[Span, ...]:
        """The calls that led here, innermost first, so that the last is in the kernel."""
        return self.span.callers

    def __str__(self) -> str:
        head = f"{self.span}: {self.who} {self.action}".rstrip()
        calls = [
            f"    called from {call}: {call.text.strip()}".rstrip(": ") for call in self.callers
        ]
        return "\n".join(filter(None, [head, self.span.excerpt(), *calls]))


@attrs.frozen
class Finding:
    """A fault that simwarp detected, such as a race. Print it for the full message."""

    kind: Kind
    message: str
    """What went wrong, in one line."""
    sites: tuple[Site, ...]
    """Where it happened. A race has a site for each of its two accesses."""
    help: str = ""
    """One sentence on the usual fix."""
    count: int = 1
    """How often it happened at these source lines."""

    def __str__(self) -> str:
        times = f" ({self.count} times)" if self.count > 1 else ""
        lines = [f"error[{self.kind}]: {self.message}{times}", *map(str, self.sites)]
        return "\n".join([*lines, f"help: {self.help}"] if self.help else lines)

    def _repr_html_(self) -> str | None:
        return display.draw(self)
