"""What a model's entries do about shapes and memory that only some models have."""

import ctypes
import unittest

import numpy as np
from support import F32, HERE, Context, HostTest, at, model, node

ALLOCATE = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)
RELEASE = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)
OK, NO_MEMORY, BAD_INPUT = 0, 1, -1


class Entries(HostTest):
    def test_a_wrong_shape_is_refused_before_an_earlier_result_is_written(self):
        nodes = [
            node("Softmax", "a", "early"),
            node("Slice", "b one end one_axis two", "odd"),
            node("MatMul", "a odd", "late", name="product"),
        ]
        constants = {"one": [1], "end": [2**62], "one_axis": [0], "two": [2]}
        ports = {"a": ["n"], "b": ["m"]}, {"early": ["n"], "late": []}
        self.write("net.onnx", model(nodes, *ports, constants))
        library = self.compile("shapes", "net.onnx")
        library.net_message.restype = ctypes.c_char_p
        a, b, early, late = F32([1, 2]), F32([0, 3, 0, 4, 0, 5]), np.zeros(2, F32), np.zeros(1, F32)
        tensors = [at(array) for array in (a, b, early, late)]
        status = library.net(ctypes.c_int64(2), ctypes.c_int64(6), *tensors)
        self.assertIn(b'"product" (MatMul)', library.net_message(status))
        self.assertFalse(early.any() or late.any())
        self.assertEqual(library.net(ctypes.c_int64(2), ctypes.c_int64(5), *tensors), OK)
        self.assertEqual(late, 11)

    def test_sizes_that_depend_on_data_come_from_the_callers_allocator(self):
        nodes = [
            node("Compress", "x keep", "kept"),
            node("CumSum", "kept axis", "sums"),
            node("ReduceMax", "sums", "y"),
        ]
        inputs = {"x": [4], "keep": (bool, [4])}
        self.write("net.onnx", model(nodes, inputs, {"y": [1]}, {"axis": np.int64(0)}))
        library = self.compile("heap", "net.onnx")
        x, keep, y = F32([1, 2, 4, 8]), np.array([1, 0, 1, 1], bool), np.zeros(1, F32)
        room, blocks, given, most = np.zeros(4096, np.uint8), {}, [], 0

        @ALLOCATE
        def allocate(data, size, alignment):
            if len(given) == most:
                return None
            block = np.zeros(size + 64, np.uint8)
            given.append((data, alignment, size % alignment))
            start = block.ctypes.data + -block.ctypes.data % 64
            blocks[start] = block
            return start

        @RELEASE
        def release(_, start):
            del blocks[start]

        context = Context(
            at(room), room.size, allocate=ctypes.cast(allocate, ctypes.c_void_p), data=7
        )
        arguments = ctypes.byref(context), at(x), at(keep), at(y)
        self.assertEqual(library.net_in(*arguments), BAD_INPUT)
        context.release = ctypes.cast(release, ctypes.c_void_p)
        while (status := library.net_in(*arguments)) == NO_MEMORY and most < 10:
            self.assertEqual(blocks, {})
            given.clear()
            most += 1
        self.assertEqual((status, y, set(given), blocks), (OK, 13, {(7, 64, 0)}, {}))
        context.reserved[3] = 1
        self.assertEqual(library.net_in(*arguments), BAD_INPUT)

    def test_a_workspace_holds_whatever_becomes_of_the_count_of_threads(self):
        self.write("net.onnx", model([node("Softmax", "x", "y")], {"x": [256, 999]}, {"y": None}))
        self.build("net.onnx", "-o", "rows.c")
        source = "-x", "c", HERE / "hosts/thread_counts.inc"
        self.call(
            "gcc", "-fopenmp", "-DFIRTH_GRAIN=20", "-I.", "rows.c", *source, "-lm", "-o", "rows"
        )
        self.call("./rows", OMP_NUM_THREADS="3")

    def test_the_macros_of_the_sources_do_not_reach_a_model(self):
        self.write("net.onnx", model([node("Neg", "x", "y")], {"x": [1]}, {"y": [1]}))
        self.write("user.c", "int get(void) { return bytes; }")
        self.build("net.onnx", "user.c", "-Dbytes=7", "-o", "macros.so")
        self.assertEqual(ctypes.CDLL(str(self.folder / "macros.so")).get(), 7)

    def test_names_that_the_code_needs_are_refused(self):
        self.write("net.onnx", model([node("Neg", "x", "y")], {"x": [1]}, {"y": [1]}))
        self.write("user.c", "int net_message;")
        for word, phrase in {
            "user.c": "already define net_message",
            "--name=firth": "clash",
        }.items():
            self.assertIn(phrase, self.build("net.onnx", word, "-o", "out.c", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
