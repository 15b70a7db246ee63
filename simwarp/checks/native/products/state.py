"""The state of the checks of products. Groups are numbered as `Warpgroup.committed` counts them,
so a product is in flight while its group is above `Warpgroup.completed`."""

from typing import Annotated, Final

from simwarp.checks.native.state import Monitor
from simwarp.engine.state import Region
from simwarp.engine.warpgroup_state import MOST_COLUMNS, ROWS
from simwarp.native.structs import Bytes, Int64s, Struct

# Record.kind
EARLY_READ, EARLY_WRITE, UNFENCED_REGISTER, NEVER_FENCED = range(64, 68)

# Products.roles
PASSES, COMPUTES, COPIES, STORES, OVERWRITES, FORGETS, UNSETS_LOCAL = range(7)

PLACES: Final = (1 << 18) - 1
"""The bits of an address that a descriptor holds."""
GROUPS: Final = 64
"""That are remembered. A wait for an older one orders nothing."""


class History(Struct):
    """Of the value in a register, or in a word of local memory, for the whole warp. It goes with
    copies, since compilers copy a product's registers freely, and ptxas then removes that."""

    result_of: int
    """A group, or 0."""
    product: int
    toucher: int
    """These two are stamps: of its last product, and of what last computed or used it."""
    fences: int
    """Those that came before `toucher`."""


class Hold(Struct):
    """The last product that took a variable of the source."""

    group: int
    product: int


class Reading(Struct):
    """Of 16 bytes of shared memory."""

    group: int
    """The last that reads them, or 0 once it has completed."""
    region: Region
    stamp: int
    """Of that read, or 0 once they have been written."""


class Doubt(Struct):
    """Why a row of A or a column of B is undefined, as in a `Row`."""

    origin: int
    """0 if it is defined."""
    place: int


class GroupState(Struct):
    """Of a warpgroup, at `Warpgroup.checker`."""

    identity: int
    """Of the block that it is for."""
    fences: int
    batch_is_fenced: int
    """Whether a fence has come since the last commit."""
    histories: History
    each: int
    """So many for each warp: for each 128 bytes of the registers, and then each local word."""
    holds: Hold
    readings: Reading
    low: int
    high: int
    """The range of the readings that are in flight."""
    issued: int
    """The node for all that the four warps did before their latest product."""
    acquired: int
    nodes: Annotated[Int64s, GROUPS]
    """`issued`, as each group was closed."""


class Products(Struct):
    monitor: Monitor
    roles: Bytes
    variables: Int64s
    first_variable: Int64s
    """Those that `pc` takes or changes start at `first_variable[pc]`."""
    variable_count: int
    in_source_order: int
    is_tritons: int
    is_crowded: int
    """Whether a block has had more warpgroups than shadow memory keeps reads."""
    doubts: Annotated[Doubt, ROWS + MOST_COLUMNS]
