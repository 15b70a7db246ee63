"""Lets a tool see the arrays of each launch, before it and after."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from simwarp.engine.address_map import Pointer

Bystander = Callable[[str, Sequence[Pointer], bool], AbstractContextManager[object]]
"""Takes a kernel's name, its arrays and whether it is a trial. The launch runs in its context."""
_bystander: Bystander | None = None
_is_trial = ContextVar("simwarp's trial", default=False)


def stand_by(bystander: Bystander) -> None:
    """For the rest of the process, in all its threads."""
    global _bystander
    _bystander = bystander


def watched(kernel: str, pointers: Sequence[Pointer]) -> AbstractContextManager[object]:
    return _bystander(kernel, pointers, _is_trial.get()) if _bystander else nullcontext()


@contextmanager
def trial() -> Iterator[None]:
    """For launches that only measure, as an autotuner's do."""
    token = _is_trial.set(True)
    try:
        yield
    finally:
        _is_trial.reset(token)
