"""`load` and `load_inline` of `torch.utils.cpp_extension`: built with simwarp's toolkit, and run on
this process's device."""

from __future__ import annotations

import ctypes
import inspect
import os
import types
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from filelock import FileLock

from simwarp.device.options import current_options
from simwarp.diagnostics.errors import SimwarpError
from simwarp.diagnostics.waiting import waiting
from simwarp.hosts import standin, toolkit
from simwarp.hosts.cuda.statuses import Statuses
from simwarp.hosts.standin.in_process import InProcess
from simwarp.hosts.torch import is_served
from simwarp.hosts.torch.current import current
from simwarp.hosts.torch.custom_operators import NATIVE
from simwarp.hosts.torch.placement import is_on_device
from simwarp.hosts.torch.rules import NotServed, refusal, tensors_in
from simwarp.hosts.torch.twins import call_with_twins
from simwarp.resources import cache_folder

_HEADERS = Path(__file__).parent / "include"
_ABSENT_LIBRARIES = ("-lc10_cuda", "-ltorch_cuda")
_CALLBACKS = {
    "simwarp_get_stream": ctypes.CFUNCTYPE(ctypes.c_int64)(lambda: current.handle),
    "simwarp_set_stream": ctypes.CFUNCTYPE(None, ctypes.c_int64)(
        partial(setattr, current, "handle")
    ),
}


class _Library:
    def __init__(self, path: str) -> None:
        image = Path(path).read_bytes()
        self._uses_cuda = b"libcudart" in image
        self._has_autograd_functions = b"N5torch8autograd7CppNode" in image
        self._runtime = standin.serve_in_process() if self._uses_cuda else None

    def call(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        try:
            result = call_with_twins(function, args, kwargs)
        finally:
            if self._runtime:
                _raise_findings(self._runtime)
        if self._has_autograd_functions and _loses_gradients([*args, *kwargs.values()], result):
            raise NotServed(
                "simwarp does not implement torch::autograd::Function for CUDA tensors: "
                "call the forward and backward functions from a torch.autograd.Function"
            )
        return result

    def adapt(self, owner: Any) -> None:
        """Makes the functions of a module, and of its classes and modules, take device tensors."""
        for name, member in list(vars(owner).items()):
            kind = type(member).__name__
            if isinstance(member, type | types.ModuleType):
                home = getattr(member, "__module__", member.__name__)
                if home.startswith(getattr(owner, "__module__", owner.__name__)):
                    self.adapt(member)
            elif kind in ("builtin_function_or_method", "instancemethod") and name != "__new__":
                setattr(owner, name, self._adapted(member))
            elif kind == "staticmethod":
                setattr(owner, name, staticmethod(self._adapted(member.__func__)))
            elif kind == "property":
                parts = (each and self._adapted(each) for each in (member.fget, member.fset))
                setattr(owner, name, property(*parts))

    def _adapted(self, function: Any) -> Any:
        @wraps(function)
        def adapted(*args: Any, **kwargs: Any) -> Any:
            return self.call(function, *args, **kwargs)

        return adapted


def _raise_findings(runtime: InProcess) -> None:
    """With a failed launch that the extension did not ask about, as PyTorch's next operator would.
    Once Python has the error, the device works again, for the next test."""
    context = runtime.calls.context
    statuses = context.part(Statuses)
    statuses.report_unread()
    if context.unraised:
        context.coming_fault = 0
        statuses.last.clear()
    runtime.raise_any()


def _loses_gradients(given: list[Any], result: Any) -> bool:
    wanted = any(each.requires_grad and is_on_device(each) for each in tensors_in(given))
    results = [each for each in tensors_in((result,)) if each.is_floating_point()]
    kept = any(each.requires_grad for each in results)
    return wanted and torch.is_grad_enabled() and bool(results) and not kept


def _registered() -> set[str]:
    keys = "CUDA", "CompositeExplicitAutograd", "CompositeImplicitAutograd"
    return {
        name for key in keys for name in torch._C._dispatch_get_registrations_for_dispatch_key(key)
    }


def _importing(load: Any) -> Any:
    def load_and_adapt(name: str, folder: str, is_python_module: bool) -> Any:
        path = os.path.join(folder, f"{name}.so")
        library, before = _Library(path), _registered()
        loaded = load(name, folder, is_python_module)
        for symbol, callback in _CALLBACKS.items():
            with suppress(ValueError):  # it is for the CPU alone
                slot = ctypes.c_void_p.in_dll(ctypes.CDLL(path), symbol)
                slot.value = ctypes.cast(callback, ctypes.c_void_p).value
        NATIVE.update(dict.fromkeys(_registered() - before, library.call))
        if is_python_module and not vars(loaded).get("__simwarp_adapted__"):
            library.adapt(loaded)
            loaded.__simwarp_adapted__ = True
        return loaded

    return load_and_adapt


def _building(build: Any, builder: Any) -> Any:
    def build_for_simwarp(*args: Any, **kwargs: Any) -> None:
        given = inspect.signature(build).bind(*args, **kwargs).arguments
        variables = {}
        if given["with_cuda"]:
            builder.CUDA_HOME = str(toolkit.toolkit())
            variables = toolkit.environment(current_options().target)
            given["extra_include_paths"] = [*given["extra_include_paths"], str(_HEADERS)]
            given["sources"] = [*given["sources"], str(_HEADERS / "simwarp_guard.cpp")]
        with mock.patch.dict(os.environ, variables), waiting(f"building {given['name']}"):
            build(**given)

    return build_for_simwarp


class _Baton:
    """PyTorch's own lock outlives a build that is killed, and the next one then waits for ever."""

    def __init__(self, path: str) -> None:
        self._lock = FileLock(f"{path}.simwarp")

    def try_acquire(self) -> bool:
        with waiting("waiting for another process that builds the same extension"):
            self._lock.acquire()
        return True

    def release(self) -> None:
        self._lock.release()


def install() -> None:
    from torch.utils import cpp_extension as builder

    if not is_served():
        return
    with suppress(SimwarpError):  # a build says what is missing
        builder.CUDA_HOME = str(toolkit.toolkit())
    builder.CUDAExtension = refusal("CUDAExtension", ": build its sources with cpp_extension.load")
    builder.FileBaton = _Baton
    link_flags = builder._prepare_ldflags
    builder._prepare_ldflags = lambda *args: [
        flag for flag in link_flags(*args) if flag not in _ABSENT_LIBRARIES
    ]
    builder.get_default_build_root = lambda: str(cache_folder().absolute() / "torch-extensions")
    builder._import_module_from_library = _importing(builder._import_module_from_library)
    builder._write_ninja_file_and_build_library = _building(
        builder._write_ninja_file_and_build_library, builder
    )
