"""The operations that a pass or the timing model knows. The op table says which is which."""

import enum


class Op(enum.Enum):
    # Copies and conversions
    MOV = enum.auto()
    SELECT = enum.auto()
    """The first input or the second, by a predicate."""
    PACK = enum.auto()
    UNPACK = enum.auto()
    CONVERT = enum.auto()
    CONVERT_SAT = enum.auto()
    """From one integer type to another, clamping."""
    CONVERT_PACK = enum.auto()

    # Arithmetic. On integers these wrap.
    ADD = enum.auto()
    SUB = enum.auto()
    NEG = enum.auto()
    ABS = enum.auto()
    EXTREME = enum.auto()
    """The least or the greatest."""
    MUL_LO = enum.auto()
    MUL_HI = enum.auto()
    MUL_WIDE = enum.auto()
    MAD_LO = enum.auto()
    MAD_HI = enum.auto()
    MAD_WIDE = enum.auto()
    DIV = enum.auto()
    REM = enum.auto()
    SAD = enum.auto()

    # Integer arithmetic that follows no simple algebra
    SATURATING_SUM = enum.auto()
    CARRIED_SUM = enum.auto()
    """One that takes a carry or gives one. A difference counts as a sum, in both."""
    OTHER_LOW_PRODUCT = enum.auto()
    OTHER_HIGH_PRODUCT = enum.auto()
    """These two multiply parts of their inputs, or with carries."""

    # Floats alone
    MUL = enum.auto()
    FMA = enum.auto()
    RCP = enum.auto()
    SQRT = enum.auto()
    """These two, and a float's DIV, are correctly rounded."""
    DIV_APPROX = enum.auto()
    SIN_OR_COS = enum.auto()
    TANH = enum.auto()
    LIBRARY = enum.auto()
    """One of C's mathematical functions."""

    # Bits
    AND = enum.auto()
    OR = enum.auto()
    XOR = enum.auto()
    NOT = enum.auto()
    SHL = enum.auto()
    SHR = enum.auto()
    BFE = enum.auto()
    BFI = enum.auto()

    MAP_RANK = enum.auto()
    """From a shared address to its twin in another block of the cluster."""
    RANK_OF = enum.auto()

    COMPARE = enum.auto()
    """Two inputs, into predicates."""
    OTHER_TEST = enum.auto()

    # Across lanes
    SHUFFLE_SOURCE = enum.auto()
    """Pure, but it depends on the lane's number."""
    SHUFFLE = enum.auto()
    FIRST_LANE = enum.auto()
    VOTE = enum.auto()
    BALLOT = enum.auto()
    MATCH = enum.auto()
    REDUCE = enum.auto()

    # Asynchronous copies and products
    COMMIT_GROUP = enum.auto()
    WAIT_GROUP = enum.auto()

    # Control
    CALL = enum.auto()
    CALL_INDIRECT = enum.auto()
    BRANCH = enum.auto()
    JOIN = enum.auto()
    EXIT = enum.auto()
    JSR = enum.auto()
    RETURN = enum.auto()
    SPIN_ENTER = enum.auto()
    SPIN = enum.auto()

    # On the host, and for watchers
    PRINT = enum.auto()
    TRAP = enum.auto()
    CHECK = enum.auto()
    NOTE = enum.auto()
    OVERWRITE = enum.auto()
    FORGET = enum.auto()
    UNSET = enum.auto()
    UNSET_LOCAL = enum.auto()

    __hash__ = object.__hash__  # Enum's own is Python code, and passes look these up all the time
