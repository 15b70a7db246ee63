import numpy as np

from simwarp import cuda
from tests.support.findings import findings_of


@cuda.jit(device=True)
def put(x):
    x[0] = cuda.threadIdx.x


@cuda.jit(device=True)
def relay(x):
    put(x)


@cuda.jit
def kernel(x):
    relay(x)


def test_a_site_in_a_device_function_names_its_callers():
    (race,) = findings_of(kernel, 1, 2, np.zeros(1, np.int32))
    assert [call.text.strip() for call in race.sites[0].callers] == ["put(x)", "relay(x)"]
