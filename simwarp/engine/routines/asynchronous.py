"""The routines of copies and mbarriers, which share most of their code and so are one unit."""

from simwarp.engine.routines.copies import (
    commit,
    drain,
    start_bulk_copy,
    start_store,
    start_thread_copy,
    wait,
    wait_all,
)
from simwarp.engine.routines.mbarriers import (
    arrive,
    arrive_after_copies,
    count_bytes,
    initialize,
    poll,
)

__all__ = [
    "arrive",
    "arrive_after_copies",
    "commit",
    "count_bytes",
    "drain",
    "initialize",
    "poll",
    "start_bulk_copy",
    "start_store",
    "start_thread_copy",
    "wait",
    "wait_all",
]
