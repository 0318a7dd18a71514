"""Random changes to schedules: each is refused, or gives the results of the unchanged source.

The subjects are the fuzzer's nests and the files of tests/kernels. Each must also
give the same code when its own schedule is read back. For a longer run:

    python3 tests/schedule/file_random_test.py --nests 200 --kernels 100 --seed 1000
"""

import argparse
import shlex
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from file_trees import FIRTH, firth, random_entries, write_entries

sys.path.append(str(Path(__file__).resolve().parents[1]))
sys.path.append(str(Path(__file__).resolve().parents[1] / "fuzz"))

import harness
import nests
from run_kernel import read_directives

TESTS = Path(__file__).resolve().parents[1]
BATCH = 10


class ScheduledBatch(harness.Batch):
    def run_tuned(self, mode, flags):
        path, entries = self.folder / f"{mode}.yaml", []
        for case in self.cases:
            source = self.folder / case.name / "cases.c"
            source.parent.mkdir(exist_ok=True)
            source.write_text(harness.source_of([case]))
            entries += random_entries([source, *flags], path, self.options, case.seed)
        path.write_text(write_entries(entries))
        self.entries = entries
        return super().run_tuned(mode, [*flags, "--schedule", path])


def try_nests(options, folder, seeds):
    cases = [nests.generate(seed) for seed in seeds]
    batch = ScheduledBatch(options, options.build, cases, folder)
    batch.run_reference()
    try:
        with np.errstate(all="ignore"):
            (batch.check_default if seeds[0] // BATCH % 2 else batch.check_exact)()
    except harness.Failure as failure:
        name = failure.case.name if failure.case else None
        entries = [entry for entry in batch.entries if name in (None, entry["function"])]
        raise AssertionError(f"seeds {seeds}: {failure}\n{write_entries(entries)}") from None


def try_kernel(options, folder, seed):
    paths = sorted(TESTS.glob("kernels/**/*.c"))
    source, path = paths[seed * 7 % len(paths)], folder / "kernel.yaml"
    directives = read_directives(source)
    flags = [word for key, text in directives if key == "flags" for word in shlex.split(text)]
    subject = [source, *flags, *(["--exact"] if seed % 3 == 0 else [])]
    if not random_entries(subject, path, options, seed):
        return
    for case in (c for key, text in directives if key == "check" for c in text.split(",")):
        firth("check", *subject, *shlex.split(case), "--schedule", path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, usual in {"seed": 0, "nests": 2, "kernels": 1, "trees": 2, "steps": 4}.items():
        parser.add_argument(f"--{name}", type=int, default=usual)
    parser.add_argument("--build", choices=harness.BUILDS, default="quick")
    parser.set_defaults(firth=FIRTH, cpu="native", target="cpu", small=False)
    options = parser.parse_args()
    options.counts = Counter()
    seeds = range(options.seed, options.seed + options.nests)
    trials = [(try_nests, seeds[at : at + BATCH]) for at in range(0, len(seeds), BATCH)]
    trials += [(try_kernel, options.seed + k) for k in range(options.kernels)]
    failures = 0
    for trial, seed in trials:
        with tempfile.TemporaryDirectory() as folder:
            try:
                trial(options, Path(folder), seed)
            except AssertionError as failure:
                print(f"{trial.__name__} {seed} fails: {failure}", flush=True)
                failures += 1
    print(", ".join(f"{count} {name}" for name, count in sorted(options.counts.items())))
    outcomes = {name.split()[1] for name in options.counts}
    return failures > 0 or outcomes != {"accepted", "refused"}


if __name__ == "__main__":
    sys.exit(main())
