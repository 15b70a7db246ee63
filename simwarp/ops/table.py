"""The op table: each instruction is defined once, and everything else derives from it."""

from __future__ import annotations

import inspect
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import attrs

from simwarp.ir import TYPES, Effect, Opcode, Type, Unit
from simwarp.ir.effects import Access, Does
from simwarp.ir.types import U64, integer

Body = TypeVar("Body", bound=Callable[..., Any])
Signature = str | Callable[..., str]
VARIADIC = "..."


class UnknownOpcode(LookupError):
    """No definition matches the spelling."""


class BadDefinition(TypeError):
    """An entry of the table lacks a fact, or its facts do not fit its operands."""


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
    helper: Callable[[], int] | None = None
    """Gives the address of generated code, which the routine finds in a row after its inputs."""


@attrs.frozen(eq=False)
class Definition:
    pattern: str
    parts: tuple[Part, ...]
    signature: Signature
    does: Does | Callable[..., Does]
    unit: Unit | Callable[..., Unit]
    valid: Callable[..., bool] | None
    complaints: tuple[str, ...]
    at_exit: str | None
    body: Callable[..., Any]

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

    def form(self, filled: Mapping[str, str]) -> Opcode | None:
        """A new object for the form with these words, if it is valid."""
        modifiers = self.modifiers(filled)
        if self.valid is not None and not call_with(self.valid, modifiers):
            return None

        def resolved(field: Any) -> Any:
            return call_with(field, modifiers) if callable(field) else field

        name = ".".join(filled[part.name] for part in self.parts if part.name in filled)
        try:
            does = resolved(self.does)
        except TypeError as error:
            raise BadDefinition(f"`{name}` lacks a fact: {error}") from None
        signature = resolved(self.signature)
        outputs, _, inputs = signature.partition("<-")
        form = Opcode(
            name=name,
            does=does,
            unit=resolved(self.unit),
            type=modifiers.get("type"),
            outputs=_types(outputs, modifiers),
            inputs=_types(inputs, modifiers),
            variadic=signature == VARIADIC,
            modifiers=modifiers,
            definition=self,
        )
        _check(form)
        return form

    def forms(self) -> Iterator[Opcode]:
        """A new object for each valid form."""
        choices = [("",) * part.optional + part.choices for part in self.parts]
        for words in itertools.product(*choices):
            if form := self.form({part.name: w for part, w in zip(self.parts, words) if w}):
                yield form


def _check(form: Opcode) -> None:
    if not isinstance(getattr(form.does, "effect", None), Effect):
        raise BadDefinition(f"`{form}` does {form.does!r}, which is not in simwarp.ir.effects")
    if isinstance(form.does, Access) and form.type is None:
        raise BadDefinition(f"`{form}` accesses memory, so it needs a slot named `type`")
    for address in form.does.addresses:
        if form.inputs[address.place : address.place + 1] != (U64,):
            raise BadDefinition(f"input {address.place} of `{form}` is an address, but no u64")


_definitions: dict[str, list[Definition]] = defaultdict(list)


def op(
    pattern: str,
    signature: Signature,
    *,
    unit: Unit | Callable[..., Unit],
    does: Does | Callable[..., Does] | None = None,
    valid: Callable[..., bool] | None = None,
    complaints: tuple[str, ...] = (),
    at_exit: str | None = None,
    **slots: Any,
) -> Callable[[Body], Body]:
    """Defines a family of instructions. The body's docstring is its entry in the manual.

    `pattern` is PTX's spelling, such as `add[.rounding][.ftz].type`. Brackets mark what may be left
    out. A word that is also a keyword argument is a slot, with its choices parted by spaces.

    `signature` lists the types of the outputs and inputs, such as `type <- type u32`. A word is a
    type, a slot, or `wide(slot)`; `word*4` repeats it. `...` takes any operands.

    `does` is one of the classes in `simwarp.ir.effects`, with all of its facts. One form is built
    at once, so an entry that lacks a fact fails at import.

    The body gets one `Lanes` for each input and returns one for each output. It, and any function
    given for `signature`, `unit`, `does` or `valid`, receives the modifiers that it names as
    keyword arguments: a bool for an optional word, and for a slot a `Type`, a word or None.

    `complaints` are format strings for the bad operands that jitted code may `complain` of.
    `at_exit` names an instruction that threads run as they exit, in programs that use this one.
    """
    parts = tuple(
        Part(name, tuple(slots.get(name, name).split()), bool(bracket), name in slots)
        for bracket, name in re.findall(r"(\[?)\.?([\w:]+)\]?", pattern)
    )

    def register(body: Body) -> Body:
        if does is None:
            raise BadDefinition(f"`{pattern}` does not say what it does: see simwarp.ir.effects")
        definition = Definition(
            pattern, parts, signature, does, unit, valid, complaints, at_exit, body
        )
        if next(definition.forms(), None) is None:
            raise BadDefinition(f"`{pattern}` has no valid form")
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


def run_body(form: Opcode, *operands: Any, **offered: Any) -> Any:
    """Calls its definition's body, which may also name these keywords."""
    return call_with(form.definition.body, {**form.modifiers, **offered}, *operands)


def _types(words: str, modifiers: Mapping[str, Any]) -> tuple[Type, ...]:
    types: list[Type] = []
    for wide, name, times in re.findall(r"(wide\()?(\w+)\)?(?:\*(\d+))?", words):
        type = modifiers.get(name) or TYPES[name]
        types += [integer(2 * type.bits, type.is_signed) if wide else type] * int(times or 1)
    return tuple(types)


_forms: dict[str, Opcode] = {}


@cache
def opcode(spelling: str) -> Opcode:
    """The instruction with this dotted name, or `UnknownOpcode`."""
    words = spelling.split(".")
    for definition in _definitions.get(words[0], ()):
        filled = definition.match(words)
        if filled is not None and (form := definition.form(filled)):
            return _forms.setdefault(form.name, form)
    raise UnknownOpcode(spelling)
