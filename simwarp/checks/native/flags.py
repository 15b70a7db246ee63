"""The flags of a stamp, and the facts that the checker is given about each instruction."""

from typing import Final

# The flags of a stamp. The first two are facts about an instruction too.
WRITES: Final = 1
STRONG: Final = 2
"""Atomic, or a flag: two such accesses never race, unless one is `NARROW`."""
OBSERVED: Final = 4
"""A strong write that a strong read has seen."""
IN_FLIGHT: Final = 8
"""By an asynchronous copy that has not finished."""
FLAG_BITS: Final = 4

# More facts about an instruction
NARROW: Final = 1 << 4
"""Its scope is the block or, with `CLUSTER_WIDE`, the cluster."""
VOLATILE: Final = 1 << 5
COHERENT: Final = 1 << 6
"""It goes past the multiprocessor's own cache, so it needs no acquiring fence."""
OBSERVES: Final = 1 << 7
"""A strong read whose value is used."""
ACQUIRES: Final = 1 << 8
RELEASES: Final = 1 << 9
UPDATES: Final = 1 << 10
EXCHANGES: Final = 1 << 11
COMPARES: Final = 1 << 12
ALIGNED: Final = 1 << 13
ORDERS_WARP: Final = 1 << 14
NEEDS_WARP: Final = 1 << 15
SHUFFLES: Final = 1 << 16
CUT_BALLOT: Final = 1 << 17
"""A ballot of which only the low 32 bits are kept."""
PROXY_SHARED: Final = 1 << 18
"""A fence for the async proxy in shared memory, as `PROXY_GLOBAL` is in global memory."""
MOVES_BITS: Final = 1 << 19
"""Each bit of the result is one of the inputs' bits, or a constant."""
MIXES_PARTS: Final = 1 << 20
"""It computes, but a result may depend on only some of the inputs' lanes or halves."""
CARRIES: Final = 1 << 21
"""A bit of the result depends on no higher bit of the inputs."""
CLEARS_BITS: Final = 1 << 22
SETS_BITS: Final = 1 << 23
"""An atomic `and` and an atomic `or`, which define some bits and keep the rest."""
UNSETS: Final = 1 << 24
OWN_LANE: Final = 1 << 25
"""Each lane's results depend on that lane's inputs alone."""
COPIES: Final = 1 << 26
"""Its result is all of its one input."""
MAY_BE_PADDING: Final = 1 << 27
PROXY_GLOBAL: Final = 1 << 28
ON_MBARRIER: Final = 1 << 29
ONLY_INITS: Final = 1 << 30
"""A fence that releases nothing but `mbarrier.init`."""
STORES_CONSTANT: Final = 1 << 31
SELECTS: Final = 1 << 32
CONJOINS: Final = 1 << 33
"""An `and`."""
FETCHES: Final = 1 << 34
"""A read through the texture cache."""
MULTIPLIES: Final = 1 << 35
"""A warpgroup's product."""
CLUSTER_WIDE: Final = 1 << 36
FORM_SHIFT: Final = 37
FORM: Final = 31 << FORM_SHIFT
"""For a strong access the bytes of an element, and for a shuffle its mode; 0 if unknown."""
SOURCE_SHIFT: Final = 42
"""For a store of a value just as it was loaded, the load's pc plus one is in the bits from here."""
