"""Fences that order only some accesses."""

from simwarp.ir import Space, Unit
from simwarp.ir.effects import Fence, Order, ProxyFence, Scope
from simwarp.ops.table import op


@op(
    "fence.proxy.async.space",
    "<-",
    space="global shared",
    unit=Unit.MEMORY,
    does=lambda space: ProxyFence(orders_bulk_copies=True, space=Space[space.upper()]),
)
def fence_proxy_of_space() -> None:
    """Orders ordinary accesses against those of bulk copies, in one space."""


@op(
    "fence.mbarrier_init",
    "<-",
    unit=Unit.MEMORY,
    does=Fence(order=Order.RELEASE, scope=Scope.CLUSTER, only_mbarrier_inits=True),
)
def fence_mbarrier_init() -> None:
    """Releases the thread's `mbarrier.init`s to the cluster, and nothing else."""
