import contextlib
import random
import re
import subprocess
import sys

import pytest

import simwarp
from simwarp.api import load
from simwarp.frontend import ptx_support
from simwarp.frontend.ptx import linker, scanner
from tests.support.ptx import ADD, HEADER, results, wrap
from tests.support.recorded import ROOT, stored_ptx

ODD_TOKENS = [
    *'{}[]()<>,;:|@!-+*/="_\\#é',
    *("0", "-1", "1e999", "0f7FC00000", "9" * 30, "4294967296", "0xFF(", "generic(", "/*"),
    *(".v4", ".b128", ".pred", ".param", ".reg", ".shared", ".align", ".loc", "%tid.x", "%clock"),
]


def mutated(text, generator):
    tokens = re.findall(r"\s+|[\w$%]+|\.\w+|.", text)
    words = [place for place, token in enumerate(tokens) if not token.isspace()]
    for place in generator.sample(words, generator.choice([1, 1, 2, 8])):
        other = tokens[generator.choice(words)]
        tokens[place] = generator.choice(["", other, other, generator.choice(ODD_TOKENS)])
    return "".join(tokens)


def compile_all(text):
    """Anything but a `CompileError` escapes. Says whether some kernel was accepted."""
    accepted = False
    with contextlib.suppress(simwarp.CompileError):
        for kernel in simwarp.load_source(text, "ptx").values():
            with contextlib.suppress(simwarp.CompileError):
                accepted |= bool(kernel.listing()) and kernel.parameters is not None
    return accepted


@pytest.mark.parametrize("source", ["faults/local_past_end.cu", "core/compiled.cu"])
def test_damaged_ptx_is_compiled_or_refused(source):
    text, generator = stored_ptx(ROOT / source), random.Random(source)
    assert {compile_all(mutated(text, generator)) for _ in range(60)} == {True, False}


def test_damaged_forms_of_every_instruction_are_lowered_or_refused():
    generator, refused = random.Random(0), 0
    for _, _, forms in ptx_support.instructions():
        for _ in range(8):
            try:
                refused += len(
                    ptx_support.refusals([mutated(generator.choice(forms) + " ;" * 7, generator)])
                )
            except simwarp.CompileError:
                refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "expected .version"),
        ("__global__ void k() {}", "expected .version"),
        (ADD.replace("64\n", "32\n", 1), "32-bit addresses"),
        (ADD.replace("sm_90", "sm_91"), "sm_91"),
        (ADD[:-5], "never closed"),
        (ADD + ADD[len(HEADER) :], "add is defined twice"),
        (HEADER + ".global .b8 a[2] = {1, 2, 3};", "more initial values"),
        (HEADER + ".global .b32 a = 1 / 0;", "cannot evaluate"),
        (HEADER + ".global .b32 a = " + "(" * 10**5, f"more than {scanner.MAX_NESTING} deep"),
        (HEADER + ".global .b32 a = " + "9" * 10**5, "expected an integer"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_broken_module_is_refused_as_it_loads(text, words):
    with pytest.raises(simwarp.CompileError, match=words) as caught:
        simwarp.load_source(text, "ptx")
    assert caught.value.line >= 1


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("{" * 10**4 + "}" * 10**4, "deep"),
        (f".global .b8 g[{linker.MAX_VARIABLE_BYTES + 1}];", "the limit is"),
        (".param .b8 a[1000000000];", "32764"),
        (".shared .b8 s[1000000000]; st.shared.b8 [s], 1;", "shared"),
        (".local .b8 s[1000000000]; st.local.b8 [s], 1;", "local"),
    ],
    ids=lambda value: value[:20],
)
def test_a_kernel_over_a_limit_is_refused(body, words):
    with pytest.raises((simwarp.CompileError, simwarp.LaunchError), match=words):
        results(body)


def test_declaring_registers_costs_nothing(monkeypatch):
    monkeypatch.setattr("simwarp.toolchains.installed.find_ptxas", lambda: None)
    assert results(
        ".reg .b64 x<4000000000>; mov.b64 x3999999999, 3; mov.b64 result, x3999999999;"
    ) == [3]


def test_a_source_over_the_limit_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(load, "MAX_SOURCE_BYTES", 1 << 20)
    (tmp_path / "big.ptx").write_text(ADD + " " * (1 << 20))
    with pytest.raises(simwarp.CompileError, match="1 MiB"):
        simwarp.load(tmp_path / "big.ptx")


@pytest.mark.skipif(sys.platform != "linux", reason="sets resource limits")
def test_text_that_invites_backtracking_ends_under_a_cap_on_time_and_memory():
    script = f"""
import resource, simwarp
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for piece in ("/*", '"', '"\\\\', "1", "a.", "a::", " ", "- ", "{{}}", "mov.u64 ", "// @[ a"):
    try:
        simwarp.load_source({wrap("BODY")!r}.replace("BODY", piece * 100_000), "ptx")["k"].listing()
    except simwarp.CompileError:
        pass
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT.parent.parent)
