"""The place of PyTorch's own operators in the order of the streams."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from functools import partial
from typing import Any

from simwarp.device import activities
from simwarp.device.copies import extents_of
from simwarp.device.hazards import Extent, raise_any
from simwarp.device.options import current_device
from simwarp.device.streams import Work
from simwarp.diagnostics.findings import Finding, Site
from simwarp.engine.allocation import Residence
from simwarp.hosts.torch.current import current, current_stream, side_streams
from simwarp.hosts.torch.placement import has_plain_layout, is_on_device, users_line, view_of_bytes

_SYNCHRONIZING = "called a synchronizing CUDA operation"
_WARN, _ERROR = 1, 2


class _Debugging:
    mode = 0
    """Of `torch.cuda.set_sync_debug_mode`."""


def host_waits() -> None:
    """For the current stream, as an operator must that needs a result on the host."""
    if _Debugging.mode == _ERROR:
        raise RuntimeError(_SYNCHRONIZING)
    if _Debugging.mode == _WARN:
        warnings.warn(_SYNCHRONIZING, stacklevel=1)
    current_stream().synchronize()


def may_race() -> bool:
    return bool(side_streams or current.handle)


def _extents(tensors: Iterable[Any]) -> list[Extent]:
    views = (view_of_bytes(tensor) for tensor in tensors if has_plain_layout(tensor))
    return [extent for view in views if view for extent in extents_of(*view)]


def _judged(
    reads: Iterable[Any], writes: Iterable[Any], is_awaited: bool = False
) -> tuple[Work, list[Finding]]:
    """For an operator that reads or writes every element of these.

    Programs make their inputs and then start a side stream without a wait, and a GPU forgives them.
    So an operator is held against later work only if it reads a tensor, on a side stream.
    """
    device, read, written = current_device(), _extents(reads), _extents(writes)
    is_forgotten = is_awaited or not (current.handle and read)
    site = partial(Site.on_host, users_line(), "issues an operator")
    with device.running:
        work = device.timeline.issue(current_stream())
        found = device.hazards.copy(work, read, written, site, is_forgotten)
    return work, found


def judge(reads: Iterable[Any], writes: Iterable[Any], is_awaited: bool = False) -> None:
    raise_any(_judged(reads, writes, is_awaited)[1])


def judge_copy(sources: list[Any], target: Any, is_awaited: bool) -> None:
    """For a copy of which either side is on the device."""
    if not (may_race() or activities.are_kept()):
        return
    work, found = _judged(sources, [target], is_awaited)
    if sources and activities.are_kept():
        size = target.numel() * target.itemsize
        between = _residence(sources[0]), _residence(target)
        activities.note(work, "copy", found, size=size, between=between)
    raise_any(found)


def _residence(tensor: Any) -> Residence:
    return Residence.DEVICE if is_on_device(tensor) else Residence.HOST


def install() -> None:
    import torch

    torch._C._cuda_set_sync_debug_mode = partial(setattr, _Debugging, "mode")
    torch._C._cuda_get_sync_debug_mode = lambda: _Debugging.mode
