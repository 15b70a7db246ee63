import ctypes
import struct

import numpy as np
import pytest

from simwarp.hosts.cuda.calls import Calls
from simwarp.hosts.standin.build import SHIM, libraries
from simwarp.hosts.standin.process import ThisProcess
from simwarp.hosts.standin.request import Request
from simwarp.hosts.standin.table import is_declared


class Program:
    """Makes the calls that a C program would. An array is a pointer to the host's memory."""

    def __init__(self):
        self.calls = Calls(ThisProcess(ctypes.CDLL(str(libraries() / SHIM))), None)

    def status(self, name, *arguments):
        symbol = name if is_declared(name) else f"{name}_v2"
        return self.calls.serve(Request(0, symbol, b"", b"".join(map(_word, arguments))))

    def __call__(self, name, *arguments):
        assert self.status(name, *arguments) == 0, name

    def made(self, name, *arguments):
        self(name, result := np.zeros(1, np.uint64), *arguments)
        return int(result[0])

    def upload(self, array):
        address = self.made("cudaMalloc", array.nbytes)
        self("cudaMemcpy", address, array, array.nbytes, 1)
        return address

    def download(self, address, like):
        self("cudaMemcpy", array := np.empty_like(like), address, like.nbytes, 2)
        return array


def _word(value):
    if isinstance(value, np.floating):
        return value.tobytes().ljust(8, b"\0")
    return struct.pack("q", value.ctypes.data if isinstance(value, np.ndarray) else value)


@pytest.fixture
def program():
    yield (made := Program())
    made("cudaDeviceReset")
    assert made.calls.context.unraised is None


@pytest.fixture
def handle(program):
    return program.made("cublasCreate")
