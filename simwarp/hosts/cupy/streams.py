"""CuPy's streams, events and device, and each thread's current stream."""

from __future__ import annotations

import threading
from typing import Any, ClassVar, Self

from simwarp.device import streams
from simwarp.device.options import current_device, current_options
from simwarp.diagnostics.errors import SimwarpError
from simwarp.hosts.cupy.memory import MemoryPool


class CUDARuntimeError(RuntimeError):
    pass


class _Current(threading.local):
    def __init__(self) -> None:
        self.stack: list[Stream] = []


_current = _Current()


class Stream:
    null: ClassVar[Stream]
    ptds: ClassVar[Stream]
    device_id = 0

    def __init__(
        self,
        null: bool = False,
        non_blocking: bool = False,
        ptds: bool = False,
        priority: Any = None,
    ) -> None:
        self._own = None if null or ptds else current_device().timeline.stream(not non_blocking)
        self.ptr = int(self._own) if self._own else streams.PER_THREAD * ptds
        self.is_non_blocking, self.priority = non_blocking, priority or 0

    def __simwarp_stream__(self) -> streams.Stream:
        return self._own or current_device().timeline.named(self.ptr)

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self.ptr

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and self.ptr == other.ptr

    def __hash__(self) -> int:
        return self.ptr

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.ptr} (device 0)>"

    def __enter__(self) -> Self:
        _current.stack.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _current.stack.pop()

    def use(self) -> Self:
        _current.stack[-1:] = [self]
        return self

    def synchronize(self) -> None:
        self.__simwarp_stream__().synchronize()

    @property
    def done(self) -> bool:
        """Work runs when it is issued, so asking orders as a wait does."""
        self.synchronize()
        return True

    def record(self, event: Event | None = None) -> Event:
        event = event or Event(disable_timing=True)
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        self.__simwarp_stream__().wait(event._event)

    def launch_host_func(self, callback: Any, arg: Any) -> None:
        self.synchronize()
        callback(arg)

    def is_capturing(self) -> bool:
        return False

    def begin_capture(self, mode: Any = None) -> None:
        raise SimwarpError("CuPy's Stream.begin_capture is not implemented")


Stream.null, Stream.ptds = Stream(null=True), Stream(ptds=True)


class ExternalStream(Stream):
    def __init__(self, ptr: int, device_id: int = -1) -> None:
        super().__init__(null=True)
        self.ptr = ptr


def get_current_stream(device_id: int = -1) -> Stream:
    return _current.stack[-1] if _current.stack else Stream.null


def queue_for(stream: Any = None) -> streams.Stream:
    return current_device().timeline.stream_for(get_current_stream() if stream is None else stream)


class Event:
    def __init__(
        self, block: bool = False, disable_timing: bool = False, interprocess: bool = False
    ) -> None:
        self._event, self._has_timing = streams.Event(), not disable_timing

    def record(self, stream: Stream | None = None) -> None:
        self._event.record(queue_for(stream), current_options().timing)

    def synchronize(self) -> None:
        self._event.synchronize()

    @property
    def done(self) -> bool:
        self.synchronize()
        return True


def get_elapsed_time(start_event: Event, end_event: Event) -> float:
    for event in (start_event, end_event):
        if not (event._has_timing and event._event.moment):
            raise CUDARuntimeError("cudaErrorInvalidResourceHandle: invalid resource handle")
        event.synchronize()
    return start_event._event.milliseconds_until(end_event._event)


class Device:
    def __init__(self, device: int | Device | None = None) -> None:
        self.id = int(device or 0)

    def __int__(self) -> int:
        return self.id

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.id == other.id

    def __hash__(self) -> int:
        return self.id

    def __repr__(self) -> str:
        return f"<CUDA Device {self.id}>"

    def use(self) -> Self:
        if self.id:
            raise CUDARuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
        return self

    __enter__ = use

    def __exit__(self, *_: object) -> None:
        pass

    def synchronize(self) -> None:
        self.use()
        current_device().timeline.synchronize()

    @property
    def compute_capability(self) -> str:
        version = current_options().target.version
        return f"{version.major}{version.minor}"

    @property
    def mem_info(self) -> tuple[int, int]:
        total = current_options().target.memory_bytes
        return total - MemoryPool().used_bytes(), total

    @property
    def attributes(self) -> dict[str, int]:
        from simwarp.hosts.cuda.attributes import attributes
        from simwarp.hosts.standin.declarations import ffi

        values = attributes(current_options().target)
        names = ffi().typeof("enum cudaDeviceAttr").relements.items()
        return {name.removeprefix("cudaDevAttr"): values.get(number, 0) for name, number in names}
