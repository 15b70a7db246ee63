"""Kernels that come with Numba."""
