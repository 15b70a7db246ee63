"""The limits of docs/limits.md, each met in a process with a cap on its memory and CPU time.

The hostile and engine tests have those on nesting, grids, stacks, NVRTC and traces in more detail.
"""

import contextlib
import io
import json
import re
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import simwarp
from simwarp import cuda
from simwarp.device import compiled
from tests.support.ptx import ADD, HEADER, results, wrap

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="sets resource limits")


def launch(body="", grid=1, block=1, **options):
    kernel = simwarp.load_source(wrap(body), "ptx")["k"]
    return simwarp.launch(kernel, grid, block, (np.zeros(1024, np.int64),), **options)


def source(size):
    simwarp.load_source(ADD.rjust(size), "ptx")


def braces(depth):
    launch("{" * (depth - 1) + "}" * (depth - 1))


def dimensions(count):
    launch(f".global .b8 g{'[1]' * count};")


def parameters(size):
    text = f"{HEADER}.visible .entry k(.param .b8 p[{size}]) {{ ret; }}"
    simwarp.load_source(text, "ptx")["k"][1, 1](bytes(size))


def variable(space, size):
    launch(f".{space} .b8 v[{size}]; st.{space}.b8 [v], 1;")


def local(size):
    launch(f".local .b8 v[{size}]; mov.u64 result, v; st.local.b8 [v], 1;")


def variables(count):
    launch("".join(f".shared .b8 v{n}; st.shared.b8 [v{n}], 1;" for n in range(count)), check=False)


def values(count):
    fours = [f"{{x{n}, x{n + 1}, x{n + 2}, x{n + 3}}}" for n in range(0, count, 4)]
    loads = "".join(f"ld.volatile.global.v4.b32 {four}, [d0];" for four in fours)
    stores = "".join(f"st.global.v4.b32 [d0], {four};" for four in fours)
    launch(f".reg .b32 x<{count + 3}>; ld.param.u64 d0, [out]; {loads} {stores}")


def unrolled(count):
    items = (1, 0.5, *[1] * (count - 2))

    @cuda.jit
    def kernel(out):
        for item in cuda.literal_unroll(items):
            out[0] = item

    kernel[1, 1](np.zeros(1))


def nested_calls(depth, times=1):
    def around(inner):
        def function(out):
            inner(out)
            if times == 2:
                inner(out)

        return cuda.jit(function)

    @cuda.jit
    def kernel(out):
        out[0] += 1

    for _ in range(depth):
        kernel = around(kernel)
    kernel[1, 1](np.zeros(1))


def argument(size):
    wide = np.lib.stride_tricks.as_strided(np.zeros(1, np.uint8), [2], [size - 1])
    cuda.jit(lambda x: None)[1, 1](wide)


def alloca(size):
    launch(f"alloca.u64 d1, {size};")


def recursion(depth):
    function = """.func f(.reg .b32 n) {
        .reg .pred p; .reg .b32 m; setp.eq.u32 p, n, 0; @p ret; sub.u32 m, n, 1; call f, (m); }"""
    results(f"call f, ({depth});", function)


def sweep(count):
    simwarp.sweep(cuda.jit(lambda: None), 1, 1, over={"seed": range(count)})


CASES = {
    # name: what tries a size, a size that works, one that does not, and what the error says
    "source": (source, 64 << 20, (64 << 20) + 1, "limit of 64 MiB"),
    "braces": (braces, 100, 101, "more than 100 deep"),
    "dimensions": (dimensions, 32, 33, "more than 32 dimensions"),
    "parameters": (parameters, 32764, 32765, "32764 bytes"),
    "global": (partial(variable, "global"), 1 << 20, (4 << 30) + 1, "the limit is"),
    "shared": (lambda n: launch(shared_bytes=n), 232448, 232449, "limit of 232448"),
    "static": (partial(variable, "shared"), 49152, 49153, "shared"),
    "local": (local, 524288, 524289, "limit of 524288"),
    "variables": (variables, 4000, 4001, "limit is 4000"),
    "values": (values, 1000, 65537, "more than 65536 values"),
    "unrolled": (unrolled, 4096, 4097, "limit is 4096"),
    "calls": (nested_calls, 39, 40, "more than 40 deep"),
    "instructions": (partial(nested_calls, times=2), 5, 30, "passes 200000 instructions"),
    "grid": (lambda y: launch(grid=(1, y), check=False), 65535, 65536, "limit of 65535"),
    "block": (lambda x: launch(block=x), 1024, 1025, "limit of 1024"),
    "argument": (argument, 1, (32 << 30) + 1, f"limit is {32 << 30}"),
    "stack": (recursion, 100, 1 << 30, "stack of 16384 bytes"),
    "alloca": (alloca, 4096, 4097, "4096"),
    "workers": (lambda n: launch(workers=n), 1024, 1025, "at most 1024"),
    "sweep": (sweep, 3, 1_000_001, "at most 1000000 points"),
    "trace": (lambda n: launch(trace={"cap": n}), 10**7, 10**7 + 1, "10,?000,?000"),
}


def outcome(attempt, size):
    try:
        attempt(size)
    except simwarp.SimwarpError as error:
        return str(error)[:2000]
    return None


def flood():
    text = ", ".join(map(str, b"%4000d\0"))
    before = f""".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);
        .global .align 4 .b8 format[] = {{{text}}};"""
    body = "mov.u64 d1, format; call (r1), vprintf, (d1, d1);"
    kernel = simwarp.load_source(wrap(body, before), "ptx")["k"]
    with contextlib.redirect_stdout(io.StringIO()):
        output = simwarp.launch(kernel, 8, 1024, (np.zeros(1024, np.int64),), check=False).output
    return len(output), output[-50:]


def racing():
    try:
        launch("ld.param.u64 d0, [out]; st.global.u32 [d0], t;", 2000, 1024)
    except simwarp.KernelError as error:
        return len(error.findings)


def outcomes(names):
    return {name: [outcome(CASES[name][0], size) for size in CASES[name][1:3]] for name in names}


def in_a_capped_process(call):
    code = f"""
import json, resource, tests.test_limits as t
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (300, 300))
print(json.dumps(t.{call}))
"""
    return json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=ROOT))


LONG = ["values", "instructions"]


@pytest.mark.parametrize(
    "names",
    [[name for name in CASES if name not in LONG], pytest.param(LONG, marks=pytest.mark.slow)],
    ids=["short", "long"],
)
def test_each_limit_holds_and_is_named(names):
    met = in_a_capped_process(f"outcomes({names})")
    for name in names:
        within, past = met[name]
        assert within is None, name
        assert re.search(CASES[name][-1], past or "no error"), name


def test_output_is_cut():
    length, end = in_a_capped_process("flood()")
    assert length - (1 << 24) in range(50)
    assert "output cut at 16777216 characters" in end


@pytest.mark.slow
def test_two_million_racing_threads_give_few_findings():
    # Two stores make three pairs, within and between blocks.
    assert 1 <= in_a_capped_process("racing()") <= 6


def test_a_kernel_that_cannot_be_encoded_is_tried_once(monkeypatch):
    tries, encode = [], compiled.encode
    monkeypatch.setattr(compiled, "encode", lambda *args: tries.append(args) or encode(*args))
    body = "".join(f".shared .b8 v{n}; st.shared.b8 [v{n}], 1;" for n in range(4001))
    header = ".version 8.0\n.target sm_90\n.address_size 64\n"
    kernel = simwarp.load_source(f"{header}.visible .entry k() {{ {body} }}", "ptx")["k"]
    for _ in range(2):
        with pytest.raises(simwarp.CompileError, match="limit is 4000"):
            simwarp.launch(kernel, 1, 1, (), check=False)
    assert len(tries) == 1
