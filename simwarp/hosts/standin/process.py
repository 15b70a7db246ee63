"""The program that makes the calls: its memory, and a way to call its functions."""

from __future__ import annotations

import abc
import bisect
import ctypes
import mmap
import os
from collections import deque
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from simwarp.hosts.standin.lines import Lines

PAGE = mmap.PAGESIZE
_GAP = 1 << 16
"""Between shared blocks, so that an index that is too large lands in none."""
_FIRST_WINDOW, _LARGEST_WINDOW = 1 << 24, 1 << 36
_MOST_PROTECTED = 4096
"""Freed blocks. The system limits a process's mappings, and each of these takes two."""
_FAILED = 2**64 - 1


class BadPointer(Exception):
    """The program has no memory there."""


@attrs.frozen
class _Window:
    """A part of the shared file, which both sides have mapped."""

    address: int
    offset: int
    mapping: mmap.mmap
    storage: NDArray[np.uint8]


class Process(abc.ABC):
    is_this_one: bool

    def __init__(self, pid: int, memory: int, shared: int, their_shared: int) -> None:
        """`memory` is its `/proc/PID/mem`, where a bad address is an error and not a signal. The
        other two are one file, as this side and as the program has it open."""
        self.pid, self._memory, self._shared = pid, memory, (shared, their_shared)
        self.lines = Lines(pid)
        self._windows: list[_Window] = []
        self._last: _Window | None = None
        self._used = 0
        self._freed = deque[tuple[int, int]]()
        self._constants: dict[bytes, int] = {}

    @abc.abstractmethod
    def call(self, function: int, *arguments: int) -> int:
        """On the thread whose call is being served. Up to six integers or pointers."""

    @abc.abstractmethod
    def symbol(self, name: str) -> int:
        """The address of a function of the C library or of the shim."""

    def run(self, name: str, *arguments: int) -> int:
        return self.call(self.symbol(name), *arguments)

    def constant(self, data: bytes) -> int:
        """The address of a copy that lasts as long as the program, with a NUL after it."""
        if data not in self._constants:
            self._constants[data] = self.run("simwarp_keep", len(data) + 1)
            self.write(self._constants[data], data + b"\0")
        return self._constants[data]

    def _window(self, address: int, size: int) -> _Window | None:
        place = bisect.bisect_right(self._windows, address, key=lambda each: each.address)
        found = self._windows[place - 1] if place else None
        return found if found and address + size <= found.address + found.storage.size else None

    def shares(self, address: int) -> bool:
        return self._window(address, 1) is not None

    def read_into(self, address: int, buffer: Any) -> None:
        rest = memoryview(buffer).cast("B")
        if window := self._window(address, len(rest)):  # its pages may be protected
            rest[:] = window.storage[address - window.address :][: len(rest)].data
            return
        try:
            while rest:
                done = os.preadv(self._memory, [rest], address)
                if not done:
                    raise BadPointer(address)
                rest, address = rest[done:], address + done
        except (OSError, OverflowError):
            raise BadPointer(address) from None

    def read(self, address: int, size: int) -> bytes:
        buffer = bytearray(size)
        self.read_into(address, buffer)
        return bytes(buffer)

    def text(self, address: int) -> bytes:
        """Up to the next NUL."""
        parts: list[bytes] = []
        while not parts or b"\0" not in parts[-1]:
            parts.append(self.read(address, PAGE - address % PAGE))
            address += len(parts[-1])
        return b"".join(parts).partition(b"\0")[0]

    def write(self, address: int, data: Any) -> None:
        rest = memoryview(data).cast("B")
        if window := self._window(address, len(rest)):
            window.storage[address - window.address :][: len(rest)].data[:] = rest
            return
        try:
            while rest:
                done = os.pwrite(self._memory, rest, address)
                if not done:
                    raise BadPointer(address)
                rest, address = rest[done:], address + done
        except (OSError, OverflowError):
            raise BadPointer(address) from None

    def share(self, size: int) -> tuple[int, NDArray[np.uint8]]:
        """New pages of zeros: the program's address for them, and this side's view. No address is
        given twice, so that a use after a free can be told."""
        taken = size + -size % PAGE + _GAP
        if self._last is None or self._used + taken > self._last.storage.size:
            grown = (
                min(2 * self._last.storage.size, _LARGEST_WINDOW) if self._last else _FIRST_WINDOW
            )
            self._last, self._used = self._new_window(max(grown, taken + _GAP)), _GAP
        start, self._used = self._used, self._used + taken
        return self._last.address + start, self._last.storage[start : start + size]

    def _new_window(self, size: int) -> _Window:
        ours, theirs = self._shared
        offset, access = os.fstat(ours).st_size, mmap.PROT_READ | mmap.PROT_WRITE
        try:
            os.ftruncate(ours, offset + size)
            mapping = mmap.mmap(ours, size, offset=offset)
        except OSError:
            raise MemoryError from None
        address = self.run("mmap", 0, size, access, mmap.MAP_SHARED, theirs, offset)
        if address == _FAILED:
            raise MemoryError
        window = _Window(address, offset, mapping, np.frombuffer(mapping, np.uint8))
        bisect.insort(self._windows, window, key=lambda each: each.address)
        return window

    def _shared_place(self, address: int) -> tuple[_Window, int]:
        window = self._window(address, 1)
        assert window is not None
        return window, address - window.address

    def unshare(self, address: int, size: int) -> None:
        """Gives the pages back to the system. The program faults if it touches them."""
        self.protect(address, size, 0)
        self._freed.append((address, size))
        if len(self._freed) > _MOST_PROTECTED:
            self.protect(*self._freed.popleft(), mmap.PROT_READ | mmap.PROT_WRITE)
        window, start = self._shared_place(address)
        window.mapping.madvise(mmap.MADV_REMOVE, start, size + -size % PAGE)

    def untouched(self, address: int, size: int) -> list[tuple[int, int]]:
        """The ranges of a shared block, from its start, whose pages nothing has yet touched."""
        window, start = self._shared_place(address)
        first, ranges, done = window.offset + start, [], 0
        while (hole := os.lseek(self._shared[0], first + done, os.SEEK_HOLE) - first) < size:
            try:
                done = min(os.lseek(self._shared[0], first + hole, os.SEEK_DATA) - first, size)
            except OSError:  # there is no data after it
                done = size
            ranges.append((hole, done))
            if done == size:
                break
        return ranges

    def protect(self, address: int, size: int, access: int) -> None:
        self.run("mprotect", address, size, access)


class ThisProcess(Process):
    """Python, into which a library has been loaded."""

    is_this_one = True
    _FUNCTION = ctypes.CFUNCTYPE(*[ctypes.c_uint64] * 7)

    def __init__(self, shim: ctypes.CDLL) -> None:
        shared = os.memfd_create("simwarp")
        super().__init__(os.getpid(), os.open("/proc/self/mem", os.O_RDWR), shared, shared)
        self._shim = shim

    def call(self, function: int, *arguments: int) -> int:
        return int(self._FUNCTION(function)(*(*arguments, 0, 0, 0, 0, 0, 0)[:6]))

    def symbol(self, name: str) -> int:
        return ctypes.cast(self._shim[name], ctypes.c_void_p).value or 0
