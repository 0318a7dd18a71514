"""Checks that includes between the folders of src/ point one way, and who sees which library."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may include itself and the folders of earlier layers.
LAYERS = (
    "base < arrays ir gpu < sources poly steer < front opt < maps < loops < flow diff"
    " < plan < watch < emit < driver < run < data < train < cli"
)
LEVELS = {name: level for level, layer in enumerate(LAYERS.split("<")) for name in layer.split()}
LIBRARY_USERS = {"clang-c": ("front/c/clang",), "isl": ("poly", "loops")}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">/]+)/')


def objection(path: Path, included: str) -> str | None:
    """Why the file at `path`, relative to src/, may not include from that folder."""
    folder = path.parts[0]
    users = LIBRARY_USERS.get(included)
    if users and not any(path.is_relative_to(user) for user in users):
        return f"only {' and '.join(users)} may include {included}/"
    if included == "..":
        return "name headers from src/"
    if included != folder and LEVELS.get(included, -1) >= LEVELS[folder]:
        return f"{folder} may not include {included}: the order is {LAYERS}"
    return None


def faults(root: Path) -> Iterator[str]:
    for file in sorted(root.rglob("*.[ch]")):
        path = file.relative_to(root)
        if path.parts[0] not in LEVELS:
            yield f"{file}: error: its folder is in no layer"
            continue
        for number, line in enumerate(file.read_text().splitlines(), 1):
            match = INCLUDE.match(line)
            if match and (reason := objection(path, match[1])):
                yield f"{file}:{number}: error: {reason}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]))) or None)
