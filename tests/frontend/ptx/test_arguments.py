import ctypes

import numpy as np
import pytest

import simwarp
from simwarp.device.device_array import to_device
from tests.support.ptx import ADD, results

AXPY = "_Z4axpyPKfPff"
"""axpy(const float*, float*, float)"""
axpy = simwarp.load_source(ADD.replace("entry add", f"entry {AXPY}"), "ptx")["axpy"]


def floats():
    return np.arange(8, dtype=np.float32)


def received(declaration, value):
    type = "u64" if "[" in declaration else f"u{declaration.split()[0][2:]}"
    return results(f"ld.param.{type} result, [v];", "", 1, f", .param {declaration}", [value])[0]


@pytest.mark.parametrize(
    ("declaration", "value", "bits"),
    [
        (".u32 v", -1, 0xFFFF_FFFF),
        (".u32 v", np.int64(7), 7),
        (".u8 v", True, 1),
        (".u64 v", None, 0),
        (".u64 v", 2**64 - 2, -2),
        (".f32 v", 1, 0x3F80_0000),
        (".f32 v", np.float64(0.5), 0x3F00_0000),
        (".b32 v", 0.5, 0x3F00_0000),
        (".b32 v", ctypes.c_int(3), 3),
        (".f64 v", np.float32(2), 1 << 62),
        (".align 8 .b8 v[8]", (np.int8(1), np.int32(2)), 2 << 32 | 1),
        (".align 8 .b8 v[8]", np.array((1, 2), "i4,i4")[()], 2 << 32 | 1),
        (".align 8 .b8 v[8]", (ctypes.c_int * 2)(1, 2), 2 << 32 | 1),
        (".align 8 .b8 v[8]", np.complex64(2j), 1 << 62),
    ],
)
def test_a_value_is_converted_to_the_parameters_type(declaration, value, bits):
    assert received(declaration, value) == bits


@pytest.mark.parametrize(
    ("declaration", "value"),
    [
        (".u32 v", 2**32),
        (".u32 v", -(2**31) - 1),
        (".u32 v", 1.5),
        (".u32 v", None),
        (".u32 v", np.zeros(1, np.int32)),
        (".u64 v", "text"),
        (".u64 v", [1, 2]),
        (".f32 v", 1e300),
        (".f32 v", 10**400),
        (".f32 v", 1j),
        (".f64 v", np.zeros(1)),
        (".align 8 .b8 v[8]", (1, 2)),
        (".align 8 .b8 v[8]", np.int32(1)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_value_that_does_not_fit_is_refused(declaration, value):
    with pytest.raises(simwarp.LaunchError, match=r"k: v \("):
        received(declaration, value)


@pytest.mark.parametrize(
    ("x", "words"),
    [
        (np.zeros(8), "float64"),
        (np.zeros(8, np.int32), "int32"),
        (np.zeros(8, ">f4"), "big-endian"),
        (np.zeros(16, np.float32)[::2], "strided"),
        (np.zeros((4, 2), np.float32, "F"), "Fortran"),
        (np.zeros(8, object), "objects"),
        (8, "not the address"),
    ],
)
def test_an_array_that_the_kernel_would_misread_is_refused(x, words):
    y = floats()
    with pytest.raises(simwarp.LaunchError, match=rf"x \(float\*\).*{words}"):
        axpy[1, 8](x, y, 1)
    np.testing.assert_array_equal(y, floats())


@pytest.mark.parametrize("dtype", [np.uint8, np.complex64, "f4,f4"])
def test_bytes_and_compound_elements_contradict_no_signature(dtype):
    y = floats()
    axpy[1, 8](floats().view(dtype), y, 1)
    np.testing.assert_array_equal(y, 2 * floats())


def test_a_read_only_array_can_be_read_and_an_array_can_be_given_twice():
    y = floats()
    axpy[1, 8](np.frombuffer(floats().tobytes(), np.float32), y, 1)
    axpy[1, 8](y, y, 1)
    np.testing.assert_array_equal(y, 4 * floats())


def test_the_wrong_number_of_arguments_shows_the_parameters():
    with pytest.raises(simwarp.LaunchError, match=r"takes 3 arguments, not 1: x \(float\*\), y"):
        axpy[1, 8](floats())


def test_a_pointer_may_be_held_in_a_struct_or_in_an_array():
    follow = "ld.param.u64 d1, [v+8]; ld.u64 d1, [d1]; ld.u64 result, [d1+8];"
    numbers = to_device(np.int64([4, 5]))
    struct = np.int16(0), np.uint64([numbers.address])
    assert results(follow, "", 1, ", .param .align 8 .b8 v[16]", [struct]) == [5]


@pytest.mark.parametrize(
    ("declaration", "find"),
    [(".align 8 .b8 v[16]", "cvta.param.u64 d1, v;"), (".u64 v", "ld.param.u64 d1, [v];")],
)
def test_an_object_that_packs_itself_goes_by_value_or_by_address(declaration, find):
    class Packer:
        def __simwarp_parameter__(self):
            return bytes(16), [(8, np.int64([6]))]

    body = f"{find} ld.u64 d1, [d1+8]; ld.u64 result, [d1];"
    assert results(body, "", 1, f", .param {declaration}", [Packer()]) == [6]
