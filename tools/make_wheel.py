"""Makes a wheel that carries the libraries that Firth links to, with their licences.

Usage: make_wheel.py BUILD_FOLDER OUTPUT_FOLDER, on Debian or Ubuntu, with auditwheel, patchelf and
wheel installed. `./dev package` runs it.
"""

import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

NOTICE = """\
The libraries in firth.libs are Debian's or Ubuntu's builds, with only their names and search paths
changed. They are linked dynamically, so each may be replaced. Their licences are in this folder,
and `apt-get source PACKAGE=VERSION` gives their sources:

"""


def run_module(*words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *words], check=True)


def ask_dpkg(*words: str) -> str:
    return subprocess.check_output(["dpkg-query", *words], text=True)


def only_entry(folder: Path, pattern: str = "*") -> Path:
    (entry,) = folder.glob(pattern)
    return entry


def package_of(library: Path) -> str:
    """auditwheel has put a hash in the library's name."""
    name = re.sub(r"-[0-9a-f]{8}(?=\.)", "", library.name)
    found = ask_dpkg("--search", f"*/{sysconfig.get_config_var('MULTIARCH')}/{name}")
    return found.partition(": ")[0]


def add_licences(tree: Path) -> None:
    folder = only_entry(tree, "*.dist-info") / "licenses/carried"
    folder.mkdir(parents=True)
    notice = NOTICE
    for library in sorted((tree / "firth.libs").iterdir()):
        fields = "--showformat=${Package} ${source:Package}=${source:Version}"
        package, source = ask_dpkg("--show", fields, package_of(library)).split()
        notice += f"{library.name}: {source}\n"
        terms = Path(shutil.copy(f"/usr/share/doc/{package}/copyright", folder / f"{package}.txt"))
        for text in re.findall(r"/usr/share/common-licenses/[\w.-]*\w", terms.read_text("utf-8")):
            shutil.copy(text, folder)
    (folder / "README.txt").write_text(notice)


def main(build: Path, output: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        plain, repaired, unpacked = (Path(scratch, step) for step in ("plain", "repaired", "tree"))
        run_module(
            "pip", "wheel", "--no-deps", f"--config-settings=build-dir={build}", "-w", plain, ROOT
        )
        run_module("auditwheel", "repair", "-w", repaired, only_entry(plain))
        run_module("wheel", "unpack", "-d", unpacked, only_entry(repaired))
        add_licences(only_entry(unpacked))
        output.mkdir(parents=True, exist_ok=True)
        run_module("wheel", "pack", "-d", output, only_entry(unpacked))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*(Path(word).resolve() for word in sys.argv[1:]))
