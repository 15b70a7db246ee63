"""`simwarp run` on a `.cu`, `.ptx`, `.hip` or `.asc` file."""

from __future__ import annotations

import argparse
import os
import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from simwarp.api.launch import launch
from simwarp.api.load import Settings, load_as
from simwarp.cli.arrays import SavedArrays
from simwarp.cli.files import Files
from simwarp.cli.status import Status
from simwarp.cli.values import parse_value
from simwarp.device.device_array import DeviceArray
from simwarp.diagnostics.errors import KernelError, LaunchError
from simwarp.frontend.module import Module
from simwarp.frontend.ptx.signature import Parameter


def list_kernels(arguments: argparse.Namespace) -> int:
    for name, kernel in _load(arguments).items():
        print(_usage(name, kernel))
    return Status.SUCCESS


def run_kernel(arguments: argparse.Namespace, files: Files, saved: SavedArrays | None) -> int:
    module = _load(arguments)
    kernel = _choose(module, arguments.kernel)
    parameters = _parameters(kernel)
    texts = _in_order(arguments.arguments, parameters, _usage(kernel.name, kernel))
    if arguments.block is None:
        raise LaunchError("say how many threads to launch, as in --grid 4 --block 256")
    random = np.random.default_rng(arguments.seed or 0)
    values = [parse_value(text, parameter, random) for text, parameter in zip(texts, parameters)]
    arrays: dict[str, Any] = {
        parameter.name.replace("argument ", "arg"): value
        for parameter, value in zip(parameters, values)
        if isinstance(value, np.ndarray | DeviceArray)
    }
    if saved:
        saved.expect(arrays)
    files.check()
    try:
        report = launch(
            *(kernel, arguments.grid, arguments.block, values),
            shared_bytes=arguments.shared_bytes,
            cluster=arguments.cluster,
        )
    except KernelError:
        if saved:
            saved.write(_on_host(arrays))
        raise
    arrays = _on_host(arrays)
    if saved:
        saved.write(arrays)
    print(report, file=sys.stderr)
    if "journal" in arguments:  # `simwarp port` compares the arrays whole
        return Status.SUCCESS
    for name, array in arrays.items():
        elements = np.array2string(array.reshape(-1), 1000, threshold=12, edgeitems=4)
        print(f"{name}: {array.dtype}{list(array.shape)} {elements}")
    return Status.SUCCESS


def _load(arguments: argparse.Namespace) -> Module:
    language = arguments.dialect.suffix if arguments.dialect else arguments.build_as
    return load_as(arguments.file, language, _settings(arguments))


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
    parameters: tuple[Parameter, ...] = kernel.parameters
    return parameters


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


def _on_host(arrays: dict[str, Any]) -> dict[str, Any]:
    return {name: np.asarray(array) for name, array in arrays.items()}
