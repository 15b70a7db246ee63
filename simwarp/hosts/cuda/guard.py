"""Catches the host touching memory that it may not.

Device memory is not mapped for the host. The pages of managed and pinned memory are protected
while work that the host has not waited for uses them. Either way the shim sends the fault here.
"""

from __future__ import annotations

import mmap
import signal
from collections.abc import Iterable, Sequence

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
_NEAR = 1 << 31
_MOST_RUNS = 8192
"""The system limits a process's mappings, and each run of protected pages takes two."""

Runs = list[tuple[int, int, int]]
"""Whole pages of an allocation, from one offset up to another, and the access that they keep."""


def _merged(ranges: Iterable[tuple[int, int, int]]) -> Runs:
    """Those with no access come last, so that they prevail."""
    runs: Runs = []
    for access, start, end in sorted((-access, start, end) for start, end, access in ranges):
        if runs and runs[-1][2] == -access and start <= runs[-1][1]:
            runs[-1] = runs[-1][0], max(end, runs[-1][1]), -access
        else:
            runs.append((start, end, -access))
    return runs


def _pages(allocation: Allocation, start: int, end: int, by_kernel: bool) -> tuple[int, int]:
    """A page that a copy shares with other bytes is left alone, since the host may be filling the
    other half of a buffer."""
    if by_kernel:
        return start - start % PAGE, end + -end % PAGE
    return start + -start % PAGE, end + -end % PAGE if end == allocation.size else end - end % PAGE


class Guard(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self._protected: dict[Allocation, Runs] = {}
        self._is_guarding = False

    def _protect(self, allocation: Allocation, runs: Runs) -> None:
        for start, end, access in runs:
            self.cuda.process.protect(allocation.address + start, end - start, access)

    def update(self) -> None:
        """After a call that issued work, or waited for some."""
        process = self.cuda.process
        if process.is_this_one:
            return
        ranges: dict[Allocation, Runs] = {}
        for allocation, start, end, written, by_kernel in self.cuda.device.hazards.unfinished():
            first, last = _pages(allocation, start, end, by_kernel)
            if first < last and process.shares(allocation.address) and not allocation.freed:
                access = _NO_ACCESS if written else mmap.PROT_READ
                ranges.setdefault(allocation, []).append((first, last, access))
        wanted, room = {}, _MOST_RUNS
        for allocation, found in ranges.items():
            wanted[allocation] = runs = _merged(found)[:room]
            room -= len(runs)
        if bool(wanted) != self._is_guarding:
            self._is_guarding = bool(wanted)
            process.run("simwarp_guard", self._is_guarding)
        for allocation, before in self._protected.items():
            if wanted.get(allocation) != before and not allocation.freed:
                self._protect(allocation, [(0, allocation.size, _ANY_ACCESS)])
        for allocation, runs in wanted.items():
            if self._protected.get(allocation) != runs:
                self._protect(allocation, runs)
        self._protected = wanted

    def on_fault(self, facts: Sequence[int]) -> bool:
        """Whether the program may go on, and repeat the access."""
        cuda, (number, address, pc, writes, *registers) = self.cuda, facts
        stack = numbers(cuda.call.stack)
        callers = stack[stack.index(pc) + 1 :] if pc in stack else ()
        words = b"".join(each.to_bytes(8, "little") for each in (pc + 1, *callers))
        cuda.call = attrs.evolve(cuda.call, stack=words)
        found = cuda.device.memory.find(address)
        if found and not found.freed and cuda.process.shares(address):
            offset = address - found.address
            if offset < found.size + -found.size % PAGE:
                return self._on_protected(found, offset, writes)
        # An x86 processor does not tell an address that is outside its range.
        for value in [address] if address else registers:
            found = cuda.device.memory.find(value) if value >= FIRST_PERSISTENT else found
            if found and abs(value - found.address - found.size // 2) < found.size + _NEAR:
                cuda.report([self._stray(found, _VERBS[writes])])
                return False
        cuda.say(
            f"the program gets {signal.Signals(number).name}", f"{_VERBS[writes]} {address:#x}"
        )
        return False

    def _stray(self, allocation: Allocation, verb: str) -> Finding:
        what = f"{allocation.residence.name.lower()} memory"
        site = self.cuda.call.site(f"{verb} {what}")
        if allocation.freed:
            message, cure = (
                f"the host {verb} {what} that has been freed",
                "free it after its last use",
            )
            return Finding(Kind.USE_AFTER_FREE, message, (site, allocation.freed()), cure)
        message = f"the host {verb} device memory, which only kernels and copies can reach"
        cure = "copy it with cudaMemcpy, or allocate it with cudaMallocManaged"
        return Finding(Kind.OUT_OF_BOUNDS, message, (site,), cure)

    def _on_protected(self, allocation: Allocation, offset: int, writes: int) -> bool:
        """Only the first touch of a page is seen, unless that is a read and a write follows."""
        cuda, page = self.cuda, offset - offset % PAGE
        byte = Extent(allocation, min(offset, allocation.size - 1), 1)
        found = cuda.device.hazards.host_access(
            byte, writes == 1, lambda: Site.on_host(cuda.call.span)
        )
        cuda.report(found)
        if found:
            self._protect(allocation, [(0, allocation.size, _ANY_ACCESS)])
        else:
            self._protect(
                allocation, [(page, page + PAGE, _ANY_ACCESS if writes else mmap.PROT_READ)]
            )
        return True
