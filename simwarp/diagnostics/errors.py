"""The exceptions that simwarp raises."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar, cast

from simwarp.diagnostics import display
from simwarp.diagnostics.cells import shell, with_cell_names
from simwarp.diagnostics.findings import Finding
from simwarp.diagnostics.memory import shortage_behind
from simwarp.diagnostics.source import Span

P = ParamSpec("P")
T = TypeVar("T")


class SimwarpError(Exception):
    """Base of every error that simwarp raises on purpose."""

    def _repr_html_(self) -> str | None:
        return display.draw(self)


class CompileError(SimwarpError):
    """The source is wrong, or needs something that simwarp does not implement."""

    def __init__(self, message: str, span: Span | None = None) -> None:
        self.message = with_cell_names(message)
        super().__init__(self.message)
        self.span = span

    @property
    def file(self) -> str | None:
        """The file in which the error is, if that is known."""
        return self.span.file if self.span else None

    @property
    def line(self) -> int | None:
        """The error's line, counted from 1, if that is known."""
        return self.span.line if self.span else None

    def __str__(self) -> str:
        if self.span is None:
            return self.message
        first, _, rest = self.message.partition("\n")
        return "\n".join(filter(None, [f"{self.span}: {first}", self.span.excerpt(), rest]))


class LaunchError(SimwarpError):
    """The configuration or the arguments of a launch are wrong. Nothing was run."""


class OutOfMemory(SimwarpError, MemoryError):
    """The host, and not the simulated device, has no memory left."""


def explained(error: Exception) -> Exception:
    """An `OutOfMemory` if that is what the error comes from, and otherwise the error itself."""
    text = None if isinstance(error, SimwarpError) else shortage_behind(error)
    return OutOfMemory(text) if text else error


@contextmanager
def explaining_shortages() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (known := explained(error)) is error:
            raise
        raise known from None


class KernelError(SimwarpError):
    """A kernel, a copy or a wait did something wrong.

    `findings` lists the faults. `report` is the `Report` of what ran, or None outside a launch.
    """

    def __init__(self, findings: Iterable[Finding], report: Any) -> None:
        self.findings = tuple(findings)
        self.report = report
        super().__init__("\n\n".join(map(str, self.findings)))

    def __reduce__(self) -> tuple[Any, ...]:
        # Keeps the rendered text, since the receiving process may not have the source.
        also = type(self).__bases__[1] if len(type(self).__bases__) > 1 else None
        return kernel_error, (self.findings, self.report, also), {"args": self.args}


class Unmet(AssertionError):
    """An assertion that simwarp makes for a test, and not about itself."""


class OverBudget(Unmet):
    """From `Report.assert_at_most`. `blamed` has the kernel's lines that cost the most."""

    def __init__(self, message: str, blamed: Iterable[Span] = ()) -> None:
        super().__init__(message)
        self.blamed = tuple(blamed)


@cache
def _error_class(also: type[Exception]) -> type[KernelError]:
    def __init__(self: KernelError, findings: Iterable[Finding], report: Any) -> None:
        self.findings, self.report = tuple(findings), report
        self.args = KernelError(self.findings, report).args

    members = {"__init__": __init__, "__str__": lambda self: self.args[0], "__module__": "simwarp"}
    return type("KernelError", (KernelError, also), members)


def kernel_error(
    findings: Iterable[Finding], report: Any, also: type[Exception] | None = None
) -> KernelError:
    """A `KernelError` that `except also` catches too, as when a Python kernel raises."""
    if also is None or issubclass(KernelError, also):
        return KernelError(findings, report)
    return _error_class(cast(Hashable, also))(findings, report)


def without_our_frames(function: Callable[P, T]) -> Callable[P, T]:
    """The traceback of an error that is about the user's kernel shows only the user's code."""

    @wraps(function)
    def call(*args: P.args, **keywords: P.kwargs) -> T:
        try:
            return function(*args, **keywords)
        except (SimwarpError, Unmet) as error:
            error.__traceback__ = None
            raise  # which, being bare, adds no frame
        except Exception:
            with explaining_shortages():
                raise
        except KeyboardInterrupt as stop:
            if shell():  # which would quote each frame at length
                stop.__traceback__ = stop.__context__ = None
            raise

    return call
