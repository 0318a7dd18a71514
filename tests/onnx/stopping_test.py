"""Runs that are started in the background, terminated, or interrupted."""

import os
import signal
import threading
import unittest
from concurrent import futures

import numpy as np
from support import BOTH, ModelTest, assert_same, firth, graph, model, node

FOREVER = {"trips": np.array(2**62), "x": np.zeros(3, np.float32)}
THRICE = FOREVER | {"trips": np.array(3)}


def counter():
    ports = {"i": (np.int64, []), "go": (bool, []), "s": FOREVER["x"]}
    nodes = [node("Identity", "go", "again"), node("Add", "s one", "t")]
    body = graph(nodes, ports, "again t", {"one": np.float32(1)})
    return model([node("Loop", "trips _ x", "y", body=body)], FOREVER, "y")


class Stopping(ModelTest):
    def test_run_async_calls_back(self):
        session, told = firth.InferenceSession(counter(), target="interp"), []
        good = session.run_async(["y"], THRICE, lambda *words: told.append(words), "good")
        assert_same(good.result()[0], THRICE["x"] + 3)
        self.assertEqual(told, [(good.result(), "good", "")])
        bad = session.run_async(None, {}, lambda *words: told.append(words), "bad")
        self.assertRaisesRegex(firth.InputError, "missing", bad.result)
        self.assertEqual(told[1], ([], "bad", str(bad.exception())))

    def test_terminate(self):
        for target in BOTH:
            session, options = firth.InferenceSession(counter(), target=target), firth.RunOptions()
            endless = session.run_async(None, FOREVER, run_options=options)
            self.assertRaises(futures.TimeoutError, endless.result, 0.02)
            options.terminate = True
            self.assertRaises(firth.CancelledError, endless.result)
            self.assertRaises(firth.CancelledError, session.run, None, THRICE, options)
            options.terminate = False
            assert_same(session.run(None, THRICE, options)[0], THRICE["x"] + 3)

    def interrupt_until(self, is_over):
        def keep_interrupting():
            while not is_over.wait(0.05):
                os.kill(os.getpid(), signal.SIGINT)

        thread = threading.Thread(target=keep_interrupting)
        thread.start()
        self.addCleanup(thread.join)
        self.addCleanup(is_over.set)

    def test_ctrl_c_reaches_the_handler_and_the_run_goes_on_unless_that_raises(self):
        session, is_over, calls = firth.InferenceSession(counter()), threading.Event(), []

        def raise_the_third_time(*_):
            calls.append(None)
            if len(calls) == 3:
                is_over.set()
                raise KeyboardInterrupt

        self.addCleanup(
            signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, raise_the_third_time)
        )
        self.interrupt_until(is_over)
        self.assertRaises(KeyboardInterrupt, session.run, None, FOREVER)
        assert_same(session.run(None, THRICE)[0], THRICE["x"] + 3)


if __name__ == "__main__":
    unittest.main()
