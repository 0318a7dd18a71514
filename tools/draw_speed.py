"""Draws the README's chart, docs/speed.svg, from the tables of docs/performance.md."""

import math
import re
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from pathlib import Path

DOCS = Path(__file__).resolve().parents[1] / "docs"

Table = list[list[str]]


@dataclass
class Suite:
    name: str
    peer: str
    one_thread: list[float]
    two_threads: list[float]


# Reading


def tables_under(page: str, heading: str) -> list[Table]:
    """Those of the section whose heading starts so. The first row of each has its titles."""
    section = re.search(rf"^## {re.escape(heading)}.*?(?=^## |\Z)", page, re.M | re.S)
    if not section:
        raise ValueError(f"no heading starts with '{heading}'")
    return [
        [
            [cell.strip() for cell in line.split("|")[1:-1]]
            for line in block.splitlines()
            if not line.startswith("|-")
        ]
        for block in re.findall(r"(?:^\|.*\n)+", section[0], re.M)
    ]


def column(table: Table, title: str, offset: int = 0) -> list[float]:
    """The figures under each such title, or `offset` columns after it, but for a row of means."""
    places = [i + offset for i, cell in enumerate(table[0]) if cell == title]
    if not places:
        raise ValueError(f"no column is named '{title}' among {table[0]}")
    cells = [row[i] for i in places for row in table[1:] if row[0] != "Geometric mean"]
    return [float(cell) for cell in cells if cell]


def by_column(table: Table) -> tuple[list[float], list[float]]:
    return column(table, "Speed-up, 1 thread"), column(table, "Speed-up, 1 thread", offset=1)


def by_row(table: Table, title: str) -> tuple[list[float], list[float]]:
    rows = list(zip(column(table, "Threads"), column(table, title), strict=True))
    return [x for threads, x in rows if threads == 1], [x for threads, x in rows if threads == 2]


def whole_programs(table: Table) -> Iterator[float]:
    """A row lists several. Where it gives only their range, each counts as the low end."""
    for names, cell in table[1:]:
        if " to " in cell:
            yield from [float(cell.split(" to ")[0])] * len(names.split(", "))
        else:
            yield from map(float, cell.partition(", give or take")[0].split(", "))


def read_suites(page: str) -> list[Suite]:
    polybench = tables_under(page, "PolyBench")[0]
    programs = tables_under(page, "Whole programs")[0]
    products = tables_under(page, "Firth's own kernels")[0]
    models = tables_under(page, "Models")[0]
    networks = tables_under(page, "Networks")[0]
    c_gradients, model_gradients = tables_under(page, "Gradients")[:2]
    training = tables_under(page, "Training")[0]
    return [
        Suite(
            "PolyBench/C kernels",
            "gcc -O3 -march=native, 1 thread",
            column(polybench, "1 thread"),
            column(polybench, "2 threads"),
        ),
        Suite(
            "Whole C programs",
            "gcc, their own flags and threads",
            [],
            list(whole_programs(programs)),
        ),
        Suite(
            "Triple-loop matrix product",
            "OpenBLAS, as many threads",
            *by_row(products, "Against OpenBLAS, mean"),
        ),
        Suite("ONNX models", "ONNX Runtime, as many threads", *by_column(models)),
        Suite("Gradients of C", "JAX, as many threads", *by_column(c_gradients)),
        Suite("Gradients of models", "PyTorch, as many threads", *by_column(model_gradients)),
        Suite(
            "Training",
            "the faster of PyTorch and JAX",
            *by_row(training, "Speed-up over the faster"),
        ),
        Suite(
            "Dataflow networks",
            "loops written by hand, 1 thread",
            column(networks, "Speed-up over gcc"),
            [],
        ),
        Suite(
            "Gas optics, as a network",
            "RTE-RRTMGP, 1 thread",
            column(networks, "Over RTE-RRTMGP"),
            [],
        ),
    ]


# Drawing

WIDTH, TOP, ROW, BOTTOM = 820, 62, 42, 30
MARGIN, PLOT_LEFT, PLOT_RIGHT = 16, 250, 750
LEAST, MOST, TICKS = 0.3, 300, (0.5, 1, 2, 5, 10, 20, 50, 100, 200)

# It has its own background, since a page's theme need not be the one that the browser prefers.
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #1f2328 }
.bold { font-weight: 600 } .faint { font-size: 11.5px; fill: #59636e }
.middle { text-anchor: middle } .end { text-anchor: end }
.page { fill: #ffffff } .slower { fill: #f0f2f4 }
.grid { stroke: #d8dee4 } .par { stroke: #59636e }
.one { fill: #0969da } .two { fill: #bc4c00 } .mark { fill-opacity: 0.6 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .faint { fill: #9198a1 }
  .page { fill: #0d1117 } .slower { fill: #1a1f27 }
  .grid { stroke: #30363d } .par { stroke: #9198a1 }
  .one { fill: #58a6ff } .two { fill: #ffa657 }
}
"""


def place(speed_up: float) -> float:
    if not LEAST <= speed_up <= MOST:
        raise ValueError(f"{speed_up} is off the chart's axis")
    return PLOT_LEFT + (PLOT_RIGHT - PLOT_LEFT) * math.log(speed_up / LEAST, MOST / LEAST)


def text(x: float, y: float, style: str, words: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" class="{style}">{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, style: str) -> str:
    return f'<path d="M{x1:.1f} {y1:.1f}L{x2:.1f} {y2:.1f}" class="{style}"/>'


def mark(x: float, y: float, threads: str) -> str:
    """Shapes differ as well as colours, for readers who cannot tell those apart."""
    if threads == "one":
        return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" class="mark one"/>'
    return f'<path d="M{x:.1f} {y - 5:.1f}l5 5-5 5-5-5z" class="mark two"/>'


def draw_frame(bottom: int) -> Iterator[str]:
    yield text(MARGIN, 26, "bold", "Firth's speed over its peer's")
    yield text(MARGIN, 43, "faint", "A mark for each published figure")
    for x, threads, label in (440, "one", "Firth on 1 thread"), (600, "two", "Firth on 2 threads"):
        yield mark(x, 22, threads)
        yield text(x + 10, 26, threads, label)
    shade = f'width="{place(1) - PLOT_LEFT:.1f}" height="{bottom - TOP}"'
    yield f'<rect x="{PLOT_LEFT}" y="{TOP}" {shade} class="slower"/>'
    yield text(place(1) - 8, TOP - 7, "faint end", "slower")
    yield text(place(1) + 8, TOP - 7, "faint", "faster")
    yield text(WIDTH - MARGIN, TOP - 7, "faint end", "median")
    for tick in TICKS:
        yield line(place(tick), TOP, place(tick), bottom, "par" if tick == 1 else "grid")
        yield text(place(tick), bottom + 17, "faint middle", f"{tick}\N{MULTIPLICATION SIGN}")


def draw_suite(suite: Suite, top: int) -> Iterator[str]:
    yield line(MARGIN, top, WIDTH - MARGIN, top, "grid")
    yield text(MARGIN, top + 18, "bold", suite.name)
    yield text(MARGIN, top + 34, "faint", f"over {suite.peer}")
    for y, threads, figures in (
        (top + 13, "one", suite.one_thread),
        (top + 29, "two", suite.two_threads),
    ):
        yield from (mark(place(figure), y, threads) for figure in figures)
        if figures:
            median = statistics.median(figures)
            digits = 2 if median < 1 else 1
            label = f"{median:.{digits}f}\N{MULTIPLICATION SIGN}"
            yield text(WIDTH - MARGIN, y + 4.5, f"{threads} end", label)


def draw(page: str) -> str:
    suites = read_suites(page)
    bottom = TOP + ROW * len(suites)
    size = f'width="{WIDTH}" height="{bottom + BOTTOM}"'
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="0 0 {WIDTH} {bottom + BOTTOM}">',
        "<!-- Drawn by tools/draw_speed.py from docs/performance.md. -->",
        f"<style>{STYLE}</style>",
        f'<rect {size} rx="6" class="page"/>',
        *draw_frame(bottom),
        *(part for i, suite in enumerate(suites) for part in draw_suite(suite, TOP + ROW * i)),
        "</svg>\n",
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    (DOCS / "speed.svg").write_text(draw((DOCS / "performance.md").read_text("utf-8")), "utf-8")
