"""What an instruction does, as its entry in the op table declares it.

The passes, the checker and the timing model learn everything from these, and nothing from a name.
A fact has a default only where leaving it out can cost no more than an optimisation.
The classes have no more methods than they need, since every process has to make them.
"""

from __future__ import annotations

import enum
from typing import ClassVar

import attrs

from simwarp.ir.addresses import Space
from simwarp.ir.operations import Op


class Effect(enum.Enum):
    """How an instruction is executed, and so what a pass may do with it."""

    PURE = enum.auto()
    """Each lane's outputs depend on that lane's inputs alone."""
    CROSS_LANE = enum.auto()
    """Reads other lanes, or the active mask, without waiting for anyone."""
    COLLECTIVE = enum.auto()
    """The last input is a member mask, and the members wait for each other."""
    LOAD = enum.auto()
    STORE = enum.auto()
    ATOMIC = enum.auto()
    """For these three the first input is the address: a WORD register, or 64 bits."""
    BARRIER = enum.auto()
    FENCE = enum.auto()
    ROUTINE = enum.auto()
    """Runs a jitted function that has the whole engine state in reach."""
    HOST = enum.auto()
    """Runs Python: the instruction's `detail` is a `HostCall`."""
    CALL = enum.auto()
    NOTE = enum.auto()
    """Does nothing, but keeps its inputs alive for a watcher."""
    CONTROL = enum.auto()
    """Made by the encoder from the ends of blocks."""


LANE_EFFECTS = (Effect.PURE, Effect.CROSS_LANE, Effect.COLLECTIVE)
MEMORY_EFFECTS = (Effect.LOAD, Effect.STORE, Effect.ATOMIC)


class Spread(enum.Enum):
    """How far an undefined bit of an input spoils the results."""

    BITS = enum.auto()
    """Each bit of a result is one of the inputs' bits, or a constant."""
    HALVES = enum.auto()
    """The result is a pair, whose halves are computed apart."""
    UPWARD = enum.auto()
    """A bit of the result depends on no higher bit of the inputs."""
    LANE = enum.auto()
    """It spoils the whole result of its lane."""
    SOME_LANES = enum.auto()
    """It spoils the whole result of each lane that depends on it."""


class Order(enum.Enum):
    """The memory model's semantics."""

    NONE = enum.auto()
    """None is written: a load or a store is then weak, and an atomic is relaxed."""
    VOLATILE = enum.auto()
    RELAXED = enum.auto()
    ACQUIRE = enum.auto()
    RELEASE = enum.auto()
    ACQ_REL = enum.auto()
    SC = enum.auto()

    @property
    def acquires(self) -> bool:
        return self in (Order.ACQUIRE, Order.ACQ_REL, Order.SC)

    @property
    def releases(self) -> bool:
        return self in (Order.RELEASE, Order.ACQ_REL, Order.SC)


class Scope(enum.IntEnum):
    """The threads that an order holds for, fewest first."""

    CTA = enum.auto()
    CLUSTER = enum.auto()
    GPU = enum.auto()
    SYS = enum.auto()


class Cached(enum.Enum):
    """Where an access may be served from."""

    ANYWHERE = enum.auto()
    IN_L2 = enum.auto()
    NOWHERE = enum.auto()


class Route(enum.Enum):
    """How a load or a store reaches memory."""

    PLAIN = enum.auto()
    MATRIX = enum.auto()
    """As the rows of a matrix, eight of which are served together."""
    COUNTED = enum.auto()
    """In order, under a counter that the program waits on."""
    DESCRIPTOR = enum.auto()
    """The texture unit reads it for itself, from an object's descriptor."""
    TEXEL = enum.auto()
    """Through the texture cache, which need not see what the same launch has written."""
    NEIGHBOUR = enum.auto()
    """As `TEXEL`, in the same request as the fetch's first texel."""


class Update(enum.Enum):
    """How an atomic makes the new value."""

    ADD = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()
    NANMIN = enum.auto()
    NANMAX = enum.auto()
    INC = enum.auto()
    DEC = enum.auto()
    AND = enum.auto()
    OR = enum.auto()
    XOR = enum.auto()
    EXCH = enum.auto()
    CAS = enum.auto()

    @property
    def commutes(self) -> bool:
        """For integers: whether many of them leave the same value in any order."""
        return self in (Update.ADD, Update.MIN, Update.MAX, Update.AND, Update.OR, Update.XOR)


class Tally(enum.Enum):
    """What a barrier makes of a predicate from each thread."""

    POPC = enum.auto()
    AND = enum.auto()
    OR = enum.auto()


@attrs.frozen(eq=False, repr=False, slots=False)
class Address:
    """An input that points at memory which the instruction touches."""

    place: int
    space: Space
    writes: bool = attrs.field(kw_only=True)


@attrs.frozen(eq=False, repr=False, slots=False)
class Does:
    effect: ClassVar[Effect]
    op: Op | None = attrs.field(default=None, kw_only=True)
    """Which operation it is, if it is one that a pass or the timing model knows."""
    reaches_peers: bool = attrs.field(default=False, kw_only=True)
    """It may touch the shared memory of the cluster's other blocks; a routine, only to write it."""

    @property
    def addresses(self) -> tuple[Address, ...]:
        return ()

    @property
    def polls(self) -> bool:
        """Whether a loop around it may be waiting for another thread."""
        return False


@attrs.frozen(eq=False, repr=False, slots=False)
class Pure(Does):
    effect = Effect.PURE
    spread: Spread


@attrs.frozen(eq=False, repr=False, slots=False)
class CrossLane(Does):
    effect = Effect.CROSS_LANE
    spread: Spread
    uniform: bool = attrs.field(kw_only=True)
    """An assembler knows that every lane gets the same results."""
    reads_inactive: bool = attrs.field(kw_only=True)
    """It reads its first input in inactive lanes too."""


@attrs.frozen(eq=False, repr=False, slots=False)
class Collective(Does):
    effect = Effect.COLLECTIVE
    spread: Spread
    uniform: bool = attrs.field(kw_only=True)
    """As for `CrossLane`."""
    orders_memory: bool = attrs.field(kw_only=True)
    """Among the members."""
    needs_whole_warp: bool = attrs.field(kw_only=True)


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class Access(Does):
    """Each lane touches `elements` of the instruction's type, at its first input."""

    space: Space
    elements: int
    order: Order
    scope: Scope
    cached: Cached
    route: Route

    @property
    def addresses(self) -> tuple[Address, ...]:
        return (Address(0, self.space, writes=self.effect is not Effect.LOAD),)


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class Load(Access):
    effect = Effect.LOAD
    read_only: bool
    """The program promises that nothing writes these bytes while the kernel runs."""

    @property
    def polls(self) -> bool:
        return self.order is not Order.NONE or self.cached is Cached.NOWHERE


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class Store(Access):
    effect = Effect.STORE


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class Atomic(Access):
    effect = Effect.ATOMIC
    update: Update
    returns: bool
    """It gives the old value."""

    @property
    def polls(self) -> bool:
        return self.returns


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class Barrier(Does):
    effect = Effect.BARRIER
    waits: bool
    aligned: bool
    """The program promises that all the threads come to this same instruction."""
    tally: Tally | None


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class ClusterBarrier(Does):
    """Arrives at the barrier of the cluster's threads, or waits for it."""

    effect = Effect.BARRIER
    waits: bool
    aligned: bool
    order: Order


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class Fence(Does):
    effect = Effect.FENCE
    order: Order
    scope: Scope
    only_mbarrier_inits: bool = False


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class ProxyFence(Does):
    effect = Effect.FENCE
    orders_bulk_copies: bool
    space: Space = Space.GENERIC
    """The one that it holds for, unless it is generic."""


@attrs.frozen(eq=False, repr=False, slots=False)
class Sleep(Does):
    effect = Effect.FENCE

    @property
    def polls(self) -> bool:
        return True


@attrs.frozen(eq=False, repr=False, slots=False)
class Marker(Does):
    """Does nothing but mark its place, or its operands. Only a pass that knows it removes it."""

    effect = Effect.FENCE


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class AsyncCopy(Does):
    """Starts work that lands later."""

    effect = Effect.ROUTINE
    touches: tuple[Address, ...]
    writes_tensor: bool
    """It also writes global memory that no input points at: a tensor map says where."""
    reduces: bool
    """It combines each element with the one that it replaces."""
    cached: Cached

    @property
    def addresses(self) -> tuple[Address, ...]:
        return self.touches


@attrs.frozen(eq=False, repr=False, slots=False)
class CopyGroups(Does):
    """Closes groups of asynchronous copies, or waits for them."""

    effect = Effect.ROUTINE


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class MbarrierUse(Does):
    """Works on the mbarrier at its first input."""

    effect = Effect.ROUTINE
    space: Space
    order: Order
    tests: bool
    """It only looks whether a phase is over."""

    @property
    def addresses(self) -> tuple[Address, ...]:
        return (Address(0, self.space, writes=not self.tests),)

    @property
    def polls(self) -> bool:
        return self.tests


@attrs.frozen(eq=False, repr=False, slots=False)
class WarpgroupStep(Does):
    """All the threads of four warps must come to this same instruction."""

    effect = Effect.ROUTINE


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class WarpgroupProduct(WarpgroupStep):
    """Starts a matrix product, which uses its registers and reads shared memory until a wait. Its
    first inputs are the old values of its outputs."""

    columns: int
    a_in_registers: bool
    sparse: bool


@attrs.frozen(eq=False, repr=False, slots=False)
class Clock(Does):
    effect = Effect.ROUTINE

    @property
    def polls(self) -> bool:
        return True


@attrs.frozen(eq=False, repr=False, slots=False)
class OnHost(Does):
    effect = Effect.HOST


@attrs.frozen(eq=False, repr=False, slots=False)
class Annotation(Does):
    effect = Effect.NOTE


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class Call(Does):
    effect = Effect.CALL
    op: Op


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class Control(Does):
    effect = Effect.CONTROL
    op: Op


@attrs.frozen(kw_only=True, eq=False, repr=False, slots=False)
class Spin(Control):
    waits: bool
    """The loop reads what another thread may write. Of loops in loops, only the outermost says so
    as it is entered."""
