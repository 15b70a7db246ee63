"""What the watcher of `__restrict__` parameters keeps."""

from typing import Final

from simwarp.native.structs import Int64s, Struct

PC_BITS: Final = 24
"""A stamp has the thread's number in the grid, its pc plus one, and a last bit for a write."""


class Touches(Struct):
    tables: Int64s
    """By pc, the address of its parameter's stamps, or 0."""
    shift: int
    """There is a stamp for every 2**shift bytes of the region."""
