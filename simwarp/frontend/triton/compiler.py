"""Triton's compiler for NVIDIA's GPUs, stopped at PTX that simwarp can run."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path
from typing import Any

import triton
from triton._C import libtriton
from triton.backends.compiler import GPUTarget, Language
from triton.backends.nvidia.compiler import CUDABackend

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.waiting import waiting
from simwarp.frontend.triton import masked_loads
from simwarp.native.store import digest

HOPPER = 90
WITHOUT_WGMMA = 89
"""Later GPUs have no `wgmma`, and their `tcgen05` is not supported. So their layouts and pipelines
are planned for this, with `mma.sync` and `cp.async`, and their instructions chosen for Hopper."""
TAGS = "simwarp_tags"
_INLINE_ASSEMBLY = re.compile(r"// begin inline asm.*?// end inline asm", re.DOTALL)
_LOCATION = re.compile(r"^\s*\.loc\s.*\n", re.MULTILINE)


class Stopped:
    """What our versions of Triton's back ends have in common."""

    def hash(self) -> str:
        raise NotImplementedError

    @staticmethod
    def hash_for(target: GPUTarget, file: str) -> str:
        return f"simwarp-{target.arch}-{_own_sources(file)}"

    def add_stages(self, stages: dict[str, Any], options: Any, language: Any) -> None:
        super().add_stages(stages, options, language)  # type: ignore[misc]
        stages |= {name: waiting("Triton is compiling")(run) for name, run in stages.items()}

    def cache_key(self, source: Any, options: Any, environment: dict[str, str]) -> str:
        """Triton's own key would give a kernel the file name of its twin, and takes half a second
        to hash the compiler."""
        library, function = os.stat(libtriton.__file__), getattr(source, "fn", None)
        return digest(
            (triton.__version__, library.st_size, library.st_mtime_ns, self.hash()),
            (source.hash(), options.hash(), sorted(environment.items())),
            (function.fn.__code__.co_filename, function.raw_src) if function else None,
        )


def refuse_clusters(given: dict[str, Any]) -> None:
    if (given.get("num_ctas") or 1) > 1:
        raise CompileError("num_ctas: Triton's clusters are supported only on sm_90")


def refuse_gluon(language: Any) -> None:
    if language == Language.GLUON:
        raise CompileError("Gluon kernels are not supported")


class Compiler(Stopped, CUDABackend):  # type: ignore[misc]
    def __init__(self, target: GPUTarget) -> None:
        self._named, self._lowered = target, min(target.arch, HOPPER)
        self._planned = target.arch if target.arch <= HOPPER else WITHOUT_WGMMA
        super().__init__(GPUTarget(target.backend, self._planned, target.warp_size))
        self.binary_ext = "simwarp"
        """The PTX once more, with the tags of `masked_loads`."""

    def hash(self) -> str:
        return self.hash_for(self._named, __file__)

    def parse_options(self, given: dict[str, Any]) -> Any:
        if self._planned != HOPPER:
            refuse_clusters(given)
        asked = given.get("arch") or triton.knobs.runtime.override_arch or f"sm{self._lowered}"
        arch = min(self._parse_arch(asked), self._lowered)
        return super().parse_options(given | {"arch": f"sm{arch}"})

    def add_stages(self, stages: dict[str, Any], options: Any, language: Any) -> None:
        refuse_gluon(language)
        super().add_stages(stages, options, language)
        del stages["cubin"]
        stages[self.binary_ext] = _tagged

    def make_ttir(self, module: Any, metadata: dict[str, Any], options: Any, arch: int) -> Any:
        return super().make_ttir(module, metadata, options, min(arch, self._planned))

    def make_ttgir(self, module: Any, metadata: dict[str, Any], options: Any, arch: int) -> Any:
        metadata[TAGS] = masked_loads.find_tags(module)
        module = super().make_ttgir(module, metadata, options, min(arch, self._planned))
        target = libtriton.ir.builder(module.context).get_string_attr(f"cuda:{arch}")
        module.set_attr("ttg.target", target)
        return module

    def make_ptx(self, code: str, metadata: dict[str, Any], options: Any, _: int) -> Any:
        ptx = super().make_ptx(code, metadata, options, self._lowered)
        # Recent LLVM counts the lines of inline assembly as if they were lines of the source.
        return _INLINE_ASSEMBLY.sub(lambda found: _LOCATION.sub("", found[0]), ptx)


def _tagged(ptx: str, metadata: dict[str, Any]) -> bytes:
    return masked_loads.tag_columns(ptx, metadata.pop(TAGS, {})).encode()


@cache
def _own_sources(file: str) -> str:
    return digest(*(Path(each).read_bytes() for each in (file, masked_loads.__file__)))
