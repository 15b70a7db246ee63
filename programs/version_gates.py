"""One kernel that adapts to each target at compile time, and what the feature gates refuse."""

import numpy as np

import simwarp
from simwarp import Version, cuda
from simwarp.lib import ascend
from simwarp.targets import target_names


@cuda.jit
def warp_sum(x, out):
    total = x[cuda.threadIdx.x]
    if "warp_reduce_float" in cuda.target.features:
        total = ascend.warp_reduce_add_sync(total)
    else:
        distance = cuda.warpsize // 2
        while distance:
            total += cuda.shfl_xor_sync(cuda.full_mask, total, distance)
            distance //= 2
    if cuda.laneid == 0:
        out[0] = total
        out[1] = cuda.target.vendor == "nvidia" and cuda.target.version >= Version(10)


FLOAT_MAXIMUM = """.version {version}
.target {architecture}
.address_size 64
.visible .entry maximum(.param .u64 out) {{
    .reg .b64 %out;
    .reg .b32 %lane;
    .reg .f32 %x;
    ld.param.u64 %out, [out];
    mov.u32 %lane, %laneid;
    cvt.rn.f32.u32 %x, %lane;
    redux.sync.max.f32 %x, %x, -1;
    atom.exch.b32 %x, [%out], %x;
}}"""


def float_maximum(version, architecture, target):
    """The greatest lane number, or why the module is refused."""
    out = np.zeros(1, np.float32)
    try:
        ptx = FLOAT_MAXIMUM.format(version=version, architecture=architecture)
        simwarp.launch(simwarp.load_source(ptx, "ptx")["maximum"], 1, 32, (out,), target=target)
    except simwarp.CompileError as error:
        return error.message.splitlines()[-1].split(": ", 1)[-1]
    return out[0]


def main():
    print(f"{'target':11}{'version':9}{'packed':>7}{'sum':>7}  {'Blackwell':11}by")
    for target in map(simwarp.get_target, target_names()):
        x, out = np.arange(target.warp_size, dtype=np.float32), np.zeros(2, np.float32)
        report = simwarp.launch(warp_sum, 1, target.warp_size, (x, out), target=target)
        np.testing.assert_equal(out, [x.sum(), target.architecture == "sm_100"])
        used = [f"{n} {op}" for op, n in report.opcodes.items() if "shfl" in op or "redu" in op]
        print(
            f"{target.name:11}{target.version!s:9}{target.version.packed:7}{out[0]:7.0f}  "
            f"{bool(out[1])!s:11}{', '.join(used)}"
        )

    print("\nPTX needs three things: a .version, a .target and a machine that has the feature.\n")
    for *case, runs in [
        ("8.6", "sm_100a", "b200", True),
        ("8.5", "sm_100a", "b200", False),
        ("8.7", "sm_120a", "b200", False),
        ("8.6", "sm_100a", "h100", False),
    ]:
        outcome = float_maximum(*case)
        np.testing.assert_equal(outcome == 31, runs)
        print("PTX {} for {} on {}:".format(*case), outcome)


if __name__ == "__main__":
    main()
