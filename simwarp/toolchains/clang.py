"""Compiles HIP and Ascend C to LLVM IR, with the clang that the `ziglang` wheel carries."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.toolchains import cache, process, qualifiers
from simwarp.toolchains.clang_flags import ClangFlags
from simwarp.toolchains.dialects import ASCEND, HIP
from simwarp.toolchains.messages import Message, Rejected, messages

TEMPLATE_POINTER = "__simwarp_template_{}"
"""The variable that points at each kernel template that was asked for."""
_OWN_HEADERS = Path(__file__).parent / "include"
_BUNDLED_HEADERS = (
    "libcxx/include libcxxabi/include include libc/include/x86_64-linux-musl "
    "libc/include/generic-musl libc/include/x86-linux-any libc/include/any-linux-any"
)
"""No code is made for the host, so these serve on every system."""
_INSTALLED_HEADERS = ("/opt/rocm/include", "/usr/include")
"""Searched last, for libraries such as rocPRIM."""
_NO_SEARCH_PATHS = {"CPATH": "", "CPLUS_INCLUDE_PATH": ""}
"""The cache does not know the environment."""
_NO_PASSES = "-Xclang", "-disable-llvm-passes"
_USAGE = re.compile(
    r"\.group_segment_fixed_size: +(\d+)$.*?^    \.name: +'?([^\s']+).*?"
    r"\.private_segment_fixed_size: +(\d+).*?\.uses_dynamic_stack: +(\w+).*?\.vgpr_count: +(\d+)",
    re.MULTILINE | re.DOTALL,
)


@attrs.frozen
class HipSource:
    file: str
    text: str
    flags: ClangFlags
    templates: tuple[str, ...] = ()
    headers: dict[str, bytes] = attrs.field(factory=dict, repr=False)
    """By path: what to read in place of these files, so that every form has the same source."""


@attrs.frozen
class Translation:
    ir: str
    warnings: tuple[Message, ...]
    files: dict[str, str | None]
    """The digest of each header that is neither ours nor clang's, and None for each path at which
    a new file would be read in place of one."""

    def headers(self) -> dict[str, bytes]:
        return {path: Path(path).read_bytes() for path, digest in self.files.items() if digest}


@attrs.frozen
class Usage:
    registers: int | None
    """Vector registers. None if the kernel calls code that the compiler has not seen."""
    lds_bytes: int
    scratch_bytes: int


def wheel() -> Path:
    found = importlib.util.find_spec("ziglang")
    if found is None or found.origin is None:
        raise CompileError(
            "HIP and Ascend C need a compiler. Install it from simwarp's folder with: "
            "pip install '.[hip]'"
        )
    return Path(found.origin).parent


def _entry(*inputs: object) -> str:
    return cache.entry_for("clang", sorted(map(str, wheel().parent.glob("ziglang-*"))), *inputs)


def _run(arguments: list[str], folder: str, text: str) -> str:
    command = [str(wheel() / "zig"), "clang", "-fno-color-diagnostics", *arguments, "-"]
    given = text.encode(errors="surrogateescape")
    status, log = process.run("clang", command, folder, given, _NO_SEARCH_PATHS)
    if status:
        raise Rejected(log)
    return log


def _search_path(flags: ClangFlags) -> Iterator[tuple[str, str]]:
    yield from (("-I", folder) for folder in flags.folders)
    yield from (("-isystem", str(wheel() / "lib" / each)) for each in _BUNDLED_HEADERS.split())
    yield from (("-idirafter", folder) for folder in _INSTALLED_HEADERS)


def _overlay(headers: dict[str, bytes], folder: str) -> str:
    roots = []
    for number, (path, content) in enumerate(headers.items()):
        copy = Path(folder, f"header{number}")
        copy.write_bytes(content)
        roots.append({"type": "file", "name": path, "external-contents": str(copy)})
    overlay = Path(folder, "overlay.json")
    listing = {"version": 0, "use-external-names": False, "roots": roots}
    overlay.write_bytes(os.fsencode(json.dumps(listing, ensure_ascii=False)))
    return str(overlay)


def _watched(read: list[str], flags: ClangFlags) -> dict[str, str | None]:
    folders = *flags.dialect.folders, *(folder for _, folder in _search_path(flags))
    roots = [os.path.join(folder, "") for folder in folders]
    names = {path.removeprefix(root) for path in read for root in roots if path.startswith(root)}
    rivals = cache.contents(os.path.join(each, name) for each in flags.folders for name in names)
    others = (path for path in read if not path.startswith((str(_OWN_HEADERS), str(wheel()))))
    return {path: None for path, digest in rivals.items() if not digest} | cache.contents(others)


def _translate(source: HipSource, optimise: bool) -> Translation:
    flags = source.flags
    text = f"#line 1 {json.dumps(source.file, ensure_ascii=False)}\n{source.text}\n"
    for number, name in enumerate(source.templates):
        text += '#line 1 "the name of the kernel"\nextern "C" { __attribute__((device)) auto* '
        text += f"{TEMPLATE_POINTER.format(number)} = &{name}; }}\n"
    with tempfile.TemporaryDirectory(prefix="simwarp-") as folder:
        arguments = [
            *("-x", "hip", f"--offload-arch={flags.architecture}", "--cuda-device-only"),
            *("-nogpulib", "-nogpuinc", "-nostdinc", "--target=x86_64-linux-musl", "-std=c++17"),
            *("-fuse-cuid=none", "-fno-builtin-printf"),
            *(word for prelude in flags.dialect.preludes for word in ("-include", prelude)),
            *flags.dialect.header_options,
            *(word for pair in _search_path(flags) for word in pair),
            *flags.arguments,
            *("-O3" if optimise else "-O0", "-g", "-fstandalone-debug"),
            *("-fdebug-compilation-dir=/", "-ivfsoverlay", _overlay(source.headers, folder)),
        ]
        try:
            if flags.dialect == ASCEND:
                _run([*arguments, "-E", "-o", "out.i"], folder, text)
                preprocessed = Path(folder, "out.i").read_text(errors="replace")
                arguments += qualifiers.definitions(preprocessed)
            arguments += ["-Xclang", "-header-include-file", "-Xclang", "read"]
            arguments += ["-Xclang", "-sys-header-deps", "-S", "-emit-llvm", "-o", "out.ll"]
            log = _run(arguments, folder, text)
        except Rejected as rejected:
            raise rejected.as_error() from None
        listed = os.fsdecode(Path(folder, "read").read_bytes()).splitlines()
        read = [re.sub(r"\\(.)", r"\1", line) for line in listed]
        ir = Path(folder, "out.ll").read_text(errors="replace")
    return Translation(ir, messages(log, "warning"), _watched(read, flags))


def compile_hip(source: HipSource, optimise: bool = True) -> Translation:
    """IR with debug information, or a `CompileError` with the compiler's own diagnostics."""
    pinned = sorted(source.headers.items())
    entry = _entry(source.file, source.text, source.flags, source.templates, pinned, optimise)
    known = cache.read(entry, Translation)
    if known is None or cache.contents(known.files) != known.files:
        known = _translate(source, optimise)
        cache.write(entry, known)
    return known


def usage_of(ir: str, architecture: str) -> dict[str, Usage]:
    """What the back end reports of each kernel, by symbol. It reports nothing of a module in which
    it rejects any kernel."""
    entry = _entry(ir, architecture)
    known = cache.read(entry, dict[str, Usage])
    if known is None:
        known = {
            name: Usage(int(registers) if open_ended == "false" else None, int(lds), int(scratch))
            for lds, name, scratch, open_ended, registers in _USAGE.findall(
                _report(ir, architecture)
            )
        }
        cache.write(entry, known)
    return known


def linked(modules: Sequence[str], optimise: bool) -> str:
    """The IR of files with relocatable device code, as one."""
    if len(modules) == 1:
        return modules[0]
    entry = _entry(*modules, optimise)
    if (known := cache.read(entry, str)) is None:
        with tempfile.TemporaryDirectory(prefix="simwarp-") as folder:
            last = [*_for_ir(HIP.architecture), "-O3" if optimise else "-O0", "-emit-llvm"]
            try:
                for number, ir in enumerate(modules[1:]):
                    alone = [*_for_ir(HIP.architecture), *_NO_PASSES, "-emit-llvm", "-c"]
                    _run([*alone, "-o", f"{number}.bc"], folder, ir)
                    last += ["-Xclang", "-mlink-bitcode-file", "-Xclang", f"{number}.bc"]
                _run([*last, "-S", "-o", "out.ll"], folder, modules[0])
            except Rejected as rejected:
                raise CompileError(f"the device code does not link:\n{rejected.log}") from None
            cache.write(entry, known := Path(folder, "out.ll").read_text(errors="replace"))
    return known


def _for_ir(architecture: str) -> list[str]:
    return ["--target=amdgcn-amd-amdhsa", f"-mcpu={architecture}", "-nogpulib", "-x", "ir"]


def _report(ir: str, architecture: str) -> str:
    arguments = [*_for_ir(architecture), "-O3", *_NO_PASSES, "-S", "-o", "out.s"]
    with tempfile.TemporaryDirectory(prefix="simwarp-") as folder:
        try:
            _run(arguments, folder, ir)
        except Rejected:
            return ""
        return Path(folder, "out.s").read_text(errors="replace").partition(".amdgpu_metadata")[2]
