"""Which pair of a race is shown, which cure is offered, and which sorts of race can be allowed."""

import numpy as np
import pytest

from tests.support.findings import findings_of
from tests.support.snippets import cuda_kernel

TILE = "__shared__ int s[128]; s[t] = s[64 + t] = x[t]; __syncthreads();\n"


def found(body, grid=1, block=64, **options):
    arrays = np.arange(256, dtype=np.int32), np.zeros(256, np.int32)
    return findings_of(
        cuda_kernel("int* x, int* out, int n", body), grid, block, *arrays, 32, **options
    )


@pytest.mark.parametrize(
    ("grid", "block", "between"), [(1, 32, "lanes of a warp"), (1, 64, "warps"), (2, 64, "blocks")]
)
def test_the_widest_pair_is_shown(grid, block, between):
    (race,) = found("out[0] = t;", grid, block)
    first, second = race.sites
    assert f"between {between}" in race.message
    assert (first.block != second.block) == (grid > 1)
    assert first.thread[0] // 32 != second.thread[0] // 32 or block == 32


def test_the_widest_pair_of_an_unrolled_loop_is_shown():
    (race,) = found(TILE + "for (int d = 1; d < 64; d *= 2) s[t] += s[t ^ d];\nout[t] = s[t];")
    assert "between warps" in race.message and "syncthreads" in race.help


@pytest.mark.parametrize("grid", [1, 2])
@pytest.mark.parametrize(
    "body",
    [
        "out[0] += n;",
        "out[x[t] % 4]++;",
        "int v = out[0];\nv = 2 * v + t;\nout[0] = v;",
        "if (x[t] + 1 > out[0])\nout[0] = x[t] + 1;",
        "if (t == 0) atomicAdd(out, 1);\nif (t == 40 && !blockIdx.x) out[0] += 2;",
    ],
)
def test_a_lost_update_is_told_to_use_an_atomic(body, grid):
    races = found(body, grid)
    assert races and all("use an atomic" in race.help for race in races)


def test_a_missing_barrier_is_not():
    (race,) = found(TILE + "s[t] += s[63 - t];\n__syncthreads(); out[t] = s[t];")
    assert "barrier" in race.help and "atomic" not in race.help


@pytest.mark.parametrize(
    ("body", "remains"),
    [
        ("out[0] = n;", False),
        ("out[t / 2] = x[t / 2];", False),
        ("out[0] = t;", True),
        ("out[0] = t == 50;", True),
        ("out[0] = n; out[1] = t;", True),
        ("if (!out[0]) out[0] = 1;", True),
    ],
)
def test_stores_of_equal_values_can_be_allowed(body, remains):
    assert found(body) and found(body, allow="race:unused-read")
    races = found(body, allow="race:same-value")
    assert bool(races) == remains and not any("same value" in race.message for race in races)


READ = "int v = ((volatile int*)s)[{}];\n"


@pytest.mark.parametrize(
    ("body", "remains"),
    [
        (READ.format("t + 64") + "s[t + 64] = 1;" + READ.format("63 - t + 64")[7:], False),
        (READ.format("t ^ 32") + "if (t < n) s[t] += v;", False),
        (READ.format("t ^ 32") + "if (t < n) s[t] = 0;\nout[t] = t < n ? 3 * v : 0;", False),
        (READ.format("t ^ 32") + "if (t < n) s[t] = 0;\nout[t] = t <= n ? 3 * v : 0;", True),
        (READ.format("t ^ 32") + "if (t < n) s[t] = 0;\nif (v == 1000) out[t] = 1;", True),
        (READ.format(0) + "if (t == 63) s[0] = v + 1;", False),
        (READ.format(0) + "if (t == 63) s[0] = v + 1;\nif (t == 5) out[0] = v;", True),
        (READ.format(0) + "if (t == 0) s[0] = 9;\nv = __shfl_sync(~0u, v, 3); out[t] = v;", True),
        (
            "for (int d = n; d; d /= 2) {\n"
            + READ.format("t ^ d")
            + "if (t < d) s[t] += v;\n__syncthreads(); }",
            False,
        ),
    ],
)
def test_reads_whose_value_is_dropped_can_be_allowed(body, remains):
    assert found(TILE + body, allow="race:same-value")
    assert bool(found(TILE + body, allow="race:unused-read")) == remains


def test_the_read_that_is_shown_is_one_that_is_used():
    body = "int v = ((volatile int*)x)[0];\nif (t == 63) x[0] = 1;\nif (t == 5) out[0] = v;"
    (race,) = found(body, allow="race:unused-read")
    assert [site.thread[0] for site in race.sites] == [5, 63]


def test_a_sort_can_be_allowed_on_one_line():
    body = "out[0] = n;\nout[1] = n;"
    first, second = (race.sites[0] for race in found(body))
    (left,) = found(body, allow=f"race:same-value@{first.file}:{first.line}")
    assert left.sites[0].line == second.line
    assert len(found(body, allow=f"race:unused-read@{first.file}:{first.line}")) == 2
