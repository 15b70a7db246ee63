"""A loaded `.cu` or `.ptx` file: its kernels and its variables."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np
from numpy.typing import DTypeLike, NDArray

from simwarp.device.device_array import DeviceArray
from simwarp.device.host_memory import host_bytes
from simwarp.device.kernel import Kernel
from simwarp.device.memory import Memory
from simwarp.device.options import current_device
from simwarp.diagnostics.errors import CompileError, LaunchError
from simwarp.diagnostics.source import remember_source
from simwarp.frontend.ptx.assembly import Assembly
from simwarp.frontend.ptx.forms import Forms
from simwarp.frontend.ptx.kernel import PtxKernel
from simwarp.frontend.ptx.linker import Linker
from simwarp.frontend.ptx.names import (
    LIBRARY_KERNELS,
    FunctionName,
    demangle,
    plain_name,
    variable_name,
)
from simwarp.ir import Variable
from simwarp.targets.features import module_refusal
from simwarp.toolchains import Compiled, Request, compile_cxx
from simwarp.toolchains.messages import show_warnings
from simwarp.version import Version


class UnknownName(LaunchError, KeyError):
    """A module has no kernel or variable of this name, or has several."""

    def __str__(self) -> str:
        return str(self.args[0])


class Module(Mapping[str, Kernel]):
    """Kernels by name. Make one with `simwarp.load` or `simwarp.load_source`."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    def __init__(
        self, compiled: Compiled, file: str, fmad: bool = True, request: Request | None = None
    ) -> None:
        self._compiled, self._file, self._fmad, self._request = compiled, file, fmad, request
        self._functions: dict[str, FunctionName] = {}
        self._kernels: dict[str, PtxKernel] = {}
        self._index: dict[tuple[str, bool], dict[FunctionName, None]] = {}
        self._aliases: dict[str, str] = {}
        self._accessed: set[str] = set()
        if request is not None:
            remember_source(request.file, request.text)
        self._linker = self._add(compiled, request, f"{file}.ptx" if request else file, None)

    def _add(
        self, compiled: Compiled, request: Request | None, file: str, relative: Linker | None
    ) -> Linker:
        forms = Forms(compiled, request, file, self._fmad, relative)
        outline = forms.loaded.outline
        if reason := module_refusal(Version.parse(outline.version), outline.architecture):
            raise CompileError(reason, outline.text.span(compiled.ptx.find(".target")))
        assembly = Assembly(outline, request)
        keys = {symbol: name for name, symbol in compiled.symbols.items()} if relative else {}
        for symbol, routine in outline.routines.items():
            if routine.is_kernel and routine.body is not None and symbol not in self._kernels:
                asked_for = request is None or symbol in compiled.symbols.values()
                if not asked_for and symbol.startswith(LIBRARY_KERNELS):
                    continue
                found_by = self, keys.get(symbol, symbol)
                self._functions[symbol] = FunctionName.of(symbol)
                for key in self._functions[symbol].lookup_keys():
                    self._index.setdefault(key, {})[self._functions[symbol]] = None
                self._kernels[symbol] = PtxKernel(forms, routine, assembly, found_by)
        self._aliases.update(compiled.symbols)
        return forms.loaded

    @property
    def ptx(self) -> str:
        """The PTX that was loaded, or that the C++ was compiled to."""
        return self._compiled.ptx

    def __getitem__(self, name: str) -> Kernel:
        """A kernel, by its symbol or its C++ name. A template is compiled if need be."""
        if not isinstance(name, str):
            raise UnknownName(f"a kernel is chosen by its name, not by {name!r}")
        if name not in self._kernels and name not in self._aliases:
            self._aliases[name] = self._find(name)
        symbol = self._aliases.get(name, name)
        if symbol not in self._kernels:
            raise UnknownName(f"{name} is not a kernel")
        return self._kernels[symbol]

    def _find(self, name: str) -> str:
        for exactly in (True, False):
            found = list(self._index.get((plain_name(name), exactly), ()))
            if len(found) == 1:
                return found[0].symbol
            if found:
                choices = "; ".join(function.signature for function in found)
                raise UnknownName(f"{name} could be any of: {choices}")
        if self._request is not None and "<" in name:
            request = attrs.evolve(self._request, templates=(name,))
            compiled = compile_cxx(request)
            show_warnings(each for each in compiled.warnings if each not in self._compiled.warnings)
            self._add(compiled, request, f"{self._file}.{name}.ptx", self._linker)
            return self._aliases[name]
        raise UnknownName(self._missing(name))

    def _missing(self, name: str) -> str:
        names = list(self)
        listed = difflib.get_close_matches(name, names, 20, 0) if len(names) > 20 else names
        message = f"{self._file} has no kernel {name!r}; it has {', '.join(listed) or 'none'}"
        if self._request is not None and "template" in self._request.text:
            message += f". Name a template with its arguments, as in '{name}<float>'"
        return message

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and (
            name in self._kernels
            or self._aliases.get(name) in self._kernels
            or any((plain_name(name), exactly) in self._index for exactly in (True, False))
        )

    def __iter__(self) -> Iterator[str]:
        """The C++ names, with the parameters' types where a name is overloaded."""
        functions = list(self._functions.values())
        counts = Counter(function.name for function in functions)
        return (each.name if counts[each.name] == 1 else each.signature for each in functions)

    def __len__(self) -> int:
        return len(self._kernels)

    def __repr__(self) -> str:
        return f"<module {self._file} with {', '.join(self) or 'no kernels'}>"

    def symbol(self, name: str, dtype: DTypeLike = np.uint8) -> NDArray[Any]:
        """The memory of a `__device__` or `__constant__` variable, to read or write in place."""
        symbol, variable = self._variable(name)
        if np.dtype(dtype).hasobject or variable.size % max(np.dtype(dtype).itemsize, 1):
            raise LaunchError(
                f"the {variable.size} bytes of {name} are no array of {np.dtype(dtype)}"
            )
        self._accessed.add(symbol)
        allocation = current_device().memory.variable(variable)
        allocation.undefined = None  # the host writes it unseen
        values: NDArray[Any] = host_bytes(allocation).view(dtype)
        return values

    def _variable(self, name: str) -> tuple[str, Variable]:
        variables = self._linker.persistent_variables()
        for spell in (str, demangle, plain_name, variable_name):
            found = [symbol for symbol in variables if spell(symbol) == name]
            if len(found) == 1:
                return found[0], variables[found[0]]
        named = [demangle(each) or each for each in variables if not each.startswith(("$", "__"))]
        listed = ", ".join(named) or "none"
        raise UnknownName(f"{self._file} has no single variable {name!r}; it has {listed}")

    def _variables(self) -> dict[str, Variable]:
        return {**self._linker.persistent_variables(), self._linker.heap.name: self._linker.heap}

    def _recipe(self) -> tuple[Any, ...]:
        return Module, (self._compiled, self._file, self._fmad, self._request)

    def __reduce__(self) -> tuple[Any, ...]:
        """Goes as its text, with the values of the variables that the host has asked for."""
        return *self._recipe(), {s: self.symbol(s).tobytes() for s in sorted(self._accessed)}

    def _reduce_whole(self) -> tuple[Any, ...]:
        """For a parcel: with all that it has on the current device, at the same addresses."""
        placed = {s: current_device().memory.placed(v) for s, v in self._variables().items()}
        return *self._recipe(), {s: DeviceArray(a.keeper, a) for s, a in placed.items() if a}

    def __setstate__(self, values: dict[str, bytes | DeviceArray]) -> None:
        for symbol, value in values.items():
            if isinstance(value, DeviceArray):
                Memory.place(self._variables()[symbol], value._allocation)
            else:
                self.symbol(symbol)[:] = np.frombuffer(value, np.uint8)
