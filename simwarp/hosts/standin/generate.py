"""Makes the stand-ins from the headers: a stub for each function that they declare.

A stub needs only the size and the register class of each argument, so it includes no header.
"""

from __future__ import annotations

import contextlib
import ctypes
import io
import json
import re
import runpy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from simwarp.diagnostics.errors import SimwarpError
from simwarp.hosts.standin.build import DECLARATIONS, SHIM, SOURCES
from simwarp.hosts.standin.catalog import DRIVER, HIP, LIBRARIES, RUNTIME, Library, library_of
from simwarp.toolchains import installed, process

_PLAIN_C = """
#define __attribute__(x)
#define _Alignas(x)
#define __restrict__
#define sizeof(x) 4 /* cffi has none. The headers use it only for padding after an enum */
"""
_GENERATED_CALLS = """
cudaError_t __cudaLaunchKernel(const void*, dim3, dim3, void**, size_t, cudaStream_t);
cudaError_t __cudaInitModule(void*);
void __cudaRegisterFatBinary(void*);
void __cudaRegisterFunction(void*, void*, const char*);
void __cudaRegisterVar(void*, void*, const char*);
void __cudaRegisterManagedVar(void*, void**, const char*);
hipError_t __hipLaunchKernel(const void*, dim3, dim3, void**, size_t, hipStream_t);
void __hipRegisterFatBinary(void*);
void __hipRegisterFunction(void*, void*, const char*);
void __hipRegisterVar(void*, void*, const char*);
void __hipRegisterManagedVar(void*, void**, const char*);
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);
cudaError_t cudaGLGetDevices(void), cudaGLSetGLDevice(void);
cudaError_t cudaGraphicsGLRegisterBuffer(void), cudaGraphicsGLRegisterImage(void);
CUresult cuGLGetDevices_v2(void), cuGraphicsGLRegisterBuffer(void), cuGraphicsGLRegisterImage(void);
"""
"""What the compilers' own code calls, with the arguments that `cudart.c` and `hip.c` pass on; the
profiler; and what a program that can draw with OpenGL must link with, though it needs no window."""
_SYSTEM_HEADERS = ("limits.h", "stddef.h", "stdint.h", "stdlib.h")
"""cffi knows their types, so they are left empty."""
_KNOWN = ["size_t", *(f"{u}int{bits}_t" for u in ("", "u") for bits in (8, 16, 32, 64, "ptr"))]
_PER_THREAD = re.compile(r"\b(\w+?)(_pt(?:sz|ds))\b")
_DEFINED = re.compile(r"^(?:\w+ |LAUNCH\()(\w+)[()]", re.MULTILINE)
_DRIVER_FUNCTION = re.compile(r"^\s*CUresult\s+(\w+?)(_v\d)?(_pt..)?\s*\(([^()]*)\);", re.MULTILINE)


def generate(scratch: Path, include: Sequence[Path]) -> Path:
    """Gives a new folder, inside `scratch`."""
    built = scratch / "built"
    built.mkdir()
    ffi, functions = _declare(_preprocessed(scratch, include))
    ffi.set_source(DECLARATIONS, None)
    with contextlib.redirect_stdout(io.StringIO()):
        ffi.emit_python_code(str(built / f"{DECLARATIONS}.py"))
    ffi = runpy.run_path(str(built / f"{DECLARATIONS}.py"))["ffi"]  # it finds types far sooner
    per_thread = _preprocessed(scratch, include, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM")
    symbols = {name: name for name in functions} | {"__cudaLaunchKernel_ptsz": "__cudaLaunchKernel"}
    symbols |= {name + end: name for name, end in _PER_THREAD.findall(per_thread)}
    symbols |= {f"{name}_spt": name for name in functions if re.fullmatch("hip[^_]+", name)}
    _compile(scratch, SHIM, "-O2", str(SOURCES / "shim.c"), "-lpthread", "-ldl")
    for library in LIBRARIES:
        own = "".join((SOURCES / each).read_text() for each in library.sources)
        own = own or '#include "shim.h"\n'
        if library in (RUNTIME, HIP):
            own += _error_texts(ffi, include[0].parent, library.prefixes[0])
        defined = _DEFINED.findall(own)
        stubs = [
            _stub(ffi, symbol, ffi.typeof(name))
            for symbol, name in symbols.items()
            if library_of(symbol) is library and symbol not in defined and name in functions
        ]
        if library is DRIVER:
            stubs += _older_forms(scratch, include, {*symbols, *defined})
        (scratch / "stubs.c").write_text(own + "".join(stubs))
        _compile(scratch, library.file, "stubs.c", f"built/{SHIM}", *_versions(scratch, library))
    return built


def _run_compiler(scratch: Path, *arguments: str) -> None:
    compiler = installed.find_host_compiler()
    if compiler is None:
        raise SimwarpError("whole programs need a C++ compiler: install g++")
    status, log = process.run(compiler, [compiler, *arguments], str(scratch))
    if status:
        raise SimwarpError(f"{compiler} could not build the stand-in libraries:\n{log}")


def _preprocessed(scratch: Path, include: Sequence[Path], *options: str) -> str:
    for name in _SYSTEM_HEADERS:
        (scratch / name).touch()
    lines = [f"#include <{header}>\n" for library in LIBRARIES for header in library.headers]
    (scratch / "all.h").write_text(_PLAIN_C + "".join(lines) + _GENERATED_CALLS)
    folders = [f"-I{folder}" for folder in (scratch, *include)]
    _run_compiler(scratch, "-xc", "-E", "-P", "-nostdinc", *folders, *options, "all.h", "-oall.i")
    return re.sub(r"(?m)^#pragma.*", "", (scratch / "all.i").read_text())


def _declare(text: str) -> tuple[Any, set[str]]:
    """cffi gives the type of a function only if it is a type, so each is declared as one."""
    import cffi
    from pycparser import CParser, c_ast, c_generator

    nodes = CParser().parse(f"typedef int {', '.join(_KNOWN)};{text}").ext[len(_KNOWN) :]
    kept, functions = [], {}
    for node in nodes:
        if isinstance(node, c_ast.Decl) and isinstance(node.type, c_ast.FuncDecl):
            pointer = c_ast.PtrDecl([], node.type)
            functions[node.name] = c_ast.Typedef(node.name, [], ["typedef"], pointer)
        elif not isinstance(node, c_ast.FuncDef):
            kept.append(node)
    ffi = cffi.FFI()
    ffi.cdef(c_generator.CGenerator().visit(c_ast.FileAST([*kept, *functions.values()])))
    return ffi, set(functions)


def _stub(ffi: Any, symbol: str, type: Any) -> str:
    """No struct that is passed by value has a float in it."""
    kinds = [
        f"struct {{ uint32_t parts[{ffi.sizeof(each) // 4}]; }}"
        if each.kind == "struct"
        else {"float": "float", "double": "double"}.get(each.cname, "uint64_t")
        for each in type.args
    ]
    parameters = ", ".join(f"{kind} a{n}" for n, kind in enumerate(kinds)) or "void"
    members = "".join(f"_Alignas(8) __typeof__(a{n}) m{n}; " for n in range(len(kinds)))
    values = ", ".join(f"a{n}" for n in range(len(kinds)))
    return (
        f"uint64_t {symbol}({parameters}) {{\n  struct {{ {members}}} all = {{{values}}};\n"
        "  return simwarp_call(__func__, &all, sizeof all);\n}\n"
    )


def _older_forms(scratch: Path, include: Sequence[Path], known: set[str]) -> list[str]:
    """The driver keeps the symbols of earlier releases, which programs look up with `dlsym`. One
    is another name for today's if their parameters agree, and otherwise is refused when called."""
    text = _preprocessed(scratch, include, "-D__CUDA_API_VERSION_INTERNAL")
    forms = {
        name + version + stream: (name, stream, *re.sub(r"\w+\s*(,|$)", ",", parameters).split())
        for name, version, stream, parameters in _DRIVER_FUNCTION.findall(text)
    }
    today = {form: symbol for symbol, form in forms.items() if symbol in known}
    return [
        f'uint64_t {symbol}() __attribute__((alias("{today[form]}")));\n'
        if form in today
        else f"uint64_t {symbol}(void) {{ return simwarp_call(__func__, 0, 0); }}\n"
        for symbol, form in forms.items()
        if symbol not in known
    ]


def _error_texts(ffi: Any, toolkit: Path, prefix: str) -> str:
    """As NVIDIA's runtime gives them, which it does without a GPU. HIP's are of the same number."""
    runtime = ctypes.CDLL(str(next(toolkit.glob(f"lib*/{RUNTIME.file}"))))
    source, names = "typedef const char* Text;\n", ffi.typeof(f"{prefix}Error_t").elements
    for noun in ("Name", "String"):
        function = getattr(runtime, f"cudaGetError{noun}")
        function.restype = ctypes.c_char_p
        texts = {error: function(error).decode() for error in [*names, -1]}
        if (prefix, noun) == ("hip", "Name"):
            texts = names | {-1: "hipErrorUnknown"}
        source += f"Text {prefix}GetError{noun}(int error) {{\n  switch (error) {{\n"
        for error, text in texts.items():
            label = "default" if error < 0 else f"case {error}"
            source += f"  {label}: return {json.dumps(text)};\n"
        source += "  }\n}\n"
    return source


def _versions(scratch: Path, library: Library) -> list[str]:
    if not library.has_versions:
        return []
    patterns = "".join(f"{prefix}*; " for prefix in library.prefixes)
    (scratch / "versions").write_text(f"{library.file} {{ global: {patterns}}};")
    return ["-Wl,--version-script=versions"]


def _compile(scratch: Path, file: str, *arguments: str) -> None:
    """Never unloaded, since threads and signal handlers may be in it."""
    options = (
        "-shared",
        "-fPIC",
        "-w",
        "-fno-builtin",
        "-U_FORTIFY_SOURCE",
        "-funwind-tables",
        f"-I{SOURCES}",
    )
    linking = (
        f"-Wl,--as-needed,-z,nodelete,-soname,{file},-rpath,$ORIGIN:$ORIGIN/..",
        "-o",
        f"built/{file}",
    )
    inputs = [word for each in arguments for word in _in_its_language(each)]
    _run_compiler(scratch, *options, *linking, *inputs)


def _in_its_language(argument: str) -> list[str]:
    """The compiler is that for C++."""
    return ["-xc", argument, "-xnone"] if argument.endswith(".c") else [argument]
