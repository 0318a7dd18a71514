"""The options of sessions and functions, as the extension takes them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol, get_args

from ._errors import InputError

Target = Literal["cpu", "interp", "cuda", "opencl"]
TARGETS: tuple[Target, ...] = get_args(Target)  # as in firth_target
Path = str | os.PathLike[str]
Names = str | Iterable[str] | None  # "a,b" or ["a", "b"]


class ModelProto(Protocol):
    def SerializeToString(self) -> bytes: ...


Source = Path | bytes | bytearray | memoryview | ModelProto


class Config(NamedTuple):
    sources: tuple[bytes, ...]
    model: bytes | None
    entry: str | None
    includes: tuple[bytes, ...]
    defines: tuple[bytes, ...]
    sizes: tuple[tuple[str, int], ...]
    target: int
    cpu: str | None
    threads: int
    exact: bool
    queues: bool = False
    capacity: int = 0
    tokens: int = 0
    vjp: str = ""
    jvp: str = ""
    jacobian: str = ""
    only: str = ""
    tape_budget: int = 0
    extents: tuple[bytes, ...] = ()
    streams: int = 0
    wanted: tuple[bytes, ...] = ()
    given: tuple[bytes, ...] = ()
    tf32: bool = False
    schedule: str | None = None


def serialise(model: object) -> bytes:
    if isinstance(model, bytes | bytearray | memoryview):
        return bytes(model)
    if hasattr(model, "SerializeToString"):
        return bytes(model.SerializeToString())
    raise TypeError(f"expected a path, or a model or its bytes, and got {type(model).__name__}")


def encode(paths: Path | Iterable[Path]) -> tuple[bytes, ...]:
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return tuple(os.fsencode(path) for path in listed)


def join(names: Names) -> str:
    return names if isinstance(names, str) else ",".join(names or ())


def encode_names(names: Iterable[object]) -> tuple[bytes, ...]:
    """Without repeats."""
    encoded = []
    for name in names:
        if not isinstance(name, str) or "\0" in name:
            raise InputError(f"{name!r} is not a name")
        encoded.append(name.encode(errors="surrogateescape"))
    return tuple(dict.fromkeys(encoded))


def choose_part(config: Config, only: Names, given: Names) -> Config:
    """The names in a list are taken as they are, so they may hold commas."""
    inner = given.split(",") if isinstance(given, str) else given
    config = config._replace(given=encode_names(inner or ()))
    if isinstance(only, str):
        return config._replace(only=only, wanted=())
    return config._replace(only="", wanted=encode_names(only or ()))


def configure(
    sources: Sequence[Source],
    *,
    entry: str | None = None,
    includes: Path | Iterable[Path] = (),
    defines: Mapping[str, object] | None = None,
    sizes: Mapping[str, int] | None,
    target: Target,
    cpu: str | None,
    threads: int,
    exact: bool,
    streams: int,
    tf32: bool,
    schedule: Path | None = None,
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
        sources=encode(paths),
        model=models[0] if models else None,
        entry=entry,
        includes=encode(includes),
        defines=encode(f"{name}={value}" for name, value in (defines or {}).items()),
        sizes=tuple((sizes or {}).items()),
        target=TARGETS.index(target),
        cpu=cpu,
        threads=threads,
        exact=exact,
        streams=streams,
        tf32=tf32,
        schedule=None if schedule is None else os.path.abspath(os.fsdecode(schedule)),
    )
