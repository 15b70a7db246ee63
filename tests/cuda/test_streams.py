"""Numba's streams and events are the device's."""

import asyncio

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.cuda.cudadrv.driver import CudaAPIError
from simwarp.device.device import Device


@cuda.jit
def fill(x):
    x[cuda.grid(1)] = 1


@pytest.fixture
def timeline():
    device = Device()
    with simwarp.options(device=device):
        yield device.timeline


def by_event(stream, other, x):
    event = cuda.event()
    event.record(stream)
    event.wait(other)


@pytest.mark.parametrize(
    ("ordered", "between"),
    [
        (False, lambda stream, other, x: None),
        (False, lambda stream, other, x: other.synchronize()),
        (False, lambda stream, other, x: x.copy_to_host(cuda.pinned_array(1), stream)),
        (False, lambda stream, other, x: x.copy_to_device(np.zeros(1), stream)),
        (True, by_event),
        (True, lambda stream, other, x: stream.synchronize()),
        (True, lambda stream, other, x: cuda.external_stream(int(stream)).synchronize()),
        (True, lambda stream, other, x: cuda.synchronize()),
        (True, lambda stream, other, x: x.copy_to_host()),
        (True, lambda stream, other, x: x.copy_to_host(stream=stream)),
        (True, lambda stream, other, x: fill[1, 1, stream](np.zeros(1))),
    ],
)
def test_what_orders_two_streams(timeline, ordered, between):
    stream, other, x = cuda.stream(), cuda.stream(), cuda.device_array(1)
    fill[1, 1, stream](x)
    first = timeline.issue(timeline.stream_for(stream))
    between(stream, other, x)
    assert first.happens_before(timeline.issue(timeline.stream_for(other))) is ordered


def test_default_streams(timeline):
    assert timeline.stream_for(cuda.default_stream()) is timeline.legacy
    own = timeline.stream_for(cuda.per_thread_default_stream())
    assert own is timeline.stream_for(cuda.per_thread_default_stream()) is not timeline.legacy


@pytest.mark.parametrize("given", [1024, "stream", cuda.stream, cuda.event()])
def test_what_is_no_stream_is_refused(given):
    for use in (lambda: fill[1, 1, given], lambda: cuda.to_device([1], given)):
        with pytest.raises(TypeError, match="Expected a Stream"):
            use()


def test_events_read_the_simulated_clock():
    start, stop = cuda.event(), cuda.event()
    with simwarp.options(timing=True) as run:
        start.record()
        fill[1, 1](cuda.device_array(1))
        stop.record()
    assert 1000 * start.elapsed_time(stop) == pytest.approx(run.reports[0].timing.microseconds)
    untimed = cuda.event(timing=False)
    untimed.record()
    with pytest.raises(CudaAPIError):
        start.elapsed_time(untimed)


def test_a_stream_can_be_awaited():
    async def wait(stream):
        return await stream.async_done()

    stream = cuda.stream()
    assert asyncio.run(wait(stream)) is stream
