"""What Triton has compiled, as a kernel of simwarp's."""

from __future__ import annotations

import abc
import zlib
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, cast

import attrs
import numpy as np
from triton.backends.nvidia.compiler import get_ptxas
from triton.runtime.jit import TensorWrapper

from simwarp.device.array_arguments import as_array
from simwarp.device.binding import AsWritten, Binding
from simwarp.device.clusters import ClusterRules
from simwarp.device.kernel import Kernel
from simwarp.diagnostics.errors import CompileError, LaunchError
from simwarp.frontend.ptx.arguments import Packed
from simwarp.frontend.ptx.kernel import PtxKernel
from simwarp.frontend.ptx_module import PtxModule
from simwarp.frontend.triton import masked_loads
from simwarp.frontend.triton.compiler import HOPPER
from simwarp.frontend.triton.descriptors import tensor_map_of
from simwarp.ir import Program
from simwarp.ir.usage import Usage
from simwarp.targets import Target
from simwarp.toolchains import Compiled
from simwarp.toolchains.ptxas import Assembler

_SCRATCH_POINTERS = (None, None)
"""Triton appends two, for tensor maps and its profiler. An `ir_override` may declare fewer."""
_SCALARS: dict[str, str] = {
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **dict.fromkeys(("i1", "u1"), "bool"),
    **dict.fromkeys(("f32", "bf16"), "float32"),
}


@attrs.frozen(eq=False)
class Parameter:
    """One of the compiled kernel's: the bytes of a number, or an array."""

    name: str
    data: bytes = bytes(8)
    array: Any = None

    def __simwarp_parameter__(self) -> Packed:
        return self.data, [] if self.array is None else [(0, self.array)]


def parameters(name: str, type: Any, value: Any, maps: Iterator[Any]) -> Iterator[Parameter]:
    """What the compiled kernel takes for one argument: tuples are flattened, constants left out.
    `maps` has the compiler's plan for each descriptor that it has made a tensor map."""
    if isinstance(type, tuple):
        for place, item in enumerate(zip(type, value)):
            yield from parameters(f"{name}[{place}]", *item, maps)
    elif type.startswith("tensordesc"):
        yield from _descriptor(name, value, next(maps, None))
    elif type.startswith("*"):
        yield _pointer(name, type, value)
    elif type != "constexpr":
        yield _scalar(name, type, value)


def _descriptor(name: str, given: Any, planned: Any) -> Iterator[Parameter]:
    """Without a tensor map, Triton takes one apart, and passes its shape and strides twice."""
    base, rest = _pointer(name, "tensordesc", given.base), [("i32", given.shape)]
    if planned:
        fields = bytes(tensor_map_of(name, given, planned))
        base = attrs.evolve(base, data=base.data + fields[len(base.data) :])
    else:
        rounds = [given.round_f32_to_tf32] if hasattr(given, "round_f32_to_tf32") else []
        flags = [given.padding == "nan", *rounds]
        rest[:0] = ("i64", [*given.shape, *given.strides]), ("i1", flags)
    yield base
    for type, values in (*rest, ("i64", given.strides)):
        yield from (_scalar(name, type, value) for value in values)


def _pointer(name: str, type: str, value: Any) -> Parameter:
    while isinstance(value, TensorWrapper):
        value = value.base
    if as_array(value) is not None:
        return Parameter(name, array=value)
    address = value.data_ptr() if hasattr(value, "data_ptr") else 0 if value is None else value
    if not isinstance(address, int):
        raise LaunchError(f"{name} ({type}) cannot take a {value.__class__.__name__}")
    return _scalar(name, "u64", address)


def _scalar(name: str, type: str, value: Any) -> Parameter:
    value = value.item() if isinstance(value, np.generic) else value
    if type not in _SCALARS or not isinstance(value, int | float):
        raise LaunchError(f"{name} ({type}) cannot take a {value.__class__.__name__}")
    try:
        with np.errstate(over="ignore"):
            data = np.array(value, _SCALARS[type]).tobytes()
    except (OverflowError, ValueError):
        raise LaunchError(f"{name} is an {type}, which cannot hold {value}") from None
    return Parameter(name, data[2:] if type == "bf16" else data)  # Triton does not round it


class TritonKernel(Kernel):
    """Its arguments are `Parameter`s."""

    def __init__(self, metadata: Any) -> None:
        self._metadata, self.name = metadata, metadata.name
        self.threads: int = metadata.num_warps * metadata.warp_size
        self._for_checking: dict[Program, Program | None] = {}

    @abc.abstractmethod
    def _bind_code(self, args: Sequence[Parameter], target: Target) -> Binding:
        """As the back end's own front end does."""

    def _bind(self, args: Sequence[Parameter], target: Target) -> Binding:
        binding = self._bind_code(args, target)
        names = [each.name for each in args if each.array is not None]
        if binding.program not in self._for_checking:
            self._for_checking[binding.program] = masked_loads.for_checking(binding.program)
        if checked := self._for_checking[binding.program]:
            binding = attrs.evolve(binding, as_written=lambda: AsWritten(checked))
        if (size := self._metadata.num_ctas) > 1:  # a program is then a cluster
            rules = ClusterRules((size, 1, 1), counts_clusters=True)
            binding = attrs.evolve(binding, cluster_rules=rules)
        return attrs.evolve(
            binding,
            pointers=[attrs.evolve(p, name=name) for p, name in zip(binding.pointers, names)],
            shared_bytes=self._metadata.shared,
            cooperative=self._metadata.launch_cooperative_grid,
        )


class NvidiaKernel(TritonKernel):
    def __init__(self, ptx: str, metadata: Any) -> None:
        super().__init__(metadata)
        self._ptx = ptx

    @cached_property
    def _ptxas(self) -> str:
        """Triton's own, which may be newer than the toolkit's."""
        return str(get_ptxas(min(self._metadata.target.arch, HOPPER)).path)

    @cached_property
    def _kernel(self) -> PtxKernel:
        file = f"{self.name}-{zlib.crc32(self._ptx.encode()):08x}.ptx"
        fmad = self._metadata.enable_fp_fusion
        module = PtxModule(Compiled(self._ptx), file, fmad, ptxas=self._ptxas)
        return cast(PtxKernel, module[self.name])

    @cached_property
    def _usage(self) -> Usage:
        verdict = Assembler(self._ptx, None, False, self._ptxas).assemble(
            self._machine(), self.name
        )
        if self.name not in verdict.kernels:
            why = "; ".join(text for _, text in verdict.errors) or "it cannot read this PTX"
            raise CompileError(f"ptxas gives no count of the registers of {self.name}: {why}")
        return verdict.kernels[self.name]

    def _machine(self) -> str:
        return self._ptx.partition("\n.target ")[2].split()[0].rstrip(",")

    @property
    def registers(self) -> int:
        return self._usage.registers

    @property
    def spilled_bytes(self) -> int:
        return self._usage.spill_store_bytes

    def _bind_code(self, args: Sequence[Parameter], target: Target) -> Binding:
        given = [*args, *_SCRATCH_POINTERS][: max(len(self._kernel.parameters), len(args))]
        return self._kernel._bind(given, target)
