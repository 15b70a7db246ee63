"""The LDS instructions that timing counts on mi300x, against those of AMD's back end."""

import re
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.targets import get_target

SOURCE = Path(__file__).with_name("lds.hip")
PATTERNS = {
    name: (type, int(stride))
    for name, type, stride in re.findall(r"^BOTH\((\w+), (\w+), (\d+)", SOURCE.read_text(), re.M)
}
DTYPES = {"float": "f4", "int": "i4", "double": "f8", "short": "i2", "char": "i1"}
QUICK = ("three_aligned", "four_half_aligned", "gaps", "padded_column", "too_far", "shorts_two")


@cache
def compiled(by_index):
    zig = Path(pytest.importorskip("ziglang").__file__).with_name("zig")
    module = simwarp.load(SOURCE, defines={"BY_INDEX": 1} if by_index else {})
    options = "--target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O3 -Xclang -disable-llvm-passes"
    command = [zig, "clang", *options.split(), "-S", "-o", "-", "-x", "ir", "-"]
    listing = subprocess.check_output(command, input=module._compiled.ir, text=True)
    return module, dict(re.findall(r"^(\w+):(.*?)s_endpgm", listing, re.M | re.S))


def wavefronts(mnemonic, lane_bytes):
    """Of one instruction, by the target's rule for banks. No offset changes that here."""
    banks = get_target("mi300x").banks
    size = max(int(re.search(r"\d+$", mnemonic)[0]) // 8, 4)
    phases = (banks.load if "read" in mnemonic else banks.store).of_lanes(size, 64)
    total = 0
    for phase in set(phases):
        starts = [lane * lane_bytes // 4 for lane in range(64) if phases[lane] == phase]
        words = {start + n for start in starts for n in range(size // 4)}
        total += np.bincount(np.array(sorted(words)) % banks.count).max()
    return total * (2 if re.match(r"ds_[a-z]+2", mnemonic) else 1)


@pytest.mark.parametrize("way", ["read", "write"])
@pytest.mark.parametrize(
    ("pattern", "by_index"),
    [
        pytest.param(name, index, marks=[pytest.mark.slow] * (index or name not in QUICK))
        for name in PATTERNS
        for index in (False, True)
    ],
)
def test_requests_and_wavefronts_are_those_of_the_back_ends_instructions(pattern, by_index, way):
    (module, listings), (type, stride) = compiled(by_index), PATTERNS[pattern]
    x = np.ones(64, DTYPES[type])
    options = {"target": "mi300x", "timing": True, "check": False}
    counters = simwarp.launch(module[f"{way}_{pattern}"], 1, 64, (x,), **options).timing.counters
    mnemonics = re.findall(rf"ds_{way}\w+", listings[f"{way}_{pattern}"])
    word = "load" if way == "read" else "store"
    counted = [getattr(counters, f"shared_{word}_{what}") for what in ("requests", "wavefronts")]
    assert counted == [len(mnemonics), sum(wavefronts(m, stride * x.itemsize) for m in mnemonics)]


@cuda.jit
def striped(out):
    tile, t = cuda.shared.array(256, np.float32), cuda.threadIdx.x
    for n in range(4):
        tile[4 * t + n] = 4 * t + n
    cuda.syncthreads()
    out[t] = tile[t] + tile[t + 64] + tile[t + 128] + tile[t + 192]


def test_a_python_kernel_is_merged_by_its_targets_rule_and_keeps_its_values():
    for target, loads in [("mi300x", 2), ("h100", 2 * 4)]:
        out = np.zeros(64, np.float32)
        report = simwarp.launch(striped, 1, 64, (out,), target=target, timing=True)
        assert out.tolist() == list(range(384, 640, 4))
        assert report.timing.counters.shared_load_requests == loads
        assert ("not validated against hardware" in str(report)) == (target == "mi300x")
