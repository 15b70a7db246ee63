"""Ufuncs and gufuncs. The expected values are read from numba-cuda 0.30.4."""

import numpy as np
import pytest

import simwarp
from simwarp import cuda

FLOATS = ["float32(float32, float32)", "float64(float64, float64)"]
add = cuda.vectorize(FLOATS)(lambda a, b: a + b)


@cuda.guvectorize(["void(int32[:], int32[:])"], "(n)->()")
def take_first(row, out):
    out[0], row[0] = row[0], 0


def test_scalars_choose_their_own_signature_or_adapt():
    for kind in (float, np.float64):
        assert add(kind(0.1), kind(0.2)).tolist() == [0.1 + 0.2]
    assert add(np.float32(1), np.float32(2)).dtype == np.float32
    assert add(np.ones(2, np.float32), 0.1).dtype == np.float32
    with pytest.raises(TypeError, match="ambiguous"):
        add(1, 2)
    with pytest.raises(TypeError, match="exact types"):
        add(np.ones(2, np.float32), np.ones(2))


def test_a_result_type_that_is_left_out_is_inferred():
    less = cuda.vectorize(["(int32, int32)"])(lambda a, b: a < b)
    assert less(np.int32([1, 3]), 2).tolist() == [True, False]


def test_a_ufunc_broadcasts_and_fills_any_output():
    x, y = np.arange(6.0).reshape(2, 3), np.arange(3.0)
    wide, host = cuda.to_device(np.zeros((2, 4))), np.zeros((2, 3))
    add(cuda.to_device(np.asfortranarray(x)), y, out=wide[:, :3])
    assert add(x, cuda.to_device(y), out=host) is host
    assert wide.copy_to_host()[:, :3].tolist() == host.tolist() == (x + y).tolist()


def test_a_ufunc_keeps_what_is_unwritten_in_sight():
    with pytest.raises(simwarp.KernelError, match="uninitialized"):
        add(cuda.device_array(2), 1.0)


def test_reduce_folds_by_halves():
    x = np.float32([1e8, 1, -1e8, 1, 3])
    assert add.reduce(x) == (x[0] + x[2]) + (x[1] + x[3]) + x[4] == 5


def test_a_gufunc_changes_inputs_that_are_on_the_device():
    host = np.ones((2, 3, 2), np.int32)
    device, out = cuda.to_device(host), cuda.to_device(np.zeros((2, 3), np.int32))
    assert take_first(host).tolist() == [[1] * 3] * 2 and host.all()
    assert take_first(device, out=out) is out and out.copy_to_host().all()
    assert device.copy_to_host().tolist() == [[[0, 1]] * 3] * 2


def test_a_gufunc_copies_a_host_output_back_but_not_in():
    @cuda.guvectorize(["void(float32[:], float32, float32[:])"], "(n),()->(n)")
    def scale_first(row, factor, out):
        out[0] = row[0] * factor

    out = np.zeros((2, 2), np.float32)
    assert scale_first(np.ones((2, 2)), 3.0, out) is out
    assert out[:, 0].tolist() == [3, 3] and np.isnan(out[:, 1]).all()
    with pytest.raises(ValueError, match="output shape"):
        scale_first(np.ones((3, 2)), 3.0, out)
    with pytest.raises(TypeError, match="astype"):
        scale_first(cuda.to_device(np.ones(2)), 3.0)
