"""What a timing model's passes find out about how the machine runs an instruction."""

from __future__ import annotations

import attrs


@attrs.frozen
class Entry:
    registers: int
    prologue: int
    """Machine instructions that fetch the parameters and indices."""


@attrs.frozen(eq=False)
class Predicate:
    """One side of a branch, which runs under a guard instead."""

    counts: bool
    """False for the second side, so that the branch counts once."""


@attrs.frozen
class Marks:
    rolled: bool = False
    """Its loop is not to be unrolled. A front end sets this one."""
    folded: bool = False
    """It is part of another machine instruction."""
    merged_count: int = 1
    """The accesses that it stands for, with itself. The others are folded, and come straight after
    a load or before a store."""
    merged_size: int = 0
    """The bytes that the machine moves at its address, if not just its own."""
    partner: int = 0
    """For the folded access at the second address of a `ds_read2` or `ds_write2`: how far on the
    one is that stands for it."""
    may_change: bool = False
    """It loads through the read-only path, from memory that the launch may write all the same."""
    uniform: bool = False
    """Its address is the same in every lane."""
    indexed: bool = False
    """Numba would first wrap its index, in case that is negative."""
    moves: int = 0
    """For an access to an array that is kept in registers, the instructions that replace it."""
    added: int = 0
    """Further machine instructions that are issued with it."""
    spills: bool = False
    """It moves a register to or from local memory, for want of room."""
    leads: bool = False
    follows: bool = False
    """These two are for a store with another straight after it, or before it, from its base."""
    after_loads: bool = False
    """Such a store has global loads before it in its block, with no barrier between."""
    has_constants: bool = False
    """An earlier instruction of its block has put its constants in registers."""
    under: Predicate | None = None
    opens: Predicate | None = None
    """For the marker, guarded as they are, before the instructions that are `under` this."""
    entry: Entry | None = None
    """For the marker that starts a function."""


UNMARKED = Marks()
ROLLED = Marks(rolled=True)
