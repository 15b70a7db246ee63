"""What students are likely to answer, for each exercise of the course.

A mistake is a change to the solution: the old text, the new text, and words of the hint that it
should get.
"""

MISTAKES = {
    "few_warps": [
        ("32", "64", "Count the warps"),
        ("32", "0", "whole number"),
        ("32", "200 / 7", "whole number"),
        ("32", "2048", "whole number"),
    ],
    "adds_one": [
        ("i < n", "i <= n", "last element"),
        ("gridDim.x * blockDim.x", "blockDim.x", "whole grid"),
        (
            "i = first; i < n; i += gridDim.x * blockDim.x",
            "i = 4 * first; i < n && i < 4 * first + 4; i++",
            "32 elements in a row",
        ),
    ],
    "like_with_like": [
        ("np.sort(x)", "x.sort()", "Keep all"),
        ("np.sort(x)", "np.unique(x)", "Keep all"),
        ("np.sort(x)", "list(np.where(np.arange(1024) % 32 == 5, 2**30, 1))", "32 slow lanes"),
    ],
    "no_warp_splits": [
        ("2 * (t % 32) + t / 32", "2 * t", "exactly one thread"),
        ("2 * (t % 32) + t / 32", "63 - t", "warp 0"),
    ],
    "all_lanes_know": [
        ("shfl_xor", "shfl_up", "read each other"),
        ("(16, 8", "(8", "read each other"),
        ("FULL, total, distance", "total, distance", "read each other"),
        ("FULL", "0xFFFF", "Every lane"),
    ],
    "scans": [
        ("if (lane >= distance) ", "", "if it exists"),
        ("int below = __", "int below = lane < distance ? 0 : __", "All 32 lanes"),
    ],
    "sums_in_order": [
        ("cuda.syncthreads()\n        tile", "cuda.syncwarp()\n        tile", "overwrite"),
        ("cuda.syncthreads()\n        tile", "cuda.threadfence()\n        tile", "overwrite"),
        ("cuda.syncthreads()\n        tile", "cuda.sync_threads()\n        tile", "lacks order"),
    ],
    "reduces": [
        ("atomicAdd(total, partial[0])", "*total += partial[0]", "use an atomic"),
        ("__syncthreads();", "if (t < half) __syncthreads();", "under the if"),
        ("if (t == 0)", "", "Each round"),
    ],
    "coalesces": [
        ("np.asfortranarray(matrix)", "matrix.T", "must stay"),
        ("np.asfortranarray(matrix)", "matrix.T.copy()", "must stay"),
        ("np.asfortranarray(matrix)", "matrix.T.reshape(256, 64)", "must stay"),
        ("np.asfortranarray(matrix)", "matrix.flatten('F')", "must stay"),
        ("asfortranarray", "ascontiguousarray", "column-major"),
    ],
    "brightens": [("row * width + column", "column * width + row", "pixel's row")],
    "swizzles": [
        ("row ^ column", "row", "its own place"),
        ("row ^ column", "row + column", "its own place"),
        ("row ^ column", "(row + column) / 32", "its own place"),
        ("row ^ column", "31 - column", "differ in every row"),
        ("return ", "", "its own place"),
    ],
    "transposes": [
        ("[32][33]", "[33][32]", "should be odd"),
        ("[32][33]", "[32][34]", "should be odd"),
        ("tile[x][y]", "tile[y][x]", "must agree"),
    ],
    "loads_striped": [
        ("    exchange.striped_to_blocked_shuffle(items)\n", "", "Exchange them"),
        ("    exchange.", "        exchange.", "Exchange them"),
        ("i * 32 + lane", "lane * 32 + i", "Exchange them"),
    ],
    "stores_well": [
        ("True", "False", "same bank"),
        ("ViaLDS", "", "four paths"),
        ("StorePath.VGPRToGlobalMemoryViaLDSWithBuffer", "'buffer'", "four paths"),
    ],
    "overlaps": [
        ("wait_group(1)", "wait_group(0)", "may stay unfinished"),
        ("wait_group(1)", "wait_all()", "may stay unfinished"),
        ("wait_group(1)", "wait_group(3)", "Two groups"),
    ],
    "fills_it": [
        ("512", "256", "slots for 2,048"),
        ("512", "2048", "whole number"),
        ("512", "2048 / 4", "whole number"),
    ],
    "waits_once": [("held[16]", "held[8]", "Lane t"), ("= held[i]", "= from[i]", "Lane t")],
    "is_portable": [
        ("cuda.warpsize // 2", "32", "half of the warp"),
        ("cuda.warpsize // 2", "cuda.warpsize", "half of the warp"),
        ("cuda.warpsize // 2", "cuda.warpsize / 2", "half of the warp"),
    ],
    "keeps_one_running": [
        (" && step > 0", "", "first step"),
        ("<1>", "<0>", "Keep the <1>"),
        ("STAGES);\n}", "STAGES)\n}", "first step"),
    ],
    "doubles_all": [
        ("(n + 255) / 256, 256", "1, n", "at most 1,024"),
    ],
    "reuses_safely": [
        ("consumed.wait(copying)", "consumed.synchronize()", "not the host"),
        ("consumed.wait(copying)", "cuda.synchronize()", "not the host"),
        ("consumed.wait(copying)", "consumed.wait(computing)", "next row"),
        ("consumed.wait(copying)", "copying.wait(consumed)", "next row"),
    ],
    "orders_chunks": [("cudaDeviceSynchronize()", "cudaStreamSynchronize(streams[0])", "both")],
    "finds_maxima": [
        (', other=-float("inf")', "", "with other="),
        ('-float("inf")', "0", "never wins"),
        ("columns < width", "columns <= width", "Mask the load"),
    ],
    "fuses": [
        (" - tl.max(values)", "", "overflow"),
        ("tl.exp", "np.exp", "before tl.exp"),
    ],
    "handles_edges": [
        (
            "    float sum = 0;",
            "    if (row >= n || column >= n) return;\n    float sum = 0;",
            "zeros",
        ),
        ("    if (row < n && column < n)\n", "", "Guard the store"),
    ],
    "is_fast": [("        __syncthreads();\n    }", "    }", "filled again")],
}
