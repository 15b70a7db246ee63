import functools
import runpy

import numpy as np
import pytest

import simwarp
from simwarp.device.textures import Shape
from tests.support.recorded import ROOT
from tests.support.textures import Array

FOLDER = ROOT / "textures"
cases = runpy.run_path(str(FOLDER / "cases.py"))
SEEDS, THREADS = 12, 32
QUICK = ("tex.1d", "tex.2d", "tex.cube", "su")


@functools.cache
def kernel(ptx):
    return simwarp.load_source(ptx, "ptx")["probe"]


def simulated(case):
    """What `record.py` keeps of it."""
    shape = Shape(*case.shape, case.geometry[0] == "a", "cube" in case.geometry)
    first, *rest = (Array(each, shape.at_level(n)) for n, each in enumerate(case.levels))
    if case.resource == "surface":
        handle = first.surface()
    else:
        handle = first.texture(*rest, is_linear_memory=case.resource == "linear", **case.sampler)
    operands = case.operands
    results = np.zeros((len(operands), 4), np.uint32)
    arguments = handle, operands, results
    simwarp.launch(kernel(case.ptx), len(operands) // 32, 32, arguments, check=False)
    return first.texels ^ case.levels[0] if case.is_written else results


def pairs(form, recorded, seeds, threads):
    """Each case that simwarp accepts, with its words and the recorded ones."""
    for seed in seeds:
        case = cases["case"](form, seed, threads)
        size = case.levels[0].size if case.is_written else 4 * threads
        expected, recorded = recorded[:size], recorded[size:]
        if not case.is_refused:
            yield case, simulated(case).view("u4").reshape(-1), expected


@pytest.mark.parametrize(
    "form",
    [
        pytest.param(form, marks=() if form.startswith(QUICK) else pytest.mark.slow)
        for form in cases["FORMS"]
    ],
)
def test_the_bits_are_an_h100s(form):
    with np.load(FOLDER / "recorded.npz") as recorded:
        found = list(pairs(form, recorded[form], range(SEEDS), THREADS))
    assert len(found) >= SEEDS // 2
    for case, words, expected in found:
        # The level of detail from gradients is not always the hardware's to the last bit.
        differing = np.unique(np.flatnonzero(words != expected) // 4)
        assert len(differing) <= (".grad." in form), (case.sampler, differing)


@pytest.mark.parametrize("width", [4097, 65536, 100003])
def test_a_longer_texture_keeps_more_of_a_normalised_coordinate(width):
    """Recorded on a row of the floats from 1, with wrapping and linear filtering."""
    with np.load(FOLDER / "long.npz") as recorded:
        places, expected = recorded[str(width)].T
    case = cases["Case"]("1d", levels=[np.arange(1, width + 1, dtype="f4").reshape(1, 1, -1, 1)])
    case.sampler = {"address_modes": (0, 0, 0), "normalised_coordinates": True, "filters": True}
    case.instruction = f"tex.1d.v4.f32.f32 {{r0, r1, r2, r3}}, [t, {case.vector([places])}]"
    np.testing.assert_array_equal(simulated(case)[:, 0].view("f4"), expected)
