"""The options of sessions and functions, as the extension takes them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol, get_args

import numpy as np

from ._errors import InputError

Target = Literal["cpu", "interp", "cuda", "opencl"]
TARGETS: tuple[Target, ...] = get_args(Target)  # as in firth_target
Path = str | os.PathLike[str]
Names = str | Iterable[str] | None  # "a,b" or ["a", "b"]


class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


Source = Path | bytes | bytearray | memoryview | ModelProto


class Config(NamedTuple):
    """As firth_config."""

    sources: tuple[bytes, ...]
    model: bytes | None
    includes: tuple[bytes, ...]
    defines: tuple[bytes, ...]
    entry: str | None
    only: tuple[bytes, ...]
    given: tuple[bytes, ...]
    vjp: tuple[bytes, ...]
    jvp: tuple[bytes, ...]
    jacobian: tuple[bytes, ...]
    extents: tuple[bytes, ...]
    tape_budget: int
    queues: bool
    capacity: int
    tokens: int
    target: int
    cpu: str | None
    sizes: tuple[tuple[str, int], ...]
    schedule: str | None
    threads: int
    streams: int
    exact: bool
    tf32: bool


def serialise(model: object) -> bytes:
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if hasattr(model, "SerializeToString"):
        return bytes(model.SerializeToString())
    raise TypeError(f"expected a path, or a model or its bytes, and got {type(model).__name__}")


def encode_paths(paths: Path | Iterable[Path]) -> tuple[bytes, ...]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return tuple(os.fsencode(path) for path in listed)


def encode_pairs(pairs: Mapping[str, object] | None) -> tuple[bytes, ...]:
    return tuple(os.fsencode(f"{name}={value}") for name, value in (pairs or {}).items())


def spell_macro(value: object) -> object:
    """To `#if`, the word True would be an unknown name, and so 0. None is as a bare -DNAME."""
    if value is None:
        return 1
    return int(value) if isinstance(value, bool | np.bool_) else value


def encode_name(name: object) -> bytes:
    if not isinstance(name, str) or "\0" in name:
        raise InputError(f"{name!r} is not a name")
    return name.encode(errors="surrogateescape")


def encode_choice(names: Names) -> tuple[bytes, ...]:
    """Without repeats. The names in a list are taken as they are, so they may hold commas."""
    listed = names.split(",") if isinstance(names, str) and names else names
    return tuple(dict.fromkeys(map(encode_name, listed or ())))


def configure(
    sources: Sequence[Source],
    *,
    includes: Path | Iterable[Path] = (),
    defines: Mapping[str, object] | None = None,
    entry: str | None = None,
    only: Names,
    given: Names = None,
    vjp: Names = None,
    jvp: Names = None,
    jacobian: Names = None,
    extents: Mapping[str, int | str] | None = None,
    tape_budget: int | None = None,
    queues: bool = False,
    capacity: int = 0,
    tokens: int = 0,
    target: Target,
    cpu: str | None,
    sizes: Mapping[str, int] | None = None,
    schedule: Path | None = None,
    threads: int,
    streams: int,
    exact: bool,
    tf32: bool,
) -> Config:
    paths = [source for source in sources if isinstance(source, str | os.PathLike)]
    models = [serialise(source) for source in sources if not isinstance(source, str | os.PathLike)]
    if len(models) > 1:
        raise InputError("only one model can be given in memory; give the others as files")
    if target not in TARGETS:
        raise InputError(f"the target is 'cpu', 'interp', 'cuda' or 'opencl', not {target!r}")
    if threads < 0:
        raise InputError(f"the number of threads cannot be {threads}")
    return Config(
        sources=encode_paths(paths),
        model=models[0] if models else None,
        includes=encode_paths(includes),
        defines=encode_pairs({name: spell_macro(v) for name, v in (defines or {}).items()}),
        entry=entry,
        only=encode_choice(only),
        given=encode_choice(given),
        vjp=encode_choice(vjp),
        jvp=encode_choice(jvp),
        jacobian=encode_choice(jacobian),
        extents=encode_pairs(extents),
        tape_budget=tape_budget or 0,
        queues=queues,
        capacity=capacity,
        tokens=tokens,
        target=TARGETS.index(target),
        cpu=cpu,
        sizes=tuple((sizes or {}).items()),
        schedule=None if schedule is None else os.path.abspath(os.fsdecode(schedule)),
        threads=threads,
        streams=streams,
        exact=exact,
        tf32=tf32,
    )
