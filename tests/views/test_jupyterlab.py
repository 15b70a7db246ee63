"""What a student does, in real JupyterLab at 1024x768, with no ipywidgets."""

import contextlib
import re

import pytest

from tests.support.browser import brightness
from tests.support.lab import ROOT, Lab, lab_server

__all__ = ["lab_server"]
pytestmark = pytest.mark.slow
nbformat = pytest.importorskip("nbformat")


@pytest.fixture(params=["light", "dark"])
def lab(request, lab_server, browser):
    with contextlib.closing(Lab(lab_server, browser, request.param)) as lab:
        yield lab


def has_the_theme(lab, locator):
    return (brightness(locator) < 0.4) == (lab.theme == "dark")


def check_pictures(lab, cells):
    for index in cells:
        for picture in lab.output(index).locator("img").all() or [None]:
            assert picture, f"cell {index} shows no picture"
            lab.page.wait_for_function("image => image.naturalWidth", arg=picture.element_handle())
            room = "image => image.closest('.jp-OutputArea-output').clientWidth - image.width"
            assert picture.evaluate(room) >= 0 and has_the_theme(lab, picture)


def errors(lab, index):
    return [each for each in lab.outputs(index) if each["output_type"] == "error"]


def test_a_lesson_shows_its_pictures_before_it_is_trusted_and_after_it_has_run(lab):
    lesson = nbformat.read(ROOT / "notebooks" / "06-banks.ipynb", 4)
    code = [n for n, cell in enumerate(lesson.cells) if cell.cell_type == "code"]
    drawn = [
        n
        for n in code
        if any("image/svg+xml" in o.get("data", {}) for o in lesson.cells[n].outputs)
    ]
    assert drawn
    lab.open(lesson)
    assert not lab.is_trusted(drawn[0])
    check_pictures(lab, drawn)
    lab.run_all()
    assert [errors(lab, n) for n in code] == [[]] * len(code)
    check_pictures(lab, drawn)
    assert "Not yet" in str([lab.outputs(n) for n in code])


PROGRAM = """%%cuda --trace
#include <cstdio>
__global__ void last(int* x) { x[INDEX] = threadIdx.x; }
int main() {
    int *x, found;
    cudaMalloc(&x, 256);
    last<<<1, 64>>>(x);
    cudaMemcpy(&found, x, 4, cudaMemcpyDeviceToHost);
    printf("<b>found</b> %d\\n", found);
}"""


def test_a_cuda_cell_is_fixed_step_by_step(lab):
    lab.new(
        "%load_ext simwarp",
        PROGRAM,
        "print(program.status, program.findings)",
        "import simwarp; simwarp.views.viewer(program)",
    )
    lab.run(0)
    lab.run(1)
    lab.output(1).get_by_text("cell [2], line 3").first.wait_for()
    (error,) = errors(lab, 1)
    assert error["traceback"] == ['CompileError: cell [2], line 3: identifier "INDEX" is undefined']
    assert not re.search(r"\.cu\b|result = fn", lab.output(1).inner_text())

    lab.type(1, PROGRAM.replace("INDEX", "0"))
    lab.run(1)
    lab.output(1).get_by_text(re.compile(r"cell \[3\], line 3: .* writes x\[0\]")).first.wait_for()
    lab.run(3)
    page = lab.output(3).frame_locator("iframe")
    page.locator(".site", has_text="cell [3], line 3").first.wait_for()
    page.locator("#timeline .copy").click()
    page.locator("#activity", has_text="4 bytes, device to host").wait_for()

    lab.type(1, PROGRAM.replace("INDEX", "threadIdx.x"))
    lab.run(1)
    lab.output(1).get_by_text("<b>found</b> 0").wait_for()
    lab.run(2)
    lab.output(2).get_by_text("0 ()").wait_for()


RACES = """import numpy as np, simwarp
from simwarp import cuda, views
@cuda.jit
def mirror(x):
    tile = cuda.shared.array(64, np.float32)
    t = cuda.threadIdx.x
    tile[t] = t
    x[t] = tile[63 - t]
try:
    simwarp.launch(mirror, 1, 64, (np.zeros(64, np.float32),), trace=True)
except simwarp.KernelError as raised:
    error = raised"""


def test_a_race_leads_to_its_accesses_and_two_viewers_work_after_a_reload(lab):
    lab.new(RACES, "views.viewer(error)", "views.viewer(error.report)")
    lab.run_all()
    for reloads in (False, True):
        if reloads:
            lab.save_and_reload()
        race = lab.output(1).frame_locator("iframe")
        finding = race.locator(".finding", has_text="race: ")
        finding.locator("> button").click()
        finding.locator(".reason", has_text="warps 0 and 1").wait_for()
        for verb, line in (("reads", "x[t] = "), ("writes", "tile[t] = ")):
            finding.locator(".site", has_text=f" {verb} tile[").click()
            race.locator("#source .current", has_text=line).wait_for()
        race.locator(f"html.{lab.theme}").wait_for()
        assert has_the_theme(lab, race.locator("#source"))
        position = race.locator("#count").text_content()

        plain = lab.output(2).frame_locator("iframe")
        plain.locator("#count", has_text="1 of ").wait_for()
        plain.locator("#forward").click()
        plain.locator("#count", has_text="2 of ").wait_for()
        plain.locator("#last").click()
        plain.locator("#source .current", has_text="x[t] = ").wait_for()
        assert lab.output(1).frame_locator("iframe").locator("#count").text_content() == position


SLOW = """import numpy as np, simwarp
from simwarp import cuda
@cuda.jit
def slow(x):
    total = 0.0
    for i in range(100_000):
        total += x[0] * i
    if total < 0:
        x[0] = total"""
ENDLESS = """%%cuda
__global__ void slow(volatile int* x) { for (int i = 0; i < 100000; i++) x[0]; }
int main() { int* x; cudaMalloc(&x, 4); cudaMemset(x, 0, 4); slow<<<1 << 30, 32>>>(x); }"""


def watch_and_stop(lab, index, pattern):
    lab.start(index)
    line = lab.output(index).get_by_text(re.compile(pattern))
    line.wait_for()
    first = line.text_content()
    line.filter(has_not_text=first).wait_for()
    lab.stop(index)
    (error,) = errors(lab, index)
    shown = "\n".join(error["traceback"])
    assert error["ename"] == "KeyboardInterrupt"
    assert shown.count("\n") < 10 and str(ROOT) not in shown
    assert ".py:" not in shown and "ipywidgets" not in str(lab.outputs(index))
    lab.output(index).locator("progress").first.wait_for(state="detached")


def test_long_work_shows_its_progress_and_stops(lab):
    lab.new(
        SLOW,
        "slow[1 << 30, 32](np.zeros(1))",
        "simwarp.sweep(slow, 4, 32, (np.zeros(1),), over={'seed': range(50_000)})",
        "%load_ext simwarp",
        ENDLESS,
        "slow[1, 32](np.zeros(1)); print('status', program.status)",
    )
    lab.run(0)
    watch_and_stop(lab, 1, r"slow has run [\d,]+ of 1,073,741,824 blocks")
    watch_and_stop(lab, 2, r"sweep has run [\d,]+ of 50,000 points")
    lab.run(3)
    watch_and_stop(lab, 4, r"slow has run [\d,]+ of 1,073,741,824 blocks")
    lab.run(5)
    lab.output(5).get_by_text("status 130").wait_for()
