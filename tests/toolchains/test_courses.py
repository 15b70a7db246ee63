"""Whole programs as courses and projects write them, run checked."""

import functools
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import simwarp

pytest.importorskip("cuda.bindings")


@functools.cache
def load(name, *options):
    return simwarp.load(Path(__file__).parent / "courses" / f"{name}.cu", options=options)


def integers(count):
    return np.random.default_rng(count).integers(-50, 50, count, np.int32)


def reals(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def test_a_reduction_template():
    x, out = integers(3000).astype(np.float32), np.zeros(4, np.float32)
    load("reduce")["reduce<float, 128>"][4, 128, 0, 512](x, out, x.size)
    assert out.sum() == x.sum()


@pytest.mark.parametrize("options", [(), ("-G",)])
@pytest.mark.slow
def test_a_reduction_over_any_group(options):
    x, total = integers(128), np.zeros(2, np.int32)
    load("groups", *options)["by_groups"][2, 64](x, total)
    assert total.tolist() == [x.sum()] * 2


def test_a_block_is_a_cluster_unless_the_launch_asks_for_more():
    report = simwarp.launch(load("groups", "-G")["by_clusters"], 2, 32)
    assert report.opcodes["barrier.cluster.wait"] == 2


def test_a_reduction_that_the_last_block_ends():
    x, out = integers(256).astype(np.float32), np.zeros(1, np.float32)
    load("reduce")["in_one_pass"][8, 32](x, np.zeros(8, np.float32), out)
    assert out[0] == x.sum()


@pytest.mark.slow
def test_scans_that_wait_for_earlier_blocks():
    x, out = integers(1024), np.zeros(1000, np.int32)
    load("scan")["scan"][8, 128](x, out, np.zeros(8, np.uint64), np.zeros(1, np.int32), 1000)
    assert_array_equal(out, x.cumsum()[:1000])
    load("scan")["domino"][32, 32](x, *np.zeros((2, 33), np.int32))
    assert_array_equal(x, integers(1024).cumsum())


def test_warp_aggregated_atomics():
    x, out, count = integers(1024), np.zeros(1000, np.int32), np.zeros(1, np.int32)
    load("scan")["keep_positive"][8, 128](out, count, x, 1000)
    assert sorted(out[: count[0]]) == sorted(x[:1000][x[:1000] > 0])
    counts = np.zeros(8, np.int32)
    load("scan")["count_keys"][8, 128](counts, x)
    assert_array_equal(counts, np.bincount(x & 7))


@pytest.mark.slow
def test_a_bitonic_sort_of_records():
    items = np.rec.fromarrays([reals(64), np.arange(64, dtype=np.int32)], names="key,order")
    load("sort")["bitonic"][1, 64](items)
    assert_array_equal(items.order, reals(64).argsort())


def test_a_histogram():
    text, bins = integers(5000).astype(np.uint8), np.zeros(256, np.uint32)
    load("sort")["histogram"][3, 256](text, text.size, bins)
    assert_array_equal(bins, np.bincount(text, minlength=256))


@pytest.mark.slow
def test_causal_attention():
    (q, k, v), out = reals(3, 64, 8), np.zeros((64, 8), np.float32)
    load("attention")["attend<32, 8>"][2, 32, 0, 2048](q, k, v, out, 64, 0.35)
    weights = np.tril(np.exp(q @ k.T * 0.35))
    assert_allclose(out, weights @ v / weights.sum(1, keepdims=True), atol=1e-5)


def test_packed_halves():
    x, y = reals(2, 512).astype(np.float16)
    expected = np.maximum(1.5 * x.astype(float) + y, 0).astype(np.float16)
    load("attention")["axpy_relu"][1, 96](x, y, 1.5, 512)
    assert_array_equal(y, expected)


def test_a_norm_over_halves():
    x, out = reals(4, 100).astype(np.float16), np.zeros((4, 100), np.float16)
    load("attention")["rms_norm<half>"][4, 32](out, x, 1e-5, 100)
    assert_allclose(out, x / np.sqrt((x.astype(float) ** 2).mean(1, keepdims=True)), atol=2e-3)


@pytest.mark.slow
def test_a_struct_with_members_for_the_host():
    p, out = reals(64, 3), np.zeros(64, np.float32)
    load("physics")["potential"][2, 32](p, out, 64)
    assert_allclose(out, ((((p - p[:, None]) ** 2).sum(2) + 1e-2) ** -0.5).sum(1), rtol=1e-5)


def test_a_filter_in_constant_memory():
    x, out = reals(64), np.zeros(64, np.float32)
    load("physics").symbol("taps", np.float32)[:] = reals(5)
    load("physics")["convolve"][2, 32](x, out, 64)
    assert_allclose(out, np.correlate(np.pad(x, 2, "edge"), reals(5)), atol=1e-5)


def test_complex_numbers():
    x, out = reals(64).astype(float).view(complex), np.zeros(32, complex)
    load("physics")["dft"][1, 32](x, out)
    assert_allclose(out, np.fft.fft(x), atol=1e-11)


def test_a_random_generator():
    def third(state):
        for _ in range(2):
            state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        x = (state >> 18 ^ state) >> 27 & 0xFFFF_FFFF
        return (x << 32 | x) >> (state >> 59) & 0xFFFF_FFFF

    out = np.zeros(32, np.uint32)
    load("physics")["draw"][1, 32](out, 3)
    assert out.tolist() == [third(seed) for seed in range(32)]


def test_virtual_functions():
    out = np.zeros(32, np.float32)
    load("structures")["areas"][1, 32](out)
    assert out.tolist() == [t * t / (2 - t % 2) for t in range(32)]


def test_a_lock_that_the_host_constructs():
    total = np.zeros(1, np.int32)
    load("structures")["locked_sum"][2, 32]((np.zeros(1, np.int32),), total)
    assert total[0] == 2 * sum(range(32))


@pytest.mark.parametrize("options", [{}, {"check": False, "workers": 2}])
def test_a_compare_and_swap_of_16_bytes(options):
    x, best = abs(reals(4096)).astype(float), np.array([(-1, -1)], "f8,i8")
    simwarp.launch(load("structures")["arg_max"], 64, 64, (x, best), **options)
    assert best.tolist() == [(x.max(), x.argmax())]


def test_formats(capsys):
    load("structures")["report"][1, 1](-3, 1.5)
    assert capsys.readouterr().out.splitlines() == [
        "-3     7 ff  | 010 A text cut -1099511627776 18446744073709551615 -2 16 %",
        "1.500000     1.50 +1.500000e+00 1.5E-07 0x1.8p+0   -3 001.5",
    ]
