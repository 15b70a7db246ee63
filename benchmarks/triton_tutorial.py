"""Runs one of Triton's tutorials up to its benchmarks.

simwarp run benchmarks/triton_tutorial.py tutorials/01-vector-add.py
"""

import runpy
import sys

import triton.profiler
import triton.testing

if __name__ == "__main__":
    triton.testing.Mark.run = lambda *_, **__: None
    triton.profiler.start = lambda *_, **__: sys.exit()
    del sys.argv[0]
    runpy.run_path(sys.argv[0], run_name="__main__")
