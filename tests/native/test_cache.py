"""Machine code is compiled once, and is never stale. These run a copy of the package."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

from simwarp.engine import handlers
from simwarp.native import cache, units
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


def start(root, script=SCRIPT):
    environment = os.environ | {
        "SIMWARP_CACHE_DIR": str(root / "cache"),
        "PYTHONPATH": str(root),
        "PYTHONDONTWRITEBYTECODE": "1",
    }
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", script], cwd=root, env=environment, **pipes)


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
    assert any(result[1] for result in results)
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


LONG_LAUNCH = """
import json, numpy as np, simwarp
from simwarp import cuda
from simwarp.native import cache, units

def steps(out, rounds):
    t = cuda.threadIdx.x
    for _ in range(rounds):
        out[t] += t
        cuda.syncthreads()
        out[0] += 0

kernel, seen = cuda.jit(steps), []
for rounds in (3, 60_000, 3):
    out = np.zeros(64, np.int64)
    try:
        simwarp.launch(kernel, 1, 64, (out, rounds))
    except simwarp.KernelError as error:
        assert (out == rounds * np.arange(64)).all()
        seen.append([len(units._drafts.units), [each.kind.value for each in error.findings]])
print(json.dumps([seen, cache.statistics["compiled"]]))
"""


def test_a_long_launch_has_the_drafts_optimised_as_it_runs(root):
    (root / "long.py").write_text(LONG_LAUNCH)
    script = "import runpy; runpy.run_path('long.py')"
    (short, long, after), _, _ = finish(start(root, script))
    assert (short[0] > 0, long[0], after[0]) == (True, 0, 0)
    assert short[1] == long[1] == after[1] != []
    assert finish(start(root, script))[:2] == [[after] * 3, 0]


def imported_by(modules):
    """The package's files that these import, directly or not."""
    graph = grimp.build_graph("simwarp", cache_dir=None)
    found = {
        *modules,
        *(each for module in modules for each in graph.find_upstream_modules(module)),
    }
    return {Path(importlib.util.find_spec(module).origin) for module in found}


def test_each_key_covers_the_sources_that_its_code_imports():
    jitted = [
        path for path in PACKAGE.rglob("*.py") if "from simwarp.native.jit" in path.read_text()
    ]
    for folder in {path.parent for path in jitted} - {PACKAGE / "native"}:
        modules = [
            ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
            for path in jitted
            if path.parent == folder
        ]
        assert imported_by(modules) <= set(cache.sources(*units.sources_of(modules[0]))), folder
    # The rest of the IR describes programs, which a handler never sees.
    for_handlers = imported_by(["simwarp.engine.handlers"]) - set(cache.sources(*handlers.SOURCES))
    assert {path.parent.name for path in for_handlers} <= {"ir", "diagnostics", "simwarp"}


def test_a_process_that_outlives_an_upgrade_has_keys_of_its_own(monkeypatch):
    digest = cache.source_digest.__wrapped__
    usual = digest("ops/codes.py")
    monkeypatch.setattr(cache, "IMPORTED_AT", (PACKAGE / "ops/codes.py").stat().st_mtime_ns - 1)
    assert digest("ops/codes.py") != usual
