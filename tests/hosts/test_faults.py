"""Faults between the host and the device are found at their lines, and their twins are not."""

from pathlib import Path

import pytest

from tests.support.programs import build, named, needs_nvcc, planted, simwarp

SOURCE = Path(__file__).parent / "programs" / "faults.cu"
pytestmark = needs_nvcc


@pytest.mark.parametrize("level", ["-O0", pytest.param("-O3", marks=pytest.mark.slow)])
def test_the_findings_are_the_planted_faults(level, tmp_path):
    ran = simwarp("exec", build(SOURCE, tmp_path, level))
    faults, found = set(planted(SOURCE)), [*map(named, ran.findings)]
    assert faults - set().union(*found) == set()
    assert [each for each in ran.findings if not named(each) & faults] == []
    assert (ran.status, ran.output) == (1, "all returned\n")
