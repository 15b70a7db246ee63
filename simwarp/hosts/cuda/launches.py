"""Launches, and what a kernel's fault does to the program."""

from __future__ import annotations

import math
from typing import Any

import attrs

from simwarp.device.binding import CooperativeParameters, RawParameters
from simwarp.device.launch import run_kernel
from simwarp.device.streams import Stream
from simwarp.diagnostics.errors import KernelError, LaunchError
from simwarp.diagnostics.findings import Index3, Kind
from simwarp.engine.occupancy import resident_clusters
from simwarp.hosts.cuda import clusters, functions
from simwarp.hosts.cuda.allocations import Allocations
from simwarp.hosts.cuda.context import Call, Context
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.modules import Function, Modules
from simwarp.hosts.cuda.queues import Queues
from simwarp.hosts.standin.declarations import address_in, constant
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import Failure, NotServed, api

_FAULTS = {
    Kind.OUT_OF_BOUNDS: Error.ILLEGAL_ADDRESS,
    Kind.USE_AFTER_FREE: Error.ILLEGAL_ADDRESS,
    Kind.READ_ONLY: Error.ILLEGAL_ADDRESS,
    Kind.STACK_OVERFLOW: Error.ILLEGAL_ADDRESS,
    Kind.MISALIGNED: Error.MISALIGNED_ADDRESS,
    Kind.ASSERTION: Error.ASSERT,
    Kind.DEADLOCK: Error.LAUNCH_TIMEOUT,
    Kind.MAX_STEPS: Error.LAUNCH_TIMEOUT,
}
"""Any other finding that ends a launch gives `cudaErrorLaunchFailure`."""
_RUNS_ALONE = "a kernel runs when it is launched, so it cannot wait for the host or for later work"


@attrs.frozen
class Attributes:
    """Those of a launch that change what it does."""

    is_cooperative: bool = False
    cluster: Index3 | None = None

    def changed_by(self, attributes: list[Any]) -> Attributes:
        """The runtime and the driver lay them out alike. Those that are not looked at are hints,
        or allow an overlap that a GPU need not give."""
        values, changed = {each.id: each.val for each in attributes}, self
        for name in ("ProgrammaticEvent", "LaunchCompletionEvent", "DeviceUpdatableKernelNode"):
            if constant(f"cudaLaunchAttribute{name}") in values:
                raise NotServed(f"cudaLaunchAttribute{name} is not implemented")
        if given := values.get(constant("cudaLaunchAttributeClusterSchedulingPolicyPreference")):
            clusters.check_policy(given.clusterSchedulingPolicyPreference)
        if given := values.get(constant("cudaLaunchAttributeClusterDimension")):
            cluster = index3(given.clusterDim)
            changed = attrs.evolve(changed, cluster=cluster if any(cluster) else None)
        if given := values.get(constant("cudaLaunchAttributeCooperative")):
            changed = attrs.evolve(changed, is_cooperative=bool(given.cooperative))
        return changed


PLAIN, COOPERATIVE = Attributes(), Attributes(is_cooperative=True)


def attributes_of(cuda: Context, config: Any) -> Attributes:
    attributes = Pointer.of(cuda.process, address_in(config.attrs), "cudaLaunchAttribute")
    return PLAIN.changed_by(attributes.several(config.numAttrs))


@attrs.frozen
class KernelLaunch:
    call: Call
    function: Function
    grid: Index3
    block: Index3
    shared_bytes: int
    parameters: bytes
    attributes: Attributes = PLAIN

    def _cluster(self, cuda: Context) -> Index3 | None:
        return clusters.chosen(self.function, cuda.target, self.grid, self.attributes.cluster)

    def check(self, cuda: Context) -> None:
        """Fails as the driver does."""
        target, threads, function = cuda.target, math.prod(self.block), self.function
        bad_shape = Error.INVALID_CONFIGURATION if cuda.speaks_hip else Error.INVALID_VALUE
        for name, sizes, limits in [
            ("grid", self.grid, target.max_grid),
            ("block", self.block, target.max_block),
        ]:
            if not all(0 < size <= limit for size, limit in zip(sizes, limits)):
                reason = f"the {name} is {sizes}, and must be from (1, 1, 1) to {limits}"
                raise Failure(bad_shape, reason)
        most = functions.usage_of(function, target).max_threads or target.max_threads_per_block
        reason = f"a block has {threads} threads, and the limit is {most}"
        require(threads <= most, reason, bad_shape)
        most = functions.threads_that_registers_allow(function, target)
        reason = f"a block has {threads} threads, and there are registers for {most}"
        require(threads <= most, reason, Error.OUT_OF_RESOURCES)
        most = functions.most_dynamic_shared(function, target)
        require(
            self.shared_bytes <= most,
            f"{self.shared_bytes} bytes of dynamic shared memory are over the {most} that the "
            f"kernel may have{' until cudaFuncSetAttribute allows more' * (not cuda.speaks_hip)}",
        )
        rules = function.kernel.cluster_rules
        # A graph's node may be given the size of its clusters later.
        is_early = "Graph" in cuda.call.name and not (self.attributes.cluster or rules.required)
        cluster = None if is_early else self._cluster(cuda)
        if self.attributes.is_cooperative:
            each = functions.active_blocks(function, target, threads, self.shared_bytes)
            most = each * target.multiprocessors
            if cluster and target.clusters:
                most = resident_clusters(target, each, math.prod(cluster)) * math.prod(cluster)
            reason = f"at most {most} of these blocks can be resident"
            require(math.prod(self.grid) <= most, reason, Error.COOPERATIVE_LAUNCH_TOO_LARGE)

    def run(self, cuda: Context, stream: Stream) -> None:
        parameters: Any = CooperativeParameters if self.attributes.is_cooperative else RawParameters
        kernel = self.function.kernel
        try:
            run_kernel(
                *(kernel, self.grid, self.block, parameters(self.parameters), cuda.options),
                shared_bytes=self.shared_bytes,
                cluster=self._cluster(cuda),
                stream=stream,
                launched_at=self.call.later(f"launches {kernel.name}"),
            )
        except LaunchError as error:
            raise Failure(Error.INVALID_VALUE, str(error)) from None
        except KernelError as error:
            cuda.found(error)
            if error.report.stopped:
                faults = (_FAULTS[each.kind] for each in error.findings if each.kind in _FAULTS)
                cuda.coming_fault = next(faults, Error.LAUNCH_FAILURE)
            if any(each.kind is Kind.DEADLOCK for each in error.findings):
                cuda.say(_RUNS_ALONE, f"launches {kernel.name}")
        finally:
            cuda.part(Allocations).after_launch()


def gather(cuda: Context, function: Function, arguments: Pointer) -> bytes:
    """The parameters, from an array of pointers to them."""
    places = function.kernel.parameter_places
    if not places:
        return b""
    packed = memoryview(bytearray(sum(places[-1])))
    for (offset, size), address in zip(places, arguments.several(len(places))):
        cuda.process.read_into(address, packed[offset : offset + size])
    return bytes(packed)


def index3(given: Any) -> Index3:
    return given.x, given.y, given.z


def submit(cuda: Context, stream: int, launch: KernelLaunch) -> None:
    try:
        launch.check(cuda)
    except Failure as failure:
        raise cuda.part(Queues).refused(stream, failure) from None
    cuda.part(Queues).submit(stream, launch)


@api("__cudaLaunchKernel", "cudaLaunchKernel")
def launch(
    cuda: Context,
    handle: int,
    grid: Any,
    block: Any,
    arguments: Pointer,
    shared_bytes: int,
    stream: int,
    *,
    attributes: Attributes = PLAIN,
) -> None:
    function = cuda.part(Modules).function(handle)
    shape = index3(grid), index3(block), shared_bytes
    parameters = gather(cuda, function, arguments)
    submit(cuda, stream, KernelLaunch(cuda.call, function, *shape, parameters, attributes))


@api("cudaLaunchCooperativeKernel")
def launch_cooperatively(
    cuda: Context, handle: int, grid: Any, block: Any, arguments: Pointer, shared: int, stream: int
) -> None:
    launch(cuda, handle, grid, block, arguments, shared, stream, attributes=COOPERATIVE)


@api("cudaLaunchKernelExC")
def launch_configured(cuda: Context, given: Pointer, handle: int, arguments: Pointer) -> None:
    config = given.get()
    launch(
        *(cuda, handle, config.gridDim, config.blockDim, arguments),
        *(config.dynamicSmemBytes, address_in(config.stream)),
        attributes=attributes_of(cuda, config),
    )
