"""An argument on the command line means what it says, or is refused."""

import math
from functools import cache

import ml_dtypes
import numpy as np
import pytest

import simwarp
from simwarp.cli.values import parse_value
from simwarp.diagnostics.errors import LaunchError

SOURCE = """
#include <cuda_bf16.h>
#include <cuda_fp16.h>
struct S { int a, b; };
__global__ void k(float k, int n, S s, char* chars, __half* halves, __nv_bfloat16* bfloats,
                  float* floats, double* doubles, int* ints) {}
"""


@cache
def parameters():
    return {each.name: each for each in simwarp.load_source(SOURCE)["k"].parameters}


def parse(text, name):
    return parse_value(text, parameters()[name], np.random.default_rng(0))


@pytest.mark.parametrize(
    ("text", "parameter", "words"),
    [
        ("1e999", "k", "too large"),
        ("1e-60", "k", "would be 0"),
        ("010", "n", "octal"),
        ("arange:i8:129", "chars", "cannot hold 128"),
        ("arange:f16:70000", "halves", "cannot hold 69999"),
        ("zeros:0x10", "floats", "SHAPE"),
    ],
)
def test_what_would_be_misread_is_refused(text, parameter, words):
    with pytest.raises(LaunchError, match=words):
        parse(text, parameter)


def test_numbers_at_the_edges_are_kept():
    assert math.copysign(1, parse("-0", "k")) == -1
    assert [parse(text, "k") for text in ("-inf", "1e-45", "0e5")] == [-math.inf, 1e-45, 0]
    assert parse("arange:i8:128", "chars")[-1] == 127


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_a_file_is_read_row_by_row_however_it_is_stored(dtype, order):
    np.save("a.npy", np.array([[1, 2, 3], [4, 5, 6]], dtype, order=order))
    assert bytes(parse("a.npy", "floats").data) == np.arange(1, 7, dtype="f4").tobytes()


def test_a_file_with_no_dimensions_is_a_value_or_what_a_pointer_points_to():
    np.save("a.npy", np.array((1, 2), ">i4,>i4"))
    assert parse("a.npy", "s").tobytes() == np.int32([1, 2]).tobytes()
    np.save("a.npy", np.int32(0))
    assert parse("a.npy", "ints").tolist() == [0]


def test_bfloat16_which_a_file_cannot_name_is_not_taken_for_another_float():
    np.save("a.npy", np.array([1.5, 2], ml_dtypes.bfloat16))
    assert parse("a.npy", "bfloats").tolist() == [1.5, 2]
    with pytest.raises(LaunchError, match="no type"):
        parse("a.npy", "halves")


def test_a_file_of_two_arrays_is_refused():
    with open("a.npy", "wb") as stream:
        np.save(stream, np.zeros(1))
        np.save(stream, np.ones(1))
    with pytest.raises(LaunchError, match="one array"):
        parse("a.npy", "doubles")


def test_a_thousands_separator_is_not_a_second_extent(command):
    assert command("run", "add.ptx", "-b", "8", "-g", "1,024", "x.npy", "x.npy", "1")[0] == 2
