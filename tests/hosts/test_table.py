"""The table agrees with the headers, and cffi's reading of them with the compiler's."""

import inspect
import subprocess

from simwarp.hosts.standin import catalog, table
from simwarp.hosts.standin.build import include_folders
from simwarp.hosts.standin.declarations import ffi
from simwarp.toolchains.installed import find_host_compiler
from tests.support.programs import needs_nvcc

pytestmark = needs_nvcc


def test_each_entry_is_declared_and_takes_its_arguments():
    for library in catalog.LIBRARIES:
        table.import_all(library)
    declared = [n for n in ffi().list_types()[0] if ffi().typeof(n).kind == "function"]
    functions = [table.function(name) for name in declared if catalog.library_of(name)]
    served = {each.name: each for each in functions if each.entry}
    assert table.TABLE.keys() == served.keys()
    for name, each in served.items():
        arguments = each.arguments(None, bytes(320))
        signature = inspect.signature(each.entry.serve)
        for parameter, value in list(signature.bind(None, *arguments).arguments.items())[1:]:
            annotation = signature.parameters[parameter].annotation
            if annotation in ("Pointer", "int"):
                assert type(value).__name__ == annotation, (name, parameter)


def test_each_struct_has_the_compilers_size():
    lines = [f"#include <{name}>" for each in catalog.LIBRARIES for name in each.headers]
    for name in ffi().list_types()[1]:
        try:
            size = ffi().sizeof(f"struct {name}")
        except (ffi().error, ValueError):  # a handle's
            continue
        # No function that is served takes a vector, or the arguments of a checkpoint.
        if name.startswith(("cuda", "CU")) and "checkpoint" not in name:
            lines.append(f'_Static_assert(sizeof(struct {name}) == {size}, "{name}");')
    assert len(lines) > 100
    command = [find_host_compiler(), "-xc", "-fsyntax-only", "-w", "-"]
    command += [f"-I{folder}" for folder in include_folders()]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
