"""`simwarp run` on a `.cu` or `.ptx` file."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from simwarp.api.launch import launch
from simwarp.api.load import Settings, load
from simwarp.cli.output import check_writable, writing
from simwarp.cli.values import parse_value
from simwarp.device.device_array import DeviceArray
from simwarp.diagnostics.errors import KernelError, LaunchError
from simwarp.frontend.module import Module
from simwarp.frontend.ptx.kernel import PtxKernel
from simwarp.frontend.ptx.signature import Parameter


def run_kernel(arguments: argparse.Namespace) -> None:
    module = load(arguments.file, **_settings(arguments))
    if arguments.list:
        for name, kernel in module.items():
            print(_usage(name, kernel))
        return
    kernel = _choose(module, arguments.kernel)
    parameters = _parameters(kernel)
    texts = _in_order(arguments.arguments, parameters, _usage(kernel.name, kernel))
    if arguments.block is None:
        raise LaunchError("say how many threads to launch, as in --grid 4 --block 256")
    if arguments.save:
        _check_destination(arguments.save, parameters, texts)
    random = np.random.default_rng(arguments.seed or 0)
    values = [parse_value(text, parameter, random) for text, parameter in zip(texts, parameters)]
    try:
        report = launch(
            kernel, arguments.grid, arguments.block, values, shared_bytes=arguments.shared_bytes
        )
    except KernelError:
        _save(arguments.save, _arrays(parameters, values))
        raise
    arrays = _arrays(parameters, values)
    _save(arguments.save, arrays)
    print(report, file=sys.stderr)
    for name, array in arrays.items():
        elements = np.array2string(array.reshape(-1), 1000, threshold=12, edgeitems=4)
        print(f"{name}: {array.dtype}{list(array.shape)} {elements}")


def _settings(arguments: argparse.Namespace) -> Settings:
    defines = [text.partition("=") for text in arguments.define]
    settings = Settings(
        defines={name: value if equals else None for name, equals, value in defines},
        include=arguments.include,
        options=arguments.compiler_option,
        fmad=not arguments.no_fmad,
    )
    if arguments.architecture:
        settings["architecture"] = arguments.architecture
    return settings


def _choose(module: Module, name: str | None) -> Any:
    if name is None and not module:
        raise LaunchError("the file has no kernel; name a template with --kernel 'name<float>'")
    if name is None and len(module) > 1:
        raise LaunchError(f"choose a kernel with --kernel; the file has {', '.join(module)}")
    return module[name or next(iter(module))]


def _parameters(kernel: Any) -> tuple[Parameter, ...]:
    assert isinstance(kernel, PtxKernel)
    return kernel.parameters


def _usage(name: str, kernel: Any) -> str:
    return f"{name.partition('(')[0]}: {', '.join(map(str, _parameters(kernel))) or 'no arguments'}"


def _in_order(texts: Sequence[str], parameters: Sequence[Parameter], usage: str) -> list[str]:
    """One text for each parameter. Those written `name=value` may come in any order."""
    names = [parameter.name for parameter in parameters]
    named: dict[str, str] = {}
    unnamed = []
    for text in texts:
        match = re.fullmatch(r"(\w+)=(.*)", text, re.DOTALL)
        if match is None or (match[1] not in names and os.path.exists(text)):
            unnamed.append(text)
        elif match[1] not in names or match[1] in named:
            raise LaunchError(f"{match[1]} is given twice, or is not a parameter of {usage}")
        else:
            named[match[1]] = match[2]
    if len(texts) != len(parameters):
        raise LaunchError(f"{len(texts)} arguments were given for {usage}")
    return [named[name] if name in named else unnamed.pop(0) for name in names]


def _key(parameter: Parameter) -> str:
    return parameter.name.replace("argument ", "arg")


def _check_destination(path: str, parameters: Sequence[Parameter], texts: Sequence[str]) -> None:
    """Before the launch, so that neither an input nor a long run is lost."""
    if path.endswith(".npz"):
        check_writable(path)
        return
    if path.endswith(".npy"):
        raise LaunchError("--save keeps every array: give it a folder or a .npz file")
    with writing(path):
        os.makedirs(path, exist_ok=True)
    inputs = {os.path.realpath(text) for text in texts}
    for parameter in parameters:
        file = os.path.join(path, f"{_key(parameter)}.npy")
        if os.path.realpath(file) in inputs:
            raise LaunchError(f"--save would overwrite the input {file}: choose another folder")


def _arrays(parameters: Sequence[Parameter], values: Sequence[Any]) -> dict[str, Any]:
    return {
        _key(parameter): np.asarray(value)
        for parameter, value in zip(parameters, values)
        if isinstance(value, np.ndarray | DeviceArray)
    }


def _save(path: str | None, arrays: dict[str, Any]) -> None:
    """One archive, or a folder with a file for each array."""
    if path is None:
        return
    with writing(path):
        if path.endswith(".npz"):
            np.savez(path, **arrays)
            return
        for name, array in arrays.items():
            np.save(os.path.join(path, f"{name}.npy"), array)
