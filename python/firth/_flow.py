"""A network that keeps its state while tokens are pushed and pulled."""

import math
import threading
from collections.abc import Mapping, Sequence
from types import TracebackType
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arrays import Array, Port, numpy_type, pack_results
from ._errors import LEFT_OVER, InputError, Outcome, report

FIRST_ROOM = 1 << 16  # bytes


class Stream(NamedTuple):
    """One of a network's results."""

    name: str
    dtype: int
    token: tuple[int, ...]
    is_endless: bool


class Flow:
    """What `Function.open` gives. Calls from several threads take turns, and none waits for tokens.

    An exception leaves what the network has computed to be pulled, or carries it as `results`.
    """

    def __init__(
        self, native: _native.Flow, inputs: Sequence[Port], streams: Sequence[Stream]
    ) -> None:
        self._native: _native.Flow | None = native
        self._inputs = [port.name for port in inputs]
        self._streams = streams
        self._pulled: list[list[Array]] = [[] for _ in streams]  # and not yet handed over
        self._lock = threading.RLock()
        self._has_reported = False

    def __enter__(self) -> "Flow":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._lock:
            try:
                if kind is None and self._native and not self._has_reported:
                    report(*self._losses(), None, stacklevel=3)
            finally:
                self.close()

    def close(self) -> None:
        """Frees the network's state, with any tokens that `finish` has not taken out."""
        with self._lock:
            self._native = None

    def push(self, /, *arguments: object, **named: object) -> None:
        """Takes tokens for some of the inputs, in order or by name. If one is refused, all are."""
        with self._lock:
            native = self._open()
            feeds = name_arguments(self._inputs, arguments, named)
            given = {self._index(name): x for name, x in feeds.items() if x is not None}
            if len(given) > 1:
                given = {index: native.check(index, x) for index, x in given.items()}
            for index, tokens in given.items():
                self._report(native.push(index, tokens))

    def end(self, *names: str) -> None:
        """Says that these inputs, or else all, have no more tokens."""
        with self._lock:
            for index in [self._index(name) for name in names or self._inputs]:
                self._report(self._open().end(index))

    def pull(self, most: int | None = None) -> Any:
        """Gives what the tokens so far allow of each result, and no more than `most` tokens of it.

        As with a call, that is one array, `Results`, or None.
        """
        with self._lock:
            self._check_limit(most)
            return self._pull(most, (0, ""))

    def finish(self) -> Any:
        """Ends every input, and gives the rest of each result."""
        with self._lock:
            self._check_limit(None)
            return self._pull(None, self._end_all())

    @property
    def awaited(self) -> str | None:
        """The input to push or end next so that the least is held, or None if none is needed."""
        with self._lock:
            index = self._open().awaited()
        return self._inputs[index] if index >= 0 else None

    @property
    def is_over(self) -> bool:
        """Has the last token of every result been pulled?"""
        with self._lock:
            return all(map(self._open().is_over, range(len(self._streams))))

    def _open(self) -> _native.Flow:
        if self._native is None:
            raise InputError("the flow is closed")
        return self._native

    def _index(self, name: str) -> int:
        if name not in self._inputs:
            raise InputError(f"there is no stream named {name!r}; the streams are {self._inputs}")
        return self._inputs.index(name)

    def _check_limit(self, most: int | None) -> None:
        if most is not None and most < 0:
            raise InputError(f"cannot pull {most} tokens")
        for stream in self._streams:
            if stream.is_endless and most is None:
                raise InputError(
                    f"the result {stream.name!r} never ends: use pull(most), or compile with tokens"
                )

    def _report(self, outcome: Outcome, results: Any = None, stacklevel: int = 3) -> None:
        if outcome[0] != LEFT_OVER or not self._has_reported:
            self._has_reported |= outcome[0] != 0
            report(*outcome, results, stacklevel + 1)

    def _end_all(self) -> Outcome:
        outcomes = [self._open().end(index) for index in range(len(self._inputs))]
        return outcomes[-1] if outcomes else (0, "")

    def _losses(self) -> Outcome:
        """What closing the flow now would drop, as a warning."""
        status, message = self._end_all()
        for index, stream in enumerate(self._streams):
            if stream.is_endless:
                continue
            status, message = self._drain(index, 1)
            if any(map(len, self._pulled[index])):
                return LEFT_OVER, f"the flow is closed before all of {stream.name!r} was pulled"
        return LEFT_OVER if status else 0, message

    def _pull(self, most: int | None, outcome: Outcome) -> Any:
        for index in range(len(self._streams)):
            outcome = self._drain(index, math.inf if most is None else most)
        arrays = [np.concatenate(part) if part[1:] else part[0] for part in self._pulled]
        results = pack_results([stream.name for stream in self._streams], arrays)
        self._pulled = [[] for _ in self._streams]
        self._report(outcome, results, stacklevel=4)
        return results

    def _drain(self, index: int, most: float) -> Outcome:
        stream, parts = self._streams[index], self._pulled[index]
        dtype = numpy_type(stream.dtype)
        room = FIRST_ROOM // (dtype.itemsize * math.prod(stream.token)) + 1
        most = max(0, most - sum(map(len, parts)))
        while True:
            part = np.empty((int(min(room, most)), *stream.token), dtype)
            count, outcome = self._open().pull(index, part)
            parts.append(part if count == len(part) else part[:count].copy())
            most -= count
            if count < room:
                return outcome
            room *= 4


def name_arguments(
    names: Sequence[str], arguments: Sequence[object], named: Mapping[str, object]
) -> dict[str, object]:
    if len(arguments) > len(names):
        raise TypeError(f"too many arguments: the inputs are {names}")
    feeds = dict(zip(names, arguments, strict=False))
    if twice := feeds.keys() & named.keys():
        raise TypeError(f"input {min(twice)!r} is given twice")
    return {**feeds, **named}
