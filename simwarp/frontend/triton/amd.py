"""Triton's compiler for AMD's GPUs, stopped at LLVM IR, and the kernels that come from it."""

from __future__ import annotations

import copy
import re
import zlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
from triton import knobs
from triton._C.libtriton import llvm
from triton.backends.amd.compiler import HIPBackend
from triton.backends.compiler import BaseBackend, GPUTarget

from simwarp.device.array_arguments import as_array
from simwarp.device.binding import Binding
from simwarp.device.options import current_options
from simwarp.diagnostics.errors import CompileError, LaunchError
from simwarp.engine.address_map import Pointer
from simwarp.frontend.llvm.function import parameter_places
from simwarp.frontend.llvm.linker import Linker
from simwarp.frontend.llvm.lowering import INTRINSICS
from simwarp.frontend.llvm.outline import Outline
from simwarp.frontend.llvm.syntax import Routine
from simwarp.frontend.ptx.kernel import cannot_run
from simwarp.frontend.triton import masked_loads
from simwarp.frontend.triton.compiler import TAGS, Stopped, refuse_clusters, refuse_gluon
from simwarp.frontend.triton.kernel import Parameter, TritonKernel
from simwarp.ir import Program
from simwarp.ops import opcode
from simwarp.targets import Target

_MOST_BUFFER_BYTES = 2**31 - 1
_ARITHMETIC = re.compile(r"= f(mul|add|sub) ")
_ASSERT_FAIL = re.compile(r'(name: "__triton_assert_fail".*? file: )!\d+')


class AmdCompiler(Stopped, HIPBackend):  # type: ignore[misc]
    def __init__(self, target: GPUTarget) -> None:
        super().__init__(target)
        self.binary_ext = "simwarp"
        """The IR once more, as `_for_simwarp` leaves it."""

    def hash(self) -> str:
        return self.hash_for(self.target, __file__)

    def parse_options(self, given: dict[str, Any]) -> Any:
        refuse_clusters(given)
        if given.get("allow_flush_denorm"):
            raise CompileError("allow_flush_denorm is not supported")
        return super().parse_options(given | {"arch": self.target.arch})

    @staticmethod
    def get_tensor_specialization(value: Any, **named: Any) -> str:
        """Triton's own test for a buffer of under 2 GB imports PyTorch."""
        if not hasattr(value, "ptr_range"):
            return str(HIPBackend.get_tensor_specialization(value, **named))
        is_small = knobs.amd.use_buffer_ops and value.ptr_range() <= _MOST_BUFFER_BYTES
        plain = BaseBackend.get_tensor_specialization(value, **named)
        return f"{plain}{'S' * is_small}"

    def add_stages(self, stages: dict[str, Any], options: Any, language: Any) -> None:
        refuse_gluon(language)
        super().add_stages(stages, options, language)
        del stages["amdgcn"], stages["hsaco"]
        stages[self.binary_ext] = lambda ir, metadata: _for_simwarp(ir, metadata, options)

    def make_ttgir(self, module: Any, metadata: dict[str, Any], options: Any) -> Any:
        metadata[TAGS] = masked_loads.find_tags(module)
        return super().make_ttgir(module, metadata, options)

    def make_llir(self, module: Any, metadata: dict[str, Any], options: Any) -> Any:
        """AMD's kernel library is left out, since it prints through a driver. So is the library of
        maths, as for HIP, unless the kernel needs a function that only it has."""
        needed = set(re.findall(r'symbol = "(__ocml_\w+)"', str(module)))
        left_out = ("ockl", "ocml") if needed <= INTRINSICS.keys() else ("ockl",)
        options = copy.copy(options)
        libraries = tuple(each for each in options.extern_libs if each[0] not in left_out)
        object.__setattr__(options, "extern_libs", libraries)
        return super().make_llir(module, metadata, options)


def _for_simwarp(ir: str, metadata: dict[str, Any], options: Any) -> bytes:
    (metadata["name"],) = re.findall(r"define amdgpu_kernel void @(\w+)", ir)
    if options.enable_fp_fusion:  # which is an option of the back end, and not in the IR
        ir = _ARITHMETIC.sub(r"\g<0>contract ", ir)
    # As part of a library, the helper has the line of the assertion that calls it.
    ir = (
        _ASSERT_FAIL.sub(r"\1!library", ir)
        + '!library = !DIFile(filename: "/triton/language/core.py")\n'
    )
    return masked_loads.tag_columns(ir, metadata.pop(TAGS, {})).encode()


class AmdKernel(TritonKernel):
    def __init__(self, ir: str, metadata: Any, plain_ir: str) -> None:
        super().__init__(metadata)
        self._ir, self._plain_ir = ir, plain_ir

    @cached_property
    def assembly(self) -> str:
        """The back end takes as long as the rest of a compilation, and runs only for this."""
        llvm.init_targets()  # a kernel from the cache has not done that
        return str(HIPBackend.make_amdgcn(self._plain_ir, {}, self._metadata))

    def _reported(self, name: str) -> int:
        (number,) = re.findall(rf"^ +\.{name}: +(\d+)", self.assembly, re.MULTILINE)
        return int(number)

    @property
    def registers(self) -> int:
        return self._reported("vgpr_count")

    @property
    def spilled_bytes(self) -> int:
        return self._reported("private_segment_fixed_size")

    @cached_property
    def _linked(self) -> tuple[Routine, Program]:
        linker = Linker(Outline(self._ir, f"{self.name}-{zlib.crc32(self._ir.encode()):08x}.ll"))
        routine = linker.outline.routines[self.name]
        program, problems = linker.link(routine)
        if problems:
            raise cannot_run(self.name, problems)
        # In a "ping-pong" loop, half of the waves are one barrier ahead of the others.
        aligned = opcode("bar.sync.aligned")
        for instruction in (i for function in program.functions() for i in function.instructions()):
            if instruction.opcode is aligned:
                instruction.opcode = opcode("bar.sync")
        return routine, attrs.evolve(program, replicates=True, starts_unset=False)

    def _bind_code(self, args: Sequence[Parameter], target: Target) -> Binding:
        made_for = self._metadata.target
        if (target.architecture, target.warp_size) != (made_for.arch, made_for.warp_size):
            raise CompileError(f"{self.name} is compiled for {made_for.arch}, not {target.name}")
        routine, program = self._linked
        places = parameter_places(routine)
        if [len(each.data) for each in args] != [size for _, size in places[: len(args)]]:
            raise LaunchError(f"the arguments of {self.name} are not those it was compiled for")
        end = sum(places[-1]) if places else 0
        buffer, pointers = bytearray(end + -end % 16), []
        for each, (offset, size) in zip(args, places):
            buffer[offset : offset + size] = each.data
            if each.array is not None and (found := as_array(each.array)):
                pointers.append(Pointer(offset, each.name, *found))
        return Binding(
            program,
            buffer,
            pointers,
            required_block=(self.threads, 1, 1),
            registers=self.registers if current_options().timing else None,
            large_static_shared=True,
        )
