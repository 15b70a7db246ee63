"""`wgmma` gives the bits that an H100 gave: see `benchmarks/record_matrix.py`."""

import json
from pathlib import Path

import pytest

import simwarp
from tests.support.matrix_cases import digest
from tests.support.warpgroup_cases import CASES, THREADS, Warpgroup

DIGESTS = json.loads(Path(__file__).with_name("wgmma_h100.json").read_text())["digests"]
PLAIN = Warpgroup("f32", "f16", "f16")


def launch(case, ptx=None, **options):
    blocks, args = case.launch()
    kernel = simwarp.load_source(ptx or case.ptx(), "ptx")["run"]
    return simwarp.launch(kernel, blocks, THREADS, args, **options), digest(args[-1])


def _is_quick(case):
    """Each set of types costs a compilation."""
    is_plain = case.a == case.b and case.a in ("f16", "e4m3", "s8") and case.d != "f16"
    return case.askew or (is_plain and case.n <= 16 and not case.satfinite)


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=() if _is_quick(c) else pytest.mark.slow) for n, c in CASES.items()],
)
def test_a_form_matches_the_hardware(name):
    assert launch(CASES[name], check=False)[1] == DIGESTS[name]


@pytest.mark.parametrize(
    "options", [{"check": True}, {"timing": True}, {"trace": True}, {"seed": 5}, {"workers": 2}]
)
def test_every_mode_gives_the_same_bits(options):
    assert launch(PLAIN, **{"check": False} | options)[1] == DIGESTS[PLAIN.name]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("m64n16k16", "m64n20k16", "multiple of 8"),
        ("m64n16k16", "m64n16k32", "does not exist"),
        ("m64n16k16", "m64n32k16", "takes 16 registers"),
        (".f32.f16.f16", ".f32.f16.bf16", "does not exist"),
        ("%adds, 1, 1, 0, 0", "%adds, 2, 1, 0, 0", "1 or -1"),
        ("%adds, 1, 1, 0, 0", "%adds, 1, 1, 0, 2", "0 or 1"),
        ("%adds, 1, 1, 0, 0", "%adds, 1, 1", "takes 8 operands"),
        ("aligned 0;", "aligned %thread;", "constant number of groups"),
        ("ret;", "setmaxnreg.inc.sync.aligned.u32 100;", "multiple of 8 from 24 to 256"),
    ],
)
def test_a_bad_form_is_refused_with_its_line(old, new, words):
    ptx = PLAIN.ptx().replace(old, new)
    line = next(n for n, text in enumerate(ptx.splitlines(), 1) if new in text)
    with pytest.raises(simwarp.CompileError, match=f"(?s):{line}.*{words}|{words}.*:{line}"):
        launch(PLAIN, ptx)


def test_products_take_the_cycles_of_the_data_sheet():
    """989 TFLOP/s in 132 multiprocessors at 1,830 MHz is 128 cycles for m64n256k16."""
    case = Warpgroup("f32", "f16", "f16", 256, registers=True, trials=1)
    product = next(line for line in case.ptx().splitlines(True) if "mma_async" in line)
    few, many = (
        launch(case, case.ptx().replace(product, product * count), timing=True, check=False)[0]
        for count in (2, 10)
    )
    assert many.cycles - few.cycles == pytest.approx(8 * 128, abs=32)
