"""Faults within a cluster, each beside its repaired twin."""

import numpy as np
import pytest

import simwarp
from simwarp import KernelError, cuda
from simwarp.lib import nvidia

SEEDS = (0, 1, 2)


def found(kernel, *flags, grid=4, block=64, cluster=2, **options):
    out = np.zeros(grid * block, np.int32)
    try:
        simwarp.launch(kernel, grid, block, (out, *flags), cluster=cluster, **options)
    except KernelError as error:
        return error.findings
    return ()


def expect(kernel, faulty, repaired, words, kind="race", **launch):
    for seed in SEEDS:
        assert found(kernel, *repaired, seed=seed, **launch) == ()
        findings = found(kernel, *faulty, seed=seed, **launch)
        assert any(f.kind == kind and words in f.message for f in findings), findings


@cuda.jit
def push(out, before, between):
    cluster, t = cuda.cg.this_cluster(), cuda.threadIdx.x
    inbox = cuda.shared.array(64, np.int32)
    if before == 1:
        cluster.sync()
    elif before == 2:
        cluster.barrier_arrive(relaxed=True)
        cluster.barrier_wait()
    else:
        cuda.syncthreads()
    cluster.map_shared_rank(inbox, cluster.block_rank() ^ 1)[t] = t
    if between == 1:
        cluster.sync()
    elif between == 0:
        cuda.syncthreads()
    else:
        if between == 3:
            cuda.threadfence()
        elif between == 4:
            cuda.threadfence_block()
        cluster.barrier_arrive(relaxed=True)
        cluster.barrier_wait()
    out[cuda.grid(1)] = inbox[63 - t]
    cluster.sync()


@pytest.mark.parametrize("before", [1, 2])
def test_a_block_has_certainly_started_only_after_the_clusters_barrier(before):
    expect(push, (0, 1), (before, 1), "may not have started")


@pytest.mark.parametrize(("faulty", "repaired"), [(0, 1), (2, 3), (4, 3)])
def test_only_a_release_to_the_cluster_orders_two_blocks(faulty, repaired):
    expect(push, (1, faulty), (1, repaired), "between blocks (shared memory of rank")


@cuda.jit
def pull(out, ending):
    cluster, t = cuda.cg.this_cluster(), cuda.threadIdx.x
    mine = cuda.shared.array(64, np.int32)
    mine[t] = t
    cluster.sync()
    if ending == 2:
        cluster.barrier_arrive()
    out[cuda.grid(1)] = cluster.map_shared_rank(mine, cluster.block_rank() ^ 1)[t]
    if ending == 1:
        cuda.syncthreads()
    if ending >= 3:
        cluster.barrier_arrive(relaxed=True)
    if ending == 2 or ending == 4 or (ending == 5 and t < 32):
        cluster.barrier_wait()


@pytest.mark.parametrize(("faulty", "repaired"), [(0, 4), (1, 4), (2, 5), (3, 5)])
def test_a_block_must_outlive_the_uses_of_its_shared_memory(faulty, repaired):
    expect(pull, (faulty,), (repaired,), "may have exited")


@cuda.jit
def overwrite(out, whole_cluster):
    cluster, t = cuda.cg.this_cluster(), cuda.threadIdx.x
    tile = cuda.shared.array(64, np.int32)
    tile[t] = t
    cluster.sync()
    out[cuda.grid(1)] = tile[63 - t]
    cuda.syncthreads()
    if whole_cluster:
        cluster.sync()
    cluster.map_shared_rank(tile, cluster.block_rank() ^ 1)[t] = 0
    cluster.sync()


def test_a_blocks_own_barrier_does_not_hide_its_reads_from_another_blocks_write():
    expect(overwrite, (0,), (1,), "between blocks")


@cuda.jit
def through_global(out, reach):
    cluster, i = cuda.cg.this_cluster(), cuda.grid(1)
    out[i] = i
    cluster.sync()
    other = out[i ^ reach]
    cluster.sync()
    out[i] = other


def test_the_barrier_orders_global_memory_within_its_cluster_alone():
    expect(through_global, (128,), (64,), "between blocks")


@cuda.jit
def gather(out, writers):
    cluster, t = cuda.cg.this_cluster(), cuda.threadIdx.x
    mine = cuda.shared.array(64, np.int32)
    if cluster.block_rank() < writers:
        mine[t] = t
    cluster.sync()
    out[cuda.grid(1)] = cluster.map_shared_rank(mine, 1)[t] + 1
    cluster.sync()


def test_another_blocks_shared_memory_starts_unwritten():
    expect(gather, (1,), (2,), "", kind="uninitialized")


@cuda.jit
def arrive_twice(out, waits):
    cluster = cuda.cg.this_cluster()
    cluster.barrier_arrive()
    if waits:
        cluster.barrier_wait()
    cluster.sync()


def test_a_thread_arrives_once_in_a_phase():
    expect(arrive_twice, (0,), (1,), "again before it is complete", kind="barrier-divergence")


@cuda.jit
def arrive_later(out, waiters):
    cluster = cuda.cg.this_cluster()
    cluster.sync()
    cluster.barrier_arrive()
    for _ in range(3000):  # the schedule lets every thread arrive meanwhile
        out[cuda.grid(1)] += 1
    if cuda.threadIdx.x < waiters:
        cluster.barrier_wait()
    cuda.syncthreads()
    cluster.sync()


@pytest.mark.parametrize("waiters", [32, 64])
def test_a_second_arrival_is_found_though_the_barrier_happened_to_complete(waiters):
    expect(arrive_later, (0,), (waiters,), "arrives at the cluster's", kind="barrier-divergence")


@cuda.jit
def wait_only(out, arrives):
    cluster = cuda.cg.this_cluster()
    if arrives or cluster.block_rank():
        cluster.barrier_arrive()
    cluster.barrier_wait()


@pytest.mark.parametrize("options", [{}, {"timing": True, "check": False}])
def test_a_wait_with_no_arrival_hangs(options):
    expect(wait_only, (0,), (1,), "no thread can go on", kind="deadlock", **options)


@cuda.jit
def multicast(out, fault):
    """Rank 0 sends three tiles through one buffer in each block."""
    cluster, t = cuda.cg.this_cluster(), cuda.threadIdx.x
    tile = cuda.shared.array(64, np.int32, alignment=16)
    full, empty = cuda.shared.array(1, np.uint64), cuda.shared.array(1, np.uint64)
    sends = cluster.block_rank() == 0 and t == 0
    if t == 0:
        nvidia.mbarrier_init(full, 1)
        nvidia.mbarrier_init(empty, 1 if fault == 1 else 2)
    cluster.sync()
    total = 0
    for step in range(3):
        if t == 0:
            nvidia.mbarrier_arrive_expect_tx(full, tile.nbytes)
        if sends:
            nvidia.cp_async_bulk(tile, out[:64], mbarrier=full, multicast=0b11)
        if fault != 2 or cluster.block_rank() == 0 or t == 0:
            nvidia.mbarrier_wait_parity(full, step & 1)
        total += tile[t]
        cuda.syncthreads()
        if t == 0 and (fault != 1 or sends):
            nvidia.mbarrier_arrive(cluster.map_shared_rank(empty, 0))
        if sends and (fault != 3 or step < 2):
            nvidia.mbarrier_wait_parity(empty, step & 1)
    out[64 + t + 64 * cluster.block_rank()] = total if cuda.blockIdx.x < 2 else 0


@pytest.mark.parametrize(
    ("fault", "words"), [(1, "tile"), (2, "tile"), (3, "rank 0, whose block may have exited")]
)
def test_a_pipeline_of_multicasts_needs_each_of_its_waits(fault, words):
    assert multicasts(0) == ()
    assert any(f.kind == "race" and words in f.message for f in multicasts(fault))


def multicasts(fault):
    try:
        simwarp.launch(multicast, 2, 64, (np.ones(192, np.int32), fault), cluster=2)
    except KernelError as error:
        return error.findings
    return ()


@cuda.jit
def copy_over(out, fault):
    cluster, t = cuda.cg.this_cluster(), cuda.threadIdx.x
    tile = cuda.shared.array(64, np.int32, alignment=16)
    full = cuda.shared.array(1, np.uint64)
    tile[t] = t
    if t == 0:
        nvidia.mbarrier_init(full, 1)
        nvidia.mbarrier_arrive_expect_tx(full, tile.nbytes)
    if fault != 1:
        nvidia.fence_proxy_async()
    cluster.sync()
    if cluster.thread_rank() == 0:
        theirs = cluster.map_shared_rank(tile, 1)
        nvidia.cp_async_bulk(theirs, tile, mbarrier=cluster.map_shared_rank(full, 1))
    if cluster.block_rank() == 1 and fault != 2:
        nvidia.mbarrier_wait_parity(full, 0)
    if fault != 3:
        cluster.sync()


@pytest.mark.parametrize(
    ("fault", "words"),
    [(1, "no proxy fence"), (2, "rank 1, whose block may have exited"), (3, "a copy reads tile")],
)
def test_a_copy_between_blocks_needs_both_until_it_lands(fault, words):
    expect(copy_over, (fault,), (0,), words)


@cuda.jit
def store_for_peer(out, fenced):
    """Rank 1 fills the tile that rank 0 stores. It fences before or after the cluster's barrier."""
    cluster, t = cuda.cg.this_cluster(), cuda.threadIdx.x
    tile = cuda.shared.array(64, np.int32, alignment=16)
    cluster.sync()
    if cluster.block_rank() == 1:
        cluster.map_shared_rank(tile, 0)[t] = t
        if fenced == 1 or (fenced == 2 and t == 0):
            nvidia.fence_proxy_async()
    cluster.sync()
    if fenced == 3 + cluster.block_rank():
        nvidia.fence_proxy_async()
    if cluster.thread_rank() == 0:
        nvidia.cp_async_bulk(out[cuda.blockIdx.x * 64 :][:64], tile)
        nvidia.cp_async_bulk_commit_group()
        nvidia.cp_async_bulk_wait_group(0)


@pytest.mark.parametrize(("faulty", "repaired"), [(2, 1), (4, 3)])
def test_another_blocks_proxy_fence_must_lie_between_the_write_and_the_copy(faulty, repaired):
    expect(store_for_peer, (faulty,), (repaired,), "no proxy fence")


@cuda.jit
def send(out, waits):
    cluster, t = cuda.cg.this_cluster(), cuda.threadIdx.x
    inbox, full = cuda.shared.array(64, np.int32), cuda.shared.array(1, np.uint64)
    peer = cluster.block_rank() ^ 1
    if t == 0:
        nvidia.mbarrier_init(full, 1)
        nvidia.mbarrier_arrive_expect_tx(full, inbox.nbytes)
    cluster.sync()
    theirs = cluster.map_shared_rank(inbox, peer)
    nvidia.st_async(theirs[t:], t, cluster.map_shared_rank(full, peer))
    if waits:
        nvidia.mbarrier_wait_parity(full, 0)
    else:
        cluster.sync()
    out[cuda.grid(1)] = inbox[t]


def test_the_clusters_barrier_does_not_wait_for_an_asynchronous_store():
    expect(send, (0,), (1,), "while an asynchronous copy still writes it")


SCOPES = """
.version 8.0
.target sm_90
.address_size 64
.entry count(.param .u64 out) {
  .reg .b64 to; .reg .b32 at;
  .shared .align 4 .b32 total;
  ld.param.u64 to, [out];
  st.shared.b32 [total], 0;
  mapa.shared::cluster.u32 at, total, 0;
  barrier.cluster.arrive; barrier.cluster.wait;
  UPDATE, 1;
  barrier.cluster.arrive; barrier.cluster.wait;
}
.entry flag(.param .u64 out) {
  .reg .b64 to; .reg .b32 at, seen, rank; .reg .pred p;
  .shared .align 4 .b32 ready;
  ld.param.u64 to, [out];
  st.shared.b32 [ready], 0;
  barrier.cluster.arrive; barrier.cluster.wait;
  mov.u32 rank, %cluster_ctarank;
  setp.eq.u32 p, rank, 0;
  @p bra wait;
  st.global.b32 [to], 1;
  fence.acq_rel.SCOPE;
  mapa.shared::cluster.u32 at, ready, 0;
  st.relaxed.cluster.shared::cluster.b32 [at], 1;
  ret;
wait:
  ld.acquire.cluster.shared.b32 seen, [ready];
  setp.eq.u32 p, seen, 0;
  @p bra wait;
  st.global.b32 [to], 2;
}
"""


def scoped(name, update="red.global.add.u32 [to]", scope="gpu", grid=2):
    module = simwarp.load_source(SCOPES.replace("UPDATE", update).replace("SCOPE", scope), "ptx")
    return [finding.kind for finding in found(module[name], grid=grid, block=1)]


@pytest.mark.parametrize(
    ("update", "grid", "kinds"),
    [
        ("red.cluster.shared::cluster.add.u32 [at]", 4, []),
        ("red.cta.shared::cluster.add.u32 [at]", 4, ["race"]),
        ("red.cluster.global.add.u32 [to]", 2, []),
        ("red.cluster.global.add.u32 [to]", 4, ["race"]),
        ("red.cta.global.add.u32 [to]", 2, ["race"]),
    ],
)
def test_an_atomic_is_atomic_within_its_scope(update, grid, kinds):
    assert scoped("count", update, grid=grid) == kinds


@pytest.mark.parametrize(("scope", "kinds"), [("cta", ["race"]), ("cluster", []), ("gpu", [])])
def test_a_flag_in_another_block_needs_a_fence_that_reaches_it(scope, kinds):
    assert scoped("flag", scope=scope) == kinds
