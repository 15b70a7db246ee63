"""Programs with arbitrary jumps, guards and calls, against a plain interpreter of one thread."""

import operator
import random

import numpy as np
import pytest

import simwarp
from simwarp import passes
from tests.support.marks import slow_if
from tests.support.snippets import ptx_kernel

WORD = 2**32
OPERATIONS = {
    "add.u32": operator.add,
    "sub.u32": operator.sub,
    "mul.lo.u32": operator.mul,
    "xor.b32": operator.xor,
    "and.b32": operator.and_,
    "shl.b32": lambda a, b: a << min(b, 32),
    "shr.u32": lambda a, b: a >> b,
}
REGISTERS = [f"%r{n}" for n in range(5)]
BLOCKS, FUEL, CELLS = 7, 14, 8
MIX = """
.func (.reg .b32 result) mix(.reg .b32 value, .reg .b32 depth) {
  .reg .b32 inner, less; .reg .pred bottom, odd;
  setp.eq.u32 bottom, depth, 0; mov.u32 result, value; @bottom ret;
  sub.u32 less, depth, 1; add.u32 inner, value, depth; setp.gt.u32 odd, inner, 100;
  call (result), mix, (inner, less);
  mad.lo.u32 result, result, 3, value; @odd not.b32 result, result; ret;
}"""


def mix(value, depth):
    if depth == 0:
        return value
    inner = (value + depth) % WORD
    result = mix(inner, depth - 1) * 3 + value
    return (~result if inner > 100 else result) % WORD


def generate(rng):
    def operand():
        return rng.choice([*REGISTERS, *REGISTERS, 0, 1, 2, 5, WORD - 1])

    def statement():
        kind = rng.choice([*OPERATIONS, "mov", "mov", "setp", "load", "store", "cell", "call"])
        return (
            rng.choice([None, None, None, True, False]),
            kind,
            rng.choice(REGISTERS),
            operand(),
            operand(),
        )

    return [
        (
            [statement() for _ in range(rng.randrange(6))],
            rng.randrange(BLOCKS + 1),
            rng.randrange(n + 1, BLOCKS + 1),
        )
        for n in range(BLOCKS)
    ]


def text(program):
    lines = [
        ".local .align 4 .b8 cells[32]; .local .align 4 .b8 pair[8];",
        f"mov.u32 %r9, {FUEL}; setp.lt.u32 %p0, %t, 11;",
    ]
    lines += [f"mad.lo.u32 {reg}, %t, {n}, {n};" for n, reg in enumerate(REGISTERS)]
    lines += [f"st.local.u32 [cells+{4 * n}], {n};" for n in range(CELLS)] + [
        "st.local.u32 [pair+4], 9;"
    ]
    for number, (statements, taken, other) in enumerate(program):
        lines.append(f"B{number}:")
        for guard, kind, to, a, b in statements:
            when = {None: "", True: "@%p0 ", False: "@!%p0 "}[guard]
            cell = f"and.b32 %r8, {a}, 3; add.u32 %r8, %r8, 2;"
            cell += "mov.u64 %d0, cells; mad.wide.u32 %d0, %r8, 4, %d0;"
            lines.append(
                {
                    "mov": f"{when}mov.u32 {to}, {a};",
                    "setp": f"{when}setp.lt.u32 %p0, {a}, {b};",
                    "load": f"{cell} {when}ld.local.u32 {to}, [%d0+4];",
                    "store": f"{cell} {when}st.local.u32 [%d0], {b};",
                    "cell": f"{when}ld.local.u32 %r8, [pair+4]; {when}st.local.u32 [pair+4], {a};"
                    f"{when}mov.u32 {to}, %r8;",
                    "call": f"mov.u32 %r7, {a}; and.b32 %r8, {b}, 3;"
                    f"{when}call ({to}), mix, (%r7, %r8);",
                }.get(kind, f"{when}{kind} {to}, {a}, {b};")
            )
        lines.append("sub.s32 %r9, %r9, 1; setp.gt.and.s32 %p1, %r9, 0, %p0;")
        lines.append(f"@%p1 bra B{taken}; bra B{other};")
    stores = [f"st.u32 [%mine+{256 * n}], {reg};" for n, reg in enumerate(REGISTERS)]
    return "\n".join([*lines, f"B{BLOCKS}:", *stores])


def interpret(program, thread):
    state = {reg: thread * n + n for n, reg in enumerate(REGISTERS)}
    cells, held, flag, fuel, number = list(range(CELLS)), 9, thread < 11, FUEL, 0
    while number < BLOCKS:
        statements, taken, other = program[number]
        for guard, kind, to, a, b in statements:
            a, b = state.get(a, a), state.get(b, b)
            if guard not in (None, flag):
                continue
            if kind == "setp":
                flag = a < b
            elif kind == "store":
                cells[a % 4 + 2] = b
            elif kind == "cell":
                state[to], held = held, a
            elif kind in OPERATIONS:
                state[to] = OPERATIONS[kind](a, b) % WORD
            else:
                state[to] = {"mov": a, "load": cells[a % 4 + 3], "call": mix(a, b % 4)}[kind]
        fuel -= 1
        number = taken if flag and fuel > 0 else other
    return list(state.values())


@pytest.mark.parametrize("first_seed", [slow_if(n > 0, n) for n in range(0, 200, 50)])
def test_every_thread_computes_what_it_would_alone(first_seed):
    for seed in range(first_seed, first_seed + 50):
        program = generate(random.Random(seed))
        kernel = ptx_kernel(text(program), MIX)
        expected = [interpret(program, thread) for thread in range(64)]
        for optimise, check in ((True, False), (True, True), (False, False)):
            out, token = np.zeros((len(REGISTERS), 64), np.uint32), passes.enabled.set(optimise)
            try:
                simwarp.launch(kernel, 1, 64, (out,), check=check, seed=seed)
            finally:
                passes.enabled.reset(token)
            assert out.T.tolist() == expected, (seed, optimise, check)
