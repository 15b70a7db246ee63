"""Races between Numba's streams, and with the host. The order is that of CUDA's manuals."""

import gc
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.device import ledger
from simwarp.device.copies import extents_of
from simwarp.device.hazards import Extent, python_caller


@pytest.fixture(autouse=True)
def device():
    with simwarp.options(device=(fresh := simwarp.Device())):
        yield fresh


@pytest.fixture
def one():
    return cuda.stream()


@pytest.fixture
def other():
    return cuda.stream()


@cuda.jit
def fill(x, value):
    x[cuda.grid(1)] = value


@cuda.jit
def consume(x, y):
    y[cuda.grid(1)] = x[cuda.grid(1)] + 1


@cuda.jit
def count(total):
    cuda.atomic.add(total, 0, 1)


def zeros(shape=64, dtype=np.int32):
    return cuda.to_device(np.zeros(shape, dtype))


def pinned(size=64):
    array = cuda.pinned_array(size, np.int32)
    array[:] = 0
    return array


@contextmanager
def race(*words):
    found = []
    with pytest.raises(simwarp.KernelError) as caught:
        yield found
    found += caught.value.findings
    assert [finding.kind for finding in found] == ["race"]
    assert [word for word in words if word not in str(found[0])] == []


def test_a_finding_names_both_lines_the_element_the_streams_and_the_cure(one, other):
    x, y = zeros(), zeros()
    fill[1, 32, one](x[32:], 1)
    with race() as found:
        consume[2, 32, other](x, y)
    (finding,) = found
    assert finding.message == (
        "read of x[32] in stream 2 with no order after a write in stream 1 (global memory)"
    )
    assert finding.help.startswith("record an event in stream 1 and let stream 2 wait for it")
    written, read = finding.sites
    assert written.span.text.strip() == "x[cuda.grid(1)] = value"
    assert read.span.text.strip() == "y[cuda.grid(1)] = x[cuda.grid(1)] + 1"
    assert written.action.startswith(f"writes x[0] (fill, launched in stream 1 at {__file__}:")
    assert (read.block, read.thread, finding.count) == ((1, 0, 0), (0, 0, 0), 32)
    assert y.copy_to_host().tolist() == [1] * 32 + [2] * 32


def _by_event(one, other):
    (event := cuda.event()).record(one)
    event.wait(other)


ORDERS = {
    "event": _by_event,
    "stream": lambda one, _: one.synchronize(),
    "device": lambda *_: cuda.synchronize(),
    "default stream": lambda *_: fill[1, 1](cuda.device_array(1), 0),
    "copy to pageable memory": lambda one, _: cuda.device_array(1).copy_to_host(stream=one),
    "host array": lambda one, _: fill[1, 1, one](np.zeros(1), 0),
    "array interface": lambda one, _: cuda.as_cuda_array(cuda.device_array(1, stream=one)),
    "debug": lambda _, other: cuda.jit(debug=True)(lambda: None)[1, 1, other](),
}


@pytest.mark.parametrize("order", ORDERS)
def test_what_orders_two_kernels(order, one, other):
    x, y = zeros(), zeros()
    fill[1, 64, one](x, 1)
    ORDERS[order](one, other)
    consume[1, 64, other](x, y)


def test_a_copy_from_pageable_memory_in_a_stream_orders_nothing(one, other):
    y, x = zeros(), cuda.to_device(np.zeros(64, np.int32), stream=one)
    with race("issues a copy, which writes x[0] in stream 1", "x = zeros(), cuda.to_device"):
        consume[1, 64, other](x, y)


@pytest.mark.parametrize(
    "copy",
    [
        lambda x, y, stream: x.copy_to_host(stream=stream),
        lambda x, y, stream: x.bind(stream).copy_to_host(pinned()),
        lambda x, y, stream: x.copy_to_device(np.zeros(64, np.int32), stream),
        lambda x, y, stream: y.copy_to_device(x, stream),
        lambda x, y, stream: x.getitem(7, stream),
        lambda x, y, stream: x.setitem(7, 0, stream),
        lambda x, y, stream: x.reshape(8, 8).bind(stream).T,
    ],
)
def test_each_copy_is_judged_in_its_stream(copy, one, other):
    x, y = zeros(), zeros()
    fill[1, 64, one](x, 1)
    copy(x, y, one)
    with pytest.raises(simwarp.KernelError) as caught:
        fill[1, 64, one](x, 1)
        copy(x, y, other)
    last = caught.value.findings[0].sites[1]
    assert last.block is None and last.span.text.strip().startswith("lambda x, y, stream")


def test_the_default_stream_races_with_a_non_blocking_one_that_is_made_later(device):
    x, y = zeros(), zeros()
    consume[1, 64](x, y)
    with race("write of x[0] in stream 1", "a read in the default stream", "non-blocking"):
        fill[1, 64, device.timeline.stream(blocking=False)](x, 1)


def test_streams_may_interleave_bytes_and_columns(one, other):
    x, matrix = zeros(128, np.uint8), zeros((32, 4))
    fill[1, 64, one](x[::2], 1)
    fill[1, 64, other](x[1::2], 2)
    fill[1, 32, one](matrix[:, 0], 1)
    matrix.setitem((slice(None), slice(1, 3)), 2, other)
    fill[1, 32, one](matrix[:, 3], 3)
    with race("of x"):
        fill[1, 32, one](matrix[:, 2], 3)


def test_an_element_of_a_matrix_is_named_by_its_indices(one, other):
    @cuda.jit
    def corner(a):
        a[2, 3] = 1

    matrix = zeros((4, 5))
    corner[1, 1, one](matrix)
    with race("read of a[2, 3] in stream 2"):
        matrix.copy_to_host(stream=other)


def test_a_views_extents_are_its_bytes():
    random, whole = np.random.default_rng(0), zeros((4, 5, 6, 7), np.int16)
    for _ in range(50):
        steps = random.choice([1, 1, 2, -1], 4)
        view = whole._array[tuple(slice(random.integers(2), None, step) for step in steps)]
        whole._array[...], found = 0, np.zeros(whole.nbytes, bool)
        view[...] = -1
        for each in extents_of(view.transpose(random.permutation(4)), whole._allocation):
            for z, y in np.ndindex(each.slices, each.rows):
                found[each.offset + z * each.slice_pitch + y * each.pitch :][: each.width] = True
        assert np.array_equal(found, whole._allocation.storage != 0)


def test_atomics_race_only_with_plain_accesses(one, other):
    total = zeros(1)
    count[1, 32, one](total)
    count[1, 32, other](total)
    with race("after an atomic update in stream 1"):
        total.copy_to_host(stream=other)


def test_a_flag_orders_two_streams_from_then_on(one, other):
    @cuda.jit
    def signal(flag):
        cuda.atomic.exch(flag, 0, 1)

    @cuda.jit
    def wait(flag):
        while cuda.atomic.add(flag, 0, 0) == 0:
            pass

    x, y, late, flag = zeros(), zeros(), zeros(), zeros(1)
    fill[1, 64, one](x, 1)
    signal[1, 1, one](flag)
    fill[1, 64, one](late, 1)
    wait[1, 1, other](flag)
    consume[1, 64, other](x, y)
    with race():
        consume[1, 64, other](late, y)


def test_a_counter_that_hands_out_slots_is_no_flag(one, other):
    @cuda.jit
    def append(size, items):
        items[cuda.atomic.add(size, 0, 1)] = 1

    size, items, y = zeros(1), zeros(), zeros()
    append[1, 32, one](size, items)
    append[1, 32, other](size, items)
    with race():
        consume[1, 64, other](items, y)


@pytest.mark.parametrize(
    ("settings", "value", "is_found"),
    [
        ({}, 1, True),
        ({"check": False}, 2, False),
        ({"allow": "race"}, 2, False),
        ({"allow": f"race@{__file__}:{fill.py_func.__code__.co_firstlineno + 2}"}, 2, False),
        ({"allow": f"race@{__file__}:1"}, 2, True),
        ({"allow": "race:same-value"}, 1, False),
        ({"allow": "race:same-value"}, 2, True),
        ({"timing": True}, 2, True),
    ],
)
def test_options(settings, value, is_found, one, other):
    x = zeros()
    with simwarp.options(**settings):
        fill[1, 64, one](x, 1)
        if not is_found:
            return fill[1, 64, other](x, value)
        with race() as found:
            fill[1, 64, other](x, value)
    assert ("same value" in found[0].message) == (value == 1)


def test_a_pinned_array_that_changes_under_a_copy_is_seen_at_the_wait(one):
    host, x = pinned(), zeros()
    x.copy_to_device(host, one)
    host[9] = 1
    with race("by the host", "byte 36", "pinned memory", "x.copy_to_device(host, one)") as found:
        one.synchronize()
    assert found[0].sites[1].span.text.strip() == "one.synchronize()"
    one.synchronize()


def test_a_staging_buffer_that_is_filled_too_soon_is_seen_at_its_next_copy(one):
    host, x = pinned(), zeros((2, 64))
    x[0].copy_to_device(host, one)
    host[:] = 1
    with race("by the host"):
        x[1].copy_to_device(host, one)


@pytest.mark.parametrize("make", [cuda.managed_array, cuda.mapped_array, cuda.pinned_array])
def test_the_host_changes_what_a_kernel_reads(make, one):
    x = make(128, np.int32)
    x[:] = 0
    consume[1, 64, one](x, zeros())
    x[64:] = 1
    cuda.synchronize()
    consume[1, 64, one](x, zeros())
    x[3] = 1
    with race("write of x[3] by the host, which has not waited for a read in stream 1"):
        cuda.synchronize()


def test_a_right_pipeline_of_two_buffers_is_silent():
    streams, buffers = [cuda.stream(), cuda.stream()], pinned(128).reshape(2, 64)
    x, y, results = zeros((6, 64)), zeros((6, 64)), pinned(6 * 64).reshape(6, 64)
    copied = [cuda.event(), cuda.event()]
    for turn in range(6):
        stream, buffer, event = (each[turn % 2] for each in (streams, buffers, copied))
        event.synchronize()
        buffer[:] = turn
        x[turn].copy_to_device(buffer, stream)
        event.record(stream)
        consume[1, 64, stream](x[turn], y[turn])
        y[turn].copy_to_host(results[turn], stream)
    cuda.synchronize()
    assert results[:, 0].tolist() == [1, 2, 3, 4, 5, 6]


def _unchecked(host, stream):
    with simwarp.options(check=False):
        fill[1, 64, stream](host, 5)


@pytest.mark.parametrize(
    "write",
    [
        lambda host, stream: fill[1, 64, stream](host, 5),
        lambda host, stream: fill[1, 64, stream](cuda.Out(host), 5),
        lambda host, stream: simwarp.launch(fill, 1, 64, (cuda.Out(host), 5)),
        lambda host, stream: cuda.to_device(np.full(64, 5, np.int32)).copy_to_host(host, stream),
        _unchecked,
    ],
)
def test_the_devices_writes_are_not_taken_for_the_hosts(write, one):
    host, x = pinned(), zeros()
    x.copy_to_device(host, one)
    write(host, one)
    cuda.synchronize()
    assert set(host) == {5}


def test_calls_that_return_only_when_they_are_complete():
    host, managed, x = pinned(), cuda.managed_array(64, np.int32), zeros()
    for call in (
        lambda: consume[1, 64](host, x),
        lambda: x.copy_to_device(host),
        lambda: x.copy_to_device(managed),
        lambda: simwarp.launch(consume, 1, 64, (managed, x)),
    ):
        call()
        host[:] += 1
        managed[:] += 1
        cuda.synchronize()


def test_a_kernel_with_a_fence_for_the_system_may_have_told_the_host(device):
    @cuda.jit
    def publish(data, flag):
        data[0] = 7
        cuda.threadfence_system()
        flag[0] = 1

    data, flag = cuda.mapped_array(1, np.int32), cuda.mapped_array(1, np.int32)
    whole = Extent(data._on_device()._allocation, 0, 4)
    fill[1, 1](data, 1)
    assert device.hazards.unfinished_changes() == {whole.allocation: [(0, 4, True)]}
    assert device.hazards.host_access(whole, False, python_caller())
    publish[1, 1](data, flag)
    assert not any(device.hazards.unfinished_changes().values())
    assert not device.hazards.host_access(whole, False, python_caller())


def test_unfinished_work_keeps_no_array_alive(one):
    arrays = [zeros(), cuda.managed_array(64, np.int32)]
    held = [weakref.ref(cuda.as_cuda_array(each)._allocation) for each in arrays]
    consume[1, 64, one](*arrays)
    del arrays
    gc.collect()
    assert [each() for each in held] == [None, None]


def test_history_is_bounded_and_loses_no_race(device, monkeypatch):
    monkeypatch.setattr(ledger, "_FEWEST_SWEPT", 16)
    first, x, beside = zeros(), zeros(), device.timeline.stream(blocking=False)
    fill[1, 64, beside](first, 1)

    def run():
        for turn in range(300):
            fill[1, 1, cuda.stream()](x[turn % 8 :], turn)
            fill[1, 1](x[9:], turn)
        gc.collect()  # which also empties Python's lists of free objects
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        assert -run() + run() < 100_000  # an entry for each launch would be five times that
    finally:
        tracemalloc.stop()
    with race("in stream 1"):
        first.copy_to_host()


def test_host_threads_with_streams_of_their_own(device):
    shared, results = zeros(), zeros((4, 64))

    def work(number):
        with simwarp.options(device=device):
            stream, host, own = cuda.per_thread_default_stream(), pinned(), zeros()
            for turn in range(20):
                host[:] = turn
                own.copy_to_device(host, stream)
                consume[1, 64, stream](shared, results[number])
                consume[1, 64, stream](own, results[number])
                results[number].copy_to_host(host, stream)
                stream.synchronize()
            return host[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [20] * 4
