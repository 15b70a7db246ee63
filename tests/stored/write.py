"""Writes a file of each stored format into the working folder. See test_stored.py."""

import json
import linecache
import lzma
from pathlib import Path

import numpy as np

import simwarp
from simwarp.checks.formats import to_json

FILE = "/project/kernels/mirror.py"
SOURCE = """import numpy as np
from simwarp import cuda


@cuda.jit
def mirror(x, out):
    tile = cuda.shared.array(128, np.float32)
    t = cuda.threadIdx.x
    value = x[t]
    if t % 3 == 0:
        value *= 2
    value += cuda.shfl_xor_sync(0xFFFFFFFF, value, 1)
    tile[2 * t] = x[t]
    cuda.syncthreads()
    out[t] = tile[126 - 2 * t]
    if t == 0:
        print("première", value)


@cuda.jit
def racy(x):
    x[0] = cuda.threadIdx.x
"""


def steps_of(trace):
    """All that each step says of itself, as JSON has it."""
    plain = [
        "index",
        "block",
        "warp",
        "file",
        "line",
        "source",
        "opcode",
        "action",
        "mask",
        "live",
        "taken",
        "sources",
    ]
    steps = [
        {name: getattr(step, name) for name in plain}
        | {
            "inputs": [values.tolist() for values in step.inputs],
            "outputs": [values.tolist() for values in step.outputs],
            "accesses": [
                [a.lane, a.address, a.size, a.writes, a.space, a.array, a.offset, a.element]
                for a in step.accesses
            ],
            "variables": {name: values.tolist() for name, values in step.variables.items()},
            "shared": {name: values.tolist() for name, values in step.shared.items()},
        }
        for step in trace
    ]
    return json.loads(json.dumps(steps))


def settings_of(target):
    """Each value and its mark, as JSON has them."""
    found = {key: [value, target.mark(key)] for key, value in target.settings().items()}
    plain = json.dumps(found, default=lambda v: sorted(v) if isinstance(v, frozenset) else str(v))
    return json.loads(plain)


def main():

    linecache.cache[FILE] = len(SOURCE), None, SOURCE.splitlines(keepends=True), FILE
    kernels = {}
    exec(compile(SOURCE, FILE, "exec"), kernels)
    read = {name: settings_of(simwarp.get_target(name)) for name in ("extends.toml", "whole.toml")}

    def mirror(**options):
        args = np.arange(64, dtype=np.float32), np.zeros(64, np.float32)
        return simwarp.launch(kernels["mirror"], 1, 64, args, **options)

    for name, options in {
        "timed.json": {"timing": True},
        "changed.json": {"timing": True, "target": "extends.toml"},
        "untimed.json": {"target": "b200"},
    }.items():
        report = mirror(**options)
        Path(name).write_text(report.to_json())
        read[name] = str(report)
    for name, timing in ("untimed.trace", False), ("timed.trace", True):
        mirror(trace=True, timing=timing).trace.save(name)
        read[name] = steps_of(simwarp.Trace.load(name))
    try:
        simwarp.launch(kernels["racy"], 1, 64, (np.zeros(1, np.int32),))
    except simwarp.KernelError as error:
        Path("findings.json").write_text(to_json(error.findings))
    Path("as_read.json.xz").write_bytes(lzma.compress(json.dumps(read).encode()))


if __name__ == "__main__":
    main()
