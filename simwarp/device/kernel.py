"""What every front end's kernels have in common."""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from typing import Any

import attrs
from numpy.typing import NDArray

from simwarp.device.memory import Allocation
from simwarp.diagnostics.errors import LaunchError, without_our_frames
from simwarp.diagnostics.findings import Index3
from simwarp.ir import Program
from simwarp.targets import Target


@attrs.frozen(eq=False)
class Pointer:
    """An array argument. The launch maps the bytes that it spans, and gives it an address."""

    offset: int
    """Where in the parameter buffer the address of the element at index 0 goes."""
    name: str
    array: NDArray[Any]
    allocation: Allocation | None = None
    """For a device array, the memory that `array` is a view of."""


@attrs.frozen(eq=False)
class Binding:
    """A program with the arguments of one launch."""

    program: Program
    """The same object whenever the code is the same: its encoded forms are cached by identity."""
    parameters: bytearray
    pointers: Sequence[Pointer] = ()
    after: Callable[[], None] | None = None
    """Runs once the kernel has stopped, however it stopped: copies back what had to be staged."""
    shared_bytes: int = 0
    """Dynamic shared memory that the compiler asks for."""
    required_block: Index3 | None = None
    max_threads: int | None = None
    cooperative: bool = False
    """Every block must be resident at once."""


class Kernel(abc.ABC):
    name: str

    @abc.abstractmethod
    def _bind(self, args: Sequence[Any], target: Target) -> Binding:
        """Compiles if need be, and packs the arguments. Raises `CompileError` or `LaunchError`."""

    def _program(self, args: Sequence[Any], target: Target) -> Program:
        """The code for such arguments. A kernel whose code does not depend on them ignores them."""
        return self._bind(args, target).program

    def _grid(self, grid: Any, args: Sequence[Any]) -> Any:
        """For front ends whose users give the grid in another form."""
        return grid

    @without_our_frames
    def listing(self, *args: Any) -> str:
        """The instructions that run with checks off. A Python kernel needs example arguments."""
        from simwarp.device.launch import listing

        return listing(self, args)

    def __getitem__(self, configuration: Any) -> Callable[..., Any]:
        """`kernel[grid, block, stream, shared_bytes]`, as in Numba. Streams run in order."""
        from simwarp.device.launch import run_kernel
        from simwarp.device.options import current_options

        if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            raise LaunchError(
                "must specify at least the griddim and blockdim: "
                f"write {self.name}[grid, block] or {self.name}[grid, block, stream, shared_bytes]"
            )
        grid, block, *rest = configuration

        @without_our_frames
        def configured(*args: Any) -> None:
            run_kernel(self, grid, block, args, rest[1] if len(rest) == 2 else 0, current_options())

        return configured

    def __call__(self, *args: Any) -> Any:
        raise LaunchError(
            f"launch configuration was not specified: write {self.name}[grid, block](...)"
        )
