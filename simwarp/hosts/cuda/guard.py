"""Catches the host touching memory that it may not.

Device memory is not mapped for the host. The pages of managed and pinned memory are protected
while work that the host has not waited for uses them. Either way the shim sends the fault here.
"""

from __future__ import annotations

import enum
import mmap
import signal
from collections import Counter
from collections.abc import Sequence

import attrs

from simwarp.device.hazards import Extent
from simwarp.diagnostics.findings import Finding, Kind, Site
from simwarp.engine.allocation import Allocation
from simwarp.hosts.cuda.context import Context, Part
from simwarp.hosts.standin.process import PAGE
from simwarp.hosts.standin.request import numbers
from simwarp.ir.addresses import FIRST_PERSISTENT

_NO_ACCESS, _ANY_ACCESS = 0, mmap.PROT_READ | mmap.PROT_WRITE
_VERBS = ("reads", "writes", "touches")
_UNKNOWN = 2
_NEAR = 1 << 31
_MOST_RUNS = 8192
"""The system limits a process's mappings, and each run of protected pages takes two."""
_STEPS_IN_A_PAGE, _STEPS_IN_ALL = 1100, 5000
"""Harmless touches of protected pages that are followed. Each costs several round trips."""

Runs = Sequence[tuple[int, int, bool]]
"""Pages of an allocation, from one offset up to another, and whether the device writes them."""


class Next(enum.IntEnum):
    """What the shim does after a fault."""

    CRASH = 0
    GO_ON = 1
    STEP = 2
    """Runs the one instruction, and then says so, if the processor lets it."""


class Guard(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self.is_lifted = False
        """While a host function runs, since no fault can be served then."""
        self._wanted: dict[Allocation, Runs] = {}
        self._protected: dict[Allocation, Runs] = {}
        self._opened: set[Allocation] = set()
        """Those with a page that has been left open, until their next work."""
        self._room = _MOST_RUNS
        self._stepping: dict[int, list[tuple[Allocation, int]]] = {}
        """By thread, the pages that are open for its one instruction."""
        self._steps = Counter[int]()
        self._steps_left = _STEPS_IN_ALL

    def _protect(self, allocation: Allocation, start: int, end: int, access: int) -> None:
        first = start - start % PAGE
        self.cuda.process.protect(allocation.address + first, end - first, access)

    def _set(self, allocation: Allocation, runs: Runs) -> None:
        before = self._protected.get(allocation, ())
        runs = () if self.is_lifted or allocation.freed else runs[: self._room + len(before)]
        if [*runs] == [*before] and not (runs and allocation in self._opened):
            return
        self._opened.discard(allocation)
        if not self._protected:
            self.cuda.process.run("simwarp_guard", True)
        if self._protected.pop(allocation, None) and not allocation.freed:
            self._protect(allocation, 0, allocation.size, _ANY_ACCESS)
        for start, end, written in runs:
            self._protect(allocation, start, end, _NO_ACCESS if written else mmap.PROT_READ)
            self._protected[allocation] = runs
        self._room += len(before) - len(runs)
        if not self._protected:
            self.cuda.process.run("simwarp_guard", False)
            self._steps.clear()

    def update(self) -> None:
        """After a call that issued work, or waited for some."""
        process = self.cuda.process
        if not process.is_this_one:
            for allocation, runs in self.cuda.device.hazards.unfinished_changes().items():
                if process.shares(allocation.address):
                    self._wanted[allocation] = runs
                    self._set(allocation, runs)
                    if not runs:
                        del self._wanted[allocation]

    def lift(self, is_lifted: bool) -> None:
        self.update()
        self.is_lifted = is_lifted
        for allocation, runs in self._wanted.items():
            self._set(allocation, runs)

    def on_fault(self, facts: Sequence[int]) -> Next:
        cuda, (number, address, pc, writes, can_step, *registers) = self.cuda, facts
        stack = numbers(cuda.call.stack)
        callers = stack[stack.index(pc) + 1 :] if pc in stack else ()
        words = b"".join(each.to_bytes(8, "little") for each in (pc + 1, *callers))
        cuda.call = attrs.evolve(cuda.call, stack=words)
        found = cuda.device.memory.find(address)
        if found and cuda.process.shares(address) and not found.freed:
            return self._on_protected(found, address - found.address, writes, bool(can_step))
        # An x86 processor does not tell an address that is outside its range.
        for value in registers if writes == _UNKNOWN and not address else [address]:
            found = cuda.device.memory.find(value) if value >= FIRST_PERSISTENT else found
            if found and abs(value - found.address - found.size // 2) < found.size + _NEAR:
                cuda.report([self._stray(found, _VERBS[writes])])
                return Next.CRASH
        if cuda.process.shares(address):  # past the end of a block, in its last page
            cuda.process.protect(address - address % PAGE, PAGE, _ANY_ACCESS)
            return Next.GO_ON
        action = f"{_VERBS[writes]} {address:#x}"
        cuda.say(f"the program gets {signal.Signals(number).name}", action)
        return Next.CRASH

    def _stray(self, allocation: Allocation, verb: str) -> Finding:
        what = f"{allocation.residence.name.lower()} memory"
        site = self.cuda.call.site(f"{verb} {what}")
        if allocation.freed:
            message = f"the host {verb} {what} that has been freed"
            sites = site, allocation.freed()
            return Finding(Kind.USE_AFTER_FREE, message, sites, "free it after its last use")
        message = f"the host {verb} device memory, which only kernels and copies can reach"
        cure = "copy it with cudaMemcpy, or allocate it with cudaMallocManaged"
        return Finding(Kind.OUT_OF_BOUNDS, message, (site,), cure)

    def _on_protected(
        self, allocation: Allocation, offset: int, writes: int, can_step: bool
    ) -> Next:
        cuda, page = self.cuda, offset - offset % PAGE
        byte = Extent(allocation, min(offset, allocation.size - 1), 1)
        call = cuda.call
        found = cuda.device.hazards.host_access(byte, writes == 1, lambda: Site.on_host(call.span))
        cuda.report(found)
        self._steps[allocation.address + page] += 1
        is_affordable = (
            self._steps_left and self._steps[allocation.address + page] < _STEPS_IN_A_PAGE
        )
        self._protect(allocation, page, page + PAGE, _ANY_ACCESS)
        if found:
            self._set(allocation, ())
        elif can_step and is_affordable:
            self._steps_left -= 1
            self._stepping.setdefault(call.thread, []).append((allocation, page))
            return Next.STEP
        else:
            self._opened.add(allocation)
        return Next.GO_ON

    def on_stepped(self, thread: int) -> None:
        for allocation, page in self._stepping.pop(thread, ()):
            for start, end, written in self._protected.get(allocation, ()):
                if start < page + PAGE and page < end:
                    access = _NO_ACCESS if written else mmap.PROT_READ
                    self._protect(allocation, page, page + PAGE, access)
