"""The device code of one HIP source, as objects, programs and code objects carry it."""

from __future__ import annotations

import json
import struct
from collections.abc import Callable
from typing import NamedTuple

import cramjam

from simwarp.diagnostics.errors import CompileError

MAX_BYTES = 1 << 30
_HEADER = struct.Struct("<16sQ")
"""Its magic, which has the format's version, and the size of what follows."""
_MAGIC = b"simwarp HIP v1\0\0"
_REBUILD = "Build it again under `simwarp exec`, as in: simwarp exec make -B"


class Image(NamedTuple):
    file: str
    optimised: str
    as_written: str
    """The two forms, as LLVM IR."""
    texts: tuple[tuple[str, str], ...]
    """The user's files as they were built, for findings to quote."""
    is_relocatable: bool = False
    language: str = "hip"
    """The suffix of its dialect."""

    def packed(self) -> bytes:
        content = bytes(cramjam.zstd.compress(json.dumps(self).encode()))
        return _HEADER.pack(_MAGIC, len(content)) + content


def read_image(read: Callable[[int, int], bytes], address: int) -> Image:
    """`read` takes an address and a size."""
    magic, size = _HEADER.unpack(read(address, _HEADER.size).ljust(_HEADER.size))
    if magic != _MAGIC:
        raise CompileError(f"the device code is not from simwarp's hipcc. {_REBUILD}")
    try:
        content = cramjam.zstd.decompress(read(address + _HEADER.size, min(size, MAX_BYTES)))
        image = Image(*json.loads(bytes(content)))
        return image._replace(texts=tuple((path, text) for path, text in image.texts))
    except (cramjam.DecompressionError, ValueError, TypeError):
        raise CompileError(f"the device code is damaged. {_REBUILD}") from None
