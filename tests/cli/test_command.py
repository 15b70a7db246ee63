import json
import os
import subprocess
import sys

import numpy as np
import pytest

import simwarp
from simwarp.cli import main

LAUNCH = ["run", "add.ptx", "--block", "8"]
SCRIPT = """
import sys
import numpy as np
from numba import cuda

@cuda.jit
def lanes(out):
    out[cuda.threadIdx.x] = cuda.warpsize

if __name__ == "__main__":
    out = np.zeros(int(sys.argv[2]), np.int32)
    lanes[1, 2](out)
    print(sys.argv[1], out)
"""


def test_version(command):
    assert command("--version") == (0, f"simwarp {simwarp.__version__}\n")


def test_targets_are_listed_and_shown(command):
    assert "mi300x" in command("targets")[1]
    assert "warp_size" in command("targets", "h100")[1]
    assert command("targets", "h1000")[0] == 2


def test_a_kernel_runs_on_files_and_generated_arrays_and_saves_them(command):
    status, said = command(*LAUNCH, "x.npy", "ones:f32:2x4", "-1e1", "--save", "out.npz")
    assert status == 0
    assert "y: float32[2, 4]" in said
    np.testing.assert_array_equal(np.load("out.npz")["y"].ravel(), 1 - 10 * np.arange(8))


def test_arguments_may_be_named_and_options_may_come_first(command):
    command("run", "-b", "8", "-o", "out", "add.ptx", "k=2", "y=zeros:float32:8", "arange:f32:8")
    np.testing.assert_array_equal(np.load("out/y.npy"), 2 * np.arange(8))


def test_random_arrays_follow_the_seed(command):
    said = [command(*LAUNCH, "random:f32:8", "x.npy", "1", "--seed", seed) for seed in "112"]
    assert said[0] == said[1] != said[2]


def test_a_finding_is_shown_and_ends_with_status_1(command):
    status, said = command(*LAUNCH, "x.npy", "zeros:f32:7", "1")
    assert status == 1
    assert "error[out-of-bounds]" in said
    assert "add.ptx:" in said


@pytest.mark.parametrize(("size", "kinds"), [(7, ["out-of-bounds"]), (8, [])])
def test_findings_are_written_as_json_and_sarif(size, kinds, command, folder):
    command(*LAUNCH, "x.npy", f"zeros:f32:{size}", "1", "--json", "a.json", "--sarif", "a.sarif")
    plain, sarif = (json.loads((folder / name).read_bytes()) for name in ("a.json", "a.sarif"))
    assert [finding["kind"] for finding in plain["findings"]] == kinds
    assert [result["ruleId"] for result in sarif["runs"][0]["results"]] == kinds


@pytest.mark.parametrize("size", [7, 8])
def test_a_page_and_a_timeline_are_written_with_or_without_a_finding(size, command, folder):
    command(*LAUNCH, "x.npy", f"zeros:f32:{size}", "1", "--html", "a.html", "--perfetto", "a.json")
    assert "<html" in (folder / "a.html").read_text(encoding="utf-8")
    assert json.loads((folder / "a.json").read_bytes())["traceEvents"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["x.npy"], "x (.u64), y (.u64), k (.f32)"),
        (["x.npy", "absent.npy", "1"], "absent.npy"),
        (["x.npy", "zeros:8", "1"], "zeros:float32:8"),
        (["x.npy", "zeros:f33:8", "1"], "not a type"),
        (["x.npy", "zeros:f32:999999x999999", "1"], "limit"),
        (["x.npy", "x.npy", "one"], "no number"),
        (["x.npy", "x.npy", "z=1"], "not a parameter"),
        (["x.npy", "x.npy", "1", "--kernel", "sub"], "it has add"),
        (["x.npy", "x.npy", "1", "--grid", "1,,2"], "16x16"),
        (["x.npy", "x.npy", "1", "--block", "2000"], "1024"),
        (["x.npy", "x.npy", "1", "--gird", "2"], "--gird"),
        (["x.npy", "x.npy", "1", "--save", "."], "overwrite"),
        (["x.npy", "x.npy", "1", "--html", "add.ptx"], "overwrite"),
        (["x.npy", "x.npy", "1", "--save", "no/such/out.npz"], "cannot write"),
    ],
)
def test_bad_input_is_named_and_ends_with_status_2(arguments, words, command):
    status, said = command(*LAUNCH, *arguments)
    assert status == 2
    assert words in said


def test_cuda_source_takes_defines_and_lists_its_kernels(command, folder):
    pytest.importorskip("cuda.bindings.nvrtc")
    (folder / "k.cu").write_text("__global__ void fill(short* out) { out[threadIdx.x] = N; }")
    assert command("run", "k.cu", "-DN=7", "--list") == (0, "fill: out (short*)\n")
    assert "out: int16[2] [7 7]" in command("run", "k.cu", "-DN=7", "-b", "2", "zeros:2")[1]


@pytest.mark.parametrize(
    ("size", "status", "words"),
    [("2", 0, "--seed [64 64]"), ("1", 1, "script.py:8"), ("two", 1, "ValueError")],
)
def test_a_numba_script_runs_unchanged_with_its_own_arguments(size, status, words, folder, request):
    (folder / "script.py").write_text(SCRIPT)
    arguments = ["run", "--target", "mi300x", folder / "script.py", "--seed", size]
    done = subprocess.run(
        [sys.executable, "-m", "simwarp", *arguments],
        cwd=request.config.rootpath,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status
    assert words in done.stdout + done.stderr
    assert "runpy" not in done.stderr


def test_an_unknown_demo_suggests_the_nearest(command):
    status, said = command("demo", "tuor")
    assert (status, said) == (2, "simwarp: there is no demo 'tuor'; try tour\n")


def test_the_first_demo_needs_no_extra_and_lists_the_others(command, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    status, said = command("demo")
    assert status == 0
    assert "error[race]" in said
    assert "tiled_matmul" in said


def test_warmup_leaves_no_jitted_unit_to_compile(capsys):
    from simwarp.cli import main
    from simwarp.native import cache

    assert main(["warmup"]) == 0
    assert "compiled" in capsys.readouterr().out
    ours = [name for name in cache._loaded if name.startswith("simwarp.")]
    units = {name.partition(":")[0].removeprefix("simwarp.") for name in ours}
    assert {unit.partition(".")[0] for unit in units} >= {"engine", "checks", "timing", "tracing"}
    assert {"engine.routines.asynchronous", "engine.routines.tensors"} <= units


def test_an_option_for_kernels_is_not_lost_on_a_script(folder, capsys):
    (folder / "s.py").write_text("")
    with pytest.raises(SystemExit, match="2"):
        main(["run", "-DN=4", "s.py"])
    assert "--define is for a .cu, .ptx, .hip or .asc file" in capsys.readouterr().err


def test_a_terminal_without_accents_gets_their_escapes(folder):
    (folder / "t.toml").write_text('format = 1\nextends = "h100"\nname = "é"', encoding="utf-8")
    settings = {"PYTHONIOENCODING": "ascii", "PYTHONPATH": os.path.dirname(simwarp.__path__[0])}
    command = [sys.executable, "-m", "simwarp", "targets", "t.toml"]
    assert rb"\xe9" in subprocess.check_output(command, env=os.environ | settings)
