"""The order that CUDA's programming guide gives to streams, and simulated time."""

import pytest

from simwarp.device.streams import Event, Timeline


@pytest.fixture
def timeline():
    return Timeline()


def recorded(stream):
    event = Event()
    event.record(stream, timed=True)
    return event


def test_a_stream_orders_its_own_work_alone(timeline):
    one, other = timeline.stream(), timeline.stream()
    first, beside, second = timeline.issue(one), timeline.issue(other), timeline.issue(one)
    assert first.happens_before(second) and not second.happens_before(first)
    assert not first.happens_before(beside) and not beside.happens_before(second)


@pytest.mark.parametrize("blocking", [True, False])
def test_the_legacy_stream_orders_blocking_streams(timeline, blocking):
    one, other = timeline.stream(blocking), timeline.stream(blocking)
    first, between, last = map(timeline.issue, (one, timeline.legacy, other))
    pairs = (first, between), (between, last), (first, last)
    assert [a.happens_before(b) for a, b in pairs] == [blocking] * 3


def test_an_event_orders_what_came_before_it(timeline):
    one, other = timeline.stream(), timeline.stream()
    before, event, after = timeline.issue(one), recorded(one), timeline.issue(one)
    other.wait(event)
    waiter = timeline.issue(other)
    assert before.happens_before(waiter) and not after.happens_before(waiter)


@pytest.mark.parametrize("wait", ["stream", "event", "device"])
def test_a_wait_by_the_host_orders_what_it_waited_for(timeline, wait):
    one, two, three = (timeline.stream(blocking=False) for _ in range(3))
    awaited, other = timeline.issue(one), timeline.issue(two)
    {"stream": one, "event": recorded(one), "device": timeline}[wait].synchronize()
    later = timeline.issue(three)
    assert awaited.happens_before(later)
    assert other.happens_before(later) == (wait == "device")


def test_streams_that_were_waited_for_are_forgotten(timeline):
    for _ in range(100):
        work = timeline.issue(stream := timeline.stream())
        stream.synchronize()
    assert len(work.end.latest) <= 1


def test_events_read_the_time_of_their_stream(timeline):
    one, other = timeline.stream(), timeline.stream()
    start = recorded(one)
    timeline.issue(one, 30)
    idle = recorded(other)
    timeline.issue(other, 20)
    times = [start.milliseconds_until(event) for event in (idle, recorded(one), recorded(other))]
    assert times == pytest.approx([0, 0.03, 0.05])
