"""Launches that the h100's figures are read from. They calibrate the model, and do not test it."""

from functools import partial

import numpy as np
from workloads import Case, zeros

i32, u32 = np.int32, np.uint32
CASES = []


def case(kernel, grid, block, *args, source="memory.cu", shared_bytes=0):
    """A float stands for a buffer of so many megabytes, and an integer for itself."""

    def arguments(_):
        return [zeros(int(a * 2**18), dtype=u32) if type(a) is float else u32(a) for a in args]

    words = [kernel, f"{grid}x{block}", *(f"{a:g}" if type(a) is float else str(a) for a in args)]
    name = "_".join(words + [str(shared_bytes)] * bool(shared_bytes))
    CASES.append(Case(name, source, kernel, grid, block, arguments, name, shared_bytes))


for blocks, threads in (1, 32), (132, 256), (13200, 32), (13200, 512), (13200, 1024):
    case("empty", blocks, threads, source="launch.cu")
for megabytes in 4, 16, 64:
    case("stream_read", megabytes * 256, 256, float(megabytes), 1.0, source="launch.cu")
    case("stream_write", megabytes * 256, 256, float(megabytes), source="launch.cu")
for stride in 2, 32:
    case("sparse_write", 16384 // stride, 256, 16.0, stride, source="launch.cu")
for threads in 32, 256, 1024:
    for waves in 1, 11:
        case("turnover", 132 * waves, threads, 1.0, shared_bytes=200_000)

for megabytes in 8, 128:
    mask = megabytes * 2**16 - 1
    for blocks, threads, together in (1, 32, 5), (1, 32, 0), (132, 32, 5), (132, 32, 0):
        case("hop_1", blocks, threads, float(megabytes), 1.0, mask, together, 16, 0)
mask = 2**23 - 1
case("hop_1", 1, 1, 128.0, 1.0, mask, 0, 64, 0)
case("hop_1", 1, 32, 128.0, 1.0, mask, 0, 64, 0)
case("hop_1", 132, 32, 128.0, 1.0, mask, 5, 64, 0)
case("hop_1", 132, 256, 128.0, 1.0, mask, 5, 32, 1)
case("hop_4", 16, 32, 128.0, 1.0, mask, 0, 32, 0)
for threads in 128, 256, 512, 1024:
    case("hop_1", 132, threads, 128.0, 1.0, mask, 5, 16, 0)
case("hop_4", 132, 128, 128.0, 1.0, mask, 5, 16, 0)
for together in 0, 2, 3, 5:
    case("hop_4", 132, 1024, 128.0, 1.0, mask, together, 2, 0)
    case("hop_4", 132, 1024, 4.0, 1.0, 2**18 - 1, together, 8, 0)

for megabytes in 4, 16, 32:
    case("copy_words", megabytes * 256, 256, float(megabytes), float(megabytes))
case("copy_word", 16384, 256, 16.0, 16.0)
case("copy_word", 4096, 1024, 16.0, 16.0)
for together in 0, 3, 4, 5:
    case("scatter", 528, 256, 4.0, 2**20 - 1, together, 8 << together // 2)
case("scatter", 528, 256, 64.0, 2**24 - 1, 0, 4)
for mask, together in (2**20 - 1, 0), (2**20 - 1, 5), (4095, 0), (255, 0):
    case("scatter_add", 528, 256, 4.0, mask, together, 4 << together // 2)
for pitch in 256, 264, 257:
    case("columns", 132, 128, 20.0, 1.0, pitch, 256)

case("fences", 1, 32, 1.0, 32, 0)
case("fences", 1, 32, 1.0, 32, 1)
case("matches", 1, 32, 1.0, 256, 1)
case("matches", 1, 32, 1.0, 256, 32)
case("matches", 1, 1024, 1.0, 64, 8)
case("bulk", 1, 1, 1.0, 64)
case("bulk", 1, 1, 1.0, 192)
for blocks in 1, 132:
    case("jumps_32", blocks, 32, 1.0, 0)
    case("jumps_256", blocks, 32, 1.0, 0)
case("constants", 1, 32, 1.0, 256, 0, 1)
case("constants", 1, 32, 1.0, 256, 16, 1)
case("constants", 1, 1024, 1.0, 256, 0, 1)
case("constants", 1, 1024, 1.0, 64, 0, 8)
for blocks, threads in (132, 256), (1056, 256), (264, 1024):
    case("barriers", blocks, threads, 1.0, 128)
for threads in 32, 1024:
    for lanes in 0, 0x5555_5555, 0xFFFF_FFFF:
        case("branches", 1, threads, 1.0, 128, lanes)
for mask in 15, 1023:
    case("shared_float_adds", 1, 1024, 1.0, mask, 8)
for stride in 2, 4, 8, 32:
    for load in 0, 1:
        for count in sorted({1, min(stride, 4), min(stride, 8)}):
            case("records", 16384 // stride, 256, 16.0, stride, count, load, 1)
case("records", 2048, 256, 16.0, 8, 4, 0, 0)
case("records", 2048, 256, 16.0, 8, 4, 1, 0)
case("records", 16384, 256, 16.0, 1, 8, 0, 0)
case("records", 16384, 256, 16.0, 1, 8, 1, 0)
for steps in 0, 1, 33:
    case("first_touch", 1, 1, 1.0, 1.0, steps, source="launch.cu")
case("first_touch", 132, 256, 1.0, 1.0, 0, source="launch.cu")
for blocks in 132, 1056:
    case("copy_word", blocks, 256, 2.0, 2.0)
for blocks in 1, 264:
    for spread in 0, 7:
        case("local_stores", blocks, 256, 1.0, 256, spread)

atomic = partial(case, source="atomics.cu")
for mode in "most", "exchange", "swap", "swap_wide":
    for threads, lanes, stride in (
        (32, 1, 1),
        (32, 32, 1),
        (1024, 1, 1),
        (1024, 32, 1),
        (1024, 8, 32),
        (1024, 32, 0),
    ):
        atomic(f"shared_{mode}", 1, threads, 1.0, 64, lanes, stride)
    for lanes, stride in (32, 1), (32, 16), (1, 0), (4, 0):
        atomic(f"global_{mode}", 132, 512, 16.0, 8, lanes, stride)
for kind in "most", "float":
    for together in 1, 2, 4:
        atomic(f"runs_{kind}", 528, 256, 16.0, together, 8)
for lines, apart in (1, 1), (2, 1), (4, 1), (8, 1), (2, 2), (2, 4), (16, 1):
    atomic("hot_lines", 132, 256, 1.0, lines, apart, 16)
for most in 2, 8, 32:
    for meet in 0, 1:
        atomic("parting", 1, 32, 1.0, 8, most, meet)

core = partial(case, source="core.cu")
for threads in 128, 384:
    core("outer_alone", 132, threads, 1.0, 128, 1)
    for apart in 1, 2, 8:
        core("outer_vectors", 132, threads, 1.0, 128, apart)
    core("outer_words", 132, threads, 1.0, 128, 1)
    core("products_alone", 132, threads, 1.0, 128)
    core("products_loaded", 132, threads, 1.0, 128)
core("outer_doubles", 132, 256, 1.0, 64, 1)
for apart, stores in (1, 0), (2, 0), (32, 0), (1, 1):
    core("shared_vectors", 132, 512, 1.0, 64, apart, stores)
for threads, words in (32, 16), (512, 16), (512, 64), (1024, 128):
    for stores in 0, 1:
        core("locals", 132, threads, 1.0, 1024 // words, words, stores)
core("locals", 132, 1024, 1.0, 0, 32, 0)
for length in 256, 1024, 4096:
    for threads, rounds in (32, 1), (128, 1), (512, 1), (128, 4):
        core(f"straight_{length}", 132, threads, 1.0, rounds)
for lines in 32, 256, 8192:
    core("same_lines", 132, 256, 1.0, 1.0, lines, 256)
for threads in 256, 384, 512, 640, 768:
    core("locals", 132, threads, 1.0, 4, 128, 1)

tiles = partial(case, source="tiles.cu")
for stages in 1, 4:
    for pieces in 2, 4, 8, 16:
        tiles(f"panels_{stages}", 256, 128, 8.0, pieces, 16, 32)
    tiles(f"panels_{stages}", 1, 128, 8.0, 4, 1, 32)
for pieces in 4, 8:
    tiles("panels_4", 132, 128, 8.0, pieces, 12, 64)
    tiles("panels_4", 528, 128, 8.0, pieces, 24, 32)
    tiles("panels_4", 1024, 128, 8.0, pieces, 32, 16)
for blocks in 128, 256:
    tiles("fragments", blocks, 256, 16.0, 16)
for threads in 32, 256:
    tiles("round_trips", 132, threads, 1.0, 256, 0)
for chains in 1, 8:
    tiles(f"roots_{chains}", 132, 128, 1.0, 32)
for size in 4, 16:
    for together in 1, 4, 8:
        for apart in 1, 8:
            tiles(f"pieces_{size}", 4, 256, 1.0, together, apart, 32)

order = partial(case, source="order.cu")
for local in 0, 1:
    for misser in 0, 1, 2, 4, 8:
        order("behind", 1, 256, 2.0, misser, local, 64)
for past in 0, 1:
    order("behind_copy", 1, 32, 2.0, past, 64)
for count, stride in (2, 2), (4, 4), (8, 8), (4, 16), (4, 32):
    for loads in 0, 1:
        for threads, rows in (32, 8), (256, 8), (1024, 4):
            megabytes = max(132 * threads * rows * stride / 2**17, 1.0)
            order(f"bursts_{count}_{loads}", 132, threads, megabytes, stride, rows)
for stores, shuffles in (0, 80), (4, 80), (8, 80), (16, 80), (32, 80), (32, 0), (64, 160):
    order("backlog", 132, 256, 16.0, stores, shuffles, 16)
for words in 1, 4:
    for lines in 4, 16, 32, 48, 64, 128, 256:
        order(f"hot_{words}", 1024, 128, 1.0, lines)
# Shared memory leaves L1 few lines for its misses.
for shared_bytes in 150_000, 190_000, 225_000:
    for together in 0, 3:
        case("hop_4", 132, 1024, 4.0, 1.0, 2**18 - 1, together, 8, 0, shared_bytes=shared_bytes)
