"""Holds the timing model to the cycles that it gave before, on every launch of benchmarks/timing.

    python -m tests.support.pinned [GROUP...] [--pin]

It takes minutes, and needs no compiler: nvcc's PTX lies beside each source. The status is 1 if any
cycles have moved. After a deliberate change to the model, `--pin` writes each group's pinned.json
anew. After a change to a .cu file, first run `python -m tests.support.recorded FILE.cu`.
"""

import argparse
import json
import runpy
import sys
import time
from functools import cache
from pathlib import Path
from unittest import mock

import numba
import numpy as np

import simwarp
from tests.support import recorded

ROOT = Path(__file__).parents[2] / "benchmarks" / "timing"
GROUPS = sorted(path.parent.name for path in ROOT.glob("*/cases.py"))

sys.path.append(str(ROOT))  # each cases.py imports from it
import workloads  # noqa: E402


@cache
def cases(group):
    return {case.name: case for case in workloads.cases(group)}


def pinned(group):
    return json.loads((ROOT / group / "pinned.json").read_text())


@cache
def _module(source):
    if source.suffix == ".cu":
        return recorded.module(source)
    if source.suffix == ".xz":
        return recorded.module(source.with_suffix("").with_suffix(".cu"))
    with mock.patch.object(numba, "cuda", simwarp.cuda, create=True):
        return runpy.run_path(str(source))


@cache
def timing(group, name):
    """On the H100 if it was recorded there, or else the H200. It must do the work that that did."""
    target = "h100" if name in workloads.recorded(group) else "h200"
    case = cases(group)[name]
    kernel, args = _module(ROOT / group / case.source)[case.kernel], case.arguments()
    options = {"shared_bytes": case.shared_bytes, "target": target, "check": False, "timing": True}
    report = simwarp.launch(kernel, case.grid, case.block, args, **options)
    on_the_gpu = workloads.recorded(group, target)[name]["checksums"]
    np.testing.assert_allclose(workloads.checksums(args), on_the_gpu, 1e-3, err_msg=name)
    return report.timing


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=GROUPS)
    parser.add_argument("--pin", action="store_true")
    options = parser.parse_args()
    moved = 0
    for group in options.groups:
        found = {}
        for name in cases(group):
            start = time.process_time()
            found[name] = timing(group, name).cycles
            seconds = time.process_time() - start
            before = found[name] if options.pin else pinned(group).get(name)
            moved += found[name] != before
            remark = "" if found[name] == before else f"  MOVED from {before}"
            print(f"{group}/{name}: {found[name]} cycles, {seconds:.1f} s{remark}", flush=True)
        if options.pin:
            (ROOT / group / "pinned.json").write_text(json.dumps(found, indent=1) + "\n")
    return f"The cycles of {moved} launches have moved." if moved else 0


if __name__ == "__main__":
    sys.exit(main())
