"""What the watcher that saves a large region page by page keeps."""

from typing import Final

from simwarp.engine.state import Region
from simwarp.native.structs import Bytes, Struct

PAGE_BITS: Final = 16


class Pages(Struct):
    """They count from the start of the region."""

    region: Region
    saved: Bytes
    """For each, whether it has been."""
    bytes: int
    marks: int
    """Where the copies go. `marks` is 0 if the region's are not kept."""
    next: "Pages"
