"""Operators of `torch.library`. For device tensors, the kernel that runs is the one for CUDA."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch

from simwarp.hosts.torch.mode import OperatorMode, as_in_the_program, step_into
from simwarp.hosts.torch.operators import Operator
from simwarp.hosts.torch.placement import as_on_host, is_on_device
from simwarp.hosts.torch.rules import CUSTOM, RULES, tensors_in

NATIVE: dict[str, Callable[..., Any]] = {}
"""By name, those whose kernels are an extension's C++, with what calls into that extension."""

_Key = torch._C.DispatchKey


def _is_for_the_gpu(args: Any, kwargs: Any) -> bool:
    values = [*args, *kwargs.values()]
    devices = (value for value in values if isinstance(value, torch.device))
    return any(map(is_on_device, tensors_in(values))) or any(d.type == "cuda" for d in devices)


def _kernel(operator: Any, key: Any) -> Callable[..., Any]:
    return partial(operator.redispatch, torch._C.DispatchKeySet(key))


class _CudaKernels(OperatorMode):
    """It acts below autograd, where the dispatcher would choose the CPU's kernel."""

    def __torch_dispatch__(self, operator: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        is_fake = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.FAKE) is not None
        if is_fake or operator.namespace in ("aten", "profiler", "prim"):
            with as_on_host():
                return operator(*args, **kwargs)
        kernel = _kernel(operator, _Key.CUDA if _is_for_the_gpu(args, kwargs) else _Key.CPU)
        with as_in_the_program():
            native = NATIVE.get(operator.name())
            return native(kernel, *args, **kwargs) if native else kernel(*args, **kwargs)


def _swap_modes(modes: list[Any]) -> list[Any]:
    count = torch._C._len_torch_dispatch_stack()
    before = [torch._C._pop_torch_dispatch_stack(None) for _ in range(count)]
    for mode in modes:
        torch._C._push_on_torch_dispatch_stack(mode)
    return before[::-1]


@contextmanager
def _with_cuda_kernels() -> Iterator[None]:
    """Below the program's own modes, which must see the operator before it runs."""
    programs = _swap_modes([])
    _swap_modes([_CudaKernels(), *programs])
    try:
        yield
    finally:
        _swap_modes(programs)


def _overload(function: Any, args: Any, kwargs: Any) -> Any:
    if not isinstance(function, torch._ops.OpOverloadPacket):
        return function
    with as_on_host():
        name = torch._C._jit_resolve_packet(function._qualified_op_name, *args, **kwargs)
    return getattr(function, name)


def _call(function: Any, *args: Any, **kwargs: Any) -> Any:
    if not _is_for_the_gpu(args, kwargs):
        return step_into(function, *args, **kwargs)
    operator = _overload(function, args, kwargs)
    has = partial(torch._C._dispatch_has_kernel_for_dispatch_key, operator.name())
    if not torch._C._dispatch_has_kernel(operator.name()):  # it is TorchScript's alone
        return step_into(function, *args, **kwargs)
    if torch.is_autocast_enabled("cuda") and has(_Key.AutocastCUDA):
        with as_in_the_program():
            return _kernel(operator, _Key.AutocastCUDA)(*args, **kwargs)
    if has(_Key.CPU) and not has(_Key.CUDA) and not has(_Key.CompositeExplicitAutograd):
        return Operator(operator, "")(*args, **kwargs)  # of a library's own CPU build
    native = NATIVE.get(operator.name())
    if native and has(_Key.CompositeImplicitAutograd) and not has(_Key.CUDA):  # above autograd
        with as_in_the_program():
            return native(operator, *args, **kwargs)
    with _with_cuda_kernels():
        return step_into(operator, *args, **kwargs)


def install() -> None:
    RULES[CUSTOM] = _call
