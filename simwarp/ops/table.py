"""The op table: each instruction is defined once, and everything else derives from it."""

from __future__ import annotations

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import attrs

from simwarp.ir import TYPES, Effect, Opcode, Type, Unit
from simwarp.ir.types import integer

Body = TypeVar("Body", bound=Callable[..., Any])
Signature = str | Callable[..., str]
VARIADIC = "..."


class UnknownOpcode(LookupError):
    """No definition matches the spelling."""


@attrs.frozen
class Part:
    """One dotted word of a pattern."""

    name: str
    choices: tuple[str, ...]
    optional: bool
    is_slot: bool


@attrs.frozen
class Routine:
    """What the body of an `Effect.ROUTINE` instruction returns: the jitted function to run."""

    module: str
    unit: tuple[str, ...]
    """All of the module's routines, which are compiled together."""
    name: str
    mode: int = 0
    """For `Instr.mode`. `Instr.target` is free too, and holds `detail`."""
    detail: int = 0


@attrs.frozen(eq=False)
class Definition:
    pattern: str
    parts: tuple[Part, ...]
    signature: Signature
    effect: Effect
    unit: Unit | Callable[..., Unit]
    polls: bool | Callable[..., bool]
    valid: Callable[..., bool] | None
    complaints: tuple[str, ...]
    at_exit: str | None
    reads_inactive: bool
    body: Callable[..., Any]

    @property
    def family(self) -> str:
        words = []
        for part in self.parts:
            if part.optional or part.is_slot or part.name in TYPES:
                break
            words.append(part.name)
        return ".".join(words)

    def match(self, words: Sequence[str]) -> dict[str, str] | None:
        """The word that fills each part. As in ptxas, only the types must keep their order."""
        filled: dict[str, str] = {}
        for word in words:
            part = next((p for p in self.parts if p.name not in filled and word in p.choices), None)
            if part is None:
                return None
            filled[part.name] = word
        typed = [name for name, word in filled.items() if word in TYPES]
        if typed != [part.name for part in self.parts if part.name in typed]:
            return None
        complete = all(part.optional or part.name in filled for part in self.parts)
        return filled if complete else None

    def modifiers(self, filled: Mapping[str, str]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for part in self.parts:
            word = filled.get(part.name)
            if part.is_slot:
                values[part.name] = TYPES.get(word or "", word)
            elif part.optional:
                values[part.name] = word is not None
        return values


_definitions: dict[str, list[Definition]] = defaultdict(list)


def op(
    pattern: str,
    signature: Signature,
    *,
    unit: Unit | Callable[..., Unit],
    effect: Effect = Effect.PURE,
    polls: bool | Callable[..., bool] = False,
    valid: Callable[..., bool] | None = None,
    complaints: tuple[str, ...] = (),
    at_exit: str | None = None,
    reads_inactive: bool = False,
    **slots: Any,
) -> Callable[[Body], Body]:
    """Defines a family of instructions. The body's docstring is its entry in the manual.

    `pattern` is PTX's spelling, such as `add[.rounding][.ftz].type`. Brackets mark what may be left
    out. A word that is also a keyword argument is a slot, with its choices parted by spaces.

    `signature` lists the types of the outputs and inputs, such as `type <- type u32`. A word is a
    type, a slot, or `wide(slot)`; `word*4` repeats it. `...` takes any operands.

    The body gets one `Lanes` for each input and returns one for each output. It, and any function
    given for `signature`, `unit`, `polls` or `valid`, receives the modifiers that it names as
    keyword arguments: a bool for an optional word, and for a slot a `Type`, a word or None.

    `complaints` are format strings for the bad operands that jitted code may `complain` of.
    `at_exit` names an instruction that threads run as they exit, in programs that use this one.
    `reads_inactive` says that it reads its first input in inactive lanes too.
    """
    parts = tuple(
        Part(name, tuple(slots.get(name, name).split()), bool(bracket), name in slots)
        for bracket, name in re.findall(r"(\[?)\.?([\w:]+)\]?", pattern)
    )

    def register(body: Body) -> Body:
        definition = Definition(
            pattern,
            parts,
            signature,
            effect,
            unit,
            polls,
            valid,
            complaints,
            at_exit,
            reads_inactive,
            body,
        )
        for mnemonic in parts[0].choices:
            _definitions[mnemonic].append(definition)
        return body

    return register


def definitions() -> Iterator[Definition]:
    yield from dict.fromkeys(d for family in _definitions.values() for d in family)


@cache
def _parameter_names(function: Callable[..., Any]) -> frozenset[str]:
    return frozenset(inspect.signature(function).parameters)


def call_with(function: Callable[..., Any], offered: Mapping[str, Any], *operands: Any) -> Any:
    """Calls a function with those of the offered keywords that it names."""
    wanted = _parameter_names(function)
    return function(*operands, **{key: value for key, value in offered.items() if key in wanted})


def _types(words: str, modifiers: Mapping[str, Any]) -> tuple[Type, ...]:
    types: list[Type] = []
    for wide, name, times in re.findall(r"(wide\()?(\w+)\)?(?:\*(\d+))?", words):
        type = modifiers.get(name) or TYPES[name]
        types += [integer(2 * type.bits, type.is_signed) if wide else type] * int(times or 1)
    return tuple(types)


_forms: dict[str, Opcode] = {}


def _form(definition: Definition, filled: Mapping[str, str], modifiers: dict[str, Any]) -> Opcode:
    def resolved(field: Any) -> Any:
        return call_with(field, modifiers) if callable(field) else field

    name = ".".join(filled[part.name] for part in definition.parts if part.name in filled)
    signature = resolved(definition.signature)
    outputs, _, inputs = signature.partition("<-")
    form = Opcode(
        name=name,
        family=definition.family or name.partition(".")[0],
        effect=definition.effect,
        unit=resolved(definition.unit),
        outputs=_types(outputs, modifiers),
        inputs=_types(inputs, modifiers),
        variadic=signature == VARIADIC,
        modifiers=modifiers,
        polls=resolved(definition.polls),
        definition=definition,
    )
    return _forms.setdefault(name, form)


@cache
def opcode(spelling: str) -> Opcode:
    """The instruction with this dotted name, or `UnknownOpcode`."""
    words = spelling.split(".")
    for definition in _definitions.get(words[0], ()):
        filled = definition.match(words)
        if filled is not None:
            modifiers = definition.modifiers(filled)
            if definition.valid is None or call_with(definition.valid, modifiers):
                return _form(definition, filled, modifiers)
    raise UnknownOpcode(spelling)
