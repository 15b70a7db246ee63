"""What the watcher that saves a large region page by page keeps."""

from typing import Final

from simwarp.engine.state import Region
from simwarp.native.structs import Int64s, Struct

PAGE_BITS: Final = 16
CLAIMED, SAVED = 1, 2


class Pages(Struct):
    """They count from the start of the region."""

    region: Region
    states: Int64s
    """For each, whether a worker has `CLAIMED` it, and whether that has `SAVED` it."""
    bytes: int
    marks: int
    """Where the copies go. `marks` is 0 if the region's are not kept, or else starts clear."""
    next: "Pages"
