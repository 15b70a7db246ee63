"""The driver's contexts, and which one each thread has. All of them share the device."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache
from itertools import takewhile

import attrs

from simwarp.engine.allocation import Allocation
from simwarp.hosts.cuda.allocations import Allocations
from simwarp.hosts.cuda.context import Context, Part
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.standin.catalog import DRIVER
from simwarp.hosts.standin.table import Function

_BEFORE_INIT = "cuInit", "cuDriverGetVersion", "cuGetError", "cuGetProcAddress", "cuGetExportTable"
_IN_CURRENT = re.compile(
    r"cu(Mem(Alloc(?!.*Async)|Host(Alloc|Register)|GetInfo)|ModuleLoad|KernelGetFunction"
    r"|(Link|Stream|Event|Array|Array3D|MipmappedArray|TexObject|SurfObject)Create"
    r"|Ctx(Synchronize$|[GS]et(Limit|CacheConfig|Flags|StreamPriorityRange|Device$)))"
)
"""The driver's other calls need no context, or find theirs through a stream or another handle."""
_CHOOSES_DEVICE = "cudaSetDevice"


@cache
def _needs_current(name: str) -> bool:
    return bool(_IN_CURRENT.match(name))


@attrs.define(eq=False)
class DriverContext:
    number: int
    is_active: bool = True


class Current(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self.primary = DriverContext(1, is_active=False)
        cuda.part(Handles).add(self.primary)
        self.made = [self.primary]
        self.stacks = defaultdict[int, list[DriverContext]](list)
        self.is_initialized = self.runtime_holds_primary = False
        self.retains = 0
        self._owners: dict[Allocation, DriverContext] = {}
        self._last = self.primary
        """That of the last call, which has all allocations that have no owner yet."""
        cuda.part(Allocations).on_free.append(self._forget)

    @property
    def stack(self) -> list[DriverContext]:
        return self.stacks[self.cuda.call.thread]

    def admit(self, called: Function) -> None:
        """Before each call."""
        name, stack = called.name, self.stack
        if called.library is not DRIVER:
            self.is_initialized |= not name.startswith(("__cudaRegister", "nvrtc"))
            if name == _CHOOSES_DEVICE:
                stack[-1:] = [self.primary]
            if name == _CHOOSES_DEVICE or (called.entry and called.entry.needs_context):
                self._start_runtime()
        elif not name.startswith(_BEFORE_INIT):
            is_ready = self.is_initialized or self.cuda.process.is_this_one
            require(is_ready, "cuInit has not been called", Error.NOT_INITIALIZED)
            if _needs_current(name):
                self.context()
        if stack and stack[-1] is not self._last:
            self.owners()
            self._last = stack[-1]

    def _start_runtime(self) -> None:
        if not self.stack:
            self.stack.append(self.primary)
        if self.stack[-1] is self.primary:
            self.primary.is_active = self.runtime_holds_primary = True

    def context(self) -> DriverContext:
        if self.cuda.process.is_this_one:  # PyTorch or Numba may have started it, unseen
            self._start_runtime()
        require(self.stack, "the thread has no current context", Error.INVALID_CONTEXT)
        is_active = self.stack[-1].is_active
        require(is_active, "the current context has been destroyed", Error.CONTEXT_IS_DESTROYED)
        return self.stack[-1]

    def owners(self) -> dict[Allocation, DriverContext]:
        """Of the live allocations."""
        newest = reversed(self.cuda.part(Allocations).flags)
        fresh = list(takewhile(lambda each: each not in self._owners, newest))
        self._owners |= dict.fromkeys(fresh, self._last)
        return self._owners

    def _forget(self, allocation: Allocation) -> None:
        self._owners.pop(allocation, None)
