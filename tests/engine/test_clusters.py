"""Launches with clusters, in every mode."""

import pickle

import numpy as np
import pytest

import simwarp
from simwarp import CompileError, KernelError, LaunchError, cuda
from simwarp.lib import TensorMap, nvidia

MODES = [{}, {"seed": 3}, {"check": False, "workers": 2}, {"timing": True}, {"trace": True}]


@cuda.jit
def rotate(x, out):
    """Each block takes the next one's row, several times over."""
    cluster, t = cuda.cg.this_cluster(), cuda.threadIdx.x
    row = cuda.shared.array(40, np.float32)
    place = cuda.blockIdx.y, cuda.blockIdx.x, t
    value = x[place]
    for _ in range(3):
        row[t] = value
        cluster.sync()
        value = cluster.map_shared_rank(row, (cluster.block_rank() + 1) % cluster.num_blocks())[t]
        cluster.sync()
    out[place] = value


@pytest.mark.parametrize("options", MODES)
@pytest.mark.parametrize(("wide", "high"), [(1, 1), (2, 1), (2, 3), (4, 4)])
def test_blocks_read_each_others_shared_memory(wide, high, options):
    x = np.arange(12 * 8 * 40, dtype=np.float32).reshape(12, 8, 40)
    out = np.zeros_like(x)
    simwarp.launch(rotate, (8, 12), 40, (x, out), cluster=(wide, high), **options)

    def by_cluster(array):
        tiles = array.reshape(12 // high, high, 8 // wide, wide, 40).swapaxes(1, 2)
        return tiles.reshape(-1, high * wide, 40)

    assert np.array_equal(by_cluster(out), np.roll(by_cluster(x), -3, axis=1))


def test_timed_clusters_wait_for_room():
    x = np.arange(900 * 40, dtype=np.float32).reshape(1, 900, 40)
    out, options = np.zeros_like(x), {"shared_bytes": 200_000, "timing": True, "check": False}
    one_wave = simwarp.launch(rotate, 90, 40, (x, out), cluster=5, **options)
    waves = simwarp.launch(rotate, 900, 40, (x, out), cluster=5, **options)
    assert np.array_equal(out.reshape(-1, 5, 40), np.roll(x.reshape(-1, 5, 40), -3, axis=1))
    assert waves.cycles > one_wave.cycles


@cuda.jit(cluster_dims=(2, 2))
def places(out):
    cluster, mine = cuda.cg.this_cluster(), cuda.shared.array(1, np.int32)
    index, size = cluster.block_index(), cluster.dim_blocks()
    theirs = cluster.query_shared_rank(cluster.map_shared_rank(mine, 3))
    facts = index.x, index.y, size.y, cluster.thread_rank(), cluster.num_threads(), theirs
    for n in cuda.literal_unroll(range(6)):
        out[cuda.blockIdx.y, cuda.blockIdx.x, cuda.threadIdx.x, n] = facts[n]


def test_a_kernel_declares_its_clusters():
    out = np.zeros((2, 4, 3, 6), np.int64)
    pickle.loads(pickle.dumps(places))[(4, 2), 3](out)
    for y, x, t in np.ndindex(2, 4, 3):
        assert out[y, x, t].tolist() == [x % 2, y, 2, (x % 2 + 2 * y) * 3 + t, 12, 3]


@pytest.mark.parametrize(
    ("kernel", "grid", "launch", "words"),
    [
        (rotate, 5, {"cluster": 2}, r"grid of \(5, 1, 1\) blocks does not divide"),
        (rotate, 17, {"cluster": 17}, "17 blocks is over the limit of 16 on h100"),
        (rotate, 4, {"cluster": 0}, "cluster"),
        (places, (4, 2), {"cluster": 4}, r"needs clusters of \(2, 2, 1\) blocks"),
    ],
)
def test_a_bad_cluster_is_refused(kernel, grid, launch, words):
    args = [np.zeros((1, 17, 40), np.float32)] * 2 if kernel is rotate else [np.zeros((2, 4, 3, 6))]
    with pytest.raises(LaunchError, match=words):
        simwarp.launch(kernel, grid, 3, args, **launch)


def test_a_target_with_no_clusters_refuses_them():
    with pytest.raises(CompileError, match="mi300x does not have thread-block clusters"):
        simwarp.launch(places, 2, 1, (np.zeros((2, 4, 3, 6)),), target="mi300x")
    with pytest.raises(LaunchError, match="mi300x does not have thread-block clusters"):
        simwarp.launch(cuda.jit(lambda: None), 2, 1, cluster=2, target="mi300x")


@pytest.mark.parametrize("check", [True, False])
def test_a_rank_beyond_the_cluster_is_out_of_bounds(check):
    @cuda.jit
    def beyond(out):
        out[0] = cuda.cg.this_cluster().map_shared_rank(cuda.shared.array(1, np.int32), 2)[0]

    with pytest.raises(KernelError, match=r"rank 2.* 2 blocks"):
        simwarp.launch(beyond, 2, 1, (np.zeros(1),), cluster=2, check=check)


@cuda.jit(cluster_dims=4)
def spread(tensor_map, out):
    """Each block loads one row for all four, and adds its rank to every block's total."""
    cluster, t = cuda.cg.this_cluster(), cuda.threadIdx.x
    tile = cuda.shared.array((4, 32), np.int32, alignment=128)
    total, full = cuda.shared.array(1, np.int32), cuda.shared.array(1, np.uint64)
    rank = cluster.block_rank()
    if t == 0:
        total[0] = 1000
        nvidia.mbarrier_init(full, 1)
        nvidia.mbarrier_arrive_expect_tx(full, tile.nbytes + 16)
    cluster.sync()
    if t == 0:
        nvidia.tensor_load(tile[rank], tensor_map, (0, cuda.blockIdx.x), full, multicast=0b1111)
    if t < 4:
        theirs = cluster.map_shared_rank(total, t)
        nvidia.red_async("add", theirs, rank, cluster.map_shared_rank(full, t))
    nvidia.mbarrier_wait_parity(full, 0)
    out[cuda.blockIdx.x, t] = tile[t // 32, t % 32] + total[0]


@pytest.mark.parametrize("options", MODES)
def test_a_multicast_lands_in_every_block(options):
    x, out = np.arange(256, dtype=np.int32).reshape(8, 32), np.zeros((8, 128), np.int32)
    report = simwarp.launch(spread, 8, 128, (TensorMap(x, (1, 32)), out), **options)
    assert np.array_equal(out, x.reshape(2, 128).repeat(4, axis=0) + 1006)
    if report.timing:
        assert report.counters.bulk_copy_bytes == x.nbytes


def test_a_trace_tells_the_blocks_memories_apart(tmp_path):
    x = np.arange(80, dtype=np.float32).reshape(1, 2, 40)
    simwarp.launch(rotate, 2, 40, (x, x.copy()), cluster=2, trace={"blocks": [1]}).trace.save(
        tmp_path / "t"
    )
    trace = simwarp.Trace.load(tmp_path / "t")
    store = trace.steps(block=1, warp=0, action="store")[0]
    load = trace.steps(block=1, warp=0, action="load")[1]
    assert (store.accesses[1].element, load.accesses[1].element) == ("row[1]", "row[1] of rank 0")
    assert np.array_equal(load.shared["row"], x[0, 1])


def test_a_nan_is_followed_through_another_block():
    @cuda.jit(cluster_dims=2)
    def born_next_door(x):
        cluster, cell = cuda.cg.this_cluster(), cuda.shared.array(1, np.float32)
        cell[0] = x[cuda.blockIdx.x] / x[cuda.blockIdx.x]
        cluster.sync()
        if cluster.block_rank() == 0:
            x[2] = cluster.map_shared_rank(cell, 1)[0]
        cluster.sync()

    with pytest.raises(KernelError) as caught:
        simwarp.launch(born_next_door, 2, 1, (np.array([1, 0, 0], np.float32),), nans=True)
    assert caught.value.findings[0].sites[0].block == (1, 0, 0)
