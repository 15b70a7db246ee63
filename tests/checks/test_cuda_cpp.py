"""The planted faults and the look-alikes of kernels.cu, optimised and as they are written."""

import re
from functools import cache
from pathlib import Path

import attrs
import numpy as np
import pytest

import simwarp

SOURCE = Path(__file__).with_name("kernels.cu").read_text()
KERNEL = re.compile(r"^// .*: (\d+) (\d+) ?([a-z-]*)\nKERNEL\((\w+)\) \{\n(?:.+\n)*?\}\n", re.M)


@attrs.frozen
class Variant:
    name: str
    grid: int
    block: int
    kind: str
    text: str


def variants():
    for match in KERNEL.finditer(SOURCE):
        grid, block, kind, name = match.groups()
        needed = list(re.finditer(r".*// needed\n", match[0]))
        yield Variant(name, int(grid), int(block), "" if needed else kind, match[0])
        for number, line in enumerate(needed, 1):
            text = match[0][: line.start()] + match[0][line.end() :]
            mutant = f"{name}_without_{number}"
            text = text.replace(f"KERNEL({name})", f"KERNEL({mutant})")
            yield Variant(mutant, int(grid), int(block), kind, text)


MERGED = ("merged_tails", "merged_arms")
"""The optimiser makes these the same code as a barrier that some threads skip."""
VARIANTS = list(variants())
TEXT = SOURCE[: KERNEL.search(SOURCE).start()] + "".join(variant.text for variant in VARIANTS)


@cache
def module():
    pytest.importorskip("cuda.bindings.nvrtc")
    return simwarp.load_source(TEXT)


def test_every_kernel_is_tried():
    assert len(KERNEL.findall(SOURCE)) == SOURCE.count("\nKERNEL(")


@pytest.mark.parametrize("check", ["compiled", True], ids=["optimised", "as written"])
@pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant.name)
def test_the_verdict_is_right_in_every_schedule(variant, check):
    if check == "compiled" and variant.name in MERGED:
        variant = attrs.evolve(variant, kind="barrier-divergence")
    first = TEXT.count("\n", 0, TEXT.index(variant.text)) + 1
    marked = {n for n, line in enumerate(variant.text.split("\n"), first) if "FAULT" in line}
    for seed in range(3):
        args = np.arange(2048, dtype="i4"), np.zeros(2048, "i4"), np.zeros(256, "i4"), 20
        kernel, findings = module()[variant.name], ()
        try:
            simwarp.launch(
                kernel, variant.grid, variant.block, args, seed=seed, check=check, max_steps=10**7
            )
        except simwarp.KernelError as error:
            findings = error.findings
        shown = f"seed {seed}:\n" + "\n".join(map(str, findings))
        kinds = {finding.kind for finding in findings}
        if "_without_" in variant.name:
            assert kinds & {variant.kind, "deadlock", "invalid-operand"}, shown
            continue
        assert kinds - {"uninitialized" * (variant.kind == "race")} == {variant.kind} - {""}, shown
        lines = {s.line for f in findings if f.kind == variant.kind for s in f.sites}
        if marked:
            assert lines == marked, shown
