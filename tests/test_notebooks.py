import re
from pathlib import Path

import pytest

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
ROOT = Path(__file__).parents[1]
LESSONS = sorted((ROOT / "notebooks").glob("*.ipynb"))


@pytest.fixture
def run(monkeypatch, tmp_path):
    pytest.importorskip("ipykernel")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    return lambda notebook: nbclient.execute(notebook, cwd=tmp_path, timeout=300)


def pictures(cells):
    outputs = (output.get("data", {}) for cell in cells for output in cell.get("outputs", []))
    return sum("image/svg+xml" in data for data in outputs)


def printed(cell):
    return "".join(output.text for output in cell.outputs if output.get("name") == "stdout")


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_a_lesson_runs_and_its_exercise_tells_right_from_wrong(path, run):
    notebook = nbformat.read(path, 4)
    if any(re.search("^%%cuda|load_source", cell.source) for cell in notebook.cells):
        pytest.importorskip("cuda.bindings.nvrtc")
    stored = pictures(notebook.cells)
    *_, check, solution = notebook.cells
    assert check.metadata.tags == ["check"]
    code = re.search(r"```python\n(.*)```", solution.source, re.DOTALL)[1]
    notebook.cells += map(nbformat.v4.new_code_cell, (code, check.source))

    run(notebook)

    assert printed(check).startswith("Not yet")
    assert printed(notebook.cells[-1]) == "Solved.\n"
    assert pictures(notebook.cells) == stored > 0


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
