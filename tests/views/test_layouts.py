"""The expected places are the formulas and the figures of the PTX manual."""

import re

import pytest

from simwarp import views
from simwarp.tracing import TraceError
from tests.views.test_pictures import contents


def holders(picture):
    """By thread and element: the row and the column."""
    found = {}
    for tip in contents(picture, "title"):
        form = r"row (\d+)-?(\d*), column (\d+)-?(\d*): thread (\d+), element (\d+)"
        row, last_row, column, last_column, thread, element = re.match(form, tip).groups()
        cells = [
            (r, c)
            for r in range(int(row), int(last_row or row) + 1)
            for c in range(int(column), int(last_column or column) + 1)
        ]
        found |= {(int(thread), int(element) + n): cell for n, cell in enumerate(cells)}
    return found


def total(t, i):
    return t // 32 * 16 + t % 32 // 4 + (i & 2) * 4, i // 4 * 8 + t % 4 * 2 + i % 2


@pytest.mark.parametrize(
    ("arguments", "threads", "elements", "place"),
    [
        (("m16n8k16", "d"), 32, 4, total),
        (("m16n8k16", "a"), 32, 8, total),
        (("m16n8k16", "b"), 32, 4, lambda t, i: (t % 4 * 2 + i % 2 + (i & 2) * 4, t // 4)),
        (("m16n8k8", "a", "tf32"), 32, 4, lambda t, i: (t // 4 + i % 2 * 8, t % 4 + i // 2 * 4)),
        (("m8n8k16", "a", "s8"), 32, 4, lambda t, i: (t // 4, t % 4 * 4 + i)),
        (("m64n32k16", "d"), 128, 16, total),
        (("m64n256k16", "a", "bf16"), 128, 8, total),
    ],
)
def test_a_fragment_is_drawn_where_the_manual_puts_it(arguments, threads, elements, place):
    picture = views.fragment(*arguments)
    assert holders(picture) == {
        (t, i): place(t, i) for t in range(threads) for i in range(elements)
    }
    assert f"holds {elements} elements" in picture.title


def test_a_wide_fragment_says_that_it_is_cut():
    picture = views.fragment("m64n256k16")
    assert "128 elements of D, in 128 registers" in picture.title
    assert "first 32 columns" in " ".join(contents(picture))


@pytest.mark.parametrize(
    ("width", "passes", "last_row"),
    [(32, 2, [1, 0]), (64, 4, [3, 2, 1, 0]), (128, 8, [7, 6, 5, 4, 3, 2, 1, 0])],
)
def test_a_swizzle_spreads_a_column_over_the_banks(width, passes, last_row):
    picture = views.swizzle(width)
    assert picture.title.endswith(f"takes 1 pass instead of {passes}")
    addresses = [int(tip.split()[-1]) for tip in contents(picture, "title")[-len(last_row) :]]
    assert addresses == [7 * width + 16 * place for place in last_row]


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: views.fragment("16x8x16"), "written as in PTX"),
        (lambda: views.fragment("m64n32k16", "b"), "from shared memory"),
        (lambda: views.fragment("m64n36k16"), "no picture"),
        (lambda: views.fragment("m16n8k16", "a", "tf32"), "no picture"),
        (lambda: views.fragment("m64n8k64", "a", "s4"), "no picture"),
        (lambda: views.fragment("m64n8k16", "d", "f64"), "no picture"),
        (lambda: views.fragment("m64n8k0"), "no picture"),
        (lambda: views.fragment("m8n8k4"), "no picture"),
        (lambda: views.fragment("m16n8k16", "a", "f32"), "holds one of"),
        (lambda: views.fragment("m16n8k16", thread=32), "0 to 31"),
        (lambda: views.swizzle(16), "32, 64 or 128"),
        (lambda: views.swizzle(32, chunk=2), "0 to 1"),
    ],
)
def test_a_layout_that_does_not_exist_is_refused(draw, words):
    with pytest.raises(TraceError, match=words):
        draw()
