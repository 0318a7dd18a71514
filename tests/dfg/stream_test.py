"""Streams through pipes and raw files. A deadline stands for a deadlock, and times nothing."""

import gzip
import io
import os
import signal
import subprocess
import sys
import threading
import unittest
import wave

import numpy as np
from small_networks import ADDER, APART, MIXER, REPEATER, SIEVE, integers, mixed, mixer_inputs
from support import FIRTH, INTERPRETED, NetworkTest

DEADLINE = 120

# A child's peak starts at the size of its parent, so a small one stands between us and the program.
PEAK = """\
import os, sys
usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)[2]
print(usage.ru_maxrss)
"""


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


class StreamTest(NetworkTest):
    def launch(self, network, *words, launcher=()):
        process = subprocess.Popen(
            [*launcher, FIRTH, "run", *self.sources(network), *words],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        watchdog = threading.Timer(DEADLINE, process.kill)
        watchdog.start()
        self.addCleanup(watchdog.cancel)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def conclude(self, process, feed=b"", status=0):
        output, errors = process.communicate(feed)
        self.assertEqual(process.returncode, status, errors)
        return output, errors.decode()

    def fifos(self, *names):
        for name in names:
            os.mkfifo(self.folder / name)
        return [f"{name}={name}" for name in names]

    def open_fifo(self, name):
        """Opening it both ways does not wait for the program, in case that has failed."""
        with open(self.folder / name, "r+b", buffering=0):
            return open(self.folder / name, "wb", buffering=0)


class FormatTest(StreamTest):
    def test_standard_input_holds_npy_or_raw_tokens(self):
        x = integers(100)
        magic = np.frombuffer(b"\x93NUMP???", np.int32)
        for name, feed, tokens in (
            ("-", x.tobytes(), x),
            ("/dev/stdin", npy(x.reshape(4, 25)), x),
            ("-", npy(x[:7]) + npy(x[:0]) + npy(x[7:].astype(">i4")), x),
            ("-", magic.tobytes(), magic),
            ("-", b"", x[:0]),
        ):
            output, _ = self.conclude(
                self.launch(SIEVE, *INTERPRETED, f"x={name}", "-o", "-"), feed
            )
            self.assertEqual(output, tokens[tokens % 2 == 1].tobytes())

    def test_a_damaged_stream_leaves_no_file(self):
        x = integers(10)
        for feed, phrase in (
            (x.tobytes()[:-1], "ends inside a token"),
            (npy(x)[:-4], "cut off"),
            (npy(x)[:30], "cut off"),
            (npy(x) + b"more", "extra bytes"),
            (npy(np.float32(x)), "not float32"),
            (npy(x.reshape(2, 5).T), "Fortran order"),
        ):
            process = self.launch(SIEVE, *INTERPRETED, "x=-", "-o", "out")
            self.assertRegex(self.conclude(process, feed, 1)[1], f"^standard input: .*{phrase}")
            self.assertEqual(os.listdir(self.folder / "out"), [])

    def test_each_result_goes_its_own_way(self):
        inputs = mixer_inputs(4)
        total, w = mixed(**inputs).values()
        self.write("x.raw", inputs["x"].tobytes())
        words = *INTERPRETED, "x=x.raw", *self.save(v=inputs["v"])
        self.conclude(self.launch(MIXER, *words, "-o", "total=t.npy", "-o", "w=w.bin"))
        self.assert_same(np.load(self.folder / "t.npy"), total)
        self.assertEqual((self.folder / "w.bin").read_bytes(), w.tobytes())
        self.conclude(self.launch(MIXER, *words, "-o", "total=t.txt"))
        self.assert_same(np.loadtxt(self.folder / "t.txt", np.int32), total)
        (self.folder / "link").symlink_to("/dev/stdout")
        for path in "-", "/dev/fd/1", "link":
            output, errors = self.conclude(self.launch(MIXER, *words, "-o", f"w={path}"))
            self.assertEqual((output, errors[:17]), (w.tobytes(), "total: int32 (4,)"))
        for wrong, phrase in (
            ("-o -", "--only NAME"),
            ("-o w.npy", "--only NAME"),
            ("-o w=- -o total=-", "cannot both"),
            ("-o w=- -o total=/dev/stdout", "cannot both"),
            ("-o w=w.wav", "not written as .wav"),
            ("-o w=", "names no file"),
            ("-o typo=t.raw", "no result named 'typo'"),
        ):
            self.assertIn(
                phrase, self.conclude(self.launch(MIXER, *words, *wrong.split()), b"", 1)[1]
            )

    def test_text_is_not_taken_for_raw_tokens(self):
        wide = b",".join(b"pixel%d" % i for i in range(20000))
        headed = b"val\n1.5\n", b'\xef\xbb\xbf"name";"x"\r\na b;1\r\nc;20', wide + b"\n" + b"1," * 9
        short = b"1.25", b"\xef\xbb\xbf1.25\n", b"\xef\xbb\xbf7", b"one\ntwo\n"
        for feed in *short, b"1 2 3 4\n", b"1.5\n", b"10,-2e3\r\n" * 1000, *headed:
            process = self.launch(SIEVE, *INTERPRETED, "x=-")
            self.assertIn("this is text", self.conclude(process, feed, status=1)[1])
        for feed in b"1111111?", b"1?,?" * 1000, b"1,\0?" * 9:
            process = self.launch(SIEVE, *INTERPRETED, "x=-", "-o", "-")
            self.assertEqual(self.conclude(process, feed)[0], feed)
        (self.folder / "in.raw").symlink_to("/dev/stdin")
        process = self.launch(SIEVE, *INTERPRETED, "x=in.raw", "-o", "-")
        self.assertEqual(self.conclude(process, b"1\t1\t" * 9)[0], b"1\t1\t" * 9)

    def test_a_file_with_a_header_is_not_taken_for_raw_tokens(self):
        sound, archive = io.BytesIO(), io.BytesIO()
        with wave.open(sound, "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(bytes(8))
        np.savez(archive, x=np.int32([1]))
        for feed, phrase in (
            (sound.getvalue(), "a WAV file"),
            (archive.getvalue(), ".npz"),
            (gzip.compress(bytes(8)), "gzipped"),
        ):
            process = self.launch(SIEVE, *INTERPRETED, "x=-")
            self.assertIn(phrase, self.conclude(process, feed, status=1)[1])

    def test_two_inputs_cannot_share_a_pipe(self):
        for words in ("x=-", "y=/dev/stdin"), ("x=-", "y=/dev/fd/0"), ("x=/dev/fd/0", "y=-"):
            errors = self.conclude(self.launch(ADDER, *words), status=1)[1]
            self.assertIn("x and y cannot both be read", errors)

    def test_streams_of_many_pieces(self):
        inputs = mixer_inputs(300_001)
        self.check(MIXER, inputs, mixed(**inputs), ways=[()])
        x = np.int32([300_000, 0, 5, 600_000])
        self.check(REPEATER, {"x": x}, {"z": np.repeat(x, x)}, ways=[()])


class PipeTest(StreamTest):
    def test_each_answer_comes_before_the_next_question(self):
        process = self.launch(SIEVE, *INTERPRETED, "x=-", "-o", "-")
        for n in (1, 3, 5):
            for byte in np.int32([2, n]).tobytes():
                os.write(process.stdin.fileno(), bytes([byte]))
            self.assertEqual(process.stdout.read(4), np.int32(n).tobytes())
        self.assertEqual(self.conclude(process)[0], b"")

    def test_a_silent_pipe_holds_up_no_other(self):
        for busy, result in (("x", "u"), ("y", "z")):
            silent = "y" if busy == "x" else "x"
            words = f"{busy}=-", *self.fifos(silent), "--only", result, "-o", "-"
            process = self.launch(APART, *words)
            with self.open_fifo(silent):
                for _ in range(4):  # more in all than one piece
                    process.stdin.write(np.int32([7] + [0] * 80_000).tobytes())
                    process.stdin.flush()
                    self.assertEqual(process.stdout.read(4), np.int32(7).tobytes())
            self.conclude(process)

    def test_one_writer_fills_the_pipes_in_either_order(self):
        streams = {"x": integers(1_500_000), "y": integers(1_500_001)[1:]}
        bindings = self.fifos(*streams)
        for order in ("xy", "yx"):
            process = self.launch(ADDER, *bindings, "-o", "out")

            def write(order=order):
                for name in order:
                    (self.folder / name).write_bytes(npy(streams[name]))

            threading.Thread(target=write, daemon=True).start()
            self.conclude(process)
            self.assert_same(np.load(self.folder / "out/z.npy"), streams["x"] + streams["y"])

    def test_an_interrupted_run_leaves_no_file(self):
        process = self.launch(APART, *INTERPRETED, "x=-", "y=1", "-o", "u=-", "-o", "out")
        os.write(process.stdin.fileno(), np.int32(1).tobytes())
        process.stdout.read(4)
        self.assertEqual(len(os.listdir(self.folder / "out")), 1)
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)
        self.assertEqual(os.listdir(self.folder / "out"), [])

    def test_a_reader_that_leaves_is_an_error(self):
        process = self.launch(SIEVE, *INTERPRETED, "x=-", "-o", "-")
        process.stdout.close()
        os.write(process.stdin.fileno(), np.int32(1).tobytes())
        self.assertEqual(process.wait(), 1)
        self.assertIn(b"standard output: error: cannot write", process.stderr.read())


class MemoryTest(StreamTest):
    def peak(self, network, millions, *words):
        """In megabytes, with that many tokens piped to x."""
        # AddressSanitizer would hold on to what is freed.
        self.environment["ASAN_OPTIONS"] = os.getenv("ASAN_OPTIONS", "") + ":quarantine_size_mb=0"
        launcher = sys.executable, "-S", "-c", PEAK
        process = self.launch(network, "x=-", *words, launcher=launcher)
        ones = np.ones(10**6, np.int32).tobytes()
        for _ in range(millions):
            process.stdin.write(ones)
        *summary, peak = self.conclude(process)[0].decode().splitlines()
        self.assertIn(f"z: int32 ({millions}000000,)", summary[-1])
        return int(peak) / 1024

    def test_memory_does_not_grow_with_the_streams(self):
        def from_file_too(millions):
            with open(self.folder / "y.raw", "wb") as sparse:
                sparse.truncate(4 * millions * 10**6)
            return self.peak(ADDER, millions, "y=y.raw")

        for measure in (from_file_too, lambda millions: self.peak(SIEVE, millions)):
            measure(1)  # which runs the C compiler
            self.assertLess(measure(20), measure(1) + 8)  # the longer streams have 80 MB each


if __name__ == "__main__":
    unittest.main()
