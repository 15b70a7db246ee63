"""Launches of kernels.cu. `Map` stands for a tensor map of the array that it holds."""

import zlib
from typing import NamedTuple

import ml_dtypes
import numpy as np

BYTES = 4096
bf16 = ml_dtypes.bfloat16
i32 = np.int32


class Map(NamedTuple):
    array: np.ndarray
    box: tuple
    swizzle: int = 0
    fill: str = "zero"


def noise(r, shape, dtype=np.uint8):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(r.bytes(size), dtype).reshape(shape).copy()


def load(shape, dtype, box, at, swizzle=0, fill="zero", offset=0, columns=None, kernel="load"):
    def arguments(r):
        array = noise(r, shape, dtype)[..., :columns]
        size = np.prod(box) * array.itemsize
        coordinates = np.array([*at, 0, 0, 0, 0], i32)
        numbers = i32(len(box)), i32(offset), i32(size)
        return [Map(array, box, swizzle, fill), noise(r, BYTES), coordinates, *numbers]

    return kernel, arguments


def store(dtype, box, at, swizzle=0, which=0, columns=None):
    def arguments(r):
        array = noise(r, (12, 64), dtype)[:, :columns]
        return [Map(array, box, swizzle), noise(r, BYTES), *map(i32, at), i32(which)]

    return "store", arguments


def reduce(kernel, dtype):
    """Every pair of special values, then values that are close, then any bits."""

    def arguments(r):
        bits = np.dtype(f"u{np.dtype(dtype).itemsize}")
        a, b = noise(r, (2, BYTES // bits.itemsize), bits)
        special = np.array([0, 1, 2, 3], bits)
        if np.dtype(dtype).kind not in "iu":
            info = ml_dtypes.finfo(dtype)
            values = [0, info.smallest_subnormal, info.tiny, info.max, np.inf, np.nan]
            special = np.array(values, dtype).view(bits)
            special = np.append(special, special[2:3] + 1)
        special = np.append(special, special | bits.type(1 << 8 * bits.itemsize - 1))
        count = len(special) ** 2
        a[:count], b[:count] = np.repeat(special, len(special)), np.tile(special, len(special))
        close = slice(count, count + 200)
        b[close] = a[close] ^ (b[close] >> 5)
        return [a, b.view(np.uint8)]

    return kernel, arguments


CASES = {
    "inside": load((12, 64), np.uint16, (5, 24), (16, 3)),
    "by_pointer": load((12, 64), np.uint16, (5, 24), (16, 3), kernel="load_by_pointer"),
    "past_the_end": load((12, 64), np.uint16, (8, 32), (48, 9), columns=59),
    "before_the_start": load((12, 16), np.float32, (8, 32), (-4, -3)),
    "wholly_outside": load((12, 16), np.float32, (2, 8), (64, 0)),
    "nan_f16": load((4, 16), np.float16, (4, 16), (8, 2), fill="nan", columns=13),
    "nan_bf16": load((4, 16), bf16, (4, 16), (8, 2), fill="nan"),
    "nan_f32": load((4, 16), np.float32, (4, 16), (8, 2), fill="nan", columns=13),
    "nan_f64": load((4, 16), np.float64, (4, 16), (8, 2), fill="nan"),
    "swizzle_32": load((20, 64), np.uint16, (18, 16), (8, 4), 32),
    "swizzle_64": load((20, 64), np.uint16, (18, 32), (40, 4), 64),
    "swizzle_128": load((20, 64), np.uint16, (18, 64), (-8, 1), 128),
    "swizzle_off_boundary": load((20, 64), np.uint16, (10, 64), (0, 1), 128, offset=384),
    "swizzle_narrow_box": load((20, 64), np.uint16, (10, 16), (0, 1), 128),
    "swizzle_odd_box": load((20, 64), np.uint16, (10, 24), (0, 1), 64),
    "one_dimension": load((100,), np.uint8, (64,), (48,)),
    "three_dimensions": load((3, 5, 8), np.int64, (2, 4, 4), (6, 2, 1), 32),
    "five_dimensions": load((2, 3, 2, 3, 8), i32, (2, 2, 2, 2, 4), (4, 2, -1, 1, 0)),
    "store_inside": store(np.uint16, (5, 24), (16, 3)),
    "store_past_the_end": store(np.uint16, (8, 32), (48, 9), columns=56),
    "store_ragged": store(np.uint16, (8, 32), (48, 9), columns=59),
    "store_swizzled": store(np.uint16, (10, 64), (0, 1), 128),
    "store_narrow_box": store(np.uint16, (10, 16), (0, 1), 64),
    "box_add_f32": store(np.float32, (8, 32), (48, 9), which=1),
    "box_add_bf16": store(bf16, (8, 32), (8, 1), 64, which=1),
    "box_min_s32": store(i32, (8, 32), (8, 1), which=2),
    "box_xor_u32": store(np.uint32, (8, 32), (8, 1), which=3),
    "mbarrier_steps": ("mbarrier_steps", lambda r: [np.zeros(24, i32)]),
}
for _dtype, _kernels in {
    np.float16: "add_f16 min_f16",
    bf16: "add_bf16 max_bf16",
    np.float32: "add_f32",
    np.float64: "add_f64",
    np.uint32: "add_s32 min_s32 max_u32 inc_u32 dec_u32 and_b32 xor_b32",
    np.uint64: "add_u64 max_s64 min_u64 or_b64",
}.items():
    CASES |= {kernel: reduce(kernel, _dtype) for kernel in _kernels.split()}


def arguments(name):
    return CASES[name][1](np.random.RandomState(zlib.crc32(name.encode())))


def written(name, args):
    """The array that the kernel changes. Of a tensor, that includes the padding of its rows."""
    if CASES[name][0].startswith("load"):
        return args[1]
    return args[0].array.base if isinstance(args[0], Map) else args[0]
