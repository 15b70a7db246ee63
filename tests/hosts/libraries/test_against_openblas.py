"""Each routine gives what OpenBLAS does, which NumPy's wheel carries, for each choice of its flags.

Whole buffers are compared, so nothing may be written in a gap or in the other triangle.
"""

import ctypes
import itertools

import numpy as np
import pytest
from numpy._core import _multiarray_umath

from tests.support.programs import needs_nvcc

pytestmark = needs_nvcc
OPENBLAS = ctypes.CDLL(_multiarray_umath.__file__)
ELEMENTS = {"s": np.float32, "d": np.float64, "c": np.complex64, "z": np.complex128}
FLAGS = {"side": "LR", "uplo": "LU", "diag": "NU", "op": "NTC", "opT": "NT", "opC": "NC"}
NUMBERS = {"m": 3, "n": 5, "k": 4, "ld": 7}
# The arguments, in the order of Fortran. A capital is an array, and `real` a real scalar.
ROUTINES = {
    "saxpy daxpy caxpy zaxpy": "n alpha X inc Y inc",
    "scopy dcopy ccopy zcopy sswap dswap cswap zswap": "n X inc Y inc",
    "sscal dscal cscal zscal": "n alpha X inc",
    "csscal zdscal": "n real X inc",
    "srot drot csrot zdrot": "n X inc Y inc real real",
    "crot zrot": "n X inc Y inc real alpha",
    "sgemv dgemv cgemv zgemv": "op m n alpha A ld X inc alpha Y inc",
    "ssymv dsymv csymv zsymv chemv zhemv": "uplo n alpha A ld X inc alpha Y inc",
    "sger dger cgeru zgeru cgerc zgerc": "m n alpha X inc Y inc A ld",
    "ssyr dsyr csyr zsyr": "uplo n alpha X inc A ld",
    "cher zher": "uplo n real X inc A ld",
    "ssyr2 dsyr2 cher2 zher2": "uplo n alpha X inc Y inc A ld",
    "strmv dtrmv ctrmv ztrmv strsv dtrsv ctrsv ztrsv": "uplo op diag n A ld X inc",
    "sgemm dgemm cgemm zgemm": "op op m n k alpha A ld B ld alpha C ld",
    "ssymm dsymm csymm zsymm chemm zhemm": "side uplo m n alpha A ld B ld alpha C ld",
    "ssyrk dsyrk csyrk zsyrk": "uplo opT n k alpha A ld alpha C ld",
    "cherk zherk": "uplo opC n k real A ld real C ld",
    "ssyr2k dsyr2k csyr2k zsyr2k": "uplo opT n k alpha A ld B ld alpha C ld",
    "cher2k zher2k": "uplo opC n k alpha A ld B ld real C ld",
    "strsm dtrsm ctrsm ztrsm strmm dtrmm ctrmm ztrmm": "side uplo op diag m n alpha A ld B ld",
}


def fortran(name, *arguments, result=None):
    def by_reference(value):
        if isinstance(value, str):
            return value.encode()
        return value.ctypes if isinstance(value, np.ndarray) else ctypes.byref(ctypes.c_long(value))

    function = OPENBLAS[f"scipy_{name}_64_"]
    function.restype = result
    return function(*map(by_reference, arguments))


def sample(random, element, *shape):
    """None is near zero, so that any triangle can be solved."""
    parts = random.uniform(1, 2, (2, *shape)) * random.choice([-1, 1], (2, *shape))
    return (parts[0] + 1j * parts[1] if np.dtype(element).kind == "c" else parts[0]).astype(element)


def assert_close(found, expected, note=""):
    tolerance = 50 * np.finfo(found.dtype).eps * np.abs(expected).max()
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance, err_msg=str(note))


@pytest.mark.parametrize("names", ROUTINES)
def test_a_routine_changes_memory_as_openblas_does(names, program, handle):
    words, random = ROUTINES[names].split(), np.random.default_rng(0)
    choices = [FLAGS.get(w) or ((2, -1) if w == "inc" else [NUMBERS.get(w)]) for w in words]
    for name, chosen in itertools.product(names.split(), itertools.product(*choices)):
        element, theirs, ours, arrays = ELEMENTS[name[0]], [], [], {}
        for word, value in zip(words, chosen):
            passed = FLAGS[word.rstrip("TC")].index(value) if word in FLAGS else value
            if word.isupper():
                value = sample(random, element, 40)
                arrays[passed := program.upload(value)] = value
            elif value is None:
                value = passed = sample(
                    random, element if word == "alpha" else element().real.dtype, 1
                )
            theirs.append(value)
            ours.append(passed)
        in_place = ours[-2:] * name.endswith("trmm")
        program(f"cublas{name.capitalize()}", handle, *ours, *in_place)
        fortran(name, *theirs)
        for address, expected in arrays.items():
            assert_close(program.download(address, expected), expected, (name, chosen))


@pytest.mark.parametrize("letter", ELEMENTS)
@pytest.mark.parametrize("step", [1, 3, -1])
def test_a_reduction_gives_what_openblas_does(letter, step, program, handle):
    x, y = sample(np.random.default_rng(1), ELEMENTS[letter], 2, 30)
    on_x, on_y, real = program.upload(x), program.upload(y), x.real.dtype
    prefix = {"c": "sc", "z": "dz"}.get(letter, letter)
    for name, type in (
        (f"i{letter}amax", np.int32),
        (f"i{letter}amin", np.int32),
        (f"{prefix}asum", real),
        *[(f"{prefix}nrm2", real)] * (step > 0),  # versions of BLAS differ on the rest
    ):
        program(f"cublas{name.capitalize()}", handle, 9, on_x, step, found := np.ones(1, type))
        expected = fortran(name, 9, x, step, result=np.ctypeslib.as_ctypes_type(type))
        assert found[0] == pytest.approx(expected, rel=1e-6), name
    xs = x[:: abs(step)][:9][:: np.sign(step)].tolist()
    for end in ("u", "c") if letter in "cz" else ("",):
        found = np.ones(1, x.dtype)
        program(f"cublas{letter.upper()}dot{end}", handle, 9, on_x, step, on_y, 1, found)
        assert_close(found, sum((a.conjugate() if end == "c" else a) * b for a, b in zip(xs, y)))


@pytest.mark.parametrize("pair", [(3, 4), (-4, 3), (3, -4), (0, 2), (2, 0), (0, 0)])
def test_a_rotation_is_that_of_openblas(pair, program, handle):
    ours, theirs = np.array([[*pair, 9, 9]] * 2, float)
    program("cublasDrotg", handle, *ours[:, None])
    fortran("drotg", *theirs[:, None])
    assert_close(ours, theirs)


@pytest.mark.parametrize("letter", ELEMENTS)
def test_lu_is_that_of_lapack(letter, program, handle):
    element, n, ld, count = ELEMENTS[letter], 4, 5, 3
    a, b, c = sample(np.random.default_rng(2), element, 3, count, n, ld)
    pivots, info = np.zeros((count, n), np.int64), np.zeros(count, np.int64)
    a[2, 1] = 0
    on = [program.upload(each) for each in (a, a, b, c, c)]
    to_a, to_same, to_b, to_c, to_inverse = (
        program.upload(first + a[0].nbytes * np.arange(count)) for first in on
    )
    on_pivots, on_info = program.upload(pivots), program.upload(info)
    name = f"cublas{letter.upper()}{{}}Batched".format

    program(name("getrf"), handle, n, to_a, ld, on_pivots, on_info, count)
    for k in range(count):
        fortran(f"{letter}getrf", n, n, a[k], ld, pivots[k], info[k:])
    assert_close(program.download(on[0], a), a)
    assert (program.download(on_pivots, pivots.astype(np.int32)) == pivots).all()
    assert program.download(on_info, info.astype(np.int32)).tolist() == info.tolist() == [0, 0, 2]

    for trans, flag in enumerate("NTC"):
        program(name("getrs"), handle, trans, n, 2, to_a, ld, on_pivots, to_b, ld, info, 2)
        for k in range(2):
            fortran(f"{letter}getrs", flag, n, 2, a[k], ld, pivots[k], b[k], ld, info)
        assert_close(program.download(on[2], b), b)

    program(name("getri"), handle, n, to_a, ld, on_pivots, to_c, ld, on_info, 2)
    program(name("matinv"), handle, n, to_same, ld, to_inverse, ld, on_info, 2)
    for k in range(2):
        fortran(f"{letter}getri", n, a[k], ld, pivots[k], b, n, info)
        c[k, :, :n] = a[k, :, :n]
    for address in on[3:]:
        assert_close(program.download(address, c), c)
