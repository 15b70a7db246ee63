"""The table of grades, for a terminal, a spreadsheet, a browser and a script.

Names and messages are the students' own text, and stay text in each.
"""

from __future__ import annotations

import csv
import html
import io
import json
import unicodedata
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from simwarp.grading.grades import Grade

Cell = str | float | None
_WIDEST_NAME, _WIDEST_NOTE = 40, 100
_UNSEEN = "Cc", "Cf", "Cs", "Zl", "Zp"
"""Escapes, changes of direction, and bytes of a name that are no text."""
_STYLE = """\
:root { color-scheme: light dark; font: 15px system-ui, sans-serif }
table { border-collapse: collapse }
td, th { padding: .3em .7em; border-bottom: 1px solid #8886; text-align: left; vertical-align: top }
td.number { text-align: right; font-variant-numeric: tabular-nums }
pre { white-space: pre-wrap; overflow-wrap: anywhere }"""


def visible(text: str, keep: str = "") -> str:
    return "".join(
        ascii(each)[1:-1] if unicodedata.category(each) in _UNSEEN and each not in keep else each
        for each in text
    )


def _note(grade: Grade) -> str:
    worst = grade.worst
    name = next(name for name, result in grade.results.items() if result is worst)
    is_general = all(each.message == worst.message for each in grade.results.values())
    return f"{name}: " * (not is_general and not worst) + worst.message.partition("\n")[0]


def _details(grade: Grade) -> str:
    return visible("\n\n".join(f"{name}: {each}" for name, each in grade.results.items()), "\n")


def _rows(grades: Sequence[Grade], by_exercise: bool) -> list[list[Cell]]:
    names = list(grades[0].results) * by_exercise
    parts = [f"{name} {part}" for name in names for part in ("verdict", "cycles")]
    rows: list[list[Cell]] = [
        ["submission", "verdict", "score", "for speed", "cycles", *parts, "note"]
    ]
    for grade in grades:
        results = [grade.results[name] for name in names]
        rows.append(
            [
                *(visible(grade.name), str(grade.worst.verdict)),
                *(round(grade.score, 6), round(grade.speed_score, 6), grade.cycles),
                *(cell for each in results for cell in (str(each.verdict), each.cycles)),
                visible(_note(grade)),
            ]
        )
    return rows


def _shown(cell: Cell) -> str:
    return (
        "-" if cell is None else cell if isinstance(cell, str) else f"{cell:,}".removesuffix(".0")
    )


def _clipped(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 3) + "..."


def as_text(grades: Sequence[Grade]) -> str:
    """A single submission also gets its whole messages and the hints."""
    rows = [list(map(_shown, row)) for row in _rows(grades, by_exercise=False)]
    widths = [max(map(cell_len, column)) for column in zip(*rows)]
    lines = [
        "  ".join(
            [
                name + " " * (min(widths[0], _WIDEST_NAME) - cell_len(name)),
                verdict.ljust(widths[1]),
                *map(str.rjust, numbers, widths[2:]),
                _clipped(note, _WIDEST_NOTE),
            ]
        ).rstrip()
        for name, verdict, *numbers, note in rows
    ]
    return "\n".join(lines + ["", _details(grades[0])] * (len(grades) == 1))


def _no_formula(cell: Cell) -> Cell:
    is_formula = isinstance(cell, str) and unicodedata.normalize("NFKC", cell).lstrip()[:1] in [
        *"=+-@"
    ]
    return f"'{cell}" if is_formula else cell


def as_csv(grades: Sequence[Grade]) -> str:
    """With the mark by which Excel knows UTF-8. Text is quoted, so that no `;` starts a cell."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_no_formula, row) for row in _rows(grades, by_exercise=True))
    return "\ufeff" + text.getvalue()


def _html_cell(cell: Cell) -> str:
    kind = "" if isinstance(cell, str) else ' class="number"'
    return f"<td{kind}>{html.escape(_shown(cell))}</td>"


def as_html(grades: Sequence[Grade]) -> str:
    titles, *rows = _rows(grades, by_exercise=True)
    lines = ["".join(f"<th>{html.escape(str(title))}</th>" for title in titles)]
    for grade, (*cells, note) in zip(grades, rows):
        summary, details = html.escape(str(note)), html.escape(_details(grade))
        more = f"<details><summary>{summary}</summary><pre>{details}</pre></details>"
        lines.append(f"{''.join(map(_html_cell, cells))}<td>{'' if grade.worst else more}</td>")
    table = "\n".join(f"<tr>{line}</tr>" for line in lines)
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><title>Grades</title>\n'
        f"<style>{_STYLE}</style>\n<table>\n{table}\n</table></html>\n"
    )


def _plain(grade: Grade) -> dict[str, Any]:
    exercises = {
        name: {
            "verdict": result.verdict,
            "score": grade.points[name].result + grade.points[name].speed,
            "cycles": result.cycles,
            "message": result.message,
            "hint": result.hint,
        }
        for name, result in grade.results.items()
    }
    return {
        "name": grade.name,
        "verdict": grade.worst.verdict,
        "score": grade.score,
        "speed_score": grade.speed_score,
        "cycles": grade.cycles,
        "exercises": exercises,
    }


def as_json(grades: Sequence[Grade]) -> str:
    whole = {"format": "simwarp-grades", "version": 1, "submissions": list(map(_plain, grades))}
    return json.dumps(whole, indent=2) + "\n"
