"""A call, as `shim.c` sends it."""

from __future__ import annotations

import struct
from typing import NamedTuple

_REQUEST = struct.Struct("=Q80sQ384s320s")
REQUEST_BYTES = _REQUEST.size


class Request(NamedTuple):
    thread: int
    symbol: str
    stack: bytes
    """Return addresses, innermost first."""
    words: bytes

    @staticmethod
    def of(message: bytes) -> Request:
        thread, name, frames, stack, words = _REQUEST.unpack(message)
        return Request(thread, name.rstrip(b"\0").decode(), stack[: 8 * frames], words)


def numbers(words: bytes) -> tuple[int, ...]:
    return tuple(memoryview(words).cast("Q"))
