"""Models, with the interface of ONNX Runtime."""

import functools
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from ._arrays import Array, Port, ports
from ._device import to_device
from ._errors import InputError, ResourceError, warn_of_host
from ._native import Module
from ._options import TARGETS, Config, Names, Source, Target, configure, encode_choice

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "interp": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "opencl": "OpenCLExecutionProvider",
}

Callback = Callable[[list[Array], Any, str], object]


@functools.cache
def workers_of(process: int) -> "ThreadPoolExecutor":
    """The child of a fork has none of its parent's threads."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(os.cpu_count(), f"firth-{process}")


def stamp_files(paths: Sequence[bytes]) -> list[tuple[int, int, int]] | None:
    try:
        return [(s.st_ino, s.st_size, s.st_mtime_ns) for s in map(os.stat, paths)]
    except OSError:
        return None


def choose_target(providers: Iterable[str | tuple[str, object]] | None) -> Target:
    """The first that Firth has. A GPU gives way to a later one if it has no device."""
    names = [p if isinstance(p, str) else p[0] for p in providers or ()]
    offered: tuple[Literal["cpu", "cuda", "opencl"], ...] = ("cpu", "cuda", "opencl")
    known = [target for name in names for target in offered if PROVIDERS[target] == name]
    for target in known:
        try:
            if target != "cpu":
                to_device((), target)
            return target
        except ResourceError as error:
            if target == known[-1]:
                raise
            later = known[known.index(target) + 1]
            warn_of_host(f"{error}; the model runs on {'the CPU' if later == 'cpu' else later}")
    return "cpu"


class RunOptions:
    """Takes any of ONNX Runtime's options. Only `terminate` has an effect."""

    def __init__(self) -> None:
        self._stop = np.zeros(1, np.intc)

    @property
    def terminate(self) -> bool:
        """While this is set, the runs that were given these options raise `CancelledError`."""
        return bool(self._stop[0] & 1)

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._stop[0] = bool(value)


class SessionOptions:
    """Takes any of ONNX Runtime's options. Only the number of threads has an effect."""

    intra_op_num_threads = 0


class InferenceSession(Module):
    """A compiled model. Any number of threads may call `run` at once."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: object = None,
        providers: Iterable[str | tuple[str, object]] | None = None,
        provider_options: object = None,
        *,
        threads: int | None = None,
        target: Target | None = None,
        sizes: Mapping[str, int] | None = None,
        cpu: str | None = None,
        exact: bool = False,
        tf32: bool = False,
        streams: int = 0,
        schedule: str | os.PathLike[str] | None = None,
        only: Names = None,
        given: Names = None,
    ) -> None:
        """Compiles the model, or finds it in the cache. Without a target, the providers choose."""
        model = path_or_bytes
        if isinstance(model, str | os.PathLike) and Path(model).suffix != ".onnx":
            model = Path(model).read_bytes()  # the compiler tells sources apart by extension
        if threads is None:
            threads = int(getattr(sess_options, "intra_op_num_threads", 0))
        config = configure(
            [model],
            sizes=sizes,
            target=target or choose_target(providers),
            cpu=cpu,
            threads=threads,
            exact=exact,
            streams=streams,
            tf32=tf32,
            schedule=schedule,
            only=only,
            given=given,
        )
        self.__setstate__(config)

    def __setstate__(self, config: Config) -> None:
        self._stamps = stamp_files(config.sources)
        super().__init__(config)
        # Parts and pickled copies are loaded later, perhaps from another folder.
        self._config = config._replace(sources=tuple(map(os.path.abspath, config.sources)))
        inputs, outputs = self._describe()
        self._input_names = {port[0] for port in inputs}
        self._output_names = tuple(port[0] for port in outputs)
        self._parts: dict[tuple[object, ...], Module] = {}

    def _find_part(self, names: tuple[str, ...], feeds: Mapping[str, object]) -> Module:
        """For a run that does not want every output, or has inner values among its feeds."""
        given = frozenset(feeds.keys() - self._input_names)
        key = (frozenset(names), given)
        if key in self._parts:
            return self._parts[key]
        wanted = names or self._output_names
        if stamp_files(self._config.sources) != self._stamps:
            if given or not set(wanted) <= set(self._output_names):
                raise InputError("the model's file has changed since it was loaded; load it again")
            return self
        config = self._config._replace(
            only=encode_choice(wanted),
            given=self._config.given + tuple(sorted(encode_choice(given))),
        )
        return self._parts.setdefault(key, Module(config))

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        callback: Callback | None = None,
        user_data: object = None,
        run_options: object = None,
    ) -> "Future[list[Array]]":
        """Runs on another thread, and then calls `callback(outputs, user_data, message)` there.

        The message is empty unless the run has failed. The arrays must not change meanwhile.
        """
        feeds = dict(input_feed)
        names = output_names[:] if output_names else None

        def run_and_tell() -> list[Array]:
            try:
                outputs = self.run(names, feeds, run_options)
            except Exception as error:
                if callback:
                    callback([], user_data, str(error))
                raise
            if callback:
                callback(outputs, user_data, "")
            return outputs

        return workers_of(os.getpid()).submit(run_and_tell)

    def __reduce__(self) -> tuple[Any, ...]:
        return Module.__new__, (type(self),), self._config

    def get_inputs(self) -> list[Port]:
        """Those that must be given."""
        return [port for port in ports(self._describe()[0]) if not port.optional]

    def get_overridable_initializers(self) -> list[Port]:
        """The inputs that have a default."""
        unused = self._list_unused()
        return [p for p in ports(self._describe()[0]) if p.optional and p.name not in unused]

    def get_outputs(self) -> list[Port]:
        return ports(self._describe()[1])

    def get_providers(self) -> list[str]:
        return [PROVIDERS[TARGETS[self._config.target]]]
