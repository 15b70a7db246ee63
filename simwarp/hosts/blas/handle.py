"""A handle and its settings, the version, and the statuses."""

from __future__ import annotations

import enum
from collections.abc import Container

import attrs

from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.libraries import LibraryFailure, failing_with
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.standin.declarations import enumerator
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import api

_VERSION = 13, 0, 0
"""As in the header."""
_WORKSPACE_ALIGNMENT = 256
NO_REDUCED_REDUCTION = 16
"""A flag beside the math mode."""


class Status(enum.IntEnum):
    NOT_INITIALIZED = 1
    INVALID_VALUE = 7
    MAPPING_ERROR = 11
    EXECUTION_FAILED = 13
    NOT_SUPPORTED = 15


_MEANINGS = {
    0: "success",
    1: "the library was not initialized",
    3: "the resource allocation failed",
    7: "an unsupported value or parameter was passed to the function",
    8: "the function requires an architectural feature absent from the device",
    11: "an access to GPU memory space failed",
    13: "the function failed to launch on the GPU",
    14: "an internal operation failed",
    15: "the requested functionality is not supported",
}
_UNKNOWN = "<unknown>"


def require(holds: object, reason: str, status: Status = Status.INVALID_VALUE) -> None:
    if not holds:
        raise LibraryFailure(status, reason)


@attrs.define(eq=False)
class Handle:
    stream: int = 0
    pointer_mode: int = 0
    math_mode: int = 0
    atomics_mode: int = 0
    sm_count: int = 0

    @staticmethod
    def of(cuda: Context, handle: int) -> Handle:
        with failing_with(Status.NOT_INITIALIZED):
            return cuda.part(Handles).get(handle, Handle)


@api("cublasCreate", needs_context=False)
def create(cuda: Context, result: Pointer) -> None:
    require(not cuda.fault, "a kernel has faulted", Status.NOT_INITIALIZED)
    result.set(cuda.part(Handles).add(Handle()))


@api("cublasDestroy", needs_context=False)
def destroy(cuda: Context, handle: int) -> None:
    with failing_with(Status.NOT_INITIALIZED):
        cuda.part(Handles).remove(handle, Handle)
    with failing_with(Status.EXECUTION_FAILED):
        cuda.part(Queues).synchronize()


def _setting(name: str, field: str, values: Container[int]) -> None:
    @api(f"cublasSet{name}", needs_context=False)
    def set(cuda: Context, handle: int, value: int) -> None:
        found = Handle.of(cuda, handle)
        require(value in values, f"{value} is not a valid setting")
        setattr(found, field, value)

    @api(f"cublasGet{name}", needs_context=False)
    def get(cuda: Context, handle: int, result: Pointer) -> None:
        result.set(getattr(Handle.of(cuda, handle), field))


_setting("Stream", "stream", range(2**64))
_setting("PointerMode", "pointer_mode", range(2))
_setting(
    "MathMode", "math_mode", {n | flag for n in range(5) for flag in (0, NO_REDUCED_REDUCTION)}
)
_setting("AtomicsMode", "atomics_mode", range(2))
_setting("SmCountTarget", "sm_count", range(2**31))


@api("cublasSetWorkspace", needs_context=False)
def set_workspace(cuda: Context, handle: int, address: int) -> None:
    """Nothing here needs one."""
    Handle.of(cuda, handle)
    require(
        address % _WORKSPACE_ALIGNMENT == 0, f"it is not aligned to {_WORKSPACE_ALIGNMENT} bytes"
    )


@api("cublasGetVersion", needs_context=False)
def version(cuda: Context, handle: int, result: Pointer) -> None:
    major, minor, patch = _VERSION
    result.set(major * 10000 + minor * 100 + patch)


@api("cublasGetProperty", needs_context=False)
def version_part(cuda: Context, which: int, result: Pointer) -> None:
    require(0 <= which < len(_VERSION), f"{which} is no property")
    result.set(_VERSION[which])


@api("cublasGetStatusName", needs_context=False)
def status_name(cuda: Context, status: int) -> str:
    return enumerator("cublasStatus_t", status) or _UNKNOWN


@api("cublasGetStatusString", needs_context=False)
def status_meaning(cuda: Context, status: int) -> str:
    return _MEANINGS.get(status, _UNKNOWN)
