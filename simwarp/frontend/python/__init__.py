"""Compiles Python kernels to the IR, with the types and semantics that Numba has on a GPU.

The compiler walks a function's syntax tree once for each set of argument types, inlining calls.
`extending` is the door for code that adds intrinsics.
"""
