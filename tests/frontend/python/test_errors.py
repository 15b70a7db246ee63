"""What a GPU would reject is a CompileError at the user's line."""

import pickle
import runpy
import traceback

import numpy as np
import pytest
from numba.core.errors import TypingError

import simwarp
from simwarp import cuda
from tests.support.python_kernels import compile_error

HEADER = """\
import math
import numpy as np
from simwarp import cuda
TABLE, WEIGHTS = [1, 2], np.ones(2)
def plain(x): return x
@cuda.jit(device=True)
def endless(x): return endless(x)
@cuda.jit(device=True)
def growing(x): return growing((x, x))
def kernel(x, n):
"""


@pytest.mark.parametrize(
    ("statement", "marked", "words"),
    [
        ("y = [1, 2]", "[1, 2]", "a list"),
        ("y = {k: 1 for k in x}", "{k: 1 for k in x}", "comprehension"),
        ("y = np.zeros(4)", "np.zeros(4)", "numpy.zeros() is not supported"),
        ("x[0] = plain(1)", "plain(1)", "@cuda.jit(device=True)"),
        ("x[0] = TABLE[0]", "TABLE", "make it a tuple"),
        ("x[0] = missing", "missing", "not defined"),
        ("x[0] = x + 1", "x + 1", "cannot allocate"),
        ("x[0.5] = 1", "x[0.5]", "must be an integer"),
        ("x[0, 0] = 1", "x[0, 0]", "has 1 axes"),
        ("x[0] = 1j", "x[0]", "cannot convert complex128 to float64"),
        ("x[0] = x[0] & 1", "x[0] & 1", "& is not supported for float64 and int64"),
        ("x[0] = (1, 2.0)[n]", "(1, 2.0)[n]", "only by a constant"),
        ("x[0] = x if n else 1", "x if n else 1", "cannot unify"),
        ("x[0] = math.log(n, 2)", "math.log(n, 2)", "takes 1 argument"),
        ("WEIGHTS[0] = 2", "WEIGHTS[0]", "constant memory"),
        ("a, b = cuda.grid(3)", "a, b", "cannot unpack 3"),
        ("cuda.grid(n)", "cuda.grid(n)", "compile-time constant"),
        ("cuda.shared.array(n, np.int32)", "cuda.shared.array(n, np.int32)", "compile-time"),
        ("cuda.local.array(2**20, 'f4')", "cuda.local.array(2**20, 'f4')", "over the limit"),
        ("cuda.syncthreads(1)", "cuda.syncthreads(1)", "too many"),
        ("cuda.sync_threads()", "cuda.sync_threads", "no attribute 'sync_threads'"),
        ("cuda.atomic.and_(x, 0, 1)", "cuda.atomic.and_(x, 0, 1)", "needs an array of int32"),
        ("global TABLE; TABLE = 1", "global TABLE", "cannot assign to TABLE"),
        ("return x[0]", "return x[0]", "cannot return a value"),
        ("é = 'ü'; é += 1", "é += 1", "TypeError"),
    ],
)
def test_refusal(statement, marked, words, tmp_path):
    path = tmp_path / "my kérnel.py"
    path.write_bytes(f"\ufeff{HEADER}\t{statement}".replace("\n", "\r\n").encode())
    error = compile_error(runpy.run_path(str(path))["kernel"], np.zeros(2), 1)
    *_, line, carets = str(error).splitlines()
    assert (error.file, error.line) == (str(path), 11) and words in error.message
    assert line[carets.index("^") : len(carets)] == marked


@pytest.mark.parametrize(
    ("statement", "words"),
    [
        ("endless(1)", "runaway recursion"),
        ("growing(1)", "recursive function"),
        ("for k in cuda.literal_unroll(range(10**9)): pass", "cannot unroll"),
    ],
)
def test_endless_compilation_is_refused(statement, words, tmp_path):
    (tmp_path / "k.py").write_text(f"{HEADER}    {statement}\n")
    kernel = runpy.run_path(str(tmp_path / "k.py"))["kernel"]
    assert words in compile_error(kernel, np.zeros(2), 1).message


def test_an_error_inside_a_loop_is_not_lost():
    def kernel(x):
        for k in range(3):
            while x[k]:
                x[k] = x.nothing

    assert "nothing" in compile_error(kernel, np.zeros(3)).message


def test_a_variable_of_two_types_is_wrong_only_if_it_is_read():
    def kernel(x, read):
        y = 1
        if x[0]:
            y = x
        if read is not None:
            x[1] = y

    cuda.jit(kernel)[1, 1](np.zeros(2), None)
    assert "for the variable y" in compile_error(kernel, np.zeros(2), 1).message


def test_the_error_is_numbas_too_and_shows_only_the_users_frames():
    @cuda.jit(device=True)
    def inner(x):
        return x.wrong

    @cuda.jit
    def kernel(x):
        inner(x)

    with pytest.raises(TypingError) as caught:
        kernel[1, 1](1)
    error = caught.value
    assert isinstance(error, simwarp.CompileError)
    assert {frame.filename for frame in traceback.extract_tb(error.__traceback__)} == {__file__}
    assert error.__context__ is None and "x.wrong" in str(error)
    assert "inner(x)" in error.__notes__[0]
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_misuse_from_the_host():
    @cuda.jit
    def kernel(x):
        pass

    with pytest.raises(simwarp.LaunchError, match="missing a required argument"):
        kernel[1, 1]()
    with pytest.raises(simwarp.LaunchError, match="launch configuration"):
        kernel(1)
    with pytest.raises(simwarp.LaunchError, match="device function"):
        cuda.jit(kernel.py_func, device=True)[1, 1](1)
    with pytest.raises(simwarp.SimwarpError, match="only inside a kernel"):
        cuda.syncthreads()
    with pytest.raises(simwarp.CompileError, match="no option `devise`"):
        cuda.jit(devise=True)
    with pytest.raises(simwarp.CompileError, match="cannot read the signature"):
        cuda.jit("void(float33)")
