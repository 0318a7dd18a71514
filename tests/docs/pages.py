"""Finds the Markdown pages, and reads their blocks of code."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIRTH = Path(os.environ.get("FIRTH", ROOT / "build/firth")).resolve()
FOLLOWED = [ROOT / "README.md", *ROOT.glob("docs/guides/*.md"), *ROOT.glob("examples/*/README.md")]
FENCE = re.compile(r"^(?:<!-- ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


@dataclass
class Block:
    line: int
    mark: str  # the comment just above it
    language: str
    text: str


def project_files():
    """Relative to the root, without hidden folders and what builds leave."""
    for folder, folders, names in os.walk(ROOT):
        here = Path(folder).relative_to(ROOT)
        folders[:] = [
            name for name in folders if not re.match(r"build|\.|.*/(\.|__)", str(here / name))
        ]
        yield from (here / name for name in names)


def blocks(text):
    for match in FENCE.finditer(text):
        yield Block(text.count("\n", 0, match.start(2)) + 1, match[1] or "", match[2], match[3])


def prose(text):
    return FENCE.sub("", text)
