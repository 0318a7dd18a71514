"""Seeded random models with nested loops and branches, on one stream and on many.

Threads often decline a task that is ready, so each run takes the tasks in another order.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
from control_cases import random_feeds, random_model
from support import assert_same, check_seeds, firth, floats, run_onnxruntime

FICKLE = """
static inline int is_fickle(void) {
    static _Thread_local unsigned state;
    state = state * 1103515245 + 12345;
    return (state >> 16) % 4;
}
#define __atomic_compare_exchange_n(...) (!is_fickle() && __atomic_compare_exchange_n(__VA_ARGS__))
"""


def inexact(feeds):
    return feeds | {name: floats(*feeds[name].shape) for name in ("x", "xs")}


def check(seed):
    proto = random_model(seed, length=4)
    one = firth.InferenceSession(proto, streams=1, threads=1)
    many = [
        firth.InferenceSession(proto, streams=(2, 4, 16)[seed % 3], threads=threads)
        for threads in (1, 2, 5)
    ]
    for feeds in map(random_feeds, range(4)):
        cases = (feeds, run_onnxruntime(proto, feeds)), (inexact(feeds), None)
        for given, wanted in cases:
            in_turn = one.run(None, given)
            for got, want in zip(in_turn, wanted or in_turn, strict=True):
                assert_same(got, np.asarray(want))
            for session in many * 5:
                for got, want in zip(session.run(None, given), in_turn, strict=True):
                    assert got.shape == want.shape and got.tobytes() == want.tobytes()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "fickle.h").write_text(FICKLE)
        os.environ["FIRTH_CFLAGS"] += f" -include {folder}/fickle.h"
        check_seeds(check, range(3))
