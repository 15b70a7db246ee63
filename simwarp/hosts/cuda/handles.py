"""The numbers by which a program knows its streams, events, graphs and so on."""

from __future__ import annotations

from typing import Any, TypeVar

from simwarp.diagnostics.findings import Kind
from simwarp.hosts.cuda.context import Call, Context, Part
from simwarp.hosts.cuda.errors import Error
from simwarp.hosts.standin.table import Failure

T = TypeVar("T")
_KEPT_DESTROYED = 4096


class Handles(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self._live: dict[int, Any] = {}
        self._destroyed: dict[int, tuple[Any, Call]] = {}
        """The objects are kept so that no other gets the same number."""

    def add(self, thing: object, handle: int = 0) -> int:
        self._live[handle or id(thing)] = thing
        return handle or id(thing)

    def find(self, handle: int, kind: type[T]) -> T | None:
        found = self._live.get(handle)
        if found is None and handle in self._destroyed:
            message = f"{self.cuda.call.name} is given a handle that has been destroyed"
            site = self._destroyed[handle][1].site()
            cure = "destroy it once, after its last use"
            self.cuda.refuse(Kind.USE_AFTER_FREE, message, cure, site, status=Error.INVALID_HANDLE)
        return found if isinstance(found, kind) else None

    def get(self, handle: int, kind: type[T], status: int = Error.INVALID_HANDLE) -> T:
        if (found := self.find(handle, kind)) is None:
            raise Failure(status, f"{handle:#x} is not a handle of the right kind")
        return found

    def remove(self, handle: int, kind: type[T], status: int = Error.INVALID_HANDLE) -> T:
        found = self.get(handle, kind, status)
        self._destroyed[handle] = self._live.pop(handle), self.cuda.call
        if len(self._destroyed) > _KEPT_DESTROYED:
            del self._destroyed[next(iter(self._destroyed))]
        return found

    def remove_all(self, *kinds: type) -> None:
        for handle in [handle for handle, thing in self._live.items() if isinstance(thing, kinds)]:
            self.remove(handle, object)
