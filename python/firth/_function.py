"""Models, C functions and networks as Python functions."""

from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._arrays import Array, Port, pack_results, ports
from ._errors import InputError, report
from ._flow import Flow, Stream, name_arguments
from ._options import Config, Names, Path, Source, Target, configure


class Function:
    """What `compile` gives. Any number of threads may call it at once."""

    inputs: list[Port]
    results: list[Port]

    def __init__(self, config: Config) -> None:
        self._module = _native.Module(config)
        self._network = self._module._describe_network()
        self.inputs, self.results = map(ports, self._module._describe())
        self._input_names = [port.name for port in self.inputs]
        self._result_names = [port.name for port in self.results]

    def __call__(self, /, *arguments: object, **named: object) -> Any:
        """Takes the inputs in order or by name; None leaves one out.

        Gives the only result, `Results` if there are several, or None if there are none.
        """
        feeds = name_arguments(self._input_names, arguments, named)
        if self._network is None:
            return pack_results(self._result_names, self._module.run(None, feeds))
        arrays, outcome = self._module._run_network(feeds)
        results = pack_results(self._result_names, arrays)
        if outcome:
            report(*outcome, results, stacklevel=3)
        return results

    def weights(self) -> dict[str, Array]:
        """A copy of each weight that a derivative is taken for, which a call may be given."""
        return dict(self._module._copy_weights())

    def open(self, /, **tables: object) -> Flow:
        """Starts a flow of a network. The tables must not change until it is closed."""
        if self._network is None:
            raise InputError("only a network has flows")
        stream_count, endless = self._network
        names = self._input_names[stream_count:]
        if strangers := tables.keys() - names:
            raise InputError(f"there is no table named {min(strangers)!r}; the tables are {names}")
        values = (None,) * stream_count + tuple(map(tables.get, names))
        streams = [
            Stream(name, dtype, tuple(int(n) for n in shape or () if n is not None), is_endless)
            for (name, dtype, shape, _), is_endless in zip(
                self._module._describe()[1], endless, strict=True
            )
        ]
        return Flow(_native.Flow(self._module, values), self.inputs[:stream_count], streams)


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
    tf32: bool = False,
    streams: int = 0,
    schedule: Path | None = None,
    queues: bool = False,
    capacity: int = 0,
    tokens: int = 0,
    vjp: Names = None,
    jvp: Names = None,
    jacobian: Names = None,
    only: Names = None,
    given: Names = None,
    tape_budget: int | None = None,
    extents: Mapping[str, int | str] | None = None,
) -> Function:
    """Compiles a model, a C function or a network. Its sources are linked by name.

    With `vjp`, `jvp` or `jacobian`, which name inputs or weights, a call also gives derivatives.
    `only` names the results to give, or those that count for a derivative. A model's may be inner
    values, and those in `given` become inputs. `tape_budget` is in bytes. On a GPU, results are
    `DeviceArray`s if any input is on the device.
    """
    config = configure(
        sources,
        includes=includes,
        defines=defines,
        entry=entry,
        only=only,
        given=given,
        vjp=vjp,
        jvp=jvp,
        jacobian=jacobian,
        extents=extents,
        tape_budget=tape_budget,
        queues=queues,
        capacity=capacity,
        tokens=tokens,
        target=target,
        cpu=cpu,
        sizes=sizes,
        schedule=schedule,
        threads=threads,
        streams=streams,
        exact=exact,
        tf32=tf32,
    )
    return Function(config)
