"""What a race gives back, and the lines of its tables."""

from typing import NamedTuple


class Report(NamedTuple):
    figures: dict[str, object]
    has_failed: bool


def cell(value: float | None, unit: str = "") -> str:
    return f"{value:.2f}{unit}" if value else "-"


def print_line(name: str, first: str, groups: list[list[str]]) -> None:
    cells = "".join("  |" + "".join(f"{text:>9}" for text in group) for group in groups)
    print(f"{name:22}{first:>9}{cells}", flush=True)
