"""`exp` and `tanh` of an f32 are worked out for all lanes at once, to the C library's bits."""

import math

import numpy as np
import pytest

from simwarp.ops import opcode
from simwarp.ops.handlers import evaluate

ENDS = [0, 1e-45, 1e-38, 1e-9, 9.01, 20, 87, 87.4, 88.72283, 88.72284, 103.97, 103.98, 105, 200]


def nearest_ties(name, count):
    """Of some millions of arguments, those whose results are the hardest to round."""
    x = np.random.default_rng(0).uniform(-1, 1, 1 << 22).astype("f4") * (80 if name == "exp" else 3)
    dropped = getattr(np, name)(x.astype("f8")).view("i8") % (1 << 29)
    return x[np.argpartition(abs(dropped - (1 << 28)), count)[:count]]


@pytest.mark.parametrize("name", ["exp", "tanh"])
def test_the_bits_are_those_of_the_c_library(name):
    rng = np.random.default_rng(1)
    sizes = [*ENDS, math.inf, *rng.uniform(0, 110, 2000), *2 ** rng.uniform(-40, 4, 2000)]
    x = np.concatenate([np.float32(sizes), -np.float32(sizes), nearest_ties(name, 200)])
    with np.errstate(over="ignore"):
        expected = np.float32([getattr(math, name)(each) for each in x.tolist()])
    # A warp for each, since one doubtful lane sends all of them to the library.
    (got,) = evaluate(opcode(f"libm.{name}.f32"), np.repeat(x, 32))
    np.testing.assert_array_equal(got[::32], expected.view("u4"))
    assert np.isnan(evaluate(opcode(f"libm.{name}.f32"), np.float32([np.nan]))[0].view("f4"))
