"""The libraries, as whole programs build with them and call them."""

from pathlib import Path

import pytest

from tests.support.programs import build, named, needs_nvcc, planted, simwarp

FOLDER = Path(__file__).parent
pytestmark = needs_nvcc


def test_the_findings_are_the_planted_faults(tmp_path):
    source = FOLDER / "faults.cu"
    ran = simwarp("exec", build(source, tmp_path, "-lcublas", "-lcurand"))
    faults, found = set(planted(source)), [*map(named, ran.findings)]
    assert faults - set().union(*found) == set(), ran.errors
    assert [each for each in ran.findings if not named(each) & faults] == []
    assert (ran.status, ran.output) == (1, "CUBLAS_STATUS_EXECUTION_FAILED\n")
    assert "in elements" in ran.errors and "give sizes in bytes" not in ran.errors


@pytest.mark.slow
def test_kernels_agree_with_the_host_api_and_a_graph_replays_a_routine(tmp_path):
    ran = simwarp("exec", build(FOLDER / "device_generators.cu", tmp_path, "-lcublas", "-lcurand"))
    assert (ran.status, ran.output.split()) == (0, ["1", "1", "1", "18"]), ran.errors
