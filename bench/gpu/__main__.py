"""Writes a folder that checks and times Firth's CUDA output on a machine without Firth."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from .parts import BENCH, PARTS
from .writer import ROOT, Refusal, Writer


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="./dev gpu-kit", description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="new or empty")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    add("--target", choices=("cuda", "opencl"), default="cuda")
    add("--tiny", action="store_true", help="fewer and smaller cases, for trying the kit itself")
    add("--firth", type=Path, default=ROOT / "build/firth")
    return parser


def lay_out(folder: Path) -> None:
    shutil.copytree(BENCH / "gpu/kit", folder / "kit", ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "kit/README.md").rename(folder / "README.md")
    shutil.copy(BENCH / "suite.py", folder)
    (folder / "code").mkdir()
    (folder / "data").mkdir()


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    folder = options.folder.resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        parser.error(f"{options.folder} is there already, and is not an empty folder")
    lay_out(folder)
    with tempfile.TemporaryDirectory() as scratch:
        writer = Writer(
            options.firth.resolve(), options.target, folder, Path(scratch), options.tiny
        )
        try:
            for name in dict.fromkeys(options.parts):
                PARTS[name](writer)
        except Refusal as refusal:
            sys.exit(str(refusal))
    writer.kit.save(folder)
    for name, reason in writer.kit.left_out.items():
        print(f"Left out {name}: {reason}")
    size = sum(path.stat().st_size for path in folder.rglob("*")) / 2**20
    cases = sum(len(unit.cases) for unit in writer.kit.units)
    print(f"{options.folder} has {cases} cases in {size:.0f} MiB. In it, run: python3 -m kit")
    return 0


if __name__ == "__main__":
    sys.exit(main())
