"""Pictures are SVG, so that they stay sharp, follow the theme and show on GitHub."""

from __future__ import annotations

import base64
import html
import os
import re
import textwrap
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import attrs

from simwarp.tracing.storage import write_file
from simwarp.tracing.trace import TraceError

Theme = Literal["auto", "light", "dark"]

COLOURS = {
    "paper": ("#ffffff", "#14171c"),
    "ink": ("#1f2328", "#e6e9ee"),
    "dim": ("#59636e", "#a0aab7"),
    "rule": ("#b9c2cc", "#4b5562"),
    "panel": ("#e9edf2", "#272e38"),
    "blue": ("#1766c4", "#5aa7ff"),
    "mist": ("#cfe2fa", "#1f3d63"),
    "orange": ("#b84d00", "#ffa14a"),
    "sand": ("#ffdfc0", "#5c3512"),
    "amber": ("#f5a11c", "#c9741a"),
    "yellow": ("#eadb4c", "#f3e76b"),
    "sky": ("#7cc7f0", "#b5e3fb"),
    "purple": ("#6a3d8f", "#8a63b8"),
}
"""Light and dark. No red and no green: blue is work done, and orange is what to look at."""
MONO = 'ui-monospace,Menlo,Consolas,"DejaVu Sans Mono",monospace'
SANS = 'Helvetica,Arial,"Liberation Sans",sans-serif'
MARGIN = 18
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def escape(text: object) -> str:
    """For HTML and XML alike, in content and in attributes."""
    return html.escape(_UNPRINTABLE.sub("\ufffd", str(text)))


def columns(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)


def text_width(text: str, size: float, mono: bool = True) -> float:
    """Generous, since the reader's fonts are not known."""
    return columns(text) * size * (0.61 if mono else 0.54)


def shortened(text: str, most: int) -> str:
    if columns(text) <= most:
        return text
    text = text[:most]
    while columns(text) >= most:
        text = text[:-1]
    return text + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def _numbers(*values: float) -> list[str]:
    return [f"{round(value, 1):g}" for value in values]


@attrs.frozen(repr=False)
class Picture:
    """A diagram that a notebook displays, and that can be saved as SVG."""

    title: str
    """What the picture shows, in a sentence."""
    _body: str
    _width: int
    _height: int
    theme: Theme = "auto"

    def themed(self, theme: Theme) -> Picture:
        """The same in "light" or "dark". "auto" follows the reader's system."""
        if theme not in ("auto", "light", "dark"):
            raise TraceError(f'the theme must be "auto", "light" or "dark", not {theme!r}')
        return attrs.evolve(self, theme=theme)

    def _palette(self, dark: bool) -> str:
        return "".join(
            f".simwarp-{self.theme} .{kind[0]}-{name}{{{kind}:{shades[dark]}}}"
            for name, shades in COLOURS.items()
            for kind in ("fill", "stroke")
            if f"{kind[0]}-{name}" in self._body or name == "paper"
        )

    @property
    def svg(self) -> str:
        """The picture as SVG text."""
        scope, width, height = f"simwarp-{self.theme}", self._width, self._height
        style = (
            f".{scope} text{{font-family:{SANS};white-space:pre}}"
            f".{scope} .mono{{font-family:{MONO}}}.{scope} path{{fill:none}}"
            + self._palette(self.theme == "dark")
        )
        if self.theme == "auto":
            style += f"@media (prefers-color-scheme:dark){{{self._palette(True)}}}"
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" class="{scope}" width="{width}" '
            f'height="{height}" viewBox="0 0 {width} {height}" role="img" xml:space="preserve" '
            f'aria-label="{escape(self.title)}" style="max-width:100%;height:auto">'
            f'<style>{style}</style><rect class="f-paper" width="{width}" height="{height}" '
            f'rx="6"/>{self._body}</svg>'
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the picture to a file whose name ends in `.svg`."""
        if Path(path).suffix.lower() != ".svg":
            raise TraceError(f"a picture is SVG, so {path} must end in .svg")
        write_file(path, self.svg.encode())

    @property
    def image(self) -> str:
        """As HTML. Unlike bare SVG, it shows in a notebook that is not trusted, shrinks to the
        width of the cell, and follows the notebook's theme."""
        data = base64.b64encode(self.svg.encode()).decode()
        return (
            f'<img alt="{escape(self.title)}" style="max-width:100%;height:auto" '
            f'src="data:image/svg+xml;base64,{data}">'
        )

    def _repr_html_(self) -> str:
        return self.image

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Picture: {self.title}>"


class Canvas:
    """Grows to hold what is drawn. Text is placed by the middle of its height."""

    def __init__(self, title: str, subtitle: str) -> None:
        self._title, self._parts = title, list[str]()
        self.right = self.bottom = 0.0
        self.text(MARGIN, 26, shortened(title, 104), size=16, mono=False, bold=True)
        self.text(MARGIN, 48, shortened(subtitle, 136), "dim", mono=False)
        self.bottom = 62

    def _cover(self, right: float, bottom: float) -> None:
        self.right, self.bottom = max(self.right, right), max(self.bottom, bottom)

    def rect(
        self,
        x: float,
        y: float,
        width: float,
        height: float,
        fill: str,
        *,
        stroke: str = "",
        opacity: float = 1,
        tip: str = "",
    ) -> None:
        self._cover(x + width, y + height)
        place = 'x="{}" y="{}" width="{}" height="{}"'.format(*_numbers(x, y, width, height))
        look = f'class="f-{fill}{f" s-{stroke}" if stroke else ""}"'
        look += f' fill-opacity="{opacity:.2f}"' if opacity < 1 else ""
        ending = f"><title>{escape(tip)}</title></rect>" if tip else "/>"
        self._parts.append(f"<rect {look} {place}{ending}")

    def text(
        self,
        x: float,
        y: float,
        text: object,
        colour: str = "ink",
        *,
        size: float = 12,
        anchor: Literal["start", "middle", "end"] = "start",
        mono: bool = True,
        bold: bool = False,
        upright: bool = False,
    ) -> None:
        """`upright` text reads from the bottom up."""
        length = text_width(str(text), size, mono) * (1.04 if bold else 1)
        after = length * {"start": 1, "middle": 0.5, "end": 0}[anchor]
        if upright:
            self._cover(x + size / 2, y + length - after)
            place = 'transform="translate({},{})rotate(-90)"'.format(*_numbers(x + 0.35 * size, y))
        else:
            self._cover(x + after, y + size / 2)
            place = 'x="{}" y="{}"'.format(*_numbers(x, y + 0.35 * size))
        look = f'class="f-{colour}{" mono" * mono}" font-size="{size:g}"'
        look += ' font-weight="bold"' * bold + f' text-anchor="{anchor}"' * (anchor != "start")
        self._parts.append(f"<text {look} {place}>{escape(text)}</text>")

    def lines(
        self,
        segments: Iterable[tuple[float, float, float, float]],
        colour: str,
        width: float = 1,
        *,
        dashed: bool = False,
    ) -> None:
        """Each segment is x1, y1, x2, y2."""
        if drawn := "".join("M{} {}L{} {}".format(*_numbers(*ends)) for ends in segments):
            dashes = ' stroke-dasharray="4 3"' * dashed
            self._parts.append(
                f'<path class="s-{colour}" stroke-width="{width:g}"{dashes} d="{drawn}"/>'
            )

    def legend(self, entries: Iterable[tuple[str, str]]) -> None:
        """Of colours and what they mean, under all the rest."""
        x, y, edge = float(MARGIN), self.bottom + 20, max(self.right, 640)
        for colour, meaning in entries:
            width = 18 + text_width(meaning, 12, mono=False)
            if x + width > edge:
                x, y = MARGIN, y + 20
            self.rect(x, y - 6, 12, 12, colour, stroke="rule")
            self.text(x + 18, y, meaning, "dim", mono=False)
            x += width + 16

    def remark(self, text: str, colour: str = "dim") -> None:
        self.bottom += 6
        for line in textwrap.wrap(text, int(max(self.right, 640) / text_width("n", 12.5, False))):
            self.text(MARGIN, self.bottom + 11, line, colour, mono=False)

    def picture(self) -> Picture:
        body = "".join(self._parts)
        return Picture(self._title, body, int(self.right) + MARGIN, int(self.bottom) + MARGIN)
