"""Large unwritten memory reads as its pattern, is private, and is backed only where written."""

import subprocess
import sys

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.engine.allocation import unwritten_bytes, unwritten_marks
from simwarp.engine.patterned import TILE_BYTES

SIZE = 2 * TILE_BYTES + 8


@pytest.mark.parametrize("item_size", [0, 1, 4])
def test_a_large_array_starts_as_a_small_one_does(item_size):
    large, small = unwritten_bytes(SIZE, item_size), unwritten_bytes(8, item_size)
    assert large.size == SIZE and (large.reshape(-1, 8) == small).all()


def test_a_write_shows_in_no_other_tile_or_array():
    one, other = unwritten_marks(SIZE), unwritten_marks(SIZE)
    one[TILE_BYTES - 1 : TILE_BYTES + 1] = 0
    assert np.flatnonzero(one != 0xFF).tolist() == [TILE_BYTES - 1, TILE_BYTES]
    assert other.min() == unwritten_marks(SIZE).min() == 0xFF


def test_a_view_keeps_the_memory():
    view = unwritten_marks(SIZE)[-3:]
    others = [np.zeros(SIZE, np.uint8) for _ in range(3)]
    assert view.tolist() == [0xFF] * 3 and others


@cuda.jit
def branch_on(to, source, index):
    if source[index]:
        to[0] = 1


def test_an_unchecked_launch_defines_just_the_view_that_it_may_write():
    large, out = cuda.device_array(TILE_BYTES, np.int32), np.zeros(1, np.int32)
    simwarp.launch(branch_on, 1, 1, (large[2:-2], out, 0), check=False)
    for index in (2, TILE_BYTES - 3):
        simwarp.launch(branch_on, 1, 1, (out, large, index))
    for index in (1, TILE_BYTES - 2):
        with pytest.raises(simwarp.KernelError, match="uninitialized"):
            simwarp.launch(branch_on, 1, 1, (out, large, index))


def test_memory_can_be_allocated_while_python_exits():
    script = f"""
import atexit
from simwarp.engine.patterned import repeated
atexit.register(lambda: print(repeated(b"x", {SIZE})[-1]))
repeated(b"x", {SIZE})
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == (str(ord("x")), "")
