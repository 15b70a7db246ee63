"""The bank data of each target gives the vendor's worked examples."""

import pytest

from simwarp.targets import get_target
from tests.support.banks import wavefronts


def cost(name, address, size=4, store=False):
    target = get_target(name)
    return wavefronts(target, {n: address(n) for n in range(target.warp_size)}, size, store)


@pytest.mark.parametrize(
    ("size", "cycles_by_stride"),
    [
        (4, {0: 2, 4: 2, 8: 4, 16: 8, 128: 64, 132: 2}),
        (8, {8: 4, 16: 8, 128: 64}),
        (16, {16: 8, 32: 16, 128: 64, 144: 8}),
    ],
)
@pytest.mark.parametrize("store", [False, True])
def test_cdna3_strides(size, cycles_by_stride, store):
    for stride, cycles in cycles_by_stride.items():
        assert cost("mi300x", stride.__mul__, size, store) == cycles


def test_cdna3_wide_reads_and_writes_have_different_phases():
    def address(lane):
        return lane % 16 * 128 + lane // 16 * 16

    assert cost("mi300x", address, 16) == 32
    assert cost("mi300x", address, 16, store=True) == 64


def test_cdna3_blocked_exchange_conflicts_unless_merged():
    assert cost("mi300x", lambda lane: 16 * lane, store=True) == 8
    assert cost("mi300x", lambda lane: 16 * lane, 16, store=True) == 8


@pytest.mark.parametrize(("pitch", "cycles"), [(128, 64), (144, 8)])
def test_cdna3_epilogue_pitch(pitch, cycles):
    assert cost("mi300x", lambda n: n % 32 * pitch + n // 32 * 16, 16, store=True) == cycles


@pytest.mark.parametrize(("stride", "degree"), [(0, 1), (1, 1), (2, 1), (64, 32), (128, 32)])
def test_ascend_float_strides(stride, degree):
    assert cost("ascend950", lambda lane: 4 * stride * lane) == degree


def test_ascend_tile_columns():
    def degree(row, column):
        return cost("ascend950", lambda lane: 4 * (row * lane + column))

    assert degree(32, 0) == 16
    assert {degree(34, column) for column in range(32)} == {1}
    assert (degree(33, 0), degree(33, 1)) == (1, 2)


@pytest.mark.parametrize(("size", "loads", "stores"), [(4, 1, 1), (8, 1, 2), (16, 2, 4)])
def test_nvidia_broadcast_loads_pair_up_and_stores_do_not(size, loads, stores):
    assert cost("h100", lambda lane: 0, size) == loads
    assert cost("h100", lambda lane: 0, size, store=True) == stores
