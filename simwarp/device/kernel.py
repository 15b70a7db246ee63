"""What every front end's kernels have in common."""

from __future__ import annotations

import abc
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from simwarp import passes
from simwarp.device.array_arguments import ArgHint, Staging
from simwarp.device.binding import Binding
from simwarp.device.clusters import NO_RULES, ClusterRules
from simwarp.device.compiled import compiling
from simwarp.device.device_array import reachable
from simwarp.device.launch import run_kernel
from simwarp.device.options import current_options
from simwarp.diagnostics.errors import KernelError, LaunchError, without_our_frames
from simwarp.ir import Program
from simwarp.targets import Target


def _copies_an_array(arg: Any) -> bool:
    """With no stream, Numba's copy of a pinned array is synchronous too."""
    if isinstance(arg, tuple):
        return any(map(_copies_an_array, arg))
    if isinstance(arg, ArgHint):
        return _copies_an_array(arg.value)
    return isinstance(arg, np.ndarray) and reachable(arg) is None


class Kernel(abc.ABC):
    """A Python kernel, or a kernel of a `Module`.

    `kernel[grid, block, stream, shared_bytes](*args)` launches it. The last two are optional.
    """

    name: str
    _opts_in = True
    """Whether `kernel[...]` may ask for more shared memory than a block gets by default."""
    _copies_host_arrays = False
    """Whether `kernel[...]` gives each host array memory of its own, as Numba does."""
    _reads_status = False
    """Whether `kernel[...]` ends with a copy in the default stream, as Numba's `debug` does."""

    @property
    def cluster_rules(self) -> ClusterRules:
        return NO_RULES

    @abc.abstractmethod
    def _bind(self, args: Sequence[Any], target: Target) -> Binding:
        """Compiles if need be, and packs the arguments. Raises `CompileError` or `LaunchError`."""

    def _program(self, args: Sequence[Any], target: Target) -> Program:
        """The code for such arguments. A kernel whose code does not depend on them ignores them."""
        return self._bind(args, target).program

    @without_our_frames
    def listing(self, *args: Any) -> str:
        """The instructions that run with checks off. A Python kernel needs example arguments."""
        with compiling():
            program = self._program(args, current_options().target)
            return passes.prepare(program, passes.Recipe(optimise=passes.enabled.get())).listing()

    def __getitem__(self, configuration: Any) -> Callable[..., Any]:
        """`kernel[grid, block, stream, shared_bytes]`, as in Numba."""
        if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            raise LaunchError(
                "must specify at least the griddim and blockdim: "
                f"write {self.name}[grid, block] or {self.name}[grid, block, stream, shared_bytes]"
            )
        grid, block, given, shared_bytes = (*configuration, 0, 0)[:4]
        current_options().device.timeline.stream_for(given)
        return partial(self._launch_configured, grid, block, given, shared_bytes)

    @without_our_frames
    def _launch_configured(
        self, grid: Any, block: Any, given: Any, shared_bytes: Any, *args: Any
    ) -> None:
        options = current_options()
        stream = options.device.timeline.stream_for(given)
        staging = Staging(args, self._copies_host_arrays)
        awaited = staging.host_waits
        if options.device.hazards.host_changes:  # only then can a wait for the default stream show
            awaited = awaited or (not given and _copies_an_array(args))
            if staging.args is not args:  # copying back may write pinned memory
                options.device.hazards.overlook_host()
        try:
            configuration = options, shared_bytes, stream, self._opts_in
            run_kernel(self, grid, block, staging.args, *configuration, awaited=awaited)
        except KernelError:
            staging.copy_back()
            raise
        staging.copy_back()
        if self._reads_status:
            options.device.timeline.legacy.synchronize()

    def __call__(self, *args: Any) -> Any:
        raise LaunchError(
            f"launch configuration was not specified: write {self.name}[grid, block](...)"
        )
