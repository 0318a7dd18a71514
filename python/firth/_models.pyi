from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

_Port = tuple[str, int, list[int | str | None] | None, bool]  # name, dtype, shape, is optional
_Outcome = tuple[int, str]

version: str

class Module:
    def __init__(
        self,
        sources: tuple[bytes, ...],
        model: bytes | None,
        entry: str | None,
        includes: tuple[bytes, ...],
        defines: tuple[bytes, ...],
        sizes: tuple[tuple[str, int], ...],
        target: int,
        cpu: str | None,
        threads: int,
        exact: bool,
        queues: bool,
        capacity: int,
        tokens: int,
        vjp: str,
        jvp: str,
        jacobian: str,
        only: str,
        tape_budget: int,
        extents: tuple[bytes, ...],
        streams: int,
        wanted: tuple[bytes, ...],
        given: tuple[bytes, ...],
        tf32: bool,
        schedule: str | None,
        /,
    ) -> None: ...
    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        run_options: object = None,
    ) -> list[Any]: ...
    def _describe(self) -> tuple[list[_Port], list[_Port]]: ...
    def _run_network(
        self, feeds: dict[str, object], /
    ) -> tuple[list[NDArray[Any]], _Outcome | None]: ...
    def _describe_network(self) -> tuple[int, list[bool]] | None: ...
    def _list_unused(self) -> list[str]: ...
    def _copy_weights(self) -> list[tuple[str, NDArray[Any]]]: ...

class Flow:
    def __init__(self, module: Module, tables: tuple[object, ...], /) -> None: ...
    def check(self, input: int, tokens: object, /) -> NDArray[Any]: ...
    def push(self, input: int, tokens: object, /) -> _Outcome: ...
    def end(self, input: int, /) -> _Outcome: ...
    def pull(self, result: int, room: NDArray[Any], /) -> tuple[int, _Outcome]: ...
    def awaited(self) -> int: ...
    def is_over(self, result: int, /) -> bool: ...

def copy_array(array: object, gpu: int, to: int, /) -> Any: ...
def export_array(data: object, /) -> object: ...

# Frames and iterators are capsules. A function that changes a frame gives a new one.
_Names = tuple[bytes, ...]
_Column = tuple[str, int, tuple[int, ...] | None, tuple[str, ...], tuple[str, ...]]
_Batch = tuple[
    tuple[NDArray[Any], ...],  # columns
    tuple[NDArray[Any] | None, ...],  # their masks
    NDArray[Any] | None,  # the rows' mask
    NDArray[Any],  # their numbers
    tuple[int, int],  # the cursor
    int,  # all rows
    int,  # the first row
]

def open_frame(rows: int, /) -> object: ...
def describe_frame(frame: object, /) -> tuple[int, tuple[_Column, ...]]: ...
def add_array(frame: object, name: bytes, value: object, /) -> tuple[object, NDArray[Any]]: ...
def add_files(frame: object, names: _Names, specs: _Names, /) -> object: ...
def add_arrow(frame: object, stream: object, /) -> object: ...
def add_callback(
    frame: object,
    name: bytes,
    inputs: _Names,
    dtype: int,
    shape: tuple[int, ...] | None,
    hook: tuple[Callable[..., object], int, dict[int, BaseException]],
    /,
) -> object: ...
def add_compiled(
    frame: object, name: bytes, inputs: _Names, module: Module, result: bytes | None, /
) -> object: ...
def add_stack(frame: object, name: bytes, inputs: _Names, joins: bool, /) -> object: ...
def add_tuple(frame: object, name: bytes, inputs: _Names, /) -> object: ...
def add_maps(
    frame: object, name: bytes, input: bytes, maps: bytes, sample: object, /
) -> object: ...
def shuffle_frame(frame: object, seed: int, /) -> object: ...
def split_frame(frame: object, count: int, seed: int, /) -> tuple[object, object]: ...
def slice_frame(frame: object, first: int, count: int, /) -> object: ...
def shard_frame(frame: object, index: int, count: int, /) -> object: ...
def draw(key: int, index: int, /) -> float: ...
def open_iterator(
    frame: object,
    columns: _Names,
    size: int,
    last: int,
    padding: float,
    rank: int,
    ranks: int,
    seed: int,
    is_evaluation: bool,
    prefetch: int,
    streams: int,
    epochs: int,
    /,
) -> tuple[object, int]: ...
def close_iterator(iterator: object, /) -> None: ...
def take_batch(iterator: object, moves: bool, /) -> _Batch | None: ...
def seek(iterator: object, epoch: int, position: int, /) -> None: ...
def tell(iterator: object, /) -> tuple[int, int]: ...
def failed_row(iterator: object, /) -> int: ...
