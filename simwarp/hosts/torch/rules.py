"""The calls that are not run as an ordinary operator is, by name."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import torch

from simwarp.diagnostics.errors import SimwarpError

Rule = Callable[..., Any]
"""Takes PyTorch's own function, and then its arguments. The mode is off meanwhile."""

RULES: dict[str, Rule] = {}
"""A property's name is followed by `.__get__` or `.__set__`."""
CUSTOM = "any operator of torch.library"


def rule(*names: str) -> Callable[[Rule], Rule]:
    def enter(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return enter


def tensors_in(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif isinstance(value, tuple | list):
            yield from tensors_in(value)


def check_index(index: int | None) -> None:
    if index is not None and index > 0:
        raise torch.AcceleratorError(
            f"CUDA error: invalid device ordinal: simwarp has one GPU, and no cuda:{index}"
        )


def names_the_gpu(device: Any) -> bool:
    """For whatever PyTorch takes as a device."""
    if not isinstance(device, torch.device):
        with torch._C.DisableTorchFunction():
            device = (
                torch.device(device) if isinstance(device, str) else torch.device("cuda", device)
            )
    if device.type != "cuda":
        return False
    check_index(device.index)
    return True


class NotServed(SimwarpError, NotImplementedError):
    pass


def refusal(name: str, advice: str = "") -> Callable[..., Any]:
    def refuse(*_: Any, **__: Any) -> Any:
        raise NotServed(f"simwarp does not implement {name}{advice}")

    return refuse


def diverted(original: type, divert: Callable[..., Any]) -> type:
    """A class to stand for one of PyTorch's. `divert` takes its arguments, and gives the object if
    that is to be of the GPU."""

    class Meta(type(original)):  # type: ignore[misc]
        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            if cls is not stand_in:
                return super().__call__(*args, **kwargs)
            return divert(*args, **kwargs) or original(*args, **kwargs)

        def __instancecheck__(cls, value: Any) -> bool:
            return cls.__subclasscheck__(type(value))

        def __subclasscheck__(cls, kind: type) -> bool:
            return type.__subclasscheck__(original if cls is stand_in else cls, kind)

    stand_in: type = Meta(original.__name__, (original,), {"__module__": "torch"})
    return stand_in
