"""The cache: where it is, whose it is, how large it gets, and what becomes of damage."""

import os
import stat
import time
import unittest

import numpy as np
from support import FIRTH, MishapTest, X, cli, obey_permissions, product, weights

OWN = f"firth-{os.geteuid()}"
KINDS = [".model", ".ports", ".reach", ".so"]


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def kinds_in(folder):
    return sorted(path.suffix for path in folder.iterdir())


class Places(MishapTest):
    def test_the_first_usual_place_that_will_do(self):
        self.environment["FIRTH_CACHE"] = ""
        self.assert_answers(XDG_CACHE_HOME="xdg")
        self.assert_answers(XDG_CACHE_HOME="k.c")
        self.assert_answers(HOME=None)
        for place in "xdg/firth", "home/.cache/firth", f"tmp/{OWN}":
            self.assertEqual(kinds_in(self.folder / place), KINDS)
        (self.folder / "locked").mkdir(0o500)
        (self.folder / "theirs").mkdir()
        self.compilations()
        self.assert_answers(HOME="locked", before=obey_permissions)
        self.assert_answers(HOME="theirs", **self.shim(FOREIGN="theirs"))
        self.assert_answers(HOME="bare", **self.shim(NOEXEC=self.folder / "bare"))
        self.assertEqual((self.compilations(), os.listdir(self.folder / "theirs")), (0, []))

    def test_a_named_place_that_will_not_do_is_an_error(self):
        advice = "set FIRTH_CACHE to another folder"
        self.assert_refused("k.c", "File exists", advice, FIRTH_CACHE="k.c")
        self.assert_refused("Not a directory", advice, FIRTH_CACHE="k.c/cache")
        self.assert_refused("noexec", advice, **self.shim(NOEXEC=self.entries))
        self.assert_refused("another user's", advice, **self.shim(FOREIGN=self.entries))
        self.assert_refused("FIRTH_CACHE_LIMIT", FIRTH_CACHE_LIMIT="much")

    def test_a_read_only_cache_serves_what_it_has(self):
        self.assert_answers()
        self.entries.chmod(0o500)
        self.addCleanup(self.entries.chmod, 0o700)
        self.assert_answers(before=obey_permissions)
        self.write("k.c", "int other(void) { return 1; }")
        self.write("net.onnx", product(1))
        self.assert_refused("cannot write to the cache: Permission denied", before=obey_permissions)

    def test_building_needs_no_cache_and_loads_nothing_from_a_noexec_folder(self):
        words = "build", "net.onnx", "-o", "out/net.c"
        (self.folder / "out").mkdir()
        self.finish(self.launch(FIRTH, *words, FIRTH_CACHE="k.c", **self.shim(NOEXEC="out")))
        self.finish(self.launch(FIRTH, *words, **self.shim(NOEXEC=self.scratch)))
        self.assert_answers(**self.shim(NOEXEC=self.scratch))


class Privacy(MishapTest):
    def test_modes_whatever_the_umask(self):
        for mask in 0, 0o177:
            cache = self.folder / f"above{mask}/cache"
            (self.folder / "out").mkdir(exist_ok=True)
            self.assert_answers(FIRTH_CACHE=str(cache), before=lambda m=mask: os.umask(m))
            self.assertEqual((mode_of(cache.parent), mode_of(cache)), (0o700, 0o700))
            self.assertEqual([mode_of(path) for path in cache.iterdir()], [0o600] * 4)

    def test_a_folder_that_others_can_enter_is_left_alone(self):
        self.assert_answers()
        first = self.compilations()
        self.entries.chmod(0o777)
        self.assert_answers()
        self.assertEqual((self.compilations(), mode_of(self.entries)), (first, 0o777))
        self.assertEqual(
            (kinds_in(self.entries / OWN), mode_of(self.entries / OWN)), (KINDS, 0o700)
        )
        self.assert_refused("not yours alone", **self.shim(FOREIGN=self.entries / OWN))
        (self.entries / OWN).chmod(0o770)
        self.assert_refused("not yours alone")

    def test_nothing_is_compiled_where_others_could_swap_it(self):
        self.environment["FIRTH_CC"] = self.script("telling-cc", 'echo "$TMPDIR" >&2; exit 1')
        for mode, place in (0o1777, self.scratch), (0o777, self.entries):
            self.scratch.chmod(mode)
            self.assert_fails(["build", "k.c", "-o", "k.so"], f"{place}/.firth-")

    def test_no_code_is_loaded_that_another_could_have_written(self):
        self.assert_answers()
        for kind in ".so", ".model":
            [entry] = self.entries.glob(f"*{kind}")
            entry.chmod(0o620)
            os.link(entry, self.folder / f"writable{kind}")
            self.assert_answers()
            self.assertFalse(entry.samefile(self.folder / f"writable{kind}"))
            os.link(entry, self.folder / f"theirs{kind}")
            self.assert_answers(**self.shim(FOREIGN=f"theirs{kind}"))
            self.assertFalse(entry.samefile(self.folder / f"theirs{kind}"))


def flip_bit(contents, at):
    return contents[:at] + bytes([contents[at] ^ 0x40]) + contents[at + 1 :]


# The rule's function calls a model, whose library is an entry of its own.
RULED = """
int net(const float *x, float *y, float *z);
float first(float a) {
    float x[4] = {a}, y[4], z[4];
    net(x, y, z);
    return y[0];
}
float first_vjp(float a, float d_return, float *d_a) {
    *d_a = d_return * first(1);
    return first(a);
}
float outer(float a) { return first(a * a); }
"""


class Damage(MishapTest):
    def test_each_kind_is_mended(self):
        self.assert_answers()
        whole = {path: path.read_bytes() for path in sorted(self.entries.iterdir())}
        others = dict(zip(whole, reversed(whole.values()), strict=True))
        weight = weights(0)[0].tobytes()
        self.assertTrue(any(weight in contents for contents in whole.values()))
        bystander = self.write("bystander", "untouched")
        for damage in (
            lambda path, b: path.write_bytes(b[: len(b) // 2]),
            lambda path, b: path.write_bytes(b""),
            lambda path, b: path.write_bytes(bytes(len(b))),
            lambda path, b: path.write_bytes(flip_bit(b, len(b) // 3)),
            lambda path, b: path.write_bytes(flip_bit(b, b.find(weight) + 3)),
            lambda path, b: path.write_bytes(others[path]),
            lambda path, b: (path / "inner/most").mkdir(parents=True),
            lambda path, b: path.symlink_to(bystander),
            lambda path, b: os.mkfifo(path),
        ):
            for path, contents in whole.items():
                path.unlink()
                damage(path, contents)
                if not path.is_symlink():
                    path.chmod(0o700)
            self.assert_answers()
            self.assertEqual({path: path.read_bytes() for path in self.entries.iterdir()}, whole)
        self.assertEqual(bystander.read_text(), "untouched")

    def test_one_model_cannot_pass_for_another(self):
        self.assert_answers()
        [first] = self.entries.glob("*.model")
        self.write("other.onnx", product(1))
        self.results("other.onnx", "x=x.npy")
        [second] = set(self.entries.glob("*.model")) - {first}
        first.write_bytes(second.read_bytes())
        self.assert_answers()

    def test_a_library_that_an_entry_loads_is_checked_too(self):
        self.write("ruled.c", RULED)
        self.environment["FIRTH_CC"] = "cc"  # what it writes depends on more than the source
        words = "ruled.c", "net.onnx", "--entry", "outer", "--vjp", "a", "a=3"
        for _ in range(2):
            self.assertEqual(self.results(*words)["d_a"], 6 * weights(0)[0, 0])
            for library in self.entries.glob("*.so"):
                library.write_bytes(bytes(100))


class Size(MishapTest):
    def plant(self, name, size, days):
        path = self.write(f"cache/{name}", bytes(size))
        for each in path, path.parent:
            os.utime(each, (time.time() - days * 86400,) * 2)
        return path

    def test_what_was_used_longest_ago_goes_first_and_leftovers_count(self):
        self.assert_answers()
        in_use = list(self.entries.iterdir())
        for path in in_use:
            os.utime(path, (0, 0))
        self.assert_answers()
        older, newer = (self.plant(f"{n:032}.so", 400_000, 3 - n) for n in (1, 2))
        others = "notes.txt", ".firth-output/x", "a" * 32 + ".jpg"
        foreign = [self.plant(name, 2_000_000, 9) for name in others]
        from_afar = ".firth-00000000-00000001-{}/draft"
        abandoned = self.plant(from_afar.format("abcdef"), 400_000, 2)
        recent = self.plant(from_afar.format("ghijkl"), 400_000, 0)
        self.write("net.onnx", product(1))
        self.environment["FIRTH_CACHE_LIMIT"] = "1"
        self.results("net.onnx", "x=x.npy")
        self.assertEqual([path.exists() for path in (older, abandoned)], [False, False])
        self.assertTrue(all(path.exists() for path in (newer, recent, *foreign, *in_use)))

    def test_small_entries_are_bounded_by_their_number(self):
        self.entries.mkdir(0o700)
        empty = self.plant("0" * 32 + ".so", 0, 1)
        for number in range(1, 10_010):
            os.link(empty, self.entries / f"{number:032}.so")
        self.firth("run", "k.c")
        self.assertEqual(len(os.listdir(self.entries)), 10_000)

    def test_a_burst_from_one_host_stays_within_the_limit(self):
        for seed in range(10):
            self.write(f"{seed}.onnx", product(seed, width=16384))
        program = """
import pathlib, shutil
kept = firth.InferenceSession("net.onnx")
[held] = pathlib.Path("cache").glob("*.model")
for seed in range(10):
    np.save(f"{seed}.npy", firth.InferenceSession(f"{seed}.onnx").run(["y"], {"x": x})[0])
    print(sum(path.stat().st_size for path in pathlib.Path("cache").iterdir()))
assert held.exists()
shutil.rmtree("cache")
np.save("kept.npy", kept.run(["y"], {"x": x})[0])
"""
        sizes = self.finish(self.python(program, FIRTH_CACHE_LIMIT="1")).stdout.split()
        self.assertTrue(2**19 < max(map(int, sizes)) <= 2**20, sizes)
        for seed in range(10):
            self.assert_same(np.load(self.folder / f"{seed}.npy"), X @ weights(seed, 16384))
        self.assert_same(np.load(self.folder / "kept.npy"), X @ weights(0))

    def test_sixteen_processes_while_each_evicts_all_that_it_can(self):
        jobs = []
        for kind in range(2):
            self.write(f"{kind}.onnx", product(kind))
            self.write(f"{kind}.c", cli.SCALE.replace("a *", f"{kind + 2} *"))
            jobs += [
                ([f"{kind}.onnx"], X @ weights(kind)),
                ([f"{kind}.c", "a=0"], (kind + 2) * X[0]),
            ]
        self.save("flat", x=X[0])
        for limit, copies in ("", 1), ("0", 4):
            running = []
            for number, (words, _) in enumerate(jobs * copies):
                x = "x=flat/x.npy" if words[0].endswith(".c") else "x=x.npy"
                command = FIRTH, "run", *words, x, "-o", f"out{number}"
                running.append(self.launch(*command, FIRTH_CACHE_LIMIT=limit))
            for number, process in enumerate(running):
                self.finish(process)
                self.assert_same(np.load(self.folder / f"out{number}/y.npy"), jobs[number % 4][1])
            self.assertEqual(self.litter(), [])
            for entry in self.entries.iterdir():
                entry.unlink()


if __name__ == "__main__":
    unittest.main()
