"""Models and C functions as Python functions."""

from collections.abc import Iterable, Mapping
from typing import Any

from . import _models
from ._arrays import Results, ports
from ._options import Config, Path, Source, Target, configure


def load(config: Config) -> _models.Module:
    if not any(path.endswith(b".c") for path in config.sources):
        return _models.Module(*config)
    from . import _sources  # which loads libclang and LLVM

    return _sources.Module(*config)


class Function:
    """What `compile` gives. Any number of threads may call it at once."""

    def __init__(self, config: Config) -> None:
        self._module = load(config)
        self.inputs, self.outputs = map(ports, self._module._describe())
        self._input_names = [port.name for port in self.inputs]
        self._output_names = [port.name for port in self.outputs]

    def __call__(self, /, *arguments: object, **named: object) -> Any:
        """Takes the inputs in order or by name; None leaves one out.

        Gives the only output, `Results` if there are several, or None if there are none.
        """
        if len(arguments) > len(self._input_names):
            raise TypeError(f"too many arguments: the inputs are {self._input_names}")
        feeds = dict(zip(self._input_names, arguments, strict=False))
        if twice := feeds.keys() & named.keys():
            raise TypeError(f"input {min(twice)!r} is given twice")
        results = self._module.run(None, feeds | named)
        if len(results) > 1:
            return Results.of(self._output_names, results)
        return results[0] if results else None


def compile(
    *sources: Source,
    entry: str | None = None,
    includes: Path | Iterable[Path] = (),
    defines: Mapping[str, object] | None = None,
    sizes: Mapping[str, int] | None = None,
    threads: int = 0,
    target: Target = "cpu",
    cpu: str | None = None,
    exact: bool = False,
) -> Function:
    """Compiles a model or a C function from .onnx and .c files, which are linked by name."""
    config = configure(
        sources,
        entry=entry,
        includes=includes,
        defines=defines,
        sizes=sizes,
        target=target,
        cpu=cpu,
        threads=threads,
        exact=exact,
    )
    return Function(config)
