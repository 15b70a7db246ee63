"""Each dense matrix instruction of CDNA3, with the layouts that AMD documents."""

import ml_dtypes
import numpy as np
import pytest

from tests.support.findings import findings_of
from tests.support.hip import from_text, launch

pytestmark = pytest.mark.filterwarnings("error::simwarp.device.second_run.UncheckedSourceWarning")
DTYPES = {
    "f32": np.float32,
    "xf32": np.float32,
    "f64": np.float64,
    "i8": np.int8,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp8": ml_dtypes.float8_e4m3fnuz,
    "bf8": ml_dtypes.float8_e5m2fnuz,
}
SEVERAL_BLOCKS = [(32, 4, 2), (16, 4, 4), (4, 4, 16)]
FORMS = {
    f"{result}_{m}x{m}x{k}{suffix}": (m, k, blocks, a, b or a)
    for result, suffix, a, b, shapes in [
        ("f32", "f32", "f32", "", [(32, 1, 2), (16, 1, 4), (4, 1, 16), (32, 2, 1), (16, 4, 1)]),
        ("f32", "_xf32", "xf32", "", [(32, 4, 1), (16, 8, 1)]),
        ("f64", "f64", "f64", "", [(16, 4, 1), (4, 4, 4)]),
        ("f32", "f16", "f16", "", [*SEVERAL_BLOCKS, (32, 8, 1), (16, 16, 1)]),
        ("f32", "bf16_1k", "bf16", "", [*SEVERAL_BLOCKS, (32, 8, 1), (16, 16, 1)]),
        ("i32", "i8", "i8", "", SEVERAL_BLOCKS),
        ("i32", "_i8", "i8", "", [(32, 16, 1), (16, 32, 1)]),
        *[
            ("f32", f"_{a}_{b}", a, b, [(32, 16, 1), (16, 32, 1)])
            for a in ("fp8", "bf8")
            for b in ("fp8", "bf8")
        ],
    ]
    for m, k, blocks in shapes
}
QUICK = ("f32_16x16x4f32", "f32_16x16x16f16", "f64_4x4x4f64")
RESULTS = {"f32": ("float", np.float32), "f64": ("double", np.float64), "i32": ("int", np.int32)}


def source_of(name, modifiers=(0, 0, 0)):
    m, k, blocks, factor, _ = FORMS[name]
    items, result = m * k * blocks // 64, RESULTS[name[:3]][0]
    scalar = {"f16": "_Float16", "bf16": "short"}.get(factor, result)
    if "8" in factor:
        scalar, items = "int" if items == 4 else "long", 1

    def vector(type, count):
        return type if count == 1 else f"{type} __attribute__((ext_vector_type({count})))"

    return f"""__global__ void {name}(const char* a, const char* b, unsigned* c) {{
      typedef {vector(scalar, items)} In; typedef {vector(result, m * m * blocks // 64)} Out;
      int t = __builtin_amdgcn_workitem_id_x();
      Out total;
      __builtin_memcpy(&total, c + t * sizeof total / 4, sizeof total);
      total = __builtin_amdgcn_mfma_{name}(((In*)a)[t], ((In*)b)[t], total, {str(modifiers)[1:-1]});
      __builtin_memcpy(c + t * sizeof total / 4, &total, sizeof total);
    }}\n"""


def kernel(name):
    return from_text("".join(map(source_of, FORMS)))[name]


def factor_places(m, k, blocks):
    """The lane and the item of A[block, i, k], and of B[block, k, j] with j for i."""
    block, i, term = np.indices((blocks, m, k))
    run = k // (64 // (m * blocks))
    return i + m * (block + blocks * (term // run)), term % run


def result_places(m, blocks, is_double):
    block, i, j = np.indices((blocks, m, m))
    if is_double:
        return (16 * (i % 4) + j, i // 4) if m == 16 else (16 * i + 4 * block + j, 0 * i)
    if m == 32:
        return 32 * (i // 4) % 64 + j, 16 * block + 4 * (i // 8) + i % 4
    return (16 * (i // 4) + j, 4 * block + i % 4) if m == 16 else (4 * block + j, i)


def in_lanes(matrices, places):
    lanes = np.zeros((64, matrices.size // 64), matrices.dtype)
    lanes[places] = matrices
    return lanes.view(np.uint8)


def check(name):
    m, k, blocks, *types = FORMS[name]
    random, dtype = np.random.default_rng(0), RESULTS[name[:3]][1]
    a, b = (random.integers(-7, 8, (blocks, m, k)).astype(DTYPES[each]) for each in types)
    c = random.integers(-99, 99, (blocks, m, m)).astype(dtype)
    places = result_places(m, blocks, dtype == np.float64)
    d = in_lanes(c, places)
    launch(kernel(name), 1, 64, *(in_lanes(x, factor_places(m, k, blocks)) for x in (a, b)), d)
    expected = a.astype(float) @ b.astype(float).transpose(0, 2, 1) + c
    np.testing.assert_array_equal(d.view(dtype)[places], expected)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=() if name in QUICK else pytest.mark.slow) for name in FORMS]
)
def test_the_product_is_numpys(name):
    check(name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "modifiers"), [("f32_16x16x1f32", (1, 1, 3)), ("f64_16x16x4f64", (0, 0, 5))]
)
def test_blocks_are_broadcast_and_doubles_negated(name, modifiers):
    m, k, blocks, factor, _ = FORMS[name]
    random, dtype = np.random.default_rng(0), DTYPES[factor]
    a, b, c = (random.integers(-7, 8, (blocks, m, n)).astype(dtype) for n in (k, k, m))
    places = result_places(m, blocks, factor == "f64")
    lanes = *(in_lanes(x, factor_places(m, k, blocks)) for x in (a, b)), in_lanes(c, places)
    launch(from_text(source_of(name, modifiers))[name], 1, 64, *lanes)
    a, b, c = (-a, b, -c) if factor == "f64" else (a[[1, 1, 3, 3]], b[[1, 2, 3, 0]], c)
    np.testing.assert_array_equal(lanes[2].view(dtype)[places], a @ b.transpose(0, 2, 1) + c)


def operands(value):
    return [np.full((64, count), value, np.float32).view(np.uint8) for count in (1, 1, 4)]


def test_half_a_wave_is_a_finding():
    found = findings_of(kernel(QUICK[0]), 1, 32, *operands(1), target="mi300x")
    assert [finding.kind for finding in found] == ["sync-mask"]


def test_a_nan_is_traced_to_its_row_and_column():
    a, b, c = operands(0)
    a.view(np.float32)[16] = np.inf
    (finding,) = findings_of(kernel(QUICK[0]), 1, 64, a, b, c, target="mi300x", nans=True)
    assert "the row (0.0, inf, 0.0, 0.0)" in str(finding)


def test_it_is_timed():
    assert launch(kernel(QUICK[0]), 1, 64, *operands(1), timing=True).cycles > 0
