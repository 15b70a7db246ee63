"""Turns LLVM code into machine code once, and loads it in every later process."""

from __future__ import annotations

import os
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm

from simwarp.diagnostics.errors import OutOfMemory
from simwarp.diagnostics.memory import has_room, shortage
from simwarp.diagnostics.waiting import waiting
from simwarp.native import store
from simwarp.native.collector import collector_paused
from simwarp.native.locks import ProcessLock
from simwarp.release import IMPORTED_AT
from simwarp.resources import PACKAGE

statistics: Counter[str] = Counter()
"""How many objects this process has "compiled" and "loaded"."""

lock = ProcessLock()
_ROOM_TO_LOAD, _ROOM_TO_COMPILE = 2 << 20, 32 << 20
_loaded: set[str] = set()
# The C library and what LLVM itself calls. Anything else would stop the process when loaded.
_NUMBA_RUNTIME = ("numba_", "NRT_", "Py", "_Py")


@cache
def processor() -> tuple[str, str]:
    """Follows Numba's variables, so that one setting chooses the processor for both."""
    name = os.environ.get("NUMBA_CPU_NAME")
    features = "" if name else llvm.get_host_cpu_features().flatten()
    return name or llvm.get_host_cpu_name(), os.environ.get("NUMBA_CPU_FEATURES", features)


def _new_machine(optimised: bool = True) -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    name, features = processor()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(cpu=name, features=features, opt=2 * optimised, jit=True)


_machine = cache(_new_machine)


@cache
def _linker() -> Any:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), _new_machine())


def sources(*patterns: str) -> list[Path]:
    """The package's files that match, and those of this folder, which all machine code rests on."""
    return [path for each in ("native/*.py", *patterns) for path in sorted(PACKAGE.glob(each))]


@cache
def source_digest(*patterns: str) -> str:
    """Stands for the package's files that match, and for the compiler and processor.

    After an upgrade under a running process, that has a mix of old and new modules. What it
    compiles must serve no other.
    """
    paths, now = sources(*patterns), time.time_ns()
    is_upgraded = any(IMPORTED_AT < path.stat().st_mtime_ns <= now for path in paths)
    numba = find_spec("numba")
    assert numba is not None and numba.origin is not None
    return store.digest(
        Path(numba.origin).with_name("_version.py").read_bytes(),
        (llvmlite.__version__, llvm.llvm_version_info, llvm.get_process_triple(), processor()),
        *(path.read_bytes() for path in paths),
        *[IMPORTED_AT] * is_upgraded,
    )


def require_room(size: int) -> None:
    """Without it, LLVM would end the process."""
    if not has_room(size):
        raise OutOfMemory(shortage("to compile the engine"))


def _machine_code(module: Any, optimised: bool) -> bytes:
    require_room(_ROOM_TO_COMPILE)
    machine = _machine(optimised)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    if optimised:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        builder = llvm.create_pass_builder(machine, options)
        builder.getModulePassManager().run(module, builder)
    for function in module.functions:
        if function.is_declaration and function.name.startswith(_NUMBA_RUNTIME):
            raise RuntimeError(f"jitted code needs Numba's runtime: {function.name}")
    return bytes(machine.emit_object(module))


def _entry(digest: str, name: str) -> str:
    return f"native/{digest}/{store.digest(name)}.o"


def is_stored(digest: str, name: str) -> bool:
    return store.fetch(_entry(digest, name)) is not None


def load(digest: str, builders: Mapping[str, Callable[[], Any]], optimised: bool = True) -> None:
    """Makes these objects' symbols available. Each builder gives an LLVM module, if need be.

    Objects loaded together lie together in memory, which the instruction cache likes.
    """
    with lock:
        for name, build in builders.items():
            if name in _loaded:
                continue
            entry = _entry(digest, name)
            code = store.fetch(entry)
            statistics["loaded" if code else "compiled"] += 1
            require_room(_ROOM_TO_LOAD if code else _ROOM_TO_COMPILE)
            if code is None:
                with waiting("compiling the engine (only the first time)"), collector_paused():
                    code = _machine_code(build(), optimised)
                store.keep(entry, code)
            _linker().add_object_file(llvm.ObjectFileRef.from_data(code))
            _loaded.add(name)
        _linker().finalize_object()


def addresses(symbols: Iterable[str]) -> list[int]:
    with lock:
        return [_linker().get_function_address(symbol) for symbol in symbols]


def variables(symbols: Iterable[str]) -> list[int]:
    with lock:
        return [_linker().get_global_value_address(symbol) for symbol in symbols]
