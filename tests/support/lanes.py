"""Runs a device function in some lanes of one warp."""

from contextlib import contextmanager

import numpy as np
import pytest

import simwarp
from simwarp import cuda

TARGETS = ["h100", "b200", "mi300x", "ascend950"]


def in_lanes(function, values=None, *, target, active=-1, dtype=None, **options):
    """What `function(value, lane)` gives in each lane. Lane l holds 100 + l unless `values` says
    otherwise, and lanes outside the mask `active` give 0."""
    size = simwarp.get_target(target).warp_size
    values = np.arange(100, 100 + size, dtype=np.int32) if values is None else values
    results, device = np.zeros(size, dtype or values.dtype), cuda.jit(function, device=True)

    @cuda.jit
    def kernel(values, active, results):
        lane = cuda.laneid
        value = values[lane]
        if active[lane]:
            results[lane] = device(value, lane)

    chosen = np.array([active >> lane & 1 for lane in range(size)], bool)
    simwarp.launch(kernel, 1, size, (values, chosen, results), target=target, **options)
    return results


@contextmanager
def finding(kind, words=""):
    """Expects a launch to report this kind of fault, in a message that has these words."""
    with pytest.raises(simwarp.KernelError) as caught:
        yield
    found = [each for each in caught.value.findings if each.kind == kind]
    assert any(words in each.message for each in found), str(caught.value)
