"""Tells that the host has no memory left, however that first shows, and what it was needed for."""

from __future__ import annotations

import errno
import mmap
import sys
import traceback
from types import FrameType

_LARGEST_LIBRARY = 256 << 20
_PURPOSES = {
    "simwarp.checks": "to check the launch, which check=False would spare",
    "simwarp.device.snapshot": "to keep a copy of the arrays, which check=False would spare",
    "simwarp.device.ledger": "to check the streams, which check=False would spare",
    "simwarp.device.array_arguments": "to copy an argument to the device",
    "simwarp.device.device_array": "for an array",
    "simwarp.device.memory": "for device memory",
    "simwarp.tracing": "for the trace, which fewer blocks would make smaller",
    "simwarp.timing": "to time the launch",
    "simwarp.native.cache": "to compile the engine",
    "simwarp.frontend": "to compile the kernel",
    "simwarp.passes": "to compile the kernel",
    "simwarp.toolchains": "to compile the kernel",
}
"""By the innermost of these modules that was running."""


def address_space_limit() -> int | None:
    """In bytes, as `ulimit -v` sets it."""
    if sys.platform == "win32":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def shortage(purpose: str, detail: str = "") -> str:
    text = f"the host has no memory left {purpose}".rstrip() + (f" ({detail})" if detail else "")
    limit = address_space_limit()
    return f"{text}. `ulimit -v` limits this process to {limit >> 20:,} MiB" if limit else text


def has_room(size: int) -> bool:
    try:
        mmap.mmap(-1, size, access=mmap.ACCESS_COPY).close()
    except OSError:
        return False
    return True


def _is_shortage(error: Exception) -> bool:
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    # The errors for a library or a thread's stack that cannot be mapped do not say why.
    is_of_a_library = type(error) in (ImportError, OSError, SystemError)
    is_of_a_thread = type(error) is RuntimeError and "thread" in str(error)
    return (is_of_a_library or is_of_a_thread) and not has_room(_LARGEST_LIBRARY)


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("simwarp.")


def shortage_behind(error: Exception) -> str | None:
    """None if the error has another cause."""
    if not _is_shortage(error):
        return None
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if _is_ours(frame)]
    if any(frame.f_code.co_name == "<module>" for frame in frames):
        return shortage("to import simwarp and its libraries")
    modules = [frame.f_globals["__name__"] for frame in frames]
    purposes = [text for m in modules for name, text in _PURPOSES.items() if m.startswith(name)]
    return shortage(purposes[-1] if purposes else "", str(error).partition("\n")[0][:200])
