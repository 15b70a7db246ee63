"""Runs device functions, so that a test can compare them with Python's own results."""

import numpy as np
import pytest

import simwarp
from simwarp import cuda


@cuda.jit
def _apply(function, out, columns):
    i = cuda.grid(1)
    if i < len(out):
        if len(columns) == 1:
            out[i] = function(columns[0][i])
        elif len(columns) == 2:
            out[i] = function(columns[0][i], columns[1][i])
        else:
            out[i] = function(columns[0][i], columns[1][i], columns[2][i])


def mapped(function, *columns, dtype=np.float64, **options):
    """`function` of each row of the columns, a thread for each."""
    columns = tuple(map(np.asarray, columns))
    out = np.zeros(len(columns[0]), dtype)
    args = cuda.jit(function, device=True), out, columns
    simwarp.launch(_apply, -(-len(out) // 64), 64, args, max_steps=10**7, **options)
    return out


def agrees_with_python(function, values=range(-5, 12)):
    assert mapped(function, list(values)).tolist() == [function(value) for value in values]


def compile_error(function, *args):
    with pytest.raises(simwarp.CompileError) as caught:
        cuda.jit(function)[1, 1](*args)
    return caught.value


def finding(kernel, *args, threads=1, **options):
    with pytest.raises(simwarp.KernelError) as caught:
        simwarp.launch(kernel, 1, threads, args, **options)
    return caught.value
