"""Large arrays that start as one pattern over and over, and take memory only where it is changed.

Each is a row of copy-on-write views of one small tile that holds the pattern.
"""

from __future__ import annotations

import ctypes
import mmap
import os
import sys
import tempfile
import weakref
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simwarp.native.structs import address_of

TILE_BYTES = 4 << 20
"""Linux lets a process have 65,530 views, and 80 GB with their marks take 40,000 of these."""
_POINTER, _SIZE, _WORD = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint32


def _in_tiles(size: int) -> int:
    return size + -size % TILE_BYTES


def _no_room(size: int) -> MemoryError:
    return MemoryError(f"Unable to allocate {size:,} bytes of device memory")


if sys.platform == "win32":
    _PAGE_NOACCESS, _PAGE_READWRITE, _MEM_RESERVE, _MEM_RELEASE = 1, 4, 0x2000, 0x8000
    _FILE_MAP_COPY, _FILE_MAP_WRITE = 1, 2
    _ATTEMPTS = 8

    @cache
    def _kernel32() -> Any:
        system = ctypes.WinDLL("kernel32")
        for name, arguments in {
            "CreateFileMappingW": [_POINTER, _POINTER, _WORD, _WORD, _WORD, _POINTER],
            "MapViewOfFileEx": [_POINTER, _WORD, _WORD, _WORD, _SIZE, _POINTER],
            "UnmapViewOfFile": [_POINTER],
            "VirtualAlloc": [_POINTER, _SIZE, _WORD, _WORD],
            "VirtualFree": [_POINTER, _SIZE, _WORD],
        }.items():
            function = getattr(system, name)
            function.argtypes, function.restype = arguments, _POINTER
        return system

    @cache
    def _tile(pattern: bytes) -> int:
        system = _kernel32()
        tile: int = system.CreateFileMappingW(-1, None, _PAGE_READWRITE, 0, TILE_BYTES, None)
        if not (view := tile and system.MapViewOfFileEx(tile, _FILE_MAP_WRITE, 0, 0, 0, None)):
            raise _no_room(TILE_BYTES)
        ctypes.memmove(view, pattern * (TILE_BYTES // len(pattern)), TILE_BYTES)
        system.UnmapViewOfFile(view)
        return tile

    def _unmap(views: range) -> None:
        for view in views:
            _kernel32().UnmapViewOfFile(view)

    def repeated(pattern: bytes, size: int) -> NDArray[np.uint8]:
        """Views go only where nothing is reserved, so another thread may take the room first."""
        system, tile = _kernel32(), _tile(pattern)
        for _ in range(_ATTEMPTS):
            start = system.VirtualAlloc(None, _in_tiles(size), _MEM_RESERVE, _PAGE_NOACCESS)
            if not start:
                break
            system.VirtualFree(start, 0, _MEM_RELEASE)
            views = range(start, start + size, TILE_BYTES)
            for count, view in enumerate(views):
                if not system.MapViewOfFileEx(tile, _FILE_MAP_COPY, 0, 0, 0, view):
                    _unmap(views[:count])
                    break
            else:
                memory = (ctypes.c_char * size).from_address(start)
                weakref.finalize(memory, _unmap, views).atexit = False
                return np.frombuffer(memory, np.uint8)
        raise _no_room(size)

else:
    _MAP_FIXED = 0x10

    @cache
    def _mmap() -> Any:
        function = ctypes.CDLL(None).mmap
        function.argtypes = [_POINTER, _SIZE, *[ctypes.c_int] * 3, ctypes.c_int64]
        function.restype = _POINTER
        return function

    @cache
    def _tile(pattern: bytes) -> int:
        """A descriptor, which stays open as long as the process."""
        with tempfile.TemporaryFile() as file:
            file.write(pattern * (TILE_BYTES // len(pattern)))
            file.flush()
            return os.dup(file.fileno())

    def coverable(size: int) -> NDArray[np.uint8]:
        """Zeros, which `cover` can replace."""
        try:
            pages = mmap.mmap(-1, _in_tiles(size), mmap.MAP_PRIVATE)
        except OSError:
            raise _no_room(size) from None
        with suppress(AttributeError, OSError):  # as NumPy does: it makes a first copy quicker
            pages.madvise(mmap.MADV_HUGEPAGE)
        return np.frombuffer(pages, np.uint8, size)

    def cover(memory: NDArray[np.uint8], pattern: bytes) -> None:
        try:
            tile = _tile(pattern)
        except OSError:  # a container may have no folder that can be written
            for place, byte in enumerate(pattern):
                memory[place :: len(pattern)] = byte
            return
        how = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED
        for view in range(start := address_of(memory), start + memory.size, TILE_BYTES):
            if _mmap()(view, TILE_BYTES, *how, tile, 0) != view:
                raise _no_room(memory.size)

    def repeated(pattern: bytes, size: int) -> NDArray[np.uint8]:
        cover(memory := coverable(size), pattern)
        return memory
