"""A host that runs out of memory gives an error that names the cause, and simwarp goes on."""

import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces `ulimit -v`")

SCRIPT = """
import json, mmap, re, resource, numpy as np, simwarp
from simwarp import cuda
from simwarp.native import units

@cuda.jit
def increment(x):
    x[cuda.grid(1)] += 1

@cuda.jit
def hoard(x, n):
    mine = cuda.local.array(100_000, np.float32)
    mine[n] = 1
    x[0] = mine[n]

large, small, told = np.zeros(1 << 26, np.float32), np.zeros(32, np.float32), {}
on_device = cuda.device_array(1 << 26, np.float32)
simwarp.launch(hoard, 1, 1, (small, 1), check=False)
increment[1, 32](small)

def peak():
    # In MB. `ru_maxrss` would start at the peak of the process that runs the tests.
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10

def leave(megabytes):
    used = int(open("/proc/self/statm").read().split()[0]) * mmap.PAGESIZE
    hard = resource.getrlimit(resource.RLIMIT_AS)[1]
    resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20), hard))

before = peak()
simwarp.launch(hoard, 1, 1024, (small, 1), check=False)
pool = cuda.device_array(1 << 28, np.float32)
pool[:32] = small
increment[1, 32](pool)
simwarp.launch(increment, 1, 32, (pool,), check=False)
told["growth"] = peak() - before
del pool
np.ones(400 << 20, np.uint8)
told["backed"] = peak() - before

for name, (room, work) in {
    "array": (100, lambda: cuda.device_array(1 << 28)),
    "snapshot": (100, lambda: simwarp.launch(increment, 1 << 16, 1024, (large,))),
    "copy": (100, on_device.copy_to_host),
    "local": (100, lambda: simwarp.launch(hoard, 1, 1024, (small, 1), check=False)),
    "compile": (1, lambda: units.entry_points("simwarp.engine.core.basics", "mix")),
}.items():
    leave(room)
    try:
        work()
    except simwarp.SimwarpError as error:
        told[name] = isinstance(error, MemoryError) and str(error)
leave(1000)
small[:] = 4
increment[1, 32](small)
print(json.dumps(told | {"afterwards": float(small.min())}))
"""


@pytest.fixture(scope="module")
def told(tmp_path_factory):
    script = tmp_path_factory.mktemp("memory") / "short.py"
    script.write_text(SCRIPT)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("array", "for device memory"),
        ("snapshot", "check=False"),
        ("copy", "for an array"),
        ("local", "hoard, which have 400,000 bytes of local memory each"),
        ("compile", "to compile the engine"),
    ],
)
def test_the_cause_is_named(told, case, cause):
    assert cause in told[case] and "`ulimit -v` limits this process" in told[case]


def test_later_launches_work(told):
    assert told["afterwards"] == 5


def test_untouched_memory_is_not_backed(told):
    """In full, the local arrays would take 400 MB, and the pool 2 GB with its marks. An array of
    400 MB that is written shows that the measure would see that."""
    assert told["growth"] < 200 < told["backed"]
