"""Operators of `torch.library`. For device tensors, the kernel that runs is the one for CUDA."""

from __future__ import annotations

from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from simwarp.hosts.torch.mode import as_in_the_program, step_into
from simwarp.hosts.torch.placement import is_on_device
from simwarp.hosts.torch.rules import CUSTOM, RULES, tensors_in

_Key = torch._C.DispatchKey


def _has_kernel(operator: Any, key: Any) -> bool:
    name = operator.name()
    return bool(
        torch._C._dispatch_has_kernel(name)
        and torch._C._dispatch_has_kernel_for_dispatch_key(name, key)
    )


def _overloads(function: Any) -> list[Any]:
    if isinstance(function, torch._ops.OpOverloadPacket):
        return [getattr(function, name) for name in function.overloads()]
    return [function]


def _is_for_the_gpu(args: Any, kwargs: Any) -> bool:
    values = [*args, *kwargs.values()]
    devices = (value for value in values if isinstance(value, torch.device))
    return any(map(is_on_device, tensors_in(values))) or any(d.type == "cuda" for d in devices)


class _CudaKernels(TorchDispatchMode):  # type: ignore[misc]
    """It acts below autograd, where the dispatcher would choose the CPU's kernel."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would be imported, for seconds

    def __torch_dispatch__(self, operator: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if operator.namespace == "aten":
            with torch._C.DisableTorchFunction():
                return operator(*args, **kwargs)
        key = _Key.CUDA if _is_for_the_gpu(args, kwargs) else _Key.CPU
        with as_in_the_program():
            return operator.redispatch(torch._C.DispatchKeySet(key), *args, **kwargs)


def _call(function: Any, *args: Any, **kwargs: Any) -> Any:
    if not _is_for_the_gpu(args, kwargs):
        return step_into(function, *args, **kwargs)
    with _CudaKernels():
        return step_into(function, *args, **kwargs)


def install() -> None:
    RULES[CUSTOM] = _call
