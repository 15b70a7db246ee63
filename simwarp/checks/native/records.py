"""What the checker has found, and the hash tables that it keeps."""

from typing import Annotated, Final

from simwarp.native.structs import Struct

# Record.kind
RACE, UNFENCED_PROXY, UNDEFINED_USE, SPLIT_BARRIER, SKIPPED_SYNC, MISSED_SYNC = range(1, 7)
OUTSIDE_MASK, OTHER_MASK, PARTIAL_WARP, LOST_VOTES = range(7, 11)
SAME_VALUE_RACE, MIXED_SHUFFLES, SECOND_ARRIVAL, GAP_WRITTEN = range(11, 15)
PEER_NOT_STARTED, PEER_GONE, SOURCE_GONE, SECOND_CLUSTER_ARRIVAL = range(32, 36)

# The flags of an undefined value's origin, which is otherwise a stamp. A greater one is worse.
UNPADDED: Final = 1
"""From the middle of unwritten memory, where no padding can be."""
COMPUTED: Final = 2
ABSENT_LANE: Final = 4
FROM_GAP: Final = 8


class Entry(Struct):
    key: int
    """0 if it is free."""
    subkey: int
    value: int
    extra: int


class Table(Struct):
    entries: Entry
    capacity: int
    count: int


class Record(Struct):
    """What happened between two instructions: the first time, and how often. For a race, the first
    time between threads that are furthest apart."""

    kind: int
    earlier: int
    later: int
    """Stamps."""
    place: int
    """A generic address, a mask, a lane or a pc, according to the kind."""
    count: int
    alike: int
    """The sum of a number that each report gives, according to the kind."""
    next: "Record"


class Records(Struct):
    """What has been found: in order, and by its kind and instructions."""

    first: Record
    last: Record
    table: Annotated[Table, 1]
