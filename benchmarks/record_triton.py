"""Records what a real GPU gives for the tests' Triton kernels. Needs PyTorch.

PYTHONPATH=. python benchmarks/record_triton.py tests/frontend/triton_h100.json
"""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import triton
from triton.tools.tensor_descriptor import TensorDescriptor

from simwarp.lib import TensorMap
from tests.support.matrix_cases import digest
from tests.support.triton_kernels import CASES


def on_device(value):
    if not isinstance(value, np.ndarray):
        return value
    return torch.from_numpy(value.view(np.uint8)).cuda().view(getattr(torch, str(value.dtype)))


def run(case):
    plain = [value.array if isinstance(value, TensorMap) else value for value in case.args]
    moved = [*map(on_device, plain)]
    args = [
        TensorDescriptor.from_tensor(new, [*old.box]) if isinstance(old, TensorMap) else new
        for old, new in zip(case.args, moved)
    ]
    case.kernel[case.grid](*args, **case.options)
    return next(new for old, new in zip(plain, moved) if old is case.result).cpu().numpy()


def main():
    triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
    recording = {
        "format": 1,
        "device": torch.cuda.get_device_name(),
        "triton": triton.__version__,
        "digests": {name: digest(run(make())) for name, make in CASES.items()},
    }
    Path(sys.argv[1]).write_text(json.dumps(recording, indent=1) + "\n")


if __name__ == "__main__":
    main()
