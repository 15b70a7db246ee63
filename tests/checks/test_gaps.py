"""The gaps of a strided view are outside it. NumPy says which elements are the view's own."""

import random

import numpy as np
import pytest
import triton
import triton.language as tl

from simwarp import cuda
from tests.support.findings import findings_of, kinds_of


@triton.jit(do_not_specialize=["n"])
def one(x, out, n, WRITES: tl.constexpr):
    if WRITES:
        tl.store(x + n, 1)
    else:
        tl.store(out, tl.load(x + n))


@triton.jit
def rows_of_four(x, out, HOW: tl.constexpr):
    rows, columns = tl.arange(0, 256), tl.arange(0, 4)
    places = x + rows[:, None] * 4 + columns
    if HOW == "add":
        tl.atomic_add(places, 1)
    else:
        v = tl.load(places)
        tl.store(out + rows, tl.sum(tl.where(columns < 3, v, 0) if HOW == "dropped" else v, 1))


@triton.jit
def squares(x, out, COLUMNS: tl.constexpr):
    i, total = tl.arange(0, 16), tl.zeros((16, 16), tl.float32)
    for start in range(0, COLUMNS, 16):
        part = tl.load(x + i[:, None] * 64 + start + i)
        total = tl.dot(part, tl.trans(part), total)
    tl.store(out + i[:, None] * 16 + i, total)


@triton.jit
def every_other(x, out, stride):
    i = tl.arange(0, 8)
    tl.store(out + 2 * i, tl.load(x + stride * i))


@pytest.mark.usefixtures("either_check")
def test_each_element_of_a_view_is_in_it_and_nothing_else():
    rng, outside = random.Random(0), 0
    for _ in range(150):
        ends = [(rng.randrange(2), rng.choice([None, 3]), rng.choice([1, 1, 2])) for _ in "xyz"]
        view = np.arange(120, dtype=np.int32).reshape(4, 5, 6)[*(slice(*end) for end in ends)]
        view = view.transpose(rng.sample(range(3), 3))
        element = rng.randint(view.min(), view.max())
        expected, index = ["out-of-bounds"] * (element not in view), element - int(view[0, 0, 0])
        assert (
            kinds_of(one, 1, None, view, np.zeros(1, "i4"), index, rng.random() < 0.5) == expected
        )
        outside += len(expected)
    assert 30 < outside < 120


@pytest.mark.parametrize("on_device", [False, True])
@pytest.mark.parametrize("how", ["dropped", "summed", "add"])
def test_a_gap_may_be_read_if_its_value_is_dropped(how, on_device):
    whole = np.ones((257, 4), np.int32)
    rows = (cuda.to_device(whole) if on_device else whole)[:, :3]
    findings = findings_of(rows_of_four, 1, None, rows, np.zeros(256, np.int32), how)
    assert [finding.kind for finding in findings] == ["out-of-bounds"] * (how != "dropped")
    assert all("of x, which is in a gap" in finding.message for finding in findings)


@pytest.mark.parametrize(("columns", "kinds"), [(48, set()), (64, {"out-of-bounds"})])
def test_a_gap_is_followed_through_an_asynchronous_copy(columns, kinds):
    x, out = np.ones((17, 64), np.float16)[:, :48], np.zeros(256, np.float32)
    assert set(kinds_of(squares, 1, None, x, out, columns)) == kinds


@pytest.mark.parametrize(("stride", "kinds"), [(2, []), (1, ["out-of-bounds"])])
def test_views_that_interleave_each_keep_to_their_own(stride, kinds):
    both = np.ones(16, np.int32)
    assert kinds_of(every_other, 1, None, both[::2], both[1::2], stride, allow="race") == kinds


def test_a_line_cannot_allow_it():
    launch = one, 1, None, np.ones(4, "i4")[::2], np.ones(1, "i4"), 1, True
    (site,) = findings_of(*launch)[0].sites
    assert kinds_of(*launch, allow=f"{site.file}:{site.line}") == ["out-of-bounds"]
