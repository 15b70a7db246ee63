"""Between the structs that describe a node, and its operation.

Most have one layout in the runtime and the driver, and are read as the runtime's.
"""

from __future__ import annotations

from functools import partial

from simwarp.hosts.cuda import copies, driver_launches, driver_volumes, streams, transfers
from simwarp.hosts.cuda.boxes import Box
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.devices import check_device
from simwarp.hosts.cuda.errors import require
from simwarp.hosts.cuda.graph import Node
from simwarp.hosts.cuda.launches import KernelLaunch, index3
from simwarp.hosts.cuda.modules import Function, Modules
from simwarp.hosts.cuda.pools import Allocate, Pools
from simwarp.hosts.cuda.queues import Operation, Queues
from simwarp.hosts.cuda.streams import HostFunction
from simwarp.hosts.cuda.transfers import Copy, Fill
from simwarp.hosts.standin.catalog import DRIVER, library_of
from simwarp.hosts.standin.declarations import address_in, as_pointer, constant
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import NotServed

_KERNEL, _MEMSET = "struct cudaKernelNodeParams", "struct cudaMemsetParams"
_ALLOCATION = "struct cudaMemAllocNodeParams"
_ALIGNMENT = 16


def _is_driver(cuda: Context) -> bool:
    return library_of(cuda.call.name) is DRIVER


def _as(parameters: Pointer, type: str) -> Pointer:
    """HIP's have the same members, in another order."""
    return parameters if "hip" in parameters.item.cname else parameters.to(type)


def read_kernel(cuda: Context, parameters: Pointer) -> Operation:
    given = _as(parameters, _KERNEL).get()
    handle = address_in(given.func)
    if not handle and _is_driver(cuda):
        handle = address_in(parameters.to("CUDA_KERNEL_NODE_PARAMS").get().kern)
    shape = index3(given.gridDim), index3(given.blockDim), given.sharedMemBytes
    arguments, extra = (
        Pointer.of(cuda.process, address_in(each), "void*")
        for each in (given.kernelParams, given.extra)
    )
    return cuda.part(Queues).operation_of(
        lambda stream: driver_launches.submit(cuda, handle, shape, stream, arguments, extra)
    )


def _handle_of(cuda: Context, function: Function) -> int:
    """A kernel of the runtime's is known by its host stub."""
    modules = cuda.part(Modules)
    named = (stub for stub, (_, name) in modules.symbols.items() if name.text() == function.symbol)
    return next((stub for stub in named if modules.function(stub) is function), id(function))


def write_kernel(cuda: Context, node: Node, result: Pointer) -> None:
    launch, process = node.operation, cuda.process
    if not isinstance(launch, KernelLaunch):
        raise NotServed("the node is a library's call, which simwarp serves without a kernel")
    places = launch.function.kernel.parameter_places
    table = 8 * len(places) + -8 * len(places) % _ALIGNMENT
    node.lent = process.run("realloc", node.lent, table + len(launch.parameters) + 1)
    addresses = (node.lent + table + offset for offset, _ in places)
    Pointer.of(process, node.lent, "void*").set_several(addresses)
    process.write(node.lent + table, launch.parameters)
    result.set(result.new())
    members = {
        "func": as_pointer(_handle_of(cuda, launch.function)),
        "gridDim": launch.grid,
        "blockDim": launch.block,
        "sharedMemBytes": launch.shared_bytes,
        "kernelParams": as_pointer(node.lent),
    }
    _as(result, _KERNEL).set(members)


def read_copy(cuda: Context, parameters: Pointer) -> Operation:
    if _is_driver(cuda):
        issue = partial(driver_volumes.copy, cuda, parameters.to("CUDA_MEMCPY3D"))
    else:
        issue = partial(copies.copy_volume, cuda, parameters.to("struct cudaMemcpy3DParms"))
    return cuda.part(Queues).operation_of(issue)


def write_copy(cuda: Context, node: Node, result: Pointer) -> None:
    """Each side is given by the address of its first byte."""
    copy = node.operation
    assert isinstance(copy, Copy)
    slices, rows, width = copy.source.shape
    members: dict[str, object] = {"extent": (width, rows, slices), "kind": copy.kind}
    if _is_driver(cuda):
        members = {"WidthInBytes": width, "Height": rows, "Depth": slices}
    for side, box in ("dst", copy.destination), ("src", copy.source):
        pitch = box.pitch or width
        height = box.slice_pitch // pitch or rows
        if _is_driver(cuda):
            kind = constant("CU_MEMORYTYPE_UNIFIED")
            own = {"MemoryType": kind, "Device": box.address, "Pitch": pitch, "Height": height}
            members |= {side + name: value for name, value in own.items()}
        else:
            members[f"{side}Ptr"] = as_pointer(box.address), pitch, width, height
    result.set(members)


def read_fill(cuda: Context, parameters: Pointer) -> Operation:
    given = _as(parameters, _MEMSET).get()
    require(given.elementSize in (1, 2, 4), "an element has 1, 2 or 4 bytes")
    box = Box(address_in(given.dst), given.width * given.elementSize, given.height, given.pitch)
    issue = partial(transfers.fill, cuda, box, given.value, given.elementSize)
    return cuda.part(Queues).operation_of(issue)


def write_fill(cuda: Context, node: Node, result: Pointer) -> None:
    assert isinstance(node.operation, Fill)
    box, pattern = node.operation.box, node.operation.pattern
    element = {"value": int.from_bytes(pattern, "little"), "elementSize": len(pattern)}
    size = {"width": box.width // len(pattern), "height": box.rows, "pitch": box.pitch}
    _as(result, _MEMSET).set({"dst": as_pointer(box.address), **element, **size})


def read_host(cuda: Context, parameters: Pointer) -> Operation:
    function, data = parameters.to("void*").several(2)
    return cuda.part(Queues).operation_of(
        lambda stream: streams.launch_host_function(cuda, stream, function, data)
    )


def write_host(cuda: Context, node: Node, result: Pointer) -> None:
    assert isinstance(node.operation, HostFunction)
    result.to("void*").set_several([node.operation.function, *node.operation.arguments])


def read_allocation(cuda: Context, parameters: Pointer) -> Operation:
    """The address is given back in the struct."""
    given = _as(parameters, _ALLOCATION).get()
    require(given.bytesize, "the size is 0")
    if given.poolProps.location.type != constant("cudaMemLocationTypeDevice"):
        raise NotServed("a graph's allocation that is not on the device is not implemented")
    check_device(given.poolProps.location.id)
    allocate = cuda.part(Pools).reserve(given.bytesize)
    given.dptr = as_pointer(allocate.address)
    _as(parameters, _ALLOCATION).set(given)
    return allocate


def write_allocation(cuda: Context, node: Node, result: Pointer) -> None:
    assert isinstance(node.operation, Allocate)
    pool = {
        "allocType": constant("cudaMemAllocationTypePinned"),
        "location": {"type": constant("cudaMemLocationTypeDevice")},
    }
    size, address = node.operation.size, as_pointer(node.operation.address)
    _as(result, _ALLOCATION).set({"poolProps": pool, "bytesize": size, "dptr": address})
