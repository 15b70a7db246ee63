"""Starting the driver, its devices, and its contexts."""

from __future__ import annotations

from contextlib import suppress

from simwarp.hosts.card import card_of
from simwarp.hosts.cuda import devices
from simwarp.hosts.cuda.allocations import Allocations
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.current import Current, DriverContext
from simwarp.hosts.cuda.devices import Settings, check_device
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import Failure, NotServed, api

_API_VERSION = 3020


@api("cuInit", needs_context=False)
def initialize(cuda: Context, flags: int) -> None:
    require(not flags, "the flags must be 0")
    cuda.part(Current).is_initialized = True


@api("cuDeviceGet", needs_context=False)
def device(cuda: Context, result: Pointer, ordinal: int) -> None:
    check_device(ordinal)
    result.set(ordinal)


@api("cuDeviceGetName", needs_context=False)
def name(cuda: Context, result: Pointer, room: int, device: int) -> None:
    check_device(device)
    result.set_text(card_of(cuda.target).name, room)


@api("cuDeviceGetUuid", needs_context=False)
def uuid(cuda: Context, result: Pointer, device: int) -> None:
    check_device(device)
    result.set([card_of(cuda.target).uuid])


@api("cuDeviceTotalMem", needs_context=False)
def total_memory(cuda: Context, result: Pointer, device: int) -> None:
    check_device(device)
    result.set(cuda.target.memory_bytes)


@api("cuDeviceComputeCapability", needs_context=False)
def capability(cuda: Context, major: Pointer, minor: Pointer, device: int) -> None:
    check_device(device)
    major.set(cuda.target.version.major)
    minor.set(cuda.target.version.minor)


def context_of(cuda: Context, handle: int) -> DriverContext:
    """0 is the current one."""
    if not handle:
        return cuda.part(Current).context()
    return cuda.part(Handles).get(handle, DriverContext, Error.INVALID_CONTEXT)


def _end(cuda: Context, context: DriverContext) -> None:
    """While another context is active, only its memory goes with it."""
    current, context.is_active = cuda.part(Current), False
    with suppress(Failure):
        cuda.part(Queues).synchronize()
    allocations = cuda.part(Allocations)
    for allocation, owner in list(current.owners().items()):
        if owner is context and allocation not in allocations.pooled:
            allocations.free(allocation)
    if not cuda.process.is_this_one and not any(each.is_active for each in current.made):
        cuda.reset()


@api("cuDevicePrimaryCtxRetain", needs_context=False)
def retain_primary(cuda: Context, result: Pointer, device: int) -> None:
    check_device(device)
    current = cuda.part(Current)
    result.set(id(current.primary))
    current.primary.is_active = True
    current.retains += 1


@api("cuDevicePrimaryCtxRelease", needs_context=False)
def release_primary(cuda: Context, device: int) -> None:
    check_device(device)
    current = cuda.part(Current)
    require(current.retains, "the primary context is not retained", Error.INVALID_CONTEXT)
    current.retains -= 1
    if not current.retains and not current.runtime_holds_primary:
        _end(cuda, current.primary)


@api("cuDevicePrimaryCtxReset", needs_context=False)
def reset_primary(cuda: Context, device: int) -> None:
    check_device(device)
    _end(cuda, cuda.part(Current).primary)


@api("cuDevicePrimaryCtxSetFlags", needs_context=False)
def set_primary_flags(cuda: Context, device: int, flags: int) -> None:
    check_device(device)
    devices.set_flags(cuda, flags)


@api("cuDevicePrimaryCtxGetState", needs_context=False)
def primary_state(cuda: Context, device: int, flags: Pointer, is_active: Pointer) -> None:
    check_device(device)
    flags.set(cuda.part(Settings).flags)
    is_active.set(cuda.part(Current).primary.is_active)


@api("cuCtxCreate")
def create(cuda: Context, result: Pointer, parameters: Pointer, flags: int, device: int) -> None:
    check_device(device)
    if parameters and (parameters.get().numExecAffinityParams or parameters.get().cigParams):
        raise NotServed("a context on a part of the device, or for graphics, is not implemented")
    devices.set_flags(cuda, flags)
    current = cuda.part(Current)
    context = DriverContext(len(current.made) + 1)
    result.set(cuda.part(Handles).add(context))
    current.made.append(context)
    current.stack.append(context)


@api("cuCtxDestroy", needs_context=False)
def destroy(cuda: Context, handle: int) -> None:
    require(handle, "the context is null")
    current, context = cuda.part(Current), context_of(cuda, handle)
    require(context is not current.primary, "release the primary context", Error.INVALID_CONTEXT)
    _end(cuda, context)
    cuda.part(Handles).remove(handle, DriverContext)
    if current.stack[-1:] == [context]:
        current.stack.pop()


@api("cuCtxPushCurrent", needs_context=False)
def push(cuda: Context, handle: int) -> None:
    require(handle, "the context is null")
    cuda.part(Current).stack.append(context_of(cuda, handle))


@api("cuCtxPopCurrent", needs_context=False)
def pop(cuda: Context, result: Pointer) -> None:
    stack = cuda.part(Current).stack
    require(stack, "the thread has no current context", Error.INVALID_CONTEXT)
    result.set_if_given(id(stack.pop()))


@api("cuCtxSetCurrent", needs_context=False)
def set_current(cuda: Context, handle: int) -> None:
    cuda.part(Current).stack[-1:] = [context_of(cuda, handle)] if handle else []


@api("cuCtxGetCurrent", needs_context=False)
def get_current(cuda: Context, result: Pointer) -> None:
    stack = cuda.part(Current).stack
    result.set(id(stack[-1]) if stack else 0)


@api("cuCtxGetDevice", "cuCtxGetDevice_v2", needs_context=False)
def device_of(cuda: Context, result: Pointer, handle: int = 0) -> None:
    context_of(cuda, handle)
    result.set(0)


@api("cuCtxGetId", needs_context=False)
def identity(cuda: Context, handle: int, result: Pointer) -> None:
    result.set(context_of(cuda, handle).number)


@api("cuCtxGetApiVersion", needs_context=False)
def api_version(cuda: Context, handle: int, result: Pointer) -> None:
    context_of(cuda, handle)
    result.set(_API_VERSION)


@api("cuCtxGetFlags")
def flags(cuda: Context, result: Pointer) -> None:
    result.set(cuda.part(Settings).flags)


@api("cuCtxSetFlags")
def set_flags(cuda: Context, flags: int) -> None:
    devices.set_flags(cuda, flags)


@api("cuStreamGetCtx", "cuStreamGetCtx_v2")
def stream_context(
    cuda: Context, stream: int, result: Pointer, green: Pointer | None = None
) -> None:
    result.set(id(cuda.part(Queues).named(stream).context or cuda.part(Current).context()))
    if green:
        green.set(0)
