"""What the vendor's assembler says that a kernel uses."""

import attrs

SPILL, BRANCH = -1, -2


@attrs.frozen(cache_hash=True)
class Usage:
    registers: int
    spill_store_bytes: int
    spill_load_bytes: int
    """These two count each instruction once, however often it runs."""
    static_shared_bytes: int
    stack_bytes: int = 0
    listing: tuple[int, ...] = attrs.field(default=(), repr=False)
    """If it was asked for: the line of PTX that each machine instruction comes from, in their
    order. It has `SPILL` for one that spills a register or loads it again, and `BRANCH` for the
    line of a branch or an exit."""
