"""hipcc: clang compiles a source's device code to LLVM IR, which its host code then carries."""

from __future__ import annotations

import os
import platform
import re
import shlex
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from simwarp.ci import is_annotated
from simwarp.ci.compilers import call_annotating
from simwarp.diagnostics.errors import SimwarpError
from simwarp.hosts.toolkit.hipconfig import VERSION
from simwarp.native.store import digest
from simwarp.toolchains import qualifiers
from simwarp.toolchains.clang import wheel
from simwarp.toolchains.dialects import ASCEND, HIP, Dialect
from simwarp.toolchains.hip_images import Image
from simwarp.toolchains.libraries import is_library

_WITH_VALUE = re.compile(
    r"-([DILUloxzuT]|M[FJQT]|i(nclude|macros|system|quote|dirafter|sysroot)|mllvm|target|rpath"
    r"|X(clang|linker|assembler|preprocessor|arch_\w+|offload-linker)|-param|-sysroot)"
)
_ARCHITECTURES = re.compile(r"--(?:offload-arch|amdgpu-target|cuda-gpu-arch)=(.*)")
_DROPPED = re.compile(
    r"--(rocm|hip|rocm-device-lib|hip-device-lib|hipcc)-(path|func-supp).*|--hip-link|-flto.*"
    r"|--?save-temps.*|-parallel-jobs=.*|--(no-)?offload-(new-driver|compress)|-Rpass.*"
    r"|-mcode-object-version=.*|-mwavefrontsize64|-use-(static|shared)lib|-no-hip-rt"
    r"|--(rtlib|unwindlib)=.*|-f(no-)?gpu-rdc|--genco|--(cuda|offload)-device-only"
    r"|--npu-arch=dav-3510|--enable-simt"
)
"""They steer what simwarp does not make or use, or are read here."""
_NOT_FOR_THE_DEVICE = re.compile(r"-([Ocg].*|M.*|Wp,-M.*|f(sanitize|profile).*|-coverage)")
_WITHOUT_CODE = ("-E", "-M", "-MM", "-fsyntax-only", "-###")
_SUFFIXES = dict.fromkeys((".hip", ".asc", ".cu", ".cpp", ".cc", ".cxx", ".c++", ".C"), "hip") | {
    ".c": "c"
}
_FILE = re.compile(r'^!\d+ = !DIFile\(filename: "([^"]*)", directory: "([^"]*)"', re.MULTILINE)
_UNIT = re.compile(r"^@__hip_cuid_(\w+) ", re.MULTILINE)
_UNIT_SYMBOL = re.compile(rb"__hip_cuid_[0-9a-f]+")
_MAX_NESTING = 15


class Word(NamedTuple):
    """An option with its value, or an input."""

    parts: tuple[str, ...]
    language: str | None = None
    """Of an input. It is empty for one that only the linker reads."""


def _expanded(arguments: Iterable[str], depth: int = 0) -> Iterator[str]:
    for each in arguments:
        if each[:1] == "@" and os.path.isfile(each[1:]) and depth < _MAX_NESTING:
            text = Path(each[1:]).read_text("utf-8-sig", "surrogateescape")
            yield from _expanded(shlex.split(text), depth + 1)
        else:
            yield each


def read_words(arguments: Iterable[str]) -> Iterator[Word]:
    language = "none"
    for word in (words := _expanded(arguments)):
        if word[:2] in ("-o", "-x") and len(word) > 2:
            parts = [word[:2], word[2:]]
        else:
            parts = [word, *([next(words, "")] if _WITH_VALUE.fullmatch(word) else [])]
        if parts[1:] == [""]:
            raise SimwarpError(f"the option {word} needs a value")
        if word.partition("=")[0] == "-fopenmp":
            raise SimwarpError(
                "OpenMP is not supported: compile the files that use it with g++ -fopenmp, and "
                "link with -lgomp"
            )
        if parts[0] == "-x":
            language = "hip" if parts[1] in ("cuda", "asc") else parts[1]
        elif word[:1] == "-":
            yield Word(tuple(parts))
        elif re.search(r"\.(o|a|so[.\d]*)$", word):
            yield Word((word,), "")
        else:
            by_suffix = _SUFFIXES.get(Path(word).suffix, "")
            yield Word((word,), by_suffix if language == "none" else language)


def _check_architectures(names: Sequence[str]) -> None:
    """Code for an earlier chip with the same waves is nearly always code for this one too."""
    lists = (match[1] for name in names if (match := _ARCHITECTURES.fullmatch(name)))
    offered = [each.partition(":")[0] for listed in lists for each in listed.split(",")]
    if not offered or {HIP.architecture, "native"}.intersection(offered):
        return
    told = f"simwarp compiles for {HIP.architecture}, not for {', '.join(offered)}"
    if not any(re.fullmatch(r"gfx9(0.|4.)", each) for each in offered):
        raise SimwarpError(f"{told}: add --offload-arch={HIP.architecture}")
    print(f"hipcc: note: {told}", file=sys.stderr)


class Build:
    def __init__(self, root: str, words: list[Word], scratch: Path, dialect: Dialect) -> None:
        self._root, self._scratch, self._dialect = root, scratch, dialect
        given = [word.parts for word in words if word.language is None]
        self.names = [parts[0] for parts in given]
        self.output = next((parts[1] for parts in reversed(given) if parts[0] == "-o"), None)
        self._words = [
            word
            for word in words
            if word.language is not None
            or not (word.parts[0] == "-o" or _is_dropped(word.parts[0]))
        ]
        self._options = [word.parts for word in self._words if word.language is None]
        choices = [name for name in self.names if name in ("-fgpu-rdc", "-fno-gpu-rdc")]
        self._is_relocatable = choices[-1:] == ["-fgpu-rdc"]

    def _clang(self, *arguments: str) -> list[str]:
        """With the system's C++ library, so that objects from g++ link."""
        return [
            *(str(wheel() / "zig"), "clang", "--driver-mode=g++", "-Qunused-arguments"),
            *(f"--target={platform.machine()}-linux-gnu", f"-resource-dir={wheel() / 'lib'}"),
            *arguments,
        ]

    def _compiler(self, language: str, options: Iterable[tuple[str, ...]]) -> list[str]:
        own = self._dialect.header_options
        if language == "hip":
            own += [f"--offload-arch={HIP.architecture}", "-nogpulib", "-nogpuinc"]
            own += ["-fno-builtin-printf", *["-fgpu-rdc"] * self._is_relocatable]
            own += [word for prelude in self._dialect.preludes for word in ("-include", prelude)]
        given = [part for parts in options for part in parts]
        # A later option overrides these. DWARF 4 is what every addr2line reads.
        defaults = "-D__HIP_PLATFORM_AMD__=1", "-O1", "-gdwarf-4", "-gline-tables-only"
        return self._clang(*defaults, *own, *given, "-x", language)

    def _qualifiers(self, command: list[str]) -> list[str]:
        """Ascend C's, which differ between the host's pass and the device's."""
        if self._dialect != ASCEND:
            return []
        _call([*command, "-w", "-E", "-o", str(preprocessed := self._scratch / "source.i")])
        return qualifiers.definitions(preprocessed.read_text(errors="replace"))

    def image(self, source: str, *more: str) -> Image:
        """The two forms are compiled side by side, and only one speaks."""
        kept = (parts for parts in self._options if not _NOT_FOR_THE_DEVICE.fullmatch(parts[0]))
        command = [*self._compiler("hip", kept), source, *more, "--cuda-device-only"]
        command += [
            *self._qualifiers(command),
            "-g",
            "-fstandalone-debug",
            "-S",
            "-emit-llvm",
            "-o",
        ]
        optimised, written = self._scratch / "optimised.ll", self._scratch / "written.ll"
        with ExitStack() as stack:
            log = stack.enter_context(tempfile.TemporaryFile(dir=self._scratch))
            quiet = subprocess.Popen([*command, str(written), "-O0", "-w"], stderr=log)
            stack.callback(stack.enter_context(quiet).kill)
            _call([*command, str(optimised), "-O3"])
            if quiet.wait():
                log.seek(0)
                reason = log.read().decode(errors="replace")
                raise SimwarpError(f"{source} does not compile without optimisation:\n{reason}")
        first, second = (each.read_text(errors="replace") for each in (optimised, written))
        texts, language = _texts(second), self._dialect.suffix
        return Image(source, first, second, texts, self._is_relocatable, language)

    def compile(self, source: str, language: str, output: str | None) -> None:
        command = [*self._compiler(language, self._options), source]
        if language == "hip":
            unit = f"-cuid={digest(os.path.abspath(source), self._options)}"
            command += ["--cuda-host-only", unit]
            command += self._qualifiers(command)
            if set(_WITHOUT_CODE).isdisjoint(self.names):
                command += self._carrying(self.image(source, unit))
        stops = any(name in self.names for name in (*_WITHOUT_CODE, "-S"))
        _call([*command, *["-c"] * (not stops), *(["-o", output] if output else [])])

    def _carrying(self, image: Image) -> list[str]:
        (packed := self._scratch / "image").write_bytes(image.packed())
        options = ["-Xclang", "-fcuda-include-gpubinary", "-Xclang", str(packed)]
        if image.is_relocatable and (unit := _UNIT.search(image.optimised)):
            # AMD's linker would define the handle. And clang leaves out the image of a file that
            # has neither a kernel nor a variable.
            (handle := self._scratch / "handle.h").write_text(
                f'__asm__(".comm __hip_gpubin_handle_{unit[1]},8,8");\n'
                f"__attribute__((device)) char __simwarp_unit_{unit[1]};\n"
            )
            options += ["-Xclang", "-include", "-Xclang", str(handle)]
        return options

    def _archived_units(self) -> list[str]:
        """A symbol of each member that has device code. No host code may ask for it."""
        joined = ["".join(parts) for parts in self._options]
        folders = [each[2:] for each in joined if each.startswith("-L")]
        names = [f"lib{each[2:]}.a" for each in joined if each.startswith("-l")]
        paths = [Path(folder, name) for name in names for folder in folders]
        paths += [Path(word.parts[0]) for word in self._words if word.language == ""]
        archives = (each for each in paths if each.suffix == ".a" and each.is_file())
        found = (
            _UNIT_SYMBOL.findall(each.read_bytes()) for each in archives if self._is_relocatable
        )
        return sorted({symbol.decode() for symbols in found for symbol in symbols})

    def link(self) -> None:
        arguments = [f"-u{symbol}" for symbol in self._archived_units()]
        for number, word in enumerate(self._words):
            if word.language:
                arguments.append(str(self._scratch / f"{number}.o"))
                self.compile(word.parts[0], word.language, arguments[-1])
            else:
                arguments += word.parts
        libraries = f"{self._root}/lib"
        runtime = f"-L{libraries}", "-Xlinker", f"-rpath={libraries}", "-lamdhip64"
        others = "-Wl,--as-needed", "-lhiprtc", "-lpthread", "-Wl,--no-as-needed"
        _call(self._clang(*arguments, *runtime, *others, "-o", self.output or "a.out"))

    def run(self) -> None:
        inputs = [word for word in self._words if word.language is not None]
        sources = [(word.parts[0], word.language) for word in inputs if word.language]
        if "--version" in self.names:
            print(f"HIP version: {VERSION} (simulated by simwarp)", flush=True)
        if not inputs or "--version" in self.names:
            return _call(self._clang(*(part for parts in self._options for part in parts)))
        _check_architectures(self.names)
        is_image = any(re.fullmatch(r"--genco|--\w+-device-only", name) for name in self.names)
        if not is_image and set(self.names).isdisjoint((*_WITHOUT_CODE, "-c", "-S")):
            return self.link()
        if self.output and len(sources) > 1:
            raise SimwarpError("-o cannot name the output of several sources")
        if is_image and "-S" in self.names:
            raise SimwarpError("the device's assembly is not made: simwarp runs LLVM IR")
        for source, language in sources:
            if is_image:
                output = self.output or f"{Path(source).stem}.co"
                Path(output).write_bytes(self.image(source).packed())
            else:
                self.compile(source, language, self.output)
        return None


def _is_dropped(name: str) -> bool:
    return bool(_DROPPED.fullmatch(name) or _ARCHITECTURES.fullmatch(name))


def _texts(ir: str) -> tuple[tuple[str, str], ...]:
    from simwarp.frontend.llvm.tokens import name_in

    named = ((name_in(f'"{folder}"'), name_in(f'"{name}"')) for name, folder in _FILE.findall(ir))
    paths = {os.path.normpath(os.path.join(*parts)) for parts in named}
    own = (path for path in sorted(paths) if not is_library(path) and os.path.isfile(path))
    return tuple((path, Path(path).read_text("utf-8-sig", "replace")) for path in own)


def _call(command: Sequence[str]) -> None:
    if status := (call_annotating if is_annotated() else subprocess.call)(command):
        raise SystemExit(status if status > 0 else 128 - status)


def main(root: str, arguments: list[str], dialect: Dialect = HIP) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))
    os.environ["PWD"] = os.getcwd()  # clang names files from it
    for name in ("C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"):  # CUDA's Thrust is not HIP's
        folders = os.environ.pop(name, "").split(os.pathsep)
        ours = os.path.join(os.path.dirname(root), "")
        if others := [each for each in folders if each and not each.startswith(ours)]:
            os.environ[name] = os.pathsep.join(others)
    try:
        added = os.environ.get("HIPCC_COMPILE_FLAGS_APPEND", "")
        added += " " + os.environ.get("HIPCC_LINK_FLAGS_APPEND", "")
        words = list(read_words([*arguments, *shlex.split(added)]))
        with tempfile.TemporaryDirectory(prefix="simwarp-") as scratch:
            Build(root, words, Path(scratch), dialect).run()
    except (SimwarpError, OSError, ValueError) as error:
        raise SystemExit(f"{dialect.compiler}: error: {error}") from None
    except KeyboardInterrupt:
        raise SystemExit(128 + signal.SIGINT) from None
