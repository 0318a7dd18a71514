"""Under mpirun, on this host and through shared memory alone."""

import os
import re
import shlex
import shutil
import signal
import unittest
from pathlib import Path

import numpy as np
from training import TrainingTest, cli, layers, node, normal, with_batch_norm

HAS_MPI = shutil.which("mpirun") and Path(cli.FIRTH).with_name("libfirth_mpi.so").exists()
MPIRUN = [
    *shlex.split("mpirun --allow-run-as-root --oversubscribe --bind-to none --host localhost:3"),
    *shlex.split("--mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"),
    *shlex.split("--mca btl_vader_single_copy_mechanism none --mca odls_base_sigkill_timeout 0"),
]
WORDS = ["--batch", "5", "--validate", "0.1", "--lr", "0.01", "--clip", "1"]
WIDE = 4000  # so that two gradients are summed apart from the buckets, one as a long array
WATCHED_COMPILER = """
case "$*" in *-shared*) echo $OMPI_COMM_WORLD_RANK >>log; esac
for word; do case $word in *.c) cat "$word" >>code; esac; done
exec cc "$@"
"""


@unittest.skipUnless(HAS_MPI, "needs MPI")
class RanksTest(TrainingTest):
    def setUp(self):
        super().setUp()
        self.environment["LSAN_OPTIONS"] = "detect_leaks=0"  # MPI's own
        norm, weights = with_batch_norm(self.w)
        norm.output[0] = "n"
        weights |= {"w3": normal(5, WIDE), "w2": normal(WIDE, 3) / WIDE}
        self.put_model(
            layers(norm, node("Dropout", "n", "d"), node("MatMul", "d,w3", "g")), weights
        )
        # 21 rows for training and 2 for validation, so each of them leaves a rank without any.
        self.x = normal(23, 3)
        self.save(x=self.x, target=normal(23, 3, seed=1))

    def launch(self, ranks, *words):
        process = self.start(*MPIRUN, "-n", str(ranks), cli.FIRTH, *self.words(*WORDS, *words))
        self.addCleanup(process.terminate)
        return process

    def assert_matches_one_rank(self, *words):
        # In double, only the order of the sums differs.
        self.train(*WORDS, *words, out="alone")
        for column in "loss", "validation_loss":
            np.testing.assert_allclose(self.metrics(column), self.metrics(column, "alone"), 1e-9)
        trained = self.weights()
        for name, values in self.weights("alone").items():
            np.testing.assert_allclose(trained[name], values, atol=1e-8, err_msg=name)

    def start_long_run(self):
        process = self.launch(2, "--epochs", "1000000000")
        self.wait_for_steps(process, 10)
        threads = Path(f"/proc/{process.pid}/task").iterdir()
        ranks = [int(id) for thread in threads for id in (thread / "children").read_text().split()]
        self.assertEqual(len(ranks), 2)
        return process, ranks

    def test_three_ranks_match_one_compile_once_and_overlap(self):
        self.environment["FIRTH_CACHE"] = str(self.folder / "cache")
        self.environment["FIRTH_CC"] = self.script("cc.sh", WATCHED_COMPILER)
        printed = self.finish(self.launch(3, "--epochs", "2")).stdout
        self.assertEqual(printed.count("epoch 2/2"), 1)
        self.assertEqual(set(self.bytes_of("log").split()), {b"0"})
        # The last layer's gradient is on its way before the first layer's is computed.
        code = self.bytes_of("code").decode()
        events = r"start_sum.*d_net_w2", r"kernel.*d_net_w1", r"start_sum.*d_net_w1"
        self.assertRegex(code, r"[\s\S]*".join(events))
        self.environment["FIRTH_CACHE"] = self.cache
        del self.environment["FIRTH_CC"]
        self.assert_matches_one_rank("--epochs", "2")

    def test_a_signal_to_one_rank_stops_both_and_they_resume(self):
        process, ranks = self.start_long_run()
        os.kill(ranks[1], signal.SIGTERM)
        step = int(re.search(r"holds step (\d+)", process.communicate()[1])[1])
        self.assertNotEqual(process.returncode, 0)
        steps = "--steps", str(step + 7)
        self.finish(self.launch(2, *steps, "--resume"))
        resumed = self.bytes_of("out.onnx")
        self.finish(self.launch(2, *steps))
        self.assertEqual(resumed, self.bytes_of("out.onnx"))

    def test_a_killed_rank_ends_the_job(self):
        process, ranks = self.start_long_run()
        os.kill(ranks[1], signal.SIGKILL)
        process.communicate()
        self.assertNotEqual(process.returncode, 0)
        steps = self.bytes_of("out.metrics.csv").count(b"\n") + 10
        self.assertIn("resuming", self.train(*WORDS, "--steps", str(steps), "--resume").stdout)

    def test_a_fault_is_told_once(self):
        errors = self.finish(self.launch(2, "--learn", "nothing"), 1).stderr
        self.assertEqual(errors.count("error:"), 1, errors)
        self.x[4, 1] = np.nan  # in the second rank's share
        self.save(x=self.x)
        errors = self.finish(self.launch(2, "--no-shuffle"), 1).stderr
        self.assertEqual(errors.count("error:"), 1, errors)
        self.assertRegex(errors, "x.npy.*row 4.*NaN")


if __name__ == "__main__":
    unittest.main()
