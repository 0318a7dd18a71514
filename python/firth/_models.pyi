from collections.abc import Mapping, Sequence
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
        interprets: bool,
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
        /,
    ) -> None: ...
    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        run_options: object = None,
    ) -> list[NDArray[Any]]: ...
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
