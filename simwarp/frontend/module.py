"""A loaded file: its kernels and its variables."""

from __future__ import annotations

import abc
import difflib
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from simwarp.device.device_array import DeviceArray
from simwarp.device.host_memory import host_bytes
from simwarp.device.kernel import Kernel
from simwarp.device.memory import Memory
from simwarp.device.options import current_device
from simwarp.diagnostics.cells import shown_name
from simwarp.diagnostics.errors import LaunchError
from simwarp.frontend.ptx.names import FunctionName, demangle, plain_name, variable_name
from simwarp.ir import Variable


class Variables(Protocol):
    heap: Variable

    def persistent_variables(self) -> dict[str, Variable]: ...


class UnknownName(LaunchError, KeyError):
    """A module has no kernel or variable of this name, or has several."""

    def __str__(self) -> str:
        return str(self.args[0])


class Module(Mapping[str, Kernel]):
    """Kernels by name. Make one with `simwarp.load` or `simwarp.load_source`."""

    __hash__ = object.__hash__
    __eq__ = object.__eq__

    _linker: Variables

    def __init__(self, file: str, text: str | None) -> None:
        """`text` is the source, if that is C++."""
        self._file, self._text = file, text
        self._functions: dict[str, FunctionName] = {}
        self._kernels: dict[str, Kernel] = {}
        self._index: dict[tuple[str, bool], dict[FunctionName, None]] = {}
        self._aliases: dict[str, str] = {}
        self._accessed: set[str] = set()

    def _enter(self, symbol: str, kernel: Kernel) -> None:
        self._functions[symbol], self._kernels[symbol] = FunctionName.of(symbol), kernel
        for key in self._functions[symbol].lookup_keys():
            self._index.setdefault(key, {})[self._functions[symbol]] = None

    @abc.abstractmethod
    def _instantiate(self, name: str) -> None:
        """Compiles a template, and enters its kernel with the name as an alias."""

    @abc.abstractmethod
    def _recipe(self) -> tuple[Any, ...]:
        """A class and its arguments, which make the module again."""

    @property
    def ptx(self) -> str:
        """The PTX that was loaded, or that the CUDA C++ was compiled to."""
        raise AttributeError(f"{shown_name(self._file)} is not compiled to PTX")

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
        if self._text is not None and "<" in name:
            self._instantiate(name)
            return self._aliases[name]
        raise UnknownName(self._missing(name))

    def _missing(self, name: str) -> str:
        names = list(self)
        listed = difflib.get_close_matches(name, names, 20, 0) if len(names) > 20 else names
        message = (
            f"{shown_name(self._file)} has no kernel {name!r}; it has {', '.join(listed) or 'none'}"
        )
        if "template" in (self._text or ""):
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
        return f"<module {shown_name(self._file)} with {', '.join(self) or 'no kernels'}>"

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
        named = [
            demangle(each) or each for each in variables if not each.startswith(("$", "__", "."))
        ]
        listed = ", ".join(named) or "none"
        raise UnknownName(
            f"{shown_name(self._file)} has no single variable {name!r}; it has {listed}"
        )

    def _variables(self) -> dict[str, Variable]:
        return {**self._linker.persistent_variables(), self._linker.heap.name: self._linker.heap}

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
