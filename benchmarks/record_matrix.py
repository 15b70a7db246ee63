"""Records what a real GPU gives for every form of the matrix instructions. Needs CuPy.

    PYTHONPATH=. python benchmarks/record_matrix.py tests/frontend/ptx/matrix_h100.json
    PYTHONPATH=. python benchmarks/record_matrix.py --warpgroup tests/frontend/ptx/wgmma_h100.json

`--results FILE.npz` keeps the words themselves too, for finding where a digest went wrong.
"""

import argparse
import json
import tempfile
from pathlib import Path

import cupy
import numpy as np

from tests.support import warpgroup_cases
from tests.support.matrix_cases import CASES, REGIMES, digest


def run(case, launch, threads, path):
    path.write_text(case.ptx())
    blocks, arguments = launch
    arguments = tuple(map(cupy.asarray, arguments))
    cupy.RawModule(path=str(path)).get_function("run")((blocks,), (threads,), arguments)
    return arguments[-1].get()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--trials", type=int, default=6 * REGIMES)
    parser.add_argument("--results", type=Path)
    parser.add_argument("--warpgroup", action="store_true", help="`wgmma`, with its own trials")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.warpgroup:
            results = {
                name: run(case, case.launch(), warpgroup_cases.THREADS, Path(folder, f"{name}.ptx"))
                for name, case in warpgroup_cases.CASES.items()
            }
        else:
            results = {
                name: run(case, case.launch(options.trials), 32, Path(folder, f"{name}.ptx"))
                for name, case in CASES.items()
            }
    recording = {
        "format": 1,
        "device": cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(),
        "driver": cupy.cuda.runtime.driverGetVersion(),
        **({} if options.warpgroup else {"trials": options.trials}),
        "digests": {name: digest(result) for name, result in results.items()},
    }
    options.recording.write_text(json.dumps(recording, indent=1) + "\n")
    if options.results:
        np.savez_compressed(options.results, **results)


if __name__ == "__main__":
    main()
