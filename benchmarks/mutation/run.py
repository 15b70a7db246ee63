"""Plants one fault at a time in right kernels, and counts how many the checker finds.

    python benchmarks/mutation/run.py [--seed N] [KERNEL ...]

Every place that a rule below matches is mutated. The seed chooses the data and the schedule.

A mutant is a *fault* if it has undefined behaviour: a race, an access outside an array or a row, or
the use of a value that nothing set. That follows from how each kernel is built, and never from the
checker. Each barrier, fence, wait and initialiser is needed, and each bound is tight. So dropping
one, or making a bound one too long, is a fault; making it one too short only leaves work undone.
A comment on the line gives the reason for each exception. These judgements are model-labelled.
"""

import argparse
import re
import runpy
import sys
import tempfile
from collections import Counter
from pathlib import Path

import attrs
import numpy as np

import simwarp

HERE = Path(__file__).parent
FILES = ("kernels.cu", "python_kernels.py", "triton_kernels.py")
WANTED = 0.98
_RANGE = r"( in range\((?:[^,]+, )?[^,]+?)((?:, \d+)?\):)"
_SYNC = r"[\w.:()]*(?:syncthreads|syncwarp|threadfence|\.sync)\(\)"
RULES = (
    # What is mutated, how, a pattern and its replacement.
    ("barrier", "dropping", _SYNC, "{nothing}"),
    ("wait", "dropping", r"__pipeline_wait_prior\(\d\)|while \(.*\) \{\}", "{nothing}"),
    ("initialiser", "dropping", r"^( *(?:float|int|struct) .*?) = [-{]?\d[\de.f, }]*;", r"\1;"),
    ("initialiser", "dropping", r"(?:\w+\[\w\]|(?<=\) )\w+) = 0(?=;?$)", "{nothing}"),
    ("initialiser", "dropping", r"wmma::fill_fragment\(.*\)|, other=[^)]+", ""),
    ("bound", "long", " < ", " <= "),
    ("bound", "short", " < ", " + 1 < "),
    ("bound", "long", _RANGE, r"\1 + 1\2"),
    ("bound", "short", _RANGE, r"\1 - 1\2"),
)


@attrs.frozen
class Mutant:
    text: str
    what: str = ""
    """Empty for the right kernel."""
    change: str = ""
    is_fault: bool = False
    reason: str = ""


def mutants(text, is_cpp):
    lines = text.splitlines()
    for number, line in enumerate(lines):
        code, _, comment = line.partition("  // " if is_cpp else "  # ")
        for what, how, pattern, replacement in RULES:
            replacement = replacement.format(nothing="" if is_cpp else "pass")
            if (changed := re.sub(pattern, replacement, code, count=1)) != code:
                exception = re.fullmatch(rf"{how} is (?:harmless|a fault): (.+)", comment)
                yield Mutant(
                    "\n".join([*lines[:number], changed, *lines[number + 1 :], ""]),
                    what,
                    f"`{code.strip()}` (its line {number + 1}) -> `{changed.strip()}`",
                    (how == "short") == bool(exception),
                    exception[1] if exception else "",
                )


def load_all(header, name, variants, is_cpp, folder):
    """As one file, since a compiler takes longer to start than to compile them."""
    names = [f"{name}_{number}" for number in range(len(variants))]
    texts = [each.text.replace(f" {name}(", f" {new}(") for each, new in zip(variants, names)]
    path = folder / f"{name}.{'cu' if is_cpp else 'py'}"
    path.write_text("\n".join([header, *texts]))
    module = simwarp.load(path) if is_cpp else runpy.run_path(str(path))
    return [module[each] for each in names]


def kinds_found(kernel, launch, seed):
    random = np.random.default_rng(seed)
    makers = {
        "floats": lambda *shape: random.random(shape, np.float32),
        "halves": lambda *shape: random.random(shape).astype(np.float16),
        "integers": lambda count, end: random.integers(0, end, count, np.int32),
    }
    grid, block, *args = eval(launch, makers)
    try:
        simwarp.launch(kernel, grid, block, args, seed=seed, max_steps=10**7)
    except simwarp.KernelError as error:
        return sorted({str(finding.kind) for finding in error.findings})
    return []


def trials(chosen, seed, folder):
    for file in FILES:
        is_cpp = file.endswith(".cu")
        header, *parts = re.split(r"(?m)^(?://|#) launch: (.*)\n", (HERE / file).read_text())
        for launch, text in zip(parts[::2], parts[1::2]):
            name = re.search(r"(?:KERNEL|def) (\w+)", text)[1]
            if name in chosen or not chosen:
                variants = [Mutant(text), *mutants(text, is_cpp)]
                for mutant, kernel in zip(
                    variants, load_all(header, name, variants, is_cpp, folder)
                ):
                    yield name, mutant, kinds_found(kernel, launch, seed)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kernels", nargs="*", metavar="KERNEL")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = list(trials(options.kernels, options.seed, Path(folder)))
    faults = Counter(mutant.what for _, mutant, _ in results if mutant.is_fault)
    found = Counter(mutant.what for _, mutant, kinds in results if mutant.is_fault and kinds)
    if not faults:
        parser.error("there is no such kernel")
    lists = {"Faults that were missed": [], "Findings where there is no fault": []}
    missed, false_alarms = lists.values()
    equivalent = lists["Mutants that are harmless by exception"] = []
    for name, mutant, kinds in results:
        if mutant.is_fault and not kinds:
            missed.append(f"{name}: {mutant.change}")
        elif kinds and not mutant.is_fault:
            false_alarms.append(f"{name}: {mutant.change or 'unchanged'}: {', '.join(kinds)}")
        if mutant.reason and not mutant.is_fault:
            equivalent.append(f"{name}: {mutant.change}: {mutant.reason}")
    kernels, share = len({name for name, _, _ in results}), found.total() / faults.total()
    print(f"{kernels} kernels, {len(results) - kernels} mutants, seed {options.seed}")
    for what in sorted(faults):
        print(f"  {what:12} {found[what]:4} of {faults[what]}")
    print(f"Found {found.total()} of {faults.total()} faults: {share:.1%}")
    for title, entries in lists.items():
        print(f"\n{title}: {len(entries)}", *entries, sep="\n  ")
    return int(share < WANTED or bool(false_alarms))


if __name__ == "__main__":
    sys.exit(main())
