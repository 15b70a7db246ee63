"""The table agrees with the headers, and cffi's reading of them with the compiler's."""

import inspect
import re
import subprocess
from contextlib import suppress

from simwarp.hosts.standin import catalog, table
from simwarp.hosts.standin.build import include_folders
from simwarp.hosts.standin.declarations import ffi
from simwarp.toolchains.installed import find_host_compiler
from tests.support.programs import needs_nvcc

pytestmark = needs_nvcc
IN_C = "hipGetErrorName", "hipGetErrorString"


def test_each_entry_is_declared_and_takes_its_arguments():
    for library in catalog.LIBRARIES:
        table.import_all(library)
    declared = [n for n in ffi().list_types()[0] if ffi().typeof(n).kind == "function"]
    functions = [
        table.function(name) for name in declared if catalog.library_of(name) and name not in IN_C
    ]
    served = {each.name: each for each in functions if each.entry}
    assert table.TABLE.keys() == {table.served_as(n, each.library) for n, each in served.items()}
    for name, each in served.items():
        arguments = each.arguments(None, bytes(320))
        signature = inspect.signature(each.entry.serve)
        for parameter, value in list(signature.bind(None, *arguments).arguments.items())[1:]:
            annotation = signature.parameters[parameter].annotation
            if annotation in ("Pointer", "int"):
                assert type(value).__name__ == annotation, (name, parameter)


def test_a_function_of_hip_has_the_parameters_of_the_twin_that_serves_it():
    def kinds(name):
        words = {"function": "word", "pointer": "word", "enum": 4}
        sizes = (words.get(each.kind, ffi().sizeof(each)) for each in ffi().typeof(name).args)
        return ["word" if size == 8 else size for size in sizes]

    declared = [n for n in ffi().list_types()[0] if ffi().typeof(n).kind == "function"]
    names = [name for name in declared if re.fullmatch("hip[^_]+", name) and name not in IN_C]
    twins = {name: table.served_as(name, catalog.library_of(name)) for name in names}
    unserved = {name for name, twin in twins.items() if twin not in table.TABLE}
    assert len(twins) > 150 and unserved == {
        *("hipIpcGetMemHandle", "hipIpcOpenMemHandle", "hipIpcCloseMemHandle"),
        "hipExtStreamCreateWithCUMask",
    }
    for name, twin in twins.items():
        if name not in unserved:
            newest = next(filter(table.is_declared, (f"{twin}_v2", twin)))
            taken = table.TABLE[twin].serve.__code__.co_argcount - 1
            assert kinds(name)[:taken] == kinds(newest)[:taken], name


def test_a_constant_of_hip_has_the_value_of_cudas():
    enums = [ffi().typeof(name) for name in ffi().list_types()[0]]
    values = {k: v for each in enums if each.kind == "enum" for k, v in each.relements.items()}
    shared = [n for n in values if n.startswith("hip") and "DeviceAttr" not in n]
    pairs = {}
    for name in shared:
        with suppress(AttributeError, ffi().error):
            pairs[name] = ffi().integer_const(f"cuda{name[3:]}")
    assert len(pairs) > 100
    assert pairs == {name: values[name] for name in pairs}


def test_each_struct_has_the_compilers_size():
    lines = [f"#include <{name}>" for each in catalog.LIBRARIES for name in each.headers]
    for name in ffi().list_types()[1]:
        try:
            size = ffi().sizeof(f"struct {name}")
        except (ffi().error, ValueError):  # a handle's
            continue
        # No function that is served takes a vector, or the arguments of a checkpoint.
        if name.startswith(("cuda", "CU", "hip")) and "checkpoint" not in name:
            lines.append(f'_Static_assert(sizeof(struct {name}) == {size}, "{name}");')
    assert len(lines) > 100
    command = [find_host_compiler(), "-xc", "-fsyntax-only", "-w", "-"]
    command += [f"-I{folder}" for folder in include_folders()]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
