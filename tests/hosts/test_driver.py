"""What the driver and graphs find or refuse. Their statuses are among the recorded programs."""

import subprocess
import sys
from pathlib import Path

import pytest

from simwarp.toolchains import installed
from tests.support.programs import build, named, needs_nvcc, planted, simwarp

PROGRAMS = Path(__file__).parent / "programs"
pytestmark = needs_nvcc


def test_a_missing_edge_or_event_is_a_race(tmp_path):
    source = PROGRAMS / "graph_faults.cu"
    ran = simwarp("exec", build(source, tmp_path, "-lcuda"))
    faults, found = set(planted(source)), [*map(named, ran.findings)]
    assert faults - set().union(*found) == set()
    assert [each for each in found if len(each & faults) < 2] == []
    assert "add an edge" in ran.errors and "its allocation in stream" in ran.errors
    assert (ran.status, ran.output) == (1, "all returned\n")


@pytest.mark.slow
def test_what_is_not_served_is_named(tmp_path):
    program = build(PROGRAMS / "driver_refusals.cu", tmp_path, "-lcuda")
    for task, words in [
        ("conditional", "conditional nodes"),
        ("device", "a graph from the device"),
        ("old", "an old form of cuMemAlloc is not implemented"),
        ("draw", "cudaGraphicsGLRegisterBuffer is not implemented"),
        ("wait", "cuStreamWaitValue32 waits for a value that is not there"),
    ]:
        ran = simwarp("exec", program, task)
        assert ran.status == 2 and words in ran.errors, ran.errors


def test_advice_pools_and_peers_do_what_the_header_says():
    ran = simwarp("run", "--compiler-option=-lcuda", PROGRAMS / "placement.cu")
    assert (ran.status, ran.output) == (0, "all asked\n"), ran.errors


def test_a_program_may_look_up_the_drivers_older_symbols():
    script = """if True:
        from ctypes import CDLL, byref, c_void_p
        driver, made, popped = CDLL("libcuda.so.1"), c_void_p(), c_void_p()
        print(driver.cuInit(0), driver.cuCtxCreate_v2(byref(made), 0, 0))
        print(driver.cuCtxPopCurrent(byref(popped)), made.value == popped.value != None)
        print(driver.cuCtxDestroy(made), driver.cuCtxCreate_v3(byref(made), None, 0, 0, 1))
    """
    ran = simwarp("exec", sys.executable, "-c", script)
    assert (ran.status, ran.output) == (0, "0 0\n0 True\n0 101\n"), ran.errors


def test_a_program_with_the_static_runtime_is_told_to_build_again(tmp_path):
    (tmp_path / "main.c").write_text("int cudaFree(void*); int main() { return cudaFree(0); }")
    runtime = installed.find_in_wheels("lib/libcudart_static.a")
    command = [installed.find_host_compiler(), "-xc", "main.c", "-xnone", runtime]
    subprocess.run([*command, "-ldl", "-lrt", "-lpthread"], cwd=tmp_path, check=True)
    ran = simwarp("exec", tmp_path / "a.out")
    assert ran.status == 2
    assert "static CUDA runtime" in ran.errors and "simwarp exec make -B" in ran.errors


@pytest.mark.slow
def test_the_drivers_nodes_and_tensor_maps_do_what_the_header_says():
    source = PROGRAMS.parents[1] / "recorded/programs/driver_graphs.cu"
    ran = simwarp("run", "--compiler-option=-lcuda", source)
    assert (ran.status, ran.findings or []) == (0, []), ran.errors
    results = [line for line in ran.output.splitlines() if line[0].isdigit()]
    # A fill with 8 is tripled, whole and then in part. The box takes rows 1 and 3, from column 4.
    assert results == ["24 24", "24 8", "12 13 0 0 28 29 0 0"]
    assert "host[0] = 6" in ran.output and "fails" not in ran.output
