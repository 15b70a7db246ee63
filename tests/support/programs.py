"""Builds and runs whole programs, as a user does."""

import json
import os
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import attrs
import pytest

from simwarp.toolchains import installed

ROOT = Path(__file__).parents[2]
SIMWARP = [sys.executable, "-m", "simwarp"]
ENVIRONMENT = {"PYTHONPATH": str(ROOT)}
needs_nvcc = pytest.mark.skipif(
    sys.platform != "linux"
    or not (installed.find_in_wheels("bin/nvcc") and installed.find_host_compiler()),
    reason="whole programs need the extra nvcc and a C++ compiler",
)
needs_hipcc = pytest.mark.skipif(
    needs_nvcc.args[0] or not find_spec("ziglang"), reason="whole HIP programs need the extra hip"
)


@attrs.frozen
class Ran:
    status: int
    output: str
    errors: str
    findings: list | None
    """None if no list was written."""


def simwarp(command, *words, cwd=None, **variables):
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "findings.json")
        done = subprocess.run(
            [*SIMWARP, command, "--json", report, *map(str, words)],
            cwd=cwd,
            env=os.environ | ENVIRONMENT | variables,
            capture_output=True,
            text=True,
            timeout=600,
        )
        findings = json.loads(report.read_text())["findings"] if report.exists() else None
    return Ran(done.returncode, done.stdout, done.stderr, findings)


def build(source, folder, *options):
    program = Path(folder, Path(source).stem)
    built = simwarp("exec", "nvcc", "-arch=native", source, *options, "-o", program)
    assert built.status == 0, built.errors
    return program


def planted(source):
    """The kind and the line of each `FAULT kind`."""
    lines = enumerate(Path(source).read_text().splitlines(), 1)
    return [(kind, n) for n, text in lines for kind in re.findall(r"FAULT (\S+)", text)]


def named(finding):
    return {(finding["kind"], site["line"]) for site in finding["sites"]}
