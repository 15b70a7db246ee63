"""Whole programs print what they printed on a GPU, and have no finding but those that they list."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.support.marks import slow_if
from tests.support.programs import needs_nvcc, simwarp

FOLDER = Path(__file__).parent / "programs"
RECORDED = json.loads((FOLDER / "recorded.json").read_text())
RECORDED |= {
    path.stem: {"status": 0, "output": path.read_text().splitlines()}
    for path in sorted(FOLDER.glob("*.txt"))
}
QUICK = ("first_program", "statuses", "streams")


def header(source, name):
    found = re.search(rf"^// {name}: (.*)$", source.read_text(), re.MULTILINE)
    return shlex.split(found[1]) if found else []


@needs_nvcc
@pytest.mark.parametrize("name", [slow_if(name not in QUICK, name) for name in RECORDED])
def test_a_program_prints_what_it_did_on_a_gpu(name):
    source = FOLDER / f"{name}.cu"
    options = [f"--compiler-option={option}" for option in header(source, "nvcc")]
    ran = simwarp("run", *options, source.name, "--", *header(source, "args"), cwd=FOLDER)
    assert ran.output.splitlines() == RECORDED[name]["output"], ran.errors
    if header(source, "findings"):
        assert sorted({each["kind"] for each in ran.findings}) == header(source, "findings")
    else:
        assert (ran.status, ran.findings or []) == (RECORDED[name]["status"], [])
