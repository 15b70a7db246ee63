"""More tuned kernels in varied styles."""

import attrs
import numpy as np
from workloads import alike, family, integers, uniform, zeros

f16, f32, f64, i32 = np.float16, np.float32, np.float64, np.int32
CASES = []


def add(source, name, args, variants, shared_bytes=0):
    for case in family(name, args, variants, f"{source}.cu"):
        CASES.append(attrs.evolve(case, shared_bytes=shared_bytes))


def product(m, n, k, dtype=f32, result=f32):
    def arguments(r):
        factors = [uniform(r, size * k, dtype=dtype) for size in (m, n)]
        return [*factors, zeros(m, n, dtype=result), i32(n), i32(k)]

    return arguments


def heads(r, count=264, keys=64):
    return [
        *(uniform(r, count, n, 32) for n in (128, keys, keys)),
        zeros(count, 128, 32),
        i32(keys),
    ]


def systems(r, n=792 * 128):
    triangles = uniform(r, 36, n, dtype=f64)
    triangles[[i * (i + 3) // 2 for i in range(8)]] += 9
    return [triangles, uniform(r, 8, n, dtype=f64), i32(n)]


def sparse(r, n=16896):
    starts = np.append(0, np.minimum(r.geometric(1 / 20, n), 96).cumsum()).astype(i32)
    entries = [integers(r, 0, n, starts[-1]), uniform(r, starts[-1])]
    return [starts, *entries, uniform(r, n, 64), zeros(n, 64)]


def pixels(r, n=20 << 20):
    return [r.normal(120, 30, n).clip(0, 255).astype(np.uint8), zeros(256, dtype=np.uint32), i32(n)]


add(
    "products",
    "ladder",
    product(1536, 1408, 96),
    alike("tile4", (22, 24)) | alike("vector warped squeezed", (11, 12)),
)
add("products", "linear", product(1024, 1024, 224), alike("two four tight", (16, 16), 128))
add(
    "products",
    "hmma",
    product(1536, 1408, 768, f16, f16),
    alike("plain swizzled squeezed", (11, 12)),
)
add("products", "frag", product(1280, 1280, 512, f16), alike("direct staged", (20, 20), 128))
add("layers", "attend", heads, alike("thread capped", 264, 128) | alike("pair", 264))
add(
    "layers",
    "lnorm",
    lambda r: [uniform(r, 3168, 2048), uniform(r, 2048), zeros(3168, 2048)],
    alike("block", 3168) | alike("warp capped", 792, 128),
)
add(
    "layers",
    "planes",
    lambda r: [uniform(r, 40, 8, 66, 66), uniform(r, 8, 9, 16), zeros(40, 16, 64, 64)],
    alike("one", (32, 40), 128) | alike("four capped", (8, 40), 128),
)
add(
    "layers",
    "wave",
    lambda r: [uniform(r, 52, 260, 260), uniform(r, 52, 260, 260)],
    alike("queue tile", (8, 32, 4), (32, 8)) | alike("rows", (8, 32, 4), (32, 2)),
)
add("layers", "cholesky", systems, alike("free capped", 792, 128))
add(
    "layers",
    "nearest",
    lambda r: [uniform(r, 67584, 4), uniform(r, 80, 4), zeros(16, 67584), i32(80)],
    alike("single", 264) | alike("capped", 264, 128),
    shared_bytes=80 * 16,
)
add(
    "primitives",
    "segsort",
    lambda r: [integers(r, 0, 1 << 30, 660, 1024)],
    {"shared": (660, 512), "four": (660, 256), "sixteen": (660, 64)},
)
add(
    "primitives",
    "rowscan",
    lambda r: [integers(r, 0, 100, 660, 8192), zeros(660, 8192, dtype=i32)],
    alike("chunks raking", 660) | alike("wide", 660, 1024),
)
add(
    "primitives",
    "moments",
    lambda r: [uniform(r, 10 << 20) + 1, zeros(2), i32(10 << 20)],
    {"strided": (1056, 256), "batched": (264, 512)},
)
add(
    "primitives",
    "spmm",
    sparse,
    {"column": (4224, 256), "shuffle": (4224, 128), "octet": (528, 256)},
)
add("primitives", "levels", pixels, alike("block warps", 528) | alike("lanes", 132, 1024))
