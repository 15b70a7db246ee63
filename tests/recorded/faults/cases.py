"""Kernels with one planted fault each, and correct kernels that look like them."""

import numpy as np

from tests.support.recorded import Case
from tests.support.recorded_inputs import bits, ints, reals, starting, zeros

u8 = np.uint8
i32 = np.int32
u32 = np.uint32
f32 = np.float32
f64 = np.float64


def case(name, finding, grid, block, args, **options):
    return Case(name, f"{name}.cu", name, grid, block, args, finding=finding, **options)


def in_out(n, m=None, *scalars):
    return lambda r: [ints(r, n), zeros(m or n), *map(i32, scalars)]


def tickets(r):
    return [ints(r, 384), zeros(6), zeros(1, u32), zeros(1)]


HANGS = {"barrier_in_uneven_loop"}
"""Not launched on the GPU, like the deadlocks, because they might never finish."""

CASES = [
    case("global_write_past_end", "out-of-bounds", 2, 64, in_out(100, 100, 100)),
    case(
        "global_read_before_start",
        "out-of-bounds",
        2,
        64,
        lambda r: [reals(r, 128), zeros(128, f32), i32(128)],
    ),
    case("global_vector_tail", "out-of-bounds", 1, 32, in_out(102, 32, 102)),
    case(
        "global_atomic_bad_bin",
        "out-of-bounds",
        2,
        64,
        lambda r: [np.roll(starting([10], ints(r, 128, 0, 10)), 77), zeros(10)],
    ),
    case("shared_write_past_end", "out-of-bounds", 1, 64, in_out(64)),
    case("shared_into_neighbour", "out-of-bounds", 1, 64, in_out(128, 64, 2)),
    case(
        "shared_dynamic_too_small",
        "out-of-bounds",
        1,
        128,
        lambda r: [reals(r, 128), zeros(128, f32)],
        shared_bytes=128,
    ),
    case(
        "local_past_end",
        "out-of-bounds",
        1,
        32,
        lambda r: [starting([3, 16], ints(r, 32, 0, 16)), zeros(32)],
    ),
    case(
        "misaligned_vector_load",
        "misaligned",
        1,
        32,
        lambda r: [reals(r, 320), zeros(32, f32), i32(10)],
    ),
    case(
        "misaligned_shared_carve",
        "misaligned",
        1,
        32,
        lambda r: [reals(r, 32, dtype=f64), zeros(32, f64), i32(5)],
        shared_bytes=512,
    ),
    case("uninitialized_shared_tail", "uninitialized", 1, 64, in_out(50, 32, 50)),
    case(
        "uninitialized_shared_bins",
        "uninitialized",
        1,
        64,
        lambda r: [ints(r, 64, 0, 64), zeros(64)],
    ),
    case("race_shared_raw", "race", 1, 128, in_out(128)),
    case("race_shared_war", "race", 1, 64, in_out(192, 64, 3)),
    case("race_shared_waw", "race", 1, 128, in_out(128)),
    case("race_warp_synchronous", "race", 1, 64, in_out(64, 1)),
    case("race_warp_exchange", "race", 1, 32, in_out(32)),
    case("race_global_in_block", "race", 1, 128, lambda r: [ints(r, 128)]),
    case("race_global_counter", "race", 4, 64, in_out(256, 1)),
    case(
        "race_barrier_is_not_grid_wide",
        "race",
        3,
        64,
        lambda r: [ints(r, 192), zeros(192), zeros(192)],
    ),
    case("race_missing_threadfence", "race", 6, 64, tickets),
    case("race_cp_async_before_wait", "race", 1, 64, in_out(64)),
    case("barrier_in_half_a_warp", "barrier-divergence", 1, 32, in_out(32)),
    case("barrier_in_both_branches", "barrier-divergence", 1, 64, in_out(64)),
    case("barrier_in_uneven_loop", "barrier-divergence", 1, 64, in_out(140, 128, 140)),
    case("mask_omits_caller", "sync-mask", 1, 32, in_out(32, 32, 0xFFFF)),
    case("mask_omits_source", "sync-mask", 1, 32, in_out(20, 20, 20)),
    case("deadlock_crossed_barriers", "deadlock", 1, 64, lambda r: [zeros(64)]),
    case("deadlock_flag_after_barrier", "deadlock", 1, 64, lambda r: [zeros(1), zeros(64)]),
    case("clean_syncwarp_reduction", None, 3, 64, in_out(192, 3)),
    case("clean_half_warp_exchange", None, 1, 64, in_out(64)),
    case("clean_atomics", None, 3, 96, in_out(288, 9)),
    case("clean_last_block_sums", None, 6, 64, tickets),
    case("clean_shared_flag", None, 1, 64, in_out(64, 32)),
    case("clean_global_lock", None, 4, 96, lambda r: [ints(r, 384), zeros(1), zeros(2)]),
    case("clean_exit_before_barrier", None, 1, 96, in_out(45, 45, 45)),
    case("clean_neighbouring_bytes", None, 4, 128, lambda r: [bits(r, 512, u8), zeros(512, u8)]),
    case("clean_double_buffer", None, 1, 128, in_out(128)),
    case(
        "clean_barrier_in_uniform_branch",
        None,
        3,
        64,
        lambda r: [ints(r, 192), np.array([2, 0, 5], i32), zeros(192)],
    ),
    case("clean_cp_async_own_slot", None, 1, 64, in_out(64)),
    case("clean_padding_and_offsets", None, 1, 64, in_out(64, 64, 1000)),
    case("clean_global_after_barrier", None, 2, 128, lambda r: [ints(r, 256)]),
    case("clean_guard_stores_and_returns", None, 1, 96, in_out(45, 96, 45)),
]
