"""Native code: shared structures, Numba compilation and the cache of machine code."""
