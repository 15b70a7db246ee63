"""Runs of instructions that are compiled as one function, once a kernel has run long enough."""
