"""One call of a routine: its arguments are checked at once, and its work enters a stream.

    @routine("?axpy")
    def axpy(cuda: Context, handle: int, n: int, alpha: Address, ...) -> None: ...

serves `cublasSaxpy`, `cublasDaxpy`, `cublasCaxpy` and `cublasZaxpy`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import attrs
import numpy as np

from simwarp.device.streams import Stream
from simwarp.hosts.blas.handle import Handle, Status, require
from simwarp.hosts.blas.operands import Access, Element, Operand
from simwarp.hosts.cuda.context import Call, Context
from simwarp.hosts.cuda.errors import Reported
from simwarp.hosts.cuda.libraries import failing_with
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.cuda.transfers import issue
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import F, api

Address: TypeAlias = Pointer | int
Scalar: TypeAlias = Callable[[Access], Any]
"""One in device memory has no value until the work runs."""
Compute: TypeAlias = Callable[[Access], None]

_LETTERS = {"S": "f4", "D": "f8", "C": "c8", "Z": "c16", "H": "f2"}
_REAL_LETTERS = {"C": "S", "Z": "D"}
_ELEMENTS: dict[str, Element] = {}
"""By the names of functions."""


def routine(*patterns: str, letters: str = "SDCZ") -> Callable[[F], F]:
    """In a pattern, `?` is the letter of the element, `!` the same in lower case, `%` that of its
    real part, and `&` begins the name of a function from the one to the other."""
    names = {}
    for pattern in patterns:
        for letter in letters:
            real = _REAL_LETTERS.get(letter, "")
            spelling = {"?": letter, "!": letter.lower(), "%": real.lower()}
            spelling["&"] = real + letter.lower() if real else letter
            name = "cublas" + "".join(spelling.get(each, each) for each in pattern)
            names[name] = np.dtype(_LETTERS[letter])
    _ELEMENTS.update(names)
    return api(*names, needs_context=False)


def address_of(pointer: Address) -> int:
    return pointer if isinstance(pointer, int) else pointer.address


@attrs.frozen
class _Work:
    call: Call
    compute: Compute
    in_place: bool

    def run(self, cuda: Context, stream: Stream) -> None:
        access = Access(cuda, self.call, self.in_place)
        with np.errstate(all="ignore"):
            self.compute(access)
        issue(cuda, self.call, stream, access.reads, access.writes, access.is_awaited)


class Job:
    def __init__(self, cuda: Context, handle: int, **sizes: int) -> None:
        self.cuda, self.handle, self.name = cuda, Handle.of(cuda, handle), cuda.call.name
        self.element = _ELEMENTS[self.name]
        for name, size in sizes.items():
            require(size >= 0, f"{name} is {size}")

    @property
    def real(self) -> Element:
        return np.empty(0, self.element).real.dtype

    def vector(self, name: str, pointer: Address, length: int, step: int) -> Operand:
        return Operand(name, address_of(pointer), self.element, 1, max(length, 0), step)

    def matrix(self, name: str, pointer: Address, rows: int, columns: int, step: int) -> Operand:
        reason = f"the leading dimension of {name} is {step}, but it has {rows} rows"
        require(step >= max(rows, 1), reason)
        return Operand(name, address_of(pointer), self.element, rows, columns, step)

    def by_pointer_mode(self, name: str, pointer: Address, element: Element) -> Operand:
        require(pointer, f"the pointer to {name} is null")
        return Operand(name, address_of(pointer), element, is_on_host=not self.handle.pointer_mode)

    def scalar(self, name: str, pointer: Address, element: Element | None = None) -> Scalar:
        """Of the type that the header gives it, which may be real where the element is complex."""
        if element is None:
            is_real = isinstance(pointer, Pointer) and pointer.item.kind == "primitive"
            element = self.real if is_real else self.element
        operand = self.by_pointer_mode(name, pointer, element)
        if not operand.is_on_host:
            return lambda access: access.read(operand).item()
        with failing_with(Status.INVALID_VALUE):
            value = Access(self.cuda, self.cuda.call).read(operand).item()
        return lambda _: value

    def submit(self, compute: Compute, in_place: bool = False) -> None:
        if self.cuda.fault:
            raise Reported(Status.EXECUTION_FAILED)
        with failing_with(Status.EXECUTION_FAILED):
            work = _Work(self.cuda.call, compute, in_place)
            self.cuda.part(Queues).submit(self.handle.stream, work)
