"""What the watcher knows of the program, and what it keeps as that runs.

A *tag* names a `Birth`. Each 16 bits of a register or of memory, a *quarter*, may have one: those
with the exponent of the NaN or infinity. So a tag follows halves through any packing.
"""

from typing import Annotated, Final

from simwarp.engine.state import MAX_LANES, MAX_OPERANDS, Instr, Region, Warp, Worker
from simwarp.native.structs import Int32s, Int64s, Struct

FINITE, INFINITE, NAN = range(3)

# Step.rule
CLEARS, KEEPS, MOVES, COMPUTES, COMPARES, MULTIPLIES = range(6)

QUARTERS: Final = 4
PLACE_TAGS: Final = MAX_LANES * QUARTERS
"""An element, or a quarter, is numbered `(place * MAX_LANES + lane) * QUARTERS + which`."""
MOST_TERMS: Final = 2 * MAX_LANES + 2
ROW: Final = 8 * MAX_LANES
ROWS: Final = MAX_OPERANDS * ROW


class Format(Struct):
    """Of the elements of an operand."""

    bits: int
    count: int
    magnitude: int
    """A mask, which is 0 unless they are floats that can be other than finite."""
    greatest: int
    """Finite magnitude."""
    infinity: int
    """Any greater magnitude is a NaN."""


class Step(Struct):
    """What an instruction does to tags.

    CLEARS: its results have none. KEEPS: integer arithmetic, which may leave an exponent as it is.
    MOVES: it moves bits about. COMPUTES: on floats. COMPARES: it decides a `special` select.
    MULTIPLIES: a warpgroup's product, whose formats are those of its outputs, of A and of B.
    """

    rule: int
    formats: Format
    """For each operand, outputs first."""
    terms: Int32s
    """For each element of the outputs, the `term_count` elements that it is computed from."""
    term_count: int
    special: int
    """The places of the NaNs and infinities that a mathematical function has as constants, for the
    arguments outside its domain. They count as finite."""
    decided_by: int
    """For a `special` select, the pc of its comparison, or -1."""
    last_birth: int
    birth: int
    """The earliest of its births that has reached global memory. The rest describe that."""
    count: int
    store_pc: int
    store_block: int
    store_thread: int
    region: int
    offset: int


class Birth(Struct):
    """The bits of `count` operands follow it."""

    pc: int
    block: int
    thread: int
    element: int
    result: int
    count: int


class Term(Struct):
    bits: int
    kind: int
    tag: int


class WarpTags(Struct):
    rows: Int64s
    """By a row's offset over 8, the address of its tags, or 0. Null until the warp has a tag."""
    local: Int32s
    compared_at: int
    compared: Annotated[Int64s, 2 * MAX_LANES]


class Slot(Struct):
    """Of a cluster, under the number of its first block's slot."""

    warps: WarpTags
    shared: Int32s
    tagged: int
    """Whether it has had a tag."""


class Update(Struct):
    """An atomic that is about to run, or has just run."""

    warp: Warp
    instr: Instr
    lanes: int
    region: Region
    offsets: Annotated[Int64s, MAX_LANES]
    before: Annotated[Int64s, 2 * MAX_LANES]
    """The bytes that each lane points at."""


class Nursery(Struct):
    steps: Step
    worker: Worker
    slots: Int64s
    slot_count: int
    births: int
    """A log, in which a tag counts 8 bytes at a time."""
    used: int
    room: int
    most_bytes: int
    """From there on, a birth is taken for its instruction's last."""
    staged: Instr
    values: int
    """Two sets of rows, in which an instruction is run ahead of time."""
    tags: Int32s
    """Of the inputs there."""
    has_tags: int
    gathered: int
    parts: Annotated[Int64s, MAX_LANES]
    """Each gathered lane's instruction."""
    update: Annotated[Update, 1]
    terms: Annotated[Term, MOST_TERMS]
