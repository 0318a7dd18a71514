"""Iterating over a frame."""

import atexit
import contextlib
import threading
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _native
from ._arrays import Array, Named
from ._columns import Layout, cause_of, nest
from ._errors import Error, InputError


class Cursor(NamedTuple):
    """How many of an epoch's rows have been given, over all ranks."""

    epoch: int
    position: int


class Batch(Named):
    """The columns in order, which can also be indexed by name. The arrays are the caller's own."""

    rows: Array  # the rows' numbers
    masks: dict[str, Any]  # of ragged columns: true where there is data
    mask: Array | None  # of the rows, if batches are padded
    cursor: Cursor  # where the whole batch starts
    all_rows: int  # in the whole batch
    first_row: int  # where this rank's rows start in it


class Batches:
    """What `Frame.batches` gives. A loop over it ends with the epoch, and the next loop takes the
    next epoch. It is for one thread at a time."""

    def __init__(
        self, opened: tuple[object, int], layouts: dict[str, Layout], kept: Sequence[object]
    ) -> None:
        self._iterator: object | None
        self._iterator, self._length = opened
        self._names, self._layouts = tuple(layouts), tuple(layouts.values())
        self._has_tuples = any(self._layouts)
        self._kept = kept
        self._lock = threading.Lock()
        _unclosed.add(self)

    def _call(self, function: Callable[..., Any], *arguments: object) -> Any:
        if not self._lock.acquire(blocking=False):
            raise InputError("these batches are in use already")
        try:
            if self._iterator is None:
                raise InputError("these batches have been closed")
            try:
                return function(self._iterator, *arguments)
            except Error as error:
                cause = cause_of(error, self._kept, _native.failed_row(self._iterator))
            raise cause
        finally:
            self._lock.release()

    def _take(self, moves: bool) -> Batch | None:
        taken = self._call(_native.take_batch, moves)
        if taken is None:
            return None
        columns, masks, mask, rows, cursor, all_rows, first_row = taken
        if self._has_tuples:
            columns, masks = nest(self._layouts, iter(columns)), nest(self._layouts, iter(masks))
        batch = Batch(columns)
        batch.names, batch.rows, batch.mask = self._names, rows, mask
        batch.masks = {k: v for k, v in zip(self._names, masks, strict=True) if v is not None}
        batch.cursor, batch.all_rows, batch.first_row = Cursor(*cursor), all_rows, first_row
        return batch

    def __iter__(self) -> "Batches":
        return self

    def __next__(self) -> Batch:
        batch = self._take(True)
        if batch is None:
            raise StopIteration
        return batch

    def __len__(self) -> int:
        """The batches in a whole epoch."""
        return self._length

    def peek(self) -> Batch | None:
        """The next batch, without moving, or None at the end of the epoch."""
        return self._take(False)

    def tell(self) -> Cursor:
        return Cursor(*self._call(_native.tell))

    def seek(self, epoch: int | tuple[int, int], position: int = 0) -> None:
        """Takes a cursor, or its two numbers."""
        self._call(_native.seek, *(epoch if isinstance(epoch, tuple) else (epoch, position)))

    def close(self) -> None:
        """Waits for the rows that are being computed, and frees the buffers."""

        def close_iterator(iterator: object) -> None:
            _native.close_iterator(iterator)
            self._iterator = None

        if self._iterator is not None:
            self._call(close_iterator)

    def __enter__(self) -> "Batches":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        try:
            self.close()
        except Error:  # garbage is being collected inside a callback, whose thread may not wait
            threading.Thread(target=self.close).start()


_unclosed: "weakref.WeakSet[Batches]" = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    """A stream must not be left to call Python once that has shut down."""
    for batches in list(_unclosed):
        with contextlib.suppress(Error):
            batches.close()
