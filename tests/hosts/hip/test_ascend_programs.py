from pathlib import Path

import pytest

from tests.support.programs import named, needs_hipcc, planted, simwarp

SOURCE = Path(__file__).with_name("sum.asc")
pytestmark = [needs_hipcc, pytest.mark.slow]


def test_a_program_is_built_and_run():
    ran = simwarp("run", SOURCE)
    assert (ran.status, ran.output, ran.findings) == (0, f"{sum(range(128))} on 64 cores\n", [])


def test_a_built_program_has_its_faults_found_and_its_vector_functions_refused(tmp_path):
    on_npu, program = ("exec", "--target", "ascend950"), tmp_path / "sum"
    options = "--npu-arch=dav-3510", "--enable-simt", "-lascendcl"
    built = simwarp(*on_npu, "bisheng", SOURCE, *options, "-o", program)
    assert built.status == 0, built.errors
    (found,) = simwarp(*on_npu, program, "hasty").findings
    assert set(planted(SOURCE)) < named(found)
    ran = simwarp(*on_npu, program, "vector")
    assert ran.status == 2 and "kernel of vector functions" in ran.errors
    ran = simwarp("exec", "--target", "mi300x", program)
    assert ran.status == 2 and "choose the target ascend950" in ran.errors
