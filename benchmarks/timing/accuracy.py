"""Holds the timing model against the recordings, and prints the tables of docs/timing-accuracy.md.

    python benchmarks/timing/accuracy.py [GROUP...] [--plot FILE.svg] [--speed]

It needs nvcc, and no GPU. `--speed` adds each launch's time as a multiple of the same launch's
without timing or checks.
"""

import argparse
import itertools
import runpy
import time
from functools import cache

import attrs
import numpy as np
from workloads import ROOT, Case, cases, checksums, ptx, recorded

import simwarp

GROUPS = ("corpus", "fresh", "unseen", "varied", "further", "python")
CLEAR_WIN = 1.15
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


def run(group, case, record, speed):
    kernel = module(ROOT / group / case.source)[case.kernel]

    def launch(timing):
        args, options = case.arguments(), {"shared_bytes": case.shared_bytes, "check": False}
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


def summary(group, results):
    ranked = sorted(results, key=lambda result: result.measured)
    pairs = [
        fast.predicted < slow.predicted
        for fast, slow in itertools.combinations(ranked, 2)
        if fast.case.family == slow.case.family and slow.measured >= CLEAR_WIN * fast.measured
    ]
    errors = [abs(result.error) for result in results]
    return (
        f"| `{group}` | {len(results)} | {np.mean(errors):.1%} | {np.median(errors):.1%} "
        f"| {max(errors):.0%} | {sum(pairs)} of {len(pairs)} |"
    )


def plot(groups, path):
    import matplotlib.pyplot as plt

    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "simwarp"}
    figure, axes = plt.subplots(figsize=(6, 6), layout="constrained")
    ends = np.array([5e3, 1.5e6])
    axes.fill_between(ends, 0.85 * ends, 1.15 * ends, color="0.9", label="within 15%")
    axes.plot(ends, ends, color="0.5", linewidth=0.8)
    for (group, results), marker in zip(groups.items(), itertools.cycle("os^vPD")):
        points = [(result.measured, result.predicted) for result in results]
        axes.scatter(*zip(*points), s=16, marker=marker, label=group, zorder=3)
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
    axes.set(xlabel="cycles measured on an H100", ylabel="cycles predicted")
    axes.legend(frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=GROUPS)
    parser.add_argument("--plot")
    parser.add_argument("--speed", action="store_true")
    options = parser.parse_args()
    simwarp.replace_numba_cuda()
    groups = {}
    for group in options.groups:
        records = recorded(group)
        groups[group] = [run(group, c, records[c.name], options.speed) for c in cases(group)]
        print(
            f"\n### `{group}`\n\n| Kernel | H100 | Model | Error |{' Slowdown |' * options.speed}"
        )
        print("|---|" + "--:|" * (3 + options.speed))
        for r in groups[group]:
            row = f"| `{r.case.name}` | {r.measured:,} | {r.predicted:,} | {r.error:+.0%} |"
            print(row + (f" {r.slowdown:.1f} |" if options.speed else ""))
    print("\n| Group | Kernels | Mean error | Median | Worst | Faster variant picked |")
    print("|---|--:|--:|--:|--:|--:|")
    print(*itertools.starmap(summary, groups.items()), sep="\n")
    if options.speed:
        slowdowns = np.array([r.slowdown for results in groups.values() for r in results])
        print(
            f"\nSlowdown: median {np.median(slowdowns):.1f}, worst {slowdowns.max():.1f}, "
            f"{(slowdowns > 15).sum()} of {slowdowns.size} over 15"
        )
    if options.plot:
        plot(groups, options.plot)


if __name__ == "__main__":
    main()
