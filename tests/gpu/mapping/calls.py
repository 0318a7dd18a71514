"""The calls of the functions in this folder. As a script, it makes them in a built library and in
cc's build, and fails where the two disagree.

    python3 calls.py BUILT.so REFERENCE.so tiny|small [exact]
"""

import ctypes
import mmap
import sys

import numpy as np

PARTICLE = np.dtype([("position", "f8"), ("speed", "f8"), ("tag", "i4")], align=True)
RETURNS = {"moments": ctypes.c_double, "sum_of_norms": ctypes.c_double}
RETURNS |= dict.fromkeys(("descend", "relax", "place_of_greatest"), ctypes.c_int)
random = np.random.default_rng(1)


def double(*shape):
    return random.uniform(-1, 1, shape)


def single(*shape):
    return double(*shape).astype("f4")


def whole(dtype, end, *shape):
    return random.integers(0, end, shape).astype(dtype)


def with_nan(array):
    array.flat[array.size // 2 :: array.size + 1] = np.nan
    return array


def particles(n):
    made = np.zeros(n, PARTICLE)
    made["position"], made["speed"], made["tag"] = double(n), double(n), whole("i4", 9, n)
    return made


class At:
    """A pointer into the array that is the argument numbered `number`, or into one of its own."""

    def __init__(self, array, offset=0):
        self.array, self.offset = array, offset


def calls(n, m, long):
    """Sizes `n` and `m` are for nests, and `long` is for single loops."""
    f = ctypes.c_float
    side, square = min(n, 5), min(n, 12)
    cube = (side, 3, side, 5, side)
    yield "words", long, f(0.5), single(long), single(long)
    yield "words", long, f(0.5), single(long), At(2)
    yield "five_loops", side, single(*cube), single(*cube)
    yield "triangle", n, double(n, n)
    yield "transposed", 2, n, m, single(2, n, m), single(2, m, n)
    wide, flags = whole("u8", 2**63, long), whole("?", 1, long)
    yield "integers", long, 1, whole("u1", 256, long), wide, whole("i1", 1, long), flags
    yield "private_arrays", m, n, single(n, m), single(m)
    yield "shortest_paths", square, np.abs(single(square, square))

    yield "softmax", 3, long, single(3, long), single(3, long)
    yield "smoothed", 3, m, single(3, m), single(3, m), single(3)
    yield "moments", long, double(long), double(2), whole("i4", 1, 1)
    yield "moments", long, with_nan(double(long)), double(2), whole("i4", 1, 1)
    yield "column_sums", long, 3, double(long, 3), double(3)
    yield "column_sums", n, m, double(n, m), double(m)
    yield "sum_of_norms", side, m, double(side, m)
    yield "place_of_greatest", long, with_nan(double(long))
    yield "last_of_least", 3, m, whole("i4", 4, 3, m), whole("i4", 1, 3)

    yield "strided", n, m, n, double(n, n + 3), n + 3, double(n, m), double(n, m + 2), m + 2
    yield "layer", n, m, n, single(n, n), single(m, n), single(m), single(n, m), single(n, m)
    yield "layer", n, m, 0, single(n, 0), single(m, 0), single(m), single(n, m), single(n, m)
    yield "scaled", 2, n, 0.5, 2.0, double(2, n, n), double(2, n, n), double(2, n, n)
    image, windows = single(2, side + 2, side + 2), single(m, 2, 3, 3)
    yield "convolution", side, 2, m, image, windows, single(m, side, side)
    yield "min_plus", n, *(whole("i4", 1000, n, n) for _ in range(3))

    if n:
        yield "diffuse", long + 2, 3, double(long + 2), double(long + 2)
    yield "descend", n, double(n, n), double(n), double(n)
    yield "relax", m, min(n, 4), double(m * (n > 0)), double(m * (n > 0))
    yield "settle", m, whole("i4", max(m, 1), m), double(m), double(m)
    yield "small_state", m, 5, double(m)
    yield "around_a_scan", long, double(long), double(long), double(long)
    yield "factorise", side, double(side, side) + 5 * np.eye(side)
    yield "fields", long, particles(long)
    yield "gather", long, whole("i4", 5, long), double(5), double(long)
    chosen = whole("i4", 2, m) * (np.arange(m) < m // 2)
    yield "masked", m, chosen.astype("i4"), double(m // 2), double(m // 2)
    yield "backwards", long, double(long + 3), At(double(2 * long + 1), 2 * long)


def fenced(array):
    """A copy that ends at a page which cannot be read, so a copy that runs past it crashes."""
    size = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), "u1")
    fence = ctypes.c_void_p(pages.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(fence, mmap.PAGESIZE, 0) == 0
    copy = pages[size - array.nbytes : size].view(array.dtype)
    copy[:] = array.ravel()
    return copy


def call(library, name, arguments):
    """What the call returns, and leaves in its arrays."""
    arrays, given = {}, []
    for number, argument in enumerate(arguments):
        at = At(argument) if isinstance(argument, np.ndarray) else argument
        if isinstance(at, At):
            array = arrays[at.array] if isinstance(at.array, int) else fenced(at.array)
            arrays[number] = array
            argument = ctypes.c_void_p(array.ctypes.data + at.offset * array.itemsize)
        given.append(ctypes.c_double(argument) if isinstance(argument, float) else argument)
    function = getattr(library, name)
    function.restype = RETURNS.get(name)
    results = [np.array(function(*given) or 0)]
    for array in arrays.values():
        results += [array[field] for field in array.dtype.names] if array.dtype.names else [array]
    return results


def main(built, reference, size, exact=False):
    libraries = [ctypes.CDLL(path) for path in (built, reference)]
    for sizes in {"tiny": [(3, 35, 70)], "small": [(0, 0, 0), (1, 1, 1), (67, 131, 5003)]}[size]:
        for name, *arguments in calls(*sizes):
            results, again, wanted = (call(libraries[k], name, arguments) for k in (0, 0, 1))
            for got, repeated, want in zip(results, again, wanted, strict=True):
                np.testing.assert_array_equal(repeated, got, f"{name} {sizes} varies")
                # Sums of up to 5,003 terms near 1 are regrouped.
                bound = 0 if exact or got.dtype.kind != "f" else 500 * np.finfo(got.dtype).eps
                if bound:
                    np.testing.assert_allclose(got, want, bound, bound, err_msg=f"{name} {sizes}")
                else:
                    np.testing.assert_array_equal(got, want, f"{name} {sizes}")


if __name__ == "__main__":
    main(*sys.argv[1:])
