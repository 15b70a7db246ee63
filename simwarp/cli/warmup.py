"""`simwarp warmup`: fills the cache of machine code."""

from __future__ import annotations

import argparse
import itertools
from typing import Any

import numpy as np

import simwarp
from simwarp.cli.status import Status
from simwarp.resources import cache_folder

_INTEGERS, _FLOATS = ("s32", "u32", "s64", "u64"), ("f32", "f64")
_COMMON_FORMS = (
    # Each row is a product of spellings. Other forms are compiled when a kernel first uses them.
    (("add", "sub", "mul.lo", "mad.lo", "min", "max", "div", "rem", "shr"), _INTEGERS),
    (("mul.wide", "mad.wide", "mul.hi"), _INTEGERS[:2]),
    (("mov", "and", "or", "xor", "not", "shl", "selp", "shfl.sync"), ("b32", "b64")),
    (("mov", "and", "or", "xor", "not"), ("pred",)),
    (("add", "sub", "mul", "fma.rn", "div.rn", "sqrt.rn", "neg", "abs", "min", "max"), _FLOATS),
    (("setp",), ("eq", "ne", "lt", "le", "gt", "ge"), (*_INTEGERS, *_FLOATS)),
    (("cvt",), _INTEGERS, _INTEGERS),
    (("cvt.rn",), _FLOATS, _INTEGERS),
    (("ld", "st"), ("global", "shared", "local"), ("b32", "b64", *_INTEGERS, *_FLOATS)),
    (("lane.source",), ("up", "down", "bfly", "idx")),
)
_ONE_OF_EACH_ROUTINE_UNIT = (
    "clock",
    "async.drain",
    "cp.async.bulk.tensor.2d.shared.global.mbarrier",
    "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16",
)


def _compile_instructions() -> None:
    from simwarp.engine.encode import routine_of
    from simwarp.engine.handlers import Variant, handler_addresses
    from simwarp.ir import Width
    from simwarp.ir.addresses import WINDOWS
    from simwarp.ops import opcode

    forms = [opcode(".".join(words)) for row in _COMMON_FORMS for words in itertools.product(*row)]
    handler_addresses(
        Variant(f, 32, Width.WORD if f.space in WINDOWS else Width.DOUBLE) for f in forms
    )
    for spelling in _ONE_OF_EACH_ROUTINE_UNIT:
        routine_of(opcode(spelling))


def _touch(x: Any) -> None:
    x[0] += 1


def compile_engine() -> None:
    from simwarp.checks.units import load_all
    from simwarp.native.units import optimise

    optimise()
    _compile_instructions()
    load_all()
    simwarp.launch(simwarp.cuda.jit(_touch), 1, 1, (np.zeros(1),), timing=True, trace=True)


def warm_up(_: argparse.Namespace) -> int:
    compile_engine()
    print(f"The engine and the common instructions are compiled, in {cache_folder()}")
    return Status.SUCCESS


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(command=warm_up)
