"""Cross-lane instructions against loops over the active lanes."""

import functools
import math
import operator
import random

import numpy as np
import pytest

from simwarp.ops import opcode
from simwarp.ops.handlers import evaluate

pytestmark = pytest.mark.parametrize("width", [32, 64])


def warps(width):
    """A generator of numbers, a mask and its lanes: full, single and random masks."""
    for seed in range(24):
        rng = random.Random(seed)
        mask = [2**width - 1, 1 << width - 1, rng.getrandbits(width) | 1][min(seed, 2)]
        yield rng, mask, [lane for lane in range(width) if mask >> lane & 1]


def run(name, width, mask, *inputs):
    """The first output in each active lane, or a tuple of the outputs if there are several."""
    arrays = [np.array([v % 2**64 for v in values], np.uint64) for values in inputs]
    outputs = evaluate(opcode(name), *arrays, mask=mask, warp_size=width)
    rows = [tuple(int(o[lane]) for o in outputs) for lane in range(width) if mask >> lane & 1]
    return rows if len(outputs) > 1 else [row[0] for row in rows]


def bits(lanes):
    return sum(1 << lane for lane in lanes)


def test_a_shuffle_reads_the_source_lane(width):
    for rng, mask, lanes in warps(width):
        values = [rng.getrandbits(64) for _ in range(width)]
        sources = rng.choices(lanes, k=width)
        found = run("shfl.sync.b64", width, mask, values, sources)
        assert found == [values[sources[lane]] for lane in lanes]


@pytest.mark.parametrize("mode", ["up", "down", "bfly", "idx"])
def test_a_shuffle_keeps_to_its_segment(width, mode):
    for rng, mask, lanes in warps(width):
        size = rng.choice([2, 8, 16, width])
        control = (width - size) << 8 | (0 if mode == "up" else width - 1)
        operands = [rng.randrange(width) for _ in range(width)]
        expected = []
        for lane in lanes:
            first, b = lane // size * size, operands[lane]
            source = {"up": lane - b, "down": lane + b, "bfly": lane ^ b, "idx": first + b % size}[
                mode
            ]
            # A butterfly may read from earlier segments.
            inside = (mode == "bfly" or first <= source) and source < first + size
            expected.append((source if inside else lane, inside))
        assert run(f"lane.source.{mode}", width, mask, operands, [control] * width) == expected


def test_votes_count_only_active_lanes(width):
    for rng, mask, lanes in warps(width):
        chance = rng.choice([0, 0.5, 1])
        votes = [int(rng.random() < chance) ^ (lane not in lanes) for lane in range(width)]
        cast = [votes[lane] for lane in lanes]
        expected = {
            "all.pred": all(cast),
            "any.pred": any(cast),
            "uni.pred": len(set(cast)) == 1,
            "ballot.b64": bits(lane for lane in lanes if votes[lane]),
        }
        for name, result in expected.items():
            assert set(run(f"vote.sync.{name}", width, mask, votes)) == {result}


def test_matches_find_equal_lanes(width):
    for rng, mask, lanes in warps(width):
        values = rng.choices([5, 5 + 2**40, 7][: rng.randint(1, 3)], k=width)
        groups = [bits(other for other in lanes if values[other] == values[lane]) for lane in lanes]
        assert run("match.any.sync.b64.b64", width, mask, values) == groups
        together = (mask, True) if groups[0] == mask else (0, False)
        assert set(run("match.all.sync.b64.b64", width, mask, values)) == {together}


@pytest.mark.parametrize(
    "name, combine",
    [
        ("add.s32", operator.add),
        ("min.s32", min),
        ("max.s32", max),
        ("min.u32", min),
        ("max.u32", max),
        ("and.b32", operator.and_),
        ("xor.b32", operator.xor),
    ],
)
def test_redux_combines_active_lanes(width, name, combine):
    for rng, mask, lanes in warps(width):
        values = [(rng.getrandbits(32) | 0xF0) - 2**31 * ("s32" in name) for _ in range(width)]
        expected = functools.reduce(combine, (values[lane] for lane in lanes)) % 2**32
        assert set(run(f"redux.sync.{name}", width, mask, values)) == {expected}


def test_redux_of_floats_skips_nans(width):
    for rng, mask, lanes in warps(width):
        values = np.float32([rng.choice([math.nan, rng.uniform(-9, 9)]) for _ in range(width)])
        (found,) = set(run("redux.sync.min.f32", width, mask, values.view("u4").tolist()))
        np.testing.assert_equal(np.uint32(found).view("f4"), np.fmin.reduce(values[lanes]))


def test_the_lowest_active_lane_is_elected(width):
    for _, mask, lanes in warps(width):
        assert set(run("activemask.b64", width, mask)) == {mask}
        assert run("elect.sync", width, mask) == [(lanes[0], lane == lanes[0]) for lane in lanes]
