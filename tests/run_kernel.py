"""Runs one compiler test: a C file whose leading comments say what must hold.

    FIRTH=build/firth python3 tests/run_kernel.py tests/kernels/NAME.c

    // flags: --strict -DN=4       given to every command
    // check: n=0, n=37 m=5        each case is checked tuned, with --exact, and interpreted
    // explain: TEXT               `firth explain` says TEXT; also "explain not:"
    // code: TEXT                  the generated C holds TEXT; also "code not:"
    // after forkify: Fork == 1    counts a kind of node; also != < <= > >=

Code and explanations are for --cpu avx2 on every machine, unless the flags name another.

With --compiled after the path, only the compiled checks run, if there are any. That is for the
sanitizers, under which the rest would give the same text again.
"""

import functools
import operator
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

DIRECTIVE = re.compile(r"//\s*(flags|check|(?:explain|code)(?: not)?|after [\w-]+):\s*(.*)")
RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
MODES = ([], ["--exact"], ["--exact", "--target", "interp"])


class Failure(Exception):
    pass


def read_directives(path):
    """The pairs of key and text. One that comes after the leading comments is an error."""
    directives, is_leading = [], True
    for line in path.read_text().splitlines():
        is_leading = is_leading and (line.startswith("//") or not line.strip())
        if match := DIRECTIVE.fullmatch(line.strip()):
            if not is_leading:
                raise Failure(f"this directive is not in the leading comments: {line}")
            directives.append((match[1], match[2]))
    return directives


class Kernel:
    def __init__(self, path, flags, modes):
        self.modes = modes
        self.path, self.flags = path, flags
        self.output_of = functools.cache(self.output_of)

    def firth(self, command, *arguments):
        cpu = [] if command == "check" else ["--cpu", "avx2"]
        words = [os.environ.get("FIRTH", "build/firth"), command, str(self.path)]
        words += [*cpu, *self.flags, *arguments]
        done = subprocess.run(words, capture_output=True, text=True, errors="replace")
        if done.returncode != 0:
            raise Failure(f"{shlex.join(words)}\n{done.stdout}{done.stderr}")
        return done.stdout

    def output_of(self, command, *arguments):
        return self.firth(command, *arguments)

    def check(self, case, mode):
        try:
            output = self.firth("check", *shlex.split(case), *mode)
        except Failure as failure:
            if "the interpreter cannot run" not in str(failure):
                raise
            print(f"{case}: not interpreted, since the function is not understood whole")
            return
        if "no results" in output:
            raise Failure(f"{case}: the function has no results to check")

    def search(self, key, text):
        view, _, negation = key.partition(" ")
        output = self.output_of(*(["explain"] if view == "explain" else ["show", "--as", "c"]))
        # The file's name and these directives are in the output too, and must not count.
        output = DIRECTIVE.sub("", output).replace(str(self.path), "")
        if (text in output) == bool(negation):
            shown = f"\n{output}" if view == "explain" else ""
            raise Failure(f"{view} {'has' if negation else 'lacks'} '{text}'{shown}")

    def count(self, after, claim):
        match = re.fullmatch(r"(\w+)\s*([=!<>]=|[<>])\s*(\d+)", claim.strip())
        if not match:
            raise Failure(f"'{claim}' is not of the form 'Fork == 1'")
        kind, relation, number = match.groups()
        names = Path(__file__).parent.parent.joinpath("src/ir/graph.c").read_text()
        if f'"{kind}"' not in names:
            raise Failure(f"there is no kind of node '{kind}'")
        dot = self.output_of("show", "--as", "dot", "--after", after)
        found = re.findall(r'^\s*\w+ \[label="(\w+)', dot, re.MULTILINE).count(kind)
        if not RELATIONS[relation](found, int(number)):
            raise Failure(f"after {after}: expected {claim}, found {found}")

    def steps(self, key, text):
        if key == "check":
            cases = text.split(",")
            return [
                functools.partial(self.check, case, mode) for case in cases for mode in self.modes
            ]
        if key.startswith("after "):
            after = key.removeprefix("after ")
            return [functools.partial(self.count, after, claim) for claim in text.split(",")]
        return [] if key == "flags" else [functools.partial(self.search, key, text)]


def failures(path, only_compiled):
    directives = read_directives(path)
    flags = [word for key, text in directives if key == "flags" for word in shlex.split(text)]
    kernel = Kernel(path, flags, MODES[:2] if only_compiled else MODES)
    if only_compiled:
        directives = [each for each in directives if each[0] == "check"] or directives
    steps = [step for key, text in directives for step in kernel.steps(key, text)]
    if not steps:
        yield "there are no directives, so nothing is tested"
    for step in steps:
        try:
            step()
        except Failure as failure:
            yield str(failure)


if __name__ == "__main__":
    # The cases share a cache, so the C compiler runs three times at most.
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(FIRTH_CACHE=cache, FIRTH_VERIFY="1")
        sys.exit("\n".join(failures(Path(sys.argv[1]), "--compiled" in sys.argv)) or None)
