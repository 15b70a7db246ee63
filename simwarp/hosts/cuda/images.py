"""Finds the PTX in what a program hands over: fat binaries, cubins and plain text."""

from __future__ import annotations

import io
import mmap
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import cramjam

from simwarp.diagnostics.errors import CompileError
from simwarp.frontend.binary import Binary
from simwarp.ir import Variable
from simwarp.targets import Target, get_target, target_names
from simwarp.targets.gates import Architecture
from simwarp.toolchains import cubins
from simwarp.toolchains.architectures import choose, runs_on

Read = Callable[[int, int], bytes]
"""Takes an address in the program, and a size."""

MAX_IMAGE_BYTES = 1 << 30
_WRAPPER = struct.Struct("<4siQQ")
"""`__fatBinC_Wrapper_t`: its magic, its version, a fat binary, and those that were linked."""
_WRAPPER_MAGIC, _LINKED = b"\xb1\x43\x62\x46", 2
_HEADER = struct.Struct("<4s2xHQ")
"""Of a fat binary: its magic, its own size, and that of the entries after it."""
_FATBIN_MAGIC = b"\x50\xed\x55\xba"
_ENTRY = struct.Struct("<H2xIQI8xI8xQ8xQ")
_PTX, _CUBIN = 1, 2
_LZ4, _SPECIFIC, _FAMILY = 1 << 13, 1 << 20, 1 << 21
_TARGET = re.compile(r"^\s*\.target\s+(\w+)", re.MULTILINE)
_DEVICE_RUNTIME = re.compile(rb"\.visible \.func[^;{]{0,99}\b__cudaCDP2LaunchDevice")
"""NVIDIA's library for launches from kernels. Left out, its functions are refused by name."""
_REBUILD = "Build it again under `simwarp exec`, as in: simwarp exec make -B"


class NoKernelImage(CompileError):
    """There is no PTX that the target runs."""


class InvalidImage(CompileError):
    """It is damaged, or is no image at all."""


class _Entry(NamedTuple):
    kind: int
    header_size: int
    size: int
    compressed_size: int
    number: int
    flags: int
    whole_size: int

    @property
    def architecture(self) -> Architecture:
        suffix = "a" if self.flags & _SPECIFIC else "f" if self.flags & _FAMILY else ""
        return Architecture(self.number, suffix)


def load_registered(
    read: Read, wrapper: int, target: Target, heap: Variable | None = None
) -> Binary:
    """For what `__cudaRegisterFatBinary` is given. The program's memory is read, and errors are
    raised, only when a symbol is first asked for."""
    return Binary(partial(read_image, read, wrapper, target), heap)


def load_together(images: Sequence[Sequence[str]], heap: Variable | None = None) -> Binary:
    """Links what `read_image` gave."""
    binary = Binary(lambda: [text for image in images for text in image], heap)
    binary.load()
    return binary


def read_image(read: Read, address: int, target: Target) -> list[str]:
    """The PTX of each file in it."""
    machine = Architecture.parse(target.architecture)
    if machine is None:
        raise NoKernelImage(f"{target.name} runs no CUDA code. {_other_target(None)}")
    texts = [_text(content) for content in _contents(read, address, machine)]
    for text in texts:
        named = _TARGET.search(text)
        if named and (own := Architecture.parse(named[1])) and not runs_on(own, machine):
            raise NoKernelImage(
                f"the code was built for {own}, which {target.name} ({machine}) does not run. "
                f"Build it with -arch={machine}, or with NVCC_APPEND_FLAGS=-arch=native in the "
                f"environment. {_other_target(own)}".strip()
            )
    return texts


def _other_target(code: Architecture | None) -> str:
    for name in target_names():
        machine = Architecture.parse(get_target(name).architecture)
        if machine and (code is None or runs_on(code, machine)):
            return f"Or run it with --target {name}" if code else f"Run it with --target {name}"
    return ""


def _text(content: bytes) -> str:
    data = io.BytesIO(content.partition(b"\0")[0])
    return io.TextIOWrapper(data, "utf-8-sig", "replace").read()


def _contents(read: Read, address: int, machine: Architecture) -> list[bytes]:
    start = _string(read, address, 4)
    if start == _WRAPPER_MAGIC:
        _, version, whole, parts = _WRAPPER.unpack(read(address, _WRAPPER.size))
        if version != _LINKED:
            return _contents(read, whole, machine)
        linked = (_ptx_in_fatbin(read, part, machine) for part in _pointers(read, parts))
        return [ptx for ptx in linked if not _DEVICE_RUNTIME.search(ptx)]
    if start == _FATBIN_MAGIC:
        return [_ptx_in_fatbin(read, address, machine)]
    if start != cubins.MAGIC:
        return [_string(read, address, MAX_IMAGE_BYTES)]
    if (ptx := cubins.ptx_in(lambda offset, size: read(address + offset, size))) is None:
        raise NoKernelImage(f"the cubin holds machine code alone, and no PTX. {_REBUILD}")
    return [ptx]


def _string(read: Read, address: int, limit: int) -> bytes:
    """Read a page at a time, since the next may not be there."""
    found = bytearray()
    while len(found) < limit:
        at = address + len(found)
        part, end, _ = read(at, min(mmap.PAGESIZE - at % mmap.PAGESIZE, limit)).partition(b"\0")
        found += part
        if end or not part:
            break
    return bytes(found[:limit])


def _pointers(read: Read, address: int) -> Iterator[int]:
    while pointer := int.from_bytes(read(address, 8), "little"):
        yield pointer
        address += 8


def _entries(read: Read, address: int) -> Iterator[tuple[_Entry, int]]:
    """Each with the address of its content."""
    magic, header_size, size = _HEADER.unpack(read(address, _HEADER.size))
    at, end = address + header_size, address + header_size + size
    while at < end:
        entry = _Entry(*_ENTRY.unpack(read(at, _ENTRY.size)))
        start, at = at + entry.header_size, at + entry.header_size + entry.size
        if magic != _FATBIN_MAGIC or entry.header_size < _ENTRY.size or at > end:
            raise InvalidImage(f"the fat binary is damaged. {_REBUILD}")
        yield entry, start


def _ptx_in_fatbin(read: Read, address: int, machine: Architecture) -> bytes:
    entries = list(_entries(read, address))
    with_ptx = {entry.architecture: (entry, at) for entry, at in entries if entry.kind == _PTX}
    if with_ptx:
        return _content(read, *with_ptx[choose(with_ptx, machine)])
    for entry, at in entries:
        if entry.kind == _CUBIN and (ptx := _ptx_in_cubin(_content(read, entry, at))):
            return ptx
    built_for = ", ".join(dict.fromkeys(str(entry.architecture) for entry, _ in entries))
    raise NoKernelImage(f"the binary has code for {built_for or 'no GPU'}, but no PTX. {_REBUILD}")


def _ptx_in_cubin(cubin: bytes) -> bytes | None:
    return cubins.ptx_in(lambda offset, size: cubin[offset : offset + size])


def _content(read: Read, entry: _Entry, address: int) -> bytes:
    if max(entry.size, entry.whole_size) > MAX_IMAGE_BYTES:
        raise InvalidImage(f"the image is over the limit of {MAX_IMAGE_BYTES >> 20} MiB")
    if not entry.compressed_size:
        return read(address, entry.size)
    packed = read(address, entry.compressed_size)
    try:
        if entry.flags & _LZ4:
            return bytes(cramjam.lz4.decompress_block(packed, output_len=entry.whole_size))
        return bytes(cramjam.zstd.decompress(packed))
    except cramjam.DecompressionError:
        raise InvalidImage(f"the binary's PTX cannot be decompressed. {_REBUILD}") from None
