"""The streams of built models under ThreadSanitizer, called from two of the host's threads."""

import os
import subprocess
import unittest

from control_cases import random_feeds, random_model
from support import ROOT, ModelTest, run_onnxruntime

SANITIZE = "cc", "-O0", "-fsanitize=thread", "-pthread"
RACE = 66
FIRST_SEED = int(os.environ.get("FIRTH_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("FIRTH_CASES", "6")))

# A stream's state is twice its next task, so each task goes to another thread than the last.
IN_ROTATION = """
int omp_get_thread_num(void);
#define __atomic_compare_exchange_n(at, old, new, ...) \\
    ((new < *(old) || *(old) / 2 % 2 == omp_get_thread_num() % 2) && \\
     __atomic_compare_exchange_n(at, old, new, __VA_ARGS__))
"""

HOST = """
#include <pthread.h>
#include <stdio.h>

extern int teams_started;

static void *run(void *sums) {
    float *next = sums;
    int status = 0;
    CALLS
    return status ? sums : NULL;
}

int main(void) {
    static float sums[2][COUNT];
    pthread_t other;
    void *failure;
    pthread_create(&other, NULL, run, sums[0]);
    if (run(sums[1]) || pthread_join(other, &failure) || failure) return 1;
    for (int i = 0; i < 2 * COUNT; i++) printf("%.0f ", sums[i / COUNT][i % COUNT]);
    printf("%d", teams_started);
}
"""


def spell_call(name, feeds):
    types = {"b": "_Bool", "i": "int64_t", "f": "float"}
    arrays = (
        f"({types[a.dtype.kind]}[]){{{''.join(f'{int(v)}, ' for v in a.flat)}0}}"
        for a in feeds.values()
    )
    return f"status |= {name}({len(feeds['xs'])}, {', '.join(arrays)}, next++);"


class Races(ModelTest):
    def setUp(self):
        self.home = self.folder()
        probe = self.write("probe.c", "int main(void) { return 0; }")
        self.execute([*SANITIZE, probe, "-o", self.home / "probe"])
        done = subprocess.run([self.home / "probe"], capture_output=True, text=True)
        if done.returncode:
            self.skipTest(f"ThreadSanitizer cannot run here: {done.stderr}")

    def write(self, name, text):
        (self.home / name).write_text(text)
        return self.home / name

    def run_host(self, sources, *flags, status=0):
        flags = "-fopenmp", "-include", self.write("rotation.h", IN_ROTATION), *flags
        for source in sources:
            self.execute([*SANITIZE, *flags, "-c", source, "-o", source.with_suffix(".o")])
        files = self.home / "host.c", ROOT / "tests/plain_teams.c", *self.home.glob("*.o")
        self.execute([*SANITIZE, *files, "-lm", "-o", self.home / "host"])
        options = f"halt_on_error=1 exitcode={RACE}"
        return self.execute([self.home / "host"], status, TSAN_OPTIONS=options)

    def test_random_loops_and_branches(self):
        sources, calls, wanted = [], [], []
        for seed in SEEDS:
            proto, name = random_model(seed, length=4, is_summed=True), f"net{seed}"
            sources.append(self.home / f"{name}.c")
            self.command(
                "build", self.save(proto, f"{name}.onnx"), "--streams=4", "-o", sources[-1]
            )
            for feeds in map(random_feeds, range(4)):
                calls.append(spell_call(name, feeds))
                wanted.append(int(run_onnxruntime(proto, feeds)[0]))
        headers = "".join(f'#include "{source.stem}.h"\n' for source in sources)
        host = HOST.replace("CALLS", "\n".join(calls)).replace("COUNT", str(len(calls)))
        self.write("host.c", headers + host)

        *sums, teams = map(int, self.run_host(sources, "-DFIRTH_GRAIN=1").stdout.split())
        self.assertEqual(sums, 2 * wanted)
        self.assertGreater(teams, len(calls))

        # The sanitizer does see into the tasks: it notices when signals order nothing.
        relaxed = "-U__ATOMIC_ACQUIRE", "-D__ATOMIC_ACQUIRE=__ATOMIC_RELAXED"
        self.assertIn("data race", self.run_host(sources[:1], *relaxed, status=RACE).stderr)


if __name__ == "__main__":
    unittest.main()
