"""The function mode, which is on in every thread."""

from __future__ import annotations

import ctypes
import threading
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial, wraps
from typing import Any

import torch
from torch.overrides import TorchFunctionMode, redispatch_function
from torch.utils._python_dispatch import TorchDispatchMode

from simwarp.hosts.torch.operators import Operator
from simwarp.hosts.torch.placement import mark_written
from simwarp.hosts.torch.rules import CUSTOM, RULES, tensors_in

_SAME_ON_ANY_DEVICE = {
    *("dim", "size", "stride", "numel", "is_contiguous", "element_size", "storage_offset"),
    *("__len__", "__hash__", "is_floating_point", "is_complex", "untyped_storage"),
    *("_has_compatible_shallow_copy_type", "is_same_size", "is_set_to", "result_type"),
    *("_set_grad_enabled", "requires_grad_", "_is_view", "_values", "_indices"),
}
_VIEWS = {"T", "mT", "H", "mH", "real", "imag"}


class _Mode(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Any, kinds: tuple[type, ...], args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        if kinds and kinds != _PLAIN and torch._C._is_torch_function_enabled():
            result = _offer_to_subclasses(function, kinds, args, kwargs)
            if result is not NotImplemented:
                return result
        return (_plans.get(function) or _plan(function))(*args, **kwargs)


class OperatorMode(TorchDispatchMode):  # type: ignore[misc]
    """Sees operators as the dispatcher does. One is on only during a call that needs it."""

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would be imported, for seconds


MODE = _Mode()
_PLAIN = (torch.Tensor,)
_plans: dict[Any, Callable[..., Any]] = {}


def _offer_to_subclasses(function: Any, kinds: Any, args: Any, kwargs: Any) -> Any:
    """They would otherwise run with the mode off, and see the CPU."""
    for kind in kinds:
        handle = kind.__torch_function__
        if kind is not torch.Tensor and handle is not torch._C._disabled_torch_function_impl:
            with MODE:
                result = handle(function, kinds, args, kwargs)
            if result is not NotImplemented:
                return result
    return NotImplemented


@contextmanager
def as_in_the_program() -> Iterator[None]:
    """For the program's own code, when C++ calls it back."""
    is_on = MODE in torch.overrides._get_current_function_mode_stack()
    with torch._C._EnableTorchFunction(), nullcontext() if is_on else MODE:
        yield


def step_into(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Runs a function with the mode on for the calls that it makes."""
    with MODE:
        return redispatch_function(function, (), args, kwargs)


def _plan(function: Any) -> Callable[..., Any]:
    name = getattr(function, "_opname", None) or getattr(function, "__name__", "")
    is_python = isinstance(function, types.FunctionType)
    plan: Callable[..., Any]
    if name in ("__get__", "__set__", "__delete__"):
        owner = function.__self__
        attribute = getattr(owner, "fget", owner).__name__
        plain = Operator(function, attribute) if attribute in _VIEWS else function
        special = RULES.get(f"{attribute}.{name}")
        plan = partial(special, function) if special else plain
    elif _is_custom(function):
        plan = partial(RULES[CUSTOM], function)
    elif is_python and (special := RULES.get(f"{function.__module__}.{name}")):
        plan = partial(special, function)
    elif is_python and function.__module__.startswith("torch.distributed"):
        plan = partial(_as_writing_all, function)
    elif is_python and not _overrides_a_builtin(function):
        plan = partial(step_into, function)
    elif name in RULES:
        plan = partial(RULES[name], function)
    else:
        plan = function if name in _SAME_ON_ANY_DEVICE else Operator(function, name)
    _plans[function] = plan
    return plan


def _is_custom(function: Any) -> bool:
    packet = getattr(function, "overloadpacket", function)
    is_registered = isinstance(packet, torch._ops.OpOverloadPacket)
    return is_registered and not packet._qualified_op_name.startswith(("aten::", "profiler::"))


def _overrides_a_builtin(function: Any) -> bool:
    """Its call of the builtin would come back to the mode as a call of itself."""
    name = function.__name__
    return vars(torch.Tensor).get(name) is function and name in vars(torch._C.TensorBase)


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)  # type: ignore[untyped-decorator]
def _enter_for_good(_: int) -> int:
    MODE.__enter__()
    return 0


def _as_writing_all(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """For one whose writes cannot be seen."""
    for tensor in tensors_in([*args, *kwargs.values()]):
        mark_written(tensor)
    return function(*args, **kwargs)


def _as_one_operator(kind: Any) -> None:
    """TorchScript makes no calls that a mode could see."""
    call = kind.__call__
    operator = Operator(call, "a scripted function", checks_devices=False)

    def call_and_place(*args: Any, **kwargs: Any) -> Any:
        with torch._C.DisableTorchFunction():
            return _as_writing_all(operator, *args, **kwargs)

    kind.__call__ = call_and_place


class _UntilTheThreadEnds:
    """Keeps the mode on in a thread, and is deleted with that thread's Python state.

    What is still on PyTorch's stack after that is released by a C++ destructor, which takes the
    GIL, and aborts the process if Python has begun to exit.
    """

    def __init__(self) -> None:
        self._thread = threading.get_ident()
        torch._C._push_on_torch_function_stack(MODE)

    def __del__(self) -> None:
        # The child of a fork deletes the state of the other threads.
        while self._thread == threading.get_ident() and torch._C._len_torch_function_stack():
            torch._C._pop_torch_function_stack()


_this_thread = threading.local()


def install() -> None:
    thread: Any = threading.Thread
    start = thread._bootstrap_inner

    @wraps(start)
    def start_with_the_mode(self: threading.Thread) -> None:
        _this_thread.mode = _UntilTheThreadEnds()
        start(self)

    thread._bootstrap_inner = start_with_the_mode
    _as_one_operator(torch._C.ScriptFunction)
    _as_one_operator(torch._C.ScriptMethod)
    if threading.current_thread() is threading.main_thread():
        MODE.__enter__()
    else:
        _this_thread.mode = _UntilTheThreadEnds()
        ctypes.pythonapi.Py_AddPendingCall(_enter_for_good, None)
