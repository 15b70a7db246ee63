"""The barrier of a cluster, and addresses in its distributed shared memory."""

from simwarp.ir import Unit
from simwarp.ir.addresses import NO_RANK, RANK_SHIFT, SHARED_WINDOW
from simwarp.ir.effects import ClusterBarrier, Order, Pure, Spread
from simwarp.ir.operations import Op
from simwarp.ir.types import U32
from simwarp.ops.lanes import Lanes
from simwarp.ops.memory import order_of
from simwarp.ops.table import op


@op(
    "barrier.cluster.arrive[.order][.aligned]",
    "<-",
    order="release relaxed",
    unit=Unit.CONTROL,
    does=lambda order, aligned: ClusterBarrier(
        waits=False, aligned=aligned, order=order_of(order or "release")
    ),
)
def arrive() -> None:
    """Counts towards the cluster's barrier, which is complete when every thread has arrived or
    exited. Unless it is `.relaxed`, it releases the thread's accesses to the cluster."""


@op(
    "barrier.cluster.wait[.acquire][.aligned]",
    "<-",
    unit=Unit.CONTROL,
    does=lambda aligned: ClusterBarrier(waits=True, aligned=aligned, order=Order.ACQUIRE),
)
def wait() -> None:
    """Waits until the barrier at which the thread has arrived is complete, and acquires."""


@op(
    "mapa[.space].type",
    "type <- type u32",
    space="shared::cluster",
    type="u32 u64",
    valid=lambda space, type: space is not None or type.bits == 64,
    unit=Unit.INT,
    does=Pure(Spread.LANE, op=Op.MAP_RANK),
)
def map_address(address: Lanes, rank: Lanes, *, space: str | None) -> Lanes:
    """The same place in the shared memory of the block with this rank, of which the low eight bits
    count. A generic address that is not of shared memory gives null."""
    rank = rank & 0xFF
    field = (rank < NO_RANK).where(rank, NO_RANK).to(address.type) << RANK_SHIFT
    mapped = address ^ (address & NO_RANK << RANK_SHIFT) | field
    return mapped if space else (address >> 32 == SHARED_WINDOW >> 32).where(mapped, 0)


@op(
    "getctarank[.space].type",
    "u32 <- type",
    space="shared::cluster",
    type="u32 u64",
    unit=Unit.INT,
    does=Pure(Spread.LANE, op=Op.RANK_OF),
)
def rank_of(address: Lanes) -> Lanes:
    """The rank of the block whose shared memory holds the address."""
    return address.to(U32) >> RANK_SHIFT
