"""Takes each barrier, wait and fence out of the bundled programs in turn. Each must be missed."""

import ast
import contextlib
import itertools
import re
import runpy
import shutil
from functools import cache
from pathlib import Path

import pytest

from simwarp import CompileError
from simwarp.checks import Checker
from tests.support.marks import slow_if

PROGRAMS = Path(__file__).parents[2] / "programs"
CALL = r"[\w.:<>]*?(?:sync(?:threads|warp)\w*|(?<![a-z])(?:sync|barrier)|wait\w*|fence\w*)"
IS_SYNC = re.compile(rf"{CALL}(?<!shfl_sync)(?<!mma_sync)(?<!matrix_sync)(?:<\w+>)?")
STATEMENT = re.compile(r"(?:^|(?<=[;{)]))[ \t]*(([\w.:<>]+)(?: volatile)?\([^;{}\"]*\);)", re.M)
ASSEMBLY = re.compile(r'asm volatile\(\s*"(?:bar|membar|fence|[\w.]*wait)[^"]*"[^;]*;')
LARGE_HEADER = re.compile(r"#include <(cub/|cooperative_groups)")


class Noticed(BaseException):
    """Passes through a program that catches `KernelError`."""


def python_syncs(text):
    starts = [0, *(match.end() for match in re.finditer(b"\n", text.encode()))]
    for node in ast.walk(ast.parse(text)):
        called = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
        if called and IS_SYNC.fullmatch(ast.unparse(node.value.func)):
            ends = (
                starts[node.lineno - 1] + node.col_offset,
                starts[node.end_lineno - 1] + node.end_col_offset,
            )
            yield tuple(len(text.encode()[:end].decode()) for end in ends)


def cpp_syncs(text):
    yield from (match.span(1) for match in STATEMENT.finditer(text) if IS_SYNC.fullmatch(match[2]))
    yield from (match.span() for match in ASSEMBLY.finditer(text))


def mutants():
    for path in sorted([*PROGRAMS.glob("*.py"), *PROGRAMS.glob("*.cu")]):
        text, is_python = path.read_text(), path.suffix == ".py"
        for start, end in sorted((python_syncs if is_python else cpp_syncs)(text)):
            gap = ("pass" if is_python else ";") + "\n" * text.count("\n", start, end)
            line = text.count("\n", 0, start) + 1
            mutant = text[:start] + gap + text[end:]
            yield slow_if(bool(LARGE_HEADER.search(text)), path, mutant, id=f"{path.name}:{line}")


def run(program, notice):
    finish, launches = Checker.finish, itertools.count()

    def finish_and_notice(checker, fatal):
        findings, launch = finish(checker, fatal), next(launches)
        for finding in findings:
            notice((launch, finding.kind, frozenset(site.line for site in finding.sites)))
        return findings

    with pytest.MonkeyPatch.context() as patch, contextlib.chdir(program.parent):
        patch.setattr(Checker, "finish", finish_and_notice)
        try:
            runpy.run_path(str(program))["main"]()
        except (CompileError, ImportError) as error:
            if isinstance(error, ImportError) or "pip install" in str(error):
                pytest.skip(str(error))
            raise


@cache
def shown_on_purpose(program):
    findings = set()
    if "KernelError" in program.read_text():
        run(program, findings.add)
    return findings


def test_the_usual_spellings_are_recognised():
    python = "cuda.syncthreads()\ngrid.sync()\nnv.cp_async_wait(0)\ncuda.synchronize()\nf(1)"
    cpp = 'if (a) __syncwarp(m); __threadfence();\nasm volatile("bar.sync 1;");\nmma_sync(a);'
    assert len(list(python_syncs(python))) == len(list(cpp_syncs(cpp))) == 3


@pytest.mark.parametrize(("path", "text"), list(mutants()))
def test_a_program_needs_each_of_its_syncs(path, text, tmp_path):
    program = path.with_suffix(".py")
    expected = shown_on_purpose(program)

    def notice(finding):
        if finding not in expected:
            raise Noticed

    shutil.copytree(PROGRAMS, tmp_path, dirs_exist_ok=True)
    (tmp_path / path.name).write_text(text)
    with pytest.raises(Noticed):
        run(tmp_path / program.name, notice)
