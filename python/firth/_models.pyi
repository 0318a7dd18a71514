from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

_Port = tuple[str, int, list[int | str | None] | None, bool]  # name, dtype, shape, is optional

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
        /,
    ) -> None: ...
    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        run_options: object = None,
    ) -> list[NDArray[Any]]: ...
    def _describe(self) -> tuple[list[_Port], list[_Port]]: ...
