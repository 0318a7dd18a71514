"""The kernels that are timed, and the arguments that each is called with."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass(frozen=True)
class Kernel:
    """An argument is an int, a float (a C double), an array, a ctypes value, or a tuple of those,
    which is passed as a pointer to a struct."""

    function: str
    file: str
    arguments: Callable[["Data"], list[Any]]
    real: str = ""  # the value of the macro REAL
    openblas: str = ""  # its function in openblas.c
    returns_double: bool = False
    stray_share: float = 0  # of integer results, which rounding may tip over

    @property
    def name(self) -> str:
        return f"{self.function}_{self.real}" if self.real else self.function


class Data:
    """Seeded, so that every contestant gets the same arrays."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(1)

    def double(self, *shape: int, least: float = -1, most: float = 1) -> Array:
        return self.random.uniform(least, most, shape)

    def single(self, *shape: int, least: float = -1, most: float = 1) -> Array:
        return self.double(*shape, least=least, most=most).astype(np.float32)

    def integers(self, count: int, end: int, dtype: Any = np.int32) -> Array:
        return self.random.integers(0, end, count).astype(dtype)

    def positive_definite(self, n: int) -> Array:
        noise = self.double(n, n)
        return np.asarray((noise + noise.T) / n + 2 * np.eye(n))

    def sparse(self, rows: int) -> tuple[Any, ...]:
        starts = np.cumsum([0, *(self.integers(rows, 40) + 4)]).astype(np.int32)
        return rows, starts, self.integers(starts[-1], rows), self.double(starts[-1])


def matmul(order: str, real: str) -> Kernel:
    def arguments(d: Data) -> list[Any]:
        make = d.single if real == "float" else d.double
        return [1024, *(make(1024, 1024) for _ in "abc")]

    return Kernel(f"matmul_{order}", "matmul", arguments, real, f"matmul_{real}")


def algebra(function: str, arguments: Callable[[Data], list[Any]]) -> Kernel:
    return Kernel(function, "algebra", arguments, openblas=function)


size_t = ctypes.c_size_t
ORDERS = ("ijk", "ikj", "jik", "jki", "kij", "kji")

# fmt: off
KERNELS = [
    *(matmul(order, real) for real in ("float", "double") for order in ORDERS),
    algebra("matvec", lambda d: [
        size_t(2000), size_t(1500), d.single(2000, 1500), d.single(1500), d.single(2000)]),
    algebra("gram", lambda d: [900, 400, d.single(900, 400), d.single(900, 900)]),
    algebra("back_substitute", lambda d: [700, 500, d.positive_definite(700), d.double(700, 500)]),
    algebra("cholesky", lambda d: [900, d.positive_definite(900)]),
    *(Kernel(f"{kind}_product", "algebra", matmul("ikj", "double").arguments,
        openblas="matmul_double") for kind in ("declared", "blocked")),
    Kernel("strided_products", "algebra", lambda d: [
        8, 400, 170000, 416, *(d.double(8, 170000) for _ in range(3))]),
    Kernel("transpose", "algebra", lambda d: [
        2000, 1800, d.double(2000, 1800), d.double(1800, 2000)]),
    Kernel("pairwise_distances", "distances", lambda d: [
        1200, 1000, 64, d.single(1200, 64), d.single(1000, 64), d.single(1200, 1000)]),
    Kernel("nearest_centre", "distances", lambda d: [
        40000, 50, 20, d.single(40000, 20), d.single(50, 20), d.integers(40000, 1)],
        stray_share=0.001),
    Kernel("fir", "filters", lambda d: [
        500000, 63, d.single(500000), d.single(63), d.single(500000)]),
    Kernel("conv2d", "filters", lambda d: [
        56, 64, d.single(64, 58, 58), d.single(64, 64, 3, 3), d.single(64), d.single(64, 56, 56)]),
    Kernel("blur_clamped", "filters", lambda d: [
        1080, 1920, *(d.integers(1080 * 1920, 256, np.uint8) for _ in range(2))]),
    Kernel("diffuse_2d", "stencils", lambda d: [
        1000, 50, 0.2, d.double(1000, 1000), d.double(1000, 1000)]),
    Kernel("wave_3d", "stencils", lambda d: [160, *(d.single(160, 160, 160) for _ in range(3))]),
    Kernel("gauss_seidel", "stencils", lambda d: [800, 20, d.double(800, 800), d.double(800, 800)]),
    Kernel("relax", "stencils", lambda d: [1400, d.double(1400, 1400), d.double(1400, 1400)],
        returns_double=True),
    Kernel("advect_periodic", "stencils", lambda d: [
        (1500, 1000, d.single(1000, 1500), d.single(1000, 1500)),
        d.single(1000, 1500), d.single(1000, 1500)]),
    Kernel("tridiagonal", "columns", lambda d: [
        80, 10000, d.double(80, 10000), d.double(80, 10000) + 4,
        d.double(80, 10000), d.double(80, 10000)]),
    Kernel("radiate", "columns", lambda d: [
        20000, 72, *(d.single(20000, 72, least=0) for _ in range(3))]),
    Kernel("softmax", "reductions", lambda d: [
        2000, 1000, d.single(2000, 1000, least=-8, most=8), d.single(2000, 1000)]),
    Kernel("layer_norm", "reductions", lambda d: [
        2500, 768, d.single(2500, 768), d.single(768), d.single(768), d.single(2500, 768)]),
    Kernel("column_log_sum_exp", "reductions", lambda d: [
        1000, 1500, d.double(1000, 1500, least=-8, most=8), d.double(1500)]),
    Kernel("nbody", "particles", lambda d: [
        4000, d.single(4000, 4, least=0), *(d.single(4000) for _ in range(3))]),
    Kernel("pair_energy", "particles", lambda d: [
        5000, 2.5, *(d.double(5000, least=0, most=10) for _ in range(3))], returns_double=True),
    Kernel("interpolate", "gathers", lambda d: [
        10**6, 100, d.single(100, 100), *(d.single(10**6, least=0, most=0.999) for _ in range(3))]),
    Kernel("csr_product", "gathers", lambda d: [d.sparse(60000), d.double(60000), d.double(60000)]),
    Kernel("mandelbrot", "pointwise", lambda d: [600, 200, d.integers(600 * 600, 1)],
        stray_share=0.005),
    Kernel("black_scholes", "pointwise", lambda d: [
        400000, 0.03, 0.3, *(d.double(400000, least=0.5, most=2) for _ in range(4))]),
    Kernel("overlapping_rows", "pointwise", lambda d: [
        256, 256, 128, d.single(256), d.single(257 * 128)]),
]
# fmt: on
