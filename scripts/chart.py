"""Draws docs/gemm.svg from the table in docs/performance.md, so that each figure stands once.

With --check, fails if that would change the chart.
"""

from __future__ import annotations

import itertools
import sys
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"
FIRST_CELL = "Against cuBLAS"
COLOURS = {"TileLang": "#0072b2", "Triton": "#e69f00", "cuTile": "#009e73"}

WIDTH, LEFT, TOP, BAR, GAP = 720, 250, 56, 11, 12
UNIT = 300
"""The length of a bar that equals cuBLAS."""
LONGEST = 1.4
"""A bar past this is broken off."""


def read_table() -> list[dict[str, str]]:
    lines = (DOCS / "performance.md").read_text().splitlines()
    start = next(n for n, line in enumerate(lines) if line.startswith(f"| {FIRST_CELL} |"))
    header, _, *rows = (
        [cell.strip() for cell in line.strip("|").split("|")]
        for line in itertools.takewhile(bool, lines[start:])
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    place = f'x="{x:g}" y="{y:g}" text-anchor="{anchor}" font-size="{size}"'
    return f"<text {place}>{escape(words.replace('`', ''))}</text>"


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:g}" y="{y:g}" width="{width:g}" height="{height:g}" fill="{colour}"/>'


def draw_bar(y: float, ratio: float, colour: str) -> list[str]:
    length = round(UNIT * min(ratio, LONGEST))
    label = text(LEFT + max(length, UNIT) + 5, y + BAR - 2, f"{ratio:.2f}", size=10)
    gap = [box(LEFT + length - 20, y, 5, BAR, "#fff")] if ratio > LONGEST else []
    return [box(LEFT, y, length, BAR - 1, colour), *gap, label]


def draw(rows: list[dict[str, str]]) -> str:
    pitch = BAR * len(COLOURS) + GAP
    height = TOP + pitch * len(rows)
    parts = [box(0, 0, WIDTH, height, "#fff")]
    parts.append(text(12, 22, "GEMM speed against cuBLAS, by source language", size=14))
    for number, (language, colour) in enumerate(COLOURS.items()):
        x = 12 + 80 * number
        parts += [box(x, 33, 10, 10, colour), text(x + 14, 42, language)]
    for number, row in enumerate(rows):
        top = TOP + pitch * number
        parts.append(text(LEFT - 8, top + BAR * len(COLOURS) / 2 + 4, row[FIRST_CELL], "end"))
        for place, (language, colour) in enumerate(COLOURS.items()):
            parts += draw_bar(top + BAR * place, float(row[language]), colour)
    parts.append(box(LEFT + UNIT, TOP - 6, 1, height - TOP, "#222"))
    parts.append(text(LEFT + UNIT, TOP - 10, "cuBLAS", "middle"))
    size = f'width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"'
    start = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" fill="#222">'
    return "\n".join([start, *parts, "</svg>\n"])


def main() -> None:
    path, chart = DOCS / "gemm.svg", draw(read_table())
    if sys.argv[1:] != ["--check"]:
        path.write_text(chart)
    elif not path.exists() or path.read_text() != chart:
        sys.exit("docs/gemm.svg is out of date; run ./dev docs")


if __name__ == "__main__":
    main()
