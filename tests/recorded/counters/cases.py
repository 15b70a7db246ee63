"""One access pattern each."""

import numpy as np

from tests.support.recorded import Case

i32, u32 = np.int32, np.uint32
GLOBAL = (
    "global_load_requests",
    "global_load_sectors",
    "global_store_requests",
    "global_store_sectors",
)
SHARED = ("shared_load_wavefronts", "shared_store_wavefronts")
CASES = []


def arrays(rng, width, inputs, outputs):
    """Random input and cleared output, counted in elements of `width` bytes."""
    return [
        rng.randint(0, 256, inputs * width, dtype=np.uint8),
        np.zeros(outputs * width, np.uint8),
    ]


def strided(name, kind, width, stride, offset=0, lanes=0xFFFFFFFF, grid=2, block=128):
    """Thread t loads or stores element offset + t * stride."""
    n = offset + grid * block * max(stride, 1)

    def args(rng):
        return [*arrays(rng, width, n, n), i32(stride), i32(offset), u32(lanes)]

    CASES.append(
        Case(name, "access.cu", f"{kind}_strided_{width}", grid, block, args, counters=GLOBAL)
    )


def indexed(name, kind, width, pattern, n=4096):
    """Thread t of 256 loads or stores element pattern(t, rng); a negative one is skipped."""

    def args(rng):
        return [*arrays(rng, width, n, n), pattern(np.arange(256), rng).astype(i32)]

    CASES.append(Case(name, "access.cu", f"{kind}_indexed_{width}", 2, 128, args, counters=GLOBAL))


def shared(name, kind, width, pattern, n=1024):
    """The same in shared memory, with 128 threads."""

    def args(rng):
        return [*arrays(rng, width, n, n), pattern(np.arange(128), rng).astype(i32), i32(n)]

    CASES.append(Case(name, "access.cu", f"shared_{kind}_{width}", 1, 128, args, counters=SHARED))


strided("load_unit", "load", 4, 1)
strided("load_stride_2", "load", 4, 2)
strided("load_stride_32", "load", 4, 32)
strided("load_misaligned", "load", 4, 1, offset=1)
strided("load_broadcast", "load", 4, 0)
strided("load_masked", "load", 4, 1, lanes=0x00F000FF)
strided("load_bytes", "load", 1, 1)
strided("load_16_bytes_misaligned", "load", 16, 1, offset=1)
strided("store_halves_stride_3", "store", 2, 3)
strided("store_8_bytes_misaligned", "store", 8, 1, offset=3)
indexed("load_random", "load", 4, lambda t, r: r.randint(0, 512, t.size))
indexed("load_16_bytes_repeated", "load", 16, lambda t, r: t % 8)
indexed("store_random", "store", 4, lambda t, r: r.permutation(512)[t])

shared("shared_unit", "load", 4, lambda t, r: t)
shared("shared_stride_2", "load", 4, lambda t, r: 2 * t)
shared("shared_column", "load", 4, lambda t, r: t % 32 * 32 + t // 32)
shared("shared_column_swizzled", "load", 4, lambda t, r: t % 32 * 32 + (t // 32 ^ t % 32))
shared("shared_multicast", "load", 4, lambda t, r: t // 4 % 8 * 16)
shared("shared_bytes", "load", 1, lambda t, r: t * 6)
shared("shared_8_bytes_pairs", "load", 8, lambda t, r: t // 2)
shared("shared_8_bytes_repeated", "load", 8, lambda t, r: t % 16)
shared("shared_16_bytes_broadcast", "load", 16, lambda t, r: t // 32)
shared("shared_16_bytes_stride_2", "load", 16, lambda t, r: 2 * t)
shared("shared_store_stride_8", "store", 4, lambda t, r: 8 * t)
shared("shared_store_16_bytes_masked", "store", 16, lambda t, r: np.where(t % 32 < 8, t, -1))
