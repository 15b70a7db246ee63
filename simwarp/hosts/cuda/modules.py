"""The device code that a program's host code registers as it starts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import attrs

from simwarp.device.memory import Memory
from simwarp.engine.allocation import Allocation, Residence
from simwarp.frontend.binary import Binary
from simwarp.frontend.ptx.kernel import PtxKernel
from simwarp.frontend.ptx.linking import new_heap
from simwarp.hosts.cuda.allocations import Allocations
from simwarp.hosts.cuda.context import Context, Part
from simwarp.hosts.cuda.errors import Error
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.images import load_registered
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import Failure, api
from simwarp.ir import Variable

if TYPE_CHECKING:
    from simwarp.frontend.llvm.binary import HipBinary
    from simwarp.frontend.llvm.kernel import HipKernel


@attrs.define(eq=False)
class Function:
    """A kernel, with what the program has set for it."""

    kernel: PtxKernel | HipKernel
    symbol: str
    dynamic_shared_limit: int | None = None
    carveout: int = -1
    cluster: list[int] = attrs.Factory(lambda: [0, 0, 0])
    allows_large_clusters: int = 0
    cluster_policy: int = 0


class Modules(Part):
    def __init__(self, cuda: Context) -> None:
        super().__init__(cuda)
        self.heap = new_heap()
        self.binaries: dict[int, Binary | HipBinary] = {}
        self.symbols: dict[int, tuple[Binary | HipBinary, Pointer]] = {}
        """By the host's address for each kernel or variable: its module and its name."""
        self._functions: dict[int, Function] = {}
        self._managed: dict[Variable, Allocation] = {}

    def reset(self) -> None:
        self._functions.clear()
        self.cuda.device.memory.forget_variables()
        for variable, allocation in self._managed.items():
            self._place_managed(variable, allocation)

    def register(self, module: int, address: int, name: Pointer) -> None:
        """Another library may have had the address before it was unloaded."""
        self.symbols[address] = self.binaries[module], name
        self._functions.pop(address, None)

    def function(self, handle: int) -> Function:
        """By the address of its host stub, or by a handle that the driver gave."""
        if found := self._functions.get(handle) or self.cuda.part(Handles).find(handle, Function):
            return found
        if handle not in self.symbols:
            raise Failure(Error.INVALID_HANDLE, f"{handle:#x} is not a kernel")
        binary, name = self.symbols[handle]
        found = self._functions[handle] = Function(binary[name.text()], name.text())
        return found

    def variable(self, address: int) -> Allocation:
        if found := next((a for a in self._managed.values() if a.address == address), None):
            return found
        if address not in self.symbols or address in self._functions:
            raise Failure(Error.INVALID_SYMBOL, "the symbol is not a variable of the device")
        binary, name = self.symbols[address]
        return self.cuda.device.memory.variable(binary.variable_by_symbol(name.text()))

    def manage(self, variable: Variable) -> Allocation:
        """Moves a `__managed__` variable to where the host can reach it."""
        if variable not in self._managed:
            shared = self.cuda.part(Allocations).shared(variable.size, Residence.MANAGED)
            self._place_managed(variable, self._managed.setdefault(variable, shared))
        return self._managed[variable]

    def _place_managed(self, variable: Variable, allocation: Allocation) -> None:
        allocation.storage[:] = self.cuda.device.memory.variable(variable).storage
        allocation.name = variable.name
        Memory.place(variable, allocation)


@api("__cudaRegisterFatBinary", needs_context=False)
def register_binary(cuda: Context, wrapper: int) -> None:
    modules = cuda.part(Modules)
    modules.binaries[wrapper] = load_registered(
        cuda.process.read, wrapper, cuda.target, modules.heap
    )


@api("__cudaRegisterFunction", "__cudaRegisterVar", needs_context=False)
def register(cuda: Context, module: int, address: int, name: Pointer) -> None:
    cuda.part(Modules).register(module, address, name)


@api("__cudaRegisterManagedVar", needs_context=False)
def register_managed(cuda: Context, module: int, pointer: Pointer, name: Pointer) -> None:
    modules = cuda.part(Modules)
    pointer.set(modules.manage(modules.binaries[module].variable_by_symbol(name.text())).address)
    modules.register(module, pointer.address, name)


@api("__cudaInitModule", needs_context=False)
def initialize(cuda: Context) -> int:
    """The host is about to use a managed variable. Any call brings the registrations first."""
    return True


@api("cudaGetSymbolAddress")
def symbol_address(cuda: Context, result: Pointer, symbol: int) -> None:
    result.set(cuda.part(Modules).variable(symbol).address)


@api("cudaGetSymbolSize")
def symbol_size(cuda: Context, result: Pointer, symbol: int) -> None:
    result.set(cuda.part(Modules).variable(symbol).size)


@api("cudaGetKernel", "cudaGetFuncBySymbol")
def handle_of(cuda: Context, result: Pointer, stub: int) -> None:
    cuda.part(Modules).function(stub)
    result.set(stub)
