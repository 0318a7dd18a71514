"""The CPU's results in little room: all of a small array, and of a large one a sample and the sum
of each block. An array that the call left alone takes none."""

from pathlib import Path

import numpy as np
from suite import Array

from .cases import Case

LARGEST_WHOLE, SAMPLES, BLOCKS = 1 << 15, 1 << 13, 1 << 12


def sample(array: Array) -> Array:
    if array.size <= LARGEST_WHOLE:
        return array.ravel()
    return np.asarray(array.ravel()[np.arange(SAMPLES) * 2654435761 % array.size])


def block_length(array: Array) -> int:
    return -(-array.size // BLOCKS)


def block_sums(array: Array) -> Array:
    starts = np.arange(0, array.size, block_length(array))
    return np.asarray(np.add.reduceat(array.ravel(), starts, dtype=np.float64))


def is_unchanged(k: int, given: list[Array], result: Array) -> bool:
    return k < len(given) and np.array_equal(given[k].view(np.uint8), result.view(np.uint8))


def save_digest(path: Path, given: list[Array], results: list[Array]) -> None:
    parts = {}
    for k, result in enumerate(results):
        if not is_unchanged(k, given, result):
            parts[f"sample{k}"] = sample(result)
            if result.size > LARGEST_WHOLE:
                parts[f"sums{k}"] = block_sums(result)
    np.savez_compressed(path, allow_pickle=False, **parts)


def difference(what: str, want: Array, got: Array, bound: float, case: Case) -> str:
    is_real = want.dtype.kind == "f"
    is_right = (
        np.isclose(got, want, case.relative, bound, equal_nan=True) if is_real else got == want
    )
    wrong = np.flatnonzero(~is_right)
    if wrong.size <= (0 if is_real else case.stray_share * want.size):
        return ""
    return f"{wrong.size} of {want.size} {what} differ: {got[wrong[0]]}, not {want[wrong[0]]}"


def compare(path: Path, case: Case, given: list[Array], results: list[Array]) -> str:
    """The first difference, or nothing."""
    with np.load(path) as digest:
        for k, (result, bound) in enumerate(zip(results, case.bounds, strict=True)):
            if f"sample{k}" not in digest:
                found = "" if is_unchanged(k, given, result) else "it should have been left alone"
            else:
                found = difference("elements", digest[f"sample{k}"], sample(result), bound, case)
            if not found and f"sums{k}" in digest and not case.stray_share:
                bound *= block_length(result) ** 0.5
                found = difference("blocks", digest[f"sums{k}"], block_sums(result), bound, case)
            if found:
                return f"array {k}: {found}"
    return ""
