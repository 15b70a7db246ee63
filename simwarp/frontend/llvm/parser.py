"""Parses types, operands and instructions."""

from __future__ import annotations

import re
import struct
from collections.abc import Callable

import numpy as np

from simwarp.diagnostics.source import Span
from simwarp.frontend.llvm.syntax import Argument, Assembly, Global, Local, Statement, Typed
from simwarp.frontend.llvm.tokens import Tokens, name_in, unquoted
from simwarp.frontend.llvm.types import (
    FLOAT_NAMES,
    MAX_CELLS,
    VOID,
    Array,
    Float,
    Int,
    Pointer,
    Scalar,
    Struct,
    Type,
    Vector,
)
from simwarp.ops.formats import FORMATS, Format
from simwarp.toolchains.c_types import dtype_named

CASTS = (
    *("trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp"),
    *("ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast"),
)
BINARY = (
    *("add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or"),
    *("xor", "fadd", "fsub", "fmul", "fdiv", "frem"),
)
_OF_OPERANDS = (
    *("fneg", "freeze", "select", "store", "atomicrmw", "cmpxchg", "fence", "unreachable", "br"),
    *("extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue", "ret"),
)
"""Their operands all have their types before them."""
_EXPRESSIONS = (*CASTS, *BINARY, "getelementptr")
_ZEROS = ("undef", "poison", "zeroinitializer", "null")
_CONSTANTS = (*_ZEROS, "true", "false", "splat", "asm", *_EXPRESSIONS)
_TYPE = re.compile(r"i[0-9]{1,6}|ptr|void|label|metadata|half|bfloat|float|double|[\[<{]|%.+")
_WORD = re.compile(r"(?!f0x)[a-z_][a-z_0-9]*")


class Parser(Tokens):
    def __init__(
        self, text: str, span: Span, named: Callable[[str, Parser], Type], depth: int = 0
    ) -> None:
        """`named` gives the type that has a name."""
        super().__init__(text, span, depth)
        self._named = named

    def type(self) -> Type:
        if not _TYPE.fullmatch(self.next):
            raise self.unexpected("a type")
        token = self.take()
        if token in FLOAT_NAMES:
            return Float(*FLOAT_NAMES[token])
        if token == "ptr":
            return Pointer(self.address_space())
        if token[0] == "i":
            if not int(token[1:]):
                raise self.error("an integer has no bits")
            return Int(int(token[1:]))
        if token[0] == "%":
            return self.nested(lambda: self._named(name_in(token), self))
        if token == "{":
            return Struct(self.listed(self.type, "}"))
        if token == "<" and self.accept("{"):
            packed = Struct(self.listed(self.type, "}"), is_packed=True)
            self.expect(">")
            return packed
        return self._sequence(token) if token in "[<" else VOID

    def _sequence(self, bracket: str) -> Type:
        length = self.natural()
        self.expect("x")
        element = self.nested(self.type)
        self.expect("]" if bracket == "[" else ">")
        if bracket == "[":
            return Array(element, length)
        if not (0 < length <= MAX_CELLS and isinstance(element, Scalar)):
            raise self.error(f"a vector holds 1 to {MAX_CELLS} numbers or pointers")
        return Vector(element, length)

    def address_space(self) -> int:
        if not self.accept("addrspace"):
            return 0
        self.expect("(")
        space = self.natural()
        self.expect(")")
        return space

    def words(self, end: str = "") -> list[str]:
        """Keywords and attributes, up to a type or the word `end`."""
        found = []
        while _WORD.fullmatch(self.next) and not _TYPE.fullmatch(self.next) and self.next != end:
            found.append(self.take())
            if self.next == "(" or found[-1] in ("align", "cc"):
                self.skip()
        return found

    def argument(self) -> Argument:
        """The type and the attributes of one, in a call or a definition. It has no name yet."""
        type, by_reference, align = self.type(), None, 0
        while self.next not in _CONSTANTS and _WORD.fullmatch(self.next):
            word = self.take()
            if word == "align":
                align = self.alignment()
            elif word == "byval":
                raise self.error("AMDGPU passes no argument byval")
            elif word == "byref":
                self.expect("(")
                by_reference = self.type()
                self.expect(")")
            elif self.next == "(":
                self.skip()
        return Argument("", type, by_reference, align)

    def typed(self) -> Typed:
        return self.value(self.type())

    def value(self, type: Type, align: int = 0) -> Typed:
        token = self.take()
        if token[0] in "%@" and len(token) > 1:
            return Typed(type, (Local if token[0] == "%" else Global)(name_in(token)), align)
        if token in _ZEROS:
            return Typed(type, None)
        if token in _EXPRESSIONS:
            return Typed(type, self.nested(lambda: self._expression(token)), align)
        if isinstance(type, Int | Float):
            return Typed(type, self._number(token, type))
        if token.startswith('c"') and type == Array(Int(8), len(text := unquoted(token))):
            return Typed(type, text)
        return Typed(type, self._aggregate(token, type))

    def _number(self, token: str, type: Int | Float) -> int:
        if isinstance(type, Int):
            if re.fullmatch(r"-?[0-9]{1,4000}|true|false", token):
                return int({"true": "1", "false": "0"}.get(token, token)) % (1 << type.bits)
        elif re.fullmatch(rf"(0x[HR]|f0x)[0-9A-F]{{{type.bits // 4}}}", token):
            return int(token[3:], 16)
        elif re.fullmatch(r"[-+](inf|[qs]?nan)", token):
            return self._not_finite(token, FORMATS[type.name])
        elif re.fullmatch(r"0x[0-9A-F]{1,16}", token):
            return self._from_double(int(token, 16), type)
        elif re.fullmatch(r"-?[0-9]+\.[0-9]*(e[-+]?[0-9]+)?", token):
            return self._from_double(int.from_bytes(struct.pack(">d", float(token))), type)
        raise self.error(f"{token[:40]} is no constant of its type")

    def _not_finite(self, token: str, format: Format) -> int:
        """As LLVM has written them since its release 23."""
        quiet, payload = format.least_normal // 2, 0
        if token[1:] in ("nan", "snan"):
            self.expect("(")
            digits = re.fullmatch(r"0x([0-9A-Fa-f]{1,13})", self.take())
            self.expect(")")
            if digits is None or (payload := int(digits[1], 16)) >= quiet:
                raise self.error("the payload of a NaN does not fit")
        fraction = payload | quiet * (token[1:] in ("nan", "qnan"))
        return format.sign * (token[0] == "-") | format.infinity | fraction

    def _from_double(self, bits: int, type: Float) -> int:
        """A float is written as a double that rounds to it."""
        if type.bits == 64:
            return bits
        if type.bits == 16:
            dtype = dtype_named({"f16": "float16", "bf16": "bfloat16"}[type.name])
            with np.errstate(all="ignore"):
                return int(np.uint64(bits).view(np.float64).astype(dtype).view(np.uint16))
        if bits >> 52 & 0x7FF == 0x7FF:  # a conversion would make a NaN quiet
            return bits >> 63 << 31 | 0xFF << 23 | bits >> 29 & 0x7F_FFFF
        try:
            return int.from_bytes(struct.pack(">f", *struct.unpack(">d", bits.to_bytes(8))))
        except OverflowError:
            raise self.error("a constant is too large for a float") from None

    def _aggregate(self, token: str, type: Type) -> tuple[Typed, ...]:
        if token == "splat" and isinstance(type, Vector):
            self.expect("(")
            items = self.listed(self.typed, ")") * type.length
        elif token == "<" and self.accept("{"):
            items = self.listed(self.typed, "}")
            self.expect(">")
        elif token in ("[", "<", "{"):
            items = self.listed(self.typed, {"[": "]", "<": ">", "{": "}"}[token])
        else:
            raise self.error(f"{token[:40]} is no value of its type")
        length = type.length if isinstance(type, Array) else len(list(type.parts()))
        parts = (item.type == part for item, (_, part) in zip(items, type.parts()))
        if isinstance(type, Scalar) or len(items) != length or not all(parts):
            raise self.error("the elements of a constant do not fit its type")
        return items

    def _expression(self, opcode: str) -> Statement:
        statement = Statement(opcode)
        while self.next != "(":
            if self.take() == "inrange":
                self.skip()
        self.expect("(")
        if opcode in CASTS:
            self._cast(statement)
            self.expect(")")
            return statement
        if opcode == "getelementptr":
            statement.type = self.type()
            self.expect(",")
        statement.operands += self.listed(self.typed, ")")
        return statement

    def _cast(self, statement: Statement) -> None:
        statement.operands.append(self.typed())
        self.expect("to")
        statement.type = self.type()

    def statement(self) -> Statement:
        """Of an instruction that is not known, just the name and the place."""
        result = self.name("%") if self.second == "=" else None
        self.accept("=")
        if self.next in ("tail", "musttail", "notail"):
            self.take()
        if not _WORD.fullmatch(self.next):
            raise self.unexpected("an instruction")
        statement = Statement(self.take(), result)
        opcode = statement.opcode
        if opcode != "fence":
            statement.words = self.words("addrspace")
        if opcode in CASTS:
            self._cast(statement)
        elif opcode in (*BINARY, "icmp", "fcmp"):
            first = self.typed()
            self.expect(",")
            statement.operands += [first, self.value(first.type)]
        elif opcode in ("load", "alloca", "getelementptr"):
            statement.type = self.type()
        elif opcode == "call":
            self._call(statement)
        elif opcode == "phi":
            self._phi(statement)
        elif opcode == "switch":
            self._switch(statement)
        elif opcode not in _OF_OPERANDS:
            while self.next not in ("", "!dbg"):
                self.take()
        elif opcode not in ("fence", "unreachable") and not self.accept("void"):
            self._operand(statement)
        self._rest_of(statement)
        return statement

    def _operand(self, statement: Statement) -> None:
        if self.accept("label"):
            statement.labels.append(self.name("%"))
        else:
            statement.operands.append(self.typed())

    def _rest_of(self, statement: Statement) -> None:
        while self.next:
            if self.accept("!dbg"):
                statement.location = self.take()
            elif self.next[0] == "!":
                self.take()
                self.skip()
            elif self.accept("align"):
                statement.align = self.alignment()
            elif self.accept("syncscope"):
                self.expect("(")
                statement.scope = self.string()
                self.expect(")")
            elif self.next == "addrspace":
                statement.indices.append(self.address_space())
            elif not self.accept(","):
                if not _WORD.fullmatch(self.next):
                    raise self.unexpected("the end of the instruction")
                statement.words.append(self.take())
            elif self.next.isdigit():
                statement.indices.append(self.natural())
            elif _TYPE.fullmatch(self.next):
                self._operand(statement)

    def _call(self, statement: Statement) -> None:
        def argument() -> Typed:
            if self.accept("metadata"):
                while self.next not in (",", ")"):
                    self.skip()
                return Typed(VOID, None)
            declared = self.argument()
            return self.value(declared.type, declared.align)

        space = self.address_space()
        statement.type = self.type()
        if self.next == "(":
            self.skip()
        if self.accept("asm"):
            self.words()
            text = self.string()
            self.expect(",")
            callee = Typed(VOID, Assembly(text, self.string()))
        else:
            callee = self.value(Pointer(space))
        self.expect("(")
        statement.operands += [callee, *self.listed(argument, ")")]
        while self.next not in ("", ","):
            self.skip()

    def _phi(self, statement: Statement) -> None:
        statement.type = self.type()
        while not statement.labels or (self.second == "[" and self.accept(",")):
            self.expect("[")
            statement.operands.append(self.value(statement.type))
            self.expect(",")
            statement.labels.append(self.name("%"))
            self.expect("]")

    def _switch(self, statement: Statement) -> None:
        """The first operand and label are the selector and the default."""
        while not statement.labels or not self.accept("]"):
            statement.operands.append(self.typed())
            self.expect(",", "label")
            statement.labels.append(self.name("%"))
            if len(statement.labels) == 1:
                self.expect("[")
