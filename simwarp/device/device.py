"""A simulated GPU."""

from __future__ import annotations

from simwarp.device.hazards import Hazards
from simwarp.device.memory import Memory
from simwarp.device.streams import Timeline
from simwarp.native.locks import ProcessLock


class Device:
    """The state of one simulated GPU: device arrays, module variables, heap, streams and clock.

    A process has a default device. Pass a new one as the option `device` to start afresh.
    """

    def __init__(self) -> None:
        self.memory = Memory()
        self.timeline = Timeline()
        self.running = ProcessLock()
        """Held by a launch or a copy, so that those of several threads take turns."""
        self.hazards = Hazards(self.timeline, self.running)

    def fork(self) -> Device:
        """A device that starts with what this one holds, and changes none of it."""
        fork = Device()
        fork.memory = Memory(self.memory)
        return fork

    def __reduce__(self) -> tuple[object, ...]:
        raise TypeError("a Device stays in its process: send its arrays")
