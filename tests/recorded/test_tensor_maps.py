import runpy

import numpy as np
import pytest

from simwarp.device.tensor_map import TensorMap
from tests.support.recorded import ROOT, module

FOLDER = ROOT / "tensor_maps"
cases = runpy.run_path(str(FOLDER / "cases.py"))


@pytest.mark.parametrize("name", cases["CASES"])
def test_memory_ends_as_on_an_h100(name):
    args = cases["arguments"](name)
    passed = [
        TensorMap(a.array, a.box, swizzle=a.swizzle, fill=a.fill)
        if isinstance(a, cases["Map"])
        else a
        for a in args
    ]
    module(FOLDER / "kernels.cu")[cases["CASES"][name][0]][1, 32](*passed)
    written = cases["written"](name, args).reshape(-1)
    bits = f"u{written.itemsize}"
    with np.load(FOLDER / "recorded.npz") as recorded:
        expected = recorded[name].view(bits)
    # The padding after the last row of a view is not part of what the kernel was given.
    end = -5 if name == "store_ragged" else None
    np.testing.assert_array_equal(written.view(bits)[:end], expected[:end])
