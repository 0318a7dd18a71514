"""Lazy tables."""

import functools
import operator
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._arrays import DTYPES, numpy_type, unmasked
from ._batches import Batch, Batches
from ._columns import Column, Layout, cause_of, encode_names, make_hook
from ._errors import Error, InputError
from ._function import Function
from ._options import encode_name
from ._session import InferenceSession

LAST_BATCHES = "short", "drop", "pad"  # as in firth_last_batch
UNKNOWN = -1  # of rows and extents


def number_of(dtype: np.dtype[Any]) -> int:
    for number, name in DTYPES.items():
        if dtype.name == {"float": "float32", "double": "float64"}.get(name, name):
            return number
    raise InputError(f"a column cannot have the dtype {dtype}")


def is_ragged(value: object) -> bool:
    """Is it a list of arrays that differ in shape?"""
    if not isinstance(value, list | tuple) or not value or np.isscalar(value[0]):
        return False
    return len({np.shape(row) for row in value}) > 1


class Frame:
    """Named columns, which are computed only as batches ask for them. A frame never changes: each
    method gives a new one.

    `data` is a mapping of columns, or has `__arrow_c_stream__`. A column is an array, a list of
    arrays that may differ in shape, a file such as "table.csv:a,b", or a function of the row's
    number. `rows` is needed if there are only functions.
    """

    def __init__(self, data: object = None, /, *, rows: int | None = None, **columns: object):
        if rows is not None and rows < 0:
            raise InputError(f"a frame cannot have {rows} rows")
        self._frame = _native.open_frame(UNKNOWN if rows is None else rows)
        self._kept: tuple[object, ...] = ()  # the arrays and callbacks that it refers to
        self._tuples: dict[str, Layout] = {}
        vars(self).update(vars(self.add(data, **columns)))

    def _with(self, frame: object, *kept: object, replaced: Sequence[str] = ()) -> "Frame":
        changed = object.__new__(Frame)
        changed._frame, changed._kept = frame, self._kept + kept
        changed._tuples = {k: v for k, v in self._tuples.items() if k not in replaced}
        return changed

    def _layouts(self, names: Sequence[str]) -> tuple[Layout, ...]:
        return tuple(map(self._tuples.get, names))

    # Columns

    def add(self, data: object = None, /, **columns: object) -> "Frame":
        """Takes columns as `Frame` does. Each replaces any of the same name."""
        frame = self
        if hasattr(data, "__arrow_c_stream__"):
            frame = self._with(_native.add_arrow(self._frame, data.__arrow_c_stream__()))
            frame._tuples = {k: v for k, v in self._tuples.items() if not frame.columns[k].dtype}
        elif isinstance(data, Mapping):
            columns = {**data, **columns}
        elif data is not None:
            kind = type(data).__name__
            raise InputError(f"a frame takes a mapping of columns or an Arrow stream, not a {kind}")
        files: dict[str, bytes] = {}  # neighbours are opened together, so a table is read once
        for name, value in columns.items():
            if isinstance(value, str | os.PathLike):
                files[name] = os.fsencode(value)
            else:
                frame, files = frame._add_files(files)._add_value(name, value), {}
        return frame._add_files(files)

    def _add_files(self, files: dict[str, bytes]) -> "Frame":
        if not files:
            return self
        frame = _native.add_files(self._frame, encode_names(files), tuple(files.values()))
        return self._with(frame, replaced=list(files))

    def _add_value(self, name: str, value: Any) -> "Frame":
        if callable(value):
            return self.derive(name, value)
        if not is_ragged(value):
            return self._with(
                *_native.add_array(self._frame, encode_name(name), value), replaced=[name]
            )
        rows = [np.asarray(unmasked(row, encode_name(name))) for row in value]
        if len({row.ndim for row in rows}) > 1:
            raise InputError(f"the rows of {name!r} differ in their number of axes")
        extents = zip(*(row.shape for row in rows), strict=True)
        shape = [axis[0] if len(set(axis)) == 1 else None for axis in extents]
        dtype = np.result_type(*({row.dtype for row in rows if row.size} or {rows[0].dtype}))
        counted = self._add_value(name, np.empty((len(rows), 0)))  # which checks or tells the rows
        return counted.derive(name, rows.__getitem__, dtype=dtype, shape=shape)

    def derive(
        self,
        name: str,
        function: Callable[..., object] | InferenceSession,
        *inputs: str,
        dtype: DTypeLike | None = None,
        shape: Sequence[int | None] | None = None,
        row: bool = False,
        result: str | None = None,
    ) -> "Frame":
        """Adds a function of one row of each input, or of the row's number if there is no input.

        With `row`, its first argument is a `Row`, which has random draws. An axis of `shape` is
        None where rows differ. Without `dtype` and `shape` the rows tell, but no map can follow.

        What Firth has compiled runs without Python. `result` names the one of its results to take.
        """
        where = self._frame, encode_name(name), encode_names(inputs)
        module = function._module if isinstance(function, Function) else function
        if isinstance(function, Function | InferenceSession):
            if dtype is not None or shape is not None or row:
                raise InputError("a compiled function takes no dtype, shape or row")
            wanted = None if result is None else encode_name(result)
            frame = _native.add_compiled(*where, module, wanted)  # type: ignore[arg-type]
            return self._with(frame, replaced=[name])
        if not callable(function) or result is not None:
            raise InputError(f"{name!r} needs a function, and only a compiled one has a `result`")
        known = None if dtype is None else np.dtype(dtype)
        extents = None if shape is None else tuple(UNKNOWN if n is None else n for n in shape)
        hook = make_hook(function, self._layouts(inputs), known, row)
        frame = _native.add_callback(
            *where, 0 if known is None else number_of(known), extents, hook
        )
        return self._with(frame, hook, replaced=[name])

    def map(
        self, column: str, maps: str, *, name: str | None = None, sample: "Frame | None" = None
    ) -> "Frame":
        """Applies maps, as in "resize:64x64,flip,standardise", in place or under a new `name`.

        Statistics are taken now, from the same column of `sample` or of this frame.
        """
        name, sample = column if name is None else name, self if sample is None else sample
        where = self._frame, encode_name(name), encode_name(column)
        try:
            frame = _native.add_maps(*where, maps.encode(), sample._frame)
        except Error as error:
            cause = cause_of(error, sample._kept)
        else:
            return self._with(frame, replaced=[name])
        raise cause

    def stack(self, name: str, *columns: str) -> "Frame":
        """Adds columns of one shape as one, along a new first axis."""
        frame = _native.add_stack(self._frame, encode_name(name), encode_names(columns), False)
        return self._with(frame, replaced=[name])

    def join(self, name: str, *columns: str) -> "Frame":
        """Adds scalars and vectors as one vector, end to end."""
        frame = _native.add_stack(self._frame, encode_name(name), encode_names(columns), True)
        return self._with(frame, replaced=[name])

    def zip(self, name: str, *columns: str) -> "Frame":
        """Adds a tuple of columns, which may be tuples themselves."""
        frame = self._with(_native.add_tuple(self._frame, encode_name(name), encode_names(columns)))
        frame._tuples[name] = self._layouts(columns)
        return frame

    @functools.cached_property
    def columns(self) -> Mapping[str, Column]:
        return {
            name: Column(
                numpy_type(dtype) if dtype else None,
                None if shape is None else tuple(None if n == UNKNOWN else n for n in shape),
                classes,
                fields,
            )
            for name, dtype, shape, classes, fields in _native.describe_frame(self._frame)[1]
        }

    # Rows

    def __len__(self) -> int:
        rows = _native.describe_frame(self._frame)[0]
        if rows == UNKNOWN:
            raise InputError("the frame's number of rows is not known: give it `rows`")
        return rows

    def shuffle(self, seed: int = 0) -> "Frame":
        """Gives each epoch an order of its own."""
        return self._with(_native.shuffle_frame(self._frame, operator.index(seed)))

    def split(self, size: int | float, seed: int = 0) -> tuple["Frame", "Frame"]:
        """Gives the rest, and then that many rows or that fraction, chosen by the seed."""
        if isinstance(size, float | np.floating):
            if not 0 <= size <= 1:
                raise InputError(f"a fraction must be from 0 to 1, not {size}")
            size = min(round(size * len(self)), len(self))
        rest, taken = _native.split_frame(self._frame, size, operator.index(seed))
        return self._with(rest), self._with(taken)

    def shard(self, index: int, count: int) -> "Frame":
        """Keeps every `count`th place of each epoch's order, from `index` on."""
        return self._with(_native.shard_frame(self._frame, index, count))

    def __getitem__(self, places: slice) -> "Frame":
        """Keeps a slice of each epoch's order."""
        if not isinstance(places, slice) or (places.step or 1) < 0:
            raise TypeError("a frame takes a forward slice of rows; `read` gives its columns")
        first, end, step = places.indices(len(self))
        frame = self._with(_native.slice_frame(self._frame, first, max(end - first, 0)))
        return frame.shard(0, step) if step > 1 else frame

    # Reading

    def batches(
        self,
        size: int,
        *columns: str,
        last: Literal["short", "drop", "pad"] = "short",
        padding: float = 0,
        rank: int = 0,
        ranks: int = 1,
        seed: int = 0,
        evaluation: bool = False,
        prefetch: int = 0,
        workers: int = 1,
        epochs: int = 0,
    ) -> Batches:
        """Iterates over the named columns, or all but tuples. `size` is over all ranks.

        `seed` is that of the random draws, which `evaluation` turns off in maps. `prefetch` batches
        are prepared on `workers` threads, and across the end of any epoch but the last of `epochs`.
        """
        if last not in LAST_BATCHES:
            raise InputError(f"`last` must be one of {LAST_BATCHES}, not {last!r}")
        if min(size, ranks, workers) < 1:
            raise InputError("`size`, `ranks` and `workers` must be at least 1")
        names = columns or [name for name in self.columns if name not in self._tuples]
        encoded = encode_names(names)
        if len(set(names)) < len(names):
            raise InputError(f"a column is asked for twice in {names}")
        opened = _native.open_iterator(
            self._frame,
            encoded,
            size,
            LAST_BATCHES.index(last),
            padding,
            rank,
            ranks,
            operator.index(seed),
            evaluation,
            prefetch,
            workers,
            epochs,
        )
        return Batches(opened, {name: self._tuples.get(name) for name in names}, self._kept)

    def read(self, *columns: str, epoch: int = 0, **options: Any) -> Batch:
        """All of the rows as one batch. It takes the options of `batches`."""
        with self.batches(max(len(self), 1), *columns, **options) as batches:
            batches.seek(epoch)
            batch = batches.peek()
        if batch is None:
            raise InputError("the frame has no rows")
        return batch

    def __repr__(self) -> str:
        rows = _native.describe_frame(self._frame)[0]
        return (
            f"<firth.Frame of {'?' if rows == UNKNOWN else rows} rows: {', '.join(self.columns)}>"
        )
