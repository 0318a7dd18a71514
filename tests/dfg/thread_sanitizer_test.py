"""Built networks under ThreadSanitizer, each on three threads for each of two of the host's."""

import unittest

import numpy as np
from kahn.network import Channel, Network, Process, simulate
from kahn.sources import SCALARS, Sources
from support import ROOT, NetworkTest

SANITIZE = "cc", "-O1", "-fsanitize=thread", "-pthread"
TEAMS = ROOT / "tests/plain_teams.c"
RACE = 66

CLAIM = """
long long claim_share(long long *next);
#define __atomic_fetch_add(next, one, order) claim_share(next)
"""

SHARES = """
#include <sched.h>
#include <stdlib.h>

int omp_get_num_threads(void);

/* No thread takes a second share until each has one. Relaxed atomics order nothing else. */
long long claim_share(long long *next) {
    int size = omp_get_num_threads();
    long long share = __atomic_fetch_add(next, 1, __ATOMIC_RELAXED);
    if (share >= size) return share;
    while (__atomic_load_n(next, __ATOMIC_RELAXED) < size) sched_yield();
    return getenv("SAME_SHARE") ? 0 : share;
}
"""

HOST = """
#include "built.h"
#include <pthread.h>
#include <stdio.h>

enum { ROOM = 4 * COUNT, PIECE = COUNT / 2 };
static NUMBER x[COUNT];
extern int teams_started;

static void *run(void *name) {
    static _Thread_local NUMBER y[ROOM];
    top_flow *flow;
    int64_t total = 0, count;
    int status = top_open_flow(&flow);
    for (int at = 0; at <= COUNT; at += PIECE, total += count) {
        status |= at < COUNT ? top_push_tokens(flow, 0, x + at, PIECE) : top_end_input(flow, 0);
        status |= top_pull_tokens(flow, 0, y + total, ROOM - total, &count);
    }
    top_close_flow(flow);
    FILE *file = fopen(name, "wb");
    fwrite(y, sizeof *y, status ? 0 : total, file);
    return fclose(file), NULL;
}

int main(void) {
    pthread_t other;
    for (int i = 0; i < COUNT; i++) x[i] = i * 37 % 251;
    pthread_create(&other, NULL, run, "first");
    run("second");
    pthread_join(other, NULL);
    printf("%d", teams_started);
}
"""

COUNT = 24000

TRANSPOSE = """\
while True:
    m = scalars(12)
    for k in range(12):
        m[k] = yield 'a'
    for i in range(3):
        for j in range(4):
            yield 'y', m[j * 3 + i]"""
LOOK_UP = "while True:\n    x = yield 'a'\n    yield 'y', (look_up(x) * x) & 255"
TOTAL = "s = 0\nwhile True:\n    x = yield 'a'\n    s = (s + x) & 255\n    yield 'y', s"
FILTER = "while True:\n    x = yield 'a'\n    if x < 200:\n        yield 'y', x"
REPEAT = "while True:\n    x = yield 'a'\n    for k in range(x & 3):\n        yield 'y', x + k"


def chain(*bodies):
    channels = [Channel(f"c{k}", source=None if k else "x") for k in range(len(bodies) + 1)]
    processes = [
        Process(f"stage{k}", body, {"a": channels[k]}, {"y": channels[k + 1]})
        for k, body in enumerate(bodies)
    ]
    return Network({"x": np.arange(COUNT) * 37 % 251}, channels, processes, channels[-1:])


class Races(NetworkTest):
    def setUp(self):
        super().setUp()
        self.environment["TSAN_OPTIONS"] = f"halt_on_error=1 exitcode={RACE}"
        self.write("probe.c", "int main(void) { return 0; }")
        probe = self.start("sh", "-c", f"{' '.join(SANITIZE)} probe.c -o probe && ./probe")
        errors = probe.communicate()[1]
        if probe.returncode:
            self.skipTest(f"ThreadSanitizer cannot run here: {errors}")

    def build(self, sources):
        self.firth("build", *self.sources(sources.mlir(), sources.c), "-o", "built.c")
        eager = "-fopenmp", "-DFIRTH_GRAIN=1", "-include", self.write("claim.h", CLAIM)
        self.finish(self.start(*SANITIZE, *eager, "-c", "built.c"))
        sizes = f"-DNUMBER={SCALARS[sources.scalar][1]}", f"-DCOUNT={COUNT}"
        files = self.write("host.c", HOST), self.write("shares.c", SHARES), "built.o"
        self.finish(self.start(*SANITIZE, *sizes, *files, TEAMS, "-lm", "-o", "host"))

    def check_chain(self, *bodies):
        sources = Sources(chain(*bodies), seed=0)
        self.build(sources)
        teams = int(self.finish(self.start("./host")).stdout)
        self.assertGreater(teams, 0)
        expected = np.array(simulate(sources.network).results[0], sources.dtype)
        for name in ("first", "second"):
            self.assert_same(np.fromfile(self.folder / name, sources.dtype), expected)

        # The sanitizer does see into the network: it notices when threads do the same work.
        self.environment["SAME_SHARE"] = "1"
        self.assertIn("data race", self.finish(self.start("./host"), RACE).stderr)

    def test_fused_rounds_shared_among_threads(self):
        self.check_chain(LOOK_UP, TRANSPOSE, LOOK_UP)

    def test_machines_and_fused_parts_in_a_pipeline(self):
        self.check_chain(LOOK_UP, FILTER, TOTAL, REPEAT, LOOK_UP)


if __name__ == "__main__":
    unittest.main()
