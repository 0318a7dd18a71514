"""Models, with the interface of ONNX Runtime."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ._arrays import Port, ports
from ._models import Module
from ._options import Config, Source, Target, configure


class SessionOptions:
    """Takes any of ONNX Runtime's options. Only the number of threads has an effect."""

    intra_op_num_threads = 0


class InferenceSession(Module):
    """A compiled model. Any number of threads may call `run` at once."""

    def __init__(
        self,
        path_or_bytes: Source,
        sess_options: object = None,
        providers: object = None,
        provider_options: object = None,
        *,
        threads: int | None = None,
        target: Target = "cpu",
        sizes: Mapping[str, int] | None = None,
        cpu: str | None = None,
        exact: bool = False,
        streams: int = 0,
    ) -> None:
        """Compiles the model, or finds it in the cache. The providers are ignored."""
        model = path_or_bytes
        if isinstance(model, str | os.PathLike) and Path(model).suffix != ".onnx":
            model = Path(model).read_bytes()  # the compiler tells sources apart by extension
        if threads is None:
            threads = int(getattr(sess_options, "intra_op_num_threads", 0))
        self.__setstate__(
            configure(
                [model],
                sizes=sizes,
                target=target,
                cpu=cpu,
                threads=threads,
                exact=exact,
                streams=streams,
            )
        )

    def __setstate__(self, config: Config) -> None:
        super().__init__(*config)
        self._config = config

    def __reduce__(self) -> tuple[Any, ...]:
        return Module.__new__, (type(self),), self._config

    def get_inputs(self) -> list[Port]:
        """Those that must be given."""
        return [port for port in ports(self._describe()[0]) if not port.optional]

    def get_overridable_initializers(self) -> list[Port]:
        """The inputs that have a default."""
        return [port for port in ports(self._describe()[0]) if port.optional]

    def get_outputs(self) -> list[Port]:
        return ports(self._describe()[1])

    def get_providers(self) -> list[str]:
        return ["CPUExecutionProvider"]
