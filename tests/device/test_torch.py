"""Tensors of PyTorch itself, where it is installed."""

import pytest

import simwarp
from simwarp import cuda

torch = pytest.importorskip("torch")


@cuda.jit
def double(x):
    x[cuda.threadIdx.x] *= 2


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_parameter_is_changed_in_place(dtype):
    x = torch.arange(8, dtype=getattr(torch, dtype), requires_grad=True)
    double[1, 4](x[::2])
    assert x.tolist() == [0, 1, 4, 3, 8, 5, 12, 7]


def test_a_view_whose_sign_is_not_in_its_memory_is_refused():
    with pytest.raises(simwarp.LaunchError, match="resolve_neg"):
        double[1, 4](torch.ones(4, dtype=torch.complex64).conj().imag)
