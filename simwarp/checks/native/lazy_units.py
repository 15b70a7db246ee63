"""The parts of the checker that are compiled only when a kernel needs them."""

from typing import Annotated, Final

from simwarp.native.structs import Int64s, Struct

LAZY_UNITS: Final = {
    "fences": ("search", "fence", "synchronise", "arrive", "share_order", "order_lanes"),
    "undefined": ("load_marks", "store_marks", "step", "exchange", "forget_registers", "unset"),
    "copies": ("asynchronous_event",),
    "observers": ("observe", "follows_observer"),
    "gaps": ("access_gaps", "copy_gaps"),
    "clusters": ("cluster_event", "visit", "watch_for_visits"),
    "usage": ("keep_read", "judge_kept_reads", "step_all", "follow_loads"),
}
"""Entry points, by module, that most kernels never need. Each is compiled when first called."""
SEARCH, FENCE, SYNCHRONISE, ARRIVE, SHARE_ORDER, ORDER_LANES = range(6)
LOAD_MARKS, STORE_MARKS, STEP, EXCHANGE, FORGET_REGISTERS, UNSET, ASYNCHRONOUS_EVENT = range(6, 13)
OBSERVE, FOLLOWS_OBSERVER, ACCESS_GAPS, COPY_GAPS, CLUSTER_EVENT, VISIT = range(13, 19)
WATCH_FOR_VISITS, KEEP_READ, JUDGE_KEPT_READS = range(19, 22)


class Lazy(Struct):
    load: int
    """`load(number)` runs Python, which sets that entry or, if it cannot, returns 0."""
    ignore: int
    """An entry point that does nothing."""
    entries: Annotated[Int64s, sum(map(len, LAZY_UNITS.values()))]
