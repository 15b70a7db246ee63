"""Cuts PTX into tokens, and evaluates its constant expressions."""

from __future__ import annotations

import bisect
import operator
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, TypeVar

import attrs

from simwarp.diagnostics.errors import CompileError
from simwarp.diagnostics.source import Span
from simwarp.frontend.ptx.syntax import Name, Scalar, Single

MAX_NESTING = 100
Item = TypeVar("Item")

_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_TOKEN = re.compile(
    rf"""(?:\s++|{_COMMENT})*+(?:
        (?P<name>[A-Za-z_$][\w$.]*+(?:::[\w$.]++)*+|%[\w$][\w$.]*+)
      | (?P<directive>\.[A-Za-z_]\w*+(?:::\w++)*+)
      | (?P<real>(?:\d++\.\d*+|\.\d++|\d++(?=[eE]))(?:[eE][-+]?\d++)?)
      | (?P<number>\d\w*+)
      | (?P<string>{_STRING})
      | (?P<mark><<|>>|<=|>=|==|!=|&&|\|\||.)
      | (?P<end>\Z))""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_BRACES = re.compile(rf"[{{}}]|{_COMMENT}|{_STRING}", re.DOTALL)
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]{1,32}|0[bB][01]{1,64}|0[0-7]{0,32}|[1-9]\d{0,19})(U?)")
_HEX_FLOAT = re.compile(r"0[fF]([0-9a-fA-F]{8})|0[dD]([0-9a-fA-F]{16})")


class Text:
    """The PTX of a module."""

    def __init__(self, content: str, file: str) -> None:
        self.content = content
        self.file = file

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.content))]

    def own_line(self, position: int) -> int:
        """Of the statement there, or 0 if it shares the line with another."""
        starts = self._line_starts
        line = bisect.bisect_right(starts, position)
        end = starts[line] if line < len(starts) else len(self.content)
        after = self.content.find(";", position) + 1
        is_first = self.content.rfind(";", starts[line - 1], position) < 0
        return line if is_first and self.content.find(";", after, end) < 0 else 0

    def span(self, position: int) -> Span:
        line = bisect.bisect_right(self._line_starts, position)
        return Span(self.file, line, position - self._line_starts[line - 1] + 1)


class _Unsigned(int):
    """PTX's constants are signed or unsigned 64-bit integers, as in C."""


def _wrap(value: int, unsigned: bool) -> int:
    value &= (1 << 64) - 1
    return _Unsigned(value) if unsigned else value - (value >> 63 << 64)


def _divide(a: Any, b: Any) -> Any:
    return a / b if isinstance(a, float) else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_LEVELS: list[dict[str, Callable[[Any, Any], Any]]] = [
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << (b & 63), ">>": lambda a, b: a >> (b & 63)},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide, "%": operator.mod},
]
_BINARY = {mark: (level, do) for level, marks in enumerate(_LEVELS) for mark, do in marks.items()}


class Scanner:
    """Stands on one token: its `kind`, its `token` text and its `position`."""

    def __init__(self, text: Text, position: int = 0) -> None:
        self.text = text
        self.token = self.kind = ""
        self.position = self.previous_end = self._end = position
        self._depth = 0
        self.take()

    def take(self) -> str:
        """Moves to the next token, and returns the one that it stood on."""
        taken = self.token
        match = _TOKEN.match(self.text.content, self._end)
        assert match is not None and match.lastgroup is not None
        self.kind = match.lastgroup
        self.token = match[self.kind]
        self.previous_end = self._end
        self.position, self._end = match.span(self.kind)
        return taken

    def error(self, message: str) -> CompileError:
        return CompileError(message, self.text.span(self.position))

    def unexpected(self, wanted: str) -> CompileError:
        found = "the end of the file" if self.kind == "end" else repr(self.token[:40])
        return self.error(f"expected {wanted}, found {found}")

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.take()
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise self.unexpected(repr(token))

    def name(self) -> str:
        if self.kind != "name":
            raise self.unexpected("a name")
        return self.take()

    def string(self) -> str:
        if self.kind != "string" or len(self.token) < 2 or self.token[-1] != '"':
            raise self.unexpected("a string")
        escaped = self.take()[1:-1].encode(errors="replace")
        raw = re.sub(rb"\\([0-3][0-7]{2}|[\\\"])", _unescape, escaped)
        return raw.decode(errors="replace")

    def integer(self) -> int:
        """A literal that is not negative."""
        match = _INTEGER.fullmatch(self.token)
        if match is None:
            raise self.unexpected("an integer")
        digits = match[1]
        value = int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
        if value >> 64:
            raise self.error(f"{digits} does not fit in 64 bits")
        self.take()
        return _Unsigned(value) if match[2] or value >> 63 else value

    def listed(self, item: Callable[[], Item], closer: str) -> tuple[Item, ...]:
        """Items parted by commas, up to and including the closing mark."""
        items = []
        if self.token != closer:
            items.append(item())
            while self.accept(","):
                items.append(item())
        self.expect(closer)
        return tuple(items)

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self._depth == MAX_NESTING:
            raise self.error(f"nested more than {MAX_NESTING} deep")
        self._depth += 1
        yield
        self._depth -= 1

    def skip_braces(self) -> None:
        """Moves past the brace that closes the one it stands on."""
        if self.token != "{":
            raise self.unexpected("'{'")
        depth = 0
        for match in _BRACES.finditer(self.text.content, self.position):
            depth += (match[0] == "{") - (match[0] == "}")
            if depth == 0:
                self._end = match.end()
                self.take()
                return
        raise self.error("this '{' is never closed")

    def expression(self, lowest: int = 0) -> Scalar:
        """A constant, or a name with a constant added."""
        left = self._unary()
        while self.token in _BINARY and _BINARY[self.token][0] >= lowest:
            if self.token == "|" and isinstance(left, Name):
                break
            mark = self.take()
            with self.nested():
                left = self._binary(mark, left, self.expression(_BINARY[mark][0] + 1))
        if lowest == 0 and self.accept("?"):
            with self.nested():
                chosen = self.expression()
                self.expect(":")
                other = self.expression()
            return chosen if left else other
        return left

    def _binary(self, mark: str, left: Scalar, right: Scalar) -> Scalar:
        if isinstance(left, Name) and isinstance(right, int) and mark in ("+", "-"):
            offset = _BINARY[mark][1](left.offset, right)
            return attrs.evolve(left, offset=_wrap(offset, False))
        # The manual's summary calls a remainder signed, but ptxas makes it unsigned.
        unsigned = mark == "%" or isinstance(left, _Unsigned)
        unsigned |= isinstance(right, _Unsigned) and mark not in ("<<", ">>")
        if isinstance(left, int) and isinstance(right, int):
            left, right = _wrap(left, unsigned), _wrap(right, unsigned)
        elif mark == "%" or not (isinstance(left, float) and isinstance(right, float)):
            raise self.error(f"'{mark}' cannot be applied to these two operands")
        try:
            result: int | float = _BINARY[mark][1](left, right)
        except (ArithmeticError, TypeError):
            raise self.error(f"cannot evaluate {left} {mark} {right}") from None
        if isinstance(result, float):
            return result
        return _wrap(result, unsigned and not isinstance(result, bool))

    def _unary(self) -> Scalar:
        if self.kind == "name":
            return self._named()
        if self.kind == "number":
            return self._number()
        if self.kind == "real" and self.token[-1] not in "eE":
            return float(self.take())
        if self.token not in ("(", "+", "-", "!", "~"):
            raise self.unexpected("an operand")
        with self.nested():
            mark = self.take()
            if mark != "(":
                return self._prefixed(mark, self._unary())
            if self.token in (".s64", ".u64"):
                cast = self.take()
                self.expect(")")
                return self._prefixed(cast, self._unary())
            value = self.expression()
        self.expect(")")
        return value

    def _named(self) -> Scalar:
        text = self.take()
        if text == "WARP_SZ":
            return 32
        if text == "generic" and self.accept("("):
            name = Name(self.name(), generic=True)
            self.expect(")")
            return name
        return Name(text)

    def _number(self) -> Scalar:
        if match := _HEX_FLOAT.fullmatch(self.token):
            self.take()
            if match[1]:
                return Single(int(match[1], 16))
            return float(struct.unpack(">d", bytes.fromhex(match[2]))[0])
        value = self.integer()
        if self.token != "(":
            return value
        byte = (value.bit_length() - 1) // 8
        if byte < 0 or value != 0xFF << 8 * byte:
            raise self.error("a mask must pick one byte")
        masked = self._unary()
        if isinstance(masked, Name):
            return attrs.evolve(masked, byte=byte)
        if not isinstance(masked, int):
            raise self.error("a mask needs an address or an integer")
        return masked >> 8 * byte & 0xFF

    def _prefixed(self, mark: str, value: Scalar) -> Scalar:
        if mark == "+":
            return value
        if isinstance(value, int):
            results = {"-": -value, "!": int(not value), "~": ~value}
            unsigned = mark in ("~", ".u64") or (mark == "-" and isinstance(value, _Unsigned))
            return _wrap(results.get(mark, value), unsigned)
        if isinstance(value, Name) and mark in ("!", "-") and not value.prefix:
            return attrs.evolve(value, prefix=mark)
        if isinstance(value, Single) and mark == "-":
            return Single(value.bits ^ 1 << 31)
        if isinstance(value, float) and mark == "-":
            return -value
        raise self.error(f"'{mark}' cannot be applied here")


def _unescape(match: re.Match[bytes]) -> bytes:
    return bytes([int(match[1], 8)]) if len(match[1]) == 3 else match[1]
