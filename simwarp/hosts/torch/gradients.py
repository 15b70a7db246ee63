"""Autograd computes in C++, unseen. A gradient is placed where Python first meets it: it is on the
device if its tensor is."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import torch
from torch.autograd.function import BackwardCFunction, Function

from simwarp.device.options import current_device
from simwarp.hosts.torch.current import current, current_stream
from simwarp.hosts.torch.mode import as_in_the_program, step_into
from simwarp.hosts.torch.placement import as_on_host, is_on_device, place
from simwarp.hosts.torch.rules import rule


def _is_on_device(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and is_on_device(value)


def _placed(gradient: Any, on_device: bool) -> Any:
    return place(gradient) if on_device and isinstance(gradient, torch.Tensor) else gradient


@rule("grad.__get__", "_grad.__get__")
def _grad(function: Any, tensor: Any) -> Any:
    return _placed(function(tensor), is_on_device(tensor))


@rule("grad.__set__")
def _set_grad(function: Any, tensor: Any, gradient: Any) -> None:
    if isinstance(gradient, torch.Tensor) and is_on_device(gradient) != is_on_device(tensor):
        given, own = ("cpu", "cuda") if is_on_device(tensor) else ("cuda", "cpu")
        raise RuntimeError(
            f"attempting to assign a gradient with device type '{given}' to a tensor with device "
            f"type '{own}'. Please ensure that the gradient and the tensor are on the same device"
        )
    function(tensor, gradient)


@rule("torch._tensor.register_hook")
def _register_hook(function: Any, tensor: Any, hook: Callable[[Any], Any]) -> Any:
    on_device = is_on_device(tensor)
    return step_into(function, tensor, lambda gradient: hook(_placed(gradient, on_device)))


def _running_backward(run: Any) -> Any:
    def run_and_place(outputs: Any, given: Any, *args: Any, **kwargs: Any) -> Any:
        for output, gradient in zip(outputs, given):
            if _is_on_device(output) and gradient is not None and gradient.dim():
                _check_gradient(gradient)
        found = run(outputs, given, *args, **kwargs)
        inputs = args[2] if len(args) > 2 else kwargs["inputs"]
        for tensor, gradient in zip(inputs, found or ()):
            _placed(gradient, _is_on_device(tensor))
        return found

    return run_and_place


def _check_gradient(gradient: Any) -> None:
    if not is_on_device(gradient):
        raise RuntimeError("invalid gradient at index 0 - expected device cuda:0 but got cpu")


def _noting_outputs(apply: Any) -> Any:
    @wraps(apply)
    def apply_and_note(kind: type, *args: Any, **kwargs: Any) -> Any:
        result = apply(kind, *args, **kwargs)
        outputs = result if isinstance(result, tuple) else (result,)
        with as_on_host():
            nodes = (each.grad_fn for each in outputs if isinstance(each, torch.Tensor))
            node = next((each for each in nodes if isinstance(each, BackwardCFunction)), None)
        if node is not None:
            node._simwarp_forward = [*map(_is_on_device, outputs)], current.handle
        return result

    return classmethod(apply_and_note)


@contextmanager
def _on_stream(handle: int) -> Iterator[None]:
    """A backward function runs on its forward's stream, in order with the caller's."""
    before, timeline = current.handle, current_device().timeline
    callers, current.handle = current_stream(), handle
    timeline.mark(current_stream(), timeline.mark(callers))
    try:
        yield
    finally:
        timeline.mark(callers, timeline.mark(current_stream()))
        current.handle = before


def _placing_gradients(apply: Any, is_boxed: bool) -> Any:
    @wraps(apply)
    def place_and_apply(node: Any, *args: Any) -> Any:
        placed, handle = getattr(node, "_simwarp_forward", ((), current.handle))
        for place_in_list, on_device in enumerate(placed):
            _placed((args[0] if is_boxed else args)[place_in_list], on_device)
        if handle == current.handle:
            return apply(node, *args)
        with _on_stream(handle):
            return apply(node, *args)

    return place_and_apply


def _pushing_hooks(push: Any) -> Any:
    """An operator calls the first of them while the mode is off."""

    def push_with_the_mode(pack: Callable[[Any], Any], unpack: Callable[[Any], Any]) -> None:
        def pack_with_the_mode(tensor: Any) -> Any:
            with as_in_the_program():
                return pack(tensor)

        push(pack_with_the_mode, unpack)

    return push_with_the_mode


def install() -> None:
    hooks = torch._C._autograd
    hooks._push_saved_tensors_default_hooks = _pushing_hooks(
        hooks._push_saved_tensors_default_hooks
    )
    Function.apply = _noting_outputs(Function.apply.__func__)
    BackwardCFunction.apply = _placing_gradients(BackwardCFunction.apply, False)
    BackwardCFunction.apply_boxed = _placing_gradients(BackwardCFunction.apply_boxed, True)
    torch.autograd._engine_run_backward = _running_backward(torch.autograd._engine_run_backward)
