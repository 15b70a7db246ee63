"""Machine code is compiled once, and is never stale. These run a copy of the package."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from simwarp.resources import PACKAGE, bundled
from tests.support.snippets import HEADER

KERNEL = (
    HEADER
    + """.entry k(.param .u64 out) { .reg .b64 p; .reg .b32 a;
    ld.param.u64 p, [out]; ld.u32 a, [p]; xor.b32 a, a, 6; st.u32 [p], a; ret; }"""
)
SCRIPT = f"""
import json, sys, numpy as np, simwarp
from simwarp.native.cache import statistics
out = np.array([3], np.int32)
simwarp.launch(simwarp.load_source({KERNEL!r}, "ptx")["k"], 1, 1, (out,), check=False)
print(json.dumps([int(out[0]), statistics["compiled"], "numba" in sys.modules]))
"""


def start(root):
    environment = os.environ | {
        "SIMWARP_CACHE_DIR": str(root / "cache"),
        "PYTHONPATH": str(root),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", SCRIPT], cwd=root, env=environment, **pipes)


def finish(process):
    out, messages = process.communicate()
    assert process.returncode == 0, messages
    return [*json.loads(out), messages]


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """After two processes that started cold at once, and wrote nothing into the package."""
    root = tmp_path_factory.mktemp("copy")
    shutil.copytree(PACKAGE, root / "simwarp", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copytree(bundled("isa"), root / "isa")
    before = files(root / "simwarp")
    results = [finish(process) for process in [start(root), start(root)]]
    assert [result[0] for result in results] == [5, 5]
    assert any("compiling" in result[3] for result in results)
    assert files(root / "simwarp") == before
    return root


def test_a_second_process_compiles_nothing_and_never_imports_numba(root):
    assert finish(start(root)) == [5, 0, False, ""]


def test_a_damaged_file_is_compiled_again(root):
    smallest = min((root / "cache").rglob("*.o"), key=lambda path: path.stat().st_size)
    smallest.write_bytes(smallest.read_bytes()[:-9])
    assert finish(start(root))[:2] == [5, 1]


def test_an_edited_operation_is_recompiled(root):
    path = root / "simwarp/ops/logic.py"
    source = path.read_text()
    try:
        path.write_text(source.replace("return a ^ b", "return a | b"))
        assert finish(start(root))[0] == 7
    finally:
        path.write_text(source)
