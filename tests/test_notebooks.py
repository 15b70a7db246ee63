import re
from pathlib import Path

import pytest

from tests.support.lesson_mistakes import MISTAKES
from tests.support.marks import slow_if

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
ROOT = Path(__file__).parents[1]
LESSONS = sorted((ROOT / "notebooks").glob("*.ipynb"))
NEEDS = {
    "%%cuda": "cuda.bindings.nvrtc",
    "load_source": "cuda.bindings.nvrtc",
    "int main": "cffi",
    "import triton": "triton",
}


@pytest.fixture
def run(monkeypatch, tmp_path):
    pytest.importorskip("ipykernel")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    return lambda notebook: nbclient.execute(notebook, tmp_path, timeout=1200, startup_timeout=600)


def pictures(cells):
    outputs = (output.get("data", {}) for cell in cells for output in cell.get("outputs", []))
    return sum("image/svg+xml" in data for data in outputs)


def printed(cell):
    return "".join(output.text for output in cell.outputs if output.get("name") == "stdout")


def tagged(notebook, tag):
    return [cell for cell in notebook.cells if tag in cell.metadata.get("tags", ())]


def solutions(lesson):
    text = (lesson.parent / "solutions" / f"{lesson.stem}.md").read_text(encoding="utf-8")
    return re.findall(r"^```\w+\n(.*?)^```", text, re.M | re.S)


def name_of(check):
    return re.search(r"(\w+)\.check\(\)", check.source)[1]


QUICK = "04", "07", "11"


@pytest.mark.parametrize("path", [slow_if(p.name[:2] not in QUICK, p, id=p.stem) for p in LESSONS])
def test_each_exercise_fails_as_handed_out_hints_at_mistakes_and_passes_when_solved(path, run):
    notebook = nbformat.read(path, 4)
    for sign, module in NEEDS.items():
        if any(sign in cell.source for cell in notebook.cells):
            pytest.importorskip(module)
    lesson, stored = list(notebook.cells), pictures(notebook.cells)
    checks, attempts = tagged(notebook, "check"), []
    assert len(checks) == len(tagged(notebook, "exercise")) > 0
    for check, solution in zip(checks, solutions(path), strict=True):
        for old, new, hint in [("", "", None), *MISTAKES[name_of(check)]]:
            assert old in solution
            answer = solution.replace(old, new)
            notebook.cells += map(nbformat.v4.new_code_cell, (answer, check.source))
            attempts.append((notebook.cells[-1], new, hint))

    run(notebook)

    assert pictures(lesson) == stored
    for check in checks:
        assert re.search(r"^Not yet: .*^Hint: ", printed(check), re.M | re.S)
    for cell, mistake, hint in attempts:
        if hint is None:
            assert printed(cell) == "Solved.\n"
        else:
            assert hint in printed(cell).partition("\nHint: ")[2], f"{mistake}: {printed(cell)}"


def test_a_failed_launch_is_still_an_error_and_shows_as_html(run):
    cell = """\
import numpy as np
from simwarp import cuda
@cuda.jit
def kernel(x):
    x[9] = 1
kernel[1, 1](np.zeros(4))"""
    notebook = nbformat.v4.new_notebook()
    notebook.cells += map(nbformat.v4.new_code_cell, ("%load_ext simwarp", cell))
    with pytest.raises(nbclient.exceptions.CellExecutionError):
        run(notebook)
    shown, error = (out for out in notebook.cells[1].outputs if out.output_type != "stream")
    assert "out-of-bounds" in shown.data["text/html"] and "x[9] = 1" in shown.data["text/html"]
    assert error.ename == "KernelError"
    assert error.traceback[0] == "cell [2], line 6: kernel[1, 1](np.zeros(4))"


def test_the_index_lists_every_lesson():
    index = (ROOT / "notebooks" / "README.md").read_text(encoding="utf-8")
    assert re.findall(r"\((\S+\.ipynb)\)", index) == [path.name for path in LESSONS] != []
