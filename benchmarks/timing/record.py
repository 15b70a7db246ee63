"""Records groups on a GPU: `python record.py GROUP... --out FOLDER` writes FOLDER/GROUP.json.

Needs CuPy, nvcc, Nsight Compute, and numba-cuda for Python kernels. Each case is launched five
times with cold caches and untouched clocks, and each figure is the median.
"""

import argparse
import csv
import json
import runpy
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from statistics import median

import numpy as np
from workloads import ROOT, cases, checksums, ptx

REPEATS = 5
METRICS = {
    "cycles": "gpc__cycles_elapsed.max",
    "registers": "launch__registers_per_thread",
    "machine_instructions": "smsp__inst_executed.sum",
    "dram_read_bytes": "dram__bytes_read.sum",
    "dram_write_bytes": "dram__bytes_write.sum",
}
NCU = [
    *("ncu", "--clock-control", "none", "--cache-control", "all", "--csv", "--page", "raw"),
    *("--print-units", "base", "--metrics", ",".join(METRICS.values())),
]


@cache
def module(source):
    if source.suffix == ".py":
        np.row_stack = np.vstack  # numba-cuda 0.30 still needs it
        return runpy.run_path(str(source))
    import cupy

    return cupy.RawModule(path=str(ptx(source)))


def launch(source, case, args):
    """Returns a function that fetches the arguments as the kernel left them."""
    if source.suffix == ".py":
        kernel = module(source)[case.kernel]
        from numba import cuda

        device = [cuda.to_device(a) if isinstance(a, np.ndarray) else a for a in args]
        kernel[case.grid, case.block, 0, case.shared_bytes](*device)
        return lambda: [d.copy_to_host() for d in device if hasattr(d, "copy_to_host")]
    import cupy

    kernel = module(source).get_function(case.kernel)
    kernel.max_dynamic_shared_size_bytes = case.shared_bytes
    device = [cupy.asarray(a) if isinstance(a, np.ndarray) else a for a in args]
    device = [np.uint64(0) if d is None else d for d in device]
    grid, block = (tuple(np.atleast_1d(shape).tolist()) for shape in (case.grid, case.block))
    kernel(grid, block, tuple(device), shared_mem=case.shared_bytes)
    return lambda: [d.get() for d in device if isinstance(d, cupy.ndarray)]


def launch_all(group, out):
    """The part that runs under the profiler."""
    sums = {}
    for case in cases(group):
        args = case.arguments()
        for _ in range(REPEATS):
            fetch = launch(ROOT / group / case.source, case, args)
        sums[case.name] = checksums(fetch())
    out.write_text(json.dumps(sums))


def record(group):
    with tempfile.TemporaryDirectory() as scratch:
        log, sums = Path(scratch, "ncu.csv"), Path(scratch, "sums.json")
        child = [sys.executable, __file__, group, "--out", sums, "--launch"]
        subprocess.run([*NCU, "--log-file", log, *child], check=True)
        _, *rows = csv.DictReader(x for x in log.read_text().splitlines() if x.startswith('"'))
        records = {name: {"checksums": s} for name, s in json.loads(sums.read_text()).items()}
    assert len(rows) == REPEATS * len(records), "the profiler saw other launches than expected"
    for place, entry in enumerate(records.values()):
        mine = rows[place * REPEATS : (place + 1) * REPEATS]
        for name, metric in METRICS.items():
            entry[name] = round(median(float(row[metric].replace(",", "")) for row in mine))
    return records


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="+")
    parser.add_argument("--out", required=True, type=Path)
    parser.add_argument("--launch", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.launch:
        return launch_all(*options.groups, options.out)
    sources = {ROOT / group / case.source for group in options.groups for case in cases(group)}
    with ThreadPoolExecutor() as pool:
        list(pool.map(ptx, [source for source in sources if source.suffix == ".cu"]))
    for group in options.groups:
        rows = [f" {json.dumps(name)}: {json.dumps(e)}" for name, e in record(group).items()]
        (options.out / f"{group}.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
        print(group, len(rows), "cases", flush=True)


if __name__ == "__main__":
    main()
