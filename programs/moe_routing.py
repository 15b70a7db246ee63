"""A mixture-of-experts batched GEMM that gathers its tokens by each of trtllm-gen's four modes."""

import numpy as np

import simwarp
from simwarp import cuda
from simwarp.lib import RouteImpl, TokenLoad, upstream_refusals

TOKENS, TOP_K, EXPERTS = 24, 2, 8
K, N = 144, 64
TILE_TOKENS, TILE_K = 8, 32


@cuda.jit(device=True)
def first_tile(counts, expert, tile_tokens):
    """Each expert's rows are padded to whole tiles, and an empty expert gets none."""
    tiles = 0
    for earlier in range(expert):
        tiles += (counts[earlier] + tile_tokens - 1) // tile_tokens
    return tiles


@cuda.jit
def build_routes(choices, tile_tokens, route_map, rows, tile_experts, limits, tiles_used):
    """One block, with a thread for each choice. Padded entries of the map are left as they are."""
    counts, thread = cuda.shared.array(EXPERTS, np.int32), cuda.threadIdx.x
    if thread < EXPERTS:
        counts[thread] = 0
    cuda.syncthreads()
    token, choice = divmod(thread, choices.shape[1])
    expert = choices[token, choice]
    rank = cuda.atomic.add(counts, expert, 1)
    cuda.syncthreads()
    start = first_tile(counts, expert, tile_tokens) * tile_tokens
    row = rows[token, choice] = start + rank
    route_map[row] = token
    if rank % tile_tokens == 0:
        tile_experts[row // tile_tokens] = expert
        limits[row // tile_tokens] = min(row + tile_tokens, start + counts[expert])
    if thread == 0:
        tiles_used[0] = first_tile(counts, EXPERTS, tile_tokens)


def route(choices, tile_tokens):
    """The route map, each choice's row, each tile's expert and limit, and the tiles in use."""
    singles = min(choices.max() + 1, choices.size)
    tiles = singles + (choices.size - singles) // tile_tokens
    garbage = np.random.default_rng(1).integers(
        -(2**31), 2**31, (tile_tokens + 2) * tiles, np.int32
    )
    route_map, tile_experts, limits = np.split(garbage, [-2 * tiles, -tiles])
    tables = route_map, np.zeros_like(choices), tile_experts, limits, np.zeros(1, np.int32)
    simwarp.launch(build_routes, 1, choices.size, (choices, tile_tokens, *tables), target="b200")
    return tables


@cuda.jit
def pad(tokens, rows, padded):
    """The extra pass that NO_ROUTE needs, and that routing saves."""
    token, feature = cuda.blockIdx.x, cuda.threadIdx.x
    for row in rows[token]:
        padded[row, feature] = tokens[token, feature]


@cuda.jit
def batched_gemm(load, tokens, weights, route_map, tile_experts, limits, tiles_used, out):
    tile, feature = cuda.blockIdx.x, cuda.threadIdx.x
    if tile >= tiles_used[0]:
        return
    first, limit, expert = tile * TILE_TOKENS, limits[tile], tile_experts[tile]
    storage, sums = load.storage(), cuda.local.array(TILE_TOKENS, np.float32)
    own_weights = cuda.local.array(TILE_K, np.float32)
    for row in range(TILE_TOKENS):
        sums[row] = 0
    for step, column in enumerate(range(0, K, TILE_K)):
        load.start(storage, tokens, route_map, first, limit, column)
        for k in cuda.literal_unroll(range(TILE_K)):  # past K, the tile holds zeros
            own_weights[k] = weights[expert, min(column + k, K - 1), feature]
        load.wait(storage, step)
        for k in cuda.literal_unroll(range(TILE_K)):
            for row in cuda.literal_unroll(range(TILE_TOKENS)):
                sums[row] += storage.tile[row, k] * own_weights[k]
        cuda.syncthreads()
    for row in range(TILE_TOKENS):
        if first + row < limit:
            out[first + row, feature] = sums[row]


def main():
    random = np.random.default_rng(0)
    tokens = random.integers(-4, 5, (TOKENS, K)).astype(np.float32)
    weights = random.integers(-4, 5, (EXPERTS, K, N)).astype(np.float32)
    popular = np.tile(np.array([0, 2, 3, 5, 7], np.int32), (TOKENS, 1))
    choices = random.permuted(popular, axis=1)[:, :TOP_K].copy()
    route_map, rows, tile_experts, limits, tiles_used = route(choices, TILE_TOKENS)
    padded = np.full((len(route_map), K), np.nan, np.float32)
    simwarp.launch(pad, TOKENS, K, (tokens, rows, padded), target="b200")

    reports = {}
    for impl in RouteImpl:
        load = TokenLoad(impl, np.float32, TILE_TOKENS, TILE_K)
        source = load.source(padded if impl.uses_no_route else tokens)
        out = np.zeros((len(route_map), N), np.float32)
        arguments = load, source, weights, route_map, tile_experts, limits, tiles_used, out
        reports[str(impl)] = simwarp.launch(
            batched_gemm, len(limits), N, arguments, target="b200", timing=True
        )
        np.testing.assert_array_equal(
            out[rows], np.einsum("tk,tckn->tcn", tokens, weights[choices])
        )

    print(
        f"{TOKENS} tokens choose {TOP_K} of {EXPERTS} experts each, and fill {tiles_used[0]} of the"
    )
    print(f"{len(limits)} tiles launched, for experts {tile_experts[: tiles_used[0]].tolist()}.")
    print("On b200 all four modes match NumPy. NO_ROUTE leaves out the pass that pads its input.\n")
    print(simwarp.compare(reports))
    print(f"\nWhat trtllm-gen itself would say, with K = {K} in tiles of {TILE_K}:")
    for impl in RouteImpl:
        print(f"  {impl}: {'; '.join(upstream_refusals(impl, k=K, tile_k=TILE_K)) or 'accepted'}")


if __name__ == "__main__":
    main()
