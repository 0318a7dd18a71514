"""A full disk, a quota or a kill at each write: the old files stay, or the new ones are right."""

import errno
import itertools
import os
import resource
import shutil
import signal
import unittest

from support import FIRTH, HERE, MishapTest, X, cli, embed, weights

LEVELS = [str(HERE.parent / "embed/sources" / name) for name in ("levels.mlir", "level.c")]
RUN = "run", "net.onnx", "x=x.npy", "-o", "out"
BUILD = "build", "net.onnx", "--weights", "out/net.weights", "-o", "out/net.c"
OLD = b"FIRTH_BUILT_BEFORE"  # a header without such a guard would not be replaced


class Writing(MishapTest):
    def outputs(self):
        return {p.name: p.read_bytes() for p in (self.folder / "out").glob("[!.]*")}

    def start_again(self, names, keeps_cache):
        for name in names:
            self.write(f"out/{name}", OLD)
        (self.folder / "mishap").unlink(missing_ok=True)
        for entry in [] if keeps_cache else self.entries.glob("[!.]*"):
            entry.unlink()

    def sweep(self, words, causes, keeps_cache=False):
        """Yields how each attempt ended, with the files that it changed."""
        (self.folder / "out").mkdir(exist_ok=True)
        self.firth(*words)
        right = self.outputs()
        for count, cause in enumerate(itertools.cycle(causes), 1):
            self.start_again(right, keeps_cache)
            status, _, errors = self.attempt(*words, **self.shim(MISHAP=f"{count} {cause}"))
            changed = {name: now for name, now in self.outputs().items() if now != OLD}
            self.assertEqual(self.outputs().keys(), right.keys())
            self.assertEqual(changed, {name: right[name] for name in changed}, count)
            if status == 0:
                self.assertEqual(changed.keys(), right.keys(), count)
            if not (self.folder / "mishap").exists():
                break
            yield status, errors, changed
        self.assertEqual((status, self.litter()), (0, []))
        self.assertGreater(count, 3 * len(right))

    def assert_all_or_nothing(self, words, **options):
        for status, errors, changed in self.sweep(words, (errno.ENOSPC, errno.EDQUOT), **options):
            self.assertEqual(self.litter(), [])
            if status:
                self.assertEqual((status, changed), (1, {}), errors)
                self.assertRegex(errors, "error: cannot .*(No space left|quota exceeded)")

    def test_a_run_with_an_empty_cache(self):
        self.assert_all_or_nothing(RUN)
        self.assert_same(cli.np.load(self.folder / "out/z.npy"), -X @ weights(0))

    def test_a_set_of_built_files(self):
        self.assert_all_or_nothing(BUILD)

    def test_a_stream(self):
        self.assert_all_or_nothing(("run", *LEVELS, "x=x.npy", "-o", "out"), keeps_cache=True)

    def test_kills_leave_whole_files_and_the_next_run_sweeps_up(self):
        for status, _, _ in self.sweep(RUN, [0]):
            self.assertEqual(status, -signal.SIGKILL)
            litter = [(p.parent, p.name.split("-")[2]) for p in self.litter()]
            self.assertEqual(len(set(litter)), len({place for place, _ in litter}))

    def test_built_code_is_never_newer_than_its_header(self):
        sweep = self.sweep(("build", "k.c", "-o", "out/k.c"), [0])
        self.assertEqual({tuple(changed) for _, _, changed in sweep}, {(), ("k.h",)})

    def test_a_checkpoint_and_a_trained_model(self):
        self.write("net.onnx", embed.mlp([4, 1]).SerializeToString())
        self.save(x=cli.floats(4, 4), target=cli.floats(4, 1))
        words = "train", "net.onnx", "x=x.npy", "target=target.npy", "--steps", "2", "--batch", "2"
        words += "--loss", "mse", "-o", "out/net.onnx"
        (self.folder / "out").mkdir()
        self.firth(*words)
        trained, resumed = self.outputs()["net.onnx"], {None}
        for count in itertools.count(1):
            shutil.rmtree(self.folder / "out")
            self.start_again(["net.onnx"], keeps_cache=True)
            status, _, errors = self.attempt(*words, **self.shim(MISHAP=f"{count} {errno.ENOSPC}"))
            self.assertIn(self.outputs()["net.onnx"], (OLD, trained) if status else (trained,))
            self.assertEqual(self.litter(), [])
            if status:
                self.assertIn("No space left", errors)
            if (
                status
                and (saved := self.outputs().get("net.checkpoint.safetensors")) not in resumed
            ):
                resumed.add(saved)
                self.firth(*words, "--resume")
                self.assertEqual(self.outputs()["net.onnx"], trained)
            if not (self.folder / "mishap").exists():
                break
        self.assertTrue(count > 10 and len(resumed) > 1)

    def test_firth_cc_leaves_a_right_object_or_none(self):
        self.write("scale.c", cli.SCALE)
        failures = 0
        for count in itertools.count(1):
            self.start_again([], keeps_cache=True)
            words = "cc", "-O2", "-c", "scale.c"
            status, _, errors = self.attempt(*words, **self.shim(MISHAP=f"{count} {errno.ENOSPC}"))
            self.assertEqual(self.litter(), [])
            if status:
                failures += 1
                self.assertIn("No space left", errors)
                self.assertFalse((self.folder / "scale.o").exists())
            else:
                self.assertIn(" T scale\n", self.finish(self.start("nm", "scale.o")).stdout)
                (self.folder / "scale.o").unlink()
            if not (self.folder / "mishap").exists():
                break
        self.assertGreater(failures, 0)


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class Destinations(MishapTest):
    def test_a_log_behind_standard_output_is_kept(self):
        self.write("log", "before\n")
        script = '{ "$@"; echo after; } >> log'
        self.finish(
            self.launch("sh", "-c", script, "sh", FIRTH, "show", "k.c", "-o", "/dev/stdout"), 0
        )
        shown = self.firth("show", "k.c").stdout
        self.assertEqual((self.folder / "log").read_text(), f"before\n{shown}after\n")

    def test_a_link_to_a_file_that_is_not_there_yet(self):
        (self.folder / "made").mkdir()
        (self.folder / "link").symlink_to("made/new")
        self.firth("show", "k.c", "-o", "link")
        self.assertEqual((self.folder / "made/new").read_text(), self.firth("show", "k.c").stdout)

    def test_a_shared_folder_gives_its_group(self):
        groups = {100} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
        if not groups:
            self.skipTest("this user has one group")
        (self.folder / "shared").mkdir()
        os.chown(self.folder / "shared", -1, min(groups))
        (self.folder / "shared").chmod(0o2770)
        self.firth("show", "k.c", "-o", "shared/k.txt")
        self.assertEqual((self.folder / "shared/k.txt").stat().st_gid, min(groups))


class Limits(MishapTest):
    """Here the kernel itself refuses, and the real compiler meets that too."""

    def test_the_command(self):
        del self.environment["FIRTH_CC"]
        self.write("out/net.so", OLD)
        for size, words in itertools.product(
            (0, 12000), (RUN, ("build", "k.c", "-o", "out/net.so"))
        ):
            status, _, errors = self.attempt(*words, before=limit_files(size))
            self.assertEqual(status, 1, errors)
            self.assertRegex(errors, "File too large|File size limit exceeded")
            self.assertEqual(self.litter(), [])
        self.assertEqual([p.read_bytes() for p in (self.folder / "out").iterdir()], [OLD])
        self.assert_answers()

    def test_a_host_survives_and_can_try_again(self):
        program = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # as in a C program
most = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
for size in 0, most:
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, most))
    try:
        print(firth.InferenceSession("net.onnx").run(["y"], {"x": x})[0].tolist())
    except firth.Error as error:
        print(error)
"""
        refusal, answer = self.finish(self.python(program)).stdout.splitlines()
        self.assertIn("File too large", refusal)
        self.assertEqual((answer, self.litter()), (str((X @ weights(0)).tolist()), []))

    def test_standard_output(self):
        stream = "run", *LEVELS, "x=x.npy", "-o", "-"
        for words in ("run", "k.c"), ("show", "k.c", "--as", "c"), stream, ("--version",):
            process = self.launch("sh", "-c", 'exec "$@" > /dev/full', "sh", FIRTH, *words)
            self.assertIn("No space left", self.finish(process, 1).stderr)


if __name__ == "__main__":
    unittest.main()
