"""What the pages point at exists: links, anchors, files, excerpts, options and functions."""

import functools
import re
import subprocess
import unittest

from pages import FIRTH, ROOT, blocks, project_files, prose

FILES = list(project_files())
PAGES = {path: (ROOT / path).read_text() for path in FILES if path.suffix == ".md"}

# Pages name a file by as much of the end of its path as they need.
ENDINGS = {
    "/".join(path.parts[first:end])
    for path in FILES
    for end in range(1, len(path.parts) + 1)
    for first in range(end)
}
FOLDERS = {name for path in FILES for name in path.parent.parts}

# In the others, a name such as net.c is the reader's own file.
ABOUT_THE_SOURCES = "CONTRIBUTING.md", "architecture.md", "prelude.md"


def anchors(text):
    headings = re.findall(r"^#+ (.*)", prose(text), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def broken_links(page, text):
    for link in re.findall(r"\]\((?!https?:)(.*?)\)", re.sub(r"`[^`\n]*`", "", prose(text))):
        path, _, anchor = link.partition("#")
        target = (ROOT / page).parent / (path or page.name)
        if not target.exists() or (anchor and anchor not in anchors(target.read_text())):
            yield link


def missing_paths(page, text):
    paths = re.findall(r"(?<![\w./-])(?:examples|tests|tools|bench)/[\w./-]*[\w]", text)
    for word in re.findall(r"`([\w./-]+)`", prose(text)):
        is_source = page.name in ABOUT_THE_SOURCES and re.search(r"\w\.(c|h|in|py|cmake)$", word)
        if is_source or ("/" in word and word.split("/")[0] in FOLDERS):
            paths.append(word.rstrip("/"))
    # Capitals stand for a name of the reader's choice.
    return [path for path in paths if path not in ENDINGS and not re.search("NAME|FOLDER", path)]


def stale_excerpts(_, text):
    for block in blocks(text):
        if block.mark.startswith("from: "):
            source = (ROOT / block.mark.removeprefix("from: ")).read_text()
            yield from (part for part in block.text.split("...\n") if part not in source)


@functools.cache
def options_of(command):
    return re.findall(r"--[\w-]+", subprocess.check_output([FIRTH, command, "--help"], text=True))


def unknown_options(_, text):
    commands = r"\bfirth +(build|run|check|bench|tune|explain|show|train) ((?:\\\n|[^\n`|#&])*)"
    for command, words in re.findall(commands, text):
        for option in re.findall(r" (--[\w-]+)", words):
            if option not in options_of(command):
                yield f"firth {command} {option}"


@functools.cache
def names_in_the_sources():
    sources = (path for path in FILES if path.parts[0] in ("include", "src", "python", "cmake"))
    text = "".join((ROOT / path).read_text(errors="replace") for path in sources)
    return set(re.findall(r"\b(?:firth|FIRTH)_\w+", text))


def unknown_functions(_, text):
    calls = re.findall(r"\bfirth_[a-z_]+(?=\()", text)
    return set(calls) - names_in_the_sources()


class References(unittest.TestCase):
    def assert_none(self, find, faulty_page):
        self.assertEqual(len(list(find(next(iter(PAGES)), faulty_page))), 1)
        faults = [f"{page}: {fault}" for page, text in PAGES.items() for fault in find(page, text)]
        self.assertFalse(faults, "\n" + "\n".join(faults))

    def test_links(self):
        self.assert_none(broken_links, "[a](#no-such-heading)")

    def test_paths(self):
        self.assert_none(missing_paths, "`ir/graph.h` and `ir/no_graph.h`")

    def test_excerpts(self):
        self.assert_none(stale_excerpts, "<!-- from: LICENSE -->\n```c\nint main;\n```")

    def test_options(self):
        self.assert_none(unknown_options, "firth run a.c --exact \\\n --inexact")

    def test_functions(self):
        self.assert_none(unknown_functions, "firth_no_such_call()")

    def test_the_readme_leads_to_every_page_of_the_manual(self):
        readme = (ROOT / "README.md").read_text()
        manual = [page for page in PAGES if page.parts[0] == "docs"]
        self.assertEqual([page for page in manual if f"({page})" not in readme], [])


if __name__ == "__main__":
    unittest.main()
