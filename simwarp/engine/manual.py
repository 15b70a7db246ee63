"""The instruction manual, made from the op table. `python -m simwarp.engine.manual` rewrites it."""

import inspect
import itertools
import re
import sys
from collections.abc import Iterator

from simwarp.ir import Opcode
from simwarp.ops import definitions, opcode
from simwarp.ops.table import VARIADIC, Definition
from simwarp.resources import bundled

PATH = bundled("isa") / "instructions.md"
INTRODUCTION = """# Instructions

The instructions that the engine runs, and that `kernel.listing()` shows. Names, operand order and
meaning are PTX's wherever PTX has the instruction. The inputs are called a, b, c and d.

Brackets mark a word that may be left out. A word in *italics* stands for one of the choices listed,
though not every combination is allowed. Operands read `outputs <- inputs`; `type*2` is two of that
type.

This page is made from the op table by `python -m simwarp.engine.manual`.
"""


def _example(definition: Definition) -> Opcode:
    for form in definition.forms():
        if opcode(form.name).definition is definition:
            return form
    raise ValueError(f"no spelling reaches {definition.pattern}")


def _spelling(definition: Definition) -> str:
    words = []
    for part in definition.parts:
        word = f"*{part.name}*" if len(part.choices) > 1 else part.choices[0]
        words.append(f"\\[.{word}\\]" if part.optional else f".{word}")
    return "".join(words).removeprefix(".")


def _operands(definition: Definition) -> str:
    if isinstance(definition.signature, str):
        fixed = {part.name: part.choices[0] for part in definition.parts if len(part.choices) == 1}
        words = re.sub(r"\w+", lambda word: fixed.get(word[0], word[0]), definition.signature)
        return "any operands" if words == VARIADIC else f"`{words}`"
    form = _example(definition)
    operands = " ".join(map(str, [*form.outputs, "<-", *form.inputs]))
    return f"operands by form, as in `{form}`: `{operands}`"


def _entry(group: list[Definition]) -> Iterator[str]:
    names = dict.fromkeys(name for definition in group for name in definition.parts[0].choices)
    yield f"### {', '.join(names)}\n"
    yield f"{inspect.getdoc(group[0].body)}\n"
    for definition in group:
        yield f"- {_spelling(definition)}, {_operands(definition)}"
        for part in definition.parts:
            if len(part.choices) > 1:
                yield f"  - *{part.name}*: {' '.join(part.choices)}"
    yield ""


def manual() -> str:
    def place(definition: Definition) -> tuple[str, int]:
        return definition.body.__module__, definition.body.__code__.co_firstlineno

    lines = [INTRODUCTION]
    ordered = sorted(definitions(), key=lambda definition: (*place(definition), definition.pattern))
    for module, members in itertools.groupby(ordered, lambda definition: place(definition)[0]):
        title = module.rpartition(".")[2].replace("_", " ").capitalize()
        lines += [f"## {title}\n", f"{inspect.getdoc(sys.modules[module])}\n"]
        for _, group in itertools.groupby(members, place):
            lines += _entry(list(group))
    return "\n".join(lines)


if __name__ == "__main__":
    PATH.write_text(manual(), encoding="utf-8", newline="\n")
