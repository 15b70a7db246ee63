"""Each thread's current stream."""

from __future__ import annotations

import threading

from simwarp.device.options import current_device
from simwarp.device.streams import Stream


class _Current(threading.local):
    handle = 0


current = _Current()
side_streams: list[Stream] = []
"""PyTorch never destroys one, so a handle stays good."""


def current_stream() -> Stream:
    return current_device().timeline.named(current.handle)
