"""The litmus kernels of memory_model.cu. Each is a module, with its mutants, since the assembler
reads a whole module for each kernel."""

import re
from pathlib import Path

import numpy as np
import pytest

import simwarp
from tests.support.findings import findings_of

HERE = Path(__file__).parent
KERNEL = re.compile(r"^// .*: (\d+) (\d+) ?([a-z-]*)\nKERNEL\((\w+)\) \{\n(?:.+\n)*?\}\n", re.M)
COMMON, SOURCE = ((HERE / name).read_text() for name in ("kernels.cu", "memory_model.cu"))
HEAD = "".join(text[: KERNEL.search(text).start()] for text in (COMMON, SOURCE))
CASES = list(KERNEL.finditer(SOURCE))


def test_every_kernel_is_tried():
    assert len(CASES) == SOURCE.count("\nKERNEL(")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[4])
def test_the_verdict_is_right_in_every_schedule(case):
    (grid, block, kind, name), text = case.groups(), case[0]
    mutants = [
        (text[: line.start()] + text[line.end() :]).replace(f"KERNEL({name})", f"KERNEL(m{number})")
        for number, line in enumerate(re.finditer(r".*// needed\n", text))
    ]
    module = simwarp.load_source(HEAD + text + "".join(mutants), "cu")
    marked = {n for n, line in enumerate((HEAD + text).split("\n"), 1) if line.endswith("FAULT")}

    def found(kernel, seed):
        args = np.arange(2048, dtype="i4"), np.zeros(2048, "i4"), np.zeros(256, "i4"), 20
        launch = module[kernel], int(grid), int(block)
        return findings_of(*launch, *args, seed=seed, max_steps=10**7)

    for seed in range(3):
        findings = found(name, seed)
        assert {f.kind for f in findings} == ({kind} if kind and not mutants else set()), seed
        assert not marked or {site.line for f in findings for site in f.sites} == marked, seed
        for number in range(len(mutants)):
            assert {f.kind for f in found(f"m{number}", seed)} & {kind, "invalid-operand"}, seed
