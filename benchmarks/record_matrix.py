"""Records what a real GPU gives for every form of the matrix instructions. Needs CuPy.

    PYTHONPATH=. python benchmarks/record_matrix.py tests/frontend/ptx/matrix_h100.json

`--results FILE.npz` keeps the words themselves too, for finding where a digest went wrong.
"""

import argparse
import json
import tempfile
from pathlib import Path

import cupy
import numpy as np

from tests.support.matrix_cases import CASES, REGIMES, digest


def run(case, trials, path):
    path.write_text(case.ptx())
    blocks, arguments = case.launch(trials)
    arguments = tuple(map(cupy.asarray, arguments))
    cupy.RawModule(path=str(path)).get_function("run")((blocks,), (32,), arguments)
    return arguments[-1].get()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--trials", type=int, default=6 * REGIMES)
    parser.add_argument("--results", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = {
            name: run(case, options.trials, Path(folder, f"{name}.ptx"))
            for name, case in CASES.items()
        }
    recording = {
        "format": 1,
        "device": cupy.cuda.runtime.getDeviceProperties(0)["name"].decode(),
        "driver": cupy.cuda.runtime.driverGetVersion(),
        "trials": options.trials,
        "digests": {name: digest(result) for name, result in results.items()},
    }
    options.recording.write_text(json.dumps(recording, indent=1) + "\n")
    if options.results:
        np.savez_compressed(options.results, **results)


if __name__ == "__main__":
    main()
