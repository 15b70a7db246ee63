"""The manual's pages, and the code blocks and links in them."""

import json
import re
from itertools import pairwise
from pathlib import Path

import attrs
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [
    path
    for pattern in ("*.md", "docs/**/*.md", "isa/*.md", "notebooks/**/*.md")
    for path in sorted(ROOT.glob(pattern))
]
LESSONS = [p for p in sorted(ROOT.glob("notebooks/**/*.ipynb")) if p.parent.name[0] != "."]

_FILE_NAME = re.compile(r"(?://|#) ([\w/-]+\.\w+|Makefile)\n")
_NOTE = re.compile(r"<!-- (not run(?=: \S)|figures vary|from|diagram):? ?(.*?) ?-->\s*$", re.S)


@attrs.frozen
class Block:
    place: str
    language: str
    code: str
    note: str = ""
    """The kind of comment before it: "not run", "figures vary", "from" or "diagram"."""
    detail: str = ""
    """The rest of that comment."""

    @property
    def file(self):
        named = _FILE_NAME.match(self.code)
        return named and named[1]

    @property
    def is_run(self):
        return self.note in ("", "figures vary")


def name(page):
    return page.relative_to(ROOT).as_posix()


def tokens(page):
    """As GitHub reads the page, or the prose of the lesson."""
    text = page.read_text(encoding="utf-8")
    if page.suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text = "\n\n".join("".join(c["source"]) for c in cells if c["cell_type"] == "markdown")
    return MarkdownIt().enable("table").parse(text)


def blocks(page):
    found, before = [], ""
    for token in tokens(page):
        if token.type in ("fence", "code_block"):
            note = _NOTE.search(before)
            place = f"{name(page)}:{token.map[0] + 1}"
            found.append(Block(place, token.info, token.content, *(note.groups() if note else ())))
        before = token.content if token.type == "html_block" else ""
    return found


def _inline(page):
    return [child for token in tokens(page) for child in token.children or ()]


def code_spans(page):
    return [token.content for token in _inline(page) if token.type == "code_inline"]


def links(page):
    found = (token.attrGet("href") or token.attrGet("src") for token in _inline(page))
    return list(filter(None, found))


def anchors(page):
    parsed = tokens(page)
    headings = [text.content for t, text in pairwise(parsed) if t.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}
