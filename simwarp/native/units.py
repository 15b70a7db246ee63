"""Entry points into jitted code. Numba is imported only when they have to be compiled.

Optimising a unit takes longer than a small launch. So unless the cache has it optimised, it starts
as a draft, which is a few times slower. Once drafts have run for a while, all are optimised, and
their entry points lead on to the new code. Jitted code keeps no state of its own, so that can
happen between any two calls.
"""

from __future__ import annotations

import ctypes
import importlib
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import attrs
import llvmlite.binding
from llvmlite import ir as llvm

from simwarp.native import cache as objects

_SHARED_SOURCES = ("engine/*state.py", "engine/core/*.py", "ir/addresses.py", "ops/codes.py")
_DRAFT_SECONDS = 0.05
"""For a process that compiled a draft. One that found them all in the cache waits twice as long, so
that a program which is run again compiles nothing."""
_ROOM_FOR_NUMBA = 96 << 20
_I64 = llvm.IntType(64)


def sources_of(module: str) -> tuple[str, ...]:
    """Patterns for the files that a module's jitted code may take anything from: those of its own
    folder and, if that is inside another folder of jitted code, of that one too."""
    folders = module.split(".")[1:-1]
    depths = range(min(len(folders), 2), len(folders) + 1)
    return *_SHARED_SOURCES, *("/".join([*folders[:depth], "*.py"]) for depth in depths)


def _add_relays(module: Any, symbols: Sequence[str]) -> Any:
    """Renames each function `symbol/draft`, and adds a `symbol/relay` that calls whichever
    function's address is in `symbol/target`."""
    relays = llvm.Module()
    for symbol in symbols:
        draft = module.get_function(symbol)
        draft.name = f"{symbol}/draft"
        kind = llvm.FunctionType(_I64, [_I64 for _ in draft.arguments])
        target = llvm.GlobalVariable(relays, _I64, f"{symbol}/target")
        target.initializer = _I64(-1)
        relay = llvm.Function(relays, kind, f"{symbol}/relay")
        relay.attributes.add("nounwind")
        builder = llvm.IRBuilder(relay.append_basic_block())
        callee = builder.inttoptr(builder.load(target), kind.as_pointer())
        builder.ret(builder.call(callee, relay.args, tail="tail"))
    module.link_in(llvmlite.binding.parse_assembly(str(relays)))
    return module


@attrs.define
class _Unit:
    module: str
    names: tuple[str, ...]
    entries: dict[str, int] = attrs.Factory(dict)
    _lowered: Any = None

    @property
    def name(self) -> str:
        return f"{self.module}:{','.join(self.names)}"

    @property
    def digest(self) -> str:
        return objects.source_digest(*sources_of(self.module))

    def _symbols(self, ending: str = "") -> list[str]:
        return [f"{self.name}:{name}{ending}" for name in self.names]

    def _lower(self) -> Any:
        if self._lowered is None:
            if "numba" not in sys.modules:
                objects.require_room(_ROOM_FOR_NUMBA)
            from simwarp.native.jit import build_module

            source = importlib.import_module(self.module)
            functions = [getattr(source, name) for name in self.names]
            self._lowered = build_module(dict(zip(self._symbols(), functions)))
        return self._lowered.clone()

    def _lead_to(self, addresses: Sequence[int]) -> None:
        for target, address in zip(objects.variables(self._symbols("/target")), addresses):
            ctypes.c_int64.from_address(target).value = address

    def load_draft(self) -> None:
        def build() -> Any:
            _drafts.patience = _DRAFT_SECONDS
            return _add_relays(self._lower(), self._symbols())

        objects.load(self.digest, {f"{self.name}/draft": build}, optimised=False)
        self._lead_to(objects.addresses(self._symbols("/draft")))
        self.entries.update(zip(self.names, objects.addresses(self._symbols("/relay"))))

    def load_optimised(self) -> None:
        objects.load(self.digest, {self.name: self._lower})
        addresses = objects.addresses(self._symbols())
        if self.entries:
            self._lead_to(addresses)
        self.entries.update(zip(self.names, addresses))
        self._lowered = None


@attrs.define
class _Drafts:
    units: list[_Unit] = attrs.Factory(list)
    allowed: bool = True
    seconds: float = 0.0
    """Of the processor, in native code since there were any."""
    patience: float = 2 * _DRAFT_SECONDS


_drafts = _Drafts()
_units: dict[tuple[str, ...], _Unit] = {}


def entry_points(module: str, *names: str) -> dict[str, int]:
    """Addresses of a module's `@jitted` functions, compiled together on first use.

    Each takes and returns 64-bit integers or pointers, and its address stays valid.
    """
    if (key := (module, *names)) not in _units:
        with objects.lock:
            if key not in _units:
                unit = _Unit(module, names)
                if _drafts.allowed and not objects.is_stored(unit.digest, unit.name):
                    unit.load_draft()
                    _drafts.units.append(unit)
                else:
                    unit.load_optimised()
                _units[key] = unit
    return _units[key].entries


def optimise() -> None:
    """Replaces the drafts, and makes no more in this process."""
    with objects.lock:
        _drafts.allowed = False
        while _drafts.units:
            _drafts.units[-1].load_optimised()
            _drafts.units.pop()


@cache
def callable_at(address: int, arguments: int) -> Callable[..., int]:
    """An entry point as a Python function. The GIL is released while it runs."""
    native = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arguments)(address)

    def call(*values: int) -> int:
        if not _drafts.units:
            return native(*values)  # type: ignore[no-any-return]
        began, loaded = time.thread_time(), len(_units)
        result: int = native(*values)
        if len(_units) == loaded:  # or it called back, to compile a part of the checker
            _drafts.seconds += time.thread_time() - began
        if _drafts.seconds > _drafts.patience:
            _drafts.seconds = 0  # or the way out after a Ctrl-C would start on it again
            with suppress(MemoryError):  # the drafts go on working
                optimise()
        return result

    return call
