"""What frames and their batches share: descriptions of columns, tuples, and callbacks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._errors import Error, InputError
from ._options import encode_name

# None for one column, and for a tuple the layouts of its members. The library sees only the leaves.
Layout = tuple["Layout", ...] | None


class Column(NamedTuple):
    """One row of a column."""

    dtype: np.dtype[Any] | None  # None if only the rows tell, and for a tuple
    shape: tuple[int | None, ...] | None  # likewise; an axis is None where rows differ
    classes: tuple[str, ...]  # the words that its numbers stand for, if they do
    fields: tuple[str, ...]  # the names along its one axis, if a table gave them


class Row(NamedTuple):
    """The row that a callback is asked for."""

    number: int
    epoch: int
    evaluation: bool
    key: int  # random bits, from the seed, the epoch, the row and the column

    def draw(self, index: int = 0) -> float:
        """Uniform in [0, 1)."""
        return _native.draw(self.key, index)

    def rng(self) -> "np.random.Generator":
        return np.random.default_rng(self.key)


class Hook(NamedTuple):
    """A callback, as the extension takes it."""

    call: Callable[[tuple[int, int, bool, int], Sequence[Any]], object]
    input_count: int
    failures: dict[int, BaseException]  # by row, until they are raised


def encode_names(names: Iterable[str]) -> tuple[bytes, ...]:
    return tuple(map(encode_name, names))


def count_leaves(layout: Layout) -> int:
    return 1 if layout is None else sum(map(count_leaves, layout))


def nest(layouts: Iterable[Layout], leaves: Iterator[Any]) -> tuple[Any, ...]:
    return tuple(next(leaves) if layout is None else nest(layout, leaves) for layout in layouts)


def make_hook(
    function: Callable[..., object], layouts: tuple[Layout, ...], dtype: Any, takes_row: bool
) -> Hook:
    def call(row: tuple[int, int, bool, int], leaves: Sequence[Any]) -> object:
        inputs = nest(layouts, iter(leaves))
        value = function(Row(*row), *inputs) if takes_row else function(*inputs or row[:1])
        return value if dtype is None else convert(value, dtype)

    return Hook(call, count_leaves(layouts), {})


def convert(value: object, dtype: np.dtype[Any]) -> object:
    """A floating value may be rounded, and any other must stay as it is."""
    array = np.asanyarray(value)
    if array.dtype == dtype or array.dtype.kind not in "biuf":
        return array
    with np.errstate(invalid="ignore"):
        converted = array.astype(dtype)
    if dtype.kind in "biu" and not np.array_equal(converted, array):
        raise InputError(f"the column is {dtype}, which cannot hold {value!r}")
    return converted


def cause_of(error: Error, kept: Iterable[object], row: int | None = None) -> BaseException:
    """The callback's own exception that the library has reported, or else the report."""
    for failures in (hook.failures for hook in kept if isinstance(hook, Hook)):
        for number in list(failures) if row is None else [row]:
            cause = failures.get(number)
            if cause is None or not str(error).endswith(type(cause).__name__):
                continue
            failures.pop(number, None)
            if isinstance(cause, StopIteration):  # which would pass for the end of the epoch
                error.__cause__ = cause
                return error
            if hasattr(cause, "add_note"):
                cause.add_note(str(error))
            return cause
    return error
