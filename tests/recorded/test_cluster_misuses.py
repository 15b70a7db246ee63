"""Each misuse of a cluster that fails on an H100 is a finding."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import simwarp

SOURCE = Path(__file__).parent / "programs" / "cluster_misuses.cu"
RECORDED = {
    int(number): (status, list(map(int, values)))
    for line in SOURCE.with_suffix(".log").read_text().splitlines()
    for number, status, *values in [line.replace(":", "").split()]
}
WORDS = {
    **dict.fromkeys(range(7), "rank 1, whose block may have exited"),
    **dict.fromkeys((7, 9), "of rank 2, but the cluster has 2 blocks"),
    **dict.fromkeys((11, 12, 13), "for its own block's shared memory"),
    # These pass on the hardware, but PTX leaves them undefined. Nothing waits for 18's copy.
    **dict.fromkeys((14, 15), "the mbarrier must be in the block that is written"),
    **dict.fromkeys((16, 17, 18), "while an asynchronous copy still writes it"),
}


@cache
def kernel():
    return simwarp.load(SOURCE, architecture="sm_90a")["misuse"]


@pytest.mark.slow
@pytest.mark.parametrize("which", sorted(RECORDED))
def test_a_misuse_is_found_or_gives_the_same_values(which):
    (status, values), x, blocks = RECORDED[which], np.full(8, 7, np.int32), 2 - (which == 17)
    if which in WORDS:
        with pytest.raises(simwarp.KernelError, match=WORDS[which]):
            simwarp.launch(kernel(), blocks, 1, (which, x), cluster=blocks)
    else:
        simwarp.launch(kernel(), blocks, 1, (which, x), cluster=blocks)
        assert (status, values) == ("cudaSuccess", x[4:7].tolist())
