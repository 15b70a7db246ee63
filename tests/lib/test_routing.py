import runpy

import ml_dtypes
import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.cli.demo import programs
from simwarp.lib import RouteImpl, TokenLoad, upstream_refusals
from tests.support.lanes import finding

NO_ROUTE, LDGSTS, TMA, LDG_PLUS_STS = RouteImpl
GARBAGE = 2**31 - 1
ROUTE_MAP = np.array([0, 1, 2, 3, 4, GARBAGE, -7, 1, 0, 2, 3, 99, 1, 4, 0, -GARBAGE], np.int32)
LIMITS = np.array([4, 5, 11, 14], np.int32)


def test_values_and_predicates():
    assert [(impl.name, int(impl)) for impl in RouteImpl] == [
        ("NO_ROUTE", 0),
        ("LDGSTS", 1),
        ("TMA", 2),
        ("LDG_PLUS_STS", 3),
    ]
    uses = [[i.uses_no_route, i.uses_ldgsts, i.uses_tma, i.uses_ldg_plus_sts] for i in RouteImpl]
    assert uses == np.eye(4, dtype=bool).tolist()


@cuda.jit
def gathering(load, source, route_map, limits, out):
    block, storage = cuda.blockIdx.x, load.storage()
    first = block * load.rows
    for step in range(out.shape[1] // load.columns):
        column = step * load.columns
        load.start(storage, source, route_map, first, limits[block], column)
        load.wait(storage, step)
        for place in range(cuda.threadIdx.x, load.columns, cuda.blockDim.x):
            out[first : first + load.rows, column + place] = storage.tile[:, place]
        cuda.syncthreads()


def gather(impl, target, dtype):
    tokens = np.arange(1, 1 + 5 * 80).reshape(5, 80).astype(dtype)[:, :75]
    is_real = np.arange(16) < np.repeat(LIMITS, 4)
    expected, out = np.zeros((2, 16, 96), dtype)
    expected[is_real, :75], out[:] = tokens[ROUTE_MAP[is_real]], 1
    load = TokenLoad(impl, dtype, 4, 32)
    source = load.source(expected[:, :75] if impl.uses_no_route else tokens)
    report = simwarp.launch(gathering, 4, 64, (load, source, ROUTE_MAP, LIMITS, out), target=target)
    np.testing.assert_array_equal(out, expected)
    return " ".join(report.opcodes)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize(
    ("impl", "targets", "instruction"),
    [
        (NO_ROUTE, ["h100", "b200"], "cp.async.bulk.tensor.2d.shared.global.mbarrier"),
        (LDGSTS, ["h100", "b200"], "cp.async.cg"),
        (TMA, ["b200"], "gather4"),
        (LDG_PLUS_STS, ["h100", "b200", "mi300x", "ascend950"], "st.shared.v4"),
    ],
)
def test_each_mode_gathers_the_real_rows_of_a_ragged_k(impl, targets, instruction, dtype):
    for target in targets:
        assert instruction in gather(impl, target, dtype)


def test_tma_routing_names_the_target_that_has_gather4():
    with pytest.raises(simwarp.CompileError, match="targets that have it: b200"):
        gather(TMA, "h100", np.float32)


def test_a_plain_array_is_no_tensor_map():
    arguments = TokenLoad(TMA, "f4", 4, 32), np.zeros((5, 32), "f4"), ROUTE_MAP, LIMITS
    with pytest.raises(simwarp.CompileError, match=r"source\(\) makes"):
        simwarp.launch(gathering, 4, 64, (*arguments, np.zeros((16, 32), "f4")), target="b200")


def test_the_modes_that_upstream_pairs():
    accepted = {
        (tokens, scales)
        for tokens in RouteImpl
        for scales in RouteImpl
        if not upstream_refusals(tokens, scales, k=1024, tile_k=256)
    }
    assert accepted == {
        (NO_ROUTE, NO_ROUTE),
        (LDGSTS, LDGSTS),
        (TMA, TMA),
        (TMA, LDGSTS),
        (TMA, LDG_PLUS_STS),
    }


@pytest.mark.parametrize(
    ("modes", "options", "words"),
    [
        ([LDG_PLUS_STS], {}, "tokens cannot"),
        ([LDGSTS], {"k": 1000}, "multiple of the tile's"),
        ([TMA, LDG_PLUS_STS], {"k": 1000}, "multiple of the tile's"),
        ([TMA], {"k": 1000}, None),
        ([TMA, LDG_PLUS_STS], {"tile_k": 64}, "from 128 to 512"),
        ([TMA, LDG_PLUS_STS], {"tile_k": 1024}, "from 128 to 512"),
        ([TMA, LDG_PLUS_STS], {"tile_k": 512}, None),
        ([LDGSTS], {"block_scaled": True, "linear_scale_factors": False}, "linear layout"),
        ([NO_ROUTE], {"block_scaled": True, "linear_scale_factors": False}, None),
        ([TMA], {"block_scaled": True, "batch_along_m": True}, "along N"),
        ([TMA], {"block_scaled": True, "elements_per_scale_factor": 32}, "multiple of 512"),
        ([TMA], {"batch_along_m": True, "cluster_x": 2}, "cluster"),
        ([TMA, LDGSTS], {"batch_along_m": True, "cluster_x": 2}, None),
        ([LDGSTS], {"uniform_tokens": True}, "uniform"),
        ([NO_ROUTE], {"uniform_tokens": True}, None),
        ([TMA], {"mx_e2m1_tokens_in_mixed_mma": True}, "MxE2m1"),
        ([NO_ROUTE], {"k_major": False}, "K-major"),
        ([NO_ROUTE], {"tma_store": False}, "stored by TMA"),
        ([NO_ROUTE], {"unbatched": (100, 64)}, "positive multiple"),
    ],
)
def test_each_of_upstreams_other_rules(modes, options, words):
    reasons = upstream_refusals(*modes, **{"k": 1024, "tile_k": 256, **options})
    assert [words in reason for reason in reasons] == [True] * bool(words)


def test_the_programs_route_map_for_five_tokens_and_an_empty_expert():
    route = runpy.run_path(str(programs()["moe_routing"]))["route"]
    choices = np.array([[0, 2], [0, 3], [0, 2], [0, 2], [0, 3]], np.int32)
    route_map, rows, experts, limits, used = route(choices, 4)
    assert (used[0], len(limits)) == (4, 5)
    assert (experts[:4].tolist(), limits[:4].tolist()) == ([0, 0, 2, 3], [4, 5, 11, 14])
    # Atomics claim the rows, so their order within an expert is not fixed.
    tokens = [sorted(route_map[first:limit]) for first, limit in ((0, 5), (8, 11), (12, 14))]
    assert tokens == [[0, 1, 2, 3, 4], [0, 2, 3], [1, 4]]
    assert (route_map[rows] == np.arange(5)[:, None]).all()


@pytest.mark.parametrize("impl", [LDGSTS, TMA])
def test_two_storages_can_be_in_flight_at_once(impl):
    load = TokenLoad(impl, np.float32, 4, 8)

    @cuda.jit
    def kernel(source, route_map, out):
        stages = load.storage(), load.storage()
        for stage in cuda.literal_unroll(range(2)):
            load.start(stages[stage], source, route_map, 0, 4, 8 * stage)
        for stage in cuda.literal_unroll(range(2)):
            load.wait(stages[stage], 0)
            out[cuda.threadIdx.x, stage] = stages[stage].tile[cuda.threadIdx.x]

    tokens, out = np.arange(64, dtype=np.float32).reshape(4, 16), np.zeros((4, 2, 8), np.float32)
    simwarp.launch(kernel, 1, 4, (load.source(tokens), ROUTE_MAP, out), target="b200")
    np.testing.assert_array_equal(out.reshape(4, 16), tokens)


@cuda.jit
def one_tile(load, source, route_map, first, limit, column, out):
    storage = load.storage()
    load.start(storage, source, route_map, first, limit, column)
    load.wait(storage, 0)
    for row in range(cuda.threadIdx.x, load.rows, cuda.blockDim.x):
        out[row] = storage.tile[row]


def loaded(load, tokens, route_map, first=0, limit=4, column=0, block=4, **options):
    out = np.ones((load.rows, load.columns), load.dtype)
    arguments = load, load.source(tokens), route_map, first, limit, column, out
    simwarp.launch(one_tile, 1, block, arguments, target="b200", **options)
    return out


TYPES = ["i1", "f2", "f4", "f8", ml_dtypes.bfloat16, "u4", "i8"]


@pytest.mark.parametrize(("seed", "impl"), list(enumerate([*RouteImpl] * 3)))
def test_any_tile_of_any_tokens_is_as_in_numpy(seed, impl):
    random, dtype = np.random.default_rng(seed), np.dtype(TYPES[seed % len(TYPES)])
    run = 16 // dtype.itemsize
    load = TokenLoad(impl, dtype, 8 if impl.uses_tma else 5, 2 * run * (1 + seed % 3))
    for _ in range(30):
        count, features, first, limit, block = random.integers(1, (9, 6 * run, 9, 18, 70)).tolist()
        memory = random.integers(2, 100, (2 * count, 8 * run)).astype(dtype)
        tokens = memory[::2, run : run + features]
        route_map = random.integers(0, count, 18).astype(["i4", "u8", "i2"][seed % 3])
        route_map[limit:] = np.iinfo(route_map.dtype).max
        column = int(random.choice([*range(-7 * run, 7 * run, run), 2**31 - 16, -(2**31)]))
        expected, columns = np.zeros((load.rows, load.columns), dtype), np.arange(load.columns)
        inside = (column + columns >= 0) & (column + columns < features)
        if impl.uses_no_route:
            first -= 5
            routes = {r: first + r for r in range(load.rows) if 0 <= first + r < count}
        else:
            routes = {r: route_map[first + r] for r in range(load.rows) if first + r < limit}
        for row, route in routes.items():
            expected[row, inside] = tokens[route, column + columns[inside]]
        out = loaded(load, tokens, route_map, first, limit, column, block, check=seed < 8)
        np.testing.assert_array_equal(out, expected, f"{first=} {limit=} {column=} {features=}")


@pytest.mark.parametrize("impl", [LDGSTS, TMA, LDG_PLUS_STS])
def test_a_route_that_is_no_token_is_reported_or_filled_by_the_copy_engine(impl):
    load, tokens = TokenLoad(impl, "f4", 4, 8), np.ones((5, 8), "f4")
    for route in (-1, -5, -6, 5, 2**31 - 1, -(2**31), 2**32, 1 - 2**32):
        route_map = np.array([0, route, 2, 3])
        if impl.uses_tma and -(2**31) <= route < 2**31:
            assert loaded(load, tokens, route_map)[:, 0].tolist() == [1, 0, 1, 1]
        else:
            with finding("invalid-operand" if impl.uses_tma else "out-of-bounds", str(route)):
                loaded(load, tokens, route_map)
    for first in (-1, 1):
        with finding("out-of-bounds"):
            loaded(load, tokens, np.arange(4), first, 5)


@pytest.mark.parametrize("impl", [LDGSTS, LDG_PLUS_STS])
def test_tokens_that_cannot_be_moved_by_16_bytes_are_reported(impl):
    load, tokens, routes = TokenLoad(impl, "f4", 4, 8), np.ones((4, 16), "f4"), np.arange(4)
    for view in (tokens[:, ::2], tokens[:, ::-1], np.asfortranarray(tokens)):
        with finding("invalid-operand", "adjacent"):
            loaded(load, view, routes)
    with finding("misaligned"):
        loaded(load, tokens, routes, column=1)
    with finding("misaligned"):
        loaded(load, tokens[:, :9].copy(), routes)
    with finding("invalid-operand", "column -1"):
        loaded(load, tokens, routes, column=-1)
    with finding("invalid-operand", "one-dimensional"):
        loaded(load, tokens, routes, block=(4, 2))
    with pytest.raises(simwarp.CompileError, match="two axes"):
        loaded(load, tokens.reshape(4, 2, 8), routes)
