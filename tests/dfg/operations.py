"""Checks what operations compute against NumPy or plain Python, interpreted and compiled."""

import numpy as np
from support import FUSED, INTERPRETED, NetworkTest

NAMES = {"bool": "i1", "float32": "f32", "float64": "f64"}
NAMES |= {f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)}
BOTH = (INTERPRETED, FUSED)


def type_of(stream):
    name = NAMES[stream.dtype.name]
    return f"vector<{'x'.join(map(str, stream.shape[1:]))}x{name}>" if stream.ndim > 1 else name


def unsigned(array):
    return array.view(array.dtype.name.replace("int", "uint"))


class Operator:
    """One operator with an output for each case, so that one compilation checks them all."""

    def __init__(self, preamble="", types=None, **inputs):
        self.preamble, self.inputs = preamble, inputs
        self.types = {name: type_of(array) for name, array in inputs.items()} | (types or {})
        self.lines, self.cases = [], []

    def add(self, text, expected, given=None, rtol=0):
        """`text` is one operation, or lines that define %r. Its $ makes names unique."""
        number = len(self.cases)
        lines = text if "%r$" in text else f"%r$ = {text}"
        self.lines.append(lines.replace("$", f"_{number}"))
        self.cases.append((text, expected, given or type_of(expected), rtol))

    def text(self):
        inputs = ", ".join(f"%{name}: {kind}" for name, kind in self.types.items())
        outputs = ", ".join(f"%out{i}: {case[2]}" for i, case in enumerate(self.cases))
        values = ", ".join(f"%r_{i}" for i in range(len(self.cases)))
        constants = [f"%c{i} = arith.constant {i} : index" for i in range(9)]
        last = f"dfg.output {values} : {', '.join(case[2] for case in self.cases)}"
        body = "\n".join([*constants, *self.lines, last])
        return (
            f"{self.preamble}\ndfg.operator @f inputs({inputs}) outputs({outputs}) {{\n{body}\n}}"
        )


class OperationTest(NetworkTest):
    def setUp(self):
        super().setUp()
        self.environment |= {"FIRTH_VERIFY": "1", "FIRTH_CFLAGS": "-O0"}
        self.random = np.random.default_rng(4)
        state = np.seterr(all="ignore")
        self.addCleanup(lambda: np.seterr(**state))

    def small(self, *shape, dtype=np.float32):
        """Whole numbers, whose sums and products are exact in any order."""
        return self.random.integers(-4, 5, (5, *shape)).astype(dtype)

    def verify(self, operator, ways=BOTH):
        for way in ways:
            results = self.outputs(operator.text(), operator.inputs, "--entry", "f", *way)
            for i, (text, expected, _, rtol) in enumerate(operator.cases):
                got, message = results[f"out{i}"], f"{text} {way}"
                if rtol:
                    np.testing.assert_allclose(got, expected, rtol, rtol, err_msg=message)
                else:
                    np.testing.assert_array_equal(got, expected, message, strict=True)

    def process(self, body, inputs, expected, preamble="", ways=BOTH):
        ports = [", ".join(f"%{k}: {type_of(v)}" for k, v in d.items()) for d in (inputs, expected)]
        constants = "\n".join(f"%c{i} = arith.constant {i} : index" for i in range(9))
        text = f"{preamble}\ndfg.process @f inputs({ports[0]}) outputs({ports[1]}) {{\n"
        self.check(f"{text}{constants}\n{body}\n}}", inputs, expected, "--entry", "f", ways=ways)
