"""Numba's names for the current device's streams and events."""

from __future__ import annotations

import ctypes
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import attrs

from simwarp.cuda.errors import CudaAPIError
from simwarp.device import streams
from simwarp.device.options import current_device, current_options


@attrs.frozen
class Stream:
    _handle: int
    _stream: streams.Stream | None = attrs.field(default=None, repr=False)
    """None for the default streams, which every device has."""
    external: bool = attrs.field(default=False, eq=False)

    def __simwarp_stream__(self) -> streams.Stream:
        return self._stream or current_device().timeline.named(self._handle)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle

    def __reduce__(self) -> tuple[Any, ...]:
        """Arrives as a stream of the device that is current there."""
        return Stream, (self._handle,)

    def __int__(self) -> int:
        return self._handle

    @property
    def handle(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self._handle)

    def synchronize(self) -> None:
        self.__simwarp_stream__().synchronize()

    @contextmanager
    def auto_synchronize(self) -> Iterator[Stream]:
        yield self
        self.synchronize()

    def add_callback(self, callback: Callable[[Stream, int, Any], object], arg: Any = None) -> None:
        self.synchronize()
        try:
            callback(self, 0, arg)
        except Exception as error:
            warnings.warn(f"Exception in stream callback: {error}", stacklevel=2)

    def async_done(self) -> Any:
        """A future whose result is this stream."""
        import asyncio

        future = asyncio.get_running_loop().create_future()
        self.add_callback(lambda *_: future.set_result(self))
        return future


@attrs.frozen(eq=False)
class Event:
    _timing: bool = True
    _event: streams.Event = attrs.Factory(streams.Event)

    def record(self, stream: Any = 0) -> None:
        self._event.record(current_device().timeline.stream_for(stream), current_options().timing)

    def query(self) -> bool:
        """The work has always ended, and the host now knows that it has."""
        self.synchronize()
        return True

    def synchronize(self) -> None:
        self._event.synchronize()

    def wait(self, stream: Any = 0) -> None:
        current_device().timeline.stream_for(stream).wait(self._event)

    def elapsed_time(self, evtend: Event) -> float:
        """Milliseconds: simulated ones if timing was on at both records, or else the host's."""
        if not all(each._timing and each._event.moment for each in (self, evtend)):
            raise CudaAPIError("both events must have timing=True, and have been recorded")
        return self._event.milliseconds_until(evtend._event)


def stream() -> Stream:
    """Creates a stream. It synchronises with the legacy default stream, as in Numba."""
    made = current_device().timeline.stream()
    return Stream(int(made), made)


def external_stream(ptr: int) -> Stream:
    """The stream with this handle, such as one that PyTorch or CuPy created."""
    if not isinstance(ptr, int):
        raise TypeError("ptr for external stream must be an int")
    is_default = ptr in (0, streams.LEGACY, streams.PER_THREAD)
    return Stream(ptr, None if is_default else current_device().timeline.named(ptr), True)


def default_stream() -> Stream:
    """The stream in which work goes when none is given."""
    return Stream(0)


def legacy_default_stream() -> Stream:
    """The default stream that synchronises with all blocking streams."""
    return Stream(streams.LEGACY)


def per_thread_default_stream() -> Stream:
    """The default stream of the calling host thread."""
    return Stream(streams.PER_THREAD)


def event(timing: bool = True) -> Event:
    """Creates an event. With `timing=False` it orders streams, but measures no time."""
    return Event(timing)


def event_elapsed_time(evtstart: Event, evtend: Event) -> float:
    return evtstart.elapsed_time(evtend)


def synchronize() -> None:
    """Waits for the work of all streams."""
    current_device().timeline.synchronize()
