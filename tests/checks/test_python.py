"""Python kernels, under each target's rules."""

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.checks import units
from tests.support.findings import findings_of, kinds_of

TARGETS = ("h100", "b200", "mi300x", "ascend950")
every_target = pytest.mark.parametrize("target", TARGETS)


def ints(n=128):
    return np.zeros(n, np.int32)


@cuda.jit
def rotate(out, synced):
    s = cuda.shared.array(128, np.int32)
    t = cuda.threadIdx.x
    s[t] = t
    if synced:
        cuda.syncthreads()
    out[t] = s[(t + 1) % cuda.blockDim.x]


@every_target
def test_a_neighbour_in_another_warp_needs_a_barrier(target):
    assert kinds_of(rotate, 1, 128, ints(), False, target=target) == ["race"]
    assert kinds_of(rotate, 1, 128, ints(), True, target=target) == []


@every_target
def test_lockstep_orders_a_warp_only_where_the_target_promises_it(target):
    expected = [] if target == "mi300x" else ["race"]
    assert kinds_of(rotate, 1, 32, ints(), False, target=target) == expected


def test_a_race_names_both_lines_threads_and_the_element():
    (finding,) = findings_of(rotate, 1, 32, ints(), False)
    write, read = finding.sites
    assert (write.span.text.strip(), write.thread, write.action) == (
        "s[t] = t",
        (1, 0, 0),
        "writes s[1]",
    )
    assert (read.line, read.thread, read.action) == (write.line + 3, (0, 0, 0), "reads s[1]")
    assert finding.count == 32
    assert "^" in str(finding) and "syncwarp" in finding.help


@cuda.jit
def transpose(out):
    tile = cuda.shared.array((2, 3), np.int32)
    x, y = cuda.threadIdx.x, cuda.threadIdx.y
    tile[y, x] = x
    out[y, x] = tile[1, 2]


def test_an_element_is_named_by_each_axis():
    (finding,) = findings_of(transpose, 1, (3, 2), np.zeros((2, 3)))
    assert [site.action for site in finding.sites] == ["writes tile[1, 2]", "reads tile[1, 2]"]


@cuda.jit
def all_write(out, step):
    out[0] = 7 + step * cuda.grid(1)


@every_target
@pytest.mark.parametrize("shape", [(1, 32), (3, 1), (2, 128)])
def test_it_is_said_when_both_writes_store_the_same_value(target, shape):
    (same,) = findings_of(all_write, *shape, ints(), 0, target=target)
    (different,) = findings_of(all_write, *shape, ints(), 1, target=target)
    assert "same value" in same.message
    assert "same value" not in different.message


@cuda.jit
def spread_first(data):
    t = cuda.threadIdx.x
    if t == 0:
        data[0] = 42
    cuda.syncthreads()
    data[t] = data[0]


@cuda.jit
def refill(data, out):
    s = cuda.shared.array(64, np.int32)
    t = cuda.threadIdx.x
    for k in range(2):
        s[t] = data[64 * k + t]
        cuda.syncthreads()
        out[t] += s[63 - t]


def test_a_thread_may_put_back_its_own_value_but_equal_inputs_hide_no_race():
    assert kinds_of(spread_first, 1, 64, ints()) == []
    assert kinds_of(refill, 1, 64, ints(), ints()) == ["race"]


@cuda.jit
def count(total):
    total[0] += 1


def test_a_racy_launch_runs_to_its_end():
    total = ints(1)
    assert kinds_of(count, 5, 1, total) == ["race"]
    assert total[0] == 5


@cuda.jit
def shift(to, source):
    i = cuda.grid(1)
    to[i] = source[i]


def test_arguments_that_overlap_can_race():
    data = ints(129)
    assert kinds_of(shift, 2, 64, data[:-1], data[1:]) == ["race"]
    assert kinds_of(shift, 2, 64, data, data) == []
    assert kinds_of(shift, 1, 64, data[::2], data[1::2]) == []


@cuda.jit
def hand_over(data, flag, out, fenced):
    t = cuda.threadIdx.x
    if cuda.blockIdx.x == 1:
        data[t] = t
        cuda.syncthreads()
        if t == 0:
            if fenced:
                cuda.threadfence()
            cuda.atomic.exch(flag, 0, 1)
    else:
        if t == 0:
            while cuda.atomic.add(flag, 0, 0) == 0:
                pass
            cuda.threadfence()
        cuda.syncthreads()
        out[t] = data[127 - t]


@every_target
def test_a_flag_between_blocks_needs_its_fence(target):
    assert kinds_of(hand_over, 2, 128, ints(), ints(), ints(), True, target=target) == []
    assert kinds_of(hand_over, 2, 128, ints(), ints(), ints(), False, target=target) == ["race"]


@cuda.jit
def swap_across_grid(data, synced):
    grid, i = cuda.cg.this_grid(), cuda.grid(1)
    for _ in range(3):
        mirrored = data[len(data) - 1 - i]
        grid.sync()
        data[i] = mirrored
        if synced:
            grid.sync()


@every_target
def test_a_grid_barrier_orders_blocks(target):
    assert kinds_of(swap_across_grid, 4, 128, ints(512), True, target=target) == []
    for block in (32, 128):
        assert kinds_of(swap_across_grid, 4, block, ints(4 * block), False, target=target) == [
            "race"
        ]


@cuda.jit
def leave_early(out, n):
    t = cuda.threadIdx.x
    if t >= n:
        out[t] = -1
        return
    cuda.syncthreads()
    out[t] = t


@cuda.jit
def leave_loop(out, n):
    t = cuda.threadIdx.x
    for k in range(4):
        if t < k * n:
            out[t] = k
            return
        cuda.syncthreads()
    out[t] = -1


@every_target
@pytest.mark.parametrize("kernel", [leave_early, leave_loop])
@pytest.mark.parametrize("n", [20, 64])
@pytest.mark.parametrize("seed", range(3))
def test_an_exit_before_a_barrier_follows_the_target(target, kernel, n, seed):
    expected = ["barrier-divergence", "deadlock"] if target == "ascend950" else []
    assert kinds_of(kernel, 1, 128, ints(), n, target=target, seed=seed) == expected


@cuda.jit
def skip_barrier(out, n):
    t = cuda.threadIdx.x
    if t < n:
        cuda.syncthreads()
    out[t] = t


@cuda.jit
def two_barriers(out, n):
    t = cuda.threadIdx.x
    if t < n:
        cuda.syncthreads()
        out[t] = 1
    else:
        cuda.syncthreads()
        out[t] = 2


@cuda.jit
def uneven_rounds(out, n):
    t = cuda.threadIdx.x
    for _ in range(t, 128 + n, 128):
        cuda.syncthreads()
    out[t] = t


@cuda.jit
def skip_and_write_nothing(out, n):
    t = cuda.threadIdx.x
    if t < n:
        cuda.syncthreads()
    if t == 0:
        out[0] = 1


@every_target
@pytest.mark.parametrize(
    "kernel", [skip_barrier, two_barriers, uneven_rounds, skip_and_write_nothing]
)
@pytest.mark.parametrize("n", [20, 64])
def test_going_round_a_barrier_is_divergence(target, kernel, n):
    for seed in range(3):
        assert kinds_of(kernel, 1, 128, ints(), n, target=target, seed=seed)[0] == (
            "barrier-divergence"
        )
    assert kinds_of(kernel, 1, 128, ints(), 128, target=target) == []


@cuda.jit
def broadcast(out, mask, n):
    t = cuda.threadIdx.x
    v = t
    if t < n:
        v = cuda.shfl_sync(mask, v, 0)
    out[t] = v


@every_target
@pytest.mark.parametrize("seed", range(3))
def test_a_mask_names_exactly_the_callers(target, seed):
    options = {"target": target, "seed": seed}
    assert kinds_of(broadcast, 1, 32, ints(), 0xFFFF, 16, **options) == []
    assert kinds_of(broadcast, 1, 32, ints(), 0xFFFF, 17, **options) == ["sync-mask"]
    assert kinds_of(broadcast, 1, 32, ints(), 0xFFFF, 15, **options) == ["sync-mask"]


def test_a_32_bit_mask_leaves_out_half_of_a_wave():
    (finding,) = findings_of(broadcast, 1, 64, ints(), 0xFFFFFFFF, 64, target="mi300x")
    assert finding.kind == "sync-mask" and "64 bits" in finding.help
    assert kinds_of(broadcast, 1, 64, ints(), -1, 64, target="mi300x") == []


@cuda.jit
def keep_ballot(out, n):
    out[cuda.threadIdx.x] = cuda.ballot_sync(cuda.full_mask, cuda.threadIdx.x < n)


@cuda.jit
def count_cut_ballot(out, n):
    votes = np.uint32(cuda.ballot_sync(cuda.full_mask, cuda.threadIdx.x < n))
    out[cuda.threadIdx.x] = cuda.popc(votes)


@cuda.jit
def split_ballot(out, n):
    votes = cuda.ballot_sync(cuda.full_mask, cuda.threadIdx.x < n)
    out[cuda.threadIdx.x] = cuda.popc(np.uint32(votes)) + cuda.popc(np.uint32(votes >> 32))


@pytest.mark.parametrize("kernel", [keep_ballot, count_cut_ballot])
def test_a_ballot_must_not_lose_set_bits(kernel):
    out = np.zeros(64, np.uint32)
    assert kinds_of(kernel, 1, 64, out, 40, target="mi300x") == ["sync-mask"]
    assert kinds_of(kernel, 1, 64, out, 32, target="mi300x") == []
    assert kinds_of(kernel, 1, 64, out, 40, target="h100") == []


def test_a_ballot_may_be_kept_whole_or_in_halves():
    assert kinds_of(keep_ballot, 1, 64, np.zeros(64, np.uint64), 40, target="mi300x") == []
    assert kinds_of(split_ballot, 1, 64, ints(), 40, target="mi300x") == []


@cuda.jit
def add_neighbour(out, guarded):
    t = cuda.threadIdx.x
    other = cuda.shfl_down_sync(0xFFFF, t, 1)
    out[t] = t + other if t < 15 or not guarded else t


@every_target
def test_a_value_from_an_absent_lane_matters_when_it_is_used(target):
    expected = [] if target == "mi300x" else ["sync-mask"]
    assert kinds_of(add_neighbour, 1, 16, ints(), False, target=target) == expected
    assert kinds_of(add_neighbour, 1, 16, ints(), True, target=target) == []


@cuda.jit
def double(data):
    data[cuda.grid(1)] *= 2


@every_target
def test_a_new_device_array_may_be_copied_but_not_used(target):
    fresh, copied = cuda.device_array(64, np.float32), cuda.device_array(64, np.float32)
    assert kinds_of(shift, 1, 40, fresh, np.ones(40, np.float32), target=target) == []
    assert kinds_of(shift, 1, 64, copied, fresh, target=target) == []
    assert kinds_of(double, 1, 40, copied, target=target) == []
    (finding,) = findings_of(double, 1, 64, copied, target=target)
    assert (finding.kind, finding.count) == ("uninitialized", 24)
    assert "data[40]" in finding.message


@cuda.jit
def add_one(total):
    cuda.atomic.add(total, 0, 1)


def test_an_atomic_uses_what_it_updates():
    assert kinds_of(add_one, 1, 32, cuda.device_array(1, np.int32)) == ["uninitialized"]
    assert kinds_of(add_one, 1, 32, cuda.to_device(ints(1))) == []


@cuda.jit
def sum_local(out, filled):
    mine = cuda.local.array(4, np.float32)
    for k in range(filled):
        mine[k] = k
    out[cuda.grid(1)] = mine[0] + mine[1] + mine[2] + mine[3]


@every_target
def test_a_local_array_starts_with_no_values(target):
    assert kinds_of(sum_local, 2, 64, ints(), 3, target=target) == ["uninitialized"]
    assert kinds_of(sum_local, 2, 64, ints(), 4, target=target) == []


@cuda.jit
def row_overrun(matrix):
    matrix[0, cuda.threadIdx.x] = 1


def test_each_axis_has_its_own_bounds():
    assert kinds_of(row_overrun, 1, 9, np.zeros((4, 8))) == ["out-of-bounds"]


@cuda.jit
def locked_tickets(lock, data):
    while cuda.atomic.cas(lock, 0, 0, 1):
        pass
    cuda.threadfence()
    if data[0] == 0:
        data[1] = 3
    data[0] += data[1]
    cuda.threadfence()
    cuda.atomic.exch(lock, 0, 0)


def test_order_passes_along_a_long_chain_of_lock_holders():
    data = ints(2)
    simwarp.launch(locked_tickets, 20_000, 1, (ints(1), data))
    assert data[0] == 60_000


@cuda.jit
def many_barriers(rounds):
    for _ in range(rounds):
        cuda.syncthreads()


def test_a_launch_that_outgrows_the_checker_says_so():
    with pytest.raises(simwarp.SimwarpError, match="more blocks and synchronizations"):
        simwarp.launch(many_barriers, (2**31 - 1, 65535, 65535), 1, (70_000,))


def test_an_interrupt_while_a_part_is_compiled_reaches_the_caller(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    units.hooks()
    units.lazy().entries[:] = [0] * len(units.lazy().entries)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(units, "entry_points", interrupt)
        simwarp.launch(sum_local, 1, 32, (ints(), 3))
    assert kinds_of(sum_local, 1, 32, ints(), 3) == ["uninitialized"]
