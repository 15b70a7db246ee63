"""Arguments of kernels whose C++ types are known."""

import ctypes
import functools

import numpy as np
import pytest

import simwarp
from simwarp.frontend.ptx import signature

SOURCE = """
#include <cuda_fp16.h>
#include <cuComplex.h>
typedef float real;
struct Base { char tag; };
enum Mode : unsigned short { FAST = 40000 };
struct Job : Base {
  real* out; int count; float gain; Mode mode; short grid[2][2]; unsigned low : 3; int high : 5;
  float2 at; union { int i; float f; }; __half h; struct {} nothing; static const int N = 1;
};
struct Small { float* out; int count; float gain; };
struct alignas(16) Particle { float x, y, z; };
struct Mixed { int id; double mass; };
struct Node { Node* next; int n; };

__global__ void job(Job j) {
  float all[] = {float(j.tag), j.count * j.gain, float(j.mode), float(j.grid[1][0]), float(j.low),
                 float(j.high), j.at.y, j.f, j.h};
  memcpy(j.out, all, sizeof all);
}
__global__ void small(Small j) { *j.out = j.count * j.gain; }
extern "C" __global__ void unmangled(real* x, Small j, int n) {}
template <class T> __global__ void takes(T) {}
#define TAKES(T) template __global__ void takes<T>(T);
TAKES(float4*) TAKES(float2*) TAKES(double2*) TAKES(int4*) TAKES(__half2*) TAKES(float**)
TAKES(Particle*) TAKES(Mixed*) TAKES(Node*) TAKES(int) TAKES(unsigned) TAKES(char) TAKES(size_t)
TAKES(long long) TAKES(__int128) TAKES(uint2) TAKES(float4) TAKES(Mixed) TAKES(Particle) TAKES(Mode)
TAKES(Node) TAKES(uint4*)
"""
OUT = np.zeros(9, np.float32)
JOB = {
    "tag": -3,
    "out": OUT,
    "count": 3,
    "gain": 2,
    "mode": 40000,
    "grid": [[1, 2], [3, 4]],
    "low": 5,
    "high": -7,
    "at": (0, 0.5),
    "f": 1.5,
    "h": 0.25,
}
MIXED = np.dtype([("id", "i4"), ("mass", "f8")], align=True)


@functools.cache
def module():
    return simwarp.load_source(SOURCE)


def kernel(name):
    return module()[name]


def test_a_structure_may_be_a_dict_or_a_tuple_of_plain_numbers():
    in_order = (*list(JOB.values())[:9], {"f": 1.5}, 0.25)
    for value in (JOB, in_order):
        OUT[:] = 0
        kernel("job")[1, 1](value)
        assert OUT.tolist() == [-3, 6, 40000, 3, 5, -7, 0.5, 1.5, 0.25]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"tag": None}, "without its member tag"),
        ({"at": {"x": 1}}, r"without its member at\.y"),
        ({"grid": [[1, 2], [3]]}, r"without its member grid\[1\]\[1\]"),
        ({"gian": 1}, "no member 'gian'"),
        ({"i": 1}, "exactly one of i, f"),
        ({"count": 3_000_000_000}, "count, which holds"),
        ({"count": 1.5}, "count, which is an integer"),
        ({"low": 8}, "low, which holds 0 to 7"),
        ({"out": np.zeros(9)}, "out, which points to float32"),
    ],
)
def test_a_wrong_member_is_named(change, words):
    value = {name: each for name, each in (JOB | change).items() if each is not None}
    with pytest.raises(simwarp.LaunchError, match=words):
        kernel("job")[1, 1](value)


class Short(ctypes.Structure):
    _fields_ = (("out", ctypes.c_uint64), ("count", ctypes.c_int))


@pytest.mark.parametrize(
    "value",
    [(OUT, np.int32(3)), (OUT, 3), np.zeros((), np.dtype("u8,i4", align=True)), Short()],
    ids=["sized", "plain", "record", "ctypes"],
)
def test_a_member_is_missed_even_where_padding_makes_up_the_size(value):
    with pytest.raises(simwarp.LaunchError, match="without its member gain"):
        kernel("small")[1, 1](value)


@pytest.mark.parametrize(
    ("type", "good", "bad"),
    [
        ("float4*", ["f4", "c8", "u1", "f4,f4,f4,f4"], ["f8", "i4", "f2", "f8,f8"]),
        ("float2*", ["f4", "c8"], ["c16", "f8"]),
        ("double2*", ["f8", "c16"], ["c8", "f4"]),
        ("int4*", ["i4", "u4", "f2"], ["i8", "f4", "i2"]),
        ("uint4*", ["u4", "f4", "f2"], ["i8", "f8"]),
        ("__half2*", ["f2", "u2"], ["f4"]),
        ("float**", ["u8", "i8"], ["f4"]),
        ("Particle*", ["f4", "f4,f4,f4,f4"], ["f8", "f4,f4,f4", "f8,f8"]),
        ("Mixed*", [MIXED, "u1"], ["i4,f8", "f4", "i8,f8", "f8,f8"]),
        ("Node*", [np.dtype("u8,i4", align=True)], [np.dtype("u8,f4", align=True)]),
    ],
)
def test_no_array_is_misread(type, good, bad):
    launch = kernel(f"takes<{type}>")[1, 1]
    for dtype in good:
        launch(np.zeros(16, dtype))
    for dtype in bad:
        with pytest.raises(simwarp.LaunchError, match="the array holds"):
            launch(np.zeros(16, dtype))


@pytest.mark.parametrize(
    ("type", "good", "bad"),
    [
        ("int", [-(2**31), 2**31 - 1], [2**31, np.uint32(2**31), np.array(2**31)]),
        ("unsigned int", [0, 2**32 - 1], [-1, 2**32]),
        ("char", [-128], [128]),
        ("unsigned long", [2**64 - 1], [-1]),
        ("long long", [-1], [2**63]),
        ("__int128", [-(2**127)], [2**127]),
        ("Mode", [40000], [2**16, 1.5]),
        ("uint2", [(1, 2), np.uint32([1, 2])], [(1, -2), (1,), np.float32([1, 2])]),
        ("float4", [(1, 2, 3, 4), np.zeros(4, "f4")], [np.zeros(2), np.complex128(1)]),
        ("Mixed", [(np.int32(1), np.float64(2)), np.zeros(1, MIXED)], [np.zeros((), "f8,f8")]),
        ("Particle", [(np.float32(1),) * 3, (np.float32(1),) * 4], [(np.int32(1),) * 4]),
    ],
)
def test_no_value_changes_on_its_way(type, good, bad):
    launch = kernel(f"takes<{type}>")[1, 1]
    for value in good:
        launch(value)
    for value in bad:
        with pytest.raises(simwarp.LaunchError):
            launch(value)


def test_an_unmangled_kernel_has_the_types_that_the_compiler_saw():
    with pytest.raises(simwarp.LaunchError, match=r"x \(float\*\) points to float32"):
        kernel("unmangled")[1, 1](np.zeros(1), (OUT, 1, 1), 1)
    with pytest.raises(simwarp.LaunchError, match=r"n \(int\) holds"):
        kernel("unmangled")[1, 1](OUT, (OUT, 1, 1), 2**31)


def test_a_source_is_not_compiled_again_for_types_that_its_symbols_give(monkeypatch):
    monkeypatch.delattr(signature, "compile_cxx")
    simwarp.launch(simwarp.load_source(SOURCE)["takes<float4*>"], 1, 1, (OUT,), check=False)


def test_a_layout_is_not_taken_from_a_header_that_was_edited_after_the_load(tmp_path):
    (tmp_path / "s.h").write_text("struct S { int a, b; };")
    text = '#include "s.h"\n__global__ void k(S s, int* x) { *x = s.a; }'
    loaded = simwarp.load_source(text, include=tmp_path)["k"]
    (tmp_path / "s.h").write_text("struct S { int b, a; };")
    out = np.zeros(1, np.int32)
    loaded[1, 1]({"a": 1, "b": 2}, out)
    assert out[0] == 1


def test_plain_types_are_known_even_if_there_is_no_debug_form():
    source = """#ifdef __CUDACC_DEBUG__
        #error needs the optimiser
        #endif
        extern "C" __global__ void k(const float* __restrict__ x, int n) {}"""
    launch = simwarp.load_source(source)["k"][1, 1]
    for args in (np.zeros(1), 1), (np.zeros(1, np.float32), 3_000_000_000):
        with pytest.raises(simwarp.LaunchError):
            launch(*args)
