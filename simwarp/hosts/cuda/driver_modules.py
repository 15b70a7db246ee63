"""Modules and libraries. With one device they are the same, and so are functions and kernels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import attrs

from simwarp.frontend.binary import Binary
from simwarp.frontend.module import UnknownName
from simwarp.hosts.cuda import functions
from simwarp.hosts.cuda.context import Context
from simwarp.hosts.cuda.devices import check_device
from simwarp.hosts.cuda.errors import Error, require
from simwarp.hosts.cuda.handles import Handles
from simwarp.hosts.cuda.jit import Jit, path_in
from simwarp.hosts.cuda.modules import Function, Modules
from simwarp.hosts.standin.declarations import constant
from simwarp.hosts.standin.pointer import Pointer
from simwarp.hosts.standin.table import Failure, NotServed, api

if TYPE_CHECKING:
    from simwarp.frontend.llvm.binary import HipBinary


@attrs.define(eq=False)
class Module:
    binary: Binary | HipBinary
    functions: dict[str, int] = attrs.Factory(dict)
    """The handles that have been given out."""


@attrs.define(eq=False)
class _LoadedFunction(Function):
    module: int = 0


def _load(jit: Jit, result: Pointer, texts: Sequence[str]) -> None:
    binary = jit.link(texts)
    for symbol in binary.managed_symbols():
        jit.cuda.part(Modules).manage(binary.variable_by_symbol(symbol))
    result.set(jit.cuda.part(Handles).add(Module(binary)))


@api("cuModuleLoad")
def load_file(cuda: Context, result: Pointer, path: Pointer) -> None:
    jit = Jit(cuda, {})
    _load(jit, result, jit.read_file(path_in(cuda, path)))


@api("cuModuleLoadData", "cuModuleLoadFatBinary")
def load(cuda: Context, result: Pointer, image: int) -> None:
    jit = Jit(cuda, {})
    _load(jit, result, jit.read(image))


@api("cuLibraryLoadData", "cudaLibraryLoadData")
def load_library(
    cuda: Context, result: Pointer, image: int, options: Pointer, values: Pointer, count: int
) -> None:
    jit = Jit.of(cuda, count, options, values)
    _load(jit, result, jit.read(image))


@api("cuModuleLoadDataEx")
def load_with_options(
    cuda: Context, result: Pointer, image: int, count: int, options: Pointer, values: Pointer
) -> None:
    load_library(cuda, result, image, options, values, count)


@api("cuLibraryLoadFromFile", "cudaLibraryLoadFromFile")
def load_library_file(
    cuda: Context, result: Pointer, path: Pointer, options: Pointer, values: Pointer, count: int
) -> None:
    jit = Jit.of(cuda, count, options, values)
    _load(jit, result, jit.read_file(path_in(cuda, path)))


@api("cuModuleUnload", "cuLibraryUnload", "cudaLibraryUnload")
def unload(cuda: Context, module: int) -> None:
    handles = cuda.part(Handles)
    for function in handles.remove(module, Module).functions.values():
        handles.remove(function, Function)


def _function(cuda: Context, handle: int, symbol: str) -> int:
    module = cuda.part(Handles).get(handle, Module)
    if symbol not in module.functions:
        try:
            function = _LoadedFunction(module.binary[symbol], symbol, module=handle)
        except UnknownName as error:
            known = ", ".join(module.binary.kernel_symbols()[:8]) or "none"
            raise Failure(Error.NOT_FOUND, f"{error}; it has {known}") from None
        module.functions[symbol] = cuda.part(Handles).add(function)
    return module.functions[symbol]


@api("cuModuleGetFunction", "cuLibraryGetKernel", "cudaLibraryGetKernel")
def function(cuda: Context, result: Pointer, module: int, name: Pointer) -> None:
    result.set(_function(cuda, module, name.text()))


@api("cuModuleGetFunctionCount", "cuLibraryGetKernelCount", "cudaLibraryGetKernelCount")
def function_count(cuda: Context, result: Pointer, module: int) -> None:
    result.set(len(cuda.part(Handles).get(module, Module).binary.kernel_symbols()))


@api("cuModuleEnumerateFunctions", "cuLibraryEnumerateKernels", "cudaLibraryEnumerateKernels")
def all_functions(cuda: Context, result: Pointer, most: int, module: int) -> None:
    symbols = cuda.part(Handles).get(module, Module).binary.kernel_symbols()
    result.set_several(_function(cuda, module, symbol) for symbol in symbols[:most])


@api("cuModuleGetGlobal", "cuLibraryGetGlobal", "cudaLibraryGetGlobal")
def variable(cuda: Context, address: Pointer, size: Pointer, module: int, name: Pointer) -> None:
    try:
        found = cuda.part(Handles).get(module, Module).binary.variable_by_symbol(name.text())
    except UnknownName as error:
        raise Failure(Error.NOT_FOUND, str(error)) from None
    address.set_if_given(cuda.device.memory.variable(found).address)
    size.set_if_given(found.size)


@api("cuLibraryGetManaged", "cudaLibraryGetManaged")
def managed(cuda: Context, address: Pointer, size: Pointer, module: int, name: Pointer) -> None:
    symbols = cuda.part(Handles).get(module, Module).binary.managed_symbols()
    require(name.text() in symbols, "there is no such managed variable", Error.NOT_FOUND)
    variable(cuda, address, size, module, name)


@api("cuLibraryGetModule")
def module_of_library(cuda: Context, result: Pointer, library: int) -> None:
    cuda.part(Handles).get(library, Module)
    result.set(library)


@api("cuKernelGetFunction")
def function_of_kernel(cuda: Context, result: Pointer, kernel: int) -> None:
    cuda.part(Modules).function(kernel)
    result.set(kernel)


@api("cuFuncGetModule", "cuKernelGetLibrary")
def module_of_function(cuda: Context, result: Pointer, handle: int) -> None:
    found = cuda.part(Modules).function(handle)
    if not isinstance(found, _LoadedFunction):
        raise NotServed(f"{cuda.call.name} is not implemented for a kernel of the runtime's")
    result.set(found.module)


@api("cuModuleGetLoadingMode")
def loading_mode(cuda: Context, result: Pointer) -> None:
    result.set(constant("CU_MODULE_LAZY_LOADING"))


@api("cuFuncIsLoaded")
def is_loaded(cuda: Context, result: Pointer, handle: int) -> None:
    cuda.part(Modules).function(handle)
    result.set(constant("CU_FUNCTION_LOADING_STATE_LOADED"))


@api("cuKernelSetAttribute")
def set_attribute(cuda: Context, number: int, value: int, kernel: int, device: int) -> None:
    set_attribute_on(cuda, kernel, number, value, device)


@api("cudaKernelSetAttributeForDevice")
def set_attribute_on(cuda: Context, kernel: int, number: int, value: int, device: int) -> None:
    check_device(device)
    functions.set_attribute(cuda, kernel, number, value)


api("cuKernelGetAttribute")(functions.attribute)
api("cuKernelGetName")(functions.name)
api("cuKernelGetParamInfo")(functions.parameter)
api("cuKernelSetCacheConfig", "cuFuncLoad")(functions.prefer)
