"""Holds the timing model against the recordings, and prints the table of docs/timing-accuracy.md.

    python benchmarks/timing/accuracy.py [GROUP...] [--target h200] [--each] [--plot FILE.svg]

It needs nvcc, and no GPU. `--pinned` takes the h100's cycles from the files that CI holds the model
to, and runs nothing. `--speed` gives a launch's time over that of one without timing or checks.
"""

import argparse
import itertools
import json
import runpy
import time
from functools import cache

import attrs
import numpy as np
from workloads import ROOT, Case, cases, checksums, ptx, recorded

import simwarp

ROWS = {
    "Tuned, set aside": ["blind_tuned"],
    "Textbook, set aside": ["blind_textbook"],
    "Triton, set aside": ["blind_triton"],
    "Tuned": ["tuned", "styles", "styles_more", "styles_terse"],
    "Textbook": ["corpus", "course"],
    "Triton": ["triton"],
    "Assorted applications": ["assorted"],
    "Python": ["python"],
}
CLEAR_WIN = 1.1
"""Two variants are compared when the GPU separates them by this factor."""


@attrs.frozen
class Result:
    case: Case
    measured: int
    predicted: int
    slowdown: float | None

    @property
    def error(self):
        return self.predicted / self.measured - 1


@cache
def module(source):
    return runpy.run_path(str(source)) if source.suffix == ".py" else simwarp.load(ptx(source))


def run(group, case, record, target, speed):
    kernel = module(ROOT / group / case.source)[case.kernel]

    def launch(timing):
        args = case.arguments()
        options = {"shared_bytes": case.shared_bytes, "check": False, "target": target}
        start = time.thread_time()
        report = simwarp.launch(kernel, case.grid, case.block, args, timing=timing, **options)
        seconds = time.thread_time() - start
        np.testing.assert_allclose(checksums(args), record["checksums"], 1e-3, err_msg=case.name)
        return report, seconds

    cycles, slowdown = launch(True)[0].cycles, None
    if speed:
        timed, plain = np.min([[launch(t)[1] for t in (True, False)] for _ in range(3)], axis=0)
        slowdown = timed / plain
    return Result(case, record["cycles"], cycles, slowdown)


def summary(name, groups):
    pairs = [
        fast.predicted < slow.predicted
        for group in groups
        for fast, slow in itertools.permutations(group, 2)
        if fast.case.family == slow.case.family and slow.measured >= CLEAR_WIN * fast.measured
    ]
    results = [*itertools.chain(*groups)]
    errors = [abs(result.error) for result in results]
    return (
        f"| {name} | {len(results)} | {np.mean(errors):.1%} | {np.median(errors):.1%} "
        f"| {max(errors):.0%} | {sum(pairs)} of {len(pairs)} |"
    )


def plot(groups, path, target):
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "simwarp"}
    figure, axes = plt.subplots(figsize=(6, 6), layout="constrained")
    ends = np.array([5e3, 1.5e6])
    axes.fill_between(ends, 0.85 * ends, 1.15 * ends, color="0.9", label="within 15%")
    axes.plot(ends, ends, color="0.5", linewidth=0.8)
    for (group, results), marker in zip(groups.items(), itertools.cycle("os^vPD<>")):
        points = [(result.measured, result.predicted) for result in results]
        axes.scatter(*zip(*points), s=16, marker=marker, label=group, zorder=3)
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
    axes.set(xlabel=f"cycles measured on an {target.upper()}", ylabel="cycles predicted")
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def results_of(group, options):
    records = recorded(group, options.target)
    known = [case for case in cases(group) if case.name in records]
    if options.pinned:
        pins = json.loads((ROOT / group / "pinned.json").read_text())
        return [Result(c, records[c.name]["cycles"], pins[c.name], None) for c in known]
    return [run(group, c, records[c.name], options.target, options.speed) for c in known]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*")
    parser.add_argument("--plot")
    parser.add_argument("--target", choices=["h100", "h200"], default="h100")
    for flag in "--each", "--pinned", "--speed":
        parser.add_argument(flag, action="store_true")
    options = parser.parse_args()
    if options.pinned and (options.speed or options.target != "h100"):
        parser.error("only the cycles of the h100 are pinned")
    simwarp.replace_numba_cuda()
    groups, rows = {}, []
    for name, own in ({group: [group] for group in options.groups} or ROWS).items():
        parts = [results_of(group, options) for group in own]
        if results := [*itertools.chain(*parts)]:
            groups[name] = results
            rows.append(summary(name, parts))
        for r in results * options.each:
            print(f"{r.case.name:24}{r.measured:10,}{r.predicted:10,}{r.error:+7.0%}")
    print("| Group | Kernels | Mean error | Median | Worst | Faster variant picked |")
    print("|---|--:|--:|--:|--:|--:|", *rows, sep="\n")
    if options.speed:
        slowdowns = np.array([r.slowdown for results in groups.values() for r in results])
        print(
            f"\nSlowdown: median {np.median(slowdowns):.1f}, worst {slowdowns.max():.1f}, "
            f"{(slowdowns > 15).sum()} of {slowdowns.size} over 15"
        )
    if options.plot:
        plot(groups, options.plot, options.target)


if __name__ == "__main__":
    main()
