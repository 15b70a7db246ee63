import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.lib import TensorMap

MATRIX = np.zeros((6, 512), np.uint16)


@pytest.mark.parametrize(
    ("array", "box", "options", "words"),
    [
        ([[1]], (1, 8), {}, "not a list"),
        (MATRIX.astype(np.complex64), (1, 8), {}, "not complex64"),
        (MATRIX.reshape(1, 1, 1, 1, 6, 512), (1,) * 5 + (8,), {}, "6 dimensions"),
        (MATRIX[:0], (1, 8), {}, "from 1 to 2"),
        (MATRIX[:, ::2], (1, 8), {}, "adjacent"),
        (MATRIX[::-1], (1, 8), {}, "not -1024"),
        (np.zeros((6, 12), np.uint16), (1, 8), {}, "multiple of 16 bytes below 2..40, not 24"),
        (cuda.to_device(MATRIX)[:, 4:], (1, 8), {}, "starts at byte 8"),
        (MATRIX, 8, {}, "tuple of integers"),
        (MATRIX, (8,), {}, "must have 2 dimensions"),
        (MATRIX, (1, 264), {}, "from 1 to 256"),
        (MATRIX, (0, 8), {}, "from 1 to 256"),
        (MATRIX, (1, 12), {}, "multiple of 16 bytes, not 24"),
        (MATRIX, (1, 8), {"swizzle": 16}, "0, 32, 64 or 128"),
        (MATRIX, (1, 40), {"swizzle": 64}, "80 bytes, more than the swizzle's 64"),
        (MATRIX, (1, 8), {"fill": "nan"}, "needs floats"),
        (MATRIX, (1, 8), {"fill": 0}, "'zero' or 'nan'"),
    ],
)
def test_each_broken_rule_is_named(array, box, options, words):
    with pytest.raises(simwarp.LaunchError, match=words):
        TensorMap(array, box, **options)
