"""C's `printf`, as a kernel calls it."""

from __future__ import annotations

import math
import re
import struct

from simwarp.ir import HostThread

MAX_FIELD = 4096
"""Wider fields and longer precisions are cut to this."""
MAX_ARGUMENTS = 32
"""As in CUDA, a conversion beyond these is printed as it is written."""
_CONVERSION = re.compile(
    rb"%([-+ #0]*+)(\*|\d{0,9}+)(?:\.(\*|\d{0,9}+))?(hh|h|ll|l|z|j|t|L)?([%cdiouxXpeEfFgGaAs])"
)
_BITS = {"hh": 8, "h": 16, "": 32}


def vprintf(thread: HostThread) -> list[int]:
    """Returns how many arguments it took, as CUDA's does."""
    if thread.inputs[0] == 0:
        return [0xFFFF_FFFF]
    arguments = _Arguments(thread)
    _print(thread, arguments)
    return [arguments.count]


def print_counting_bytes(thread: HostThread) -> list[int]:
    """Returns how many bytes it printed, as HIP's does."""
    return [len(_print(thread, _Arguments(thread))) if thread.inputs[0] else 0xFFFF_FFFF]


def print_words(thread: HostThread) -> None:
    """Each argument is an input of 64 bits."""
    _print(thread, _Words(thread))


def _print(thread: HostThread, arguments: _Arguments) -> bytes:
    text = _CONVERSION.sub(arguments.convert, thread.read_string(thread.inputs[0]))
    thread.print(text.decode(errors="replace"))
    return text


class _Arguments:
    """Takes values from the buffer that the compiler packs them into."""

    def __init__(self, thread: HostThread) -> None:
        self._thread = thread
        self._address = sum(thread.inputs[1:2])
        self.count = 0

    def _take(self, size: int) -> bytes:
        self._address += -self._address % size + size
        self.count += 1
        problem = f"the format of printf asks for argument {self.count}, which was not given"
        return self._thread.read(self._address - size, size, problem)

    def _integer(self, bits: int, signed: bool) -> int:
        return int.from_bytes(self._take(max(bits // 8, 4))[: bits // 8], "little", signed=signed)

    def _field(self, text: bytes) -> int:
        number = self._integer(32, True) if text == b"*" else int(text or 0)
        return max(-MAX_FIELD, min(number, MAX_FIELD))

    def convert(self, match: re.Match[bytes]) -> bytes:
        flags, length, letter = (part.decode() for part in (match[1], match[4] or b"", match[5]))
        if letter == "%":
            return b"%"
        if self.count >= MAX_ARGUMENTS:
            return match[0]
        width = self._field(match[2])
        precision = -1 if match[3] is None else self._field(match[3])
        head, body, zeros = self._parts(flags, precision, length, letter)
        if width < 0 or "-" in flags:
            return (head + body).ljust(abs(width))
        if zeros and "0" in flags:
            return head + body.rjust(width - len(head), b"0")
        return (head + body).rjust(width)

    def _parts(
        self, flags: str, precision: int, length: str, letter: str
    ) -> tuple[bytes, bytes, bool]:
        """The sign and radix, the rest, and whether zeros may pad between them."""
        if letter == "c":
            return b"", self._take(4)[:1], False
        if letter in "sp":
            address = self._integer(64, False)
            if letter == "p":
                return b"", b"%#x" % address if address else b"(nil)", False
            limit = None if precision < 0 else precision
            return b"", self._thread.read_string(address, limit) if address else b"(null)", False
        if letter in "diouxX":
            value = self._integer(_BITS.get(length, 64), letter in "di")
            radix, digits = _integer_digits(abs(value), flags, precision, letter)
            sign, zeros = _sign(value < 0, flags) * (letter in "di"), precision < 0
        else:
            (real,) = struct.unpack("<d", self._take(8))
            radix, digits = _float_digits(abs(real), flags, precision, letter)
            sign, zeros = _sign(math.copysign(1, real) < 0, flags), math.isfinite(real)
        return (sign + radix).encode(), digits.encode(), zeros


class _Words(_Arguments):
    def _take(self, size: int) -> bytes:
        self.count += 1
        return sum(self._thread.inputs[self.count :][:1]).to_bytes(8, "little")[:size]


def _sign(negative: bool, flags: str) -> str:
    return "-" if negative else "+" if "+" in flags else " " if " " in flags else ""


def _integer_digits(value: int, flags: str, precision: int, letter: str) -> tuple[str, str]:
    digits = format(value, "d" if letter in "diu" else letter) if value or precision else ""
    digits = digits.zfill(precision)
    if "#" in flags and letter == "o" and not digits.startswith("0"):
        digits = "0" + digits
    return f"0{letter}" if "#" in flags and letter in "xX" and value else "", digits


def _float_digits(value: float, flags: str, precision: int, letter: str) -> tuple[str, str]:
    if letter not in "aA" or not math.isfinite(value):
        style = {"a": "f", "A": "F"}.get(letter, letter)
        return "", format(
            value, f"{'#' * ('#' in flags)}.{6 if precision < 0 else precision}{style}"
        )
    mantissa, exponent = value.hex()[2:].split("p")
    lead, fraction = mantissa[0], mantissa[2:].rstrip("0")
    if 0 <= precision < len(fraction):
        scaled = round(int(lead + fraction, 16) / 16 ** (len(fraction) - precision))
        digits = f"{scaled:0{precision + 1}x}"
        lead, fraction = digits[0], digits[1:]
    fraction = fraction.ljust(precision, "0")
    text = f"{lead}{'.' * bool(fraction or '#' in flags)}{fraction}p{exponent}"
    return ("0x", text) if letter == "a" else ("0X", text.upper())
