"""An estimate is about what timing every block gives, and changes nothing."""

import attrs
import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.timing import sampling

SMALL = attrs.evolve(simwarp.get_target("h100"), name="small", multiprocessors=4)


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    for name in "_LEAST_WORK", "_USUAL_WORK", "_MOST_WORK":
        monkeypatch.setattr(sampling, name, getattr(sampling, name) >> 7)


@cuda.jit
def iterate(x, rounds):
    i, value = cuda.grid(1), np.float32(1)
    for _ in range(rounds[cuda.blockIdx.x]):
        value = value * value + x[i]
    x[i] = value


def both(kernel, blocks, *args):
    before = [each.copy() for each in args]
    estimated = simwarp.estimate(kernel, blocks, 256, args, target=SMALL)
    for each, was in zip(args, before):
        np.testing.assert_array_equal(each, was)
    whole = simwarp.launch(kernel, blocks, 256, args, target=SMALL, timing=True, check=False)
    return estimated, whole


ROUNDS = {
    "alike": np.full(3000, 8),
    "a triangle": np.arange(3000) // 40,
    "random": np.random.default_rng(0).integers(0, 80, 3000),
    "long blocks": np.full(100, 700),
}


@pytest.mark.parametrize("kind", ROUNDS)
def test_it_is_as_near_as_it_says(kind):
    rounds = ROUNDS[kind]
    estimated, whole = both(iterate, len(rounds), np.zeros(256 * len(rounds), "f4"), rounds)
    estimate = estimated.timing.estimate
    assert estimate.scale > 2 and estimate.error < 0.2
    assert estimated.cycles == pytest.approx(whole.cycles, rel=estimate.error)
    assert estimated.warp_instructions == pytest.approx(whole.warp_instructions, rel=0.1)
    assert f"likely within {estimate.error:.0%}" in str(estimated)
    assert simwarp.Report.from_json(estimated.to_json()).timing == estimated.timing


def test_blocks_that_differ_widen_the_sample():
    def surveyed(work):
        seen = set()
        sample = sampling.choose(lambda b: seen.update(b) or work[b].sum(), len(work), 32, False)
        return len(seen), len(sample.blocks)

    alike = surveyed(np.full(100_000, 500))
    unlike = surveyed(np.random.default_rng(0).integers(0, 1000, 100_000))
    assert unlike[0] > 2 * alike[0] and unlike[1] > 1.5 * alike[1]


@pytest.mark.parametrize("blocks", [16, 100])
def test_long_blocks_are_timed_to_their_end_if_that_is_unlike_their_start(blocks):
    @cuda.jit
    def scatter_at_last(x):
        i, value = cuda.grid(1), x[0]
        for _ in range(1000):
            value = value * value
        for k in range(60):
            x[(32 * i + 8192 * k) & 0xFFFFF] = value

    estimated, whole = both(scatter_at_last, blocks, np.zeros(1 << 20, "f4"))
    assert estimated.cycles == pytest.approx(whole.cycles, rel=0.1)
    assert estimated.timing.bound == whole.timing.bound


def test_timed_blocks_that_belie_the_survey_widen_the_error():
    rounds = np.where(np.arange(4000) < 8, 500, 0)
    estimated, whole = both(iterate, 4000, np.zeros(256 * 4000, "f4"), rounds)
    assert estimated.cycles == pytest.approx(whole.cycles, rel=estimated.timing.estimate.error)


@pytest.mark.parametrize("strided", [slice(1000, 2000), slice(0, 100), slice(2700, None)])
def test_blocks_that_differ_only_in_their_addresses_are_allowed_for(strided):
    @cuda.jit
    def scatter(x, strides):
        stride = strides[cuda.blockIdx.x]
        for k in range(4):
            x[(cuda.grid(1) * stride + 256 * k) & 0xFFFFF] = 1

    strides = np.ones(3000, "i4")
    strides[strided] = 33
    estimated, whole = both(scatter, 3000, np.zeros(1 << 20, "f4"), strides)
    error = estimated.timing.estimate.error
    assert error < 0.5 and estimated.cycles == pytest.approx(whole.cycles, rel=error)


@pytest.mark.parametrize("clusters", [70, 75, 130])
def test_a_wave_of_clusters_is_what_the_gpcs_hold(clusters):
    launch = iterate, 16 * clusters, 1024
    args = np.zeros(16 * 1024 * clusters, "f4"), np.full(16 * clusters, 2)
    estimated = simwarp.estimate(*launch, args, cluster=8)
    whole = simwarp.launch(*launch, args, cluster=8, timing=True, check=False)
    assert estimated.cycles == pytest.approx(whole.cycles, rel=estimated.timing.estimate.error)


def test_one_block_is_surveyed_once():
    runs = []
    assert sampling.choose(lambda blocks: runs.append(blocks) or 100.0, 1, 32, False) is None
    assert len(runs) == 1


def test_more_work_than_can_be_counted_is_refused():
    with pytest.raises(simwarp.LaunchError, match="limit is 1e"):
        sampling.choose(lambda blocks: 1000.0 * len(blocks), 1 << 50, 32, False)


def test_a_small_launch_is_timed_whole():
    estimated, whole = both(iterate, 8, np.zeros(2048, "f4"), np.full(8, 4))
    assert estimated.timing == whole.timing and estimated.timing.estimate is None


def test_blocks_that_share_a_queue_are_timed_whole():
    @cuda.jit
    def drain(taken, out):
        while (job := cuda.atomic.add(taken, 0, 1)) < len(out):
            out[job] = job

    estimated, whole = both(drain, 300, np.zeros(1, "i4"), np.zeros(200_000, "i4"))
    assert estimated.cycles == whole.cycles


def test_it_leaves_what_is_unwritten_the_clock_and_the_output_alone(capsys):
    @cuda.jit
    def greet(x):
        x[cuda.grid(1)] = 1
        print("hello")

    x = cuda.device_array(32, np.float32)
    with simwarp.options(timing=True) as run:
        simwarp.estimate(greet, 1, 32, (x,))
    assert (run.reports, capsys.readouterr().out) == ([], "")
    with pytest.raises(simwarp.KernelError, match="uninitialized"):
        iterate[1, 32](x, np.ones(1, "i4")), iterate[1, 32](np.zeros(32, "f4"), x.view("i4"))


def test_a_large_array_stays_unwritten_where_the_sample_did_not_reach():
    @cuda.jit
    def take_last(x, out):
        out[0] = x[len(x) - 1]

    x = cuda.device_array(1 << 21, np.float32)
    simwarp.estimate(iterate, 1, 32, (x, np.ones(1, "i4")))
    with pytest.raises(simwarp.KernelError, match="uninitialized"):
        take_last[1, 1](x, np.zeros(1, "f4"))


def test_a_bad_access_is_reported_and_a_check_is_refused():
    x, rounds = np.zeros(256, "f4"), np.ones(4000, "i4")
    with pytest.raises(simwarp.KernelError, match="out-of-bounds"):
        simwarp.estimate(iterate, 4000, 256, (x, rounds))
    assert not x.any()
    with pytest.raises(simwarp.LaunchError, match="check=False"):
        simwarp.estimate(iterate, 1, 256, (x, rounds), check=True)
