"""A pointer argument, through which a function takes a struct or gives a result."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import attrs

from simwarp.hosts.standin.declarations import address_in, as_pointer, ffi
from simwarp.hosts.standin.process import Process


@attrs.frozen
class Pointer:
    """Into the program's memory. Where there is none, the call fails as for an invalid value.

    Numbers, enums and pointers are Python's numbers. A struct is a cffi copy of it.
    """

    process: Process
    address: int
    item: Any
    """The cffi type that it points to."""

    def __bool__(self) -> bool:
        return self.address != 0

    @staticmethod
    def of(process: Process, address: int, type: str) -> Pointer:
        return Pointer(process, address, ffi().typeof(type))

    def to(self, type: str) -> Pointer:
        return Pointer.of(self.process, self.address, type)

    def _array(self, count: int) -> Any:
        return ffi().new(ffi().getctype(self.item, "[]"), count)

    def several(self, count: int) -> list[Any]:
        values = self._array(count)
        self.process.read_into(self.address, ffi().buffer(values))
        if self.item.kind in ("pointer", "function"):
            return [address_in(each) for each in values]
        if self.item.kind in ("struct", "union"):  # an element would not keep the array alive
            return [self.new(each) for each in values]
        return list(values)

    def get(self) -> Any:
        return self.several(1)[0]

    def new(self, *initial: Any) -> Any:
        """A struct of this type, of zeros or from a dict of members, to fill and then `set`."""
        return ffi().new(ffi().getctype(self.item, "*"), *initial)[0]

    def set_several(self, values: Iterable[Any]) -> None:
        listed = list(values)
        array = self._array(len(listed))
        is_address = self.item.kind in ("pointer", "function")
        for place, value in enumerate(listed):
            array[place] = as_pointer(value) if is_address else value
        self.process.write(self.address, ffi().buffer(array))

    def set(self, value: Any) -> None:
        self.set_several([value])

    def set_if_given(self, value: Any) -> None:
        if self:
            self.set(value)

    def text(self) -> str:
        return os.fsdecode(self.process.text(self.address))

    def set_text(self, text: str, room: int) -> None:
        self.process.write(self.address, os.fsencode(text)[: max(room - 1, 0)] + b"\0" * (room > 0))
