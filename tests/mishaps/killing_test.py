"""A signal to Firth or to its compiler leaves no process at work, and nothing in the way."""

import os
import signal
import unittest
from pathlib import Path

from support import FIRTH, MishapTest, cli, wait_until

# Like gcc, it leaves the work to a child, and a file in TMPDIR.
STUCK_CC = """
case "$*" in $STUCK_AT) ;; *) exec cc "$@";; esac
[ "$STUCK_AT" = '*-c scale.c' ] || : > "$TMPDIR/cc123.s"
sleep 600 &
echo $$ $! > pids.new && mv pids.new pids
wait
"""


def is_gone(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def take_interrupts():
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Killing(MishapTest):
    def interrupt(self, start, number, stuck_at="*-shared*", hits_compiler=False):
        """Returns the process's status and errors, once its compiler has gone."""
        pids = self.folder / "pids"
        pids.unlink(missing_ok=True)
        stuck = self.script("stuck-cc", STUCK_CC)
        process = start(FIRTH_CC=stuck, STUCK_AT=stuck_at, before=take_interrupts)
        wait_until(lambda: pids.exists() or process.poll() is not None)
        compiler, its_child = map(int, pids.read_text().split())
        os.kill(compiler if hits_compiler else process.pid, number)
        wait_until(lambda: is_gone(compiler) and is_gone(its_child))
        errors = process.communicate()[1]
        return process.returncode, errors

    def command(self, *words):
        return lambda **options: self.launch(FIRTH, *words, **options)

    def test_the_command_tidies_up_if_it_can(self):
        for number in signal.SIGINT, signal.SIGTERM:
            status, _ = self.interrupt(self.command("build", "net.onnx", "-o", "net.so"), number)
            self.assertEqual((status, self.litter()), (-number, []))
            self.assertEqual(sorted(self.folder.glob("net.*")), [self.folder / "net.onnx"])

    def test_what_kills_leave_does_not_pile_up(self):
        for _ in range(3):
            self.interrupt(self.command("run", "k.c"), signal.SIGKILL)
            self.assertEqual(len(self.litter()), 1)
        self.assert_answers()
        self.assertEqual(self.litter(), [])

    def test_a_host_takes_its_compiler_with_it(self):
        program = "firth.compile('k.c')"
        self.interrupt(lambda **options: self.python(program, **options), signal.SIGKILL)
        self.assert_answers()
        self.assertEqual(self.litter(), [])

    def test_a_killed_compiler_is_an_error(self):
        status, errors = self.interrupt(self.command("run", "k.c"), 9, hits_compiler=True)
        self.assertEqual((status, self.litter()), (1, []))
        self.assertRegex(errors, "the C compiler .* was killed by signal 9")
        self.assert_answers()

    def test_firth_cc(self):
        self.write("scale.c", cli.SCALE)
        words = "cc", "-O2", "-c", "scale.c"
        for stuck_at in "*-c scale.c", "*firth-kernels*":
            for number in signal.SIGINT, signal.SIGKILL:
                status, _ = self.interrupt(self.command(*words), number, stuck_at)
                self.assertEqual(status, -number)
        status, _ = self.interrupt(self.command(*words), 9, "*-c scale.c", hits_compiler=True)
        self.assertEqual((status, self.litter()), (128 + 9, []))


if __name__ == "__main__":
    unittest.main()
