"""PyTorch's names for the device's streams and events."""

from __future__ import annotations

import ctypes
from typing import Any, Self

import torch

from simwarp.device import streams
from simwarp.device.options import current_device, current_options
from simwarp.hosts.torch.current import current, side_streams
from simwarp.hosts.torch.placement import CUDA
from simwarp.hosts.torch.rules import diverted, names_the_gpu, refusal

_CUDA_TYPE = 1
"""In `c10::DeviceType`."""


class Stream(torch.Stream):  # type: ignore[misc]
    """Its `stream_id` is its handle."""

    priority: int

    def __new__(
        cls, device: Any = None, priority: int = 0, *, stream_id: int | None = None, **_: Any
    ) -> Self:
        if device is not None and not names_the_gpu(device):
            raise ValueError(f"Expected a cuda device, but got: {device}")
        if stream_id is None:
            side_streams.append(made := current_device().timeline.stream(blocking=False))
            stream_id = int(made)
        self: Self = super().__new__(
            cls, stream_id=stream_id, device_index=0, device_type=_CUDA_TYPE
        )
        self.priority = priority
        return self

    def __init__(self, *_: Any, **__: Any) -> None:
        self._outer: list[int] = []

    @property
    def cuda_stream(self) -> int:
        return int(self.stream_id)

    native_handle = cuda_stream

    @property
    def _as_parameter_(self) -> ctypes.c_void_p:
        return ctypes.c_void_p(self.cuda_stream)

    def __simwarp_stream__(self) -> streams.Stream:
        return current_device().timeline.named(self.cuda_stream)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.cuda_stream

    def __repr__(self) -> str:
        return f"<torch.cuda.Stream device={self.device} cuda_stream={self.cuda_stream:#x}>"

    def __enter__(self) -> Self:
        self._outer.append(current.handle)
        current.handle = self.cuda_stream
        return self

    def __exit__(self, *_: object) -> None:
        current.handle = self._outer.pop()

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -3

    def is_capturing(self) -> bool:
        return False

    def synchronize(self) -> None:
        self.__simwarp_stream__().synchronize()

    def query(self) -> bool:
        """The work has always ended, and the host now knows that it has."""
        self.synchronize()
        return True

    def wait_event(self, event: Event) -> None:
        event.wait(self)

    def wait_stream(self, stream: Stream) -> None:
        self.wait_event(stream.record_event())

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event


class ExternalStream(Stream):
    def __new__(cls, stream_ptr: int, device: Any = None, **_: Any) -> Self:
        return super().__new__(cls, device, stream_id=stream_ptr)


def _stream(given: Stream | None) -> streams.Stream:
    return current_device().timeline.named(current.handle if given is None else given.stream_id)


class Event(torch.Event):  # type: ignore[misc]
    def __new__(cls, *_: Any, **__: Any) -> Self:
        self: Self = super().__new__(cls, "cpu")
        return self

    def __init__(self, enable_timing: bool = False, *_: Any, **__: Any) -> None:
        self._has_timing, self._event = enable_timing, streams.Event()

    ipc_handle = from_ipc_handle = staticmethod(refusal("events between processes"))

    @property
    def device(self) -> Any:
        return CUDA if self._event.moment else None

    def __repr__(self) -> str:
        return f"<torch.cuda.Event {f'{id(self):#x}' if self._event.moment else 'uninitialized'}>"

    def record(self, stream: Stream | None = None) -> None:
        self._event.record(_stream(stream), current_options().timing)

    def wait(self, stream: Stream | None = None) -> None:
        _stream(stream).wait(self._event)

    def synchronize(self) -> None:
        self._event.synchronize()

    def query(self) -> bool:
        self.synchronize()
        return True

    def elapsed_time(self, end_event: Event) -> float:
        """Milliseconds: simulated ones if timing was on at both records, or else the host's."""
        if not (self._has_timing and end_event._has_timing):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        if not (self._event.moment and end_event._event.moment):
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return self._event.milliseconds_until(end_event._event)


def _any_stream(device: Any = None, **given: Any) -> Stream | None:
    if "stream_id" in given:
        return Stream(**given) if given["device_type"] == _CUDA_TYPE else None
    return Stream(**given) if device is None or names_the_gpu(device) else None


def _any_event(device: Any = None, **given: Any) -> Event | None:
    return Event(**given) if device is None or names_the_gpu(device) else None


def _set_stream(stream_id: int, **_: Any) -> None:
    current.handle = stream_id


def install() -> None:
    for module in torch.cuda, torch.cuda.streams:
        module.Stream, module.ExternalStream, module.Event = Stream, ExternalStream, Event
    torch.Stream, torch.Event = (
        diverted(torch.Stream, _any_stream),
        diverted(torch.Event, _any_event),
    )
    vars(torch._C).update(
        _cuda_getCurrentRawStream=lambda device: current.handle,
        _cuda_getCurrentStream=lambda device: (current.handle, 0, _CUDA_TYPE),
        _cuda_getDefaultStream=lambda device: (0, 0, _CUDA_TYPE),
        _cuda_getStreamFromExternal=lambda handle, device: (handle, 0, _CUDA_TYPE),
        _cuda_setStream=_set_stream,
        _accelerator_getStream=lambda device: Stream(stream_id=current.handle),
        _accelerator_setStream=lambda stream: _set_stream(stream.stream_id),
    )
