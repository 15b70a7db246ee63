"""The device's random numbers: the CPU's algorithms, with a state of their own."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from simwarp.hosts.torch.placement import CUDA
from simwarp.hosts.torch.rules import diverted, names_the_gpu, refusal
from simwarp.native.locks import ProcessLock


class Generator(torch._C.Generator):  # type: ignore[misc]
    device = CUDA
    get_offset = set_offset = refusal("the offset of a CUDA generator")

    def clone_state(self) -> Generator:
        twin = Generator()
        twin.set_state(self.get_state())
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        return Generator, (), self.get_state()

    def __setstate__(self, state: Any) -> None:
        self.set_state(state)


_default = Generator()
_turn = ProcessLock()


def check(generator: Any, on_device: bool) -> None:
    if generator is not None and isinstance(generator, Generator) != on_device:
        wanted, found = ("cuda", "cpu") if on_device else ("cpu", "cuda")
        raise RuntimeError(f"Expected a '{wanted}' device type for generator but found '{found}'")


@contextmanager
def drawing_on_device() -> Iterator[None]:
    """Some operators, such as dropout, take no generator."""
    host = torch.default_generator
    with _turn:
        before = host.get_state()
        host.set_state(_default.get_state())
        try:
            yield
        finally:
            _default.set_state(host.get_state())
            host.set_state(before)


def _on_device(device: Any = "cpu") -> Generator | None:
    return Generator() if names_the_gpu(device) else None


def install() -> None:
    _default.manual_seed(torch.initial_seed())
    torch.cuda.default_generators = (_default,)
    torch.Generator = diverted(torch.Generator, _on_device)
